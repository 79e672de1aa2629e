"""What the words of a clause name in one operator: attributes, operands, axes and the values of modes."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from onnxcov.operators.catalogue import default_of, element_types, kind_of, working_parameter
from onnxcov.operators.families import family_of
from onnxcov.operators.schemas import all_schemas
from onnxcov.profiles.tables.phrases import listed

_ROLE_WORDS = re.compile(r"\b(?:inputs?|outputs?|attributes?|tensors?|values?|parameters?|optional)\b")
_OTHER_NAMES = {
    "kernel": "kernel_shape",
    "kernel_size": "kernel_shape",
    "padding": "pads",
    "auto_padding": "auto_pad",
    "antialiasing": "antialias",
    "training": "training_mode",
    "transformation_mode": "coordinate_transformation_mode",
    "aspect_ratio_policy": "keep_aspect_ratio_policy",
    "weight": "w",
}
_BIASES = {"Gemm": "c", **dict.fromkeys(("Conv", "ConvTranspose", "QLinearConv", "GRU", "LSTM", "RNN"), "b")}
_AXIS = re.compile(r"(?:number of )?(input |output )?(batch|channel|height|width)s?(?: size| count| number)?")
_INTERPOLATIONS = "nearest linear cubic"
# Schemas give these in prose only. By attribute, or by operator for `mode`.
_CHOICES = {
    "Resize": _INTERPOLATIONS,
    "Upsample": _INTERPOLATIONS,
    "GridSample": f"{_INTERPOLATIONS} bilinear bicubic",
    "Pad": "constant reflect edge wrap",
    "DepthToSpace": "DCR CRD",
    "RoiAlign": "avg max",
    "approximate": "none tanh",
    "auto_pad": "NOTSET SAME_UPPER SAME_LOWER VALID",
    "coordinate_transformation_mode": """half_pixel half_pixel_symmetric pytorch_half_pixel align_corners
        asymmetric tf_half_pixel_for_nn tf_crop_and_resize output_half_pixel""",
    "direction": "forward reverse bidirectional left right",
    "keep_aspect_ratio_policy": "stretch not_larger not_smaller",
    "nearest_mode": "round_prefer_floor round_prefer_ceil floor ceil",
    "padding_mode": "zeros border reflection",
    "reduction": "none add mul max min sum mean",
}
_SAME_RANK = """unary activation binary comparison variadic softmax convolution pooling normalization
    resampling matmul"""


class Noun(NamedTuple):
    kind: Literal["name", "data", "rank", "shape", "size", "types"]
    name: str = ""
    """Of an attribute or operand as its schema spells it, or of an axis."""
    operand: str = "data"
    """Whose axis it is."""


@dataclass(frozen=True)
class Vocabulary:
    """Over all versions of the operator."""

    op: str
    attributes: dict[str, str]
    """With the kind of each, as in `INTS`."""
    defaults: dict[str, list[object]]
    required: frozenset[str]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    optional: frozenset[str]
    types: frozenset[str]
    """Those that it may work in; none where that is not the type of its first input."""

    @property
    def keeps_rank(self) -> bool:
        return family_of(self.op) in _SAME_RANK.split() or self.op == "Concat"

    @property
    def is_spatial(self) -> bool:
        """Whether `2D` may count the axes after batch and channels."""
        is_quantised_conv = self.op in ("ConvInteger", "QLinearConv")
        return is_quantised_conv or family_of(self.op) in ("convolution", "pooling", "resampling")

    def nouns(self, text: str) -> list[Noun]:
        """Of `a, b and c`; none unless all are known."""
        found = [self.noun(item) for item in listed(text)]
        return [noun for noun in found if noun] if all(found) else []

    def noun(self, text: str) -> Noun | None:
        if re.fullmatch(r"(?:(?:all|both) )?(?:inputs?|tensors?)(?: tensors?| data)?", text):
            return Noun("data")
        if name := self.name(text):
            return Noun("data") if (name,) == self.inputs[:1] and name.lower() == "x" else Noun("name", name)
        if re.fullmatch(r"(?:input |tensor )*(?:ranks?|number of dimensions)", text):
            return Noun("rank")
        if re.fullmatch(r"(?:all |input |tensor )*shapes?", text):
            return Noun("shape")
        if re.fullmatch(r"(?:input )?(?:data ?)?d?types?", text):
            return Noun("types")
        if (axis := _AXIS.fullmatch(text)) and family_of(self.op) not in ("recurrent", "matmul", "attention"):
            return Noun("size", axis[2].replace("channel", "channels"), f"{axis[1]}0" if axis[1] else "data")
        return None

    def name(self, text: str) -> str | None:
        """`pads`, `input B`, `weights W` or `padding modes`."""
        words = [word for word in _ROLE_WORDS.sub("", text).split() if word != self.op.lower()]
        if whole := self._spelt(text.removeprefix("input ")) or self._spelt("_".join(words)):
            return whole
        each = set(map(self._spelt, words))
        return each.pop() if len(each) == 1 else None

    def _spelt(self, word: str) -> str | None:
        names = {name.lower(): name for name in (*self.outputs, *self.inputs, *self.attributes)}
        stem = word.removesuffix("s")
        bias = _BIASES.get(self.op) if word in ("bias", "biases") else None
        spellings = (word, stem, f"{word}s", _OTHER_NAMES.get(stem), bias, "axes" * (word == "axis"))
        return next((names[spelling] for spelling in spellings if spelling in names), None)

    def as_input(self, name: str) -> str | None:
        """The input that has this name, or took the place of this attribute, as `K` did that of `k`."""
        return next((formal for formal in self.inputs if formal.lower() == name.lower()), None)

    def choices(self, attribute: str, word: str) -> list[str]:
        """The values of the attribute that the word stands for. Versions differ in the `bi` of `bilinear`."""
        known = _CHOICES.get(self.op if attribute == "mode" else attribute, "").split()
        bare = re.sub("^bi(?=linear|cubic)", "", word)
        return [value for value in known if value.lower() in (bare, f"bi{bare}")]


@lru_cache(maxsize=512)
def vocabulary(op: str) -> Vocabulary | None:
    """None for an operator without a schema, against which nothing could be checked."""
    if not (schemas := all_schemas().get(op)):
        return None
    attributes = [pair for schema in schemas for pair in schema.attributes.items()]
    defaults: dict[str, list[object]] = {name: [] for name, _ in attributes}
    for name, attribute in attributes:
        defaults[name] += [default] if (default := default_of(attribute)) is not None else []
    newest = schemas[-1]
    optional = newest.FormalParameterOption.Optional
    works_in_first = not newest.inputs or working_parameter(newest).type_str == newest.inputs[0].type_str
    return Vocabulary(
        op,
        {name: kind_of(attribute) for name, attribute in attributes},
        defaults,
        frozenset(name for name, attribute in newest.attributes.items() if attribute.required),
        tuple(dict.fromkeys(formal.name for schema in schemas[::-1] for formal in schema.inputs)),
        tuple(dict.fromkeys(formal.name for schema in schemas[::-1] for formal in schema.outputs)),
        frozenset(f.name for f in (*newest.inputs, *newest.outputs) if f.option == optional),
        frozenset(t for s in schemas if works_in_first for t in element_types(working_parameter(s))),
    )
