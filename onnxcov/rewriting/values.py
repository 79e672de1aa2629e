"""The values that a rule works on. Asking for something that the census does not know declines the rule."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, NoReturn

from onnxcov.operators.types import Fold

HALVES = ("float16", "bfloat16")
FLOATS = ("float", "double", *HALVES)
SIGNED = (*FLOATS, "int8", "int16", "int32", "int64")


class Declined(Exception):
    """A precondition of the rule fails, or the census cannot tell whether it holds."""


def require(condition: object) -> None:
    if not condition:
        raise Declined


class Unknown:
    """An attribute that the census does not hold. A rule may pass it on, but not look at it."""

    def _decline(self, *_: object) -> NoReturn:
        raise Declined

    __bool__ = __index__ = __float__ = __iter__ = __len__ = __getitem__ = __neg__ = _decline
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _decline
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __mod__ = _decline


UNKNOWN: Any = Unknown()


def may_differ(attribute: object, plain: object) -> bool:
    """For a step that is right for any value, and needless for one."""
    return attribute is UNKNOWN or attribute != plain


class Source(NamedTuple):
    """Something of the lowered node that the rewriter can look up, if it is known early enough."""

    kind: Literal["input", "shape", "sample", "attribute"]
    """A `sample` is the shape where the model's free sizes are 1."""
    name: str
    when: Fold


class Ahead(NamedTuple):
    """A tensor that the rewriter computes from the arrays of its sources."""

    compute: Callable[..., Any]
    sources: tuple[Source, ...]
    dtype: str


@dataclass(frozen=True, eq=False)
class Value:
    """An operand of the lowered node, or the result of a step, of which a rule can ask nothing."""

    name: str
    known_type: str | None = None
    known_rank: int | None = None
    content: Source | None = None
    size: Source | None = None

    @property
    def dtype(self) -> str:
        if self.known_type is None:
            raise Declined
        return self.known_type

    @property
    def rank(self) -> int:
        if self.known_rank is None:
            raise Declined
        return self.known_rank

    @property
    def shape(self) -> Source:
        """For `Sketch.ahead`."""
        if self.size is None:
            raise Declined
        return self.size
