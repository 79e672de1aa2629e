"""Limits on element types, and on the values of attributes and constant inputs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from onnxcov.base.wording import did_you_mean, some_of
from onnxcov.census.implied import implied_values
from onnxcov.census.records import OMITTED, AttributeValue, Use
from onnxcov.operators.types import (
    ELEMENT_TYPES,
    from_specification,
    is_value_type,
    parse_element_type,
    type_number,
)
from onnxcov.profiles.constraints.allowed import Allowed
from onnxcov.profiles.constraints.base import Constraint, OnMistake, Violation
from onnxcov.profiles.constraints.operands import attribute_mistake, by_operand, of_operand, places
from onnxcov.profiles.spans import words_in
from onnxcov.profiles.units import TYPE, Kind, parse_scalar, value_text

if TYPE_CHECKING:
    from onnxcov.base.yaml_files import Node

MAX_TYPES_CHARACTERS = 4_000


@dataclass(frozen=True)
class Types(Constraint):
    """The element types that the kernel works in. Indices, shapes and conditions may have others."""

    allowed: tuple[str, ...] = ()
    key, kind, profile_wide = "types", TYPE, True

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        return cls(_read_types(node))

    def data(self) -> list[str]:
        return list(self.allowed)

    def violations(self, use: Use) -> Iterator[Violation]:
        if use.dtype not in self.allowed:
            yield Violation("", use.dtype)

    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        return _takes(violation, use, [name for kernel in kernels for name in kernel.allowed])


@dataclass(frozen=True)
class OperandTypes(Constraint):
    """Value types (`float`, `seq(float)`) by type parameter (`T`), name or position (`input 0`)."""

    allowed: Mapping[str, tuple[str, ...]]
    key, kind = "operand_types", TYPE

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        return cls({name: _read_types(types) for name, types in by_operand(node, op, on_mistake)})

    def data(self) -> dict[str, list[str]]:
        return {operand: list(types) for operand, types in self.allowed.items()}

    def violations(self, use: Use) -> Iterator[Violation]:
        for operand, allowed in self.allowed.items():
            for found in dict.fromkeys(of_operand(operand, use, use.inputs, use.outputs)):
                if found != OMITTED and found not in allowed:
                    yield Violation(operand, found)

    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        return _takes(
            violation, use, [n for kernel in kernels for n in kernel.allowed.get(violation.subject, ())]
        )


@dataclass(frozen=True)
class Attributes(Constraint):
    """An attribute that is not named may have any value."""

    allowed: Mapping[str, Allowed]
    key, kind = "attributes", Kind("attribute", "{op} {subject}={value}", "attribute values")

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        allowed: dict[str, Allowed] = {}
        for key, values in node.pairs():
            if (name := key.text("an attribute")) in allowed:
                raise key.error(f"{name} is given twice; list its values together")
            allowed[name] = Allowed.read(values, name, partial(_scalar, name))
            if on_mistake and (mistake := attribute_mistake(op, name, allowed[name].samples)):
                on_mistake(key, mistake)
        return cls(allowed)

    def data(self) -> dict[str, Any]:
        return {name: allowed.data() for name, allowed in self.allowed.items()}

    def violations(self, use: Use) -> Iterator[Violation]:
        if use.attributes is None:
            yield Violation("", None)
            return
        given, implied = dict(use.attributes), implied_values(use)
        for name, allowed in sorted(self.allowed.items()):
            if name in given:
                values: list[AttributeValue | None] = [given[name]]
            elif as_input := _given_as_input(name, use):
                values = as_input if allowed.entries else [None]
            elif name in implied:  # to allow no value is to allow leaving it out
                values = [implied[name]] if allowed.entries else []
            else:
                values = _default(name, use) if allowed.mode else []
            for value in values:
                if value is None or (
                    value in _UNCOMPARED and allowed.entries and value not in allowed.entries
                ):
                    yield Violation(name, None)
                elif not allowed.holds(value):
                    yield Violation(name, value)

    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        name, allowed = violation.subject, self.allowed[violation.subject]
        if name not in dict(use.attributes or ()):
            return f"{name} may be {allowed.words}; the node implies {value_text(violation.value)}"
        if allowed.mode:
            return f"{name} may be {allowed.words}"
        return f"{name} may be {f'{allowed.words} or ' if allowed.entries else 'only '}its default"


@dataclass(frozen=True)
class Values(Constraint):
    """Of small inputs. Where such an input is given, it must be constant."""

    allowed: Mapping[str, Allowed]
    key, kind = "values", Kind("value", "{op} {subject}={value}", "constants' values")

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        allowed = {name: Allowed.read(values, name) for name, values in by_operand(node, op, on_mistake)}
        for name, its in allowed.items():
            if not its.entries or any(isinstance(value, str) for value in its.samples):
                raise node.error(f"give {name} numbers or ranges, as in 0 or 1-7")
        return cls(allowed)

    def data(self) -> dict[str, Any]:
        return {name: allowed.data() for name, allowed in self.allowed.items()}

    def violations(self, use: Use) -> Iterator[Violation]:
        for name, allowed in self.allowed.items():
            for value in _input_values(name, use):
                if value is None or value == _VARIABLE or not allowed.holds(value):
                    yield Violation(name, value)

    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        return f"{violation.subject} must be constant, and {self.allowed[violation.subject].words}"


def _takes(violation: Violation, use: Use, types: list[str]) -> str:
    if violation.value in types:
        return f"no kernel takes {some_of([name or '-' for name in use.inputs or ()])} together"
    return f"{violation.subject or 'it'} takes {some_of(list(dict.fromkeys(types)), 12)}"


def _read_types(node: Node) -> tuple[str, ...]:
    def element(found: re.Match[str]) -> str:
        if name := parse_element_type(found[0]):
            return name
        raise node.error(f"unknown type {found[0][:40]!r}{did_you_mean(found[0], ELEMENT_TYPES)}")

    # YAML cuts an unquoted `map(string,float)` at its comma, so the list is joined and cut again.
    text = ",".join(words_in(node, "a type")).lower()
    if len(text) > MAX_TYPES_CHARACTERS:
        raise node.error(f"a list of types is longer than the limit of {MAX_TYPES_CHARACTERS:,} characters")
    # `float int8`, with no comma, is two types.
    text = from_specification(re.sub(r"(?<=[\w)]) +(?=\w)", ",", text))
    names = re.findall(r"[^,(]+(?:\([^)]*\)+)?", re.sub(r"\b\w+\b(?!\()", element, text))
    if not names:
        raise node.error("no type is given; write [float, int64], or remove the key")
    for name in names:
        if not is_value_type(name):
            raise node.error(f"unknown type {name[:40]!r}; write one like float or seq(float)")
    return tuple(dict.fromkeys(names))


_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "stash_type")
_UNCOMPARED = ("<list>", "<text>", "<graph>", "<type>")
_BECAME = {("Pad", "value"): "constant_value", ("Pad", "paddings"): "pads", ("TopK", "k"): "K"}


_VARIABLE = "variable"


def _scalar(attribute: str, text: str) -> int | float | str:
    if attribute in _TYPE_ATTRIBUTES and (element := parse_element_type(text)):
        return type_number(element)
    return parse_scalar({"true": "1", "false": "0"}.get(text.lower(), text))


def _input_values(name: str, use: Use) -> list[AttributeValue | None]:
    """Of the inputs of that name that are given."""
    if use.inputs is None or (found := places(use.op, use.opset, name)) is None:
        return [None]
    given = [at for is_input, part in found if is_input for at in range(len(use.inputs))[part]]
    return [
        _VARIABLE
        if use.constants and use.constants[at] != "constant"
        else use.values[at]
        if use.values
        else None
        for at in given
        if use.inputs[at] != OMITTED
    ]


def _given_as_input(name: str, use: Use) -> list[AttributeValue | None]:
    """Later versions take many attributes as inputs."""
    name = _BECAME.get((use.op, name), name)
    if not any(is_input for is_input, _ in places(use.op, use.opset, name) or ()):
        return []
    return [None if value == _VARIABLE else value for value in _input_values(name, use)]


def _default(name: str, use: Use) -> list[AttributeValue | None]:
    """The census holds only the attributes that differ from it."""
    from onnxcov.census.attributes import default_of

    return [] if (default := default_of(use.op, use.opset, name)) is None else [default]
