"""The cost, the covered weight and dual bounds of thousands of sets of items at once.

A batch has one set in each row, as bits. Each byte of a row looks up its share of the answer in a table.
Figures are floats here, unless `exact` asks for Python's integers, which are slower but exact at any size.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from onnxcov.planning.solver.instance import Instance

Batch = NDArray[np.uint64]
Figures = NDArray[np.float64]

EXACT_FLOATS = 2**53
ROUNDING = 1e-12
"""As a share of the total, more than floats can be off by."""
_BITS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_CELLS_AT_ONCE = 1 << 15
_ROUNDS = 2
_LEAST_MULTIPLIER = 1e-9
_NOT_ZERO = 1e-100


def to_batch(masks: Sequence[int], items: int) -> Batch:
    words = items // 64 + 1
    raw = b"".join([mask.to_bytes(8 * words, "little") for mask in masks])
    return np.frombuffer(raw, np.uint64).reshape(len(masks), words)


def to_mask(row: Batch) -> int:
    return int.from_bytes(row.tobytes(), "little")


def _scale_of(figures: Sequence[int]) -> int:
    """What to divide whole numbers by so that they fit floats: 1 wherever their sums are exact."""
    return sum(figures) // EXACT_FLOATS + 1


def as_floats(figures: Sequence[int]) -> Figures:
    scale = _scale_of(figures)
    return np.array([figure / scale for figure in figures])


def unpack(batch: Batch, items: int | None = None) -> NDArray[np.uint8]:
    return np.unpackbits(batch.view(np.uint8), axis=1, count=items, bitorder="little")


def _pack(flags: NDArray[np.uint8]) -> Batch:
    packed = np.zeros((len(flags), 8 * (flags.shape[1] // 64 + 1)), np.uint8)
    packed[:, : (flags.shape[1] + 7) // 8] = np.packbits(flags, axis=1, bitorder="little")
    return packed.view(np.uint64)


class Sums:
    """Adds up a figure for each bit that is set."""

    def __init__(self, figures: Sequence[int], exact: bool = False) -> None:
        padded = np.zeros(8 * (len(figures) // 8 + 1), object if exact else float)
        padded[: len(figures)] = np.array(figures, object) if exact else as_floats(figures)
        self.total = padded.sum()
        self._table = (padded.reshape(-1, 8) @ _BITS_OF_BYTE.T).ravel()
        self._offsets = np.arange(0, len(self._table), 256)

    def __call__(self, batch: Batch) -> Figures:
        places = batch.view(np.uint8)[:, : len(self._offsets)] + self._offsets
        shares = self._table.take(places)
        sums: Figures = shares.sum(axis=1) if shares.dtype == object else np.einsum("ij->i", shares)
        return sums


class Subsets:
    """Tells which of some fixed sets lie within each set of a batch."""

    def __init__(self, sets: Batch) -> None:
        users = _pack(np.ascontiguousarray(unpack(sets).T))
        self.words = users.shape[1]
        users = users.reshape(-1, 8, self.words)
        self._bytes = np.flatnonzero(users.any(axis=(1, 2)))
        self._fitting = np.empty((len(self._bytes), 256, self.words), np.uint64)
        self._fitting[:, 0] = ~np.uint64(0)
        for bit in range(8):
            size = 1 << bit
            self._fitting[:, size : 2 * size] = self._fitting[:, :size] & ~users[self._bytes, bit, None]

    def __call__(self, batch: Batch) -> Batch:
        absent = (~batch).view(np.uint8)
        fitting = np.full((len(batch), self.words), ~np.uint64(0))
        for byte, table in zip(self._bytes, self._fitting, strict=True):
            fitting &= table.take(absent[:, byte], axis=0)
        return fitting


class Coverage:
    """The weight that each set of a batch covers."""

    def __init__(self, instance: Instance, exact: bool = False) -> None:
        items, groups = len(instance.costs), instance.groups
        self._weights = Sums([group.weight for group in groups], exact)
        self._needs = Subsets(to_batch([group.needs for group in groups], items))
        self.total = self._weights.total
        choices = dict.fromkeys(ways for group in groups for ways in group.choices)
        self._first_ways = np.cumsum([0, *map(len, choices)])
        if choices:
            bit_of = {ways: 1 << number for number, ways in enumerate(choices)}
            self._ways = Subsets(to_batch([way for ways in choices for way in ways], items))
            masks = [sum(bit_of[ways] for ways in set(group.choices)) for group in groups]
            self._choices = Subsets(to_batch(masks, len(choices)))

    def __call__(self, batch: Batch) -> Figures:
        rows = max(1, _CELLS_AT_ONCE // self._needs.words)
        pieces = [self._running(batch[start : start + rows]) for start in range(0, len(batch) or 1, rows)]
        return np.concatenate([self._weights(piece) for piece in pieces])

    def _running(self, batch: Batch) -> Batch:
        running = self._needs(batch)
        if ways := self._first_ways[-1]:
            ready = unpack(self._ways(batch), ways)
            running &= self._choices(_pack(np.bitwise_or.reduceat(ready, self._first_ways[:-1], axis=1)))
        return running


class DualBounds:
    """Bounds from sharing each waiting group's weight among its missing items: a Lagrangian relaxation.

    Any shares give valid bounds, and those that even out the items' densities give tight ones. So a state
    starts from its parent's multipliers, to which the shares are proportional, and improves them a little.
    """

    def __init__(self, instance: Instance) -> None:
        size, weights = len(instance.costs), [group.weight for group in instance.groups]
        self.needs = unpack(to_batch([group.needs for group in instance.groups], size), size).astype(float)
        self.weights = as_floats(weights)
        self.costs = as_floats(instance.costs)
        self.cost_scale, self.weight_scale = _scale_of(instance.costs), _scale_of(weights)

    def densities(self, waiting: Figures, multiplier: Figures) -> tuple[Figures, Figures]:
        """The weight that each item carries for its cost, and better multipliers: 0 for a written item."""
        active, costs = multiplier > 0, np.maximum(self.costs, _NOT_ZERO)
        for _ in range(_ROUNDS):
            drawn = (waiting / (multiplier @ self.needs.T + _NOT_ZERO)) @ self.needs / costs
            density = multiplier * drawn
            raw = active * (drawn > 0) / (drawn + _NOT_ZERO)
            scaled = raw / (raw.max(axis=1, keepdims=True) + _NOT_ZERO)
            multiplier = active * np.maximum(scaled, _LEAST_MULTIPLIER)
        return density, multiplier

    def most_weight(self, density: Figures, budgets: Figures) -> Figures:
        """What each budget carries if the densest items go first and may be taken in part."""
        densities, costs = self._densest_first(density)
        taken = np.clip(budgets[:, None] - (costs.cumsum(axis=1) - costs), 0, costs)
        carried: Figures = (taken * densities).sum(axis=1)
        return carried

    def most_weights(self, density: Figures, budgets: Figures) -> Figures:
        """The same for several budgets in each row."""
        densities, costs = self._densest_first(density)
        starts = costs.cumsum(axis=1) - costs
        carried = (densities * costs).cumsum(axis=1) - densities * costs
        rows = np.arange(len(starts))[:, None]
        # The curve is concave, so the line through any piece bounds it, should rounding pick a neighbour.
        apart = 2 * self.costs.sum() * rows
        pieces = np.searchsorted((starts + apart).ravel(), np.maximum(budgets, 0) + apart, side="right") - 1
        most: Figures = carried.take(pieces) + densities.take(pieces) * (budgets - starts.take(pieces))
        return most.clip(max=(densities * costs).sum(axis=1, keepdims=True))

    def least_wait(self, density: Figures) -> Figures:
        densities, costs = self._densest_first(density)
        wait: Figures = (densities * costs * costs.cumsum(axis=1)).sum(axis=1)
        return wait

    def _densest_first(self, density: Figures) -> tuple[Figures, Figures]:
        order = np.argsort(-density, axis=1)
        return np.take_along_axis(density, order, axis=1), self.costs[order]
