"""How a value's type is written: `float`, `seq(int64)`, `optional(float)`, `map(string,float)`."""

import re
from functools import lru_cache
from typing import Literal

Fold = Literal["constant", "static", "never"]
"""When a value is known: from the file alone, once input sizes are fixed, or only at run time."""
Dynamic = Literal["no", "inputs", "data"]
"""What sizes depend on: on nothing but the file, on free sizes of the inputs, or on values at run time."""

# In the order of TensorProto.DataType, from 1.
ELEMENT_TYPES = (
    *("float", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16"),
    *("double", "uint32", "uint64", "complex64", "complex128", "bfloat16"),
    *("float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4", "int4", "float4e2m1"),
    *("float8e8m0", "uint2", "int2", "float6e2m3", "float6e3m2"),
)
_VALUE_TYPE = re.compile(r"(?:(?:seq|optional|sparse_tensor)\(|map\(\w+,){,8}+\w+\)*")
_OTHER_SPELLINGS = {
    **dict.fromkeys(("float32", "fp32", "f32"), "float"),
    **dict.fromkeys(("fp16", "f16", "half", "mlfloat16"), "float16"),
    **dict.fromkeys(("float64", "fp64", "f64"), "double"),
    "bf16": "bfloat16",
    "boolean": "bool",
}


@lru_cache(maxsize=1 << 10)
def from_specification(type_string: str) -> str:
    """`seq(tensor(float))`, as schemas and ONNX Runtime write it, becomes `seq(float)`."""
    return re.sub(r"\btensor\((\w+)\)", r"\1", type_string.replace(" ", ""))


def element_type(value_type: str) -> str:
    """The innermost type: `float` for `seq(map(int64,float))`."""
    return re.split(r"[(,]", value_type.rstrip(")"))[-1]


def parse_element_type(text: str) -> str | None:
    """An element type as people type it (`FP32`, `int8_t`, `tensor(float)`), or None if it is none."""
    name = from_specification(text.lower()).removesuffix("_t")
    name = _OTHER_SPELLINGS.get(name, name)
    return name if name in ELEMENT_TYPES else None


def is_value_type(text: str) -> bool:
    """`float`, `seq(float)` or `map(string,float)`, in our own spelling."""
    if not _VALUE_TYPE.fullmatch(text) or text.count("(") != text.count(")"):
        return False
    return all(word in ELEMENT_TYPES for word in re.findall(r"\b\w++(?!\()", text))


def type_number(element: str) -> int:
    """As in TensorProto.DataType."""
    return ELEMENT_TYPES.index(element) + 1
