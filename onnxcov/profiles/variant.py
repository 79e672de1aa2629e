"""One kernel of an operator, with its limits."""

from dataclasses import dataclass, replace
from typing import TypeVar

from onnxcov.census.records import Use
from onnxcov.profiles.constraints import CONSTRAINTS
from onnxcov.profiles.constraints.base import Constraint
from onnxcov.profiles.spans import Span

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
        kept = (given[key] for key in CONSTRAINTS if key in given and given[key].data() not in ([], {}))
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

    def admits(self, use: Use, *, surely: bool = False) -> bool:
        """Whether nothing that is known of the use breaks a limit; with `surely`, nor anything unknown."""
        violations = (violation for each in self.constraints for violation in each.violations(use))
        return self.has_version_of(use) and all(v.value is None and not surely for v in violations)
