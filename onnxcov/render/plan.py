"""A plan as text, Markdown, CSV or JSON."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from math import floor
from typing import Any

from onnxcov.base.wording import counted, percent, share, some_of
from onnxcov.planning.plans import WorkPlan
from onnxcov.planning.solver.records import FrontierPoint, Plan, Proof
from onnxcov.profiles.units import OPERATOR, TYPE, VERSION
from onnxcov.render.plan_flops import flops_data, flops_lines, flops_summary
from onnxcov.render.plan_outlook import outlook, outlook_data
from onnxcov.render.tables import (
    Cell,
    Table,
    as_json,
    as_lines,
    bullets,
    by_name,
    csv_table,
    from_records,
    table,
)
from onnxcov.rewriting.records import Lowered

FORMAT_VERSION = 1
MOST_OPERATORS = 30


def render_plan(work: WorkPlan, output_format: str) -> str:
    """The steps, or the frontier where the plan holds one, and then the summary."""
    if output_format == "json":
        return as_json(plan_data(work))
    if output_format == "csv":
        return _csv(work)
    words = bullets([*summary(work), *(() if _of_flops(work) else outlook(work))], output_format)
    strategies = table(output_format, *comparison(work)) if len(work.plans) > 1 and work.plan.steps else ""
    return "\n".join(filter(None, [_listing(work, output_format), words, strategies]))


def plan_data(work: WorkPlan) -> dict[str, Any]:
    plan, settings = work.plan, work.settings
    data = {
        "format": FORMAT_VERSION,
        "corpus": work.census.title,
        "total": plan.total,
        "strategy": plan.strategy,
        "proven": plan.proven,
        "aim": settings.aim,
        "target_percent": None if settings.target is None else plain(100 * settings.target),
        "budget": None if settings.budget is None else plain(settings.budget),
        "expect_percent": None if settings.expect is None else plain(100 * settings.expect),
        "by": settings.by,
        "backend": settings.backend.name if settings.backend else None,
        "have": sorted(unit.name for unit in settings.have),
        "never": sorted(unit.name for unit in settings.never),
        "fold": settings.rewriting.fold,
        "lower": settings.rewriting.lower,
        "already_covered": len(plan.ready),
        **_figures(plan),
        "total_weight": plain(plan.total_weight),
        "set_proof": _proof(plan.set_proof),
        "order_proof": _proof(plan.order_proof),
        "timed_out": plan.timed_out,
        **(flops_data(work) if _of_flops(work) else outlook_data(work)),
        "unchecked": by_name(work.unchecked),
        "with_caveats": work.with_caveats,
        "strategies": {name: {"ops": len(p.steps), **_figures(p)} for name, p in work.plans.items()},
        "steps": list(_steps(work)),
        "unreachable": list(plan.unreachable),
        "folded": list(work.folded_ops),
        "lowered": lowered_data(work.lowered),
        "through_rewriting": list(work.through_rewriting),
    }
    if work.frontier is not None:
        data["frontier"] = [_point(point) for point in work.frontier]
    return data


def _of_flops(work: WorkPlan) -> bool:
    return work.settings.aim == "flops"


def _weight_words(work: WorkPlan) -> str:
    """What follows a share of the plan's weight; nothing where that is plainly one of models."""
    return " of FLOPs" if _of_flops(work) else " by weight" * work.weighted


def lowered_data(models: Mapping[Lowered, int]) -> list[dict[str, Any]]:
    return [{"op": way.op, "into": list(way.into), "models": count} for way, count in models.items()]


def _figures(plan: Plan) -> dict[str, int | float]:
    return {
        "covered": plan.covered,
        "weight": plain(plan.weight),
        "cost": plain(plan.cost),
        "mean_wait": plain(plan.mean_wait),
    }


def _proof(proof: Proof | None) -> dict[str, Any] | None:
    if proof is None:
        return None
    figures = {"value": plain(proof.value), "bound": plain(proof.bound), "gap": round(proof.gap, 6)}
    return {"proven": proof.proven, **figures}


def _steps(work: WorkPlan) -> Iterator[dict[str, Any]]:
    for step, unit in zip(work.plan.steps, work.units, strict=True):
        yield {
            "op": unit.op or unit.name,
            "covered": step.covered,
            "unit": unit.name,
            "kind": unit.kind.name,
            "version": unit.value_if(VERSION),
            "dtype": unit.value_if(TYPE),
            "cost": plain(step.cost),
            "spent": plain(step.spent),
            "weight": plain(step.weight),
            "unlocked": list(step.unlocked),
            **({"flops_offloaded": float(step.weight)} if _of_flops(work) else {}),
        }


def _point(point: FrontierPoint) -> dict[str, Any]:
    return {
        "size": point.size,
        "covered": point.covered,
        "weight": plain(point.weight),
        "proven": point.proof.proven,
        "bound": plain(point.proof.bound),
        "ops": sorted(point.units),
    }


