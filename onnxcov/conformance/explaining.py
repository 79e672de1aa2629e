"""The narrowest limits that tell an operator's passes from its failures.

Each variant starts from one pass, with the versions and types that passed, and takes on one limit at a time
until it admits no failure. Of the limits that the pass keeps, it takes the one that best parts the two sides.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from onnx.defs import OpSchema

from onnxcov.census.attributes import default_of
from onnxcov.census.implied import implied_values
from onnxcov.census.records import BROADCASTING, OMITTED, Use
from onnxcov.operators.schemas import all_schemas, find_schema
from onnxcov.profiles.constraints.allowed import Allowed
from onnxcov.profiles.constraints.base import Constraint
from onnxcov.profiles.constraints.graph import Absent, ConstantInputs, EvenBranches, OutsideQdq
from onnxcov.profiles.constraints.operands import axis_mistake
from onnxcov.profiles.constraints.shapes import DATA, Axis, Broadcasts, Ranks, SizeLimit, Sizes, StaticShapes
from onnxcov.profiles.constraints.values import Attributes, OperandTypes, Types, Values
from onnxcov.profiles.spans import Span, merged
from onnxcov.profiles.variant import Variant

MOST_RANK = 8
MOST_LIMITS = 12
MOST_OPERANDS = 12
_BY_NAME = (Attributes, Values, Ranks, OperandTypes)
_OPTION = OpSchema.FormalParameterOption


def explain(passed: Sequence[Use], failed: Sequence[Use]) -> list[Variant]:
    """No variant admits a failure. A pass that no limit tells from a failure shares its fate."""
    variants: list[Variant] = []
    widest, waiting = tried_on(passed), list(passed)
    while waiting:
        seed, variant, against = waiting[0], widest, [use for use in failed if widest.admits(use)]
        kept = waiting
        for _ in range(MOST_LIMITS if against else 0):
            # Each version here has passed, so it seldom explains a failure. Nearly any has a size of its own.
            tiers = (
                _options(variant, seed, kept, against),
                _without_versions(variant, _to_leave_out("version", seed, kept, against)),
                _size_limits(variant, against),
            )
            if not (narrower := next(filter(None, (_best(t, seed, kept, against) for t in tiers)), None)):
                break
            variant = narrower
            kept, against = ([use for use in side if variant.admits(use)] for side in (waiting, failed))
            if not against:
                break
        variants += [variant] * (not against)
        waiting = [use for use in waiting[1:] if against or not variant.admits(use)]
    # Of variants that are as near, the first names the blocker, and a size is the narrower cause.
    return sorted(variants, key=lambda variant: not variant.get(Sizes))


def tried_on(uses: Sequence[Use]) -> Variant:
    """The versions and types of these uses, in any combination."""
    versions = merged(Span(use.version, use.version) for use in uses if use.version)
    opsets = merged(Span(use.opset, use.opset) for use in uses if use.opset and not use.version)
    types = sorted({use.dtype or "" for use in uses})
    if "." not in uses[0].op and uses[0].op not in all_schemas():  # no opset defines it, so none changes it
        opsets = ()
    return Variant(
        versions=tuple(versions) if not opsets else (),
        opsets=tuple(opsets) if not versions else (),
        constraints=(Types(tuple(types) if all(types) else ()),),
    )


def _best(
    options: Iterable[Variant], seed: Use, passed: Sequence[Use], failed: Sequence[Use]
) -> Variant | None:
    scored = [(_gain(option, passed, failed), option) for option in options if option.admits(seed)]
    gain, best = max(scored, key=lambda each: each[0], default=(0.0, None))
    return best if gain > 0 else None


def _gain(variant: Variant, passed: Sequence[Use], failed: Sequence[Use]) -> float:
    """Above 0 if it rules out any failure; the more passes it keeps, the better."""
    kept, left = sum(map(variant.admits, passed)), sum(map(variant.admits, failed))
    if left == len(failed):
        return 0.0
    purity = math.log(kept / (kept + left)) - math.log(len(passed) / (len(passed) + len(failed)))
    return kept * purity if purity > 0 else 1e-9 * kept


def _options(variant: Variant, seed: Use, passed: Sequence[Use], failed: Sequence[Use]) -> Iterator[Variant]:
    """Where two are as good, the earlier is taken: those that real backends state most often come first."""
    yield from map(variant.limited, (OutsideQdq(), StaticShapes(), EvenBranches()))
    if types := variant.get(Types):
        for out in _to_leave_out("dtype", seed, passed, failed):
            yield variant.limited(Types(tuple(name for name in types.allowed if name not in out)))
    yield from (_with(variant, each) for each in _operand_limits(seed, passed, failed))
    yield from (_with(variant, each) for each in _value_limits(seed, passed, failed))


def _to_leave_out(field: str, seed: Use, passed: Sequence[Use], failed: Sequence[Use]) -> list[set[Any]]:
    """The types or versions that failed; and all but the seed's."""
    return [{getattr(use, field) for use in side} - {getattr(seed, field)} for side in (failed, passed)]


def _without_versions(variant: Variant, choices: Iterable[set[Any]]) -> Iterator[Variant]:
    numbers = [n for span in variant.versions for n in range(span.low, (span.high or 0) + 1)]
    for out in choices if numbers else ():
        yield replace(variant, versions=tuple(merged(Span(n, n) for n in numbers if n not in out)))


