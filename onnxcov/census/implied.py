"""Attributes with no fixed default: where a node leaves one out, its operands decide the value."""

from onnxcov.census.records import AttributeValue, Use
from onnxcov.operators.types import ELEMENT_TYPES, type_number

BY_WEIGHT = {
    **dict.fromkeys(("Conv", "ConvInteger", "ConvTranspose", "DeformConv"), ("kernel_shape", 1)),
    "com.microsoft.FusedConv": ("kernel_shape", 1),
    "QLinearConv": ("kernel_shape", 3),
    **dict.fromkeys(("GRU", "LSTM", "RNN"), ("hidden_size", 2)),
}
"""The attribute, and the input whose sizes after the second give it."""


_TYPED_BY_ATTRIBUTE = {
    **dict.fromkeys(("Bernoulli", "EyeLike", "RandomNormalLike", "RandomUniformLike"), "dtype"),
    **dict.fromkeys(("QuantizeLinear", "DequantizeLinear"), "output_dtype"),
}
# These take sizes or values that the census does not hold.
_NOT_RECORDED = {"Attention": "scale", "Slice": "axes", "Split": "split", "Squeeze": "axes"}


def implied_values(use: Use) -> dict[str, AttributeValue | None]:
    """None stands for a value that the census does not tell."""
    given, op = dict(use.attributes or ()), use.op
    rank = use.ranks[0] if use.ranks else None
    axes = None if rank is None else tuple(range(rank))
    found: dict[str, AttributeValue | None] = {}
    if op in BY_WEIGHT:
        found[BY_WEIGHT[op][0]] = None
    elif op == "Transpose":
        found["perm"] = axes and axes[::-1]
    elif op == "Shape":
        found["end"] = rank
    elif op in ("Resize", "CenterCropPad") or (
        op.startswith("Reduce") and "noop_with_empty_axes" not in given
    ):
        found["axes"] = axes
    elif op in _TYPED_BY_ATTRIBUTE:
        made = use.outputs[0] if use.outputs else None
        found[_TYPED_BY_ATTRIBUTE[op]] = type_number(made) if made in ELEMENT_TYPES else None
    elif op == "Slice" and isinstance(starts := given.get("starts"), tuple):
        found["axes"] = tuple(range(len(starts)))
    elif op in _NOT_RECORDED:
        found[_NOT_RECORDED[op]] = None
    found.update(use.implied or ())
    if str(given.get("auto_pad")).startswith("SAME") or (op == "ConvTranspose" and "output_shape" in given):
        found["pads"] = None if op == "ConvTranspose" else _same_pads(found | given)
    return {name: value for name, value in found.items() if name not in given}


def _same_pads(attributes: dict[str, AttributeValue | None]) -> tuple[int, ...] | None:
    """With strides, they also depend on the size of the input."""
    kernel, dilations = (_whole(attributes.get(name)) for name in ("kernel_shape", "dilations"))
    if not kernel or "strides" in attributes:
        return None
    totals = [(size - 1) * step for size, step in zip(kernel, dilations or [1] * len(kernel), strict=False)]
    less, more = [total // 2 for total in totals], [total - total // 2 for total in totals]
    return (*less, *more) if attributes["auto_pad"] == "SAME_UPPER" else (*more, *less)


def _whole(value: AttributeValue | None) -> list[int]:
    return [item for item in value if isinstance(item, int)] if isinstance(value, tuple) else []
