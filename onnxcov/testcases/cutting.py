"""The jobs that workers do for a suite: survey a model, cut its chosen nodes, and confirm a case."""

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
from onnxcov.runtimes.interface import NotSupported, RunError
from onnxcov.runtimes.onnxruntime import exact_session
from onnxcov.sources.unpacking import model_file
from onnxcov.testcases.building import Context, Draft, as_seen, executed
from onnxcov.testcases.choosing import Group, groups_of
from onnxcov.testcases.contents import Contents, standard_files
from onnxcov.testcases.forms import Form
from onnxcov.testcases.records import MAX_CASE_BYTES, Case, Cutting, Source, as_tested
from onnxcov.testcases.running import Donor, Route
from onnxcov.testcases.sampling import Sample
from onnxcov.testcases.shrinking import shrunk, size_of
from onnxcov.testcases.strengthening import strengthened, weakness_of_drafts
from onnxcov.testcases.varying import varied
from onnxcov.testdata.files import DataSet, write_files


@dataclass(frozen=True)
class Job:
    name: str
    path: Path
    member: str
    cutting: Cutting
    folder: Path
    """Where the cases go."""
    use_runtime: bool
    """Whether to ask ONNX Runtime for what the executor cannot run."""
    route: Route | None = None
    wanted: tuple[Group, ...] = ()
    to_vary: frozenset[int] = frozenset()
    """The numbers of the wanted nodes that also give a varied case."""


class Surveyed(NamedTuple):
    route: Route
    groups: list[Group]
    problem: str


class Cut(NamedTuple):
    form: Form
    case: Case
    size: int


class _Done(Exception):
    """The rest of the model need not run."""


def survey(job: Job) -> Surveyed:
    donor = _donor(job)
    route, forms, problem = donor.survey(job.use_runtime)
    ops = job.cutting.ops
    forms = {number: form for number, form in forms.items() if ops is None or form.use.op in ops}
    return Surveyed(route, groups_of(job.name, forms, len(donor.layout.sites)), problem)


def cut(job: Job) -> tuple[list[Cut], str]:
    """The wanted nodes' cases, written to their folders, and why the first that is missing could not be."""
    waiting = {group.number: group.form for group in job.wanted}
    cuts, problems = list[Cut](), list[str]()
    donor = _donor(job)
    context = Context(donor.opsets, donor.model.ir_version, donor.layout.containers, donor.layout.folder)

    def take(sample: Sample) -> None:
        if sample.number in waiting and waiting[sample.number].forced == sample.forced:
            place = donor.layout.sites[sample.number].place[-300:]
            try:
                cuts.extend(_cuts(job, waiting.pop(sample.number), sample, context, place))
            except (ModelError, ValueError, TypeError) as error:
                problems.append(f"node {place} cannot be a case: {cause_of(error)}")
        if not waiting:
            raise _Done

    assert job.route
    with suppress(_Done):
        donor.replay(job.route, take)
    return cuts, next(iter(problems), "")


def confirm(made: Cut) -> Case | None:
    """The case with ONNX Runtime's word on it; None if it is not valid ONNX."""
    contents = Contents(case := made.case)
    session = None
    try:
        session = exact_session(contents.path)
        found = (contents.difference(session.run(data.inputs), data) for data in contents.data_sets())
        words = next(filter(None, found), "")
    except RunError as error:
        if isinstance(error, NotSupported) or (not session and _is_valid(contents)):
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


def _donor(job: Job) -> Donor:
    return Donor(model_file(job.path, job.member, job.folder), job.cutting.dims)


def _cuts(job: Job, form: Form, sample: Sample, context: Context, place: str) -> Iterator[Cut]:
    sample = _without_undefined_outputs(sample, form.use)
    smaller = shrunk(sample, context, job.cutting.case_bytes, form.use.version is not None)
    if (size := size_of(smaller.sample if smaller else sample)) > MAX_CASE_BYTES:
        raise ModelError(f"its values take {byte_size(size)}, over the limit of {byte_size(MAX_CASE_BYTES)}")
    expected: Source
    try:
        draft, note = smaller or executed(sample, context), ""
        expected = "random" if draft.random else "executor"
    except ExecutorError as error:
        if not (job.route and job.route.runner == "onnxruntime"):
            raise
        draft, expected, note = as_seen(sample, context), "onnxruntime", f"the executor refuses it: {error}"
    drafts = [draft] if expected == "onnxruntime" else strengthened(draft, context)
    name = case_name(form.use, form.digest)
    inner = node_uses(with_inferred_types(draft.model)) if subgraphs(sample.node) else ()
    case = Case(
        name,
        job.folder / name,
        form.use,
        expected,
        note,
        tuple((tolerance.precision, tolerance.step) for tolerance in draft.tolerances),
        origin=f"{job.name}, node {place}",
        shrunk=bool(smaller),
        weakness=weakness_of_drafts(drafts),
        inner=tuple(dict.fromkeys(as_tested(use) for site, use in inner if site.scope.parent)),
    )
    _write(case.folder, drafts)
    yield Cut(form, case, size)
    if (
        sample.number in job.to_vary
        and size <= job.cutting.case_bytes
        and (other := varied(drafts[0].sample, context))
    ):
        name += "_varied"
        _write(job.folder / name, drafts := strengthened(other, context))
        case = replace(case, name=name, folder=job.folder / name, varied=True, nodes=0, weight=0.0)
        yield Cut(form, replace(case, weakness=weakness_of_drafts(drafts)), size_of(other.sample))


def _without_undefined_outputs(sample: Sample, use: Use) -> Sample:
    """Before version 12, nothing says what Dropout's mask holds outside training."""
    if use.op != "Dropout" or (use.version or 12) >= 12:
        return sample
    node = NodeProto.FromString(sample.node.SerializeToString())
    del node.output[1:]
    return replace(sample, node=node, outputs=sample.outputs[:1])


def _write(folder: Path, drafts: Sequence[Draft]) -> None:
    first, data_sets = drafts[0], [DataSet("", draft.feeds, draft.outputs) for draft in drafts]
    write_files(folder, standard_files(first.model, data_sets, first.tolerances, random=first.random))


def _is_valid(contents: Contents) -> bool:
    try:
        checker.check_model(contents.model, full_check=True)
    except Exception:  # its C++ errors arrive as many Python types
        return False
    return True
