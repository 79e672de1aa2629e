"""Giving a weak case values that can tell a right kernel from a wrong one.

Its version, types, ranks and attributes stay. Of the rest, as little changes as will do: the inputs first,
then the weights, then sizes and parameters.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal, get_args

import numpy as np
from onnx import ModelProto

from onnxcov.executor.values import Array, Value
from onnxcov.graph.walker import int_attribute, walk
from onnxcov.operators.families import family_of
from onnxcov.testcases.building import BuiltCase, Context, size_of, tried
from onnxcov.testcases.choosing import LONGEST_PARAMETER, bytes_in
from onnxcov.testcases.records import DEFAULT_CASE_BYTES
from onnxcov.testcases.sampling import Sample
from onnxcov.testcases.weakness import (
    ELEMENTWISE,
    GATHERS,
    GENERATORS,
    ONLY_SHAPES,
    Run,
    is_data,
    weakness_of,
)
from onnxcov.testdata.comparison import all_finite, is_float, rtol_and_atol, tensors_in

Spread = Literal["normal", "positive", "wide", "near"]
"""`near` takes the node's own numbers, such as a bound or what it compares with, and their neighbours."""

MOST_DATA_SETS = 8
"""A scalar shows one value at a time, so a small case may need several."""

_SMALL_BYTES = 256
_GROWN = 3


def weakness_of_case(variants: Sequence[BuiltCase]) -> str:
    node = variants[0].sample.node
    if variants[0].random and node.op_type not in GENERATORS:
        return ONLY_SHAPES
    runs = [Run([*map(each.sample.values.get, node.input)], each.sample.outputs) for each in variants]
    if node.op_type == "If" and len({bool(run.inputs[0].item()) for run in runs}) < 2:
        return "only one branch is taken"
    return weakness_of(node, runs)


def with_informative_values(real: BuiltCase, context: Context) -> list[BuiltCase]:
    """The data sets of a case, of which the first has its model. They are `real` alone if none is better."""
    may_never_end = any(site.node.op_type == "Loop" for site in walk(real.model.graph))
    if real.random or may_never_end or not weakness_of_case([real]):
        return [real]
    spreads: Sequence[Spread] = get_args(Spread)
    if family_of(real.sample.node.op_type) == "cast":  # a negative float has no defined unsigned value
        spreads = spreads[1::2]
    limit = max(4 * size_of(real.sample), DEFAULT_CASE_BYTES)
    for sample, with_weights in _ways(real.sample):
        for spread in spreads if size_of(sample) <= limit else ():
            with np.errstate(all="ignore"):
                variants = _drawn_until_informative(sample, with_weights, spread, context)
            if variants and size_of(variants[0].sample) <= limit:
                return _under_one_model([*variants, real] if _can_stay(real, variants[0]) else variants)
    return [real]


def _ways(sample: Sample) -> Iterator[tuple[Sample, bool]]:
    """Each with whether its constants are drawn anew too."""
    data = _data_operands(sample)
    if sample.node.op_type == "If":
        sample = replace(sample, constants=sample.constants - {sample.node.input[0]})
    for sizes in ((), (0,), (0, 1)):
        grown = {name: _grown(sample.values[name], sizes) for name in data}
        if sizes and all(grown[name] is sample.values[name] for name in data):
            continue
        larger = replace(sample, values={**sample.values, **grown})
        yield larger, False
        if sample.constants & data.keys():
            yield larger, True
            if sample.constants >= data.keys():  # only inputs can differ between data sets
                yield replace(larger, constants=sample.constants - data.keys()), False
    # A Pad by nothing or a Slice of everything does nothing, whatever the data.
    for name, value in sample.values.items():
        if name in data or not isinstance(value, np.ndarray) or not 0 < value.size <= LONGEST_PARAMETER:
            continue
        if value.dtype in (np.int32, np.int64) or family_of(sample.node.op_type) == "resampling":
            moved = value.copy()
            moved.flat[-1] = min(moved.flat[-1], 1 << 16) + 1
            yield replace(sample, values={**sample.values, name: moved}), True
    if sample.node.op_type == "Expand" and (first := sample.values[sample.node.input[0]]).ndim:
        yield replace(sample, values={**sample.values, sample.node.input[0]: first[..., :1]}), True


def _data_operands(sample: Sample) -> dict[str, int]:
    """By name, each with its place. What a subgraph reads from outside comes after the inputs."""
    names = [*sample.node.input, *sample.values]
    return {
        name: names.index(name)
        for name, value in sample.values.items()
        if not isinstance(value, dict)
        and any(is_data(sample.node, names.index(name), array) for array in tensors_in(value))
    }


def _grown(value: Value, sizes: Sequence[int]) -> Value:
    if not isinstance(value, np.ndarray) or not any(size in sizes for size in value.shape):
        return value
    shape = [_GROWN if size in sizes else size for size in value.shape]
    return np.broadcast_to(value.flat[0] if value.size else np.ones((), value.dtype), shape)


