"""From a model's nodes to its uses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from onnx import AttributeProto, ModelProto, NodeProto

from onnxcov.census.attributes import LONGEST_LIST, attribute_value, is_default
from onnxcov.census.implied import BY_WEIGHT
from onnxcov.census.records import OMITTED, AttributeValue, Occurrence, Use
from onnxcov.graph.folding import Given, NodeFold, walk_with_folds
from onnxcov.graph.inference import with_inferred_types
from onnxcov.graph.inlining import opset_of
from onnxcov.graph.neighbours import Neighbours, NodeContext
from onnxcov.graph.prepare import opsets_of, prepare
from onnxcov.graph.values import UNKNOWN, ValueType, declared_sizes, declared_types, element_name
from onnxcov.graph.walker import Scope, Site
from onnxcov.operators.schemas import completed_outputs, schema_version, working_type

Attributes = tuple[tuple[str, AttributeValue], ...]

_CACHED_ATTRIBUTE_BYTES = 256


def count_uses(model: ModelProto, *, infer: bool = True, typed: bool = True) -> tuple[Occurrence, ...]:
    """The uses of a model as it was read, by operator. The model is prepared in place.

    Without `infer`, onnx's shape inference is not run. Without `typed`, no types are recorded at all.
    """
    prepare(model)
    tallies: dict[Use, _Tally] = {}
    for site, use in node_uses(with_inferred_types(model) if infer and typed else model):
        if not typed:
            use = Use(use.op, use.opset, use.version, attributes=use.attributes)
        if tally := tallies.get(use):
            tally.nodes += 1
        else:
            tallies[use] = _Tally(site.place[-300:])
    found = (Occurrence(use, tally.nodes, tally.first_place) for use, tally in tallies.items())
    return tuple(sorted(found, key=lambda occurrence: occurrence.use.op))


@dataclass(slots=True)
class _Tally:
    first_place: str
    nodes: int = 1


def node_uses(model: ModelProto, given: Given | None = None) -> Iterator[tuple[Site, Use]]:
    """Each node of a prepared model with its use. Pass it through `with_inferred_types` for more types."""
    opsets = opsets_of(model)
    tables: dict[int, _TypeTable] = {}
    for site, op, input_names, output_names, fold in walk_with_folds(model, given):
        node = site.node
        types = tables.get(id(site.scope)) or _TypeTable.of(site.scope, tables)
        opset = opset_of(node, opsets)
        inputs = tuple([types[name] for name in input_names])
        outputs = tuple([types.get(name, UNKNOWN) for name in output_names])
        model_opset = opsets.get("") if node.domain or opset != opsets.get("") else None
        context = types.neighbours.of(node, output_names)
        use = _use(op, opset, inputs, outputs, _attributes(node, op, opset), fold, context, model_opset)
        if op in BY_WEIGHT and (implied := _implied(use, input_names, types)):
            use = use._replace(implied=implied)
        if UNKNOWN in outputs:
            for name, found in zip(output_names, use.outputs or (), strict=True):
                types.setdefault(name, ValueType(found))
        yield site, use


class _TypeTable(dict[str, ValueType]):
    """The types of one graph's values, falling back on the graphs around it."""

    scope: Scope  # kept alive, as tables are found by its id
    outer: "_TypeTable | None"
    neighbours: Neighbours

    @classmethod
    def of(cls, scope: Scope, tables: dict[int, "_TypeTable"]) -> "_TypeTable":
        table = tables[id(scope)] = cls({**declared_types(scope.graph), "": ValueType(OMITTED)})
        table.scope, table.outer = scope, tables.get(id(scope.parent))
        table.neighbours = Neighbours(scope.graph, table.outer.neighbours if table.outer else None)
        return table

    def __missing__(self, name: str) -> ValueType:
        return self.outer[name] if self.outer else UNKNOWN

    def sizes(self, name: str) -> tuple[int | None, ...]:
        return self._sizes.get(name, ()) if name in self or self.outer is None else self.outer.sizes(name)

    @cached_property
    def _sizes(self) -> dict[str, tuple[int | None, ...]]:
        return declared_sizes(self.scope.graph)


def _implied(use: Use, input_names: Sequence[str], types: _TypeTable) -> Attributes:
    name, position = BY_WEIGHT[use.op]
    if position >= len(input_names) or name in dict(use.attributes or ()):
        return ()
    sizes = types.sizes(input_names[position])[2:]
    known = tuple(size for size in sizes if size is not None)
    if not known or known != sizes or len(known) > LONGEST_LIST:
        return ()
    return ((name, known if name == "kernel_shape" else known[0]),)


@lru_cache(maxsize=1 << 14)
def _use(
    op: str,
    opset: int | None,
    inputs: tuple[ValueType, ...],
    outputs: tuple[ValueType, ...],
    attributes: Attributes,
    fold: NodeFold,
    context: NodeContext,
    model_opset: int | None,
) -> Use:
    input_types = tuple(value.name for value in inputs)
    output_types = completed_outputs(op, opset, input_types, tuple(value.name for value in outputs))
    if output_types == (None,):
        output_types = (_type_by_attribute(op, dict(attributes)),)
    return Use(
        op,
        opset,
        schema_version(op, opset),
        dtype=working_type(op, opset, input_types, output_types),
        inputs=input_types,
        outputs=output_types,
        attributes=attributes,
        ranks=tuple(value.rank for value in inputs),
        fold=fold.fold,
        constants=fold.constants,
        shapes=fold.shapes,
        pinned=context.pinned,
        unread=context.unread,
        scalar=context.scalar,
        model_opset=model_opset,
    )


def _type_by_attribute(op: str, attributes: dict[str, AttributeValue]) -> str | None:
    """Shape inference skips a node whose input it could not type, even where the input plays no part."""
    if op == "Cast" and isinstance(to := attributes.get("to"), int):
        return element_name(to)
    if op in ("Constant", "ConstantOfShape") and str(value := attributes.get("value")).endswith(" tensor>"):
        return str(value)[1:].split()[0]
    return None


def _attributes(node: NodeProto, op: str, opset: int | None) -> Attributes:
    if not (attributes := node.attribute[:]):
        return ()
    found = []
    for attribute in attributes:
        # Most nodes repeat a few short attributes, and bytes compare faster than they decode.
        if attribute.type in (AttributeProto.INTS, AttributeProto.INT, AttributeProto.FLOAT):
            serialized = attribute.SerializeToString()
            cached = len(serialized) <= _CACHED_ATTRIBUTE_BYTES
            item = _cached_item(op, opset, serialized) if cached else _item(op, opset, attribute)
        else:
            item = _item(op, opset, attribute)
        if item:
            found.append(item)
    return tuple(sorted(dict(found).items()))


@lru_cache(maxsize=1 << 14)
def _cached_item(op: str, opset: int | None, serialized: bytes) -> tuple[str, AttributeValue] | None:
    return _item(op, opset, AttributeProto.FromString(serialized))


def _item(op: str, opset: int | None, attribute: AttributeProto) -> tuple[str, AttributeValue] | None:
    name, value = str(attribute.name), attribute_value(attribute)
    return None if is_default(op, opset, name, value) else (name, value)
