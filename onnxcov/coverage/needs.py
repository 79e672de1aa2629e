"""The one step from a use of an operator to the units of work that it waits for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from onnxcov.census.records import Census, Use
from onnxcov.coverage.support import Blocker, Verdict, judge
from onnxcov.planning.names import operator_of
from onnxcov.planning.request import By, Request
from onnxcov.profiles.profile import UNSUPPORTED, Profile, Variant


class Unit(NamedTuple):
    """A step of a plan: an operator, or one of its versions, types or attribute values, or an opset."""

    name: str
    """`Erf`, `Conv-22`, `Relu int64`, `Resize mode=cubic` or `opset 21`."""
    op: str
    """Empty for an opset that the backend does not load."""
    kind: Literal["operator", "version", "type", "attribute", "opset"] = "operator"
    version: int | None = None
    dtype: str | None = None


class Need(NamedTuple):
    """Met by the unit, or by all the units of any one alternative."""

    unit: Unit
    alternatives: tuple[tuple[Unit, ...], ...] = ()

    @property
    def ways(self) -> tuple[tuple[Unit, ...], ...]:
        return ((self.unit,), *self.alternatives)


class Own(NamedTuple):
    """What a use waits for if it is not rewritten."""

    needs: tuple[Need, ...]
    unchecked: frozenset[str]
    """What matters for it but is not in the census: `version`, `type` or `attribute`."""
    restricted: bool
    """Whether the backend supports it under a restriction in words."""
    kernel: tuple[Need, ...]
    """What a kernel of its own operator waits for."""
    body: tuple[Use, ...] = ()
    """What the backend runs in its place for want of that kernel."""


@dataclass(frozen=True)
class Needs:
    of: Mapping[Use, tuple[Need, ...]]
    """For each use in the census. One that is supported already, or folds, needs nothing."""
    own: Mapping[Use, Own]
    """For each use that may have to run: the census's, and those of their bodies and lowerings."""

    @property
    def units(self) -> dict[str, Unit]:
        needs = {need for needs in self.of.values() for need in needs}
        return {unit.name: unit for need in needs for way in need.ways for unit in way}


def find_needs(census: Census, request: Request) -> Needs:
    uses = Counter(occurrence.use for model in census.models for occurrence in model.occurrences)
    running = {use: count for use, count in uses.items() if not request.rewriting.drops(use)}
    variants = _variants(_with_bodies(running, request.backend), request.by)
    begun = {operator_of(name) for name in request.have}
    own: dict[Use, Own] = {}

    def own_of(use: Use) -> Own:
        if use not in own:
            own[use] = _own(use, request, variants, begun)
            if (body := _body(request.backend, use)) is not None:
                own[use] = _or_body(own[use], {inner: own_of(inner) for inner in body})
        return own[use]

    as_they_are = {use: own_of(use).needs if use in running else () for use in uses}
    if not request.rewriting.lower:
        return Needs(as_they_are, own)
    from onnxcov.rewriting.lowering import Alternatives

    alternatives = Alternatives(request.rewriting, lambda use: _clauses(own_of(use).needs))
    return Needs({use: _as_needs(use, alternatives.clauses(use)) for use in uses}, own)


def _clauses(needs: Iterable[Need]) -> set[frozenset[Unit]]:
    return {frozenset(unit for way in need.ways for unit in way) for need in needs}


def _or_body(own: Own, body: Mapping[Use, Own]) -> Own:
    """The kernel will do, and so will all that the body waits for. The model's opset must load either way."""
    inner = _clauses(need for its in body.values() for need in its.needs if need.unit.op)
    needs = [need for need in own.kernel if not need.unit.op]
    for need in (need for need in own.kernel if need.unit.op):
        for clause in sorted(inner, key=lambda clause: sorted(unit.name for unit in clause)):
            others = sorted(clause, key=lambda unit: unit.name)
            needs.append(Need(need.unit, (*need.alternatives, *((unit,) for unit in others))))
    return own._replace(needs=tuple(needs), body=tuple(body))


def _body(backend: Profile | None, use: Use) -> tuple[Use, ...] | None:
    """What the backend runs for a use that none of its kernels takes; None where it runs no body."""
    variants = backend.ops.get(use.op, UNSUPPORTED).variants if backend else ()
    bodies = [replace(variant, through_body=False) for variant in variants if variant.through_body]
    if not backend or not bodies:
        return None
    kernel, allowed = _on_kernels(backend, use), _judge_on(backend, bodies, use)
    if all(b.whole_opset for b in kernel.blockers) or not all(b.whole_opset for b in allowed.blockers):
        return None
    from onnxcov.profiles.bodies import body_uses

    return body_uses(use) or ()  # a body that cannot be built never blocks


def _on_kernels(backend: Profile, use: Use) -> Verdict:
    variants = backend.ops.get(use.op, UNSUPPORTED).variants
    kernels = [variant for variant in variants if not variant.through_body]
    return judge(backend, use) if len(kernels) == len(variants) else _judge_on(backend, kernels, use)


