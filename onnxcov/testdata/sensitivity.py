"""Whether rounding explains a difference: the model is run again with noise of that size on its values.

A long chain, a sum that cancels, a quantiser or a near tie can all make one rounding error large.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from onnx import ModelProto, NodeProto

from onnxcov.executor.errors import ExecutorError
from onnxcov.executor.interpreter import Executor
from onnxcov.executor.values import Array, Value
from onnxcov.graph.walker import needed_names, stored_names, subgraphs, walk
from onnxcov.operators.families import family_of
from onnxcov.testdata.comparison import (
    TIES,
    TOLERANCES,
    narrowest,
    tensors_in,
    type_or_shape_difference,
)
from onnxcov.testdata.tolerances import GATES, node_tolerances, only_moves, terms_summed

MARGIN = 4
"""How many times further off than the noisy runs a runtime may be."""

_RUNS = ((0, 1), (0, -1), (1, 1), (1, -1))  # seed and sign, so that a near tie falls both ways
_EXACT = {
    *("Abs", "Neg", "Sign", "Ceil", "Floor", "Round", "Relu", "Clip", "Max", "Min", "Where", "Cast"),
    *("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "ArgMax", "ArgMin", "TopK", "Hardmax"),
    *("MaxPool", "ReduceMax", "ReduceMin", "NonZero", "Unique", "Expand", "Tile", "Pad", "Shape"),
}
_APPROXIMATED = ("Sigmoid", "Tanh", "Erf", "Softmax", *GATES)
_SMALL_WHOLE = 1024
_MOST_FOR_A_SUM = 1e-3  # so that with MARGIN, no length of a sum excuses a kernel that is 1% off


def constant_names(model: ModelProto, fed: Set[str]) -> set[str]:
    """The main graph's values that the weights and the shapes decide. A runtime may fold them."""
    constants = stored_names(model.graph) - fed
    return constants | folded_names(model.graph.node, constants)


def folded_names(nodes: Sequence[NodeProto], constants: Set[str]) -> set[str]:
    known = set(constants)
    for node in nodes:
        if node.op_type in ("Shape", "Size") or (needed_names(node) <= known and not draws(node)):
            known.update(node.output)
    return known - constants


def draws(node: NodeProto) -> bool:
    """Whether it, or a node inside it, may draw random values."""
    nodes = (node, *(site.node for _, graph in subgraphs(node) for site in walk(graph)))
    return any(
        family_of(each.op_type) == "random" or (each.op_type == "Dropout" and len(each.input) > 2)
        for each in nodes
    )


@dataclass(frozen=True)
class Spread:
    """A model's outputs on the executor, without noise and with."""

    clean: Mapping[str, Value]
    noisy: Sequence[Mapping[str, Value]]

    def explains(self, name: str, actual: Value, expected: Value) -> bool:
        """Whether noise moves this output about as far as `actual` is from `expected`."""
        clean, noisy = self.clean[name], [run[name] for run in self.noisy]
        alike = [value for value in noisy if not type_or_shape_difference(value, clean)]
        if type_or_shape_difference(actual, expected):
            return any(not type_or_shape_difference(actual, value) for value in noisy)
        if not alike or type_or_shape_difference(clean, expected):
            return False
        return all(
            _within(ours, theirs, centre, others)
            for ours, theirs, centre, *others in zip(
                *map(tensors_in, (actual, expected, clean, *alike)), strict=True
            )
        )


def spread_of(
    executor: Executor,
    model: ModelProto,
    feeds: Mapping[str, Value],
    clean: Mapping[str, Value],
    precision: str,
    is_enough: Callable[[Spread], bool] = lambda _spread: False,
) -> Spread:
    """`precision` is the narrowest type that the runtime states. It stops at a spread that `is_enough`."""
    nodes = [site.node for site in walk(model.graph)]
    rounding = (n for n in nodes if precision in ("float16", "bfloat16") or not _is_exact(n))
    names = {name for node in rounding for name in (*node.input, *node.output)}
    names -= constant_names(model, feeds.keys())
    noisy = []
    for seed, sign in _RUNS:
        noise = _Noise(np.random.default_rng(seed), sign, precision, names)
        with suppress(ExecutorError), np.errstate(all="ignore"):
            noisy.append(executor.run({name: noise.on(name, v) for name, v in feeds.items()}, noise))
        if is_enough(Spread(clean, noisy)):
            break
    return Spread(clean, noisy)


def _is_exact(node: NodeProto) -> bool:
    return only_moves(node) or node.op_type in _EXACT or bool(subgraphs(node))


@dataclass(frozen=True)
class _Noise:
    """An observer that changes each value by about what rounding may."""

    random: np.random.Generator
    sign: int
    precision: str
    names: Set[str]
    """The values that a node which rounds takes or gives."""

    def __call__(self, node: NodeProto, inputs: list[Value], outputs: list[Value]) -> None:
        for place, tolerance in enumerate(node_tolerances(node, inputs, outputs)):
            name, value = node.output[place], outputs[place]
            if tolerance.step and name in self.names and value.dtype.kind in "iu":
                steps, limits = np.trunc(self._draw(value) / (1 - TIES)), np.iinfo(value.dtype)
                outputs[place] = np.asarray(np.clip(value + steps, limits.min, limits.max), value.dtype)
            else:
                terms = 1 if _is_exact(node) else terms_summed(node, inputs, value)
                outputs[place] = self.on(
                    name, value, tolerance.precision, node.op_type in _APPROXIMATED, terms
                )

    def on(
        self, name: str, value: Value, precision: str = "", approximated: bool = False, terms: int = 1
    ) -> Value:
        if name not in self.names or not isinstance(value, np.ndarray) or value.dtype.name not in TOLERANCES:
            return value
        wide = value.astype(np.float64)
        if not approximated and ((wide == np.rint(wide)) & (np.abs(wide) < _SMALL_WHOLE)).all():
            return value  # sizes, scales and masks are exact
        bounds = TOLERANCES[computed_in := narrowest([value.dtype.name, precision, self.precision])]
        # A plain loop rounds its running sum once for each term.
        of_sum = math.sqrt(terms) * 2**-23 if computed_in == "float32" else 0
        wide = wide * (1 + max(bounds.rounding, min(of_sum, _MOST_FOR_A_SUM)) * self._draw(value))
        return np.asarray(wide + bounds.absolute * self._draw(value) if approximated else wide, value.dtype)

    def _draw(self, like: Array) -> Array:
        return self.sign * self.random.uniform(-1, 1, like.shape)


def _within(actual: Array, expected: Array, clean: Array, noisy: Sequence[Array]) -> bool:
    """On average and at worst, so that neither a drift nor a few wrong values pass."""
    if not expected.size:
        return True
    error, *spreads = _distances([(actual, expected), *((each, clean) for each in noisy)])
    stable = np.isfinite(spreads).all(axis=0)  # elsewhere, noise alone gives NaN or infinity
    return not stable.any() or all(
        measure(error[stable]) <= MARGIN * max(measure(spread[stable]) for spread in spreads)
        for measure in (np.mean, np.max)
    )


def _distances(pairs: Sequence[tuple[Array, Array]]) -> Iterator[Array]:
    for one, other in pairs:
        if other.dtype.kind in "OU":
            yield np.ravel(one != other).astype(float)
            continue
        a, b = (array.ravel().astype(complex if other.dtype.kind == "c" else float) for array in (one, other))
        with np.errstate(all="ignore"):
            yield np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.abs(a - b))
