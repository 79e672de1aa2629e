"""A plan as text, Markdown, CSV or JSON."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from onnxcov.base.wording import percent, share
from onnxcov.planning.plans import WorkPlan
from onnxcov.planning.solver.records import FrontierPoint, Plan, Proof
from onnxcov.profiles.units import TYPE, VERSION
from onnxcov.render.plan_summary import (
    comparison,
    figure,
    headline,
    most_covered,
    noun_for_steps,
    plain,
    summary,
    weight_share,
)
from onnxcov.render.tables import Cell, as_json, as_lines, by_name, csv_table, markdown_text, table
from onnxcov.rewriting.records import Lowered

FORMAT_VERSION = 1


def render_plan(work: WorkPlan, output_format: str) -> str:
    """The steps, or the frontier where the plan holds one, and then the summary."""
    if output_format == "json":
        return as_json(plan_data(work))
    if output_format == "csv":
        return _steps_csv(work) if work.frontier is None else _frontier_csv(work, work.frontier)
    sentences = [f"{headline(work)}.", *summary(work)]
    if output_format == "text":
        words = as_lines(sentences)
    else:
        words = "".join(f"- {markdown_text(sentence)}\n" for sentence in sentences)
    strategies = table(output_format, *comparison(work)) if len(work.plans) > 1 and work.plan.steps else ""
    return "\n".join(filter(None, [_listing(work, output_format), words, strategies]))


def plan_data(work: WorkPlan) -> dict[str, Any]:
    plan, request = work.plan, work.settings
    data = {
        "format": FORMAT_VERSION,
        "corpus": work.census.title,
        "total": plan.total,
        "strategy": plan.strategy,
        "proven": plan.proven,
        "target_percent": None if request.target is None else plain(100 * request.target),
        "budget": None if request.budget is None else plain(request.budget),
        "by": request.by,
        "backend": request.backend.name if request.backend else None,
        "have": sorted(unit.name for unit in request.have),
        "never": sorted(unit.name for unit in request.never),
        "fold": request.rewriting.fold,
        "lower": request.rewriting.lower,
        "already_covered": len(plan.ready),
        **_figures(plan),
        "total_weight": plain(plan.total_weight),
        "set_proof": _proof(plan.set_proof),
        "order_proof": _proof(plan.order_proof),
        "timed_out": plan.timed_out,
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


def _steps_csv(work: WorkPlan) -> str:
    total, keys = work.plan.total, ["unit", "kind", "cost", "spent", "weight"]
    rows = (
        [number, step["op"], step["covered"], total, percent(step["covered"], total), *map(step.get, keys)]
        for number, step in enumerate(_steps(work), 1)
    )
    return csv_table(["step", "op", "covered", "total", "percent", *keys], rows)


def _frontier_csv(work: WorkPlan, frontier: Sequence[FrontierPoint]) -> str:
    rows: list[list[Cell]] = [
        [
            *(point.size, point.covered, work.plan.total, plain(point.weight)),
            *(str(point.proof.proven).lower(), plain(point.proof.bound), ";".join(sorted(point.units))),
        ]
        for point in frontier
    ]
    return csv_table(["size", "covered", "total", "weight", "proven", "bound", "ops"], rows)


def _listing(work: WorkPlan, output_format: str) -> str:
    if work.frontier:
        return _table_of(output_format, [_frontier_row(work, point) for point in work.frontier])
    plan = work.plan
    if output_format == "text":
        return as_lines(
            f"with {number} ops we support {step.covered} / {plan.total} = "
            f"{percent(step.covered, plan.total, 0)} % by adding {step.unit}"
            for number, step in enumerate(plan.steps, 1)
        )
    rows: list[dict[str, Cell]] = [
        {
            "step": number,
            "add": step.unit,
            **({} if work.settings.costs is None else {"cost so far": figure(step.spent)}),
            **_coverage(work, step.covered, step.weight),
        }
        for number, step in enumerate(plan.steps, 1)
    ]
    return _table_of(output_format, rows)


def _frontier_row(work: WorkPlan, point: FrontierPoint) -> dict[str, Cell]:
    plan, proof = work.plan, point.proof
    reached: Cell = None
    if point.size <= len(plan.steps):
        step = plan.steps[point.size - 1]
        reached = weight_share(plan, step.weight) if work.weighted else step.covered
    return {
        f"{noun_for_steps(work)}s": point.size,
        **_coverage(work, point.covered, point.weight),
        "in the plan's order": reached,
        "best possible": "proven" if proof.proven else f"at most {most_covered(work, proof.bound)}",
    }


def _coverage(work: WorkPlan, covered: int, weight: Fraction) -> dict[str, Cell]:
    cells: dict[str, Cell] = {"models": covered, "share": share(covered, work.plan.total)}
    if work.weighted:
        cells["by weight"] = weight_share(work.plan, weight)
    return cells


def _table_of(output_format: str, rows: list[dict[str, Cell]]) -> str:
    return table(output_format, list(rows[0]), [list(row.values()) for row in rows]) if rows else ""