def _judge_on(backend: Profile, variants: Iterable[Variant], use: Use) -> Verdict:
    support = replace(backend.ops[use.op], variants=tuple(variants))
    return judge(replace(backend, ops={use.op: support}), use)


def _with_bodies(uses: Mapping[Use, int], backend: Profile | None) -> Counter[Use]:
    counts = Counter(uses)
    for use, count in uses.items():
        if body := _body(backend, use):
            counts.update(_with_bodies(dict.fromkeys(body, count), backend))
    return counts


def _as_needs(use: Use, clauses: Iterable[frozenset[Unit]]) -> tuple[Need, ...]:
    """Each is named for the use's own operator, and any other of its units will do as well."""
    ordered = (sorted(clause, key=lambda unit: (unit.op != use.op, unit.name)) for clause in clauses)
    needs = (Need(first, tuple((other,) for other in others)) for first, *others in ordered)
    return tuple(sorted(needs, key=lambda need: [way[0].name for way in need.ways]))


def _own(use: Use, request: Request, variants: Mapping[str, list[Unit]], begun: set[str]) -> Own:
    lacks_operator, others, unknown, restricted = True, tuple[Unit, ...](), frozenset[str](), False
    if request.backend:
        verdict, blockers = judge(request.backend, use), _on_kernels(request.backend, use).blockers
        lacks_operator = any(blocker.reason == "operator" for blocker in blockers)
        others = tuple(_unit_for(blocker) for blocker in blockers if blocker.reason != "operator")
        unknown, restricted = verdict.unchecked, bool(verdict.caveats)
    waiting = [Need(unit) for unit in others if not {unit.name, unit.op} & request.have]
    if lacks_operator and not _is_had(use, request.have, begun):
        waiting.append(_own_need(use, request, variants))
        unknown |= _unknown_part(use, request.by)
    needs = tuple(_unless_ruled_out(need, use, request.never) for need in waiting)
    return Own(needs, unknown, restricted, needs)


def _own_unit(use: Use, by: By) -> Unit:
    if by == "version" and use.version is not None:
        return Unit(f"{use.op}-{use.version}", use.op, "version", version=use.version)
    if by == "dtype" and use.dtype:
        return Unit(f"{use.op} {use.dtype}", use.op, "type", dtype=use.dtype)
    return Unit(use.op, use.op)


def _unit_for(blocker: Blocker) -> Unit:
    if blocker.whole_opset:
        return Unit(blocker.label, "", "opset")
    if blocker.reason == "version":
        return Unit(blocker.label, blocker.op, "version", version=blocker.version)
    if blocker.reason == "type":
        return Unit(blocker.label, blocker.op, "type", dtype=blocker.dtype)
    return Unit(blocker.label, blocker.op, "attribute")


def _variants(uses: Mapping[Use, int], by: By) -> dict[str, list[Unit]]:
    """The versions or types in which each operator is known to be used, the commonest first."""
    counts: Counter[Unit] = Counter()
    for use, count in uses.items():
        counts[_own_unit(use, by)] += count
    variants = defaultdict(list)
    for unit in sorted(counts, key=lambda unit: (-counts[unit], unit.name)):
        if unit.kind != "operator":
            variants[unit.op].append(unit)
    return variants


def _own_need(use: Use, request: Request, variants: Mapping[str, list[Unit]]) -> Need:
    """An unknown version or type never blocks: any kernel for the operator will do."""
    unit = _own_unit(use, request.by)
    known = variants.get(use.op, []) if unit.kind == "operator" else []
    if known := [variant for variant in known if variant.name not in request.never]:
        return Need(known[0], tuple((variant,) for variant in known[1:]))
    return Need(unit)


def _unknown_part(use: Use, by: By) -> frozenset[str]:
    if by == "version" and use.opset is None:
        return frozenset(["version"])
    return frozenset(["type"] if by == "dtype" and use.dtype is None else [])


def _units_of(use: Use) -> Iterable[Unit]:
    """Every way to name the use, the widest first."""
    return _own_unit(use, "op"), _own_unit(use, "version"), _own_unit(use, "dtype")


def _is_had(use: Use, have: frozenset[str], begun: set[str]) -> bool:
    if use.op not in begun:
        return False
    if any(unit.name in have for unit in _units_of(use)):
        return True
    # The user has some version or type of the operator, and the census cannot tell whether it is this one.
    prefixes = (f"{use.op}-",) * (use.version is None) + (f"{use.op} ",) * (use.dtype is None)
    return any(name.startswith(prefixes) and "=" not in name for name in have)


def _unless_ruled_out(need: Need, use: Use, never: frozenset[str]) -> Need:
    """Work on a use that `never` names is put under that name, whatever the plan's unit is."""
    if never and need.unit.op:
        return next((Need(unit) for unit in _units_of(use) if unit.name in never), need)
    return need
