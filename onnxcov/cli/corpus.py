"""`--census`, `--select` and `--skip`: which models a verb works on."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

import click

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.globs import matches
from onnxcov.base.wording import counted
from onnxcov.census.loading import DEFAULT_CENSUS, ZOO, load_census
from onnxcov.census.records import Census, Named
from onnxcov.cli.options import grouped
from onnxcov.cli.output import note


@dataclass(frozen=True)
class Corpus:
    census: str | None
    select: tuple[str, ...]
    skip: tuple[str, ...]

    def wants(self, name: str) -> bool:
        return (not self.select or matches(name, self.select)) and not matches(name, self.skip)

    def command(self, verb: str) -> str:
        """A command line for a hint, on the same models, or on the zoo's where there are none."""
        census = self.census or ("" if Path(DEFAULT_CENSUS).exists() else ZOO)
        given = {
            "--census": [census] if census else [],
            "--select": self.select,
            "--skip": self.skip,
        }
        options = [f"{flag} {shlex.quote(value)}" for flag, values in given.items() for value in values]
        return " ".join(["onnxcov", verb, *options])

    def load(self, *, zoo_fallback: bool = False, versions: bool = True) -> Census:
        """The chosen models, at least one. Without `versions`, reading a CSV does not import onnx."""
        source = self.census or DEFAULT_CENSUS
        if not self.census and not Path(source).exists():
            if not zoo_fallback:
                raise OnnxcovError(f"no {source} here; run `onnxcov scan DIR` first, or pass --census")
            note(f"No {source} here, so this is the ONNX Model Zoo. For your own models: onnxcov scan DIR")
            source = ZOO
        census = self.narrow(load_census(source, versions=versions))
        if census.failed:
            left_out, listing = counted(len(census.failed), "file"), self.command("hist --failed")
            note(f"Left out: {left_out} that the scan could not read ({listing} lists them).")
        return census

    def narrow(self, census: Census) -> Census:
        models = self._wanted(census.models)
        if not models:
            raise OnnxcovError(
                f"--select and --skip leave none of the {counted(len(census.models), 'model')}; "
                f"names look like {census.models[0].name}"
            )
        for pattern in self.select:
            if not any(matches(model.name, [pattern]) for model in census.models):
                note(f"--select {pattern} matches no model.")
        words = [f"only {glob}" for glob in self.select] + [f"without {glob}" for glob in self.skip]
        title = ", ".join([census.title, *words])
        return replace(census, models=models, failed=self._wanted(census.failed), title=title)

    def _wanted(self, records: tuple[Named, ...]) -> tuple[Named, ...]:
        return tuple(record for record in records if self.wants(record.name))


def _named(census: str) -> str:
    if not census:  # an unset shell variable must not turn into another census
        raise ValueError("the name is empty")
    return census


select_option = click.option(
    "--select", multiple=True, metavar="GLOB", help="Only models whose name fits this."
)
skip_option = click.option(
    "--skip", multiple=True, metavar="GLOB", help="Leave out models whose name fits this."
)
corpus_options = grouped(
    "corpus",
    Corpus,
    click.option(
        "--census",
        metavar="PATH",
        type=_named,
        help=f"What scan wrote, a CSV of counts, or {ZOO}.  [default: {DEFAULT_CENSUS}]",
    ),
    select_option,
    skip_option,
)
