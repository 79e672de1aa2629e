"""The jobs that workers do for a suite: survey a model, cut its chosen nodes, and confirm a case."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from onnx import NodeProto, checker

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.base.wording import byte_size
from onnxcov.census.records import Use
from onnxcov.census.uses import node_uses
from onnxcov.executor.errors import ExecutorError
from onnxcov.graph.inference import with_inferred_types
from onnxcov.graph.walker import subgraphs
from onnxcov.profiles.constraints.shapes import StaticShapes
from onnxcov.runtimes.interface import NotSupported, RunError
from onnxcov.runtimes.onnxruntime import exact_session
from onnxcov.sources.unpacking import has_seeded_weights
from onnxcov.testcases.building import BuiltCase, Context, as_seen, executed, shrunk, size_of, varied
from onnxcov.testcases.choosing import Group, Signature, groups_of, signature_of
from onnxcov.testcases.files import CaseFiles, standard_files
from onnxcov.testcases.records import MAX_CASE_BYTES, Case, CutOptions, Source, as_tested
from onnxcov.testcases.redrawing import weakness_of_case, with_informative_values
from onnxcov.testcases.reshaping import GROUP_TYPES, Test, free_sizes, in_qdq_group, with_plain_names
from onnxcov.testcases.running import Route, SourceModel
from onnxcov.testcases.sampling import Sample
from onnxcov.testdata.files import DataSet, write_files
from onnxcov.testdata.weightless import file_to_run


@dataclass(frozen=True)
class Job:
    name: str
    location: str
    member: str
    cutting: CutOptions
    folder: Path
    """Where the cases go."""
    use_runtime: bool
    """Whether to ask ONNX Runtime for what the executor cannot run."""
    route: Route | None = None
    wanted: tuple[Group, ...] = ()
    to_vary: frozenset[int] = frozenset()
    """The numbers of the wanted nodes that also give a varied case."""

    @property
    def scratch(self) -> Path:
        """For this model alone."""
        return self.folder / f"model-{hashlib.sha256(ascii(self.name).encode()).hexdigest()[:16]}"


class NodeGroups(NamedTuple):
    route: Route
    groups: list[Group]
    problem: str


class Cut(NamedTuple):
    signature: Signature
    case: Case
    size: int


class _Done(Exception):
    """The rest of the model need not run."""


def survey(job: Job) -> NodeGroups:
    source = _source(job)
    route, signatures, problem = source.survey(job.use_runtime)
    cutting, wanted = job.cutting, {}
    has_groups = cutting.groups and any(
        site.node.op_type == "DequantizeLinear" for site in source.layout.sites
    )
    for number, signature in signatures.items():
        if cutting.ops is not None and signature.use.op not in cutting.ops:
            continue
        if signature.use.op == "If":  # a run shows one branch alone
            uneven = source.layout.uses[number].uneven
            signature = signature._replace(use=signature.use._replace(uneven=uneven))
        if cutting.units or cutting.removed or has_groups:
            if (real := source.layout.uses[number]) in cutting.removed:
                continue
            quantized = _group_types(real, signature.use) if has_groups else ()
            signature = signature.within(cutting.units.get(real, ()), quantized)
        wanted[number] = signature
    return NodeGroups(route, groups_of(job.name, wanted, len(source.layout.sites)), problem)


def _group_types(real: Use, ran: Use) -> tuple[str | None, ...]:
    """Empty unless the node is in a QDQ group that the standard operators of its opset can mark."""
    plain = (*(ran.inputs or ()), *(ran.outputs or ()))
    types = tuple(new or old for new, old in zip(real.quantized or (), plain, strict=False))
    changed = {new for new, old in zip(types, plain, strict=False) if new != old}
    possible = GROUP_TYPES - (set() if (ran.opset or 0) >= 21 else {"int16", "uint16"})
    return types if changed and changed <= possible and ran.dtype == "float" else ()


def cut(job: Job) -> tuple[list[Cut], str]:
    """The wanted nodes' cases, written to their folders, and why the first that is missing could not be."""
    waiting = {group.number: group.signature for group in job.wanted}
    cuts, problems = list[Cut](), list[str]()
    source = _source(job)
    context = Context(source.opsets, source.model.ir_version, source.layout.containers, source.layout.folder)

    def take(sample: Sample) -> None:
        if sample.number in waiting and waiting[sample.number].forced == sample.forced:
            place = source.layout.sites[sample.number].place[-300:]
            try:
                signature = waiting.pop(sample.number)
                is_dynamic = any(unit.kind == StaticShapes.kind for unit in signature.units)
                free = source.layout.uses[sample.number] if is_dynamic else None
                cuts.extend(_cuts(job, signature, sample, context, place, free))
            except (ModelError, ValueError, TypeError) as error:
                problems.append(f"node {place} cannot be a case: {cause_of(error)}")
        if not waiting:
            raise _Done

    assert job.route
    with suppress(_Done):
        source.replay(job.route, take)
    return cuts, next(iter(problems), "")


