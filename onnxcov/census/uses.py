"""From a model's nodes to its uses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest

from onnx import AttributeProto, ModelProto, NodeProto

from onnxcov.census.attributes import LONGEST_LIST, attribute_value, is_default, plain_scalar
from onnxcov.census.geometry import axes_of, broadcasting_of
from onnxcov.census.implied import BY_WEIGHT
from onnxcov.census.records import OMITTED, QDQ, AttributeValue, Occurrence, Use
from onnxcov.graph.folding import Given, NodeFold, Visit, walk_with_folds
from onnxcov.graph.inference import with_inferred_types
from onnxcov.graph.inlining import opset_of
from onnxcov.graph.neighbours import MOST_NUMBERS, Neighbours, NodeContext
from onnxcov.graph.patterns import Group, Wiring
from onnxcov.graph.prepare import opsets_of, prepare
from onnxcov.graph.values import UNKNOWN, ValueType, declared_types, element_name
from onnxcov.graph.walker import Scope, Site
from onnxcov.operators.roles import FLOAT_PARAMETERS, QUANTIZE
from onnxcov.operators.schemas import Types, completed_outputs, schema_version, working_type
from onnxcov.operators.types import Fold

Attributes = tuple[tuple[str, AttributeValue], ...]

_FLOATS = (None, "float", "float16", "bfloat16", "double")
"""None is among them, as a type that is not known may be one."""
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
    opsets, visits = opsets_of(model), list(walk_with_folds(model, given))
    tables: dict[int, _TypeTable] = {}
    types_at = [tables.get(id(site.scope)) or _TypeTable.of(site.scope, tables) for site, *_ in visits]
    wiring = Wiring(visits)
    after, before = wiring.neighbours()
    patterns = wiring.patterns(lambda index, name: types_at[index].neighbours.scalar(name))
    groups = wiring.groups(lambda index, name: types_at[index][name].name in _FLOATS)
    patterns.update(dict.fromkeys(wiring.inside(groups), QDQ))
    for index, (site, op, input_names, output_names, fold) in enumerate(visits):
        node, types = site.node, types_at[index]
        opset = opset_of(node, opsets)
        inputs = tuple([types[name] for name in input_names])
        outputs = tuple([types.get(name, UNKNOWN) for name in output_names])
        model_opset = opsets.get("") if node.domain or opset != opsets.get("") else None
        context = types.neighbours.of(node, output_names)
        values = None
        if fold.fold != "constant" and (places := _parameter_places(op, inputs, fold.constants)):
            values = tuple(
                [
                    types.neighbours.numbers(input_names[at]) if at in places else None
                    for at in range(len(inputs))
                ]
            )
        links = after[index], before[index], patterns.get(index, "")
        use = _use(
            op,
            opset,
            inputs,
            outputs,
            _attributes(node, op, opset),
            fold,
            context,
            model_opset,
            values,
            links,
        )
        if group := groups.get(index):
            use = use._replace(quantized=_quantized(use, group, visits, types_at))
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
    use: Use, group: Group, visits: Sequence[Visit], types_at: Sequence[_TypeTable]
) -> tuple[str | None, ...]:
    def of(index: int) -> str | None:
        _, op, inputs, outputs, _ = visits[index]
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
    return listed[0] if of.sizes == () and listed else listed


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
