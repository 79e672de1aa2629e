"""From a model's nodes to its uses."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import repeat, zip_longest

from onnx import AttributeProto, ModelProto, TensorProto

from onnxcov.census.attributes import LONGEST_LIST, attribute_value, is_default, plain_scalar
from onnxcov.census.costs import node_costs, summed, value_bytes
from onnxcov.census.geometry import axes_of, broadcasting_of
from onnxcov.census.implied import BY_WEIGHT
from onnxcov.census.nesting import calls_in, has_uneven_branches, with_calls
from onnxcov.census.records import OMITTED, QDQ, AttributeValue, FileForm, Occurrence, Use
from onnxcov.graph.dimensions import InputSizes
from onnxcov.graph.folding import Given, NodeFold, Visit, walk_with_folds
from onnxcov.graph.inference import with_inferred_types
from onnxcov.graph.inlining import opset_of
from onnxcov.graph.neighbours import MOST_NUMBERS, PLAIN, WITH_CONTEXT, NodeContext
from onnxcov.graph.outline import Outline, outline_of
from onnxcov.graph.patterns import Group, Wiring
from onnxcov.graph.prepare import Tidied, opsets_of, prepare
from onnxcov.graph.tables import Tables, TypeTable, type_tables
from onnxcov.graph.values import UNKNOWN, ValueType, element_name
from onnxcov.graph.walker import Site
from onnxcov.operators.roles import FLOAT_PARAMETERS, QUANTIZE
from onnxcov.operators.schemas import Types, completed_outputs, schema_version, working_type
from onnxcov.operators.types import Fold

Attributes = tuple[tuple[str, AttributeValue], ...]

_FLOATS = (None, "float", "float16", "bfloat16", "double")
"""None is among them, as a type that is not known may be one."""
_CACHED_ATTRIBUTE_BYTES = 256
_NUMBERS = (AttributeProto.INTS, AttributeProto.INT, AttributeProto.FLOAT)
_TENSOR = AttributeProto.TENSOR


def count_uses(
    model: ModelProto, *, infer: bool = True, typed: bool = True, sizes: InputSizes | None = None
) -> tuple[Occurrence, ...]:
    """The uses of a model as it was read, by operator. The model is prepared in place.

    Without `infer`, onnx's shape inference is not run. Without `typed`, no types are recorded at all.
    With both, and the `sizes` of its inputs, each use gets its cost.
    """
    visits, uses, tables, forms = traced(model, infer=infer and typed)
    if not typed:
        uses = [Use(use.op, use.opset, use.version, attributes=use.attributes) for use in uses]
    costs = node_costs(visits, uses, tables, sizes) if sizes and infer and typed else None
    found = []
    for use, nodes in _nodes_by_use(uses).items():
        graph, position = visits[nodes[0]][:2]
        cost = summed([costs[node] for node in nodes]) if costs else ()
        use = use._replace(file_forms=forms) if forms and typed else use
        found.append(Occurrence(use, len(nodes), graph.site(position).place[-300:], *cost))
    return tuple(sorted(found, key=lambda occurrence: occurrence.use.op))


def uses_and_bytes(
    model: ModelProto, sizes: InputSizes
) -> tuple[Outline, list[Use], Callable[[Outline, str], int | None]]:
    """Prepares the model: its outline, each node's use, and the bytes of a graph's value over one run."""
    visits, uses, tables, forms = traced(model)
    with_forms = [use._replace(file_forms=forms or None) for use in uses]
    return next(iter(tables)), with_forms, value_bytes(visits, uses, tables, sizes)


def traced(
    model: ModelProto, *, infer: bool = True
) -> tuple[list[Visit], list[Use], Tables, tuple[FileForm, ...]]:
    """Prepares the model: each node, its use, the values' types, and the forms of its file."""
    calls = calls_in(model)
    outline = prepare(model, tidied := Tidied())
    with_types = with_inferred_types(model, outline) if infer else model
    visits = walk_with_folds(model, outline)
    tables = type_tables(outline, with_types.graph)
    uses = with_calls(_uses(visits, tables, opsets_of(model)), calls)
    return visits, uses, tables, _file_forms(model, tidied)