def confirm(made: Cut) -> Case | None:
    """The case with ONNX Runtime's word on it; None if it is not valid ONNX."""
    case_files = CaseFiles(case := made.case)
    session = None
    try:
        session = exact_session(case_files.path)
        found = (case_files.difference(session.run(data.inputs), data) for data in case_files.data_sets())
        words = next(filter(None, found), "")
    except RunError as error:
        if isinstance(error, NotSupported) or (not session and _is_valid(case_files)):
            return replace(case, note=f"ONNX Runtime refuses it: {error}")
        if not session:
            return None
        words = str(error)
    if words:
        return replace(case, expected="disputed", note=f"ONNX Runtime disagrees with the executor: {words}")
    return case if case.expected == "random" else replace(case, expected="agreed")


def case_name(use: Use, digest: str) -> str:
    """Such as `test_conv_11_float_0a1b2c3d`; onnx's runner makes a method's name of it."""
    parts = (use.op[-60:], use.version, use.dtype, digest)
    return re.sub(r"[^a-z0-9]+", "_", "_".join(["test", *(str(part) for part in parts if part)]).lower())


def _source(job: Job) -> SourceModel:
    own = job.scratch if job.cutting.seed_weights else None
    path = file_to_run(job.location, job.member, job.folder, own)
    return SourceModel(path, job.cutting.dims, job.cutting.fixed_sizes)


def _cuts(
    job: Job, signature: Signature, sample: Sample, context: Context, place: str, free: Use | None
) -> Iterator[Cut]:
    """`free` is the census's use, where the case is to have its free sizes."""
    sample = _without_undefined_outputs(sample, signature.use)
    smaller = shrunk(sample, context, job.cutting.case_bytes, signature.use.version is not None)
    if (size := size_of(smaller.sample if smaller else sample)) > MAX_CASE_BYTES:
        raise ModelError(f"its values take {byte_size(size)}, over the limit of {byte_size(MAX_CASE_BYTES)}")
    expected: Source
    try:
        built, note = smaller or executed(sample, context), ""
        expected = "random" if built.random else "executor"
    except ExecutorError as error:
        if not (job.route and job.route.runner == "onnxruntime"):
            raise
        built, expected, note = as_seen(sample, context), "onnxruntime", f"the executor refuses it: {error}"
    variants = [built] if expected == "onnxruntime" else with_informative_values(built, context)
    name = case_name(signature.use, signature.digest)
    inner = node_uses(with_inferred_types(built.model)) if subgraphs(sample.node) else ()
    test = in_qdq_group(variants[0], signature.use) if signature.use.quantized else _test(variants)
    if free:
        free_sizes(test.model, sample.node, free)
    case = Case(
        name,
        job.folder / name,
        signature.use._replace(dynamic=free.dynamic) if free else signature.use,
        expected,
        note,
        tuple((tolerance.precision, tolerance.step) for tolerance in test.tolerances),
        origin=f"{job.name}, node {place}",
        shrunk=bool(smaller),
        weakness=weakness_of_case(variants),
        inner=tuple(dict.fromkeys(as_tested(use) for site, use in inner if site.scope.parent)),
        units=tuple(unit.name for unit in signature.units),
        seeded_weights=has_seeded_weights(job.scratch),
    )
    write_test(case.folder, test, random=built.random)
    yield Cut(signature, case, size)
    if (
        sample.number in job.to_vary
        and not signature.use.quantized
        and size <= job.cutting.case_bytes
        and (other := varied(variants[0].sample, context))
    ):
        name += "_varied"
        variants = with_informative_values(other, context)
        write_test(job.folder / name, _test(variants), random=other.random)
        case = replace(case, use=signature_of(other.sample, context.opsets, context.containers).use)
        case = replace(case, name=name, folder=job.folder / name, varied=True, nodes=0, weight=0.0)
        yield Cut(signature, replace(case, weakness=weakness_of_case(variants)), size_of(other.sample))


def _without_undefined_outputs(sample: Sample, use: Use) -> Sample:
    """Before version 12, nothing says what Dropout's mask holds outside training."""
    if use.op != "Dropout" or (use.version or 12) >= 12:
        return sample
    node = NodeProto.FromString(sample.node.SerializeToString())
    del node.output[1:]
    return replace(sample, node=node, outputs=sample.outputs[:1])


def _test(variants: Sequence[BuiltCase]) -> Test:
    data_sets = [DataSet("", built.feeds, built.outputs) for built in variants]
    return Test(variants[0].model, data_sets, variants[0].tolerances)


def write_test(folder: Path, test: Test, *, random: bool = False) -> None:
    write_files(folder, standard_files(*with_plain_names(test), random=random))


def _is_valid(case_files: CaseFiles) -> bool:
    try:
        checker.check_model(case_files.model, full_check=True)
    except Exception:  # its C++ errors arrive as many Python types
        return False
    return True
