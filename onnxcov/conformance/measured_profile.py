"""What passed, as a profile. It never supports a use that has a case which did not pass."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from onnxcov.base.privacy import public_text
from onnxcov.census.implied import implied_values
from onnxcov.census.records import OMITTED, AttributeValue, Use
from onnxcov.conformance.measuring import Measurement
from onnxcov.conformance.records import Status
from onnxcov.operators.schemas import find_schema
from onnxcov.profiles.constraints.allowed import Allowed
from onnxcov.profiles.constraints.values import Attributes, OperandTypes, Types
from onnxcov.profiles.profile import UNTESTED, Profile, Support
from onnxcov.profiles.reader import constants_free_by_default
from onnxcov.profiles.spans import Span
from onnxcov.profiles.variant import Variant
from onnxcov.testcases.records import Suite

INNER_AXIS = "passed only where axis is the last dimension"
NO_SCHEMA = "has no schema, so attributes that no case set may exist, and are untested"


def measured_profile(suite: Suite, measured: Measurement) -> Profile:
    statuses: defaultdict[str, defaultdict[Use, set[Status]]] = defaultdict(lambda: defaultdict(set))
    doubts = defaultdict(list)
    for case, result in zip(suite.cases, measured.results, strict=True):
        if case.varied and result.status != "passed":
            doubts[case.use.op].append(case.use)
        elif (
            not case.varied and not result.weak
        ):  # which speaks neither for its use nor against others like it
            statuses[case.use.op][case.use].add(result.status)
    ops = dict.fromkeys([*(count.op for count in suite.untested), *(c.use.op for c in suite.cases)], UNTESTED)
    ops |= {op: _support(uses, doubts[op]) for op, uses in statuses.items()}
    name = measured.target.name
    return Profile(
        name,
        ops,
        title=f"{name} {measured.version}".strip() + ", as measured",
        source=f"onnxcov conform, on {len(suite.cases):,} cases from {public_text(suite.title)}",
        free_constants=constants_free_by_default(ops),
        measured=True,
    )


def _support(uses: Mapping[Use, set[Status]], doubts: Sequence[Use]) -> Support:
    """`doubts` passed as the corpus has them, but not when they were varied."""
    passed = [use for use, statuses in uses.items() if statuses - {"unjudged"} == {"passed"}]
    failed = [use for use, statuses in uses.items() if statuses - {"unjudged", "passed"}]
    barred = [use for use in uses if use not in passed]
    variants = []
    for kind in _by_kind(passed):
        if _admits(wide := _variant(kind, barred), barred):
            exact = (_variant([use], barred) for use in kind)
            variants += [variant for variant in exact if not _admits(variant, barred)]
            # These cannot be told from a use that failed, so they share its fate.
            failed += [use for use in kind if failed and not any(_admits(v, [use]) for v in variants)]
        else:
            variants.append(wide)
    if not variants and not failed:
        return UNTESTED
    variants = [replace(v, restriction=INNER_AXIS) if _admits(v, doubts) else v for v in variants]
    faults = [
        replace(_variant(kind, ()), restriction=None).limited(Attributes({})) for kind in _by_kind(failed)
    ]
    return Support(_joined(variants), failed=_joined(faults))


def _by_kind(uses: Iterable[Use]) -> list[list[Use]]:
    """Those of one version and the same types, that leave out the same attributes of unknown value."""
    kinds = defaultdict(list)
    for use in uses:
        unknown = tuple(name for name, value in implied_values(use).items() if value is None)
        types = use.dtype or "", tuple(_other_types(use).items())
        kinds[use.version or use.opset or 0, types, unknown].append(use)
    return [kinds[key] for key in sorted(kinds)]


def _variant(uses: Sequence[Use], barred: Sequence[Use]) -> Variant:
    """Each attribute may have the values that were tried, and no other."""
    first = uses[0]
    schema = find_schema(first.op, first.opset)
    tried: dict[str, dict[AttributeValue, None]] = {
        name: {} for name in (schema.attributes if schema else ())
    }
    tried |= {name: {} for use in barred if use.version == first.version for name, _ in use.attributes or ()}
    for use in uses:
        implied = [(name, value) for name, value in implied_values(use).items() if name in tried]
        for name, value in (*(use.attributes or ()), *implied):
            if value is not None:
                tried.setdefault(name, {})[value] = None
    attributes = {
        name: Allowed(tuple(sorted(values, key=repr)))
        for name, values in sorted(tried.items())
        if not (values and first.op == "Constant")  # whose attribute is its data
    }
    return Variant(
        versions=(Span(first.version, first.version),) if first.version else (),
        opsets=(Span(first.opset, first.opset),) if first.opset and not first.version else (),
        constraints=(
            Types((first.dtype,) if first.dtype else ()),
            OperandTypes({operand: (name,) for operand, name in _other_types(first).items()}),
            Attributes(attributes),
        ),
        restriction=None if schema else NO_SCHEMA,
    )


def _other_types(use: Use) -> dict[str, str]:
    """The types of the operands that have a choice which the working type does not settle."""
    schema = find_schema(use.op, use.opset)
    found: dict[str, str] = {}
    for side, formals, names in (
        ("input", schema and schema.inputs, use.inputs),
        ("output", schema and schema.outputs, use.outputs),
    ):
        for index, name in enumerate(names or ()):
            formal = formals[min(index, len(formals) - 1)] if formals else None
            if name is None or name == OMITTED:
                continue
            if not formal:
                found[f"{side} {index}"] = name
            elif formal.is_homogeneous and len(formal.types) > 1:
                found.setdefault(formal.type_str, name)
    working = next((operand for operand, name in found.items() if name == use.dtype), None)
    return {operand: name for operand, name in found.items() if operand != working}


def _joined(variants: Iterable[Variant]) -> tuple[Variant, ...]:
    """Those that differ only in their type become one."""
    joined: dict[str, Variant] = {}
    for variant in variants:
        key = repr(variant.limited(Types(("any",) if variant.get(Types) else ())))
        both = (each.get(Types) or Types() for each in (variant, joined.get(key, variant)))
        joined[key] = variant.limited(
            Types(tuple(sorted({name for types in both for name in types.allowed})))
        )
    return tuple(joined.values())


def _admits(variant: Variant, uses: Iterable[Use]) -> bool:
    return any(map(variant.admits, uses))
