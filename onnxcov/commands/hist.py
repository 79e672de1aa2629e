"""`hist`: how much each operator is used."""

from collections import Counter
from typing import Annotated, Literal, NamedTuple

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.wording import counted, some_of
from onnxcov.census.counting import (
    CostBar,
    CostMeasure,
    Measure,
    OperatorCount,
    cost_histogram,
    folded,
    histogram,
    unknown_folds_note,
)
from onnxcov.census.records import Census
from onnxcov.commands.corpus import CorpusOptions
from onnxcov.commands.options import Fold
from onnxcov.commands.request import Console, Option


class HistRequest(CorpusOptions):
    by: Annotated[Literal[Measure, CostMeasure], Option("What to count.")] = "models"
    failed: Annotated[bool, Option("List the files that the scan left out instead.")] = False
    fold: Fold = None


class HistResult(NamedTuple):
    census: Census
    by: Measure
    bars: list[OperatorCount] | None
    """None where the files that were left out are asked for instead."""


class CostResult(NamedTuple):
    census: Census
    by: CostMeasure
    bars: list[CostBar]


def hist(request: HistRequest, console: Console) -> HistResult | CostResult:
    census = request.load(console, zoo_fallback=True, versions=False)
    if request.failed:
        return HistResult(census, "models", None)
    if request.by == "nodes" and not all(found.nodes for m in census.models for found in m.occurrences):
        raise OnnxcovError(
            f"--by nodes: not every model of {census.title} has counts of nodes; use --by models"
        )
    if request.fold and (sentence := unknown_folds_note(census)):
        console.note(sentence)
    if request.by == "models" or request.by == "nodes":
        return HistResult(census, request.by, histogram(folded(census, request.fold), request.by))
    if all(found.flops is None for model in census.models for found in model.occurrences):
        raise OnnxcovError(
            f"--by {request.by}: the census has no costs; `onnxcov scan` of the files records them, "
            "and `scan --deep` of remote ones"
        )
    left = folded(census, request.fold)
    result = CostResult(census, request.by, cost_histogram(left, request.by))
    _note_assumptions(left, result, console)
    return result


def _note_assumptions(census: Census, result: CostResult, console: Console) -> None:
    dims = Counter(dim for model in census.models for dim in model.dims)
    sizes = some_of([f"{name}={size}" for (name, size), _ in dims.most_common()])
    console.note("One run of each model" + (f", at {sizes}; `scan --dim` sets these." if dims else "."))
    if nodes := sum(bar.unknown(result.by) for bar in result.bars):
        names = [m.name for m in census.models if any(getattr(o, result.by) is None for o in m.occurrences)]
        console.note(f"Unknown, so left out: the cost of {counted(nodes, 'node')}, in {some_of(names, 3)}.")
