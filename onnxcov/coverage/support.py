"""The support policy: whether a profile supports a use, and if not, every unit that is missing.

What the census does not know never blocks, and is named as unchecked.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from onnxcov.base.wording import some_of
from onnxcov.census.records import QDQ, Call, Use
from onnxcov.operators.names import split_operator
from onnxcov.profiles.constraints.graph import VARIABLE, Refuses
from onnxcov.profiles.constraints.values import Attributes
from onnxcov.profiles.front_end import NO_FRONT_END
from onnxcov.profiles.profile import UNSUPPORTED, UNTESTED, Profile
from onnxcov.profiles.spans import merged, spans_text
from onnxcov.profiles.units import ANY, OPERATOR, OPSET, RESTRICTION, TYPE, VERSION, Kind, Unit
from onnxcov.profiles.variant import Variant

UNSPECIFIED = "restricted; the profile's source says how"
NOT_TRIED = "not confirmed: the runtime crashed or hung in a trial"


class Blocker(NamedTuple):
    unit: Unit
    """The piece of work that removes it."""
    use: Use
    detail: str
    """What is missing, in words."""
    untested: bool = False
    """A measurement did not reach the use, so the backend may yet run it."""

    @property
    def reason(self) -> str:
        return (VERSION if self.unit.kind == OPSET else self.unit.kind).name


class Caveat(NamedTuple):
    op: str
    text: str


class Verdict(NamedTuple):
    blockers: tuple[Blocker, ...] = ()
    caveats: tuple[Caveat, ...] = ()
    unchecked: frozenset[Kind] = frozenset()
    """What the profile limits but the census does not know."""

    @property
    def severity(self) -> tuple[int, int, int]:
        """For choosing the variant that is nearest to supporting a use."""
        return len(self.blockers), len(self.caveats), len(self.unchecked)


@lru_cache(maxsize=1 << 18)
def judge(profile: Profile, use: Use, strict: bool = False) -> Verdict:
    """On the use as the backend's loader leaves it. With `strict`, restrictions in words block as well."""
    loaded, unchecked = load(profile, use, strict)
    verdict = _judge(profile, _variants_for(profile, loaded), loaded, strict) if loaded else Verdict()
    return verdict._replace(unchecked=verdict.unchecked | unchecked) if unchecked else verdict


@lru_cache(maxsize=1 << 18)
def load(profile: Profile, use: Use, strict: bool) -> tuple[Use | None, frozenset[Kind]]:
    """What a kernel is looked up for, or None if the node needs none; and what had to be assumed for that."""
    front_end, sure = profile.front_end, frozenset[Kind]()
    use = use.with_fixed_sizes if front_end.folds == "static" else use
    if front_end.calls_kernels and use.calls and _has_kernels(profile, use.calls):
        use = use._replace(file_forms=tuple(f for f in use.file_forms or () if f != "local_functions"))
    if front_end.removes(use) or (profile.qdq and use.pattern == QDQ):
        return None, sure
    if not (profile.qdq or front_end != NO_FRONT_END):
        return use, sure

    def runs(form: Use) -> bool:
        return not _judge(profile, _variants_for(profile, form), form, strict).blockers

    if use.pattern in front_end.patterns and runs(fused := _fused(profile, use)):
        return fused, sure
    # A group runs in floats only on a backend that can quantise and dequantise around it.
    forms = [use.in_quantized_types] if profile.qdq and use.quantized else []
    forms += [use, front_end.cast(use)] * (not forms or profile.supports("DequantizeLinear"))
    if form := next(filter(runs, forms), None):
        return form, sure
    if front_end.may_fold(use):
        return None, frozenset([VARIABLE])
    if (
        profile.qdq
        and use.quantized is None
        and runs(untyped := use._replace(dtype=None, inputs=None, outputs=None))
    ):
        return untyped, sure
    return forms[0], sure


def _has_kernels(profile: Profile, calls: Iterable[Call]) -> bool:
    uses = (Use(op, inputs=inputs, outputs=outputs) for op, inputs, outputs in calls)
    return all(any(v.admits(use) for v in profile.ops.get(use.op, UNSUPPORTED).variants) for use in uses)


def supports(profile: Profile, use: Use, strict: bool = False) -> bool:
    return not judge(profile, use, strict).blockers


