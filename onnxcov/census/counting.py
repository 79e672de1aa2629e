"""How much each operator is used, with or without the uses that are computed before run time."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Literal, NamedTuple

from onnxcov.base.wording import byte_size, counted
from onnxcov.census.records import Census, Model, Occurrence, total_cost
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


class OperatorCount(NamedTuple):
    op: str
    models: int
    nodes: int

    def length(self, by: Measure) -> int:
        return self.models if by == "models" else self.nodes


def histogram(census: Census, by: Measure = "models") -> list[OperatorCount]:
    """The operators, most used first; ties go by name."""
    models: Counter[str] = Counter()
    nodes: defaultdict[str, int] = defaultdict(int)
    for model in census.models:
        models.update({found.use.op for found in model.occurrences})
        for found in model.occurrences:
            nodes[found.use.op] += found.nodes
    return sorted(
        (OperatorCount(op, models[op], nodes[op]) for op in models), key=lambda bar: (-bar.length(by), bar.op)
    )


CostMeasure = Literal["flops", "bytes"]


class CostBar(NamedTuple):
    """An operator's cost over one run of each model. The fields are as in `Cost`."""

    op: str
    flops: int | None
    bytes: int | None
    unknown_flops: int
    unknown_bytes: int

    def length(self, by: CostMeasure) -> int | None:
        return self.flops if by == "flops" else self.bytes

    def unknown(self, by: CostMeasure) -> int:
        return self.unknown_flops if by == "flops" else self.unknown_bytes

    def figure(self, by: CostMeasure) -> str:
        if (amount := self.length(by)) is None:
            return "unknown"
        text = flop_count(amount) if by == "flops" else byte_size(amount)
        return f"at least {text}" if self.unknown(by) else text


def flop_count(flops: int) -> str:
    power = min(5, (len(str(flops)) - 1) // 3)
    return f"{flops / 1000**power:.1f} {' kMGTP'[power]}FLOPs" if power else counted(flops, "FLOP")


def cost_histogram(census: Census, by: CostMeasure) -> list[CostBar]:
    """The operators, costliest first. Those of unknown cost come before those that cost nothing."""
    by_op: defaultdict[str, list[Occurrence]] = defaultdict(list)
    for model in census.models:
        for found in model.occurrences:
            by_op[found.use.op].append(found)
    bars = (CostBar(op, *total_cost(found)) for op, found in by_op.items())
    return sorted(bars, key=lambda bar: (-(bar.length(by) or 0), not bar.unknown(by), bar.op))
