"""`hist`: how much each operator is used."""

from typing import Annotated, NamedTuple

from onnxcov.census.counting import Bar, Measure, folded, histogram, unknown_folds_note
from onnxcov.census.records import Census
from onnxcov.commands.corpus import Corpus
from onnxcov.commands.options import Fold
from onnxcov.commands.request import Console, Option


class HistRequest(Corpus):
    by: Annotated[Measure, Option("What to count.")] = "models"
    failed: Annotated[bool, Option("List the files that the scan left out instead.")] = False
    fold: Fold = None


class HistResult(NamedTuple):
    census: Census
    by: Measure
    bars: list[Bar] | None
    """None where the files that were left out are asked for instead."""


def hist(request: HistRequest, console: Console) -> HistResult:
    census = request.load(console, zoo_fallback=True, versions=False)
    if request.failed:
        return HistResult(census, request.by, None)
    if request.fold and (sentence := unknown_folds_note(census)):
        console.note(sentence)
    return HistResult(census, request.by, histogram(folded(census, request.fold), request.by))
