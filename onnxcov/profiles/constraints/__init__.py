"""The kinds of limit on a kernel. Each is one class, which reads, writes, judges and names its unit."""

from onnxcov.profiles.constraints.base import Constraint
from onnxcov.profiles.constraints.graph import (
    Absent,
    ConstantInputs,
    EvenBranches,
    OnlyAfter,
    OnlyBefore,
    OnlyIn,
    OutsideQdq,
    Refuses,
)
from onnxcov.profiles.constraints.shapes import Axis, Broadcasts, Ranks, Sizes, StaticShapes
from onnxcov.profiles.constraints.values import Attributes, OperandTypes, Types, Values

CONSTRAINTS: dict[str, type[Constraint]] = {
    constraint.key: constraint
    for constraint in (
        *(Types, OperandTypes, Attributes, Ranks, StaticShapes, ConstantInputs, Absent),
        *(Values, Axis, Sizes, Broadcasts, OnlyAfter, OnlyBefore, OnlyIn, OutsideQdq),
        *(EvenBranches, Refuses),
    )
}
"""By their key in a profile, in the order in which they are judged and written."""
