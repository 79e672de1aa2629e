"""What every kind of limit does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from onnxcov.census.records import AttributeValue, Use
from onnxcov.profiles.units import Kind

if TYPE_CHECKING:
    from onnxcov.base.yaml_files import Node


OnMistake = Callable[["Node", str], object] | None
"""Takes a limit that its operator's schema does not know. With None, no schema is loaded to find out."""


class Violation(NamedTuple):
    """Something in a use that a constraint does not allow: the `subject` and `value` of a unit."""

    subject: str
    value: AttributeValue | None
    """None where the census does not know it. That never blocks, and is reported as unchecked."""


class Constraint(ABC):
    key: ClassVar[str]
    kind: ClassVar[Kind]
    """Of the units that lift it."""
    profile_wide: ClassVar[bool] = False
    """Whether a profile may state it once, for all the operators that have no limit of its kind."""
    reads_sizes: ClassVar[bool] = False
    """Whether it asks for sizes, which lowering otherwise leaves out, to be quick."""

    @classmethod
    @abstractmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self: ...

    @abstractmethod
    def data(self) -> Any:
        """For YAML or JSON. An empty list or mapping stands for no constraint at all."""

    @abstractmethod
    def violations(self, use: Use) -> Iterator[Violation]: ...

    @abstractmethod
    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        """What is allowed, in words. `kernels` are the like constraints of all the operator's variants."""
