"""What a backend supports. Throughout, a limit that is left empty is no limit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from onnxcov.profiles.front_end import FrontEnd
from onnxcov.profiles.spans import Span
from onnxcov.profiles.units import Unit
from onnxcov.profiles.variant import Variant

Status = Literal["full", "partial", "no", "untested"]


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
    qdq: bool = False
    """A node between `DequantizeLinear` and `QuantizeLinear` works in the quantised type."""
    front_end: FrontEnd = field(default_factory=FrontEnd)
    also: frozenset[Unit] = frozenset()
    """Units that are done, whatever the limits say."""
    asks_runtime: bool = False
    """A use that keeps the limits is also tried on the installed ONNX Runtime. No file can say so."""

    @cached_property
    def reads_sizes(self) -> bool:
        return any(c.reads_sizes for its in self.ops.values() for v in its.variants for c in v.constraints)

    def __hash__(self) -> int:
        return hash((self.name, len(self.ops)))

    def supports(self, op: str) -> bool:
        """Whether it has the operator in some form."""
        return bool(self.ops.get(op, UNSUPPORTED).variants) or (op == "Constant" and self.free_constants)
