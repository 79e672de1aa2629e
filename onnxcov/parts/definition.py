"""What a part is, and how the values of its options are read."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from onnxcov.parts.builder import LEAST_OPSET, Builder
from onnxcov.parts.ports import Dim, Known, Operand

MOST_SIZE = 1 << 24
IMAGE_SIZES = ("image_height", "image_width")
"""Taken from the input of the model before the part."""

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class PartOption:
    name: str
    default: Any
    help: str
    parse: Callable[[str], Any]
    """It raises ValueError, with what it takes."""
    is_size: bool = False
    """A neighbour's shape comes before the default. A string leaves the size free."""

    @property
    def shown_default(self) -> str:
        if self.is_size and isinstance(self.default, str):
            return "free"
        values = self.default if isinstance(self.default, tuple) else (self.default,)
        return ",".join(
            f"{v:g}" if isinstance(v, float) else str(v).lower() if isinstance(v, bool) else str(v)
            for v in values
        )


@dataclass(frozen=True)
class Part:
    name: str
    summary: str
    options: Sequence[PartOption]
    inputs: Callable[[Known], Sequence[Operand]]
    build: Callable[[Builder], None]
    gives: Callable[[Known], Operand] | None = None
    """Its only output, where the model after it can tell its sizes."""
    forms: Sequence[Mapping[str, Any]] = ({},)
    """Values of options to try in turn, until the part fits its neighbours."""
    leading: tuple[Dim, ...] = ()
    """What `...` stands for by default."""
    least_opset: int = LEAST_OPSET

    @property
    def spelt_inputs(self) -> list[str]:
        """With the names of the sizes that a model may set."""
        known = {o.name: o.default for o in self.options if not o.is_size or o.name in IMAGE_SIZES}
        return [operand.spelt(known) for operand in self.inputs(known)]


def _whole(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", text) or not least <= int(text) <= most:
            raise ValueError(f"a whole number from {least} to {most}")
        return int(text)

    return parse


def _real(least: float, most: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise ValueError(f"a number from {least:g} to {most:g}")
        return value

    return parse


def size(name: str, default: int | None, help: str) -> PartOption:
    return PartOption(name, default or name, help, _whole(1, MOST_SIZE), is_size=True)


def count(name: str, default: int, help: str, least: int = 1, most: int = MOST_SIZE) -> PartOption:
    return PartOption(name, default, help, _whole(least, most))


def number(name: str, default: float, help: str, least: float = 0, most: float = 1) -> PartOption:
    return PartOption(name, default, help, _real(least, most))


def numbers(
    name: str, default: tuple[float, ...], help: str, least: float, length: int | None = None
) -> PartOption:
    """Whole ones, if the default's are."""
    each = _whole(int(least), MOST_SIZE) if isinstance(default[0], int) else _real(least, 1e6)

    def parse(text: str) -> tuple[float, ...]:
        words = re.split(r"[\s,]+", re.sub(r"[][()]", " ", text).strip(" ,"))
        if length and len(words) != length:
            raise ValueError(f"{length} numbers with commas between")
        try:
            return tuple(map(each, words))
        except ValueError as error:
            raise ValueError(f"a list with commas between, each {error}") from None

    return PartOption(name, default, help, parse)


def choice(name: str, choices: Sequence[str], help: str) -> PartOption:
    """The first is the default."""
    by_lower = {each.lower(): each for each in choices}

    def parse(text: str) -> str:
        if text.lower() not in by_lower:
            raise ValueError(", ".join(choices))
        return by_lower[text.lower()]

    return PartOption(name, choices[0], f"{help}: {', '.join(choices)}", parse)


def flag(name: str, default: bool, help: str) -> PartOption:
    def parse(text: str) -> bool:
        if text.lower() not in _TRUTH:
            raise ValueError("true or false")
        return _TRUTH[text.lower()]

    return PartOption(name, default, help, parse)


BATCH = size("batch", None, "the batch size")
