"""`onnxcov check`."""

import shlex
from dataclasses import replace

import click

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.outputs import is_same_file
from onnxcov.cli.options import verb
from onnxcov.cli.output import CONSOLE, Destination, note, suggest
from onnxcov.commands.check import MOST_MODELS_NAMED, CheckRequest, check
from onnxcov.render.check import render_check
from onnxcov.rewriting.records import Rewriting


@verb("check", CheckRequest)
@click.option("--all", "everything", is_flag=True, help="List every blocker and model, not just the first.")
def command(request: CheckRequest, out: Destination, everything: bool) -> int:
    """Say which models a backend covers, and what blocks the rest.

    A MODEL is a file or a folder; without any, the census is checked. It exits 1 if a gate fails or a
    MODEL cannot be read. To fail on any blocked model, pass --fail-under 100%. Models that are
    unreadable, changed since the scan or gone count against a gate.

    \b
    Example:
      onnxcov check model.onnx --backend tensorrt
      onnxcov check --census zoo --backend tensorrt --backend openvino
      onnxcov check --backend ours.yaml --fail-under 90% --baseline main.json
    """
    is_baseline = bool(out.path and request.baseline and is_same_file(out.path, request.baseline))
    if is_baseline and out.format != "json":
        raise OnnxcovError(f"only JSON can replace the baseline {out.path}; give -o another name")
    result = check(request, CONSOLE)
    if result.failures and is_baseline:
        note(f"{out.path} is left as it was, since it is the baseline of a gate that failed.")
        out = Destination(out.format)
    out.emit(render_check(result, out.format, everything=everything))
    checks = zip(dict.fromkeys(request.backends), result.checks, strict=False)
    if blocked_on := [backend for backend, its in checks if its.ranking]:
        suggest(_plan_command(request, blocked_on[0], result.rewriting), "for what to add first")
    elif not request.baseline:
        suggest("keep this result with -o main.json, and compare later ones with --baseline main.json")
    for failure in result.failures:
        note(f"Failed: {failure}.")
    return 1 if result.failures else 0


def _plan_command(request: CheckRequest, backend: str, rewriting: Rewriting) -> str:
    plan = f"plan --backend {shlex.quote(backend)} {rewriting.flags}".rstrip()
    if not request.models:
        return request.command(plan)
    named = shlex.join(request.models) if len(request.models) <= MOST_MODELS_NAMED else "MODEL..."
    dims = "".join(f" --dim {shlex.quote(f'{name}={size}')}" for name, size in request.dims.items())
    apart = replace(request, census=("checked.db",))  # a scan replaces what is there
    return f"{apart.command(f'scan {named}{dims}')} && {apart.command(plan)}"
