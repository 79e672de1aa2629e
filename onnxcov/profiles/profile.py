"""What a backend supports. Throughout, a limit that is left empty is no limit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from onnxcov.census.records import AttributeValue

Status = Literal["full", "partial", "no", "untested"]


class Span(NamedTuple):
    """Versions or opsets from `low` to `high`, both included. No `high` means all later ones."""

    low: int
    high: int | None = None

    def holds(self, number: int) -> bool:
        return self.low <= number and (self.high is None or number <= self.high)

    def __str__(self) -> str:
        if self.high is None:
            return f"{self.low}+"
        return str(self.low) if self.low == self.high else f"{self.low}-{self.high}"


def merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    """The same numbers in the fewest spans, in order."""
    joined: list[Span] = []
    for span in sorted(spans, key=lambda span: span.low):
        if not joined or not (joined[-1].holds(span.low) or joined[-1].holds(span.low - 1)):
            joined.append(span)
        elif (high := joined[-1].high) is not None:
            joined[-1] = Span(joined[-1].low, None if span.high is None else max(high, span.high))
    return tuple(joined)


def spans_text(spans: Iterable[Span]) -> str:
    return ", ".join(map(str, spans))


@dataclass(frozen=True, slots=True)
class Variant:
    """One kernel, or one row of a table. A use is supported when it keeps all the limits of some variant."""

    versions: tuple[Span, ...] = ()
    """Of the operator's schema: `Conv` in a model of opset 17 has version 11."""
    opsets: tuple[Span, ...] = ()
    """Of the model, in the operator's domain."""
    types: tuple[str, ...] = ()
    """Element types that the kernel works in. Indices, shapes and conditions are not held to them."""
    operand_types: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Value types (`float`, `seq(float)`) by type parameter (`T`) or position (`input 0`, `output 1`)."""
    attributes: Mapping[str, tuple[AttributeValue, ...]] = field(default_factory=dict)
    """The values allowed beside the default. An attribute that is not named may have any."""
    restriction: str | None = None
    """A limit in words, which nothing can check. Empty where there is one but the words are not held."""
    through_body: bool = False
    """There is no kernel: the specification's function body runs, if its operators are supported."""


@dataclass(frozen=True, slots=True)
class Support:
    """What a profile says of one operator. With no variants, it is listed but not supported."""

    variants: tuple[Variant, ...] = (Variant(),)
    untested: bool = False
    """A measurement did not reach it; only with no variants."""
    note: str = ""
    """A remark that changes no verdict."""
    failed: tuple[Variant, ...] = ()
    """In a measured profile, what was tried and failed. It tells a blocker's cause and changes no verdict."""

    @property
    def status(self) -> Status:
        if not self.variants:
            return "untested" if self.untested else "no"
        return "full" if all(variant.restriction is None for variant in self.variants) else "partial"

    @property
    def restriction(self) -> str:
        """The words of all its restrictions."""
        return " ".join(dict.fromkeys(v.restriction for v in self.variants if v.restriction))


FULL = Support()
UNSUPPORTED = Support(())
UNTESTED = Support((), untested=True)


@dataclass(frozen=True)
class Profile:
    name: str
    ops: Mapping[str, Support]
    title: str = ""
    """The backend in a few words."""
    source: str = ""
    """Where the facts come from."""
    date: str = ""
    """When they held, as in `2026-03-01`."""
    opsets: Mapping[str, Span] = field(default_factory=dict)
    """The opsets that the backend loads at all, by domain (empty for the default one)."""
    falls_back: bool = False
    """What it lacks runs on the CPU, so that covered means fully offloaded."""
    free_constants: bool = True
    """`Constant` is data like any weight, and needs no kernel, unless `ops` supports it with limits."""
    measured: bool = False
    """It holds what passed a test, so that whatever it does not mention is untested."""

    def __hash__(self) -> int:
        return hash((self.name, len(self.ops)))

    def supports(self, op: str) -> bool:
        """Whether it has the operator in some form."""
        return bool(self.ops.get(op, UNSUPPORTED).variants) or (op == "Constant" and self.free_constants)
