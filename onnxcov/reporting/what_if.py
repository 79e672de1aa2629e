"""The data from which the page works out coverage by itself: the plan's own needs, as lists of numbers.

Uses that have the same needs from every start share one *need set*, and models that have the same need sets
form one *model set*, so the page's work grows with the model sets and not with the models.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from onnxcov.base.wording import printable
from onnxcov.coverage.needs import Need, Needs, find_needs
from onnxcov.operators.families import family_of
from onnxcov.planning.amounts import with_costs
from onnxcov.planning.settings import PlanSettings
from onnxcov.planning.solver.records import Problem
from onnxcov.profiles.profile import Profile
from onnxcov.profiles.units import TYPE, VERSION, Unit
from onnxcov.profiles.writer import profile_data
from onnxcov.reporting.contents import Report
from onnxcov.verification.records import FAILURES

_NO_BACKEND = Profile("what-if", {}, free_constants=False)


def what_if_data(report: Report) -> dict[str, Any]:
    work, models = report.work, report.census.models
    starts = list(_starts(report))
    needs_of = {use: tuple(needs.of[use] for _, _, needs in starts) for use in work.needs.of}
    need_sets = _numbered(needs_of.values())
    need_set_of = {use: need_sets[needs] for use, needs in needs_of.items()}
    sets = [frozenset([need_set_of[found.use] for found in model.occurrences]) for model in models]
    model_sets = _numbered(sets)
    used = sorted({use.op for use in need_set_of})
    return {
        "starts": [
            {"name": name, **_start(settings, needs, [its[place] for its in need_sets], used)}
            for place, (name, settings, needs) in enumerate(starts)
        ],
        "modelSets": [sorted(members) for members in model_sets],
        "plan": work.plan.units[: report.answer.steps],
        "weighted": work.weighted,
        "failures": FAILURES,
        "models": {
            "name": [printable(model.name) for model in models],
            "modelSet": [model_sets[its] for its in sets],
            "weight": [float(model.weight) for model in work.problem.models] if work.weighted else None,
            **{key: [getattr(row, key) for row in report.models] for key in ("nodes", "ops", "step")},
            "verification": {
                place: [model.verification.status, printable(model.verification.reason)]
                for place, model in enumerate(models)
                if model.verification
            },
        },
    }


def _starts(report: Report) -> Iterator[tuple[str, PlanSettings, Needs]]:
    """The plan's own start, then each backend alone, then nothing."""
    work, nothing = report.work, frozenset[Unit]()
    yield report.start, work.settings, work.needs
    for backend in (*(check.profile for check in report.checks), None):
        if backend is not work.settings.backend or work.settings.have:
            settings = replace(work.settings, backend=backend, have=nothing)
            yield backend.name if backend else "", settings, find_needs(work.census, settings)


def _start(
    settings: PlanSettings, needs: Needs, need_sets: list[tuple[Need, ...]], used: list[str]
) -> dict[str, Any]:
    units = sorted(needs.units.values(), key=lambda unit: unit.name)
    places = {unit: place for place, unit in enumerate(units)}
    priced = with_costs(Problem(()), units, settings)
    numbers = _numbered(need for its in need_sets for need in its)
    backend, had = settings.backend or _NO_BACKEND, settings.had_ops
    return {
        "units": [
            {
                **_change(unit),
                "family": family_of(unit.op) if unit.op else "opsets",
                **({"never": True} if unit in settings.never else {}),
                **({"cost": float(priced.costs[unit.name])} if unit.name in priced.costs else {}),
                **({"costFamily": priced.families[unit.name]} if unit.name in priced.families else {}),
            }
            for unit in units
        ],
        "setups": {family: float(cost) for family, cost in priced.setup_costs.items()},
        "needs": [[places[unit] for unit in need.units] for need in numbers],
        "needSets": [[numbers[need] for need in its] for its in need_sets],
        "had": [
            [op, family_of(op)]
            for op in used
            if Unit(op) not in places and (op in had or backend.supports(op))
        ],
        "have": [_change(unit) for unit in sorted(settings.have)],
        "bodies": sorted({use.op for use, direct in needs.direct.items() if direct.body}),
        "profile": profile_data(backend),
    }


def _change(unit: Unit) -> dict[str, Any]:
    """What a unit adds to a profile."""
    named = {"name": unit.name, "op": unit.op, "kind": unit.kind.name}
    return named | {"value": unit.value} if unit.kind in (VERSION, TYPE) else named


def _numbered(keys: Iterable[Hashable]) -> dict[Any, int]:
    return {key: number for number, key in enumerate(dict.fromkeys(keys))}
