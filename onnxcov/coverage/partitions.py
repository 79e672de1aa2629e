"""Into how many pieces a fallback to the CPU cuts a model, and how much data crosses between them."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from onnx import ModelProto

from onnxcov.base.workers import Lost, Pool, Progress, no_progress
from onnxcov.census.records import Census, Dims, Use
from onnxcov.census.scanning import FILE_LIMITS
from onnxcov.census.uses import uses_and_bytes
from onnxcov.coverage.checking import Check, Partitions
from onnxcov.graph.dimensions import input_sizes
from onnxcov.graph.loading import load_structure
from onnxcov.graph.outline import Outline
from onnxcov.graph.walker import needed_names


class Read(NamedTuple):
    """A value that a node, or one of its subgraphs, reads."""

    name: str
    source: int | None
    """The step of the same graph that makes it, if one does."""
    bytes: int | None


class Step(NamedTuple):
    """A node, with no more than partitioning needs."""

    use: Use
    reads: tuple[Read, ...]
    """Without those that are stored in the model, or are its inputs."""
    subgraphs: tuple["Flow", ...] = ()


class Flow(NamedTuple):
    steps: tuple[Step, ...]
    results: tuple[Read, ...]
    """Of a subgraph. The model's own outputs leave the backend however it is cut."""


Test = Callable[[Use], bool]


def read_partitions(
    census: Census, checks: Sequence[Check], jobs: int | None = None, progress: Progress = no_progress
) -> list[dict[str, Partitions]]:
    """For each check, of the blocked models whose file is at hand, and is still the one that was counted."""
    to_read = []
    for index, model in enumerate(census.models):
        if model.path and not model.member and not all(check.models[index].covered for check in checks):
            uses = frozenset(occurrence.use for occurrence in model.occurrences)
            splits = tuple((uses - check.blocked_uses, uses & check.removed_uses) for check in checks)
            to_read.append(_Job(model.name, model.path, model.dims, uses, splits))
    # onnx's shape inference can crash on odd models.
    pool = Pool(jobs, FILE_LIMITS.seconds, FILE_LIMITS.memory_bytes, progress)
    by_check: list[dict[str, Partitions]] = [{} for _ in checks]
    for job, found in pool.run(_read, to_read, "file", fork=True):
        for its, partitions in zip(by_check, () if isinstance(found, Lost) else found, strict=False):
            its[job.name] = partitions
    return by_check


def partition(flow: Flow, supported: Test, removed: Test = lambda _use: False) -> Partitions:
    """The fewest groups of supported nodes that can each run in one piece, with the CPU's nodes between them.

    That is the most runs of supported nodes on any one path. A control-flow node is offloaded only with
    everything in it; otherwise its subgraphs are cut up in their turn. A value that is made on one side
    and read on the other crosses once.
    """
    count, crossing, _ = _partition(flow, supported, removed)
    return Partitions(count, None if None in crossing else sum(filter(None, crossing)))


def flow_of(model: ModelProto, dims: Dims = ()) -> Flow:
    """The model is prepared in place."""
    main, uses, bytes_in = uses_and_bytes(model, input_sizes(model.graph, dict(dims)))
    in_order = iter(uses)

    def flow(graph: Outline, outer: frozenset[str]) -> Flow:
        makers: dict[str, int | None] = dict.fromkeys(outer)
        if graph is not main:
            makers.update(dict.fromkeys(value.name for value in graph.scope.graph.input))

        def reads(names: set[str]) -> tuple[Read, ...]:
            return tuple(Read(name, makers[name], bytes_in(graph, name)) for name in names if name in makers)

        steps = []
        for position, node in enumerate(graph.nodes):
            use, its_reads = next(in_order), reads(needed_names(node))
            inner = (
                flow(held, frozenset(read.name for read in its_reads))
                for _, held in graph.inner.get(position, ())
            )
            steps.append(Step(use, its_reads, tuple(inner)))
            if use.op != "Constant":  # data, which whoever reads it takes along
                makers.update(dict.fromkeys(graph.outputs[position], position))
        results = set() if graph is main else {value.name for value in graph.scope.graph.output}
        return Flow(tuple(steps), reads(results))

    return flow(main, frozenset())


def _partition(flow: Flow, supported: Test, removed: Test) -> tuple[int, list[int | None], bool]:
    """The count, the bytes of each value that crosses, and whether every node is supported."""
    # Stages alternate: the CPU has the even ones and the backend the odd ones. What is stored has none.
    stages: list[int | None] = []
    crossing: dict[str, int | None] = {}
    nested, nested_crossing, whole = 0, list[int | None](), True

    def stages_of(reads: Sequence[Read]) -> Mapping[Read, int]:
        found = ((read, 0 if read.source is None else stages[read.source]) for read in reads)
        return {read: stage for read, stage in found if stage is not None}

    for use, reads, graphs in flow.steps:
        made_in = stages_of(reads)
        if use.op == "Constant" or removed(use):  # a dropped or fused node passes its input on
            stages.append(max(made_in.values(), default=None) if use.fold == "never" else None)
            continue
        inner = [_partition(graph, supported, removed) for graph in graphs]
        offloaded = supported(use) and all(is_whole for *_, is_whole in inner)
        if not offloaded:
            nested, whole = nested + sum(count for count, *_ in inner), False
            nested_crossing += [size for _, sizes, _ in inner for size in sizes]
        crossing.update({read.name: read.bytes for read, stage in made_in.items() if stage % 2 != offloaded})
        latest = max(made_in.values(), default=0)
        stages.append(latest + (latest % 2 != offloaded))
    crossing.update({read.name: read.bytes for read, stage in stages_of(flow.results).items() if stage % 2})
    return (
        (max(filter(None, stages), default=0) + 1) // 2 + nested,
        [*crossing.values(), *nested_crossing],
        whole,
    )


class _Job(NamedTuple):
    name: str
    path: Path
    dims: Dims
    uses: frozenset[Use]
    splits: tuple[tuple[frozenset[Use], frozenset[Use]], ...]
    """For each backend, the uses that it supports and those that it removes."""


def _read(job: _Job) -> list[Partitions]:
    flow = flow_of(load_structure(job.path), job.dims)
    if _uses(flow) != job.uses:
        return []
    return [partition(flow, supported.__contains__, gone.__contains__) for supported, gone in job.splits]


def _uses(flow: Flow) -> set[Use]:
    inner = (_uses(graph) for step in flow.steps for graph in step.subgraphs)
    return {step.use for step in flow.steps}.union(*inner)
