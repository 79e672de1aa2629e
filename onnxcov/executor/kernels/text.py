"""Strings and n-grams."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from onnxcov.executor.errors import InvalidError, UnsupportedError
from onnxcov.executor.kernels._arrays import choose, filled
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@kernel("StringConcat")
def string_concat(x: Array, y: Array) -> Array:
    return x + y


@kernel("RegexFullMatch")
def regex_full_match(x: Array, *, pattern: str = "") -> Array:
    compiled = _compiled(pattern)
    return np.array([bool(compiled.fullmatch(text)) for text in x.flat], bool).reshape(x.shape)


def _compiled(pattern: str) -> re.Pattern[str]:
    """ONNX specifies RE2's syntax. Python's is nearly the same once classes like `\\w` are ASCII."""
    try:
        if re.search(r"\[:\^?[a-z]+:\]", pattern):  # Python would read it as a set of letters
            raise re.error("POSIX character class")
        return re.compile(pattern, re.ASCII)
    except re.error as error:
        raise UnsupportedError(f"the pattern {pattern!r} cannot be used: {error}") from None


@kernel("StringSplit")
def string_split(x: Array, *, delimiter: str = "", maxsplit: int = -1) -> tuple[Array, Array]:
    rows: list[list[str]] = [text.split(delimiter or None, maxsplit) if text else [] for text in x.flat]
    return _padded(rows, "", x.shape), np.array([len(row) for row in rows], np.int64).reshape(x.shape)


def _padded(rows: list[list[str]], fill: str, shape: tuple[int, ...]) -> Array:
    width = max(map(len, rows), default=0)
    return np.array([row + [fill] * (width - len(row)) for row in rows], object).reshape(*shape, width)


@kernel("com.microsoft.Tokenizer")
def tokenizer(
    x: Array,
    *,
    mark: int,
    mincharnum: int,
    pad_value: str,
    separators: Sequence[str] = (),
    tokenexp: str = "",
) -> Array:
    """Tokens are what `tokenexp` matches, or what lies between separators. An empty one gives characters."""
    if bool(separators) == bool(tokenexp):
        raise InvalidError("either separators or tokenexp must be given")

    def tokens(text: str) -> list[str]:
        if tokenexp:
            return [found[0] for found in _compiled(tokenexp).finditer(text)]
        parts = [text]
        for separator in map(_compiled, separators):
            parts = [piece for part in parts for piece in separator.split(part)[:: separator.groups + 1]]
        return parts

    rows = [[token for token in tokens(text) if len(token) >= max(mincharnum, 1)] for text in x.flat]
    return _padded([["\x02", *row, "\x03"] for row in rows] if mark else rows, pad_value, x.shape)


@kernel("StringNormalizer")
def string_normalizer(
    x: Array,
    *,
    case_change_action: str = "NONE",
    is_case_sensitive: int = 0,
    locale: str = "",
    stopwords: Sequence[str] = (),
) -> Array:
    """Letter case follows Unicode's default rules in every locale."""
    if x.shape[:-1] not in ((), (1,)):
        raise InvalidError(f"the input's shape is {list(x.shape)}, not [C] or [1, C]")
    change = choose(
        "case_change_action", case_change_action, {"NONE": str, "LOWER": str.lower, "UPPER": str.upper}
    )
    fold: Callable[[str], str] = str if is_case_sensitive else str.lower
    dropped = {fold(word) for word in stopwords}
    kept = [change(word) for word in x.flat if fold(word) not in dropped]
    return np.array(kept or [""], object).reshape(*x.shape[:-1], -1)


@kernel("TfIdfVectorizer")
def tf_idf_vectorizer(
    x: Array,
    *,
    mode: str,
    min_gram_length: int,
    max_gram_length: int,
    max_skip_count: int,
    ngram_counts: Sequence[int],
    ngram_indexes: Sequence[int],
    pool_int64s: Sequence[int] = (),
    pool_strings: Sequence[str] = (),
    weights: Sequence[float] = (),
) -> Array:
    pool = pool_strings or pool_int64s
    # The pool holds the 1-grams, then the 2-grams and so on; `ngram_counts` says where each kind starts.
    grams = [
        tuple(pool[i : i + length])
        for length, (start, end) in enumerate(pairwise([*ngram_counts, len(pool)]), 1)
        for i in range(start, end, length)
    ]
    columns = dict(zip(grams, ngram_indexes, strict=True))
    rows = np.atleast_2d(x).tolist()
    counts = filled((len(rows), max(ngram_indexes) + 1), None, np.dtype(np.float32))
    for row, tokens in zip(counts, rows, strict=True):
        for length in range(min_gram_length, min(max_gram_length, len(ngram_counts)) + 1):
            for gram in _grams(tokens, length, max_skip_count):
                if gram in columns:
                    row[columns[gram]] += 1
    scale = np.array(weights or 1, np.float32)
    result = choose("mode", mode, {"TF": counts, "IDF": (counts > 0) * scale, "TFIDF": counts * scale})
    return result if x.ndim == 2 else result[0]


def _grams(tokens: Sequence[Any], length: int, max_skip_count: int) -> Iterator[tuple[Any, ...]]:
    """Every run of `length` tokens with an even gap between them, up to the largest gap allowed."""
    for stride in range(1, 2 if length == 1 else min(max_skip_count, len(tokens)) + 2):
        yield from zip(*(tokens[i * stride :] for i in range(length)), strict=False)
