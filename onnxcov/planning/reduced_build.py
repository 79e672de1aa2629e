"""The kernels that ONNX Runtime's CPU provider may look up for a model, beyond those that the model names.

A kernel too many costs a few kilobytes, and one too few fails the model, so whatever is in doubt is listed.
"""

from collections.abc import Iterable, Iterator
from functools import cache

from onnxcov.base.errors import ModelError
from onnxcov.census.records import Model, Use
from onnxcov.coverage.support import ways_to_run
from onnxcov.graph.inlining import opsets_from
from onnxcov.graph.loading import load_structure
from onnxcov.operators.names import operator_name, split_operator
from onnxcov.operators.schemas import all_schemas, find_schema, schema_version
from onnxcov.planning.plans import WorkPlan
from onnxcov.profiles.bodies import body_opsets, body_uses
from onnxcov.profiles.loading import resolve_backend
from onnxcov.profiles.profile import Profile

Kernel = tuple[str, int]
"""An operator, and the version by which the runtime finds its kernel."""

_DOMAINS = ("", "ai.onnx.ml", "com.microsoft")
_BODIES = {
    # The runtime's own, and those of the specification that a census holds too little to build.
    "com.microsoft.Gelu": "Add Erf Mul",
    "com.microsoft.FastGelu": "Add Identity Mul Tanh",
    "com.microsoft.QuickGelu": "Mul Sigmoid",
    "CastLike": "Cast",
    "SequenceMap": "Identity Loop SequenceAt SequenceEmpty SequenceInsert SequenceLength",
}

_POOLS = ("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool")
_QLINEAR = "Add Mul Concat Where Sigmoid LeakyRelu Softmax AveragePool GlobalAveragePool"
_ACTIVATION = "Relu|Sigmoid|Tanh|LeakyRelu|HardSigmoid|Elu|Selu|Softplus|Softsign|ThresholdedRelu|ScaledTanh"

# What the default optimisations make of a model that has all of the operators on the left, or one of those
# joined by a bar. A leading dot stands for `com.microsoft.`.
_OPTIMISATIONS = {
    "If": "Identity",
    "Transpose": "Gather Reshape Squeeze Unsqueeze",
    "Gather|Slice": "Split Squeeze",
    "Gather Range": "Cast Slice Unsqueeze",
    "MatMul Add|BatchNormalization": "Gemm Reshape",
    "MatMul Transpose|Mul|Div": ".FusedMatMul",
    f"Gemm {_ACTIVATION}|ParametricSoftplus": ".FusedGemm",
    "Erf Mul": "Gelu .Gelu",
    "Gelu|.Gelu Add": ".BiasGelu .FastGelu",
    "Tanh Mul Add": ".FastGelu",
    "Sigmoid Mul": ".QuickGelu",
    "ReduceMean Sqrt Div": "Cast LayerNormalization SimplifiedLayerNormalization",
    "LayerNormalization Add": "Cast .SkipLayerNormalization",
    "SimplifiedLayerNormalization|RMSNormalization Add": ".SkipSimplifiedLayerNormalization",
    "LayerNormalization Add Gather": ".EmbedLayerNormalization",
    "MatMul Softmax Transpose": "Cast Split .Attention .MultiHeadAttention",
    "Conv": ".FusedConv .nchwc.Conv .nchwc.ReorderInput .nchwc.ReorderOutput",
    **{pool: f".nchwc.{pool} .nchwc.ReorderInput .nchwc.ReorderOutput" for pool in _POOLS},
    ".nchwc.ReorderOutput BatchNormalization|Mul": ".nchwc.Conv",
    ".nchwc.ReorderOutput Add|Sum|Mul": "Reshape",
    ".nchwc.ReorderOutput Resize|Upsample": ".nchwc.Upsample",
    "MatMulInteger": ".DynamicQuantizeMatMul .MatMulIntegerToFloat",
    "QuantizeLinear|DequantizeLinear|.QuantizeLinear|.DequantizeLinear": "QuantizeLinear DequantizeLinear",
    ".QuantizeLinear|.DequantizeLinear": ".QuantizeLinear .DequantizeLinear",
    "DequantizeLinear Conv|ConvTranspose|Gemm": "Cast Div Mul Round",  # to quantise a bias
    "DequantizeLinear Conv": "QLinearConv",
    "DequantizeLinear MatMul": "QLinearMatMul .MatMulIntegerToFloat .MatMulNBits",
    "DequantizeLinear Gemm": ".QGemm .MatMulNBits",
    **{f"DequantizeLinear {op}": f".QLinear{op}" for op in _QLINEAR.split()},
    "QLinearConv": ".QLinearConv",
    "MaxPool DequantizeLinear|QLinearConv": ".NhwcMaxPool",
    ".QLinearConv|.NhwcMaxPool|.QLinearAveragePool|.QLinearGlobalAveragePool": "Transpose",
}


