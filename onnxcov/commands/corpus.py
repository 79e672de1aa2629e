"""`--census`, `--select` and `--skip`: which models a verb works on."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from onnxcov.base.errors import OnnxcovError, UsageError
from onnxcov.base.parsing import matches
from onnxcov.base.wording import counted, some_of
from onnxcov.census.joining import join
from onnxcov.census.loading import DEFAULT_CENSUS, load_census
from onnxcov.census.records import Census, Named
from onnxcov.census.shipped import SHIPPED, ZOO
from onnxcov.commands.options import named
from onnxcov.commands.request import Console, Option, Request


class Selection(Request):
    select: Annotated[tuple[str, ...], Option("Only models whose name fits this.", "GLOB")] = ()
    skip: Annotated[tuple[str, ...], Option("Leave out models whose name fits this.", "GLOB")] = ()

    def wants(self, name: str) -> bool:
        return (not self.select or matches(name, self.select)) and not matches(name, self.skip)


class CorpusOptions(Selection):
    census: Annotated[
        tuple[str | Census, ...],
        Option(
            f"What scan wrote, a CSV of counts, or one that ships: {', '.join(SHIPPED)}. Several are joined.",
            "PATH",
            named,
            shown_default=DEFAULT_CENSUS,
        ),
    ] = ()

    @classmethod
    def from_python(cls, **options: Any) -> Self:
        if isinstance(census := options.get("census"), Census):
            options["census"] = [census]
        return super().from_python(**options)

    @property
    def census_names(self) -> list[str]:
        return [source for source in self.census if isinstance(source, str)]

    @property
    def names_models(self) -> bool:
        return bool(self.census or self.select or self.skip)

    def files_read(self) -> Iterator[Path]:
        yield from map(Path, self.census_names or [DEFAULT_CENSUS])
        yield from super().files_read()

    def command(self, verb: str) -> str:
        """A command line for a hint, on the same models, or on the zoo's where there are none."""
        has_models = self.census or Path(DEFAULT_CENSUS).exists()
        given = {
            "--census": self.census_names if has_models else [ZOO],
            "--select": self.select,
            "--skip": self.skip,
        }
        options = [f"{flag} {shlex.quote(value)}" for flag, values in given.items() for value in values]
        return " ".join(["onnxcov", verb, *options])

    def load(self, console: Console, *, zoo_fallback: bool = False, versions: bool = True) -> Census:
        """The chosen models, at least one. Without `versions`, reading a CSV does not import onnx."""
        sources = self.census or (DEFAULT_CENSUS,)
        if not self.census and not Path(DEFAULT_CENSUS).exists():
            if not zoo_fallback:
                raise OnnxcovError(
                    f"no {DEFAULT_CENSUS} here; run `onnxcov scan DIR` first, or pass --census"
                )
            console.note(
                f"No {DEFAULT_CENSUS} here, so this is the ONNX Model Zoo. "
                "For your own models: onnxcov scan DIR"
            )
            sources = (ZOO,)
        self._refuse_repeats()
        whole = join(
            [
                ("census", each)
                if isinstance(each, Census)
                else (Path(each).stem, load_census(each, versions=versions))
                for each in sources
            ]
        )
        census = self._narrowed(whole, console)
        if census.failed:
            left_out, listing = counted(len(census.failed), "file"), self.command("hist --failed")
            console.note(f"Left out: {left_out} that the scan could not read ({listing} lists them).")
        return census

    def _refuse_repeats(self) -> None:
        places = [name if name in SHIPPED else os.path.realpath(name) for name in self.census_names]
        for number, name in enumerate(self.census_names):
            if places[number] in places[:number]:
                raise UsageError(f"--census {name} is given twice; give it once")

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
        choices = {"only": self.select, "without": self.skip}
        words = [f"{word} {some_of(globs, 2)}" for word, globs in choices.items() if globs]
        title = ", ".join([census.title, *words])
        return replace(census, models=models, failed=self._wanted(census.failed), title=title)

    def _wanted(self, records: tuple[Named, ...]) -> tuple[Named, ...]:
        return tuple(record for record in records if self.wants(record.name))
