"""The one pass through a model that follows each value from the node that makes it to those that read it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import count, repeat

from onnx import GraphProto, ModelProto, ValueInfoProto

from onnxcov.census.costs import Runs, branch_runs, declared_shape, stored_tensor, tensor_of
from onnxcov.census.operations import operations_of
from onnxcov.census.steps import LEFT_OUT, UNKNOWN_VALUE, Step, Value, step_of, value_of
from onnxcov.graph import folding
from onnxcov.graph.dimensions import InputSizes
from onnxcov.graph.folding import Given, Times
from onnxcov.graph.neighbours import contexts_of
from onnxcov.graph.outline import Outline
from onnxcov.graph.patterns import Visit
from onnxcov.graph.prepare import opsets_of
from onnxcov.graph.values import UNKNOWN, Numbers, ValueType, declared_types, numbers_of
from onnxcov.graph.walker import subgraphs
from onnxcov.operators.shapes import Shape
from onnxcov.operators.work import tensor_bytes


class Values(dict[str, Value]):
    """Those that one graph sees, by name."""

    def __init__(self, graph: GraphProto, outer: "Values | None", sizes: InputSizes, runs: Runs) -> None:
        self.graph, self.outer, self.sizes, self.runs = graph, outer, sizes, runs
        self.types = declared_types(graph) | {"": LEFT_OUT.type}

    def start(self, times: Mapping[str, Times]) -> None:
        """With the graph's inputs and weights."""
        inputs = {value.name for value in self.graph.input}
        stored = {tensor.name: numbers_of(tensor) for tensor in self.graph.initializer[:]}
        for name, when in times.items():
            its_type, numbers = self.types.get(name, UNKNOWN), stored.get(name)
            if name not in inputs:
                self[name] = _stored(its_type, when, numbers)
            elif numbers is None and self.outer is None and name in self.sizes.shapes:
                # A switch, such as a merged decoder's `use_cache_branch`, is off.
                is_switch = its_type.name == "bool" and self.sizes.shapes[name] in ((), (1,))
                tensor = tensor_of(self.sizes.shapes[name], (False,) if is_switch else None)
                self[name] = value_of(its_type, when, None, tensor, its_type.name)
            else:  # the run takes the input's default, but a caller may give another value
                tensor = stored_tensor(its_type, numbers) or tensor_of(self.declared_shape(name))
                self[name] = value_of(its_type, when, None, tensor, its_type.name)
        self[""] = LEFT_OUT

    def __missing__(self, name: str) -> Value:
        """A value of the graphs around, whose type this graph may declare again."""
        value = UNKNOWN_VALUE if self.outer is None else self.outer[name]
        if own := self.types.get(name):
            value = value_of(own, value.times, value.numbers, tensor_of(self.declared_shape(name)), own.name)
        self[name] = value
        return value

    def declared_type(self, name: str) -> ValueType:
        """By the file and onnx's inference alone."""
        return self.types.get(name) or (UNKNOWN if self.outer is None else self.outer.declared_type(name))

    def declared_shape(self, name: str) -> Shape | None:
        return declared_shape(self._declared.get(name), self.sizes.dims)

    @cached_property
    def _declared(self) -> dict[str, ValueInfoProto]:
        return {value.name: value for value in self.graph.value_info[:] + self.graph.output[:]}

    def bytes(self, name: str) -> int | None:
        """Over one run of the model."""
        if self.runs != 1:
            return self.runs
        value = self[name]
        return value.tensor and tensor_bytes(value.tensor.shape, value.element)


@lru_cache(maxsize=1 << 12)
def _stored(of: ValueType, times: Times, numbers: Numbers | None) -> Value:
    return value_of(of, times, numbers, stored_tensor(of, numbers), of.name)


@dataclass(frozen=True)
class Trace:
    """The two lists have one entry for each node, in the order of `walk`."""

    opsets: Mapping[str, int]
    visits: list[Visit] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    values: dict[Outline, Values] = field(default_factory=dict)


def trace_of(
    model: ModelProto,
    outline: Outline,
    typed: GraphProto,
    sizes: InputSizes | None = None,
    given: Given | None = None,
) -> Trace:
    """Of a prepared model. `typed` is its graph, or a copy with more types. Costs need `sizes`."""
    trace, values = (
        Trace(opsets_of(model)),
        Values(typed, None, sizes or InputSizes({}, {}), int(bool(sizes))),
    )
    values.start(folding.first_times(model, given))
    _follow(outline, values, folding.ALWAYS_ENTERED, trace)
    return trace


def _follow(outline: Outline, values: Values, entered: int, trace: Trace) -> None:
    """This loop runs for every node, so all that can be is left to `step_of`, which remembers its answers."""
    trace.values[outline] = values
    look_up, type_of, unknown, runs = values.__getitem__, values.types.get, repeat(UNKNOWN), values.runs
    operations, contexts = operations_of(outline, trace.opsets), contexts_of(outline, values.graph)
    for position, operation, context, inputs, outputs in zip(
        count(), operations, contexts, outline.inputs, outline.outputs
    ):
        is_single = len(outputs) == 1
        declared = (type_of(outputs[0], UNKNOWN),) if is_single else tuple(map(type_of, outputs, unknown))
        step = step_of(operation, context, declared, entered, runs, None, *map(look_up, inputs))
        if step.cost is None:
            found = zip(outputs, step.shapes_by_onnx(outline.nodes[position]), strict=True)
            shapes = tuple([values.declared_shape(name) if shape is None else shape for name, shape in found])
            step = step_of(operation, context, declared, entered, runs, shapes, *step.inputs)
        trace.visits.append((outline, position, operation.op, inputs, outputs, step.fold))
        trace.steps.append(step)
        if is_single:
            values[outputs[0]] = step.outputs[0]
        else:
            values.update(zip(outputs, step.outputs, strict=True))
        if position in outline.inner:
            _follow_subgraphs(outline, position, step, entered, trace)


def _follow_subgraphs(outline: Outline, position: int, step: Step, entered: int, trace: Trace) -> None:
    outer, is_if = trace.values[outline], step.use.op == "If"
    decided, results, taken = folding.decided_at(step.use.op, step.fold), [], list[Value]()
    typed_graphs = subgraphs(outer.graph.node[position])
    for (name, inner), (_, typed) in zip(outline.inner[position], typed_graphs, strict=True):
        runs = outer.runs
        if runs == 1:
            runs = branch_runs(step.inputs[0].tensor, name) if is_if and step.inputs else None
        values = Values(typed, outer, outer.sizes, runs)
        values.start(folding.first_inner_times(typed))
        _follow(inner, values, max(entered, decided), trace)
        results.append([values[result.name] for result in typed.output])
        taken = results[-1] if runs else taken
    for place, (name, *in_branches) in enumerate(zip(outline.outputs[position], *results, strict=False)):
        if name and is_if:
            times = folding.times_after_branches(decided, [value.times for value in in_branches])
            outer[name] = replace(
                outer[name], times=times, tensor=(taken[place] if taken else outer[name]).tensor
            )
