"""Limits on ranks, sizes, axes and broadcasting."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from onnxcov.base.wording import did_you_mean
from onnxcov.census.records import BROADCASTING, OMITTED, Broadcasting, Use
from onnxcov.census.records import Sizes as Shape
from onnxcov.operators.roles import data_inputs
from onnxcov.profiles.constraints.allowed import Allowed
from onnxcov.profiles.constraints.base import Constraint, OnMistake, Violation
from onnxcov.profiles.constraints.operands import axis_mistake, by_operand, of_operand, operand_mistake
from onnxcov.profiles.spans import Span, read_spans, spans_data, spans_text
from onnxcov.profiles.units import Kind, parse_scalar, parse_whole

if TYPE_CHECKING:
    from onnxcov.base.yaml_files import Node

DATA = "data"
"""In place of an operand's name: the inputs that are data, and the first output."""
_AXIS_WORDS = {"first": 0, "last": -1, "batch": 0, "channels": 1, "depth": -3, "height": -2, "width": -1}


class _Operand(NamedTuple):
    rank: int | None = None
    shape: Shape | None = None
    is_constant: bool = False


def _operands(name: str, use: Use) -> list[_Operand]:
    """Without those that are left out."""
    if use.inputs is None or use.outputs is None:
        return [_Operand()]
    unknown = [None] * (len(use.inputs) + len(use.outputs))
    known = zip(
        use.inputs, use.ranks or unknown, use.sizes or unknown, use.constants or unknown, strict=False
    )
    inputs = [
        kind != OMITTED and _Operand(rank, shape, when == "constant") for kind, rank, shape, when in known
    ]
    outputs = [
        kind != OMITTED and _Operand(None if shape is None else len(shape), shape, use.fold == "constant")
        for kind, shape in zip(use.outputs, use.output_sizes or unknown, strict=False)
    ]
    if name == DATA:
        found = [inputs[place] for place in data_inputs(use.op, len(inputs))] + outputs[:1]
    else:
        found = [
            operand if operand is not None else _Operand()
            for operand in of_operand(name, use, inputs, outputs)
        ]
    return [operand for operand in found if operand is not False]


def _holds(spans: Sequence[Span], number: int) -> bool:
    return any(span.holds(number) for span in spans)


@dataclass(frozen=True)
class Ranks(Constraint):
    """By operand. A constant among the data, such as a bias, may have a lower rank."""

    allowed: Mapping[str, tuple[Span, ...]]
    key, kind, profile_wide = "ranks", Kind("rank", "{op} rank {value}", "ranks", parse_whole), True

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        entries = by_operand(node, op, on_mistake, also=DATA) if node.is_mapping else [(DATA, node)]
        return cls({operand: read_spans(ranks, "rank") for operand, ranks in entries})

    def data(self) -> Any:
        each = {operand: spans_data(spans) for operand, spans in self.allowed.items()}
        return each[DATA] if list(each) == [DATA] else each

    def violations(self, use: Use) -> Iterator[Violation]:
        for name, spans in self.allowed.items():
            for rank, _, is_constant in _operands(name, use):
                if rank is None or not (
                    _holds(spans, rank) or (name == DATA and is_constant and rank < spans[-1].low)
                ):
                    yield Violation(name, rank)

    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        return f"{violation.subject} may have rank {spans_text(self.allowed[violation.subject])}"


@dataclass(frozen=True)
class StaticShapes(Constraint):
    required: bool = True
    key, kind, profile_wide = "static_shapes", Kind("shape", "{op} dynamic shapes", "shapes"), True

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        return cls(node.flag(cls.key))

    def data(self) -> bool:
        return self.required

    def violations(self, use: Use) -> Iterator[Violation]:
        if self.required and use.dynamic != "no":
            yield Violation("", use.dynamic)

    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        cause = "depend on the data" if violation.value == "data" else "follow from free sizes of the inputs"
        return f"sizes must be known before run time; these {cause}"


class SizeLimit(NamedTuple):
    operand: str = DATA
    axis: int | None = None
    """None for each. One that the operand lacks is no limit."""
    spans: tuple[Span, ...] = ()
    multiple_of: int = 1

    @property
    def subject(self) -> str:
        return self.operand.replace(" ", "") + ("" if self.axis is None else f"[{self.axis}]")


@dataclass(frozen=True)
class Sizes(Constraint):
    limits: tuple[SizeLimit, ...]
    key, kind, profile_wide = "sizes", Kind("size", "{op} sizes of {subject}", "sizes"), True
    reads_sizes = True

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        limits: dict[str, SizeLimit] = {}
        for limit in _size_limits(node, SizeLimit(), op, on_mistake):
            if limits.setdefault(limit.subject, limit) != limit:
                raise node.error(f"{limit.subject[:60]} is given twice; list its limits together")
        return cls(tuple(limits.values()))

    def data(self) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for operand, axis, spans, multiple_of in self.limits:
            bounds = {"range": spans_data(spans), "multiple_of": multiple_of * (multiple_of > 1)}
            entry = (
                {key: bound for key, bound in bounds.items() if bound} if multiple_of > 1 else bounds["range"]
            )
            data.setdefault(operand, {})["each" if axis is None else str(axis)] = entry
        return data[DATA] if list(data) == [DATA] else data

    def violations(self, use: Use) -> Iterator[Violation]:
        for limit in self.limits:
            for _, shape, is_constant in _operands(limit.operand, use):
                if is_constant and limit.operand == DATA and limit.axis is not None:
                    continue  # a weight's axes mean other things
                sizes = (None,) if shape is None else shape
                if shape is not None and limit.axis is not None:
                    sizes = (shape[limit.axis],) if -len(shape) <= limit.axis < len(shape) else ()
                for size in sizes:
                    if (
                        size is None
                        or size % limit.multiple_of
                        or (limit.spans and not _holds(limit.spans, size))
                    ):
                        yield Violation(limit.subject, size)

    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        limit = next(limit for limit in self.limits if limit.subject == violation.subject)
        words = [spans_text(limit.spans), f"a multiple of {limit.multiple_of}" * (limit.multiple_of > 1)]
        return f"{limit.subject} may be {' and '.join(filter(None, words))}, not {violation.value}"