def kernels_called(work: WorkPlan) -> set[Kernel]:
    """For the covered models, at any level of optimisation."""
    models = {frozenset([*work.running[m.name].nodes, *_replaced_functions(m)]) for m in work.covered_models}
    return {kernel for uses in models for kernel in _for_model(uses)}


def _replaced_functions(model: Model) -> list[Use]:
    """The runtime prefers a kernel to a local function of the same name. A census holds only the body."""
    if not model.path or model.member or not model.path.is_file():
        return []
    try:
        structure = load_structure(model.path)
    except (ModelError, OSError):
        return []
    opsets = opsets_from(structure.opset_import)
    ops = (operator_name(function.domain, function.name) for function in structure.functions)
    return [Use(op, opsets.get(split_operator(op)[0])) for op in ops if split_operator(op)[0] in _DOMAINS]


def _for_model(uses: frozenset[Use]) -> set[Kernel]:
    # Whatever the runtime puts into a graph takes the model's opset.
    opsets = {use.opset for use in uses if not split_operator(use.op)[0]}
    opsets = (opsets | {use.model_opset for use in uses if use.model_opset}) or {None}
    named = {(use.op, version) for use in uses for version in _versions(use.op, use.opset)}
    ops = frozenset(op for use in uses for op in _loaded_as(use))
    return named | _optimised(ops, frozenset(use.op for use in uses), frozenset(opsets))


@cache
def _optimised(loaded: frozenset[str], named: frozenset[str], opsets: frozenset[int | None]) -> set[Kernel]:
    ops = set(loaded)
    while more := {op for has, made in _rules() if all(ops & any_of for any_of in has) for op in made} - ops:
        ops |= more
    kernels = {(op, 1) for op in ops - named if split_operator(op)[0]}
    for op in (op for op in ops if not split_operator(op)[0]):
        for opset in opsets:
            if opset is None or find_schema(op, opset) or op.endswith("LayerNormalization"):
                kernels.update((op, version) for version in _versions(op, opset))
    return kernels


@cache
def _rules() -> list[tuple[list[set[str]], set[str]]]:
    def qualified(ops: Iterable[str]) -> set[str]:
        return {f"com.microsoft{op}" if op.startswith(".") else op for op in ops}

    return [
        ([qualified(any_of.split("|")) for any_of in wanted.split()], qualified(made.split()))
        for wanted, made in _OPTIMISATIONS.items()
    ]


def _versions(op: str, opset: int | None) -> list[int]:
    """Where the census has no opset, all are kept."""
    if opset is not None:
        return [schema_version(op, opset) or opset]
    older = [1] if op == "LayerNormalization" else []  # the runtime had it before the standard did
    return older + [schema.since_version for schema in all_schemas().get(op, ())] or [1]


@cache
def _loaded_as(use: Use) -> frozenset[str]:
    """The operator, the casts around it, and its body unless the runtime is sure to have a kernel."""
    types = (None,) if use.inputs is None or use.outputs is None else use.inputs + use.outputs
    may_be_cast = any(name is None or "float16" in name for name in types)
    ops = {use.op, "Cast"} if may_be_cast else {use.op}
    verdict = ways_to_run(_kernels(), use, False)[0]
    if may_be_cast or verdict.blockers or verdict.unchecked:
        ops.update(_BODIES[use.op].split() if use.op in _BODIES else _body_ops(use, bool(verdict.blockers)))
    return frozenset(ops)


def _body_ops(use: Use, lacks_kernel: bool) -> Iterator[str]:
    for schema in all_schemas().get(use.op, ()):
        written_for = body_opsets(schema)
        if use.opset is not None:
            applies = schema is find_schema(use.op, use.opset) and any(n <= use.opset for n in written_for)
            written_for = [use.opset] if applies else []
        for opset in written_for:
            inputs = tuple(
                "float" if name is None else name for name in use.inputs or [None] * schema.min_input
            )
            body = body_uses(use._replace(opset=opset, version=schema.since_version, inputs=inputs))
            is_fixed = schema.has_function  # type: ignore[attr-defined]
            if lacks_kernel and (body is None or (use.attributes is None and not is_fixed)):
                yield from (op for op in _kernels().ops if not split_operator(op)[0])  # it may call anything
            yield from (op for inner in body or () if inner.op != "Constant" for op in _loaded_as(inner))


@cache
def _kernels() -> Profile:
    """Not the installed runtime's, which need not be the one that is built. Later ones only have more."""
    return resolve_backend("ort-cpu")
