"""The values that a limit allows for an attribute or a constant: listed, in ranges, or anything but some."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from onnxcov.base.wording import some_of
from onnxcov.census.records import AttributeValue
from onnxcov.profiles.units import parse_scalar, value_text

if TYPE_CHECKING:
    from onnxcov.base.yaml_files import Node

_NUMBER = r"-?\d{1,20}(?:\.\d{1,20})?(?:[eE]-?\d{1,2})?"
_RANGE = re.compile(rf"({_NUMBER})\s*(?:\+|(?:-|\u2013|\.\.|to)\s*({_NUMBER}))")


@dataclass(frozen=True)
class Range:
    """Both ends are included."""

    low: float
    high: float = math.inf

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"{self.low}+"
        return f"{self.low}{'..' if self.low < 0 else '-'}{self.high}"


@dataclass(frozen=True)
class Allowed:
    entries: tuple[AttributeValue | Range, ...] = ()
    mode: Literal["", "only", "not"] = ""
    """By default, an attribute's own default is allowed beside the entries."""

    @classmethod
    def read(
        cls, node: Node, what: str, scalar: Callable[[str], int | float | str] = parse_scalar
    ) -> Allowed:
        mode: Literal["", "only", "not"] = ""
        if node.is_mapping:
            if len(fields := node.fields(("only", "not"))) != 1:
                raise node.error(f"give {what} one of `only` and `not`, or a list of values")
            mode = "only" if "only" in fields else "not"
            if not (node := fields[mode]).items():
                raise node.error(f"`{mode}` needs a value of {what}")

        def entry(item: Node) -> AttributeValue | Range:
            if item.is_list:
                return tuple(scalar(inner.text(f"a value of {what}")) for inner in item.items())
            if not (found := _RANGE.fullmatch(text := item.text(f"a value of {what}"))):
                return scalar(text)
            low, high = (
                float(end) if re.search("[.eE]", end) else int(end) for end in (found[1], found[2] or "1e999")
            )
            if high < low:
                raise item.error(f"the range {text} is empty; write the lower end first")
            return Range(low, high)

        return cls(tuple(map(entry, node.items())), mode)

    def data(self) -> Any:
        listed = [
            str(e) if isinstance(e, Range) else list(e) if isinstance(e, tuple) else e for e in self.entries
        ]
        return {self.mode: listed} if self.mode else listed

    @property
    def samples(self) -> list[AttributeValue]:
        """One value of each entry, to tell its kind by."""
        return [entry.low if isinstance(entry, Range) else entry for entry in self.entries]

    @property
    def words(self) -> str:
        listed = some_of([str(e) if isinstance(e, Range) else value_text(e) for e in self.entries], 8)
        return f"anything but {listed}" if self.mode == "not" else listed

    def holds(self, value: AttributeValue) -> bool:
        """A list is allowed as a whole or by each of its entries, and ruled out as a whole or by any."""
        is_listed = any(_same(value, entry) for entry in self.entries)
        by_entry = isinstance(value, tuple) and all(map(self.holds, value))
        if self.mode == "not":
            return not is_listed and (by_entry or not isinstance(value, tuple))
        return is_listed or by_entry


def _same(value: AttributeValue, other: AttributeValue | Range) -> bool:
    if isinstance(other, Range):
        ends = other.low, other.high
        return isinstance(value, int | float) and (
            ends[0] <= value <= ends[1] or any(_same(value, e) for e in ends)
        )
    if isinstance(value, tuple) and isinstance(other, tuple):
        return len(value) == len(other) and all(map(_same, value, other))
    if isinstance(value, float) and isinstance(other, int | float):
        return math.isclose(value, other, rel_tol=1e-6)  # a model holds 32 bits of it
    return value == other or str(value).lower() == str(other).lower()
