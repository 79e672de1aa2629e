"""`roadmap`: a plan as milestones, and its kit of test cases."""

import shlex
from collections import Counter
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from onnxcov.base.scratch import scratch_folder
from onnxcov.base.wording import counted, some_of
from onnxcov.base.workers import Pool
from onnxcov.commands.options import (
    CaseSize,
    Dims,
    Jobs,
    PerUse,
    SeedWeights,
    memory_for,
    new_folder,
    timeout_for,
)
from onnxcov.commands.plan import BackendPlanOptions
from onnxcov.commands.request import Console, Option
from onnxcov.testcases.records import DEFAULT_CASE_BYTES, DEFAULT_MODEL_SECONDS, DEFAULT_PER_USE, CutOptions

if TYPE_CHECKING:
    from onnxcov.planning.roadmap import Roadmap


class RoadmapRequest(BackendPlanOptions):
    kit: Annotated[
        Path | None, Option("Also write test cases, by milestone.", "DIR", new_folder, writes="folder")
    ] = None
    per_use: PerUse = DEFAULT_PER_USE
    case_size: CaseSize = DEFAULT_CASE_BYTES
    dims: Dims = field(default_factory=dict)
    seed_weights: SeedWeights = False
    timeout: Annotated[float, timeout_for("one model that cases are cut from")] = DEFAULT_MODEL_SECONDS
    memory: Annotated[int | None, memory_for("one model that cases are cut from")] = None
    jobs: Jobs = None


def roadmap(request: RoadmapRequest, console: Console) -> "Roadmap":
    from onnxcov.planning.roadmap import make_roadmap

    backend = request.profile(console)
    result = make_roadmap(request.plan(request.load(console, zoo_fallback=True), backend, console))
    if request.kit:
        _write_kit(request, request.kit, result, console)
    return result


def _write_kit(request: RoadmapRequest, root: Path, roadmap: "Roadmap", console: Console) -> None:
    from onnxcov.testcases.folders import check_writable
    from onnxcov.testcases.kit import kit_options, make_kit, planned_ops, save_kit
    from onnxcov.testcases.suite import cut_suite

    note = console.note
    check_writable(root, "--kit")
    if not (ops := planned_ops(roadmap)):
        note("No kit is written, as the plan has no kernel to test.")
        return
    models = [model for model in roadmap.work.covered_models if ops & model.ops.keys()]
    cutting = kit_options(
        roadmap,
        CutOptions(request.per_use, request.case_size, request.dims, seed_weights=request.seed_weights),
    )
    pool = Pool(request.jobs, request.timeout, request.memory, console.progress)
    with scratch_folder() as scratch:
        suite = cut_suite(roadmap.work.census.title, models, cutting, scratch, pool)
        kit = make_kit(roadmap, suite)
        save_kit(kit, root)
    sources = Counter(case.expected for cases in kit.milestones.values() for case in cases)
    note(f"Wrote {root}: {counted(sources.total(), 'case')} in {counted(len(kit.milestones), 'milestone')}.")
    if lone := sources["executor"] + sources["onnxruntime"]:
        note(f"Only one runtime gives the values of {counted(lone, 'case')}; case.json says which.")
    if seeded := sum(case.seeded_weights for cases in kit.milestones.values() for case in cases):
        note(f"Cut from models with seeded weights: {counted(seeded, 'case')}.")
    if kit.disputed:
        note(f"Left out: {counted(kit.disputed, 'case')} on which the executor and ONNX Runtime disagree.")
    if kit.weak:
        note(f"Left out: {counted(kit.weak, 'case')} that a wrong kernel would pass too.")
    if suite.left_out:
        name, why = next(iter(suite.left_out.items()))
        note(
            f"{counted(len(suite.left_out), 'model')} did not run to the end or at all, such as {name}: {why}"
        )
    if kit.bare:
        note(f"No case could be cut for {some_of(kit.bare)}; `onnxcov component OP -o DIR` needs no model.")
    if first := next(iter(kit.milestones), None):
        note(f"To run the first: onnxcov conform --on RUNTIME --cases {shlex.quote(str(root / first))}")
