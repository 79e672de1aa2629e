"""What a backend's loader does to a model before it looks kernels up."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from onnxcov.census.counting import FoldMode, folds
from onnxcov.census.records import OMITTED, Use
from onnxcov.profiles.variant import Variant

_SIZES_ALONE = ("ConstantOfShape", "EyeLike", "Range", "Shape", "Size")
_SAME_IF_SIZES_ARE = ("Expand", "Flatten", "Reshape", "Squeeze", "Tile")
DROPPABLE = (
    "Cast",
    "CastLike",
    "Concat",
    "Dropout",
    "Identity",
    "Pad",
    "Slice",
    "Sum",
    "Transpose",
    *_SAME_IF_SIZES_ARE,
)
"""Operators of which the census can tell when they change nothing."""


@dataclass(frozen=True)
class FrontEnd:
    """What the census cannot tell is not done, but for `may_fold`."""

    folds: FoldMode | None = None
    never_folds: tuple[str, ...] = ()
    drops: tuple[str, ...] = ()
    """Operators whose nodes are removed where they change nothing."""
    expands: bool | tuple[str, ...] = False
    """The operators that run through the specification's function body for want of a kernel; or all."""
    fuses: Mapping[str, tuple[Variant, ...]] = field(default_factory=dict)
    """By operator: the nodes that become part of a neighbour."""
    patterns: tuple[str, ...] = ()
    """Those whose nodes become one, of the operator that has the pattern's name."""
    casts: Mapping[str, str] = field(default_factory=dict)
    """For an element type: the one that a node is computed in for want of a kernel."""
    calls_kernels: bool = False
    """A call to a local function needs no loading of functions where an operator has the function's name."""
    name: str = field(default="", compare=False)
    """Of a built-in one."""

    def removes(self, use: Use) -> bool:
        if folds(use.fold, self.folds) and use.op not in self.never_folds:
            return True
        if use.op in self.drops and _changes_nothing(use):
            return True
        return any(variant.admits(use, surely=True) for variant in self.fuses.get(use.op, ()))

    def may_expand(self, op: str) -> bool:
        return self.expands if isinstance(self.expands, bool) else op in self.expands

    def may_fold(self, use: Use) -> bool:
        """Whether the census cannot tell, of an operator that reads only sizes and so usually does."""
        return (
            bool(self.folds)
            and use.fold is None
            and use.op in _SIZES_ALONE
            and use.op not in self.never_folds
        )

    def cast(self, use: Use) -> Use:
        def each(types: tuple[str | None, ...] | None) -> tuple[str | None, ...] | None:
            return types and tuple(self.casts.get(name or "", name) for name in types)

        dtype = self.casts.get(use.dtype or "", use.dtype)
        return use._replace(dtype=dtype, inputs=each(use.inputs), outputs=each(use.outputs))


NO_FRONT_END = FrontEnd()


def _changes_nothing(use: Use) -> bool:
    if use.op == "Identity":
        return not use.pinned
    inputs, outputs = use.inputs or (), use.outputs or ()
    if use.op == "Dropout":
        is_training = set(inputs[2:]) - {OMITTED} and use.scalar != 0
        return not (use.pinned or is_training or (set(outputs[1:]) - {OMITTED} and not use.unread))
    if use.pinned or not inputs or not outputs:
        return False
    if use.op in ("Cast", "CastLike"):
        return inputs[0] is not None and inputs[0] == outputs[0]
    if use.op in ("Concat", "Sum"):
        return len(inputs) == 1
    if use.op == "Transpose":
        perm = dict(use.attributes or ()).get("perm")
        return isinstance(perm, tuple) and perm == tuple(range(len(perm)))
    sizes, values = use.sizes and use.sizes[0], use.values or ()
    if sizes is None or None in sizes or not use.output_sizes or use.output_sizes[0] != sizes:
        return False
    if use.op == "Slice":  # a negative step reverses
        return not set(inputs[4:]) - {OMITTED} or _only(values[4:], 1)
    return use.op != "Pad" or _only(values[1:2], 0) or (len(inputs) == 1 and not use.attributes)


def _only(values: tuple[object, ...], number: int) -> bool:
    return bool(values) and isinstance(values[0], tuple) and set(values[0]) == {number}
