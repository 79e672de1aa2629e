"""`onnxcov verify`."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.wording import counted, did_you_mean, some_of
from onnxcov.census import store
from onnxcov.census.records import Model
from onnxcov.cli.corpus import Corpus, corpus_options
from onnxcov.cli.inputs_option import inputs_option
from onnxcov.cli.options import (
    dim_option,
    format_option,
    jobs_option,
    memory_option,
    output_option,
    timeout_option,
)
from onnxcov.cli.output import emit, note, progress, suggest
from onnxcov.cli.plan_hints import PlanningCommand, with_same_plan
from onnxcov.cli.plan_options import PlanOptions, plan_options
from onnxcov.render.verify import render_verify
from onnxcov.trials.records import COMPLETED, DEFAULT_SECONDS, Outcome, Settings, all_is_well
from onnxcov.trials.verification import NOT_INSTALLED, verify_models

MOST_NAMED = 3


@click.command("verify", cls=PlanningCommand)
@plan_options
@dim_option
@inputs_option
@click.option("--each-node", is_flag=True, help="Compare every node, even where the outputs agree.")
@timeout_option(DEFAULT_SECONDS, "one model")
@memory_option("one model")
@jobs_option
@corpus_options
@format_option()
@output_option
def command(
    planning: PlanOptions,
    dims: dict[str, int],
    inputs: Path | None,
    each_node: bool,
    timeout: float,
    memory: int | None,
    jobs: int | None,
    corpus: Corpus,
    output_format: str,
    output: Path | None,
) -> None:
    """Run the models that a plan covers, with only its kernels.

    Their outputs are held to their test data, or else to ONNX Runtime's.
    With no plan options, it runs every model. It exits 1 on a mismatch, an error or a crash, and if no
    model ran. With --fold or --lower, the rewritten model must give the original's outputs.

    \b
    Example:
      onnxcov verify --target 90%
      onnxcov verify --select 'bert*' --dim batch_size=1 --dim sequence_length=128
    """
    census = corpus.load(versions=planning.needs_versions)
    work = planning.plan(census) if planning.given else None
    models = work.covered_models if work else census.models
    settings = Settings(None, dims, inputs, each_node, rewriting=planning.rewriting)
    if work:
        supports = work.kernels if planning.rewriting else None
        settings = replace(settings, allowed=work.allowed_ops, supports=supports)
    with closing(
        verify_models(models, settings, workers=jobs, seconds=timeout, memory_bytes=memory)
    ) as results:
        outcomes = _kept(results, len(models), census.path)
    emit(render_verify(outcomes, len(census.models), output_format), output)
    _note_unknown_dims(dims, outcomes)
    _advise(models, outcomes)
    if not each_node and any(outcome.weak and outcome.status == "verified" for outcome in outcomes.values()):
        note("Where the outputs say little, --each-node compares the values of every node.")
    if all_is_well(outcomes):
        suggest(with_same_plan("roadmap"), "for covered and verified side by side")
    else:
        if failed := sorted(name for name, outcome in outcomes.items() if outcome.failed):
            suggest(f"mend or --skip {some_of(failed, MOST_NAMED)}")
        click.get_current_context().exit(1)


def _kept(results: Iterator[tuple[str, Outcome]], total: int, path: Path | None) -> dict[str, Outcome]:
    """All the outcomes. Each is in the census as soon as it is known, so that a kill loses no work."""
    outcomes = {}
    with progress(total, "model") as advance:
        for name, outcome in results:
            outcomes[name] = outcome
            advance(1)
            if path and outcome.status != "unavailable":
                try:
                    store.save_verifications(path, {name: outcome.verification})
                except OnnxcovError as error:
                    note(f"The results are not kept: {error}")
                    path = None
    return outcomes


def _note_unknown_dims(dims: Mapping[str, int], outcomes: Mapping[str, Outcome]) -> None:
    read = [outcome.dimensions for outcome in outcomes.values() if outcome.dimensions is not None]
    known = sorted(set().union(*read), key=lambda name: (":" in name, name))
    for name in dims:
        if read and name not in known:
            hint = did_you_mean(name, known) or (f"; they have {some_of(known)}" if known else "")
            note(f"--dim {name} changed nothing: no model has a free dimension of that name{hint}")


def _advise(models: Sequence[Model], outcomes: Mapping[str, Outcome]) -> None:
    if changed := sorted(name for name, outcome in outcomes.items() if outcome.changed):
        note(
            f"Changed since the scan: {some_of(changed)}. Scan again, so that plans count what they now use."
        )
    if remote := [model.location for model in models if model.location and not model.path]:
        sources = sorted(set(remote))
        some = f" for the first {MOST_NAMED}" if len(sources) > MOST_NAMED else ""
        note(
            f"Not on this machine: {counted(len(remote), 'model')}. "
            f"Run `onnxcov fetch {shlex.join(sources[:MOST_NAMED])} --to DIR`{some}, "
            "then `onnxcov scan DIR` and verify again."
        )
    if any(NOT_INSTALLED in outcome.reason for outcome in outcomes.values()):
        note("Models with no test data are compared with ONNX Runtime; get it with: pip install onnxruntime")
    if not any(outcome.status in COMPLETED for outcome in outcomes.values()):
        note("No model ran." if models else "No model ran, as the plan covers none.")
