"""The data from which the page works out coverage by itself: the plan's own needs, as lists of numbers.

Uses of an operator that have the same needs from every start, for the same reasons, share one *need set*.
Models that have the same need sets form one *model set*, so the page's work grows with those and not with
the models.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from onnxcov.base.wording import byte_size, counted, printable, share
from onnxcov.census.counting import flop_count
from onnxcov.census.records import Model, Use, Verification
from onnxcov.coverage.checking import Check, ModelCheck
from onnxcov.coverage.needs import Need
from onnxcov.coverage.support import judge
from onnxcov.operators.families import family_of
from onnxcov.planning.plans import WorkPlan, make_plan
from onnxcov.planning.usage import specification_link
from onnxcov.profiles.profile import Profile
from onnxcov.profiles.units import TYPE, VERSION, Unit
from onnxcov.profiles.writer import profile_data
from onnxcov.reporting.contents import USUAL_TARGET, Report
from onnxcov.verification.records import FAILURES

_NO_BACKEND = Profile("what-if", {}, free_constants=False)


class _Wait(NamedTuple):
    """What a use waits for from one start."""

    needs: tuple[Need, ...]
    reasons: tuple[tuple[Unit, str], ...]


def what_if_data(report: Report) -> dict[str, Any]:
    work, models, settings = report.work, report.census.models, report.work.settings
    starts = list(_starts(report))
    waits = {use: (use.op, *(_wait(plan, use) for _, plan in starts)) for use in work.needs.of}
    need_sets = _numbered(waits.values())
    need_set_of = {use: need_sets[its] for use, its in waits.items()}
    blocked = {number for its, number in need_sets.items() if any(wait.reasons for wait in its[1:])}
    sets, counts, places = zip(*(_contents(model, need_set_of, blocked) for model in models), strict=True)
    model_sets, node_counts, ops = _numbered(sets), _numbered(counts), _numbered(b.op for b in report.bars)
    return {
        "starts": [
            {"name": name, **_start(plan, [its[place] for its in need_sets], sorted(ops))}
            for place, (name, plan) in enumerate(starts, 1)
        ],
        "answer": report.answer.steps,
        "goal": {
            key: None if amount is None else float(amount)
            for key, amount in (
                ("target", settings.target),
                ("budget", settings.budget),
                ("usual", USUAL_TARGET),
            )
        },
        "weighted": work.weighted,
        "failures": FAILURES,
        "operators": list(_operators(report)),
        "opOf": [ops[op] for op, *_ in need_sets],
        "modelSets": list(model_sets),
        "nodeCounts": list(node_counts),
        "backends": [_backend(check) for check in report.best_first],
        "runs": list(_runs(report)),
        "models": {
            "name": [printable(model.name) for model in models],
            "modelSet": [model_sets[its] for its in sets],
            "nodeCounts": [node_counts[its] for its in counts],
            "places": _stated(places),
            "cost": _stated(map(_cost, models)),
            "weight": [float(model.weight) for model in work.problem.models] if work.weighted else None,
            **{key: [getattr(row, key) for row in report.models] for key in ("nodes", "ops")},
        },
    }


def _starts(report: Report) -> Iterator[tuple[str, WorkPlan]]:
    """The plan's own start; then each backend alone and nothing, each with a greedy ranking."""
    work = report.work
    yield report.start, work
    ranking = replace(work.settings, strategy="greedy", target=None, budget=None, expect=None, require=())
    for backend in (*(check.profile for check in report.checks), None):
        if backend is not work.settings.backend or work.settings.have:
            settings = replace(ranking, backend=backend, have=frozenset())
            yield backend.name if backend else "", make_plan(work.census, settings)


def _wait(work: WorkPlan, use: Use) -> _Wait:
    needs, backend = work.needs.of[use], work.settings.judged
    blockers = judge(backend, use, work.settings.strict).blockers if needs and backend else ()
    return _Wait(needs, tuple((blocker.unit, blocker.detail) for blocker in blockers))


