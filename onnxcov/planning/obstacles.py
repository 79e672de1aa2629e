"""Why a goal cannot be met: what can be reached, and which units are in the way."""

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from typing import Literal

from onnxcov.base.wording import counted, printable, share, some_of
from onnxcov.planning.encoding import Encoding
from onnxcov.planning.records import Demand, Unreachable


def check_required(encoding: Encoding) -> None:
    if blocked := [model for model in _ruled_out(encoding) if model.required]:
        names = some_of([model.name for model in blocked], 3)
        units = _banned_units(encoding, blocked)
        message = f"required, but ruled out: {names}; in the way: {_listed(units)}"
        raise _error(encoding, "required", message, units, blocked)


def target_out_of_reach(encoding: Encoding) -> Unreachable:
    blocked = _ruled_out(encoding)
    units = _banned_units(encoding, blocked)
    total = len(encoding.problem.models)
    most = share(float(Fraction(_reachable_weight(encoding), encoding.total_weight)), 1)
    message = (
        f"the target is out of reach: at most {total - len(blocked):,} of {counted(total, 'model')} "
        f"({most}) can be covered; in the way: {_listed(units)}"
    )
    return _error(encoding, "target", message, units, blocked)


def over_budget(encoding: Encoding, items: int) -> Unreachable:
    """For required models that take these items, which the budget does not pay for."""
    required = [model for model in encoding.problem.models if model.required]
    wanted = frozenset(encoding.units_of(items))
    units = _most_first(
        model.units.union(*(way for choice in model.choices for way in choice.ways)) & wanted
        for model in required
    )
    cost = encoding.as_cost(encoding.instance.cost_of(items))
    message = f"the required models alone take a budget of {float(cost):g}: {_listed(units)}"
    error = _error(encoding, "budget", message, units, required)
    error.least_cost = cost
    return error


def _reachable_weight(encoding: Encoding) -> int:
    return encoding.ready_weight + encoding.instance.weight


def _ruled_out(encoding: Encoding) -> list[Demand]:
    names = set(encoding.unreachable)
    return [model for model in encoding.problem.models if model.name in names]


def _banned_units(encoding: Encoding, models: list[Demand]) -> tuple[tuple[str, int], ...]:
    banned = encoding.problem.never - encoding.problem.have

    def in_the_way(model: Demand) -> frozenset[str]:
        closed = [choice for choice in model.choices if all(way & banned for way in choice.ways)]
        return model.units.union(*(way for choice in closed for way in choice.ways)) & banned

    return _most_first(map(in_the_way, models))


def _most_first(unit_sets: Iterable[frozenset[str]]) -> tuple[tuple[str, int], ...]:
    counts = Counter(unit for units in unit_sets for unit in units)
    return tuple(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def _listed(units: tuple[tuple[str, int], ...]) -> str:
    return some_of([f"{unit} ({counted(models, 'model')})" for unit, models in units])


def _error(
    encoding: Encoding,
    cause: Literal["target", "required", "budget"],
    message: str,
    units: tuple[tuple[str, int], ...],
    models: list[Demand],
) -> Unreachable:
    return Unreachable(
        message=printable(message),
        cause=cause,
        reachable=len(encoding.problem.models) - len(encoding.unreachable),
        reachable_weight=encoding.as_weight(_reachable_weight(encoding)),
        in_the_way=units,
        models=tuple(sorted(model.name for model in models)),
    )