def ways_to_run(profile: Profile, use: Use, strict: bool) -> tuple[Verdict, tuple[Use, ...] | None]:
    """The verdict on the use's own kernel and, if for want of that a function body runs, the body's uses."""
    loaded = load(profile, use, strict)[0]
    variants = _variants_for(profile, loaded) if loaded else ()
    if not loaded or not (bodies := [replace(v, through_body=False) for v in variants if v.through_body]):
        return judge(profile, use, strict), None
    kernel = _judge(profile, [variant for variant in variants if not variant.through_body], loaded, strict)
    if not _of_operators(kernel.blockers) or _of_operators(_judge(profile, bodies, loaded, strict).blockers):
        return kernel, None
    from onnxcov.profiles.bodies import body_uses

    return kernel, body_uses(loaded.without_sizes) or ()  # a body that cannot be built never blocks


def is_assumed(profile: Profile, op: str) -> bool:
    """Whether the operator counts as supported though the profile does not list it so."""
    return profile.supports(op) and not profile.ops.get(op, UNSUPPORTED).variants


def _variants_for(profile: Profile, use: Use) -> Sequence[Variant]:
    variants = profile.ops.get(use.op, UNSUPPORTED).variants
    if profile.front_end.may_expand(use.op) and not any(variant.through_body for variant in variants):
        from onnxcov.profiles.bodies import is_expandable

        return (*variants, Variant(through_body=True)) if is_expandable(use.op, use.opset) else variants
    return variants


def _fused(profile: Profile, use: Use) -> Use:
    """The operator that its pattern becomes, in whichever domain the profile has it, on the same data."""
    op = next((op for op in profile.ops if split_operator(op)[1] == use.pattern), use.pattern or "")
    data = (use.dtype,)
    shapes = (use.output_sizes or (None,))[:1]
    ranks = (None if shapes[0] is None else len(shapes[0]),)
    return Use(
        op,
        None,
        None,
        use.dtype,
        data,
        data,
        (),
        ranks,
        dynamic=use.dynamic,
        sizes=shapes,
        output_sizes=shapes,
    )


def _judge(profile: Profile, variants: Sequence[Variant], use: Use, strict: bool) -> Verdict:
    if is_assumed(profile, use.op):
        verdict = Verdict()
    elif variants:
        verdict = _judge_variants(profile, variants, use)
        if profile.asks_runtime and not verdict.blockers:
            verdict = _as_tried(verdict, use)
    else:
        detail = "listed as unsupported" if use.op in profile.ops else "not listed"
        verdict = Verdict((Blocker(Unit(use.op), use, detail),))
    blockers, caveats, unchecked = verdict
    if blockers and ((untested := _is_untested(profile, use)) or profile.measured):
        blockers = tuple(_as_measured(blocker, untested) for blocker in blockers)
    domain = split_operator(use.op)[0]
    is_read = use.inputs is not None and use.fold is not None  # from a file, so its imports are known
    if (cap := profile.opsets.get(domain)) and use.opset is None and is_read:
        blockers += (Blocker(Unit("", OPSET, domain, 0), use, f"it imports none; the backend loads {cap}"),)
    elif cap and use.opset is None:
        unchecked |= {VERSION}
    elif cap and use.opset is not None and not cap.holds(use.opset):
        blockers += (Blocker(Unit("", OPSET, domain, use.opset), use, f"the backend loads opsets {cap}"),)
    if strict:
        blockers += tuple(Blocker(Unit(use.op, RESTRICTION), use, caveat.text) for caveat in caveats)
    blockers = tuple(blocker for blocker in blockers if blocker.unit not in profile.also)
    return Verdict(blockers, () if strict else caveats, unchecked)


def _as_tried(verdict: Verdict, use: Use) -> Verdict:
    from onnxcov.coverage.trials import ask, has_settings

    outcome, reason, attribute = ask(use)
    attributes = dict(use.attributes or ())
    if outcome == "refused":
        unit = Unit(use.op, RESTRICTION)
        if attribute in attributes:
            unit = Unit(use.op, Attributes.kind, attribute, attributes[attribute])
        return verdict._replace(blockers=(Blocker(unit, use, f"the runtime refuses it: {reason}"),))
    if outcome == "lost":
        return verdict._replace(caveats=(*verdict.caveats, Caveat(use.op, NOT_TRIED)))
    if outcome == "unknown" and use.op != "Constant" and has_settings(use):
        return verdict._replace(unchecked=verdict.unchecked | {Attributes.kind})
    return verdict


def _of_operators(blockers: Iterable[Blocker]) -> list[Blocker]:
    return [blocker for blocker in blockers if blocker.unit.kind != OPSET]


