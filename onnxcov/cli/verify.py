"""`onnxcov verify`."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import click

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.quantities import parse_share
from onnxcov.base.wording import counted, did_you_mean, some_of
from onnxcov.census import store
from onnxcov.census.freshness import has_changed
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
from onnxcov.sources.kinds import without_secrets
from onnxcov.trials.records import COMPLETED, DEFAULT_SECONDS, Outcome, Settings, failed_gate
from onnxcov.trials.verification import NOT_INSTALLED, verify_models

MOST_NAMED = 3


@click.command("verify", cls=PlanningCommand)
@plan_options
@dim_option
@inputs_option
@click.option(
    "--each-node/--outputs-only",
    default=True,
    help="Compare every node, as by default, or only where the outputs differ or say little.",
)
@click.option(
    "--fail-under",
    type=parse_share,
    default="100%",
    metavar="SHARE",
    help="Exit 1 if a smaller share of the models ran, as in 90%. A mismatch always fails.",
)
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
    fail_under: Fraction,
    timeout: float,
    memory: int | None,
    jobs: int | None,
    corpus: Corpus,
    output_format: str,
    output: Path | None,
) -> None:
    """Run the models that a plan covers, with only its kernels.

    Their outputs are held to their test data, or else to ONNX Runtime's.
    With no plan options, it runs every model. It exits 1 unless all of them ran, and
    on any mismatch. With --fold or --lower, the rewritten model must give the original's outputs.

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
    # The plan might cover these too, were they read as they are now.
    stale = [model.name for model in census.models if model.name not in outcomes and has_changed(model)]
    unseen = sorted([*stale, *(failure.name for failure in census.failed)])
    emit(render_verify(outcomes, len(census.models), output_format, unseen), output)
    _note_unknown_dims(dims, outcomes)
    _advise(models, outcomes, stale)
    if failure := failed_gate(outcomes, len(unseen), fail_under):
        note(f"Failed: {failure}.")
        if failed := sorted(name for name, outcome in outcomes.items() if outcome.failed) + unseen:
            suggest(f"fix or --skip {some_of(failed, MOST_NAMED)}")
        click.get_current_context().exit(1)
    suggest(with_same_plan("roadmap"), "for covered and verified side by side")


def _kept(results: Iterator[tuple[str, Outcome]], total: int, path: Path | None) -> dict[str, Outcome]:
    """All the outcomes. Each is in the census as soon as it is known, so that a kill loses no work."""
    outcomes = {}
    with progress(total, "model") as advance:
        for name, outcome in results:
            outcomes[name] = outcome
            advance(1)
            if path and outcome.status != "unavailable" and not outcome.changed:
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


def _advise(models: Sequence[Model], outcomes: Mapping[str, Outcome], stale: Sequence[str]) -> None:
    if changed := sorted([*stale, *(name for name, outcome in outcomes.items() if outcome.changed)]):
        note(
            f"Changed since the scan: {some_of(changed)}. Scan again, so that plans count what they now use."
        )
    if remote := [model.location for model in models if model.location and not model.path]:
        sources = sorted(set(map(without_secrets, remote)))
        some = f" for the first {MOST_NAMED}" if len(sources) > MOST_NAMED else ""
        note(
            f"Not on this machine: {counted(len(remote), 'model')}. "
            f"Run `onnxcov fetch {shlex.join(sources[:MOST_NAMED])} --to DIR`{some}, "
            "then `onnxcov scan DIR` and verify again."
        )
    if any(NOT_INSTALLED in outcome.reason for outcome in outcomes.values()):
        note("Nodes, and models with no test data, are compared with ONNX Runtime: pip install onnxruntime")
    if not any(outcome.status in COMPLETED for outcome in outcomes.values()):
        note("No model ran." if models else "No model ran, as the plan covers none.")