def _file_forms(model: ModelProto, tidied: Tidied) -> tuple[FileForm, ...]:
    """Typed fields show only in the tensors that are small enough to be read."""
    stored = model.graph.initializer[:]
    found: dict[FileForm, bool] = {
        "local_functions": tidied.inlined,
        "unsorted_nodes": tidied.sorted,
        "ai.onnx_domain": tidied.respelt,
        "sparse_initializers": bool(model.graph.sparse_initializer),
        "typed_fields": any(tensor.float_data or tensor.int64_data or tensor.int32_data for tensor in stored),
        "external_data": any(tensor.external_data for tensor in stored),
    }
    return tuple(form for form, is_used in found.items() if is_used)


def _nodes_by_use(uses: Sequence[Use]) -> dict[Use, list[int]]:
    """A use is slow to hash, and most equal ones are one object."""
    by_use: dict[Use, list[int]] = {}
    by_object: dict[int, list[int]] = {}
    for index, address in enumerate(map(id, uses)):
        if (nodes := by_object.get(address)) is None:
            nodes = by_object[address] = by_use.setdefault(uses[index], [])
        nodes.append(index)
    return by_use


def node_uses(model: ModelProto, given: Given | None = None) -> Iterator[tuple[Site, Use]]:
    """Each node of a prepared model with its use. Pass it through `with_inferred_types` for more types."""
    outline = outline_of(model.graph)
    visits = walk_with_folds(model, outline, given)
    uses = _uses(visits, type_tables(outline, model.graph), opsets_of(model))
    return zip((graph.site(position) for graph, position, *_ in visits), uses, strict=True)


def _uses(visits: Sequence[Visit], tables: Tables, opsets: Mapping[str, int]) -> list[Use]:
    types_at = [tables[visit[0]] for visit in visits]
    wiring = Wiring(visits)
    after, before = wiring.neighbours()
    patterns = wiring.patterns(lambda index, name: types_at[index].neighbours.scalar(name))
    groups = wiring.groups(lambda index, name: types_at[index][name].name in _FLOATS)
    patterns.update(dict.fromkeys(wiring.inside(groups), QDQ))
    uses, default_opset, unknown = [], opsets.get(""), repeat(UNKNOWN)
    for index, (graph, position, op, input_names, output_names, fold) in enumerate(visits):
        types, attributes = types_at[index], graph.attributes[position]
        opset = opset_of(graph.nodes[position], opsets)
        inputs = tuple(map(types.__getitem__, input_names))
        outputs = tuple(map(types.get, output_names, unknown))
        is_plain = len(outputs) < 2 and graph.op_types[position] not in WITH_CONTEXT
        values = None
        may_have_values = fold.fold != "constant" and "constant" in fold.constants
        if may_have_values and (places := _parameter_places(op, inputs, fold.constants)):
            numbers = types.neighbours.numbers
            values = tuple([numbers(name) if at in places else None for at, name in enumerate(input_names)])
        use = _use(
            op,
            opset,
            inputs,
            outputs,
            _attributes(attributes, op, opset) if attributes else (),
            fold,
            PLAIN if is_plain else types.neighbours.of(position),
            default_opset if opset != default_opset or graph.domains[position] else None,
            values,
            (after[index], before[index], patterns.get(index, "")),
        )
        if op == "If":
            use = use._replace(uneven=has_uneven_branches(graph, position, tables))
        if index in groups:
            use = use._replace(quantized=_quantized(use, groups[index], visits, types_at))
        if UNKNOWN in outputs:
            for name, found in zip(output_names, use.outputs or (), strict=True):
                types.setdefault(name, ValueType(found))
        uses.append(use)
    return uses


@lru_cache(maxsize=1 << 14)
def _parameter_places(op: str, inputs: tuple[ValueType, ...], constants: tuple[Fold, ...]) -> tuple[int, ...]:
    """Of the constant inputs that are short lists of settings, and no weights."""
    return tuple(
        place
        for place, (name, sizes) in enumerate(inputs)
        if place and constants[place] == "constant" and name and sizes is not None and len(sizes) < 2
        if sum(size or 0 for size in sizes) <= MOST_NUMBERS
        and (name not in _FLOATS or op in FLOAT_PARAMETERS)
    )


def _quantized(
    use: Use, group: Group, visits: Sequence[Visit], types_at: Sequence[TypeTable]
) -> tuple[str | None, ...]:
    def of(index: int) -> str | None:
        _, _, op, inputs, outputs, _ = visits[index]
        names = [*(outputs if op in QUANTIZE else inputs)[:1], *filter(None, inputs[2:3])]
        return next(filter(None, (types_at[index][name].name for name in names)), None)

    sources = zip_longest(use.inputs or (), group.sources)
    inputs = [name if source is None else of(source) for name, source in sources]
    return *inputs, *(
        of(group.target) if group.target and name in _FLOATS else name for name in use.outputs or ()
    )


