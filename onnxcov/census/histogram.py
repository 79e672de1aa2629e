"""How much each operator is used."""

from collections import Counter
from typing import Literal, NamedTuple

from onnxcov.census.records import Census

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
