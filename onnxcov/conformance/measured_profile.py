"""What passed, as a profile. A case that did not pass rules out a node, `Constant` and rounding aside."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from onnxcov.base.privacy import public_text
from onnxcov.base.wording import counted, some_of
from onnxcov.census.records import FILE_FORMS, Use
from onnxcov.conformance.explaining import explain, tried_on
from onnxcov.conformance.measuring import CaseResult, Measurement
from onnxcov.conformance.probing import Probed
from onnxcov.operators.catalogue import newest_opset
from onnxcov.operators.schemas import all_schemas
from onnxcov.profiles.constraints.graph import Refuses
from onnxcov.profiles.front_end import FrontEnd
from onnxcov.profiles.profile import UNTESTED, Profile, Support
from onnxcov.profiles.reader import constants_free_by_default
from onnxcov.profiles.spans import Span
from onnxcov.testcases.graph_probes import IDLE_FUNCTION, NO_OPSET, PLAIN
from onnxcov.testcases.records import Case, Suite

NO_SCHEMA = "has no schema, so attributes that no case set may exist, and are untested"
_FOLD_ON_ANY_DATA = ("Shape", "Size")

_Tried = tuple[Case, CaseResult]


@dataclass
class _Evidence:
    """On one operator. A weak or disputed case is on neither side, nor is one that `verify` would excuse."""

    passed: list[Use] = field(default_factory=list)
    failed: list[Use] = field(default_factory=list)


def measured_profile(suite: Suite, measured: Measurement, probed: Sequence[Probed] = ()) -> Profile:
    tried = [*zip(suite.cases, measured.results, strict=True)]
    tried += [(probe.case, result) for probe, result in probed if probe.asks == "kernel"]
    single = _evidence((case, result) for case, result in tried if not case.use.quantized and not case.inner)
    alone = {op: _support(its) for op, its in single.items()}
    if not (qdq := _needs_groups(tried, alone)):
        # Such a failure is the part's, and says nothing of the operator around it.
        tried = [(c, r) for c, r in tried if r.status == "passed" or not _has_failing_part(alone, c)]
    evidence = _evidence(tried, qdq)
    ops = dict.fromkeys([*(count.op for count in suite.untested), *(c.use.op for c in suite.cases)], UNTESTED)
    ops |= {op: alone[op] if its == single.get(op) else _support(its) for op, its in evidence.items()}
    for probe, result in probed:
        if probe.asks == "fusion" and result.status not in ("passed", "unjudged") and not result.rounding:
            ops |= _with_bad_fusion(ops, probe.case)
    refused = Refuses(tuple(form for form in FILE_FORMS if _is_refused(probed, form)))
    ops = {
        op: replace(its, variants=tuple(v.limited(refused) for v in its.variants)) for op, its in ops.items()
    }
    name = measured.target.name
    probes = f" and {counted(len(probed), 'probe')}" * bool(probed)
    return Profile(
        name,
        ops,
        title=f"{name} {measured.version}".strip() + ", as measured",
        source=f"onnxcov conform, on {len(suite.cases):,} cases from {public_text(suite.title)}{probes}",
        free_constants=constants_free_by_default(ops),
        measured=True,
        qdq=qdq,
        opsets={"": Span(1, newest_opset(""))} if _is_refused(probed, NO_OPSET) else {},
        front_end=_front_end(evidence, probed),
    )


def _evidence(tried: Iterable[_Tried], qdq: bool = False) -> dict[str, _Evidence]:
    """With `qdq`, a QDQ group also passes or fails in its quantised types."""
    evidence = defaultdict[str, _Evidence](_Evidence)
    for case, result in tried:
        use, its = case.use, evidence[case.use.op]
        forms = [use, use.in_quantized_types] if use.quantized and qdq else [use]
        if result.status == "passed":
            its.passed += [use._replace(quantized=()), *forms] if use.quantized else forms
        elif result.status != "unjudged" and not result.rounding:
            its.failed += forms
    if constant := evidence.get("Constant"):
        # Its case makes it an output. As an operand, its value is tested with the node that reads it.
        loads = {(use.dtype, use.attributes) for use in constant.passed}
        constant.failed = [u for u in constant.failed if (u.dtype, u.attributes) not in loads]
    return dict(evidence)


def _needs_groups(tried: Iterable[_Tried], alone: Mapping[str, Support]) -> bool:
    """Whether a QDQ group passed though its nodes do not run one by one."""
    return any(
        result.status == "passed"
        and case.use.quantized
        and (_fails(alone, case.use._replace(quantized=())) or _has_failing_part(alone, case))
        for case, result in tried
    )


def _fails(ops: Mapping[str, Support], use: Use) -> bool:
    """Whether it is ruled out by a failure, and not just untested."""
    support = ops.get(use.op, UNTESTED)
    return any(v.admits(use) for v in support.failed) and not any(v.admits(use) for v in support.variants)


def _has_failing_part(alone: Mapping[str, Support], case: Case) -> bool:
    """Whether a node in its subgraphs fails alone too, or the `DequantizeLinear` of its QDQ group."""
    types = {*(case.use.quantized or ())} - {*(case.use.inputs or ()), *(case.use.outputs or ())}
    parts = [Use("DequantizeLinear", dtype=name) for name in types]
    return any(_fails(alone, use) for use in (*parts, *(use for use in case.inner if use.fold == "never")))


def _support(evidence: _Evidence) -> Support:
    passed, failed = (list(dict.fromkeys(side)) for side in (evidence.passed, evidence.failed))
    if not passed and not failed:
        return UNTESTED
    variants = explain(passed, failed) if passed else []
    if passed and passed[0].version is None:
        variants = [replace(variant, restriction=NO_SCHEMA) for variant in variants]
    by_version = defaultdict(list)
    for use in failed:
        by_version[use.version or use.opset or 0].append(use)
    faults = tuple(tried_on(by_version[version]) for version in sorted(by_version))
    return Support(tuple(variants), note=_what_was_tried(evidence) if variants else "", failed=faults)


def _what_was_tried(evidence: _Evidence) -> str:
    ranks = sorted({use.ranks[0] for use in evidence.passed if use.ranks and use.ranks[0] is not None})
    names = sorted({name for use in evidence.passed for name, _ in use.attributes or ()})
    words = f"measured: {len(evidence.passed)} passed" + f" at rank {some_of([*map(str, ranks)], 9)}" * bool(
        ranks
    )
    words += f", setting {some_of(names, 12)}" * bool(names) + f"; {len(evidence.failed)} failed" * bool(
        evidence.failed
    )
    return f"{words}; the rest is generalised"


def _with_bad_fusion(ops: Mapping[str, Support], chain: Case) -> dict[str, Support]:
    """A profile has no limit for a pair that fails where each passes alone, so it is said in words."""
    uses = (*chain.inner, chain.use)
    if not all(any(v.admits(use) for v in ops.get(use.op, UNTESTED).variants) for use in uses):
        return {}
    words, support = f"failed after {chain.inner[0].op}", ops[chain.use.op]
    variants = (
        replace(v, restriction="; ".join(filter(None, (v.restriction, words)))) for v in support.variants
    )
    return {chain.use.op: replace(support, variants=tuple(variants))}


def _passed(probed: Iterable[Probed], asks: str) -> list[str]:
    return [probe.subject for probe, result in probed if probe.asks == asks and result.status == "passed"]


def _is_refused(probed: Sequence[Probed], form: str) -> bool:
    """Only where the plain file runs does a failure show that its form is the cause."""
    taken = _passed(probed, "loader")
    return PLAIN in taken and form not in taken


def _may_fold(use: Use) -> bool:
    """So does an `If` whose condition is constant, whatever its branches read."""
    return use.op in _FOLD_ON_ANY_DATA or use.fold == "constant" or set(use.constants or ()) == {"constant"}


def _front_end(evidence: Mapping[str, _Evidence], probed: Sequence[Probed]) -> FrontEnd:
    """An operator folds if it has run, and has never failed with all its inputs constant."""
    drops = tuple(op for op in _passed(probed, "drop") if op in evidence and not evidence[op].passed)
    calls = _is_refused(probed, "local_functions") and IDLE_FUNCTION in _passed(probed, "loader")
    if not (modes := _passed(probed, "folding")):
        return FrontEnd(drops=drops, calls_kernels=calls)
    folded = {op for op, its in evidence.items() if its.passed and not any(map(_may_fold, its.failed))}
    never = tuple(sorted({*all_schemas(), *evidence} - folded))
    return FrontEnd("static" if "static" in modes else "constant", never, drops, calls_kernels=calls)
