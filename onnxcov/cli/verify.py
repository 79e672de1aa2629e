"""`onnxcov verify`."""

from collections.abc import Mapping

from onnxcov.base.optional import is_installed
from onnxcov.base.wording import counted, did_you_mean, some_of
from onnxcov.cli.options import FORMATS, verb, with_same
from onnxcov.cli.output import CONSOLE, Destination, note, suggest
from onnxcov.commands.plan import BackendPlanOptions
from onnxcov.commands.verify import VerifyRequest, VerifyResult, verify
from onnxcov.render.verify import render_verify
from onnxcov.verification.records import COMPLETED, Outcome

MOST_NAMED = 3


@verb("verify", VerifyRequest, (*FORMATS, "junit"))
def command(request: VerifyRequest, out: Destination) -> int:
    """Run the models that a plan covers, with only its kernels.

    Their outputs are compared with their test data, or else with ONNX Runtime's.
    With no plan options, it runs every model. It exits 1 unless all of them ran, and
    on any mismatch. With --fold or --lower, the rewritten model must give the original's outputs.
    With --on, that runtime runs each model as it is, and each failure is cut down to the smallest
    subgraph that still fails. With --backend too, it says where the profile and the runtime disagree.
    A remote model is downloaded, run and deleted.

    \b
    Example:
      onnxcov verify --target 90%
      onnxcov verify --census modern --on openvino
      onnxcov verify --on onnxruntime:provider=cuda:optimize=all
      onnxcov verify --census zoo --target 50% --reuse --scheduler tcp://head:8786
      onnxcov verify --select 'bert*' --dim batch_size=1 --dim sequence_length=128
    """
    result = verify(request, CONSOLE)
    out.emit(render_verify(result, out.format))
    _note_unknown_dims(request.dims, result.outcomes)
    _advise(result, request)
    if not result.failure:
        if not request.on and not result.verified_with_seeded_weights:
            suggest(with_same(BackendPlanOptions, "roadmap"), "for covered and verified side by side")
        return 0
    note(f"Failed: {result.failure}.")
    if failed := result.failed + result.unseen:
        suggest(f"fix or --skip {some_of(failed, MOST_NAMED)}")
    return 1


def _note_unknown_dims(dims: Mapping[str, int], outcomes: Mapping[str, Outcome]) -> None:
    read = [outcome.dimensions for outcome in outcomes.values() if outcome.dimensions is not None]
    known = sorted(set().union(*read), key=lambda name: (":" in name, name))
    for name in dims:
        if read and name not in known:
            hint = did_you_mean(name, known) or (f"; they have {some_of(known)}" if known else "")
            note(f"--dim {name} changed nothing: no model has a free dimension of that name{hint}")


def _advise(result: VerifyResult, request: VerifyRequest) -> None:
    models, outcomes, stale = result.models, result.outcomes, result.stale
    if changed := sorted([*stale, *(name for name, outcome in outcomes.items() if outcome.changed)]):
        note(
            f"Changed since the scan: {some_of(changed)}. Scan again, so that plans count what they now use."
        )
    if lacking := sum(outcome.lacks_weights for outcome in outcomes.values()):
        note(f"Weights are missing for {counted(lacking, 'model')}; --seed-weights runs the graph even so.")
    remote = [outcomes[model.name] for model in models if model.location and not model.path]
    absent = sum(outcome.status == "unavailable" and not outcome.changed for outcome in remote)
    if absent and not request.download and not request.seed_weights:
        note(f"Not downloaded: {counted(absent, 'model')}. --seed-weights runs the graphs alone.")
    elif 0 < absent < len(outcomes):
        note(f"Not downloaded: {counted(absent, 'model')}. The same command with --reuse tries only those.")
    if any(o.status in COMPLETED for o in outcomes.values()) and not is_installed("onnxruntime"):
        note("Nodes, and models with no test data, are compared with ONNX Runtime: pip install onnxruntime")
    if not any(outcome.status in COMPLETED for outcome in outcomes.values()):
        note("No model ran." if models else "No model ran, as the plan covers none.")
