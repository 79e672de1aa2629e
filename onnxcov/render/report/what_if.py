"""The data from which the page works out coverage by itself: the plan's own needs, as lists of numbers.

Uses that have the same needs from every start are one *kind*, and models of the same kinds one *group*,
so the page's work grows with the groups and not with the models.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any, Generic, TypeVar

from onnxcov.base.wording import printable
from onnxcov.coverage.needs import Need, Needs, find_needs
from onnxcov.operators.families import family_of
from onnxcov.planning.amounts import with_costs
from onnxcov.planning.settings import PlanSettings
from onnxcov.planning.solver.records import Problem
from onnxcov.profiles.constraints import Attributes
from onnxcov.profiles.profile import Profile
from onnxcov.profiles.units import OPERATOR, OPSET, Unit
from onnxcov.profiles.writer import profile_data
from onnxcov.render.report.answer import find_answer, start_name
from onnxcov.render.report.contents import Report

Key = TypeVar("Key", bound=Hashable)

_NO_BACKEND = Profile("what-if", {}, free_constants=False)


class _Numbering(dict[Key, int], Generic[Key]):
    """Gives each key that it is asked for the next number."""

    def __missing__(self, key: Key) -> int:
        self[key] = len(self)
        return self[key]


def what_if_data(report: Report) -> dict[str, Any]:
    work, models = report.work, report.census.models
    starts = list(_starts(report))
    kinds, groups = _Numbering[tuple[tuple[Need, ...], ...]](), _Numbering[frozenset[int]]()
    kind_of = {use: kinds[tuple(needs.of[use] for _, _, needs in starts)] for use in work.needs.of}
    group_of = [groups[frozenset([kind_of[found.use] for found in model.occurrences])] for model in models]
    used = sorted({use.op for use in kind_of})
    return {
        "starts": [
            {"name": name, **_start(settings, needs, [kind[place] for kind in kinds], used)}
            for place, (name, settings, needs) in enumerate(starts)
        ],
        "groups": [sorted(group) for group in groups],
        "plan": work.plan.units[: find_answer(work).steps],
        "weighted": work.weighted,
        "models": {
            "name": [printable(model.name) for model in models],
            "group": group_of,
            "weight": [float(model.weight) for model in work.problem.models] if work.weighted else None,
            "nodes": [sum(found.nodes for found in model.occurrences) for model in models],
            "ops": [len({found.use.op for found in model.occurrences}) for model in models],
            "step": [report.step_of.get(model.name) for model in models],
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
    yield start_name(work), work.settings, work.needs
    for backend in (*(check.profile for check in report.checks), None):
        if backend is not work.settings.backend or work.settings.have:
            settings = replace(work.settings, backend=backend, have=nothing)
            yield backend.name if backend else "", settings, find_needs(work.census, settings)


def _start(
    settings: PlanSettings, needs: Needs, kinds: list[tuple[Need, ...]], used: list[str]
) -> dict[str, Any]:
    units = sorted(needs.units.values(), key=lambda unit: unit.name)
    places = {unit.name: place for place, unit in enumerate(units)}
    priced = with_costs(Problem(()), units, settings)
    numbers = _Numbering[Need]()
    needs_of_kinds = [[numbers[need] for need in kind] for kind in kinds]
    backend = settings.backend or _NO_BACKEND
    had = settings.had_ops
    return {
        "units": [
            {
                **_change(unit),
                "family": family_of(unit.op) if unit.op else "opsets",
                **({"never": True} if unit in settings.never else {}),
                **({"cost": float(priced.costs[unit.name])} if unit.name in priced.costs else {}),
                **({"kin": priced.families[unit.name]} if unit.name in priced.families else {}),
            }
            for unit in units
        ],
        "setups": {kin: float(cost) for kin, cost in priced.setup_costs.items()},
        "needs": [[[places[unit.name]] for unit in need.units] for need in numbers],
        "kinds": needs_of_kinds,
        "had": [
            [op, family_of(op)] for op in used if op not in places and (op in had or backend.supports(op))
        ],
        "have": [_change(unit) for unit in sorted(settings.have)],
        "profile": profile_data(backend),
    }


def _change(unit: Unit) -> dict[str, Any]:
    """What a unit adds to a profile."""
    named = {"name": unit.name, "op": unit.op}
    if unit.kind == OPSET:
        return named | {"domain": unit.subject or "ai.onnx", "opset": unit.value}
    if unit.kind == Attributes.kind:
        return named | {"attribute": unit.subject, "value": unit.value}
    return named if unit.kind == OPERATOR else named | {unit.kind.name: unit.value}
