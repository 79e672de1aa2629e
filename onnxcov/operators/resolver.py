"""What a typed name of an operator means: in a list, a table, a census, a profile or an option."""

import re
from collections.abc import Collection, Mapping
from functools import cache, lru_cache

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.wording import did_you_mean
from onnxcov.operators.families import FAMILIES
from onnxcov.operators.names import operator_name, parse_operator, split_operator

STANDARD_DOMAINS = ("", "ai.onnx.ml", "ai.onnx.preview", "ai.onnx.preview.training")

# Not standard, yet models use them in the default domain.
_LEGACY = "DynamicSlice GRUUnit GivenTensorFill MemcpyFromHost MemcpyToHost Scale"
# Operators that only com.microsoft defines, beside those in FAMILIES.
_CONTRIB = """AttnLSTM BeamSearch BiasAdd BiasDropout BiasSoftmax BiasSplitGelu CDist ComplexMul
    ComplexMulConj ConvTransposeWithDynamicPads CropAndResize DecoderAttention
    DecoderMaskedMultiHeadAttention DecoderMaskedSelfAttention EPContext ExpandDims FusedMatMulActivation
    GatedRelativePositionBias GatherBlockQuantized GemmFastGelu GemmFloat8 GreedySearch GroupNorm Inverse
    Irfft LongformerAttention MatMulBnb4 MatMulFpQ4 MatMulInteger16 MaxpoolWithMask MoE MulInteger
    MurmurHash3 NGramRepeatBlock NhwcConv NhwcFusedConv NhwcMaxPool PackedAttention
    PackedMultiHeadAttention PagedAttention QAttention QEmbedLayerNormalization QLinearReduceMean
    QLinearWhere QMoE ReduceSumInteger RelativePositionBias RemovePadding RestorePadding Rfft Sampling
    SkipGroupNorm SparseAttention SparseToDenseMatMul Tokenizer TorchEmbedding TransposeMatMul
    WhisperBeamSearch WordConvEmbedding"""
KNOWN = frozenset(
    (*FAMILIES, *_LEGACY.split(), *(operator_name("com.microsoft", n) for n in _CONTRIB.split()))
)

_NAME = re.compile(r"[A-Za-z_][\w.]{0,199}")


def lookup(text: str, others: frozenset[str] = frozenset()) -> str | None:
    """The known operator, or the one of `others`, that a name means.

    Letter case and underscores do not matter, and a domain may be left out. Then the default domain wins,
    and after it one of `others`. A domain that is spelt out is never changed.
    """
    written = parse_operator(text)
    op = written if written in KNOWN or written in others else _by_spelling(others).get(_folded(written))
    is_in_default_domain = "." not in written and written != text.strip()
    return None if op and is_in_default_domain and "." in op else op


def resolve(text: str, others: frozenset[str] = frozenset()) -> str:
    """As `lookup`, but an unknown name stays as it is, since it may be a custom operator."""
    return lookup(text, others) or parse_operator(text)


def require(text: str, others: frozenset[str] = frozenset()) -> str:
    """As `lookup`, but an unknown name is an error."""
    if op := lookup(text, others):
        return op
    from onnxcov.operators.schemas import all_schemas  # slow, but it may be newer than our list

    if op := lookup(text, others.union(all_schemas())):
        return op
    raise OnnxcovError(f"unknown operator {text}{suggestion(text, others) or '; `onnxcov ops` lists them'}")


@lru_cache(maxsize=1 << 12)
def suggestion(text: str, others: frozenset[str] = frozenset()) -> str:
    """For the end of a message: the nearest name in the same domain, or in any where none is given."""
    domain, name = split_operator(parse_operator(text))
    near = {bare: op for op in _ranked(others) for its, bare in [split_operator(op)] if domain in ("", its)}
    return (hint := did_you_mean(name, near)) and (did_you_mean(text, near.values()) if domain else hint)


def is_name(text: str) -> bool:
    """Whether it could be an operator's name at all."""
    return _NAME.fullmatch(parse_operator(text)) is not None


def split_version(text: str) -> tuple[str, int | None]:
    """`Conv-11` is version 11 of `Conv`."""
    found = re.fullmatch(r"(.+)-v?(\d{1,4})", text)
    return (found[1], int(found[2])) if found else (text, None)


@cache
def _by_spelling(others: frozenset[str]) -> Mapping[str, str]:
    return {_folded(name): op for op in _ranked(others) for name in (op, split_operator(op)[1])}


def _ranked(others: Collection[str]) -> list[str]:
    """Of those with one bare name, the last wins it."""
    return sorted(
        KNOWN.union(others), key=lambda op: ("." not in op, op in others, op.startswith("ai.onnx"), op)
    )


def _folded(name: str) -> str:
    return name.replace("_", "").lower()
