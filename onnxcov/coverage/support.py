"""Whether a profile supports a use, and if not, everything that is missing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from onnxcov.base.wording import some_of
from onnxcov.census.records import Use
from onnxcov.operators.names import split_operator
from onnxcov.profiles import constraints as limits
from onnxcov.profiles.profile import UNSUPPORTED, UNTESTED, Profile, Variant, merged, spans_text
from onnxcov.profiles.units import Aspect, Blocker, Caveat, Verdict, value_text

__all__ = ["Blocker", "Caveat", "Verdict", "is_assumed", "judge"]

UNWORDED = "restricted; the profile's source says how"


@lru_cache(maxsize=1 << 18)
def judge(profile: Profile, use: Use) -> Verdict:
    """What the census does not know never blocks, and is named as unchecked."""
    if is_assumed(profile, use.op):
        verdict = Verdict()
    elif (support := profile.ops.get(use.op)) and support.variants:
        verdict = _judge_variants(profile, support.variants, use)
    else:
        verdict = Verdict(
            (Blocker(use.op, "operator", "listed as unsupported" if support else "not listed"),)
        )
    if verdict.blockers and _is_untested(profile, use):
        verdict = verdict._replace(blockers=tuple(map(_as_untested, verdict.blockers)))
    elif verdict.blockers and profile.measured:
        verdict = verdict._replace(blockers=tuple(map(_as_failed, verdict.blockers)))
    cap = profile.opsets.get(split_operator(use.op)[0])
    if cap and use.opset is None:
        return verdict._replace(unchecked=verdict.unchecked | {"version"})
    if cap and use.opset is not None and not cap.holds(use.opset):
        detail = f"the backend loads opsets {cap}"
        beyond = Blocker(use.op, "version", detail, use.version, use.opset, whole_opset=True)
        return verdict._replace(blockers=(*verdict.blockers, beyond))
    return verdict


def is_assumed(profile: Profile, op: str) -> bool:
    """Whether the operator counts as supported though the profile does not list it so."""
    return profile.supports(op) and not (op in profile.ops and profile.ops[op].variants)


def _is_untested(profile: Profile, use: Use) -> bool:
    support = profile.ops.get(use.op, UNTESTED if profile.measured else UNSUPPORTED)
    if not profile.measured or not (support.variants or support.failed):
        return support.untested
    return not any(
        limits.version_fits(variant, use) and not _judge_limits(variant, (), use).blockers
        for variant in support.failed
    )


def _as_failed(blocker: Blocker) -> Blocker:
    return blocker._replace(detail="failed" if blocker.reason == "operator" else f"failed; {blocker.detail}")


def _as_untested(blocker: Blocker) -> Blocker:
    detail = "untested" if blocker.reason == "operator" else f"untested; {blocker.detail}"
    return blocker._replace(detail=detail, untested=True)


def _judge_variants(profile: Profile, variants: Sequence[Variant], use: Use) -> Verdict:
    fitting = [variant for variant in variants if limits.version_fits(variant, use)]
    # Where the version is missing, the other versions' kernels tell what else would be.
    kernels = [variant for variant in fitting or variants if not variant.through_body]
    nearest = min(kernels, key=lambda variant: _distance(_judge_limits(variant, (), use)), default=None)
    verdicts = [_judge_limits(nearest, kernels, use)] if nearest else []
    if all(verdict.blockers for verdict in verdicts):
        through_body = [_judge_body(profile, variant, use) for variant in fitting if variant.through_body]
        verdicts += [verdict for verdict in through_body if not verdict.blockers or not kernels]
    best = min(verdicts, key=_distance, default=Verdict())
    if not fitting:
        return best._replace(blockers=(_missing_version(variants, use), *best.blockers))
    if use.opset is None and all(variant.versions or variant.opsets for variant in variants):
        return best._replace(unchecked=best.unchecked | {"version"})
    return best


def _distance(verdict: Verdict) -> tuple[int, int, int]:
    return len(verdict.blockers), len(verdict.caveats), len(verdict.unchecked)


def _missing_version(variants: Sequence[Variant], use: Use) -> Blocker:
    by_version: list[Variant] = []
    by_opset: list[Variant] = []
    for variant in variants:
        (by_opset if limits.version_fits(replace(variant, opsets=()), use) else by_version).append(variant)
    has = []
    if versions := merged(span for variant in by_version for span in variant.versions):
        has.append(f"version {spans_text(versions)}")
    if opsets := merged(span for variant in by_opset for span in variant.opsets):
        has.append(f"opset {spans_text(opsets)}, not {use.opset}")
    return Blocker(use.op, "version", f"it has {' and '.join(has)}", use.version, use.opset)


def _judge_limits(variant: Variant, siblings: Sequence[Variant], use: Use) -> Verdict:
    types, values = list(limits.type_misfits(variant, use)), list(limits.attribute_misfits(variant, use))
    unchecked: set[Aspect] = set()
    if any(misfit.found is None for misfit in types):
        unchecked.add("type")
    if any(misfit.found is None for misfit in values):
        unchecked.add("attribute")
    blockers = (*_type_blockers(types, siblings, use), *_attribute_blockers(values, variant, use))
    caveats = () if variant.restriction is None else (Caveat(use.op, variant.restriction or UNWORDED),)
    return Verdict(blockers, caveats, frozenset(unchecked))


def _type_blockers(misfits: list[limits.Misfit], siblings: Sequence[Variant], use: Use) -> Iterator[Blocker]:
    operands = {str(found): limit for limit, found in reversed(misfits) if found is not None}
    for dtype, operand in sorted(operands.items()):
        has = list(dict.fromkeys(name for v in siblings for name in limits.allowed_types(v, operand)))
        if dtype in has:
            detail = f"no kernel takes {some_of([name or '-' for name in use.inputs or ()])} together"
        else:
            detail = f"{operand or 'it'} takes {some_of(has, 12)}"
        yield Blocker(use.op, "type", detail, use.version, use.opset, dtype=dtype)


def _attribute_blockers(misfits: list[limits.Misfit], variant: Variant, use: Use) -> Iterator[Blocker]:
    for name, value in misfits:
        if value is not None:
            allowed = some_of([value_text(other) for other in variant.attributes[name]], 8)
            detail = f"{name} may be {f'{allowed} or ' if allowed else 'only '}its default"
            if name not in dict(use.attributes or ()):
                detail = f"{name} may be {allowed}; the node implies {value_text(value)}"
            yield Blocker(use.op, "attribute", detail, use.version, use.opset, attribute=name, value=value)


def _judge_body(profile: Profile, variant: Variant, use: Use) -> Verdict:
    """What the body lacks is charged to the operator that the model names."""
    from onnxcov.profiles.bodies import body_uses

    own = _judge_limits(variant, [variant], use)
    uses = body_uses(use)
    if uses is None:
        return own._replace(unchecked=own.unchecked | {"type"})
    inner = [judge(profile, inner_use) for inner_use in uses]
    lacking = [blocker for verdict in inner for blocker in verdict.blockers if not blocker.whole_opset]
    blockers = own.blockers
    if lacking:
        detail = f"its function body needs {some_of(list(dict.fromkeys(b.label for b in lacking)))}"
        if use.dtype and all(blocker.reason == "type" for blocker in lacking):
            blockers += (Blocker(use.op, "type", detail, use.version, use.opset, dtype=use.dtype),)
        else:
            blockers += (Blocker(use.op, "operator", detail),)
    caveats = dict.fromkeys(caveat for verdict in (own, *inner) for caveat in verdict.caveats)
    return Verdict(blockers, tuple(caveats), own.unchecked.union(*(verdict.unchecked for verdict in inner)))
