"""The units that each use waits for: its blockers, less what the user has, or else a way round them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, NamedTuple

from onnxcov.census.records import Census, Use
from onnxcov.coverage.rewritten import matched
from onnxcov.coverage.support import Verdict, judge, load, ways_to_run
from onnxcov.profiles.constraints.graph import OnlyAfter, OnlyBefore
from onnxcov.profiles.profile import Profile
from onnxcov.profiles.units import OPERATOR, TYPE, VERSION, Kind, Unit
from onnxcov.rewriting.records import NO_REWRITING, Rewriting

By = Literal["op", "version", "dtype"]
_LAYER = ("sizes", "output_sizes", "broadcasting", "after", "before")


@dataclass(frozen=True, kw_only=True)
class Start:
    """What a plan starts from. In `have` and `never`, an operator stands for all its units."""

    backend: Profile | None = None
    strict: bool = False
    have: frozenset[Unit] = frozenset()
    never: frozenset[Unit] = frozenset()
    by: By = "op"
    """The unit in which an operator that the backend lacks is written."""
    rewriting: Rewriting = NO_REWRITING

    def __post_init__(self) -> None:
        if self.backend:
            object.__setattr__(self, "rewriting", matched(self.backend, self.rewriting)[1])

    @cached_property
    def judged(self) -> Profile | None:
        """The backend as it meets the rewritten models."""
        return self.backend and matched(self.backend, self.rewriting)[0]

    @cached_property
    def had_ops(self) -> frozenset[str]:
        """Those that `have` names in some form."""
        return frozenset(unit.op for unit in self.have if unit.op)


class Need(NamedTuple):
    """Any one of its units meets it. It is named for the first."""

    unit: Unit
    alternatives: tuple[Unit, ...] = ()

    @property
    def units(self) -> tuple[Unit, ...]:
        return self.unit, *self.alternatives


class DirectNeeds(NamedTuple):
    """What a use waits for if it is not rewritten."""

    needs: tuple[Need, ...]
    unchecked: frozenset[Kind]
    """What matters for it but is not in the census."""
    restricted: bool
    """Whether the backend supports it under a restriction in words."""
    kernel: tuple[Need, ...]
    """What a kernel of its own operator waits for."""
    loaded: Use | None
    """What the backend's front end makes of it; None if that needs no kernel."""
    body: tuple[Use, ...] = ()
    """What the backend runs in its place for want of that kernel."""


@dataclass(frozen=True)
class Needs:
    of: Mapping[Use, tuple[Need, ...]]
    """For each use in the census. One that is supported already, or folds, needs nothing."""
    direct: Mapping[Use, DirectNeeds]
    """For each use that may have to run: the census's, and those of their bodies and lowerings."""

    @cached_property
    def units(self) -> dict[str, Unit]:
        needs = {need for needs in self.of.values() for need in needs}
        return {unit.name: unit for need in needs for unit in need.units}


def find_needs(census: Census, start: Start) -> Needs:
    uses = _count_uses(census)
    running = {use: count for use, count in uses.items() if not start.rewriting.drops(use)}
    variants = _variants(_with_bodies(running, start), start.by) if start.by != "op" else {}
    direct: dict[Use, DirectNeeds] = {}
    direct_of, needs_of = _finders(start, variants, direct)
    for use in running:
        direct_of(use)
    return Needs({use: needs_of(use) for use in uses}, direct)


def _count_uses(census: Census) -> Counter[Use]:
    """Equal uses are mostly one object, and an address is far quicker to hash than a use."""
    found = [occurrence.use for model in census.models for occurrence in model.occurrences]
    addresses = list(map(id, found))
    use_at, uses = dict(zip(addresses, found, strict=True)), Counter[Use]()
    for address, count in Counter(addresses).items():
        uses[use_at[address]] += count
    return uses


def needs_finder(start: Start) -> Callable[[Use], tuple[Need, ...]]:
    """The needs of one use at a time, for a start that goes by operator."""
    return _finders(start, {}, {})[1]


def _finders(
    start: Start, variants: Mapping[str, list[Unit]], direct: dict[Use, DirectNeeds]
) -> tuple[Callable[[Use], DirectNeeds], Callable[[Use], tuple[Need, ...]]]:
    """What a use waits for as it is, which is kept in `direct`; and what it waits for once rewritten."""
    # Most uses differ only in their layers, so each of the rest is worked out once.
    reduced = cache(_without_layer) if _ignores_layers(start.judged) else lambda use: use

    @cache
    def work_out(use: Use) -> DirectNeeds:
        kernel, body = _ways_to_run(use, start)
        found = _direct(use, kernel, start, variants)
        return found if body is None else _or_body(found, {inner: direct_of(inner) for inner in body})

    def direct_of(use: Use) -> DirectNeeds:
        if use not in direct:
            found = work_out(alike := reduced(use))
            direct[use] = found if alike is use else _in_layer_of(use, alike, found)
        return direct[use]

    if not start.rewriting.lower:
        return direct_of, lambda use: () if start.rewriting.drops(use) else direct_of(use).needs
    from onnxcov.rewriting.lowering import Alternatives

    alternatives = Alternatives(
        start.rewriting, lambda use: {frozenset(n.units) for n in direct_of(use).needs}
    )
    lowered = cache(lambda use: _as_needs(use, alternatives.clauses(use)))
    return direct_of, lambda use: lowered(reduced(use))


