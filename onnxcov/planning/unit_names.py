"""The units that `--have`, `--never` and `--costs` name."""

import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.base.sheets import SHEET_SUFFIXES
from onnxcov.base.wording import some_of
from onnxcov.operators import resolver
from onnxcov.operators.names import parse_operator, split_operator
from onnxcov.profiles.lists import YAML_SUFFIXES, parse_unit, read_list, split_units
from onnxcov.profiles.units import Unit

MAX_UNKNOWN_NAMES = 200
_FILE_SUFFIXES = (*SHEET_SUFFIXES, ".list", ".lst", ".ops", ".md", ".h", ".config", *YAML_SUFFIXES)


class UnitReader:
    """Reads typed names, given the operators of the census, and keeps those that mean nothing here."""

    def __init__(self, used: Collection[str]) -> None:
        self._used = frozenset(used)
        self._unknown: dict[str, None] = {}
        self._warnings: list[str] = []

    @property
    def warnings(self) -> list[str]:
        unknown = f"Neither standard nor in these models, so of no effect: {some_of(list(self._unknown))}"
        return self._warnings + [unknown] * bool(self._unknown)

    def units(self, option: str, values: Iterable[str]) -> frozenset[Unit]:
        """Each value is a list, such as `Conv,Relu`, or the name of a file."""
        units = set()
        for value in values:
            if value in resolver.KNOWN or not _names_a_file(value):
                units |= {self.unit(text, option) for text in split_units(value)}
                continue
            path = Path(value)
            listed = read_list(path, read_text(path), self._warnings.append, self._used)
            units |= {self.unit(text, f"{path}, line {line}", lenient=True) for line, text in listed}
            if not listed:
                self._warnings.append(f"{path} names no operator.")
        return frozenset(units)

    def unit(self, text: str, where: str, *, lenient: bool = False) -> Unit:
        """With `lenient`, an unknown name is a mistake only near a known one."""
        if text in self._used:
            return Unit(text)
        if not (unit := parse_unit(text)):
            raise OnnxcovError(f"{where}: cannot read {text!r}; write Conv, Conv-11 or Conv float16")
        return replace(unit, op=unit.op and self._operator(unit.op, where, lenient))

    def _operator(self, text: str, where: str, lenient: bool) -> str:
        if not resolver.is_name(text) and text not in self._used:
            raise OnnxcovError(f"{where}: {text!r} is not an operator's name")
        try:
            return resolver.require(text, self._used)
        except OnnxcovError as error:
            # Other domains have many operators that we cannot know of.
            domain, is_near = (
                split_operator(op := parse_operator(text))[0],
                resolver.suggestion(text, self._used),
            )
            if (is_near and not (lenient and domain)) or not (lenient or domain):
                raise OnnxcovError(f"{where}: {error}") from None
        self._unknown[op] = None
        if len(self._unknown) > MAX_UNKNOWN_NAMES:
            raise OnnxcovError(f"{where}: over {MAX_UNKNOWN_NAMES} unknown names; is it a list of operators?")
        return op


def _names_a_file(value: str) -> bool:
    return os.access(value, os.F_OK) or "/" in value or value.lower().endswith(_FILE_SUFFIXES)
