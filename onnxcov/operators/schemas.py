"""Operator schemas from the installed onnx. Importing this module imports onnx."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache

from onnx.defs import OpSchema, get_all_schemas_with_history

from onnxcov.operators.names import operator_name


@cache
def all_schemas() -> Mapping[str, tuple[OpSchema, ...]]:
    """Every standard operator with its schemas, oldest first."""
    history = defaultdict(list)
    for schema in sorted(get_all_schemas_with_history(), key=lambda s: (s.domain, s.name, s.since_version)):
        history[operator_name(schema.domain, schema.name)].append(schema)
    return {op: tuple(schemas) for op, schemas in history.items()}


@cache
def find_schema(op: str, opset: int | None) -> OpSchema | None:
    """The schema that an opset resolves to. An opset newer than the installed onnx gives the latest."""
    if opset is None:
        return None
    return next((s for s in reversed(all_schemas().get(op, ())) if s.since_version <= opset), None)


@cache
def schema_version(op: str, opset: int | None) -> int | None:
    schema = find_schema(op, opset)
    return schema.since_version if schema else None
