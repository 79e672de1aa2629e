"""A model's inputs and outputs, whether one fits another, and which is connected to which."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from types import EllipsisType
from typing import Any

import numpy as np
from onnx import ValueInfoProto

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.wording import some_of
from onnxcov.graph.dimensions import dimension_name
from onnxcov.graph.values import type_name

Dim = int | str | None
"""A fixed size, the name of a free one, or a free one without a name."""
Known = Mapping[str, Any]
"""A part's options and sizes, by name. `LEADING` holds the axes that `...` stands for."""
Sample = Callable[[np.random.Generator, tuple[int, ...]], Any]

LEADING = "..."
FLOATS = ("float", "float16")


class Misfit(OnnxcovError):
    """Two sides cannot be connected. The message names both."""


@dataclass(frozen=True)
class Port:
    """An input or output. None is unknown, and fits anything."""

    name: str
    element: str | None
    shape: tuple[Dim, ...] | None

    def __str__(self) -> str:
        return _spelt(self.name, self.element, self.shape)


@dataclass(frozen=True)
class Size:
    """An axis that follows from one of a part's sizes: `(size + plus) * times`, rounded down."""

    name: str
    plus: int = 0
    times: float = 1

    def of(self, size: Dim) -> Dim:
        if isinstance(size, int):
            return math.floor((size + self.plus) * self.times + 1e-9)
        return size if (self.plus, self.times) == (0, 1) else None

    def solve(self, axis: int) -> int | None:
        size = math.ceil(axis / self.times - 1e-9) - self.plus
        return size if size > 0 and self.of(size) == axis else None

    def __str__(self) -> str:
        total = f"{self.plus}+{self.name}" if self.plus else self.name
        return total if self.times == 1 else f"{self.times:g}*({total})"


@dataclass(frozen=True)
class Operand:
    """An input or output of a part, before its sizes are known. A string is the name of a size."""

    name: str
    axes: tuple[int | str | Size | EllipsisType, ...]
    sample: Sample = lambda random, shape: random.uniform(-1, 1, shape)
    """Draws values like those that it gets in use."""
    elements: tuple[str, ...] = FLOATS
    optional: bool = False
    """It stays an input of the joined model, unless it is connected by name."""

    def _axes(self, known: Known) -> Iterator[Dim | Size]:
        for axis in self.axes:
            if axis is ...:
                yield from known.get(LEADING, (LEADING,))
            else:
                yield Size(axis) if isinstance(axis, str) else axis

    def shape(self, known: Known) -> tuple[Dim, ...]:
        return tuple(a.of(known.get(a.name)) if isinstance(a, Size) else a for a in self._axes(known))

    def spelt(self, known: Known) -> str:
        pairs = zip(self.shape(known), self._axes(known), strict=True)
        return _spelt(self.name, self.elements[0], [n if isinstance(n, int) else a for n, a in pairs])

    def bind(self, port: Port, known: Known) -> Known | None:
        """`known` with the sizes that the port tells, or None if it does not fit."""
        if port.element and port.element not in self.elements:
            return None
        if port.shape is None:
            return known
        found = dict(known)
        if ... in self.axes:
            leading = port.shape[: max(len(port.shape) - len(self.axes) + 1, 0)]
            found.setdefault(LEADING, tuple(size or f"axis_{axis}" for axis, size in enumerate(leading)))
        axes = list(self._axes(found))
        if len(axes) != len(port.shape):
            return None
        for axis, size in zip(axes, port.shape, strict=True):
            if isinstance(axis, Size) and not isinstance(found.get(axis.name), int):
                if not isinstance(size, int):
                    found.setdefault(axis.name, axis.of(size) or axis.name)
                elif solved := axis.solve(size):
                    found[axis.name] = solved
                else:
                    return None
            elif _differ(axis.of(found[axis.name]) if isinstance(axis, Size) else axis, size):
                return None
        return found


def _differ(one: Dim, other: Dim) -> bool:
    return isinstance(one, int) and isinstance(other, int) and one != other


def _spelt(name: str, element: str | None, shape: Sequence[object] | None) -> str:
    axes = "" if shape is None else f"[{', '.join('?' if axis is None else str(axis) for axis in shape)}]"
    return f"{name}: {'float32' if element == 'float' else element or 'unknown'}{axes}"


def port_of(info: ValueInfoProto) -> Port:
    tensor = info.type.tensor_type
    if not tensor.HasField("shape"):
        return Port(info.name, type_name(info.type), None)
    shape = tuple(d.dim_value if d.dim_value > 0 else dimension_name(d) or None for d in tensor.shape.dim)
    return Port(info.name, type_name(info.type), shape)


