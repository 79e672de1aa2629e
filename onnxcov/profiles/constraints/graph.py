"""Limits on how a node stands in its graph: which operands it has, which are constant, and its neighbours."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from onnxcov.base.wording import did_you_mean, some_of
from onnxcov.census.records import FILE_FORMS, OMITTED, PATTERNS, Use
from onnxcov.operators import resolver
from onnxcov.profiles.constraints.base import Constraint, OnMistake, Violation
from onnxcov.profiles.constraints.operands import of_operand, read_operands
from onnxcov.profiles.spans import words_in
from onnxcov.profiles.units import Kind

if TYPE_CHECKING:
    from onnxcov.base.yaml_files import Node

VARIABLE = Kind("constant", "{op} variable {subject}", "constant inputs")
_PATTERN = Kind("pattern", "{op} alone", "patterns")


@dataclass(frozen=True)
class _Names(Constraint):
    names: tuple[str, ...]

    def data(self) -> list[str]:
        return list(self.names)


class ConstantInputs(_Names):
    """One that is computed from constants alone counts, and so does one that is left out."""

    key, kind = "constant_inputs", VARIABLE

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        return cls(read_operands(node, op, on_mistake, "input"))

    def violations(self, use: Use) -> Iterator[Violation]:
        for name in self.names:
            for when in dict.fromkeys(of_operand(name, use, use.constants, ())):
                if when != "constant":
                    yield Violation(name, when)

    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        fix = ", as it is once the inputs' sizes are fixed" * (violation.value == "static")
        return f"{violation.subject} must be constant{fix}"


class Absent(_Names):
    key, kind = "absent", Kind("operand", "{op} with {subject}", "optional operands")

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        return cls(read_operands(node, op, on_mistake, "optional"))

    def violations(self, use: Use) -> Iterator[Violation]:
        inputs, outputs = (
            types and [name != OMITTED for name in types] for types in (use.inputs, use.outputs)
        )
        for name in self.names:
            for is_given in dict.fromkeys(of_operand(name, use, inputs, outputs)):
                if is_given is not False:
                    yield Violation(name, is_given and "given")

    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        return f"{violation.subject} must be left out"


@dataclass(frozen=True)
class OutsideQdq(Constraint):
    """The kernel does not run a node of a QDQ group as it stands, in floats."""

    required: bool = True
    key, kind = "outside_qdq", Kind("group", "{op} in QDQ", "QDQ groups")

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        return cls(node.flag(cls.key))

    def data(self) -> bool:
        return self.required

    def violations(self, use: Use) -> Iterator[Violation]:
        if self.required and use.quantized != ():
            yield Violation("", None if use.quantized is None else "")

    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        return "it runs only outside QDQ groups"


@dataclass(frozen=True)
class EvenBranches(Constraint):
    """Both branches of an `If` must give each output in one rank."""

    required: bool = True
    key, kind = "even_branches", Kind("branches", "{op} uneven branches", "ranks of branches")

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        if on_mistake and op != "If":
            on_mistake(node, f"{cls.key} is a limit of If, and {op} has no branches")
        return cls(node.flag(cls.key))

    def data(self) -> bool:
        return self.required

    def violations(self, use: Use) -> Iterator[Violation]:
        if self.required and use.op == "If" and use.uneven is not False:
            yield Violation("", use.uneven and "")

    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        return "its branches must give outputs of the same rank"


class Refuses(_Names):
    """The forms of file that the loader does not read."""

    key, kind, profile_wide = "refuses", Kind("loader", "loading {value}", "forms of file"), True

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        for name in (names := words_in(node, "a form of file")):
            if name not in FILE_FORMS:
                fix = did_you_mean(name, FILE_FORMS) or f"; there are {', '.join(FILE_FORMS)}"
                raise node.error(f"unknown form of file {name[:40]!r}{fix}")
        return cls(tuple(names))

    def violations(self, use: Use) -> Iterator[Violation]:
        yield from (Violation("", form) for form in use.file_forms or () if form in self.names)

    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        return "the loader refuses such a file"


class _Neighbour(_Names):
    kind = _PATTERN

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        if not (names := words_in(node, "an operator")):
            raise node.error(f"{cls.key} needs an operator; name one, or remove the key")
        return cls(tuple(read_operator(node, name) for name in names))

    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        return f"it runs {self.key.replace('_', ' ')} {some_of(self.names, 8)}"


class OnlyAfter(_Neighbour):
    """One of its inputs comes from such an operator, and goes nowhere else."""

    key = "only_after"

    def violations(self, use: Use) -> Iterator[Violation]:
        if use.after is None or set(use.after).isdisjoint(self.names):
            yield Violation("", None if use.after is None else "")


class OnlyBefore(_Neighbour):
    key = "only_before"

    def violations(self, use: Use) -> Iterator[Violation]:
        if use.before not in self.names:
            yield Violation("", None if use.before is None else "")


class OnlyIn(_Neighbour):
    key = "only_in"

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        by_lower = {pattern.lower(): pattern for pattern in PATTERNS}
        for name in (names := words_in(node, "a pattern")) or [""]:
            if name.lower() not in by_lower:
                fix = did_you_mean(name, PATTERNS) or f"; there are {', '.join(PATTERNS)}"
                raise node.error(f"unknown pattern {name[:40]!r}{fix}")
        return cls(tuple(by_lower[name.lower()] for name in names))

    def violations(self, use: Use) -> Iterator[Violation]:
        if use.pattern not in self.names:
            yield Violation("", None if use.pattern is None else "")


def read_operator(node: Node, name: str) -> str:
    """An operator that a limit refers to. With its domain, any name is taken."""
    if (op := resolver.lookup(name)) or ("." in (op := resolver.resolve(name)) and resolver.is_name(op)):
        return op
    raise node.error(f"unknown operator {name[:60]!r}{resolver.suggestion(name)}")
