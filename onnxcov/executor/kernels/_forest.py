"""Decision trees as arrays. All rows descend all trees together, one level a step."""

from dataclasses import dataclass

import numpy as np

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import choose
from onnxcov.executor.values import Array

# How many (row, tree) pairs descend at a time.
PATHS_AT_ONCE = 1 << 16
# Both in the order of TreeEnsemble's numbers for them. After the comparisons comes the test for membership.
COMPARISONS = {
    "BRANCH_LEQ": np.less_equal,
    "BRANCH_LT": np.less,
    "BRANCH_GTE": np.greater_equal,
    "BRANCH_GT": np.greater,
    "BRANCH_EQ": np.equal,
    "BRANCH_NEQ": np.not_equal,
}
AGGREGATES = {
    "AVERAGE": (np.add, 0),
    "SUM": (np.add, 0),
    "MIN": (np.minimum, np.inf),
    "MAX": (np.maximum, -np.inf),
}
MEMBER, LEAF = 6, 7


@dataclass(frozen=True)
class Forest:
    """Arrays over the nodes of all trees, and over the votes that leaves cast for targets."""

    roots: Array
    modes: Array
    features: Array
    thresholds: Array
    children: Array  # (node, false or true)
    missing_is_true: Array
    members: Array  # node + 1j * value, so that one look-up tests both
    vote_leaves: Array
    vote_targets: Array
    vote_weights: Array

    def leaves(self, rows: Array) -> Array:
        """The leaf that each row reaches in each tree, row by row."""
        at = np.tile(self.roots, len(rows))
        moving = np.arange(len(at))
        for _ in range(len(self.modes) + 1):
            moving = moving[self.modes[at[moving]] != LEAF]
            if not moving.size:
                return at
            nodes = at[moving]
            values = rows[moving // len(self.roots), self.features[nodes]]
            at[moving] = self.children[nodes, self._holds(nodes, values).astype(np.intp)]
        raise InvalidError("a tree has a cycle")

    def _holds(self, nodes: Array, values: Array) -> Array:
        modes, thresholds = self.modes[nodes], self.thresholds[nodes].astype(values.dtype, copy=False)
        holds = np.isnan(values) & self.missing_is_true[nodes]
        for mode, compare in enumerate(COMPARISONS.values()):
            holds |= (modes == mode) & compare(values, thresholds)
        if self.members.size:
            holds |= np.isin(nodes + 1j * values.astype(np.float64), self.members)
        return holds

    def scores(self, rows: Array, targets: int, aggregate: str) -> tuple[Array, Array]:
        """(row, target): the aggregated votes, and whether there were any."""
        combine, start = choose("aggregate_function", aggregate, AGGREGATES)
        if ((self.vote_targets < 0) | (self.vote_targets >= targets)).any():
            raise InvalidError(f"a leaf votes for a target outside the {targets} that there are")
        by_leaf = np.argsort(self.vote_leaves, kind="stable")
        counts = np.bincount(self.vote_leaves, minlength=len(self.modes))
        ends, weights = np.cumsum(counts), self.vote_weights.astype(rows.dtype)
        scores, voted = np.full(len(rows) * targets, start, rows.dtype), np.zeros(len(rows) * targets, bool)
        step = max(1, PATHS_AT_ONCE // len(self.roots))
        for first in range(0, len(rows), step):
            leaves = self.leaves(rows[first : first + step])
            paths = np.repeat(np.arange(len(leaves)), counts[leaves])  # each path, once for each of its votes
            votes = by_leaf[(ends[leaves] - np.cumsum(counts[leaves]))[paths] + np.arange(len(paths))]
            cells = (first + paths // len(self.roots)) * targets + self.vote_targets[votes]
            combine.at(scores, cells, weights[votes])
            voted[cells] = True
        scores = np.where(voted, scores, 0) / (len(self.roots) if aggregate == "AVERAGE" else 1)
        return scores.reshape(-1, targets), voted.reshape(-1, targets)
