"""Which components a measured profile probes: each operator's versions, types and settings."""

from collections.abc import Iterator
from typing import NamedTuple

from onnx.defs import OpSchema

from onnxcov.operators.catalogue import default_of, element_types, kind_of, working_parameter
from onnxcov.operators.schemas import all_schemas, find_schema
from onnxcov.testcases.components.options import USUAL_OPSET, choices_of, parse_settings
from onnxcov.testcases.components.records import Request

USUAL_TYPES = ("float", "float16", "double", "int64", "int32", "int8", "uint8", "bool")
RARE_TYPES = ("bfloat16", "int16", "uint16", "uint32", "uint64")
IN_RARE_TYPES = ("Add", "Sub", "Mul", "Div", "Cast")
QUANTISED_TYPES = ("int8", "uint8", "int16", "uint16", "int4", "uint4", "float8e4m3fn")
OLDEST_USUAL_OPSET = 7
FUSIONS = (
    *(
        ("Conv", then)
        for then in ("Relu", "Clip", "Sigmoid", "LeakyRelu", "Add", "Mul", "BatchNormalization")
    ),
    *(("MatMul", "Add"), ("Gemm", "Relu"), ("Pad", "Conv"), ("Transpose", "MatMul")),
    *(("Mul", "Add"), ("Add", "Relu"), ("BatchNormalization", "Relu")),
)
_FLAGS = (
    *("ceil_mode", "count_include_pad", "keepdims", "select_last_index", "transA", "transB", "largest"),
    *("exclusive", "reverse", "upper", "fmod", "align_corners", "linear_before_reset", "is_causal"),
    *("interleaved", "allowzero"),
)
_AS_EXPORTED = {
    "Conv": ("group=2", "strides=2,2 pads=1,1,1,1", "dilations=2,2"),
    "ConvTranspose": ("group=2", "strides=2,2 pads=1,1,1,1"),
    "Resize": (
        "coordinate_transformation_mode=asymmetric nearest_mode=floor",
        "mode=linear nearest_mode=floor",
        "mode=linear coordinate_transformation_mode=pytorch_half_pixel nearest_mode=floor",
        "mode=linear coordinate_transformation_mode=align_corners nearest_mode=floor",
    ),
    "RNN": ("activations=Relu",),
    "QuantizeLinear": ("axis=0",),
    "DequantizeLinear": ("axis=0",),
}
"""Settings that exporters often write, and that no schema lists as a choice."""


class Order(NamedTuple):
    request: Request
    stored: bool = False
    """Whether all its inputs are initializers, which a loader may fold."""


def orders(ops: frozenset[str] | None) -> list[Order]:
    """For these operators, or all; then the usual fusions."""
    singles = [order for op in all_schemas() if ops is None or op in ops for order in _orders(op)]
    return singles + [Order(Request(chain)) for chain in FUSIONS if ops is None or ops.issuperset(chain)]


def _orders(op: str) -> Iterator[Order]:
    schemas, own = [schema for schema in all_schemas()[op] if not schema.deprecated], "." in op
    for schema in schemas:
        is_old = not own and find_schema(op, OLDEST_USUAL_OPSET) == schema
        yield Order(Request((op,), OLDEST_USUAL_OPSET if is_old else schema.since_version, own_domain=own))
    taken = {name for schema in schemas for name in element_types(working_parameter(schema))}
    types = USUAL_TYPES + RARE_TYPES * (op in IN_RARE_TYPES)
    yield from (Order(Request((op,), dtype=name, own_domain=own)) for name in types if name in taken)
    for name in QUANTISED_TYPES if op in ("QuantizeLinear", "DequantizeLinear") else ():
        yield Order(Request((op,), dtype=name))
        yield from [Order(Request((op,), dtype=name), stored=True)] * (
            op == "DequantizeLinear"
        )  # as weights are
    if schemas and not own:
        for words in (*_settings(find_schema(op, USUAL_OPSET) or schemas[0]), *_AS_EXPORTED.get(op, ())):
            yield Order(Request((op,), settings=parse_settings(words.split())))


def _settings(schema: OpSchema) -> Iterator[str]:
    """Each choice of each mode, and each flag turned over, one at a time."""
    for name, attribute in sorted(schema.attributes.items()):
        default = default_of(attribute)
        if kind_of(attribute) == "STRING":
            yield from (f"{name}={word}" for word in choices_of(name, schema) if word != default)
        elif name in _FLAGS:
            yield f"{name}={int(not default)}"
