"""How much of the covered models' work each kernel does, and at which shapes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from onnxcov.census.counting import CostMeasure
from onnxcov.census.records import Sizes, Use
from onnxcov.planning.offloading import left_to_run
from onnxcov.planning.plans import WorkPlan

MOST_SHAPES = 3

Key = TypeVar("Key", bound=Hashable)
Shapes = tuple[Sizes | None, ...]


@dataclass(frozen=True)
class ShapeLoad:
    inputs: Shapes
    flops_share: float | None
    bytes_share: float | None


@dataclass(frozen=True)
class Load:
    """Each share is from 0 to 1: the weighted mean over the covered models whose costs are all known.

    It is None for a kernel that none of those models uses.
    """

    flops_share: float | None = None
    bytes_share: float | None = None
    costliest_shapes: tuple[ShapeLoad, ...] = ()
    by: CostMeasure = "flops"
    """That of which it has the larger share, and by which the shapes are chosen."""

    @property
    def largest_share(self) -> float:
        return max(self.flops_share or 0, self.bytes_share or 0)


def kernel_loads(work: WorkPlan, kernels_of: Callable[[Use], Iterable[Key]]) -> dict[Key, Load]:
    flops, moved = _shares(work, kernels_of, "flops"), _shares(work, kernels_of, "bytes")

    def load(by_flops: dict[Shapes, float], by_bytes: dict[Shapes, float]) -> Load:
        by: CostMeasure = "flops" if sum(by_flops.values()) >= sum(by_bytes.values()) else "bytes"
        main = by_flops if by == "flops" else by_bytes
        costliest = sorted((at for at in main if main[at] and any(at)), key=lambda at: -main[at])[
            :MOST_SHAPES
        ]
        shapes = tuple(ShapeLoad(at, by_flops.get(at), by_bytes.get(at)) for at in costliest)
        return Load(_sum(by_flops), _sum(by_bytes), shapes, by)

    return {key: load(flops.get(key, {}), moved.get(key, {})) for key in flops | moved}


def _sum(shares: dict[Shapes, float]) -> float | None:
    return min(1.0, sum(shares.values())) if shares else None


def _shares(
    work: WorkPlan, kernels_of: Callable[[Use], Iterable[Key]], by: CostMeasure
) -> dict[Key, dict[Shapes, float]]:
    weights = {model.name: float(model.weight) for model in work.problem.models}
    sums: defaultdict[Key, defaultdict[Shapes, float]] = defaultdict(lambda: defaultdict(float))
    all_weight = 0.0
    for model in work.covered_models:
        left = left_to_run(model, work.needs) if model.detail == "full" and weights[model.name] else []
        costs = [getattr(found, by) for found in left]
        if None in costs or not (total := sum(costs)):
            continue
        all_weight += weights[model.name]
        for found, cost in zip(left, costs, strict=True):
            for key in kernels_of(found.use):
                sums[key][found.input_shapes or ()] += weights[model.name] * (cost / total)
    return {key: {at: part / all_weight for at, part in its.items()} for key, its in sums.items()}
