"""A census against a profile: each model's verdict, and the blockers by the models that they block."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import fsum
from typing import NamedTuple

from onnxcov.census.records import Census, Model, Use
from onnxcov.coverage.rewritten import is_removed, judge_replaced, matched, replacer
from onnxcov.coverage.support import Blocker, Caveat, Verdict, is_assumed, supports
from onnxcov.profiles.constraints.values import Attributes
from onnxcov.profiles.profile import Profile
from onnxcov.profiles.units import TYPE, VERSION, Kind, Unit
from onnxcov.rewriting.records import NO_REWRITING, Lowered, Rewriting


class BlockedNodes(NamedTuple):
    """A blocker in one model."""

    blocker: Blocker
    nodes: int
    places: tuple[str, ...]
    """The first node of each use that it blocks, where the census knows it."""


class Flops(NamedTuple):
    """Where the arithmetic of one run is done. What is removed before the run is on neither side."""

    offloaded: int
    on_cpu: int
    unknown_nodes: int
    """Those whose cost the census does not know. They are in neither sum."""

    @property
    def known(self) -> int:
        return self.offloaded + self.on_cpu


class Partitions(NamedTuple):
    number: int
    crossing_bytes: int | None
    """Between the backend and the CPU in one run; None where a size is unknown."""


@dataclass(frozen=True, slots=True)
class ModelCheck:
    name: str
    blocked_nodes: tuple[BlockedNodes, ...]
    caveats: tuple[Caveat, ...]
    unchecked: frozenset[Kind]
    nodes: int
    supported_nodes: int
    assumes_constant: bool
    """It has `Constant` nodes, which the profile does not list as supported."""
    flops: Flops | None
    """None where the census has no costs for it."""
    partitions: Partitions | None = None
    """None where they were not counted."""

    @property
    def flops_offloaded(self) -> float | None:
        """From 0 to 1. None where any node's cost is unknown, or there is no arithmetic."""
        flops = self.flops
        return flops.offloaded / flops.known if flops and flops.known and not flops.unknown_nodes else None

    @property
    def covered(self) -> bool:
        return not self.blocked_nodes

    @property
    def blockers(self) -> tuple[Blocker, ...]:
        return tuple(one.blocker for one in self.blocked_nodes)

    @property
    def missing_units(self) -> list[str]:
        """The names of the units that would cover it."""
        return list(dict.fromkeys(one.blocker.unit.name for one in self.blocked_nodes))

    @property
    def by_unit(self) -> list[BlockedNodes]:
        """An opset that the backend does not load comes first, and once for all of its operators."""
        merged: dict[Unit, BlockedNodes] = {}
        for one in sorted(self.blocked_nodes, key=lambda one: bool(one.blocker.unit.op)):
            earlier = merged.get(one.blocker.unit)
            merged[one.blocker.unit] = one._replace(nodes=one.nodes + earlier.nodes) if earlier else one
        return list(merged.values())


class BlockerCount(NamedTuple):
    blocker: Blocker
    """The first of its unit."""
    alone: int
    """The models that nothing else blocks."""
    models: int
    nodes: int


