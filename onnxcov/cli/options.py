"""Options that mean the same in every verb."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from onnxcov.base.quantities import parse_dims, parse_size

Verb = Callable[..., Any]
Decorator = Callable[[Verb], Verb]

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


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
    seconds = click.FloatRange(0, 1e6, min_open=True)
    words = f"The limit for one {what}.  [default: {default:g}]"
    return click.option("--timeout", type=seconds, default=default, metavar="SECONDS", help=words)


def memory_option(what: str) -> Decorator:
    words = f"The limit for one {what}.  [default: half of all]"
    return click.option("--memory", type=parse_size, metavar="SIZE", help=words)


output_option = click.option("-o", "--output", type=FILE, help="Write the result to this file.")
jobs_option = click.option(
    "-j", "--jobs", type=click.IntRange(1, 256), metavar="N", help="How many to work on at once."
)
plot_option = click.option("--plot", type=FILE, help="Also draw it, as .png, .svg or .pdf.")
dim_option = click.option(
    "--dim",
    "dims",
    type=parse_dims,
    multiple=True,
    callback=_merged,
    metavar="NAME=N",
    help="Fix a free dimension, by its name or as INPUT:AXIS.",
)
