"""What a backend supports. Throughout, a limit that is left empty is no limit."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from onnxcov.census.records import Use
from onnxcov.profiles.constraints import CONSTRAINTS, Constraint
from onnxcov.profiles.spans import Span

Status = Literal["full", "partial", "no", "untested"]
_Constraint = TypeVar("_Constraint", bound=Constraint)


@dataclass(frozen=True, slots=True)
class Variant:
    """One kernel, or one row of a table. A use is supported when it keeps all the limits of some variant."""

    versions: tuple[Span, ...] = ()
    """Of the operator's schema: `Conv` in a model of opset 17 has version 11."""
    opsets: tuple[Span, ...] = ()
    """Of the model, in the operator's domain."""
    constraints: tuple[Constraint, ...] = ()
    """Of several with one key, the last counts."""
    restriction: str | None = None
    """A limit in words, which nothing can check. Empty where there is one but the words are not held."""
    through_body: bool = False
    """There is no kernel: the specification's function body runs, if its operators are supported."""

    def __post_init__(self) -> None:
        given = {constraint.key: constraint for constraint in self.constraints}
        kept = (given[key] for key in CONSTRAINTS if key in given and given[key].data())
        object.__setattr__(self, "constraints", tuple(kept))

    def get(self, wanted: type[_Constraint]) -> _Constraint | None:
        return next((constraint for constraint in self.constraints if isinstance(constraint, wanted)), None)

    def limited(self, *constraints: Constraint) -> "Variant":
        """With these, in place of any that have their keys. One that limits nothing removes its like."""
        return replace(self, constraints=self.constraints + constraints)

    def has_version_of(self, use: Use) -> bool:
        """Unknown versions fit."""
        if use.opset is None:
            return True
        if self.opsets and not any(span.holds(use.opset) for span in self.opsets):
            return False
        if (
            use.version is None
        ):  # with no schema, all that is known is that the version is not after the opset
            return not self.versions or any(span.low <= use.opset for span in self.versions)
        return not self.versions or any(span.holds(use.version) for span in self.versions)

    def admits(self, use: Use) -> bool:
        """Whether nothing that is known of the use breaks a limit."""
        violations = (violation for each in self.constraints for violation in each.violations(use))
        return self.has_version_of(use) and all(violation.value is None for violation in violations)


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
