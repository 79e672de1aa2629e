"""`--backend`: the profiles that a verb works with."""

from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from onnxcov.backends.checking import Check, check_census, verdict_on
from onnxcov.backends.profile import Profile
from onnxcov.base.wording import counted
from onnxcov.census.records import Census
from onnxcov.cli.options import Decorator, grouped
from onnxcov.cli.output import note
from onnxcov.rewriting.records import Rewriting

MOST_WARNINGS = 10
_HELP = "A built-in backend, a profile, a list of operators or a published table (FILE#NAME picks one in it)."


def load_backend(backend: str) -> Profile:
    from onnxcov.backends.resolving import resolve_backend

    warnings: list[str] = []
    profile = resolve_backend(backend, warnings.append)
    for warning in warnings[:MOST_WARNINGS]:
        note(f"warning: {warning}")
    if len(warnings) > MOST_WARNINGS:
        note(f"warning: {backend}: {counted(len(warnings) - MOST_WARNINGS, 'more warning')} like these")
    return profile


def load_backends(backends: tuple[str, ...]) -> tuple[Profile, ...]:
    """Each once. Profiles that share a name go by what was typed, so that results tell them apart."""
    profiles = {backend: load_backend(backend) for backend in dict.fromkeys(backends)}
    names = Counter(profile.name for profile in profiles.values())
    return tuple(
        profile if names[profile.name] == 1 else replace(profile, name=_told_apart(backend, backends))
        for backend, profile in profiles.items()
    )


def _told_apart(backend: str, backends: tuple[str, ...]) -> str:
    """Of an absolute path, only as much of the end as no other has."""
    parts = Path(backend).parts
    others = [Path(other).parts for other in backends if other != backend]
    for count in range(1, len(parts)) if Path(backend).is_absolute() else ():
        if count == len(parts) - 1 or all(other[-count:] != parts[-count:] for other in others):
            return "/".join(parts[-count:])
    return backend


def run_checks(
    census: Census, profiles: tuple[Profile, ...], rewriting: Rewriting, strict: bool = False
) -> tuple[Check, ...]:
    """The census on each backend, once its models are rewritten."""
    from onnxcov.rewriting.verdicts import rewritten_verdict

    def check(profile: Profile) -> Check:
        judge = partial(verdict_on, profile, strict=strict)
        return check_census(
            census, profile, strict, partial(rewritten_verdict, rewriting=rewriting, judge=judge)
        )

    return tuple(map(check, profiles))


def _only_backend(backend: str | None) -> Profile | None:
    return load_backend(backend) if backend is not None else None


def _once(_context: click.Context, _option: click.Parameter, backends: tuple[str, ...]) -> str | None:
    if len(backends) > 1:
        raise click.UsageError("give --backend once; `onnxcov check` compares several")
    return backends[0] if backends else None


def _one(required: bool) -> Decorator:
    return click.option(
        "-b", "--backend", multiple=True, required=required, callback=_once, metavar="B", help=_HELP
    )


def _several(required: bool) -> Decorator:
    words = f"{_HELP} Repeat it to compare."
    return click.option(
        "-b", "--backend", "backends", multiple=True, required=required, metavar="B", help=words
    )


backend_option = grouped("backend", _only_backend, _one(required=False))
backend_name_option = _one(required=True)
"""Exactly one, as typed, in the argument `backend`."""
backends_option = grouped("backends", load_backends, _several(required=False))
backend_names_option = _several(required=True)
"""At least one, as typed, in the argument `backends`."""