def _drawn_until_informative(
    sample: Sample, with_weights: bool, spread: Spread, context: Context
) -> list[BuiltCase]:
    source, variants = np.random.RandomState(0), list[BuiltCase]()
    data, own = _data_operands(sample), _own_numbers(sample)
    for _ in range(MOST_DATA_SETS):
        values = dict(sample.values)
        for name, index in data.items():
            if name not in sample.constants or (with_weights and not variants):
                values[name] = _drawn(values[name], index, sample, spread, own, source)
        if is_branching := sample.node.op_type == "If":
            values[sample.node.input[0]] = np.asarray(~values[sample.node.input[0]])
        sample = replace(sample, values=values)
        built = tried(sample, context)
        if not built or not all_finite(built.sample.outputs):
            break
        variants.append(built)
        if _ranks(built.outputs) != _ranks(variants[0].outputs):
            break
        if not weakness_of_case(variants):
            return variants
        if not built.feeds or (
            bytes_in(list(built.sample.outputs)) > _SMALL_BYTES and len(variants) > is_branching
        ):
            break
    return []


def _own_numbers(sample: Sample) -> Array:
    if special := {"IsNaN": [np.nan, 0], "IsInf": [np.inf, -np.inf, 0]}.get(sample.node.op_type):
        return np.array(special)
    scalars = (a for a in tensors_in(list(sample.values.values())) if a.size == 1 and a.dtype.kind in "fiu")
    numbers = np.array([0, *(a.item() for a in scalars), *(a.f for a in sample.node.attribute)], float)
    return np.ravel(np.add.outer(np.unique(numbers[np.abs(numbers) < 1e9]), [-1, 0, 0.5, 1]))


def _drawn(
    old: Value, index: int, sample: Sample, spread: Spread, own: Array, source: np.random.RandomState
) -> Value:
    if isinstance(old, list):
        return [_drawn(item, index, sample, spread, own, source) for item in old]
    if not isinstance(old, np.ndarray):
        return old
    node, shape = sample.node, old.shape
    is_weight = bool(index) and family_of(node.op_type) not in ELEMENTWISE and node.op_type != "Concat"
    if old.dtype.kind in "OU":
        new = source.choice(["a", "bb", "Cc d", *map(str, old.flat[:8])], shape)
    elif old.dtype.kind == "b":
        new = source.randint(0, 2, shape)
    elif index and node.op_type in GATHERS:
        length = sample.values[node.input[0]].shape[int_attribute(node, "axis")]
        new = source.randint(0, max(length, 1), shape)
    elif spread == "near" and not is_weight and not (index and node.op_type in ("Div", "Mod", "Pow")):
        new = source.choice(np.abs(own) if old.dtype.kind == "u" or node.op_type == "Cast" else own, shape)
    elif not is_float(old.dtype):
        new = _integers(old, spread, source)
    elif is_weight and old.ndim <= 1:  # a variance or a scale must keep its sign, and a scale its size
        new = source.uniform(0.5, 1.5, shape) * np.where(np.isfinite(old) & (old != 0), old, 1)
    else:
        new = source.uniform(0.1, 2, shape) if spread == "positive" else source.normal(0, 1, shape)
        new = new / max(old[0].size, 1) ** 0.5 if is_weight else new * (8 if spread == "wide" else 1)
    return np.asarray(new).astype(old.dtype)


def _integers(old: Array, spread: Spread, source: np.random.RandomState) -> Array:
    """Never 0, which cannot divide."""
    most = 7 if spread != "wide" or old.dtype.kind not in "iu" else 255 if old.dtype.kind == "u" else 127
    is_signed = spread != "positive" and not old.dtype.name.startswith("u")
    signs = source.choice([-1, 1] if is_signed else [1], old.shape)
    return np.asarray(source.randint(1, most + 1, old.shape) * signs)


def _can_stay(real: BuiltCase, drawn: BuiltCase) -> bool:
    """The real values still find faults, as on an empty tensor, if they suit the model and its data.json."""
    ours, theirs = real.model.graph, drawn.model.graph
    atols = [
        rtol_and_atol(zip(each.outputs.values(), each.tolerances, strict=True))[1] for each in (real, drawn)
    ]
    return (
        bool(real.feeds)
        and ours.initializer == theirs.initializer
        and _ranks(real.outputs) == _ranks(drawn.outputs)
        and (not atols[0] or atols[1] / 10 <= atols[0] <= 10 * atols[1])
    )


def _ranks(values: Mapping[str, Value]) -> list[int]:
    return [getattr(value, "ndim", -1) for value in values.values()]


def _under_one_model(variants: Sequence[BuiltCase]) -> list[BuiltCase]:
    """A size that differs between the data sets is left free."""
    model = ModelProto.FromString(variants[0].model.SerializeToString())
    for other in (built.model.graph for built in variants[1:]):
        for infos in zip(
            [*model.graph.input, *model.graph.output], [*other.input, *other.output], strict=True
        ):
            for ours, theirs in zip(*(info.type.tensor_type.shape.dim for info in infos), strict=False):
                if ours != theirs:
                    ours.Clear()
    return [replace(variants[0], model=model), *variants[1:]]
