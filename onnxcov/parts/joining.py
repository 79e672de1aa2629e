"""Makes one model of several, with one set of names, free sizes and opsets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from onnx import GraphProto, ModelProto, TensorShapeProto, ValueInfoProto, helper, version_converter

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.graph.dimensions import dimension_name
from onnxcov.graph.prepare import opsets_of
from onnxcov.graph.walker import all_graphs, input_and_weight_names, output_names_of, read_names, walk
from onnxcov.operators.names import operator_name
from onnxcov.operators.schemas import schema_version
from onnxcov.parts.ports import Dim
from onnxcov.parts.stages import Stage, naming
from onnxcov.rewriting.opsets import drop_unused_domains
from onnxcov.rewriting.renaming import Names, rename
from onnxcov.testdata.sizes import tensor_type

Place = tuple[int, str]
"""A stage, and a name in it."""


@dataclass(frozen=True)
class Joined:
    model: ModelProto
    inputs: Mapping[str, Place]
    outputs: Mapping[str, Place]
    converted: Mapping[str, int]


def join(stages: Sequence[Stage], models: Sequence[ModelProto], opset: int) -> Joined:
    """`models` stand for the stages' own, and are used up."""
    opsets = {"": opset}
    for domain, version in (entry for model in models for entry in opsets_of(model).items()):
        opsets[domain] = max(version, opsets.get(domain, 0))
    converted, graphs = {}, []
    for stage, model in zip(stages, models, strict=True):
        if (own := opsets_of(model).get("", opset)) != opset:
            converted[stage.label] = own
        with naming(stage.label):
            graphs.append(_at_opsets(model, opsets).graph)
    _settle_sizes(stages, graphs)
    inputs, outputs = _settle_names(stages, graphs)
    whole = ModelProto(
        producer_name="onnxcov", opset_import=[helper.make_opsetid(*e) for e in opsets.items()]
    )
    _merge(graphs, whole.graph, inputs, outputs)
    drop_unused_domains(whole)
    least_ir = helper.find_min_ir_version_for(whole.opset_import, ignore_unknown=True)
    whole.ir_version = max(least_ir, *(model.ir_version for model in models))
    notes = {entry.key: entry.value for model in reversed(models) for entry in model.metadata_props}
    helper.set_model_props(whole, {k: v for k, v in notes.items() if not str(k).startswith("onnxcov.")})
    return Joined(whole, inputs, outputs, converted)


def _at_opsets(model: ModelProto, opsets: Mapping[str, int]) -> ModelProto:
    own = opsets_of(model)
    used = {
        (site.node.domain, operator_name(site.node.domain, site.node.op_type)) for site in walk(model.graph)
    }
    changed = sorted(
        (domain, op)
        for domain, op in used
        if domain in own and schema_version(op, own[domain]) != schema_version(op, opsets[domain])
    )
    if not changed:
        return model
    domain, op = changed[-1]
    fix = f"export it at opset {opsets[domain]}"
    if domain:
        raise ModelError(f"its {op} of opset {own[domain]} differs in another stage's opset; {fix}")
    try:
        moved = version_converter.convert_version(model, opsets[""])
    except Exception as error:  # its C++ errors arrive as many Python types
        cause = cause_of(error).rpartition("failed: ")[2]
        raise ModelError(f"onnx cannot convert it from opset {own['']} ({cause}); {fix}") from None
    for node in (site.node for site in walk(moved.graph)) if own[""] < 11 else ():
        if (node.domain, node.op_type) == ("", "Resize"):  # the converter leaves opset 11's other defaults
            old = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            kept = [attribute for attribute in node.attribute if attribute.name not in old]
            del node.attribute[:]
            node.attribute.extend([*kept, *(helper.make_attribute(*entry) for entry in old.items())])
    return moved


def _dims(values: Sequence[ValueInfoProto]) -> Iterator[TensorShapeProto.Dimension]:
    return (dim for info in values for dim in tensor_type(info.type).shape.dim)


def _root(leads_to: Mapping[Place, Place | int], stage: int, dim: Dim) -> Place | int | None:
    found: Place | int | None = (stage, dim) if isinstance(dim, str) else dim
    while isinstance(found, tuple) and found in leads_to:
        found = leads_to[found]
    return found


