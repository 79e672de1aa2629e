"""A plan in a few sentences: what it covers, what is proven, and what could not be checked."""

from collections.abc import Iterator
from fractions import Fraction
from math import floor

from onnxcov.base.wording import counted, share, some_of
from onnxcov.planning.plans import WorkPlan
from onnxcov.planning.solver.records import Plan, Proof
from onnxcov.profiles.units import OPERATOR
from onnxcov.render.tables import Cell

MARKS = (Fraction(50, 100), Fraction(90, 100), Fraction(99, 100))
"""The shares at which whole rankings are compared."""

MOST_OPERATORS = 30


def figure(number: Fraction) -> str:
    """At most two decimals, and none for a whole number."""
    return f"{float(number):,.2f}".rstrip("0").rstrip(".")


def plain(number: Fraction) -> int | float:
    """For JSON and CSV."""
    return int(number) if number.denominator == 1 else round(float(number), 6)


def noun_for_steps(work: WorkPlan) -> str:
    return "operator" if all(unit.kind == OPERATOR for unit in work.units) else "step"


def weight_share(plan: Plan, weight: Fraction) -> str:
    return share(float(weight / plan.total_weight), 1)


def headline(work: WorkPlan) -> str:
    """Such as `52 operators cover 1,987 of 2,190 models (90.7%)`."""
    plan, noun = work.plan, noun_for_steps(work)
    effort = counted(len(plan.steps), f"more {noun}" if work.had_ops else noun)
    if work.settings.costs is not None:
        effort += f" at a cost of {figure(plan.cost)}"
    shares = share(plan.covered, plan.total)
    if work.weighted:
        shares += f"; {weight_share(plan, plan.weight)} by weight"
    verb = "covers" if len(plan.steps) == 1 else "cover"
    return f"{effort} {verb} {plan.covered:,} of {counted(plan.total, 'model')} ({shares})"


def summary(work: WorkPlan) -> list[str]:
    """The sentences that follow the headline."""
    return [*_start(work), *_rewriting(work), *_proofs(work), *_limits(work)]


def _start(work: WorkPlan) -> Iterator[str]:
    plan, request = work.plan, work.settings
    sources = [request.backend.name] if request.backend else []
    if request.have:
        sources.append("what you have")
    if sources:
        ready = f"{counted(len(plan.ready), 'model')} ({share(len(plan.ready), plan.total)})"
        yield f"Covered already, by {' and '.join(sources)}: {ready}. The plan counts only what it adds."
    if request.require:
        required = sum(model.required for model in work.problem.models)
        yield f"Required, and covered: {counted(required, 'model')}."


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
    request, nouns = work.settings, f"{noun_for_steps(work)}s"
    rivals = "no order"
    if request.goal is not None:
        rivals += " of this set"
    elif request.require:
        rivals += " that starts with this set for the required models"
    effort = f"{nouns} written" if request.costs is None else "cost spent"
    wait = f"Mean wait ({effort} until a model runs): {float(proof.value):,.2f}."
    if proof.proven:
        return f"{wait} Proven: {rivals} does better."
    bound = floor(100 * proof.bound) / 100  # rounded up, it would claim too much
    return f"{wait} Not proven least, but {rivals} beats {bound:,.2f} ({_gap(proof)})."


def _set_proof(work: WorkPlan, proof: Proof) -> str:
    request, has_costs = work.settings, work.settings.costs is not None
    if request.target is not None:
        goal = f"{float(100 * request.target):.10g}%{' by weight' if work.weighted else ''}"
        if proof.proven:
            return f"Proven: no {'cheaper' if has_costs else 'smaller'} set reaches {goal}."
        bound = figure(Fraction(floor(100 * proof.bound), 100))
        least = f"a cost of {bound}" if has_costs else f"{bound} {noun_for_steps(work)}s"
        return f"Not proven: {goal} takes at least {least} ({_gap(proof)})."
    within = f"a budget of {figure(request.budget or Fraction(0))}"
    if proof.proven:
        return f"Proven: no set within {within} covers more."
    return f"Not proven: {within} covers at most {most_covered(work, proof.bound)} ({_gap(proof)})."


def most_covered(work: WorkPlan, weight: Fraction) -> str:
    """A bound on the weight, as models where all weigh the same."""
    plan = work.plan
    if work.weighted:
        return f"{weight_share(plan, weight)} by weight"
    return counted(int(weight * plan.total / plan.total_weight), "model")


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


def comparison(work: WorkPlan) -> tuple[list[str], list[list[Cell]]]:
    """The header and rows of a table with the strategies side by side."""
    has_costs, is_ranking = work.settings.costs is not None, work.settings.goal is None
    marks = [mark for mark in MARKS if is_ranking and mark * work.plan.total_weight <= work.plan.weight]

    def row(plan: Plan) -> dict[str, Cell]:
        cells: dict[str, Cell] = {"strategy": plan.strategy, f"{noun_for_steps(work)}s": len(plan.steps)}
        if has_costs:
            cells["cost"] = figure(plan.cost)
        cells |= {"models": plan.covered, "share": share(plan.covered, plan.total)}
        if work.weighted:
            cells["by weight"] = weight_share(plan, plan.weight)
        cells |= {f"for {100 * mark}%": _spent_for(plan, mark) for mark in marks}
        return cells | {"mean wait": float(plan.mean_wait)}

    rows = [row(plan) for plan in work.plans.values()]
    return list(rows[0]), [list(cells.values()) for cells in rows]


def _spent_for(plan: Plan, mark: Fraction) -> str:
    wanted = mark * plan.total_weight
    if plan.ready_weight >= wanted:
        return "0"
    return next((figure(step.spent) for step in plan.steps if step.weight >= wanted), "-")
