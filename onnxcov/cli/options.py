"""Options that mean the same in every verb."""

import functools
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import click

Verb = Callable[..., Any]
Decorator = Callable[[Verb], Verb]

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


def parse_share(text: str) -> Fraction:
    """`90%` or `90` as an exact fraction of one."""
    number = text.strip().removesuffix("%").strip().replace(",", ".")
    if not re.fullmatch(r"\d{0,3}\.?\d{1,9}", number) or Fraction(number) > 100:
        raise ValueError(f"{text!r} is not a share from 0% to 100%; write it as 90% or 90")
    if "%" not in text and 0 < Fraction(number) < 1:
        raise ValueError(f"{text} is ambiguous; write {float(number) * 100:g}% or {text}%")
    return Fraction(number) / 100


def parse_size(text: str) -> int:
    """`500MB`, `2G` or `1GiB` in bytes."""
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?", text.strip().lower())
    if not found:
        raise ValueError(f"{text!r} is not a size; write it as 500MB or 2GB")
    number, prefix, binary = found.groups()
    return int(Fraction(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))


def parse_dims(text: str) -> dict[str, int]:
    """`batch=1`, or several with commas between."""
    dims = {}
    for part in re.split(r"(?<=\d)\s*,", text):
        found = re.fullmatch(r"\s*(\S.*?)\s*=\s*(\d{1,9})\s*", part)
        if not found:
            raise ValueError(f"{text!r} is not NAME=N; write it as batch=1")
        dims[found[1]] = int(found[2])
    return dims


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
