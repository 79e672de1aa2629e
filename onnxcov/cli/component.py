"""`onnxcov component`."""

import re
import shlex
from pathlib import Path

import click

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.wording import did_you_mean
from onnxcov.cli.numbers import whole_number
from onnxcov.cli.options import folder_option, format_option
from onnxcov.cli.output import emit, progress, suggest
from onnxcov.operators.types import ELEMENT_TYPES, parse_element_type


def _element_type(text: str) -> str:
    if element := parse_element_type(text.strip()):
        return element
    mend = did_you_mean(text, ELEMENT_TYPES) or f"; the types are {', '.join(ELEMENT_TYPES)}"
    raise ValueError(f"{text!r} is no element type{mend}")


def _shape(text: str) -> tuple[int, ...]:
    sizes = re.split(r"\s*[,x\s]\s*", text.lower().strip("[]() ,"))
    if len(sizes) > 8 or not all(re.fullmatch(r"[1-9][0-9]{0,8}", size) for size in sizes):
        raise ValueError(f"{text!r} is not a shape of up to 8 positive sizes; write it as 1,3,32,32")
    return tuple(map(int, sizes))


@click.command("component")
@click.argument("names", nargs=-1, metavar="OP...")
@click.option("--all", "whole_set", is_flag=True, help="One model for every standard operator.")
@folder_option
@click.option(
    "--opset",
    type=whole_number(1, 999),
    metavar="N",
    help="The model's opset.  [default: 17, or the nearest possible]",
)
@click.option("--dtype", type=_element_type, metavar="TYPE", help="The element type to work in.")
@click.option("--attr", "attributes", multiple=True, metavar="[OP.]NAME=VALUE", help="Set an attribute.")
@click.option("--shape", type=_shape, metavar="N,N,...", help="The shape of the first input.")
@format_option()
def command(
    names: tuple[str, ...],
    whole_set: bool,
    folder: Path,
    opset: int | None,
    dtype: str | None,
    attributes: tuple[str, ...],
    shape: tuple[int, ...] | None,
    output_format: str,
) -> None:
    """Write a small test model for an operator or a chain of them.

    It comes with inputs and expected outputs.

    \b
    Example:
      onnxcov component Conv -o cases --opset 11 --attr strides=2,2
      onnxcov component Conv BatchNormalization Relu -o cases
      onnxcov component --all -o cases
    """
    typed = [name for text in names for name in re.split(r"[,\s]+", text) if name]
    if bool(typed) == whole_set:
        raise click.UsageError("name one or more operators, or pass --all, but not both")
    from onnxcov.operators.catalogue import find_operator
    from onnxcov.render.component import render_components
    from onnxcov.trials.components.making import make_components, requests_for_all
    from onnxcov.trials.components.records import Request
    from onnxcov.trials.components.settings import parse_settings

    ops = tuple(map(find_operator, typed))
    request = Request(ops, opset, dtype, parse_settings(attributes), shape, all("." in op for op in ops))
    requests = requests_for_all(request) if whole_set else [request]
    with progress(2 * len(requests), "step") as advance:
        results = make_components(requests, folder, with_random=not whole_set, advance=advance)
    if not any(result.component for result in results):
        raise OnnxcovError(("nothing was written; for one, " if whole_set else "") + results[0].reason)
    emit(render_components(results, folder, output_format, whole_set=whole_set))
    suggest(f"onnxcov conform --cases {shlex.quote(str(folder))} --on RUNTIME", "to run it on yours")
    if any(result.status == "failed" for result in results):
        click.get_current_context().exit(1)
