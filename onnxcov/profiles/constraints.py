"""The kinds of limit on a kernel. Each is one class, which reads, writes, judges and names its unit.

A subclass of `Constraint` with a `key` is thereby a key of profiles, which every verb understands.
"""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from onnxcov.base.wording import did_you_mean, some_of
from onnxcov.census.implied import implied_values
from onnxcov.census.records import OMITTED, AttributeValue, Use
from onnxcov.operators.types import ELEMENT_TYPES, from_specification, is_value_type, parse_element_type
from onnxcov.profiles.operands import attribute_mistake, operand_mistake, places
from onnxcov.profiles.spans import words_in
from onnxcov.profiles.units import TYPE, Kind, parse_scalar, value_text

if TYPE_CHECKING:
    from onnxcov.base.yaml_files import Node

MAX_TYPES_CHARACTERS = 4_000

OnMistake = Callable[["Node", str], object] | None
"""Takes a limit that its operator's schema does not know. With None, no schema is loaded to find out."""

CONSTRAINTS: dict[str, type[Constraint]] = {}
"""By key, in the order in which they are judged and written."""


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

    def __init_subclass__(cls) -> None:
        if "key" in vars(cls):
            CONSTRAINTS[cls.key] = cls

    @classmethod
    @abstractmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self: ...

    @abstractmethod
    def data(self) -> Any:
        """For YAML or JSON. It is false where nothing is limited."""

    @abstractmethod
    def violations(self, use: Use) -> Iterator[Violation]: ...

    @abstractmethod
    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        """What is allowed, in words. `kernels` are the like constraints of all the operator's variants."""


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
    """The values allowed beside the default. An attribute that is not named may have any."""

    allowed: Mapping[str, tuple[AttributeValue, ...]]
    key, kind = "attributes", Kind("attribute", "{op} {subject}={value}", "attribute values")

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        allowed: dict[str, tuple[AttributeValue, ...]] = {}
        for key, values in node.pairs():
            if (name := key.text("an attribute")) in allowed:
                raise key.error(f"{name} is given twice; list its values together")
            allowed[name] = tuple(
                tuple(_scalar(name, inner) for inner in item.items()) if item.is_list else _scalar(name, item)
                for item in values.items()
            )
            if on_mistake and (mistake := attribute_mistake(op, name, allowed[name])):
                on_mistake(key, mistake)
        return cls(allowed)

    def data(self) -> dict[str, list[Any]]:
        return {
            name: [list(value) if isinstance(value, tuple) else value for value in values]
            for name, values in self.allowed.items()
        }

    def violations(self, use: Use) -> Iterator[Violation]:
        """The census holds only the attributes that differ from their default, so a default is allowed."""
        if use.attributes is None:
            yield Violation("", None)
            return
        given = dict(use.attributes)
        values = implied_values(use) | given
        for name, allowed in sorted(self.allowed.items()):
            if name not in given and _is_given_as_input(name, use):
                yield Violation(name, None)
            elif name in given or (
                name in values and allowed
            ):  # to allow no value is to allow leaving it out
                value = values[name]
                if value is None or not _is_allowed(value, allowed):
                    yield Violation(name, None if value in _UNCOMPARED and allowed else value)

    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        name = violation.subject
        allowed = some_of([value_text(other) for other in self.allowed[name]], 8)
        if name not in dict(use.attributes or ()):
            return f"{name} may be {allowed}; the node implies {value_text(violation.value)}"
        return f"{name} may be {f'{allowed} or ' if allowed else 'only '}its default"


def by_operand(node: Node, op: str, on_mistake: OnMistake) -> Iterator[tuple[str, Node]]:
    """The entries of a mapping whose keys name operands."""
    seen = set()
    for key, value in node.pairs():
        if (operand := key.text("an operand")) in seen:
            raise key.error(f"{operand} is given twice; list its limits together")
        if on_mistake and (mistake := operand_mistake(op, operand)):
            on_mistake(key, mistake)
        seen.add(operand)
        yield operand, value


def of_operand(
    operand: str, use: Use, inputs: Sequence[Any] | None, outputs: Sequence[Any] | None
) -> list[Any]:
    """Of some facts on each input and output, those on the operand. None stands for unknown."""
    if inputs is None or outputs is None or (found := places(use.op, use.opset, operand)) is None:
        return [None]
    return [fact for is_input, part in found for fact in (inputs if is_input else outputs)[part]]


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


def _scalar(attribute: str, node: Node) -> int | float | str:
    text = node.text(f"a value of {attribute}")
    if attribute in _TYPE_ATTRIBUTES and (element := parse_element_type(text)):
        return ELEMENT_TYPES.index(element) + 1
    return parse_scalar({"true": "1", "false": "0"}.get(text.lower(), text))


def _is_given_as_input(name: str, use: Use) -> bool:
    """Later versions take many attributes as inputs, whose values the census does not hold."""
    name = _BECAME.get((use.op, name), name)
    parts = [part for is_input, part in places(use.op, use.opset, name) or () if is_input]
    return any(use.inputs is None or set(use.inputs[part]) - {OMITTED} for part in parts)


def _is_allowed(value: AttributeValue, allowed: tuple[AttributeValue, ...]) -> bool:
    """A list is allowed as a whole, or when each of its entries is."""
    if any(_same(value, other) for other in allowed):
        return True
    return isinstance(value, tuple) and all(_is_allowed(entry, allowed) for entry in value)


def _same(value: AttributeValue, other: AttributeValue) -> bool:
    if isinstance(value, tuple) and isinstance(other, tuple):
        return len(value) == len(other) and all(map(_same, value, other))
    if isinstance(value, float) and isinstance(other, int | float):
        return math.isclose(value, other, rel_tol=1e-6)  # a model holds 32 bits of it
    return value == other or str(value).lower() == str(other).lower()
