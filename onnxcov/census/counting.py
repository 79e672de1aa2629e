"""How much each operator is used, with or without the uses that are computed before run time."""

from collections import Counter
from dataclasses import replace
from typing import Literal, NamedTuple

from onnxcov.base.wording import counted
from onnxcov.census.records import Census, Model
from onnxcov.operators.types import Fold

FoldMode = Literal["constant", "static"]


def folds(when: Fold | None, mode: FoldMode | None) -> bool:
    """Whether what is known at that time is known under the mode. What the census cannot tell is not."""
    return mode is not None and when in ("constant", mode)


def folded(census: Census, mode: FoldMode | None) -> Census:
    if mode is None:
        return census
    return replace(census, models=tuple(_folded(model, mode) for model in census.models))


def unknown_folds_note(census: Census, lower: bool = False) -> str:
    """A sentence on the models in which nothing folds for lack of detail, if there are any."""
    blind = sum(model.detail != "full" for model in census.models)
    if not blind:
        return ""
    share = "any of its models" if blind == len(census.models) else counted(blind, "model")
    flag, rules = ("--lower", " and only rules without preconditions apply") if lower else ("--fold", "")
    return (
        f"{flag}: the census cannot tell what is constant in {share}, so nothing is folded there{rules}. "
        "A scan of the files records it, and so does `scan --deep` of remote ones."
    )


def _folded(model: Model, mode: FoldMode) -> Model:
    return replace(model, occurrences=tuple(o for o in model.occurrences if not folds(o.use.fold, mode)))


Measure = Literal["models", "nodes"]


class Bar(NamedTuple):
    op: str
    models: int
    nodes: int

    def length(self, by: Measure) -> int:
        return self.models if by == "models" else self.nodes


def histogram(census: Census, by: Measure = "models") -> list[Bar]:
    """The operators, most used first; ties go by name."""
    models: Counter[str] = Counter()
    nodes: Counter[str] = Counter()
    for model in census.models:
        ops = model.ops
        models.update(ops.keys())
        nodes.update(ops)
    return sorted(
        (Bar(op, models[op], nodes[op]) for op in models), key=lambda bar: (-bar.length(by), bar.op)
    )