def _csv(work: WorkPlan) -> str:
    """The same fields as in JSON."""
    total = work.plan.total
    rows: list[dict[str, Any]]
    if work.frontier is None:
        header = ["step", "op", "covered", "total", "percent", "unit", "kind", "cost", "spent", "weight"]
        header += ["flops_offloaded"] * _of_flops(work)
        steps = enumerate(_steps(work), 1)
        rows = [
            step | {"step": n, "total": total, "percent": percent(step["covered"], total)}
            for n, step in steps
        ]
    else:
        header = ["size", "covered", "total", "weight", "proven", "bound", "ops"]
        points = map(_point, work.frontier)
        rows = [
            p | {"total": total, "proven": str(p["proven"]).lower(), "ops": ";".join(p["ops"])}
            for p in points
        ]
    return csv_table(header, ([row[key] for key in header] for row in rows))


def _listing(work: WorkPlan, output_format: str) -> str:
    if work.frontier:
        return table(output_format, *from_records([_frontier_row(work, point) for point in work.frontier]))
    plan = work.plan
    if output_format == "text" and _of_flops(work):
        return as_lines(flops_lines(work))
    if output_format == "text":
        return as_lines(
            f"with {number} ops we support {step.covered} / {plan.total} = "
            f"{percent(step.covered, plan.total, 0)} % by adding {step.unit}"
            for number, step in enumerate(plan.steps, 1)
        )
    rows: list[dict[str, Cell]] = [
        {
            "step": n,
            "add": s.unit,
            **cost_cell(work, "cost so far", s.spent),
            **_coverage(work, s.covered, s.weight),
        }
        for n, s in enumerate(plan.steps, 1)
    ]
    return table(output_format, *from_records(rows)) if rows else ""


def _frontier_row(work: WorkPlan, point: FrontierPoint) -> dict[str, Cell]:
    plan, proof = work.plan, point.proof
    reached: Cell = None
    if point.size <= len(plan.steps):
        step = plan.steps[point.size - 1]
        reached = weight_share(plan, step.weight) if _weight_words(work) else step.covered
    return {
        f"{noun_for_steps(work)}s": point.size,
        **_coverage(work, point.covered, point.weight),
        "in the plan's order": reached,
        "best possible": "proven" if proof.proven else f"at most {_most_covered(work, proof.bound)}",
    }


def _coverage(work: WorkPlan, covered: int, weight: Fraction) -> dict[str, Cell]:
    if _of_flops(work):
        return {"FLOPs offloaded": weight_share(work.plan, weight), "whole models": covered}
    return {"models": covered, "share": share(covered, work.plan.total), **weight_cell(work, weight)}


def figure(number: Fraction | float) -> str:
    """At most two decimals, and none for a whole number."""
    return f"{float(number):,.2f}".rstrip("0").rstrip(".")


def plain(number: Fraction) -> int | float:
    """For JSON and CSV."""
    return int(number) if number.denominator == 1 else round(float(number), 6)


def noun_for_steps(work: WorkPlan) -> str:
    return "operator" if all(unit.kind == OPERATOR for unit in work.units) else "step"


def weight_share(plan: Plan, weight: Fraction) -> str:
    return share(float(plan.share_of(weight)), 1)


def headline(work: WorkPlan) -> str:
    """Such as `52 operators cover 1,987 of 2,190 models (90.7%)`."""
    plan, noun = work.plan, noun_for_steps(work)
    effort = counted(len(plan.steps), f"more {noun}" if work.had_ops else noun)
    if work.settings.costs is not None:
        effort += f" at a cost of {figure(plan.cost)}"
    if _of_flops(work):
        return f"{effort} offload{'s' * (len(plan.steps) == 1)} {weight_share(plan, plan.weight)} of FLOPs"
    shares = share(plan.covered, plan.total)
    if work.weighted:
        shares += f"; {weight_share(plan, plan.weight)} by weight"
    verb = "covers" if len(plan.steps) == 1 else "cover"
    return f"{effort} {verb} {plan.covered:,} of {counted(plan.total, 'model')} ({shares})"


def summary(work: WorkPlan) -> list[str]:
    """The headline, what is proven, and what could not be checked."""
    terms = flops_summary(work) if _of_flops(work) else [*_start(work), *_rewriting(work)]
    return [f"{headline(work)}.", *terms, *_proofs(work), *_limits(work)]


def models_and_share(work: WorkPlan, models: int, remark: str = "") -> str:
    return f"{counted(models, 'model')} ({share(models, work.plan.total)}{remark})"


def effort_axis(work: WorkPlan) -> str:
    """What the coverage curve counts from left to right."""
    written = f"{noun_for_steps(work)}s {'added' if work.had_ops else 'written'}"
    return written if work.settings.costs is None else "cost spent"


def frontier_name(frontier: Sequence[FrontierPoint]) -> str:
    return f"best {'possible' if all(point.proof.proven for point in frontier) else 'found'} at each size"


def _start(work: WorkPlan) -> Iterator[str]:
    if work.start_names:
        start, ready = " and ".join(work.start_names), models_and_share(work, len(work.plan.ready))
        yield f"Covered already, by {start}: {ready}. The plan counts only what it adds."
    if work.settings.require:
        yield f"Required, and covered: {counted(work.required, 'model')}."


