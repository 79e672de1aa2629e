"""The Python API. Each function takes its verb's options, and imports what it needs when it is called."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable, Iterable
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from onnxcov.base.outputs import Output, guarded
from onnxcov.census.records import Census
from onnxcov.commands.request import Console, Request

if TYPE_CHECKING:
    from pandas import DataFrame

    from onnxcov import api_options as keywords

StrPath = str | PathLike[str]
Corpora = Census | StrPath | Iterable[Census | StrPath]


class Result(dict[str, Any]):
    """A verb's JSON."""

    def __init__(self, data: dict[str, Any], as_csv: Callable[[], str]) -> None:
        super().__init__(data)
        self._as_csv = as_csv

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def to_frame(self) -> DataFrame:
        """The table of `--format csv`, with numbers and truth values as such."""
        import pandas

        from onnxcov.render.tables import cells_of

        header, rows = cells_of(self._as_csv())
        frame = pandas.DataFrame(rows, columns=list(header))
        flags = [name for name in frame if len(frame) and frame[name].isin(("true", "false")).all()]
        return frame.assign(**{str(name): frame[name] == "true" for name in flags})


_Request = TypeVar("_Request", bound=Request)
_Result = TypeVar("_Result")
_CONSOLE = Console(warn=warnings.warn)


def load_census(source: StrPath = "onnxcov.db") -> Census:
    """The census in a file that `onnxcov scan` wrote, in a CSV of counts, or a shipped one by its name."""
    from onnxcov.census import loading

    return loading.load_census(fspath(source))


def fetch(*sources: StrPath, to: StrPath, **options: Unpack[keywords.FetchOptions]) -> Result:
    """Download models."""
    from onnxcov.commands.fetch import FetchRequest, fetch
    from onnxcov.render.fetch import render_fetch

    return _json(render_fetch, _run(fetch, FetchRequest.from_python(sources=sources, to=to, **options)))


def scan(*sources: StrPath, census: StrPath | None = None, **options: Unpack[keywords.ScanOptions]) -> Census:
    """Count models' operators. The census is written to a file only if `census` names one."""
    from dataclasses import replace

    from onnxcov.commands.scan import ScanRequest, scan

    request = ScanRequest.from_python(sources=sources, census=census, **options)
    return _run(scan, request if census else replace(request, census=None)).census


def hist(census: Corpora, **options: Unpack[keywords.HistOptions]) -> Result:
    """How many models and nodes use each operator."""
    from onnxcov.commands.hist import HistRequest, hist
    from onnxcov.render.hist import render_hist

    return _json(render_hist, _run(hist, HistRequest.from_python(census=census, **options)))


def plan(census: Corpora, **options: Unpack[keywords.PlanOptions]) -> Result:
    """Which operators to write, and in which order. A `target` is `"90%"` or `90`."""
    from onnxcov.commands.plan import PlanRequest, plan
    from onnxcov.render.plan import render_plan

    return _json(render_plan, _run(plan, PlanRequest.from_python(census=census, **options)))


def roadmap(census: Corpora, **options: Unpack[keywords.RoadmapOptions]) -> Result:
    """A plan as milestones, with what each kernel must handle."""
    from onnxcov.commands.roadmap import RoadmapRequest, roadmap
    from onnxcov.render.roadmap import render_roadmap

    return _json(render_roadmap, _run(roadmap, RoadmapRequest.from_python(census=census, **options)))


def verify(census: Corpora, **options: Unpack[keywords.VerifyOptions]) -> Result:
    """Run the models that a plan covers."""
    from onnxcov.commands.verify import VerifyRequest, verify
    from onnxcov.render.verify import render_verify

    return _json(render_verify, _run(verify, VerifyRequest.from_python(census=census, **options)))


def backend(backend: StrPath, **options: Unpack[keywords.BackendOptions]) -> Result:
    """What a backend supports. With the options of `backends import`, it is read as a table."""
    from onnxcov.commands import backends
    from onnxcov.render.backends import render_profile

    if options:
        reading = _run(backends.import_table, backends.ImportRequest.from_python(file=backend, **options))
        for warning in reading.warnings:
            _CONSOLE.warn(warning)
        return _json(render_profile, reading.profile)
    return _json(
        render_profile, _run(backends.show_backend, backends.ShowRequest.from_python(backend=backend))
    )


def check(
    census: Corpora, backend: StrPath | Iterable[StrPath] = (), **options: Unpack[keywords.CheckOptions]
) -> Result:
    """Which models one backend covers, or each of several."""
    from onnxcov.commands.check import CheckRequest, check
    from onnxcov.render.check import render_check

    return _json(
        render_check, _run(check, CheckRequest.from_python(census=census, backends=backend, **options))
    )


def conform(
    census: Corpora | None = None, *, on: str | Iterable[str], **options: Unpack[keywords.ConformOptions]
) -> Result:
    """Measure runtimes on cases that are cut from the census, or found in `cases`."""
    from onnxcov.commands.conform import ConformRequest, conform
    from onnxcov.render.conform import render_conform

    return _json(render_conform, _run(conform, ConformRequest.from_python(census=census, on=on, **options)))


def lower(
    model: StrPath, backend: StrPath, output: StrPath, **options: Unpack[keywords.LowerOptions]
) -> Result:
    """Rewrite a model in the operators that a backend has."""
    from onnxcov.commands.lower import LowerRequest, lower
    from onnxcov.render.lower import render_lower

    request = LowerRequest.from_python(model=model, backend=backend, output=output, **options)
    return _json(render_lower, _run(lower, request))


def ops(name: str | None = None, **options: Unpack[keywords.OpsOptions]) -> Result:
    """The catalogue of operators, or one in full."""
    from onnxcov.commands.ops import OpsRequest, ops
    from onnxcov.render.ops import render_ops

    return _json(render_ops, _run(ops, OpsRequest.from_python(name=name, **options)))


def component(
    *names: StrPath, output: StrPath | None = None, **options: Unpack[keywords.ComponentOptions]
) -> Result:
    """Write a small test model for an operator or a chain of them, or join parts and models."""
    from onnxcov.commands.component import ComponentRequest, component
    from onnxcov.render.component import render_components

    request = ComponentRequest.from_python(names=names, output=output, **options)
    return _json(render_components, _run(component, request))


def report(
    census: Corpora,
    output: StrPath,
    *,
    formats: Iterable[str] = (),
    **options: Unpack[keywords.ReportOptions],
) -> Result:
    """Write the report's files to a folder."""
    from onnxcov.commands.report import ReportRequest, report
    from onnxcov.render.report.data import models_csv, report_data
    from onnxcov.render.report.files import chosen_files, write_report

    request = ReportRequest.from_python(census=census, output=output, **options)
    files = chosen_files(request, [formats] if isinstance(formats, str) else list(formats))
    written = _run(lambda *asked: write_report(request, report(*asked), files), request, files.values())
    return Result(json.loads(json.dumps(report_data(written))), lambda: models_csv(written))


def _run(
    verb: Callable[[_Request, Console], _Result], request: _Request, outputs: Iterable[Output] = ()
) -> _Result:
    with guarded([*outputs, *request.files_written()], request.files_read()):
        return verb(request, _CONSOLE)


def _json(render: Callable[[_Result, str], str], result: _Result) -> Result:
    return Result(json.loads(render(result, "json")), lambda: render(result, "csv"))
