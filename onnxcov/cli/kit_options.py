"""`roadmap --kit`, and the options for cutting cases that it shares with `conform`."""

import shlex
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from onnxcov.base.quantities import parse_size
from onnxcov.base.wording import counted, some_of
from onnxcov.cli.numbers import whole_number
from onnxcov.cli.options import dim_option, grouped, jobs_option, memory_option, timeout_option
from onnxcov.cli.output import note, progress
from onnxcov.cli.places import NEW_FOLDER
from onnxcov.trials.cases.records import DEFAULT_CASE_BYTES, DEFAULT_MODEL_SECONDS, DEFAULT_PER_USE, Cutting

if TYPE_CHECKING:
    from onnxcov.workplan.roadmap import Roadmap

per_use_option = click.option(
    "--per-use",
    type=whole_number(1, 1_000_000),
    default=DEFAULT_PER_USE,
    metavar="N",
    help=f"The most cases for one version, type and set of attributes.  [default: {DEFAULT_PER_USE}]",
)
case_size_option = click.option(
    "--case-size",
    type=parse_size,
    default=f"{DEFAULT_CASE_BYTES // 1000}kB",
    show_default=True,
    metavar="SIZE",
    help="Shrink cases that are larger.",
)


@dataclass(frozen=True)
class KitOptions:
    folder: Path | None
    per_use: int
    case_size: int
    dims: dict[str, int]
    timeout: float
    memory: int | None
    jobs: int | None


kit_options = grouped(
    "kit",
    KitOptions,
    click.option(
        "--kit", "folder", type=NEW_FOLDER, metavar="DIR", help="Also write test cases, by milestone."
    ),
    per_use_option,
    case_size_option,
    dim_option,
    timeout_option(DEFAULT_MODEL_SECONDS, "one model that cases are cut from"),
    memory_option("one model that cases are cut from"),
    jobs_option,
)


def write_kit(options: KitOptions, roadmap: "Roadmap") -> None:
    if not (root := options.folder):
        return
    from onnxcov.trials.cases.folders import check_writable
    from onnxcov.trials.cases.kit import make_kit, planned_ops, save_kit
    from onnxcov.trials.cases.suite import cut_suite

    check_writable(root, "--kit")
    if not (ops := planned_ops(roadmap)):
        note("No kit is written, as the plan has no kernel to test.")
        return
    models = [model for model in roadmap.work.covered_models if ops & model.ops.keys()]
    cutting = Cutting(
        options.per_use, options.case_size, options.dims, ops, options.timeout, options.memory, options.jobs
    )
    with tempfile.TemporaryDirectory(prefix="onnxcov-") as scratch:
        suite = cut_suite(roadmap.work.census.title, models, cutting, Path(scratch), progress)
        kit = make_kit(roadmap, suite)
        save_kit(kit, root)
    sources = Counter(case.expected for cases in kit.milestones.values() for case in cases)
    note(f"Wrote {root}: {counted(sources.total(), 'case')} in {counted(len(kit.milestones), 'milestone')}.")
    if lone := sources["executor"] + sources["onnxruntime"]:
        note(f"Only one runtime vouches for the values of {counted(lone, 'case')}; case.json says which.")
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