def _is_untested(profile: Profile, use: Use) -> bool:
    support = profile.ops.get(use.op, UNTESTED if profile.measured else UNSUPPORTED)
    if not profile.measured or not (support.variants or support.failed):
        return support.untested
    return not any(variant.admits(use) for variant in support.failed)


def _as_measured(blocker: Blocker, untested: bool) -> Blocker:
    untested = untested and blocker.unit.kind != Refuses.kind
    word = "untested" if untested else "failed"
    detail = word if blocker.unit.kind == OPERATOR else f"{word}; {blocker.detail}"
    return blocker._replace(detail=detail, untested=untested)


def _judge_variants(profile: Profile, variants: Sequence[Variant], use: Use) -> Verdict:
    fitting = [variant for variant in variants if variant.has_version_of(use)]
    # Where the version is missing, the other versions' kernels tell what else would be.
    kernels = [variant for variant in fitting or variants if not variant.through_body]
    nearest = min(kernels, key=lambda variant: _judge_limits(variant, (), use).severity, default=None)
    verdicts = [_judge_limits(nearest, kernels, use)] if nearest else []
    if all(verdict.blockers for verdict in verdicts):
        through_body = [_judge_body(profile, variant, use) for variant in fitting if variant.through_body]
        verdicts += [verdict for verdict in through_body if not verdict.blockers or not kernels]
    best = min(verdicts, key=lambda verdict: verdict.severity, default=Verdict())
    if not fitting:
        return best._replace(blockers=(_missing_version(variants, use), *best.blockers))
    if use.opset is None and all(variant.versions or variant.opsets for variant in variants):
        return best._replace(unchecked=best.unchecked | {VERSION})
    return best


def _missing_version(variants: Sequence[Variant], use: Use) -> Blocker:
    by_opset = [variant for variant in variants if replace(variant, opsets=()).has_version_of(use)]
    has = []
    if versions := merged(
        span for variant in variants if variant not in by_opset for span in variant.versions
    ):
        has.append(f"version {spans_text(versions)}")
    if opsets := merged(span for variant in by_opset for span in variant.opsets):
        has.append(f"opset {spans_text(opsets)}, not {use.opset}")
    return Blocker(
        Unit(use.op, VERSION, "", use.version or use.opset or 0), use, f"it has {' and '.join(has)}"
    )


def _judge_limits(variant: Variant, kernels: Sequence[Variant], use: Use) -> Verdict:
    """Blockers are explained only where `kernels` are given."""
    blockers, unchecked = dict[Unit, Blocker](), set()
    for constraint in variant.constraints:
        for violation in constraint.violations(use):
            if violation.value is None and use.is_step and constraint.kind != TYPE:
                unit = Unit(use.op, ANY, constraint.key)
                blockers[unit] = Blocker(unit, use, f"its {constraint.kind.plural} cannot be told beforehand")
            elif violation.value is None:
                unchecked.add(constraint.kind)
            elif (unit := Unit(use.op, constraint.kind, violation.subject, violation.value)) not in blockers:
                like = [its for kernel in kernels if (its := kernel.get(type(constraint)))]
                blockers[unit] = Blocker(unit, use, constraint.explain(violation, use, like) if like else "")
    caveats = () if variant.restriction is None else (Caveat(use.op, variant.restriction or UNSPECIFIED),)
    return Verdict(tuple(blockers.values()), caveats, frozenset(unchecked))


def _judge_body(profile: Profile, variant: Variant, use: Use) -> Verdict:
    """What the body lacks is charged to the operator that the model names."""
    from onnxcov.profiles.bodies import body_uses

    own = _judge_limits(variant, [variant], use)
    if (uses := body_uses(use.without_sizes)) is None:
        return own._replace(unchecked=own.unchecked | {TYPE})
    inner = [judge(profile, inner_use) for inner_use in uses]
    blockers = own.blockers
    if lacking := [blocker.unit for verdict in inner for blocker in _of_operators(verdict.blockers)]:
        only_types = all(unit.kind == TYPE for unit in lacking)
        unit = Unit(use.op, TYPE, "", use.dtype) if use.dtype and only_types else Unit(use.op)
        detail = f"its function body needs {some_of([unit.name for unit in dict.fromkeys(lacking)])}"
        blockers += (Blocker(unit, use, detail),)
    caveats = dict.fromkeys(caveat for verdict in (own, *inner) for caveat in verdict.caveats)
    return Verdict(blockers, tuple(caveats), own.unchecked.union(*(verdict.unchecked for verdict in inner)))