def _size_limits(
    node: Node, limit: SizeLimit, op: str, on_mistake: OnMistake, depth: int = 0
) -> Iterator[SizeLimit]:
    """Bounds may stand under an axis (depth 2), and either of those under an operand (depth 1)."""
    if not node.is_mapping:
        yield limit._replace(spans=read_spans(node, "size"))
        return
    bounded = limit
    for key, value in node.pairs():
        word = key.text("an axis or an operand").lower()
        if word == "range":
            bounded = bounded._replace(spans=read_spans(value, "size"))
        elif word == "multiple_of":
            if (step := value.whole(word)) < 1:
                raise value.error("multiple_of must be 1 or more")
            bounded = bounded._replace(multiple_of=step)
        elif depth < 2 and (word == "each" or word in _AXIS_WORDS or re.fullmatch(r"-?\d{1,2}", word)):
            axis = None if word == "each" else int(_AXIS_WORDS.get(word, word))
            yield from _size_limits(value, limit._replace(axis=axis), op, on_mistake, 2)
        elif depth == 0 and not did_you_mean(word, ["multiple_of", "range", *_AXIS_WORDS]):
            operand = key.text("an operand")
            if on_mistake and operand != DATA and (mistake := operand_mistake(op, operand)):
                on_mistake(key, mistake)
            yield from _size_limits(value, limit._replace(operand=operand), op, on_mistake, 1)
        else:
            known = ["range", "multiple_of", *(_AXIS_WORDS if depth < 2 else ())]
            raise key.error(
                f"unknown key {word[:40]!r}{did_you_mean(word, known) or f'; write {known[0]} or {known[1]}'}"
            )
    if bounded.spans or bounded.multiple_of > 1:
        yield bounded


@dataclass(frozen=True)
class Axis(Constraint):
    """The axes that a node may work along. A negative one counts from the last."""

    allowed: Allowed
    key, kind = "axis", Kind("axis", "{op} axis {value}", "axes", parse_whole)

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        allowed = Allowed.read(
            node, "the axis", lambda text: _AXIS_WORDS.get(text.lower(), parse_scalar(text))
        )
        if not allowed.entries or not all(isinstance(axis, int) for axis in allowed.samples):
            raise node.error(f"an axis is a whole number, a range, or one of {', '.join(_AXIS_WORDS)}")
        if on_mistake and (mistake := axis_mistake(op)):
            on_mistake(node, mistake)
        return cls(allowed)

    def data(self) -> Any:
        return self.allowed.data()

    def violations(self, use: Use) -> Iterator[Violation]:
        shapes = use.output_sizes if use.op in ("Unsqueeze", "OneHot") else use.sizes
        rank = len(shapes[0]) if shapes and shapes[0] is not None else None
        is_relative = any(isinstance(axis, int) and axis < 0 for axis in self.allowed.samples)
        for axis in (None,) if use.axes is None else use.axes:
            if axis is None or (rank is None and is_relative):
                yield Violation("", None)
                continue
            verdicts = [
                self.allowed.holds(axis),
                *([self.allowed.holds(axis - rank)] if rank and axis < rank else []),
            ]
            if not (all if self.allowed.mode == "not" else any)(verdicts):
                yield Violation("", axis)

    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        return f"the axis may be {self.allowed.words}"


@dataclass(frozen=True)
class Broadcasts(Constraint):
    """The most general form of broadcasting that the kernel has."""

    most: Broadcasting
    key, profile_wide, reads_sizes = "broadcasting", True, True
    kind = Kind(
        "broadcasting",
        "{op} broadcasting {value}",
        "broadcasting",
        lambda t: t if t in BROADCASTING else None,
    )

    @classmethod
    def read(cls, node: Node, op: str, on_mistake: OnMistake) -> Self:
        word = node.text(cls.key).lower()
        word = {"false": "none", "no": "none", "true": BROADCASTING[-1], "yes": BROADCASTING[-1]}.get(
            word, word
        )
        for level in BROADCASTING:
            if level == word:
                return cls(level)
        raise node.error(f"broadcasting is one of {', '.join(BROADCASTING)}, not {word[:40]!r}")

    def data(self) -> str:
        return self.most

    def violations(self, use: Use) -> Iterator[Violation]:
        if BROADCASTING.index(use.broadcasting or BROADCASTING[-1]) > BROADCASTING.index(self.most):
            yield Violation("", use.broadcasting)

    def explain(self, violation: Violation, use: Use, kernels: Sequence[Self]) -> str:
        return (
            "operands must have one shape"
            if self.most == "none"
            else f"broadcasting may be {self.most} at most"
        )
