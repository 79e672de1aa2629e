"""`--attr NAME=VALUE`: which operators it is for, and its value as their schemas want it."""

import re
from collections.abc import Iterable
from typing import Any

from onnx.defs import OpSchema

from onnxcov.base.errors import OnnxcovError
from onnxcov.operators.catalogue import kind_of
from onnxcov.operators.resolver import require
from onnxcov.operators.schemas import all_schemas
from onnxcov.operators.types import ELEMENT_TYPES, parse_element_type
from onnxcov.testcases.components.records import Impossible, Setting

_NAMES_A_TYPE = re.compile(r"to|.*(dtype|datatype|_type|precision)")
_FREE_TEXT = re.compile(r"equation|pattern|delimiter|locale|\w+_string|to|format")
# Where the prose marks too few words or too many. Each version takes those that its description mentions.
_UNMARKED = {
    "auto_pad": "NOTSET SAME_UPPER SAME_LOWER VALID",
    "direction": "forward reverse bidirectional",
    "Pad.mode": "constant reflect edge wrap",
    "Resize.mode": "nearest linear cubic",
    "Upsample.mode": "nearest linear",
    "TensorScatter.mode": "linear circular",
    "nearest_mode": "round_prefer_floor round_prefer_ceil floor ceil",
    "keep_aspect_ratio_policy": "stretch not_larger not_smaller",
    "Resize.coordinate_transformation_mode": """half_pixel half_pixel_symmetric pytorch_half_pixel
        align_corners asymmetric tf_half_pixel_for_nn tf_crop_and_resize""",
}
_FLAGS = {"true": "1", "false": "0"}


def parse_settings(texts: Iterable[str]) -> tuple[Setting, ...]:
    settings: dict[tuple[str, str], Setting] = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        op, _, name = key.replace(":", ".").rpartition(".")
        if not equals or not name:
            raise OnnxcovError(f"--attr {text}: write it as NAME=VALUE, such as axis=1 or strides=2,2")
        setting = Setting(require(op.rstrip(".")) if op else "", name, value)
        if settings.setdefault((setting.op, name.lower()), setting) != setting:
            raise OnnxcovError(f"--attr {key} is given twice; keep one, and write a list as {name}=1,2")
    return tuple(settings.values())


def settable(schema: OpSchema) -> dict[str, str]:
    """What `--attr` takes, by lower case: attributes, and inputs that once were or act as one."""
    former = {name for old in all_schemas().get(schema.name, ()) for name in old.attributes}
    inputs = [
        formal.name
        for index, formal in enumerate(schema.inputs)
        if formal.name.lower() in former
        or formal.name in ("scales", "sizes", "constant_value", "depth", "training_mode")
        or (index and formal.types <= {"tensor(int32)", "tensor(int64)"})
    ]
    names = (*inputs, *sorted(schema.attributes.keys() - {"consumed_inputs"}))
    return {name.lower(): name for name in names}


def is_for(setting: Setting, op: str) -> bool:
    """Whether the setting names the operator, or names none and some version of this one has it."""
    if setting.op:
        return setting.op == op
    return any(setting.name.lower() in settable(schema) for schema in all_schemas()[op])


def given_values(settings: Iterable[Setting], op: str, schema: OpSchema) -> dict[str, Any]:
    """The values for one node. A setting that names its operator wins over one that does not."""
    names, given = settable(schema), {}
    for setting in sorted((s for s in settings if is_for(s, op)), key=lambda s: bool(s.op)):
        label = f"{op}-{schema.since_version}"
        if (name := names.get(setting.name.lower())) is None:
            raise Impossible(f"{label} has no attribute {setting.name}")
        try:
            given[name] = _value(setting.text, name, schema)
        except ValueError as error:
            raise Impossible(f"{name} of {label} takes {error}, not {setting.text!r}") from None
    return given


def _value(text: str, name: str, schema: OpSchema) -> Any:
    kind = kind_of(schema.attributes[name]) if name in schema.attributes else "INPUT"
    if kind == "STRING":
        return _word(text.strip("'\""), name, schema)
    items = [item.strip("'\"") for item in re.split(r"[,;\s]+|(?<=\d)x(?=\d)", text.strip("[]() ")) if item]
    if kind == "STRINGS":
        return items
    if kind == "INT" and _NAMES_A_TYPE.fullmatch(name) and not text.isdecimal():
        if element := parse_element_type(text):
            return ELEMENT_TYPES.index(element) + 1
        raise ValueError("a type such as float16 or int32")
    if kind not in ("INT", "INTS", "FLOAT", "FLOATS", "TENSOR", "INPUT"):
        raise ValueError(f"a {kind.lower().replace('_', ' ')}, which cannot be typed")
    return _numbers(items, kind)


def _numbers(items: list[str], kind: str) -> Any:
    whole, single = kind.startswith("INT"), kind in ("INT", "FLOAT")
    noun = "whole number" if whole else "number"
    wanted = ValueError(f"one {noun}" if single else f"{noun}s with commas between")
    if not items or (single and len(items) > 1):
        raise wanted
    try:
        texts = [_FLAGS.get(item.lower(), item) for item in items]
        numbers = [int(t) if whole or re.fullmatch(r"-?\d{1,19}", t) else float(t) for t in texts]
    except ValueError:
        raise wanted from None
    if any(isinstance(number, int) and not -(2**63) <= number < 2**63 for number in numbers):
        raise ValueError("numbers that fit 64 bits")
    return numbers[0] if single else numbers


def _word(text: str, name: str, schema: OpSchema) -> str:
    allowed = words_for(name, schema)
    if allowed is None or text in allowed:
        return text
    if found := [word for word in allowed if word.lower() == text.lower()]:
        return found[0]
    raise ValueError(", ".join(_choices(name, schema)) or "a name from the operator's specification")


def words_for(name: str, schema: OpSchema) -> list[str] | None:
    """None for free text. Schemas list a mode's values in prose alone, and the checker lets wrong ones by."""
    description = schema.attributes[name].description
    if _FREE_TEXT.fullmatch(name) or not description:
        return None
    return _choices(name, schema) or re.findall(r"\w+", f"{description} {schema.doc}")


def _choices(name: str, schema: OpSchema) -> list[str]:
    """The description's quoted words, or those in capitals, where it marks them so."""
    description = schema.attributes[name].description
    listed = _UNMARKED.get(f"{schema.name}.{name}") or _UNMARKED.get(name, "")
    if (schema.name, name, schema.since_version) == ("GridSample", "mode", 16):
        listed = "bilinear nearest bicubic"
    if len(found := [word for word in listed.split() if re.search(rf"\b{word}\b", description)]) > 1:
        return found
    for pattern in (r"""(?<!\w)["'`]+(\w+)[,.]?["'`]""", r"\b[A-Z][A-Z_]{2,}\d?\b"):
        if len(found := list(dict.fromkeys(re.findall(pattern, description)))) > 1:
            return found
    return []
