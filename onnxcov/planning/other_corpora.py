"""What a plan covers of the corpora that ship with onnxcov."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from onnxcov.census.records import Use
from onnxcov.census.shipped import MODERN, operator_sets, shipped_census
from onnxcov.coverage.needs import Start, needs_finder
from onnxcov.profiles.units import OPERATOR, Unit

_Part = TypeVar("_Part", bound=Hashable)


@dataclass(frozen=True, slots=True)
class CorpusCoverage:
    corpus: str
    """As `--census` takes it."""
    covered: int
    total: int
    """Models count alike, whatever the plan's weights."""
    knows_types: bool
    """Otherwise no limit on types, ranks or attributes can block, so `covered` may be too high."""


def coverage_of(corpora: Iterable[str], start: Start, units: Collection[Unit]) -> tuple[CorpusCoverage, ...]:
    """For each corpus by name, with the units written on top of the start."""
    after = replace(start, have=start.have.union(units), never=frozenset(), by="op")
    needs_of = needs_finder(after)
    by_name_alone = not (start.backend or start.rewriting) and all(u.kind == OPERATOR for u in after.have)

    def runs(corpus: str) -> list[bool]:
        if by_name_alone:  # which is far quicker to read
            return _unblocked(operator_sets(corpus), lambda op: bool(needs_of(Use(op))))
        uses = [[found.use for found in model.occurrences] for model in shipped_census(corpus).models]
        return _unblocked(uses, lambda use: bool(needs_of(use)))

    found = {corpus: runs(corpus) for corpus in corpora}
    return tuple(CorpusCoverage(name, sum(each), len(each), name == MODERN) for name, each in found.items())


def _unblocked(models: Sequence[Collection[_Part]], blocks: Callable[[_Part], bool]) -> list[bool]:
    """Asks no more than it must, since judging and lowering take time."""
    blocking, passing = set[_Part](), set[_Part]()

    def runs(parts: Collection[_Part]) -> bool:
        if not blocking.isdisjoint(parts):
            return False
        for part in parts:
            if part not in passing:
                if blocks(part):
                    blocking.add(part)
                    return False
                passing.add(part)
        return True

    return list(map(runs, models))