@dataclass(frozen=True)
class Check:
    profile: Profile
    models: tuple[ModelCheck, ...]
    strict: bool = False
    blocked_uses: frozenset[Use] = frozenset()
    lowered: tuple[Lowered, ...] = ()
    """What the backend runs only once it is lowered."""
    removed_uses: frozenset[Use] = frozenset()
    """Those that are folded, dropped or fused before the run."""

    @property
    def total(self) -> int:
        return len(self.models)

    @cached_property
    def covered(self) -> int:
        return sum(model.covered for model in self.models)

    @cached_property
    def with_flops(self) -> int:
        """The models whose share of FLOPs offloaded is known."""
        return sum(model.flops_offloaded is not None for model in self.models)

    @cached_property
    def flops_offloaded(self) -> float | None:
        """The mean of those shares."""
        shares = (model.flops_offloaded or 0 for model in self.models)
        return fsum(shares) / self.with_flops if self.with_flops else None

    def with_partitions(self, of_blocked: Mapping[str, Partitions]) -> "Check":
        whole = Partitions(1, 0)
        models = (replace(m, partitions=whole if m.covered else of_blocked.get(m.name)) for m in self.models)
        return replace(self, models=tuple(models))

    @property
    def blocked(self) -> list[ModelCheck]:
        """Those that lack the fewest units come first."""
        return sorted((m for m in self.models if not m.covered), key=lambda model: len(model.missing_units))

    @property
    def with_caveats(self) -> int:
        return sum(model.covered and bool(model.caveats) for model in self.models)

    @property
    def only_untested(self) -> int:
        """The models that are blocked only by uses which a measurement did not reach."""
        return sum(not m.covered and all(blocker.untested for blocker in m.blockers) for m in self.models)

    @property
    def through_constant(self) -> int:
        """The models that are covered only because `Constant` is taken to need no kernel."""
        return sum(model.covered and model.assumes_constant for model in self.models)

    @property
    def unchecked(self) -> dict[Kind, int]:
        """The models in which something that the profile limits is unknown."""
        return dict(sorted(Counter(kind for model in self.models for kind in model.unchecked).items()))

    @property
    def unlimited(self) -> list[Kind]:
        """What the profile says nothing about, for any operator."""
        variants = [variant for support in self.profile.ops.values() for variant in support.variants]
        limited = {constraint.kind for variant in variants for constraint in variant.constraints}
        if self.profile.opsets or any(variant.versions or variant.opsets for variant in variants):
            limited.add(VERSION)
        if self.profile.asks_runtime:
            limited.add(Attributes.kind)
        return [kind for kind in (VERSION, TYPE, Attributes.kind) if kind not in limited]

    @property
    def caveats(self) -> list[tuple[Caveat, int]]:
        """The restrictions that covered models meet, each with the number of those models, most first."""
        counts = Counter(caveat for model in self.models if model.covered for caveat in model.caveats)
        return sorted(counts.items(), key=lambda item: (-item[1], item[0]))

    @cached_property
    def ranking(self) -> tuple[BlockerCount, ...]:
        first: dict[str, Blocker] = {}
        alone, models, nodes = Counter[str](), Counter[str](), Counter[str]()
        for model in self.models:
            models.update(names := model.missing_units)
            if len(names) == 1:
                alone.update(names)
            for one in model.blocked_nodes:
                first.setdefault(name := one.blocker.unit.name, one.blocker)
                nodes[name] += one.nodes
        order = sorted(first, key=lambda name: (-alone[name], -models[name], name))
        return tuple(BlockerCount(first[name], alone[name], models[name], nodes[name]) for name in order)


def check_census(
    census: Census, profile: Profile, strict: bool = False, rewriting: Rewriting = NO_REWRITING
) -> Check:
    judged, rewriting = matched(profile, rewriting)
    uses = {occurrence.use for model in census.models for occurrence in model.occurrences}
    in_place_of = replacer(rewriting, partial(supports, judged, strict=strict))
    verdicts = {
        use: (
            judge_replaced(judged, use, in_place_of(use), strict),
            is_removed(judged, rewriting, use, strict),
        )
        for use in uses
    }
    assumed = is_assumed(judged, "Constant")
    models = tuple(_check_model(model, verdicts, assumed) for model in census.models)
    lowered = {way for use in uses for way in in_place_of(use).lowered if not supports(judged, use, strict)}
    blocked = frozenset(use for use, (verdict, _) in verdicts.items() if verdict.blockers)
    removed = frozenset(use for use, (_, is_gone) in verdicts.items() if is_gone)
    return Check(profile, models, strict, blocked, tuple(sorted(lowered)), removed)


def _check_model(
    model: Model, verdicts: dict[Use, tuple[Verdict, bool]], constant_assumed: bool
) -> ModelCheck:
    blocked: defaultdict[tuple[str, Unit], list[tuple[Blocker, int, str]]] = defaultdict(list)
    caveats: set[Caveat] = set()
    unchecked: set[Kind] = set()
    total = supported = offloaded = on_cpu = unknown = 0
    for use, nodes, place, flops, *_ in model.occurrences:
        verdict, is_gone = verdicts[use]
        if is_gone:
            pass
        elif flops is None:
            unknown += nodes
        elif verdict.blockers:
            on_cpu += flops
        else:
            offloaded += flops
        total += nodes
        supported += 0 if verdict.blockers else nodes
        caveats.update(verdict.caveats)
        unchecked.update(verdict.unchecked)
        for blocker in verdict.blockers:
            blocked[use.op, blocker.unit].append((blocker, nodes, place))
    has_costs = any(occurrence.flops is not None for occurrence in model.occurrences)
    return ModelCheck(
        model.name,
        tuple(_blocked_nodes(blocked[key]) for key in sorted(blocked)),
        tuple(sorted(caveats)),
        frozenset(unchecked),
        total,
        supported,
        constant_assumed and any(occurrence.use.op == "Constant" for occurrence in model.occurrences),
        Flops(offloaded, on_cpu, unknown) if has_costs else None,
    )


def _blocked_nodes(same: Sequence[tuple[Blocker, int, str]]) -> BlockedNodes:
    places = tuple(dict.fromkeys(place for _, _, place in same if place))
    return BlockedNodes(same[0][0], sum(nodes for _, nodes, _ in same), places)
