"""From a model's nodes to its uses."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat, zip_longest

from onnx import ModelProto

from onnxcov.census.costs import summed
from onnxcov.census.nesting import calls_in, has_uneven_branches
from onnxcov.census.records import QDQ, Call, FileForm, Occurrence, Use
from onnxcov.census.steps import Step
from onnxcov.census.tracing import Trace, trace_of
from onnxcov.graph.dimensions import InputSizes
from onnxcov.graph.folding import Given
from onnxcov.graph.inference import with_inferred_types
from onnxcov.graph.outline import Outline, outline_of
from onnxcov.graph.patterns import Group, Wiring
from onnxcov.graph.prepare import Tidied, prepare
from onnxcov.graph.values import FLOATS, scalar_of
from onnxcov.graph.walker import Site
from onnxcov.operators.roles import QUANTIZE
from onnxcov.operators.schemas import Types

_Linked = tuple[Step, tuple[str, ...], str, str, Types, bool | None]
"""A node's step, and what the other nodes add to its use: after, before, pattern, quantized and uneven."""
_OfFile = tuple[tuple[FileForm, ...] | None, tuple[Call, ...] | None]
"""What the file adds to every use."""


def count_uses(
    model: ModelProto, *, infer: bool = True, typed: bool = True, sizes: InputSizes | None = None
) -> tuple[Occurrence, ...]:
    """The uses of a model as it was read, by operator. The model is prepared in place.

    Without `infer`, onnx's shape inference is not run. Without `typed`, no types are recorded at all.
    With both, and the `sizes` of its inputs, each use gets its cost.
    """
    sizes = sizes if infer and typed else None
    trace, of_file = _traced(model, infer and typed, sizes)
    alike = defaultdict(list)  # a use is slow to build and to hash, so equal nodes are gathered first
    for index, linked in enumerate(_linked(trace)):
        alike[linked].append(index)
    by_use = defaultdict[Use, list[int]](list)
    for linked, nodes in alike.items():
        by_use[_whole_use(linked, of_file) if typed else _untyped(linked[0].use)].extend(nodes)
    found, costs = [], [step.cost for step in trace.steps if step.cost]
    for use, nodes in by_use.items():
        graph, position = trace.visits[nodes[0]][:2]
        cost = summed([costs[node] for node in nodes]) if sizes else ()
        found.append(Occurrence(use, len(nodes), graph.site(position).place[-300:], *cost))
    return tuple(sorted(found, key=lambda occurrence: occurrence.use.op))


def uses_and_bytes(
    model: ModelProto, sizes: InputSizes
) -> tuple[Outline, list[Use], Callable[[Outline, str], int | None]]:
    """Prepares the model: its outline, each node's use, and the bytes of a graph's value over one run."""
    trace, of_file = _traced(model, True, sizes)
    uses = [_whole_use(linked, of_file) for linked in _linked(trace)]
    return next(iter(trace.values)), uses, lambda graph, name: trace.values[graph].bytes(name)


def node_uses(model: ModelProto, given: Given | None = None) -> Iterator[tuple[Site, Use]]:
    """Each node of a prepared model with its use. Pass it through `with_inferred_types` for more types."""
    trace = trace_of(model, outline_of(model.graph), model.graph, given=given)
    uses = [_whole_use(linked, (None, None)) for linked in _linked(trace)]
    return zip((graph.site(position) for graph, position, *_ in trace.visits), uses, strict=True)


def _traced(model: ModelProto, infer: bool, sizes: InputSizes | None) -> tuple[Trace, _OfFile]:
    calls = calls_in(model)
    outline = prepare(model, tidied := Tidied())
    with_types = with_inferred_types(model, outline) if infer else model
    of_file = _file_forms(model, tidied) or None, calls or None
    return trace_of(model, outline, with_types.graph, sizes), of_file


def _file_forms(model: ModelProto, tidied: Tidied) -> tuple[FileForm, ...]:
    """Typed fields show only in the tensors that are small enough to be read."""
    stored = model.graph.initializer[:]
    not_raw = [tensor for tensor in stored if not tensor.HasField("raw_data")]
    found: dict[FileForm, bool] = {
        "local_functions": tidied.inlined,
        "unsorted_nodes": tidied.sorted,
        "ai.onnx_domain": tidied.respelt,
        "sparse_initializers": bool(model.graph.sparse_initializer),
        "typed_fields": any(
            tensor.float_data or tensor.int64_data or tensor.int32_data for tensor in not_raw
        ),
        "external_data": any(tensor.external_data for tensor in stored),
    }
    return tuple(form for form, is_used in found.items() if is_used)


def _linked(trace: Trace) -> Iterator[_Linked]:
    """For each node."""
    visits, steps, values = trace.visits, trace.steps, trace.values
    wiring = Wiring(visits)
    patterns = wiring.patterns(lambda index, place: scalar_of(steps[index].inputs[place].numbers))
    groups = wiring.groups(lambda index, name: values[visits[index][0]].declared_type(name).name in FLOATS)
    patterns.update(dict.fromkeys(wiring.inside(groups), QDQ))
    quantized = {index: _quantized(steps[index].use, group, steps) for index, group in groups.items()}
    uneven = {
        index: has_uneven_branches(*visits[index][:2], values)
        for index, visit in enumerate(visits)
        if visit[2] == "If"
    }
    nodes = range(len(steps))
    rare = map(patterns.get, nodes, repeat("")), map(quantized.get, nodes, repeat(())), map(uneven.get, nodes)
    return zip(steps, *wiring.neighbours(), *rare, strict=True)


@lru_cache(maxsize=1 << 14)
def _whole_use(linked: _Linked, of_file: _OfFile) -> Use:
    step, after, before, pattern, quantized, uneven = linked
    return step.use._replace(
        after=after,
        before=before,
        pattern=pattern,
        quantized=quantized,
        uneven=uneven,
        file_forms=of_file[0],
        calls=of_file[1],
    )


def _untyped(use: Use) -> Use:
    return Use(use.op, use.opset, use.version, attributes=use.attributes)


def _quantized(use: Use, group: Group, steps: Sequence[Step]) -> Types:
    def of(index: int) -> str | None:
        link = steps[index].use
        inputs, outputs = link.inputs or (), link.outputs or ()
        return next(filter(None, (*(outputs if link.op in QUANTIZE else inputs)[:1], *inputs[2:3])), None)

    sources = zip_longest(use.inputs or (), group.sources)
    inputs = [name if source is None else of(source) for name, source in sources]
    return *inputs, *(
        of(group.target) if group.target and name in FLOATS else name for name in use.outputs or ()
    )