def _size_limits(variant: Variant, failed: Sequence[Use]) -> Iterator[Variant]:
    """Upper bounds only: a case may be smaller than the node that it was cut from."""
    largest = {max(filter(None, shape), default=0) for use in failed for shape in use.sizes or () if shape}
    for size in sorted(largest - {0, 1}, reverse=True):
        yield _with(variant, Sizes((SizeLimit(spans=(Span(1, size - 1),)),)))


def _with(variant: Variant, new: Constraint) -> Variant:
    """With this limit, beside those of its kind that are about other operands or attributes."""
    old = variant.get(type(new))
    if isinstance(new, ConstantInputs | Absent) and isinstance(old, ConstantInputs | Absent):
        new = replace(new, names=tuple(dict.fromkeys((*old.names, *new.names))))
    elif isinstance(new, _BY_NAME) and isinstance(old, _BY_NAME):
        both: dict[str, Any] = {**old.allowed, **new.allowed}
        new = type(new)(both)
    return variant.limited(new)


def _operands(uses: Iterable[Use], side: str) -> list[tuple[int, str]]:
    """Each place that some use has, by its name in the specification where that is its own."""
    uses = list(uses)
    most = min(max(len(getattr(use, f"{side}s") or ()) for use in uses), MOST_OPERANDS)
    schemas = [find_schema(use.op, use.opset) for use in {use.version: use for use in uses}.values()]

    def name(place: int) -> str:
        formals: list[list[OpSchema.FormalParameter]] = [
            getattr(schema, f"{side}s")[place : place + 1] if schema else [] for schema in schemas
        ]
        names = {
            f[0].name if f and f[0].option != _OPTION.Variadic and f[0].name != DATA else "" for f in formals
        }
        return names.pop() if len(names) == 1 and all(names) else f"{side} {place}"

    return [(place, name(place)) for place in range(most)]


def _at(uses: Iterable[Use], field: str, place: int) -> set[Any]:
    return {fact for use in uses for fact in (getattr(use, field) or ())[place : place + 1]} - {None, OMITTED}


def _operand_limits(seed: Use, passed: Sequence[Use], failed: Sequence[Use]) -> Iterator[Constraint]:
    inputs, outputs = (_operands((*passed, *failed), side) for side in ("input", "output"))
    yield from (ConstantInputs((name,)) for _, name in reversed(inputs))
    if seed.axes and not axis_mistake(seed.op):
        yield Axis(Allowed((-1,)))
    yield from _rank_limits(DATA, 0, seed, passed, failed)
    yield from (Absent((name,)) for _, name in (*outputs[1:], *inputs[1:]) if _is_optional(seed, name))
    for field, operands in (("inputs", inputs), ("outputs", outputs)):
        for place, name in operands:
            good, own = _at(passed, field, place), _at([seed], field, place)
            yield OperandTypes({name: tuple(sorted(good))} if good else {})
            yield OperandTypes({name: tuple(sorted(own | good - _at(failed, field, place)))} if own else {})
    yield from (Broadcasts(level) for level in reversed(BROADCASTING[:-1]))
    for place, name in inputs:
        yield from _rank_limits(name, place, seed, passed, failed)


def _is_optional(use: Use, name: str) -> bool:
    schema = find_schema(use.op, use.opset)
    formals = (*schema.inputs, *schema.outputs) if schema else ()
    return not any(formal.name == name and formal.option == _OPTION.Single for formal in formals)


def _rank_limits(
    name: str, place: int, seed: Use, passed: Sequence[Use], failed: Sequence[Use]
) -> Iterator[Ranks]:
    bad = _at(failed, "ranks", place)
    for out in (bad - _at(passed, "ranks", place), bad - _at([seed], "ranks", place)):
        yield Ranks(
            {name: tuple(merged(Span(rank, rank) for rank in range(MOST_RANK + 1) if rank not in out))}
        )


def _value_limits(seed: Use, passed: Sequence[Use], failed: Sequence[Use]) -> Iterator[Constraint]:
    def values(uses: Iterable[Use], name: str) -> set[Any]:
        def of(use: Use) -> object:
            given = {**implied_values(use), **dict(use.attributes or ())}
            return given.get(name, default_of(use.op, use.opset, name))

        return set(map(of, uses)) - {None}

    def anything_but(bad: set[Any], *goods: set[Any]) -> Iterator[Allowed]:
        yield from (Allowed(tuple(sorted(bad - good, key=repr)), "not") for good in goods if bad - good)

    if not axis_mistake(seed.op):
        axes = ({axis for use in side for axis in use.axes or ()} for side in (failed, passed, [seed]))
        yield from map(Axis, anything_but(*axes))
    for name in sorted({name for use in (*passed, *failed) for name, _ in use.attributes or ()}):
        own = values([seed], name)
        limits = [Allowed(), *anything_but(values(failed, name), values(passed, name), own)]
        yield from (Attributes({name: allowed}) for allowed in limits)
    yield Sizes((SizeLimit(spans=(Span(1, None),)),))
    for place, name in _operands((*passed, *failed), "input")[1:]:
        if _at(failed, "constants", place) - {"constant"}:
            continue  # a limit on values would get the credit for ruling out a variable input
        bad, good, own = (_at(side, "values", place) for side in (failed, passed, [seed]))
        numbers = {
            v
            for v in bad
            if v != () and not any(isinstance(n, str) for n in (v if isinstance(v, tuple) else (v,)))
        }
        yield from (Values({name: allowed}) for allowed in anything_but(numbers, good, own))
