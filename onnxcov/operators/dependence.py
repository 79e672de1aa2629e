"""What an operator's outputs depend on: the values of which inputs, or only their shapes."""

from functools import cache
from typing import NamedTuple

from onnxcov.operators.families import FAMILIES
from onnxcov.operators.schemas import all_schemas


class Dependence(NamedTuple):
    computable: bool
    """Whether equal inputs give equal outputs, and those are tensors that a file can hold."""
    shaped_by: tuple[int, ...] | None
    """The inputs whose values, beside the shapes of all, decide the outputs' shapes. None: all may."""
    shape_only: int | None = None
    """The input whose values play no part."""


_SHAPED_BY = {
    (0,): "BlackmanWindow ConstantOfShape HammingWindow HannWindow",
    (0, 1): "MelWeightMatrix",
    (0, 1, 2): "Range",
    (1,): """AffineGrid CenterCropPad Compress Expand OneHot ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp
        ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Reshape Split Squeeze TopK
        Unpack Unsqueeze Upsample""",
    (1, 2): "Col2Im DFT Tile",
    (1, 2, 3): "Resize",
    (1, 2, 3, 4): "Slice",
    (1, 3): "Pad STFT",
    (2,): "MaxUnpool",
    None: "ImageDecoder NonMaxSuppression NonZero StringNormalizer StringSplit Unique",
}
_SHAPE_INPUTS = {op: inputs for inputs, ops in _SHAPED_BY.items() for op in ops.split()}
_SHAPE_ONLY = {"Shape": 0, "Size": 0, "EyeLike": 0, "CastLike": 1}
_OPAQUE = Dependence(computable=False, shaped_by=None)


@cache
def dependence_of(op: str) -> Dependence:
    """Nothing is assumed of an operator that has no schema, or that came after these tables."""
    family = FAMILIES.get(op) if op in all_schemas() else None
    if family in (None, "control", "sequence", "training") or op == "ai.onnx.ml.ZipMap":
        return _OPAQUE
    return Dependence(family != "random", _SHAPE_INPUTS.get(op, ()), _SHAPE_ONLY.get(op))