def _implied(op: str, inputs: tuple[ValueType, ...], attributes: Attributes) -> Attributes | None:
    name, position = BY_WEIGHT.get(op, ("", len(inputs)))
    if position >= len(inputs) or name in dict(attributes):
        return None
    sizes = (inputs[position].sizes or ())[2:]
    known = tuple(size for size in sizes if size is not None)
    if not known or known != sizes or len(known) > LONGEST_LIST:
        return None
    return ((name, known if name == "kernel_shape" else known[0]),)


def _value(numbers: tuple[float, ...] | None, of: ValueType) -> AttributeValue | None:
    if numbers is None or len(numbers) > MOST_NUMBERS:
        return None
    listed = tuple(map(plain_scalar, numbers))
    return listed[0] if of.sizes == () and len(listed) == 1 else listed


@lru_cache(maxsize=1 << 12)
def _types(
    op: str, opset: int | None, inputs: Types, outputs: Types, attributes: Attributes
) -> tuple[str | None, Types]:
    """The working type, and those of the outputs."""
    outputs = completed_outputs(op, opset, inputs, outputs)
    if outputs == (None,):
        outputs = (_type_by_attribute(op, dict(attributes)),)
    return working_type(op, opset, inputs, outputs), outputs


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
    values: tuple[tuple[float, ...] | None, ...] | None,
    links: tuple[tuple[str, ...], str, str],
) -> Use:
    input_types = tuple([value.name for value in inputs])
    dtype, output_types = _types(op, opset, input_types, tuple([value.name for value in outputs]), attributes)
    is_fixed = all(
        sizes is not None and None not in sizes for name, sizes in inputs + outputs if name != OMITTED
    )
    use = Use(
        *(op, opset, schema_version(op, opset), dtype, input_types, output_types, attributes),
        ranks=tuple([value.rank for value in inputs]),
        fold=fold.fold,
        constants=fold.constants,
        shapes=fold.shapes,
        pinned=context.pinned,
        unread=context.unread,
        scalar=context.scalar,
        model_opset=model_opset,
        implied=_implied(op, inputs, attributes),
        dynamic="no" if is_fixed and fold.dynamic != "data" else fold.dynamic,
        sizes=tuple([value.sizes for value in inputs]),
        output_sizes=tuple([value.sizes for value in outputs]),
        values=values and tuple(map(_value, values, inputs)),
        after=links[0],
        before=links[1],
        pattern=links[2],
        quantized=(),
    )
    return use._replace(axes=axes_of(use), broadcasting=broadcasting_of(use))


def _type_by_attribute(op: str, attributes: dict[str, AttributeValue]) -> str | None:
    """Shape inference skips a node whose input it could not type, even where the input plays no part."""
    if op == "Cast" and isinstance(to := attributes.get("to"), int):
        return element_name(to)
    if op in ("Constant", "ConstantOfShape") and str(value := attributes.get("value")).endswith(" tensor>"):
        return str(value)[1:].split()[0]
    return None


def _attributes(attributes: list[AttributeProto], op: str, opset: int | None) -> Attributes:
    found = []
    for attribute in attributes:
        # Most nodes repeat a few short attributes, and bytes compare faster than they decode.
        if (kind := attribute.type) in _NUMBERS:
            serialized = attribute.SerializeToString()
            cached = len(serialized) <= _CACHED_ATTRIBUTE_BYTES
            item = _cached_item(op, opset, serialized) if cached else _item(op, opset, attribute)
        elif kind == _TENSOR:
            item = _tensor_item(attribute.name, attribute.t.data_type)
        else:
            item = _item(op, opset, attribute)
        if item:
            found.append(item)
    return tuple(found if len(found) < 2 else sorted(dict(found).items()))


@lru_cache(maxsize=1 << 14)
def _cached_item(op: str, opset: int | None, serialized: bytes) -> tuple[str, AttributeValue] | None:
    return _item(op, opset, AttributeProto.FromString(serialized))


@lru_cache(maxsize=1 << 10)
def _tensor_item(name: str, data_type: int) -> tuple[str, AttributeValue]:
    return str(name), attribute_value(AttributeProto(type=_TENSOR, t=TensorProto(data_type=data_type)))


def _item(op: str, opset: int | None, attribute: AttributeProto) -> tuple[str, AttributeValue] | None:
    name, value = str(attribute.name), attribute_value(attribute)
    return None if is_default(op, opset, name, value) else (name, value)
