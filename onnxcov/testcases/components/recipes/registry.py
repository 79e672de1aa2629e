"""What a recipe is given, and where recipes are found."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from onnx.defs import OpSchema

from onnxcov.executor.values import Array, Value
from onnxcov.testcases.components import recipes
from onnxcov.testcases.components.records import Operands, Unfit
from onnxcov.testcases.components.values import ValueRange, draw, element_of


@dataclass(frozen=True)
class Link:
    """A node that is in the chain already. An operand that is one of its very values is wired to it."""

    op: str
    inputs: Sequence[Value]
    outputs: Sequence[Value]


@dataclass(frozen=True)
class Slot:
    """The place in a chain that a node is wanted for."""

    op: str
    schema: OpSchema
    x: Array
    """The output of the node before, or fresh data. Only a first node may leave it unused."""
    given: Mapping[str, Any]
    """The user's attributes. They replace the recipe's, so the other operands must suit them."""
    dtype: str
    """The type asked for."""
    before: Sequence[Link]
    after: Sequence[tuple[str, OpSchema]]
    source: np.random.RandomState
    value_range: ValueRange

    @property
    def version(self) -> int:
        return self.schema.since_version

    @property
    def element(self) -> str:
        return element_of(self.x)

    @property
    def is_alone(self) -> bool:
        return not self.before and not self.after

    def get(self, name: str, default: Any) -> Any:
        return self.given.get(name, default)

    def data(self, *shape: int, element: str = "") -> Array:
        return draw(self.source, shape, element or self.element, self.value_range)

    def positive(self, *shape: int) -> Array:
        return draw(self.source, shape, self.element, (0.5, 2.0))

    def weights(self, *shape: int, summed: int = 1) -> Array:
        """Scaled down by a power of two, so that a sum of `summed` products stays near its inputs' size."""
        if "int" in self.element:
            return draw(self.source, shape, self.element, (-1.2, 1.2))
        scale = 2.0 ** np.ceil(np.log2(max(np.abs(self.value_range)) * np.sqrt(max(summed, 1))))
        return np.asarray(self.data(*shape, element="double") / scale).astype(self.x.dtype)

    def indices(self, limit: int, *shape: int) -> Array:
        return np.asarray(self.source.randint(0, limit, shape), np.int64)


Recipe = Callable[[Slot], Operands]


@dataclass(frozen=True)
class Entry:
    recipe: Recipe
    ranks: tuple[int, ...]
    """The ranks of `x` that it takes, the usual one first; empty for any."""


_RECIPES: dict[str, Entry] = {}


def recipe(ops: str, ranks: Sequence[int] = ()) -> Callable[[Recipe], Recipe]:
    def register(function: Recipe) -> Recipe:
        _RECIPES.update(dict.fromkeys(ops.split(), Entry(function, tuple(ranks))))
        return function

    return register


@cache
def all_recipes() -> Mapping[str, Entry]:
    for module in pkgutil.iter_modules(recipes.__path__):
        importlib.import_module(f"{recipes.__name__}.{module.name}")
    return _RECIPES


def node(*inputs: Value, outputs: int = 0, **named: Any) -> Operands:
    """Operands; a name whose value is None is left out."""
    kept = {name: value for name, value in named.items() if value is not None}
    return Operands(inputs, kept, (True,) * outputs)


def need(condition: object, cause: str) -> None:
    if not condition:
        raise Unfit(cause)


def axis_of(slot: Slot, default: int, name: str = "axis") -> int:
    """The axis asked for, or the default, counted from the front."""
    axis, rank = int(np.ravel(slot.get(name, default))[0]), slot.x.ndim
    need(-rank <= axis < rank, f"{name} {axis} is out of range for rank {rank}")
    return axis % rank


IMAGES = (4, 3, 5)
SOME_AXES = (3, 4, 2, 1, 5, 6)
TWO_AXES = (3, 4, 2, 5, 6)