def _equal_sizes(stages: Sequence[Stage]) -> dict[Place, Place | int]:
    """For a free size that meets another: that one, or its fixed value."""
    leads_to: dict[Place, Place | int] = {}
    for index, stage in enumerate(stages):
        for port in (port for port in stage.inputs if port.name in stage.fed):
            for given, taken in zip(stage.fed[port.name].shape or (), port.shape or (), strict=False):
                one, other = _root(leads_to, index - 1, given), _root(leads_to, index, taken)
                if isinstance(other, tuple) and one is not None and one != other:
                    leads_to[other] = one
                elif isinstance(one, tuple) and isinstance(other, int):
                    leads_to[one] = other
    return leads_to


def _settle_sizes(stages: Sequence[Stage], graphs: Sequence[GraphProto]) -> None:
    """Free sizes that meet get one name, or the fixed size that they meet. Others get different names."""
    leads_to, names, new = _equal_sizes(stages), Names(()), dict[Place, str]()
    for index, graph in enumerate(graphs):
        for dim in _dims(graph.input):  # only there, as exporters give unequal sizes of outputs one name
            if isinstance(size := _root(leads_to, index, dim.dim_param), int):
                dim.dim_value = size
        values = [v for each in all_graphs(graph) for v in (*each.input, *each.output, *each.value_info)]
        for dim in filter(dimension_name, _dims(values)):
            found = _root(leads_to, index, dim.dim_param)
            place = found if isinstance(found, tuple) else (index, dim.dim_param)
            dim.dim_param = new.get(place) or new.setdefault(place, names.fresh(place[1]))


def _settle_names(
    stages: Sequence[Stage], graphs: Sequence[GraphProto]
) -> tuple[dict[str, Place], dict[str, Place]]:
    """Renames the values. The inputs and outputs that are left over keep their names where they can."""
    taken = {(index - 1, port.name) for index, stage in enumerate(stages) for port in stage.fed.values()}
    inputs = [
        (i, v.name) for i, graph in enumerate(graphs) for v in graph.input if v.name not in stages[i].fed
    ]
    outputs = [
        (i, v.name) for i, graph in enumerate(graphs) for v in graph.output if (i, v.name) not in taken
    ]
    inner = [
        (index, name)
        for index, graph in enumerate(graphs)
        for each in all_graphs(graph)
        for name in sorted(input_and_weight_names(each) | output_names_of(each.node) | read_names(each))
    ]
    names, new = Names([""]), [{"": ""} for _ in graphs]
    for index, name in (*inputs, *reversed(outputs), *inner):
        if name not in new[index] and name not in stages[index].fed:
            new[index][name] = names.fresh(name)
    nodes = Names(())
    for index, graph in enumerate(graphs):
        new[index] |= {name: new[index - 1][port.name] for name, port in stages[index].fed.items()}
        rename(graph, {old: name for old, name in new[index].items() if old != name})
        for note in graph.quantization_annotation:
            note.tensor_name = new[index].get(note.tensor_name, note.tensor_name)
            for entry in note.quant_parameter_tensor_names:
                entry.value = new[index].get(entry.value, entry.value)
        for site in walk(graph):
            site.node.name = site.node.name and nodes.fresh(site.node.name)
    return {new[i][name]: (i, name) for i, name in inputs}, {new[i][name]: (i, name) for i, name in outputs}


def _merge(
    graphs: Sequence[GraphProto], whole: GraphProto, inputs: Mapping[str, Place], outputs: Mapping[str, Place]
) -> None:
    whole.name = "+".join(graph.name or "model" for graph in graphs)
    ends = {*inputs, *outputs}
    for index, graph in enumerate(graphs):
        whole.input.extend(v for v in graph.input if inputs.get(v.name, (-1,))[0] == index)
        whole.output.extend(v for v in graph.output if outputs.get(v.name, (-1,))[0] == index)
        made = output_names_of(graph.node) - ends
        inner = {v.name: v for v in (*graph.value_info, *graph.output) if v.name in made}
        whole.value_info.extend(v for v in inner.values() if v.HasField("type"))
        for field in ("node", "initializer", "sparse_initializer", "quantization_annotation"):
            getattr(whole, field).extend(getattr(graph, field))