def _contents(
    model: Model, need_set_of: dict[Use, int], blocked: set[int]
) -> tuple[tuple[int, ...], tuple[int, ...], dict[int, str]]:
    """Its need sets, the nodes of each, and where the first node stands of each that a backend blocks."""
    nodes, first = Counter[int](), dict[int, str]()
    for found in model.occurrences:
        nodes[number := need_set_of[found.use]] += found.nodes
        if found.place and number in blocked:
            first.setdefault(number, printable(found.place))
    numbers = tuple(sorted(nodes))
    return numbers, tuple(map(nodes.__getitem__, numbers)), _stated(map(first.get, numbers))


def _start(work: WorkPlan, waits: list[_Wait], used: list[str]) -> dict[str, Any]:
    settings, priced = work.settings, work.problem
    units = sorted(work.needs.units.values(), key=lambda unit: unit.name)
    places = {unit: place for place, unit in enumerate(units)}
    numbers = _numbered(need for wait in waits for need in wait.needs)
    reasons = _numbered(wait.reasons for wait in waits)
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
        "order": [places[unit] for unit in work.units],
        "setups": {family: float(cost) for family, cost in priced.setup_costs.items()},
        "needs": [[places[unit] for unit in need.units] for need in numbers],
        "needSets": [[numbers[need] for need in wait.needs] for wait in waits],
        "reasons": [
            [(places[unit], printable(why)) for unit, why in its if unit in places] for its in reasons
        ],
        "reasonsOf": [reasons[wait.reasons] for wait in waits],
        "had": [
            [op, family_of(op)]
            for op in used
            if Unit(op) not in places and (op in had or backend.supports(op))
        ],
        "have": [_change(unit) for unit in sorted(settings.have)],
        "bodies": sorted({use.op for use, direct in work.needs.direct.items() if direct.body}),
        "profile": profile_data(backend),
    }


def _operators(report: Report) -> Iterator[dict[str, Any]]:
    for bar in report.bars:
        flops = report.flop_shares.get(bar.op)
        yield bar._asdict() | {
            "specification": specification_link(bar.op),
            "flops": flops and share(flops, 1),
        }


def _backend(check: Check) -> dict[str, Any]:
    blockers = [
        {
            "name": it.blocker.unit.name,
            "op": it.blocker.unit.op,
            "detail": printable(it.blocker.detail),
            "models": it.models,
        }
        for it in check.ranking
    ]
    return {
        "name": check.profile.name,
        "blockers": blockers,
        "offloading": _stated(map(_offloading, check.models)),
    }


def _offloading(model: ModelCheck) -> str:
    """Of a blocked model, as far as it is known."""
    words = (
        [] if model.flops_offloaded is None else [f"{share(model.flops_offloaded, 1)} of its FLOPs offloaded"]
    )
    if partitions := model.partitions:
        words.append(counted(partitions.number, "partition"))
        if partitions.crossing_bytes is not None:
            words.append(f"{byte_size(partitions.crossing_bytes)} crossing")
    return "" if model.covered else ", ".join(words)


def _cost(model: Model) -> str:
    cost = model.cost
    return "at least " * bool(cost.unknown_flops) + flop_count(cost.flops) if cost.flops else ""


def _runs(report: Report) -> Iterator[dict[str, Any]]:
    """The results on the executor and on each of the user's runtimes, by model."""

    def results(found: Iterable[Verification | None]) -> dict[int, Any]:
        return _stated(it and {"status": it.status, "reason": printable(it.reason)} for it in found)

    models = report.census.models
    if report.statuses:
        yield {"name": "onnxcov's kernels", "results": results(model.verification for model in models)}
    for runtime, by_name in report.on_runtimes.items():
        its = results(by_name.get(model.name) for model in models)
        yield {"name": runtime, "results": its, "folder": report.failure_folders.get(runtime)}


def _stated(values: Iterable[Any]) -> dict[int, Any]:
    """By place, without those that are empty."""
    return {place: value for place, value in enumerate(values) if value}


def _change(unit: Unit) -> dict[str, Any]:
    """What a unit adds to a profile."""
    named = {"name": unit.name, "op": unit.op, "kind": unit.kind.name}
    return named | {"value": unit.value} if unit.kind in (VERSION, TYPE) else named


def _numbered(keys: Iterable[Hashable]) -> dict[Any, int]:
    return {key: number for number, key in enumerate(dict.fromkeys(keys))}