def _ignores_layers(profile: Profile | None) -> bool:
    """Whether no verdict depends on a node's sizes or neighbours."""
    if profile is None:
        return True
    limits = (
        c for support in profile.ops.values() for variant in support.variants for c in variant.constraints
    )
    front_end = profile.front_end
    return not (
        profile.reads_sizes
        or any((front_end.drops, front_end.fuses, front_end.patterns))
        or any(isinstance(limit, OnlyAfter | OnlyBefore) for limit in limits)
    )


def _without_layer(use: Use) -> Use:
    if use.inputs is None:
        return use
    return use.without_sizes._replace(pattern=use.pattern, quantized=use.quantized)


def _in_layer_of(use: Use, alike: Use, found: DirectNeeds) -> DirectNeeds:
    """What was found for a use without its layer, with that put back."""
    if found.loaded is None or found.loaded == alike:
        return found._replace(loaded=found.loaded and use)
    layer = {field: getattr(use, field) for field in _LAYER}
    return found._replace(loaded=found.loaded._replace(**layer))


def _ways_to_run(use: Use, start: Start) -> tuple[Verdict | None, tuple[Use, ...] | None]:
    return ways_to_run(start.judged, use, start.strict) if start.judged else (None, None)


def _or_body(direct: DirectNeeds, body: Mapping[Use, DirectNeeds]) -> DirectNeeds:
    """The kernel will do, and so will all that the body waits for. The model's opset must load either way."""
    inner = sorted({tuple(sorted(need.units)) for its in body.values() for need in its.needs if need.unit.op})
    needs = [need for need in direct.kernel if not need.unit.op]
    needs += [Need(n.unit, n.alternatives + others) for n in direct.kernel if n.unit.op for others in inner]
    return direct._replace(needs=tuple(needs), body=tuple(body))


def _with_bodies(uses: Mapping[Use, int], start: Start) -> Counter[Use]:
    counts = Counter(uses)
    for use, count in uses.items():
        if body := _ways_to_run(use, start)[1]:
            counts.update(_with_bodies(dict.fromkeys(body, count), start))
    return counts


def _as_needs(use: Use, clauses: Iterable[frozenset[Unit]]) -> tuple[Need, ...]:
    """Each is named for the use's own operator."""
    ordered = sorted(sorted(clause, key=lambda unit: (unit.op != use.op, unit)) for clause in clauses)
    return tuple(Need(first, tuple(others)) for first, *others in ordered)


def _direct(
    use: Use, kernel: Verdict | None, start: Start, variants: Mapping[str, list[Unit]]
) -> DirectNeeds:
    lacking = [blocker.unit for blocker in kernel.blockers] if kernel else [Unit(use.op)]
    verdict = judge(start.judged, use, start.strict) if start.judged else Verdict()
    unchecked = verdict.unchecked
    waiting = [
        Need(unit)
        for unit in dict.fromkeys(lacking)
        if unit.kind != OPERATOR and start.have.isdisjoint((unit, Unit(unit.op)))
    ]
    if Unit(use.op) in lacking and not _is_implemented(use, start):
        waiting.append(_operator_need(use, start, variants))
        unknown = {"version": VERSION} if use.opset is None else {}
        unknown |= {"dtype": TYPE} if use.dtype is None else {}
        unchecked |= {kind for by, kind in unknown.items() if by == start.by}
    needs = tuple(_unless_ruled_out(need, use, start.never) for need in waiting)
    loaded = load(start.judged, use, start.strict)[0] if start.judged else use
    return DirectNeeds(needs, unchecked, bool(verdict.caveats), needs, loaded)


def _unit_of(use: Use, by: By) -> Unit:
    if by == "version" and use.version is not None:
        return Unit(use.op, VERSION, "", use.version)
    return Unit(use.op, TYPE, "", use.dtype) if by == "dtype" and use.dtype else Unit(use.op)


def _units_of(use: Use) -> Iterable[Unit]:
    """Every way to name the use, the widest first."""
    return _unit_of(use, "op"), _unit_of(use, "version"), _unit_of(use, "dtype")


def _variants(uses: Mapping[Use, int], by: By) -> dict[str, list[Unit]]:
    """The versions or types in which each operator is known to be used, the commonest first."""
    counts: Counter[Unit] = Counter()
    for use, count in uses.items():
        counts[_unit_of(use, by)] += count
    variants = defaultdict(list)
    for unit in sorted(counts, key=lambda unit: (-counts[unit], unit)):
        if unit.kind != OPERATOR:
            variants[unit.op].append(unit)
    return variants


def _operator_need(use: Use, start: Start, variants: Mapping[str, list[Unit]]) -> Need:
    """An unknown version or type never blocks: any kernel for the operator will do."""
    unit = _unit_of(use, start.by)
    known = variants.get(use.op, []) if unit.kind == OPERATOR else []
    first, *others = [variant for variant in known if variant not in start.never] or [unit]
    return Need(first, tuple(others))


def _is_implemented(use: Use, start: Start) -> bool:
    if use.op not in start.had_ops:
        return False
    # The user may have some version or type of the operator, where the census cannot tell which this is.
    unknown = [VERSION] * (use.version is None) + [TYPE] * (use.dtype is None)
    return any(unit in _units_of(use) or unit.kind in unknown for unit in start.have if unit.op == use.op)


def _unless_ruled_out(need: Need, use: Use, never: frozenset[Unit]) -> Need:
    """Work on a use that `never` names is put under that name, whatever the plan's unit is."""
    if never and need.unit.op:
        return next((Need(unit) for unit in _units_of(use) if unit in never), need)
    return need
