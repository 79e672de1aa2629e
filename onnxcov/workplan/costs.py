"""The effort of each unit of work: from a file, or estimated by kernel family."""

from collections.abc import Collection
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from onnxcov.base.sheets import Row
from onnxcov.operators.families import OTHER, family_of
from onnxcov.planning.records import Problem
from onnxcov.workplan.amounts import read_amounts
from onnxcov.workplan.names import OP_COLUMN, Spelling, operator_of
from onnxcov.workplan.needs import Unit
from onnxcov.workplan.request import Request

ALL_OTHERS = "*"

# A family's first operator and each further one, where one more elementwise operator is 1. Estimates.
FAMILY_COSTS = {
    **dict.fromkeys(("unary", "activation", "constant", "shape"), (2, 1)),
    **dict.fromkeys(("variadic", "comparison", "softmax", "cast", "random", "ml_features"), (3, 1)),
    **dict.fromkeys(("binary", "reduction", "sequence"), (4, 1)),
    **dict.fromkeys(("movement", "indexing", "normalization", "quantization"), (4, 2)),
    **dict.fromkeys(("pooling", "matmul", "ml_linear", "signal", "text", "training"), (6, 2)),
    **dict.fromkeys(("resampling", "detection", "ml_trees"), (8, 3)),
    **dict.fromkeys(("quantized", "recurrent", "control"), (10, 3)),
    **dict.fromkeys(("convolution", "attention"), (10, 5)),
    OTHER: (5, 1),
}

_COLUMNS = {"op": (*OP_COLUMN["op"], "name"), "cost": ("costs", "effort", "days", "hours", "points")}


def read_costs(path: Path, spelling: Spelling) -> dict[str, Fraction]:
    def unit(text: str, row: Row) -> str:
        return text if text == ALL_OTHERS else spelling.unit(text, f"{path}, line {row.line}", lenient=True)

    return read_amounts(path, _COLUMNS, unit)


def with_costs(problem: Problem, units: Collection[Unit], request: Request) -> Problem:
    if request.costs is None:
        return problem
    if request.costs == "families":
        return _with_family_costs(problem, units, request)
    listed, usual = request.costs, request.costs.get(ALL_OTHERS, 1)
    return replace(problem, costs={u.name: listed.get(u.name, listed.get(u.op, usual)) for u in units})


def _with_family_costs(problem: Problem, units: Collection[Unit], request: Request) -> Problem:
    had = {operator_of(name) for name in request.have}
    if backend := request.backend:
        had |= {op for op, support in backend.ops.items() if support.variants}
    paid = set(map(_kin, had))
    costs, families, setups = {}, {}, {}
    for unit in units:
        if unit.op:
            first, further = FAMILY_COSTS.get(family_of(unit.op), FAMILY_COSTS[OTHER])
            costs[unit.name] = further
            families[unit.name] = kin = _kin(unit.op)
            setups[kin] = 0 if kin in paid else first - further
    return replace(problem, costs=costs, families=families, setup_costs=setups)


def _kin(op: str) -> str:
    """An operator of no family shares its set-up only with its own versions and types."""
    family = family_of(op)
    return f"{OTHER} {op}" if family == OTHER else family
