"""`--census`, `--select` and `--skip`: which models a verb works on."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.parsing import matches
from onnxcov.base.wording import counted
from onnxcov.census.loading import DEFAULT_CENSUS, ZOO, load_census
from onnxcov.census.records import Census, Named
from onnxcov.commands.options import named
from onnxcov.commands.request import Console, Option, Request


class Selection(Request):
    select: Annotated[tuple[str, ...], Option("Only models whose name fits this.", "GLOB")] = ()
    skip: Annotated[tuple[str, ...], Option("Leave out models whose name fits this.", "GLOB")] = ()

    def wants(self, name: str) -> bool:
        return (not self.select or matches(name, self.select)) and not matches(name, self.skip)


class Corpus(Selection):
    census: Annotated[
        str | Census | None,
        Option(
            f"What scan wrote, a CSV of counts, or {ZOO}.",
            "PATH",
            named,
            shown_default=DEFAULT_CENSUS,
            once=True,
        ),
    ] = None

    @property
    def names_models(self) -> bool:
        return bool(self.census or self.select or self.skip)

    def files_read(self) -> Iterator[Path]:
        yield Path(self.census if isinstance(self.census, str) else DEFAULT_CENSUS)
        yield from super().files_read()

    def command(self, verb: str) -> str:
        """A command line for a hint, on the same models, or on the zoo's where there are none."""
        census = self.census or ("" if Path(DEFAULT_CENSUS).exists() else ZOO)
        given = {
            "--census": [census] if census and isinstance(census, str) else [],
            "--select": self.select,
            "--skip": self.skip,
        }
        options = [f"{flag} {shlex.quote(value)}" for flag, values in given.items() for value in values]
        return " ".join(["onnxcov", verb, *options])

    def load(self, console: Console, *, zoo_fallback: bool = False, versions: bool = True) -> Census:
        """The chosen models, at least one. Without `versions`, reading a CSV does not import onnx."""
        source = self.census or DEFAULT_CENSUS
        if not self.census and not Path(DEFAULT_CENSUS).exists():
            if not zoo_fallback:
                raise OnnxcovError(f"no {source} here; run `onnxcov scan DIR` first, or pass --census")
            console.note(
                f"No {source} here, so this is the ONNX Model Zoo. For your own models: onnxcov scan DIR"
            )
            source = ZOO
        whole = source if isinstance(source, Census) else load_census(source, versions=versions)
        census = self._narrowed(whole, console)
        if census.failed:
            left_out, listing = counted(len(census.failed), "file"), self.command("hist --failed")
            console.note(f"Left out: {left_out} that the scan could not read ({listing} lists them).")
        return census

    def _narrowed(self, census: Census, console: Console) -> Census:
        if not census.models:
            raise OnnxcovError("the census holds no models")
        if not (models := self._wanted(census.models)):
            raise OnnxcovError(
                f"--select and --skip leave none of the {counted(len(census.models), 'model')}; "
                f"names look like {census.models[0].name}"
            )
        for pattern in self.select:
            if not any(matches(model.name, [pattern]) for model in census.models):
                console.note(f"--select {pattern} matches no model.")
        words = [f"only {glob}" for glob in self.select] + [f"without {glob}" for glob in self.skip]
        title = ", ".join([census.title, *words])
        return replace(census, models=models, failed=self._wanted(census.failed), title=title)

    def _wanted(self, records: tuple[Named, ...]) -> tuple[Named, ...]:
        return tuple(record for record in records if self.wants(record.name))
