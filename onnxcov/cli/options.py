"""Options that mean the same in every verb."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from onnxcov.base.quantities import parse_dims
from onnxcov.cli import numbers
from onnxcov.cli.places import NEW_FILE, NEW_FILE_OR_DASH, NEW_FOLDER, guard_result

Verb = Callable[..., Any]
Decorator = Callable[[Verb], Verb]

_FORMAT_OF_SUFFIX = {
    ".json": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".xml": "junit",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".h": "c",
    ".config": "ort",
}


def _merged(
    _context: click.Context, _option: click.Parameter, given: Sequence[dict[str, int]]
) -> dict[str, int]:
    return {name: size for dims in given for name, size in dims.items()}


def grouped(name: str, build: Callable[..., object], *options: Decorator) -> Decorator:
    """Options that reach the verb as one argument, `name`, made by `build` from their values."""

    def decorate(verb: Verb) -> Verb:
        probe = click.command()(functools.reduce(lambda f, option: option(f), options, lambda: None))
        keys = [parameter.name or "" for parameter in probe.params]

        @functools.wraps(verb)
        def with_group(*arguments: Any, **values: Any) -> Any:
            group = build(**{key: values.pop(key) for key in keys})
            return verb(*arguments, **values, **{name: group})

        decorated: Verb = with_group
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


def format_option(*formats: str) -> Decorator:
    """`--format`, as the argument `output_format`. The first format is the default."""
    formats = formats or ("text", "json", "csv", "markdown")
    choice = click.Choice(formats, case_sensitive=False)
    return click.option(
        "--format", "output_format", type=choice, default=formats[0], show_default=True, help="Output format."
    )


def timeout_option(default: float, what: str) -> Decorator:
    words = f"The limit for {what}.  [default: {default:g}]"
    return click.option("--timeout", type=numbers.seconds, default=default, metavar="SECONDS", help=words)


def memory_option(what: str) -> Decorator:
    words = f"The limit for {what}.  [default: half of all memory]"
    return click.option("--memory", type=numbers.memory, metavar="SIZE", help=words)


def output_option(verb: Verb) -> Verb:
    """`-o FILE`, as the argument `output`. Without `--format`, the file's ending picks the format."""

    @functools.wraps(verb)
    def with_output(*arguments: Any, output: Path | None, output_format: str, **values: Any) -> Any:
        if output == Path("-"):
            output = None
        if output:
            output_format = _format_of(output) or output_format
        guard_result(output, output_format)
        return verb(*arguments, output=output, output_format=output_format, **values)

    words = "Write the result to this file, by default in the format that its ending names."
    return click.option("-o", "--output", type=NEW_FILE_OR_DASH, help=words)(with_output)


def _format_of(output: Path) -> str | None:
    context = click.get_current_context()
    if context.get_parameter_source("output_format") is not ParameterSource.DEFAULT:
        return None
    offered: Any = next(option.type for option in context.command.params if option.name == "output_format")
    named = _FORMAT_OF_SUFFIX.get(output.suffix.lower())
    return named if named in offered.choices else None


folder_option = click.option(
    "-o", "--output", "folder", type=NEW_FOLDER, required=True, metavar="DIR", help="The folder to write to."
)
jobs_option = click.option(
    "-j", "--jobs", type=numbers.whole_number(1, 256), metavar="N", help="How many to work on at once."
)
plot_option = click.option("--plot", type=NEW_FILE, help="Also draw it, as .png, .svg or .pdf.")
dim_option = click.option(
    "--dim",
    "dims",
    type=parse_dims,
    multiple=True,
    callback=_merged,
    metavar="NAME=N",
    help="Fix a free dimension, by its name or as INPUT:AXIS.",
)
