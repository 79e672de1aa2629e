"""Lowering in several rounds, without cycles: every way for a planner, and the best for given kernels."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Generic, TypeVar

from onnxcov.census.records import Use
from onnxcov.rewriting.records import Lowered, Rewriting, Supports
from onnxcov.rewriting.replacements import Replacement, replacements_for

MAX_ROUNDS = 4
"""How often a step may be lowered in its turn."""

Unit = TypeVar("Unit", bound=Hashable)
_Path = frozenset[str]
"""The operators that are being lowered. None of them is lowered again further down."""


def _replacements(use: Use, rewriting: Rewriting, path: _Path) -> Iterator[Replacement]:
    if rewriting.lower and use.op not in path and len(path) < MAX_ROUNDS:
        found = replacements_for(use if rewriting.sized else use.without_sizes)
        yield from (replacement for replacement in found if rewriting.folds(replacement.when))


@dataclass(frozen=True)
class Lowering:
    """A replacement, with the lowering of each step that has no kernel either."""

    op: str
    replacement: Replacement
    inner: tuple["Lowering | None", ...]
    kernels: Counter[Use]
    """The uses that run in the end, with their nodes."""

    @cached_property
    def summary(self) -> Lowered:
        return Lowered(self.op, tuple(sorted({use.op for use in self.kernels})))


class LoweringSearch:
    """Finds the lowering that runs the fewest nodes, on the kernels that there are."""

    def __init__(self, rewriting: Rewriting, supports: Supports) -> None:
        self._rewriting, self._supports = rewriting, cache(supports)
        self._best = cache(self._search)

    def lowering(self, use: Use) -> Lowering | None:
        """None where the use needs no lowering, and where none helps."""
        if self._rewriting.drops(use) or self._supports(use):
            return None
        return self._best(use, frozenset())

    def _search(self, use: Use, path: _Path) -> Lowering | None:
        found = (
            self._complete(use, replacement, path | {use.op})
            for replacement in _replacements(use, self._rewriting, path)
        )
        return min(filter(None, found), key=lambda lowering: lowering.kernels.total(), default=None)

    def _complete(self, use: Use, replacement: Replacement, path: _Path) -> Lowering | None:
        inner, kernels = list[Lowering | None](), Counter[Use]()
        for _, step in replacement.steps:
            lowering = None
            if self._rewriting.drops(step):
                pass
            elif self._supports(step):
                kernels[step] += 1
            elif lowering := self._best(step, path):
                kernels.update(lowering.kernels)
            else:
                return None
            inner.append(lowering)
        return Lowering(use.op, replacement, tuple(inner), kernels)


class Alternatives(Generic[Unit]):
    """All that would let a use run, as clauses: it runs once one unit of every clause is there.

    `clauses_of` says the same of a use that is not lowered. Sets of units that will do can be very many,
    as each step of a replacement multiplies them; clauses only add up.
    """

    def __init__(self, rewriting: Rewriting, clauses_of: Callable[[Use], set[frozenset[Unit]]]) -> None:
        self._rewriting, self._own = rewriting, cache(clauses_of)
        self._clauses = cache(self._search)

    def clauses(self, use: Use) -> set[frozenset[Unit]]:
        return self._clauses(use, frozenset())

    def _search(self, use: Use, path: _Path) -> set[frozenset[Unit]]:
        if self._rewriting.drops(use) or not (clauses := self._own(use)):
            return set()
        for replacement in _replacements(use, self._rewriting, path):
            steps = {step.use for step in replacement.steps}
            lowered = _without_subsumed(
                {clause for step in steps for clause in self._clauses(step, path | {use.op})}
            )
            clauses = _without_subsumed({one | other for one in clauses for other in lowered})
        return clauses


def _without_subsumed(clauses: set[frozenset[Unit]]) -> set[frozenset[Unit]]:
    return {clause for clause in clauses if not any(other < clause for other in clauses)}
