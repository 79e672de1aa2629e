"""What a verdict on one use is made of."""

from typing import Literal, NamedTuple

from onnxcov.census.records import AttributeValue
from onnxcov.operators.names import split_operator

Reason = Literal["operator", "version", "type", "attribute", "restriction"]
"""A restriction blocks only in a strict check."""

Aspect = Literal["version", "type", "attribute"]


class Blocker(NamedTuple):
    op: str
    reason: Reason
    detail: str
    """What is missing, in words."""
    version: int | None = None
    opset: int | None = None
    dtype: str | None = None
    attribute: str | None = None
    value: AttributeValue | None = None
    whole_opset: bool = False
    """The backend does not load the model's opset at all."""
    untested: bool = False
    """A measurement did not reach the use, so the backend may yet run it."""

    @property
    def label(self) -> str:
        """The piece of work that removes it: `Erf`, `Conv-22`, `Relu int64`, `Pad mode=wrap`, `opset 21`."""
        match self.reason:
            case "version" if self.whole_opset:
                return f"{split_operator(self.op)[0]} opset {self.opset}".lstrip()
            case "version":
                return f"{self.op}-{self.version or self.opset}"
            case "type":
                return f"{self.op} {self.dtype}"
            case "attribute":
                return f"{self.op} {self.attribute}={value_text(self.value)}"
            case "restriction":
                return f"{self.op} restriction"
        return self.op


class Caveat(NamedTuple):
    op: str
    text: str


class Verdict(NamedTuple):
    blockers: tuple[Blocker, ...] = ()
    caveats: tuple[Caveat, ...] = ()
    unchecked: frozenset[Aspect] = frozenset()
    """What the profile limits but the census does not know."""


def value_text(value: AttributeValue | None) -> str:
    return f"[{','.join(map(str, value))}]" if isinstance(value, tuple) else str(value)
