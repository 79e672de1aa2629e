"""A census against a profile: each model's verdict, and the blockers in order of the harm they do."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from onnxcov.census.records import Census, Model, Use
from onnxcov.coverage.rewritten import judge_replaced, replacer
from onnxcov.coverage.support import Blocker, Caveat, Verdict, is_assumed, supports
from onnxcov.profiles.constraints import Attributes
from onnxcov.profiles.profile import Profile
from onnxcov.profiles.units import TYPE, VERSION, Kind, Unit
from onnxcov.rewriting.records import AS_IT_IS, Lowered, Rewriting


class Placed(NamedTuple):
    """A blocker in one model."""

    blocker: Blocker
    nodes: int
    places: tuple[str, ...]
    """The first node of each use that it blocks, where the census knows it."""


@dataclass(frozen=True, slots=True)
class ModelCheck:
    name: str
    placed: tuple[Placed, ...]
    caveats: tuple[Caveat, ...]
    unchecked: frozenset[Kind]
    nodes: int
    supported_nodes: int
    assumes_constant: bool
    """It has `Constant` nodes, which the profile does not list as supported."""

    @property
    def covered(self) -> bool:
        return not self.placed

    @property
    def blockers(self) -> tuple[Blocker, ...]:
        return tuple(placed.blocker for placed in self.placed)

    @property
    def labels(self) -> list[str]:
        """The names of the units that would cover it."""
        return list(dict.fromkeys(placed.blocker.unit.name for placed in self.placed))


class Ranked(NamedTuple):
    blocker: Blocker
    """The first with its label."""
    alone: int
    """The models that nothing else holds back."""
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

    @property
    def total(self) -> int:
        return len(self.models)

    @cached_property
    def covered(self) -> int:
        return sum(model.covered for model in self.models)

    @property
    def with_caveats(self) -> int:
        return sum(model.covered and bool(model.caveats) for model in self.models)

    @property
    def only_untested(self) -> int:
        """The models that nothing holds back but uses which a measurement did not reach."""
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
        return [kind for kind in (VERSION, TYPE, Attributes.kind) if kind not in limited]

    @property
    def caveats(self) -> list[tuple[Caveat, int]]:
        """The restrictions that covered models meet, each with the number of those models, most first."""
        counts = Counter(caveat for model in self.models if model.covered for caveat in model.caveats)
        return sorted(counts.items(), key=lambda item: (-item[1], item[0]))

    @cached_property
    def ranking(self) -> tuple[Ranked, ...]:
        first: dict[str, Blocker] = {}
        alone, models, nodes = Counter[str](), Counter[str](), Counter[str]()
        for model in self.models:
            models.update(labels := model.labels)
            if len(labels) == 1:
                alone.update(labels)
            for placed in model.placed:
                first.setdefault(label := placed.blocker.unit.name, placed.blocker)
                nodes[label] += placed.nodes
        order = sorted(first, key=lambda label: (-alone[label], -models[label], label))
        return tuple(Ranked(first[label], alone[label], models[label], nodes[label]) for label in order)


def check_census(
    census: Census, profile: Profile, strict: bool = False, rewriting: Rewriting = AS_IT_IS
) -> Check:
    uses = {occurrence.use for model in census.models for occurrence in model.occurrences}
    in_place_of = replacer(rewriting, partial(supports, profile, strict=strict))
    verdicts = {use: judge_replaced(profile, use, in_place_of(use), strict) for use in uses}
    assumed = is_assumed(profile, "Constant")
    models = tuple(_check_model(model, verdicts, assumed) for model in census.models)
    lowered = {way for use in uses for way in in_place_of(use).lowered if not supports(profile, use, strict)}
    blocked = frozenset(use for use in uses if verdicts[use].blockers)
    return Check(profile, models, strict, blocked, tuple(sorted(lowered)))


def _check_model(model: Model, verdicts: dict[Use, Verdict], constant_assumed: bool) -> ModelCheck:
    blocked: defaultdict[tuple[str, Unit], list[tuple[Blocker, int, str]]] = defaultdict(list)
    caveats: set[Caveat] = set()
    unchecked: set[Kind] = set()
    total = supported = 0
    for use, nodes, place, *_ in model.occurrences:
        verdict = verdicts[use]
        total += nodes
        supported += 0 if verdict.blockers else nodes
        caveats.update(verdict.caveats)
        unchecked.update(verdict.unchecked)
        for blocker in verdict.blockers:
            blocked[use.op, blocker.unit].append((blocker, nodes, place))
    return ModelCheck(
        model.name,
        tuple(_placed(blocked[key]) for key in sorted(blocked)),
        tuple(sorted(caveats)),
        frozenset(unchecked),
        total,
        supported,
        constant_assumed and any(occurrence.use.op == "Constant" for occurrence in model.occurrences),
    )


def _placed(same: Sequence[tuple[Blocker, int, str]]) -> Placed:
    places = tuple(dict.fromkeys(place for _, _, place in same if place))
    return Placed(same[0][0], sum(nodes for _, nodes, _ in same), places)
