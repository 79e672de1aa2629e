"""Why a goal cannot be met: what can be reached, and which units are in the way."""

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction

from onnxcov.base.wording import counted, share, some_of
from onnxcov.planning.solver.encoding import Encoding
from onnxcov.planning.solver.records import Demand, Unreachable


def check_required(encoding: Encoding) -> None:
    if blocked := [model for model in _ruled_out(encoding) if model.required]:
        names = some_of([model.name for model in blocked], 3)
        raise Unreachable(f"required, but ruled out: {names}; in the way: {_banned_units(encoding, blocked)}")


def target_out_of_reach(encoding: Encoding) -> Unreachable:
    blocked, models = _ruled_out(encoding), encoding.problem.models
    most = share(float(Fraction(encoding.ready_weight + encoding.instance.weight, encoding.total_weight)), 1)
    if len({model.weight for model in models}) > 1:
        most += " by weight"
    return Unreachable(
        f"the target is out of reach: at most {len(models) - len(blocked):,} of "
        f"{counted(len(models), 'model')} ({most}) can be covered; "
        f"in the way: {_banned_units(encoding, blocked)}"
    )


def over_budget(encoding: Encoding, items: int) -> Unreachable:
    """For required models that take these items, which the budget does not pay for."""
    cost = encoding.as_cost(encoding.instance.cost_of(items))
    units = some_of(encoding.units_of(items))
    return Unreachable(f"the required models alone take a budget of {float(cost):.12g}, for {units}")


def _ruled_out(encoding: Encoding) -> list[Demand]:
    names = set(encoding.unreachable)
    return [model for model in encoding.problem.models if model.name in names]


def _banned_units(encoding: Encoding, models: Iterable[Demand]) -> str:
    """Each with the number of models that it holds back, most first."""
    banned = encoding.problem.never - encoding.problem.have

    def in_the_way(model: Demand) -> frozenset[str]:
        closed = [choice for choice in model.choices if all(way & banned for way in choice.ways)]
        return model.units.union(*(way for choice in closed for way in choice.ways)) & banned

    counts = Counter(unit for model in models for unit in in_the_way(model))
    units = sorted(counts, key=lambda unit: (-counts[unit], unit))
    return some_of([f"{unit} ({counted(counts[unit], 'model')})" for unit in units])