def _rewriting(work: WorkPlan) -> Iterator[str]:
    if not (rewriting := work.settings.rewriting):
        return
    yield f"Covered only through {rewriting.flags}: {counted(len(work.through_rewriting), 'model')}."
    if folded := [op for op in work.folded_ops if op not in work.allowed_ops]:
        yield f"Folded, not written: {some_of(folded, MOST_OPERATORS)}."
    if lowered := sorted({way.op for way in work.lowered} - work.allowed_ops):
        yield f"Lowered, not written: {some_of(lowered, MOST_OPERATORS)}."


def _proofs(work: WorkPlan) -> Iterator[str]:
    plan = work.plan
    if plan.strategy != "optimal":
        yield f"Not proven: the {plan.strategy} strategy does not search for the best plan."
        return
    if plan.set_proof:
        yield _set_proof(work, plan.set_proof)
    if plan.order_proof and plan.steps:
        yield _order_proof(work, plan.order_proof)
    if plan.timed_out:
        seconds = work.settings.time_limit
        yield f"The search ran out of its {seconds:g} s; a larger --time-limit may do better."


def _order_proof(work: WorkPlan, proof: Proof) -> str:
    settings, nouns = work.settings, f"{noun_for_steps(work)}s"
    rivals = "no order"
    if settings.goal is not None:
        rivals += " of this set"
    elif settings.require:
        rivals += " that starts with this set for the required models"
    effort = f"{nouns} written" if settings.costs is None else "cost spent"
    until = "a FLOP is offloaded" if _of_flops(work) else "a model runs"
    wait = f"Mean wait ({effort} until {until}): {float(proof.value):,.2f}."
    if proof.proven:
        return f"{wait} Proven: {rivals} does better."
    bound = floor(100 * proof.bound) / 100  # rounded up, it would claim too much
    return f"{wait} Not proven least, but {rivals} beats {bound:,.2f} ({_gap(proof)})."


def _set_proof(work: WorkPlan, proof: Proof) -> str:
    settings, has_costs = work.settings, work.settings.costs is not None
    if settings.target is not None:
        goal = f"{float(100 * settings.target):.10g}%{_weight_words(work)}"
        if proof.proven:
            return f"Proven: no {'cheaper' if has_costs else 'smaller'} set reaches {goal}."
        bound = figure(Fraction(floor(100 * proof.bound), 100))
        least = f"a cost of {bound}" if has_costs else f"{bound} {noun_for_steps(work)}s"
        return f"Not proven: {goal} takes at least {least} ({_gap(proof)})."
    verb = "offloads" if _of_flops(work) else "covers"
    within = f"a budget of {figure(settings.budget or Fraction(0))}"
    if proof.proven:
        return f"Proven: no set within {within} {verb} more."
    return f"Not proven: {within} {verb} at most {_most_covered(work, proof.bound)} ({_gap(proof)})."


def _most_covered(work: WorkPlan, weight: Fraction) -> str:
    """A bound on the weight, as models where all weigh the same."""
    plan = work.plan
    if words := _weight_words(work):
        return weight_share(plan, weight) + words
    return counted(plan.in_models(weight), "model")


def _gap(proof: Proof) -> str:
    return "gap under 0.1%" if proof.gap < 0.0005 else f"gap {share(proof.gap, 1)}"


def _limits(work: WorkPlan) -> Iterator[str]:
    if unreachable := work.plan.unreachable:
        never = some_of(sorted(unit.name for unit in work.settings.never))
        yield f"Out of reach without {never}: {counted(len(unreachable), 'model')}."
    if work.unchecked:
        parts = (f"{part.plural} in {counted(n, 'covered model')}" for part, n in work.unchecked.items())
        yield f"Unchecked, as the census does not know them: {', '.join(parts)}."
    if work.with_caveats:
        yield f"Covered with caveats: {counted(work.with_caveats, 'model')}; onnxcov check lists them."


def comparison(work: WorkPlan) -> Table:
    """The strategies side by side."""

    def row(plan: Plan) -> dict[str, Cell]:
        cells: dict[str, Cell] = {"strategy": plan.strategy, f"{noun_for_steps(work)}s": len(plan.steps)}
        cells |= cost_cell(work, "cost", plan.cost) | _coverage(work, plan.covered, plan.weight)
        for mark, cost in work.costs_at_marks(plan).items():
            cells[f"for {100 * mark}%"] = "-" if cost is None else figure(cost)
        return cells | {"mean wait": float(plan.mean_wait)}

    return from_records([row(plan) for plan in work.plans.values()])


def cost_cell(work: WorkPlan, heading: str, cost: Fraction) -> dict[str, Cell]:
    return {} if work.settings.costs is None else {heading: figure(cost)}


def weight_cell(work: WorkPlan, weight: Fraction) -> dict[str, Cell]:
    return {"by weight": weight_share(work.plan, weight)} if work.weighted else {}
