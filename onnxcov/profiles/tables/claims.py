"""What a table says, in the terms that every shape shares."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.wording import some_of
from onnxcov.profiles.spans import Span

MAX_RESTRICTION_CHARACTERS = 4_000

Status = Literal["full", "partial", "no"]

Meaning = Literal["schema", "opset", "since"]
MEANINGS: Mapping[Meaning, str] = {
    "schema": "versions of the operator's schema; 11 and 11+ are version 11 alone",
    "opset": "opsets of the model; 11 is opset 11 alone, 11+ is 11 and later",
    "since": "opsets of the model; 11 and 11+ are both 11 and later",
}


class NoTableError(OnnxcovError):
    """The file holds no table of any known shape."""


@dataclass(frozen=True, slots=True)
class Claim:
    """One row's word on one operator. None stands for what the row leaves open."""

    op: str
    status: Status = "full"
    spans: tuple[Span, ...] | None = None
    """The numbers as written; `meaning` says of what."""
    types: tuple[str, ...] | None = None
    operand_types: Mapping[str, tuple[str, ...]] | None = None
    restriction: str = ""
    meaning: Meaning = "schema"


@dataclass(frozen=True)
class Overrides:
    """What the user says in place of what would be inferred."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """A role by heading, or by a column's number from 1."""
    marks: Mapping[str, Status] = field(default_factory=dict)
    versions: Meaning | None = None
    min_opset: int | None = None
    max_opset: int | None = None
    """For either bound, 0 lifts it."""

    def opsets(self, low: int | None, high: int | None) -> dict[str, Span]:
        """A profile's opsets, from the bounds that were inferred and those that the user gives."""
        low = low if self.min_opset is None else self.min_opset
        high = high if self.max_opset is None else self.max_opset
        if low and high and low > high:
            raise OnnxcovError(f"no opset lies from {low} to {high}; set --min-opset and --max-opset")
        return {"": Span(low or 1, high or None)} if high or (low or 1) > 1 else {}


class Log:
    """What a reader inferred and what it doubts. Remarks of one kind share a line."""

    def __init__(self) -> None:
        self._notes: dict[str, dict[str, None]] = defaultdict(dict)
        self._warnings: dict[str, dict[str, None]] = defaultdict(dict)

    def note(self, message: str, example: str = "") -> None:
        self._notes[message][example] = None

    def warn(self, message: str, example: str = "") -> None:
        self._warnings[message][example] = None

    @property
    def notes(self) -> tuple[str, ...]:
        return _lines(self._notes)

    @property
    def warnings(self) -> tuple[str, ...]:
        return _lines(self._warnings)


def _lines(remarks: Mapping[str, Mapping[str, None]]) -> tuple[str, ...]:
    return tuple(
        f"{message}: {some_of([example[:80] for example in examples], 8)}" if any(examples) else message
        for message, examples in remarks.items()
    )


@dataclass(frozen=True)
class Table:
    """One backend's table in a file. Only the table that is picked gets read."""

    name: str
    shape: str
    read: Callable[[Log], list[Claim]]
    aside: bool = False
    """Read only when asked for by name, as long as the file has another."""
    opsets: tuple[int | None, int | None] = (None, None)
    """The lowest and highest opset, where the shape itself bounds them."""
    prose: Sequence[str] = ()
    """The text around it, which may bound them otherwise."""
    own_layers: bool = False
    """It lists the backend's own layers, and is never read unless it is asked for by name."""
