"""Options that mean the same in every verb."""

import functools
import re
from collections.abc import Callable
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


output_option = click.option("-o", "--output", type=FILE, help="Write the result to this file.")
jobs_option = click.option(
    "-j", "--jobs", type=click.IntRange(1, 256), metavar="N", help="How many to work on at once."
)
plot_option = click.option("--plot", type=FILE, help="Also draw it, as .png, .svg or .pdf.")