def fits(given: Port, taken: Port) -> bool:
    if given.element and taken.element and given.element != taken.element:
        return False
    if given.shape is None or taken.shape is None:
        return True
    return len(given.shape) == len(taken.shape) and not any(map(_differ, given.shape, taken.shape))


@dataclass(frozen=True)
class Seam:
    """Where one stage meets the next."""

    first: str
    second: str
    wishes: Sequence[tuple[str, str]]
    """`--connect`, as output and input."""

    def misfit(self, given: Sequence[object], taken: Sequence[object], fix: str = "") -> Misfit:
        gives, takes = (some_of([str(each) for each in side], 4) or "nothing" for side in (given, taken))
        return Misfit(f"{self.first} gives {gives}, but {self.second} takes {takes}{fix and '; '}{fix}")

    def unclear(self, given: Sequence[object], taken: Sequence[object]) -> Misfit:
        return self.misfit(given, taken, "several ways fit, so choose with --connect OUTPUT=INPUT")

    def wished(self, outputs: Sequence[Port], inputs: Sequence[Port | Operand]) -> dict[str, Port]:
        """By the input's name."""
        ports, names = {port.name: port for port in outputs}, {each.name for each in inputs}
        return {to: ports[source] for source, to in self.wishes if source in ports and to in names}

    def to_model(self, outputs: Sequence[Port], inputs: Sequence[Port]) -> dict[str, Port]:
        """For each input that is fed, its output: as wished, else by name, in order, or where one fits."""
        names = {port.name for port in inputs}
        links = self.wished(outputs, inputs) or {port.name: port for port in outputs if port.name in names}
        for port in inputs:
            if port.name in links and not fits(links[port.name], port):
                raise self.misfit([links[port.name]], [port])
        if links:
            return links
        if outputs and len(outputs) == len(inputs) and all(map(fits, outputs, inputs)):
            return {port.name: output for output, port in zip(outputs, inputs, strict=True)}
        pairs = [(port.name, output) for port in inputs for output in outputs if fits(output, port)]
        if not pairs:
            raise self.misfit(outputs, inputs)
        if not len(pairs) == len(dict(pairs)) == len({output for _, output in pairs}):
            raise self.unclear(outputs, inputs)
        if len(pairs) < len(outputs) == len(inputs):  # all were meant to meet, as a rule
            fix = "to connect only some, name them with --connect OUTPUT=INPUT"
            left = [output for output in outputs if output not in dict(pairs).values()]
            raise self.misfit(left, [port for port in inputs if port.name not in dict(pairs)], fix)
        return dict(pairs)

    def to_part(
        self, outputs: Sequence[Port], operands: Sequence[Operand], known: Known
    ) -> tuple[dict[str, Port], Known]:
        """As `to_model`, with the sizes that follow. Every operand that is not optional is fed."""
        names = {operand.name for operand in operands}
        chosen = self.wished(outputs, operands)
        chosen = {p.name: p for p in outputs if p.name in names and p not in chosen.values()} | chosen
        needed = [operand for operand in operands if operand.name in chosen or not operand.optional]
        taken = [operand.spelt(known) for operand in needed]
        ways = list(islice(_ways(outputs, needed, chosen, known), 2))
        if not ways:
            raise self.misfit(list(chosen.values()) if len(chosen) == len(needed) else outputs, taken)
        if len(ways) > 1 and list(ways[0][0].values()) != list(outputs):
            raise self.unclear(outputs, taken)
        return ways[0]

    def from_part(self, operand: Operand, inputs: Sequence[Port], known: Known) -> tuple[Port, Known]:
        """The input that a part's output feeds, with the sizes that follow."""
        wished = [port for port in inputs if (operand.name, port.name) in self.wishes]
        ways = [(p, found) for p in wished or inputs if (found := operand.bind(p, known)) is not None]
        ways = [way for way in ways if way[0].name == operand.name] or ways
        if not ways:
            raise self.misfit([operand.spelt(known)], wished or inputs)
        if len(ways) > 1 and not wished:
            raise self.unclear([operand.spelt(known)], [port for port, _ in ways])
        return ways[0]


def _ways(
    outputs: Sequence[Port], operands: Sequence[Operand], chosen: Mapping[str, Port], known: Known
) -> Iterator[tuple[dict[str, Port], Known]]:
    """Each way to feed all the operands in which their sizes agree; that in the given order first."""
    if not operands:
        yield {}, known
        return
    operand, *rest = operands
    free = [port for port in outputs if port not in chosen.values()]
    for port in [chosen[operand.name]] if operand.name in chosen else free:
        if (found := operand.bind(port, known)) is not None:
            for links, sizes in _ways([p for p in outputs if p != port], rest, chosen, found):
                yield {operand.name: port, **links}, sizes
