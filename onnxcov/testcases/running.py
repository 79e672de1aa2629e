"""Running one model for its samples. This runs in a worker process."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, NamedTuple

from onnx import ModelProto

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.executor.errors import ExecutorError, UnsupportedError
from onnxcov.executor.interpreter import Executor, run_node
from onnxcov.executor.values import Array, Subgraph, Value
from onnxcov.graph.loading import load_model, refuse_endless_loops
from onnxcov.graph.prepare import opsets_of, prepare
from onnxcov.graph.walker import needed_names
from onnxcov.runtimes.interface import (
    Feeds,
    RunError,
    Session,
)
from onnxcov.runtimes.onnxruntime import exact_session, with_every_value_as_output
from onnxcov.testcases.choosing import Signature, signature_of
from onnxcov.testcases.sampling import ModelIndex, Sample, Sampler
from onnxcov.testdata.files import (
    DataError,
    check_fit,
    check_weights,
    find_data_sets,
    read_data_set,
    required_inputs,
)
from onnxcov.testdata.inputs import attempts
from onnxcov.testdata.sizes import dimension_names


class Route(NamedTuple):
    """How to run a model again to the same values."""

    guess: int
    runner: Literal["executor", "onnxruntime", "node by node"]


class ObservedSignatures(NamedTuple):
    route: Route
    signatures: Mapping[int, Signature]
    """Of the nodes that ran, by their number."""
    problem: str = ""
    """Why the model did not run to its end."""


class SourceModel:
    """A model that cases are cut from."""

    def __init__(self, path: Path, dims: Mapping[str, int], fixed_sizes: bool = False) -> None:
        self._path, self._dims = path, dims
        self.model = load_model(path)
        prepare(self.model)
        refuse_endless_loops(self.model.graph)
        self.opsets = opsets_of(self.model)
        self.layout = ModelIndex(self.model, path.parent, fixed_sizes)

    def survey(self, use_runtime: bool) -> ObservedSignatures:
        """The first run that gets to the end, else the one that gets furthest."""
        guesses = list(self._guesses())
        accepted = self._accepted(guesses) if use_runtime and self._has_free_sizes else None
        runs = []
        for guess in range(len(guesses)) if accepted is None else [accepted]:
            run, is_final = self._survey(Route(guess, "executor"), guesses[guess]())
            if not run.problem:
                return run
            runs.append(run)
            if is_final or (not self._has_free_sizes and len(runs) > 2):
                break
        furthest = max(runs, key=lambda run: len(run.signatures))
        if use_runtime and not self._has_free_sizes:
            accepted = self._accepted(guesses)
        if accepted is not None:
            run, _ = self._survey(Route(accepted, "onnxruntime"), guesses[accepted]())
            if not run.problem:
                return run
        guess = furthest.route.guess
        salvaged, _ = self._survey(Route(guess, "node by node"), guesses[guess]())
        return max(furthest, salvaged._replace(problem=furthest.problem), key=lambda run: len(run.signatures))

    def replay(self, route: Route, take: Callable[[Sample], None]) -> None:
        feeds = next(feeds for guess, feeds in enumerate(self._guesses()) if guess == route.guess)
        with suppress(OnnxcovError):  # the survey has told of it
            self._run(route, feeds(), take)

    def _survey(self, route: Route, feeds: Feeds) -> tuple[ObservedSignatures, bool]:
        """With whether other inputs would fare no better."""
        signatures: dict[int, Signature] = {}

        def take(sample: Sample) -> None:
            signatures[sample.number] = signature_of(sample, self.opsets, self.layout.containers)

        try:
            self._run(route, feeds, take)
        except OnnxcovError as error:
            is_final = isinstance(error, UnsupportedError) or "_executor" not in vars(self)
            return ObservedSignatures(route, signatures, cause_of(error)), is_final
        return ObservedSignatures(route, signatures), True

    def _accepted(self, guesses: Sequence[Callable[[], Feeds]]) -> int | None:
        """The first guess that ONNX Runtime takes. The executor takes some sizes that a model cannot have."""
        with suppress(OnnxcovError):
            session = self._session(self.model)
            for guess, feeds in enumerate(guesses):
                with suppress(RunError):
                    session.run(feeds())
                    return guess
        return None

    def _run(self, route: Route, feeds: Feeds, take: Callable[[Sample], None]) -> None:
        self._sampler = Sampler(self.layout, feeds, take)
        if route.runner == "executor":
            self._executor.run(feeds, self._sampler)
        elif route.runner == "node by node":
            self._run_what_can_run(feeds)
        else:
            values = {
                **feeds,
                **self._session(with_every_value_as_output(self.model, unread_too=True)).run(feeds),
            }
            for node in self.model.graph.node:
                inputs = [self._value(name, values) for name in node.input]
                self._sampler(node, inputs, [values.get(name) for name in node.output])

    def _run_what_can_run(self, feeds: Feeds) -> None:
        """One node that cannot run costs only those that depend on it."""
        values, nodes = dict(feeds), self.model.graph.node
        needs = [needed_names(node) for node in nodes]
        last_reader = {name: place for place, names in enumerate(needs) for name in names}
        for place, (node, names) in enumerate(zip(nodes, needs, strict=True)):
            if all(name in values or name in self.layout.stored for name in names):
                with suppress(ExecutorError):
                    given = {name: self._value(name, values) for name in names}
                    inputs = [given.get(name) for name in node.input]
                    outputs = run_node(node, inputs, self.opsets, given, self._path.parent)
                    values.update(zip(node.output, outputs, strict=True))
                    self._sampler(node, inputs, outputs)
            for name in names:
                if last_reader[name] == place:
                    values.pop(name, None)

    def _value(self, name: str, values: Feeds) -> Value:
        return values.get(name) if name in values or not name else self.layout.weight(name)

    @cached_property
    def _has_free_sizes(self) -> bool:
        return bool(dimension_names(required_inputs(self.model.graph)))

    def _guesses(self) -> Iterator[Callable[[], Feeds]]:
        """The model's own test data, then seeded inputs."""
        graph = self.model.graph
        needed = required_inputs(graph)
        if not self._dims.keys() & dimension_names(needed):
            for folder, prefix in find_data_sets(self._path)[:1]:
                with suppress(DataError):
                    check_fit(data := read_data_set(folder, graph, prefix), graph)
                    if all(info.name in data.inputs for info in needed):
                        yield partial(dict, data.inputs)
        yield from (attempt.feeds for attempt in attempts(self.model, self._dims))

    @cached_property
    def _executor(self) -> Executor:
        def branch(condition: Array, *, then_branch: Subgraph, else_branch: Subgraph) -> tuple[Value, ...]:
            return self._sampler.branch(condition, then_branch, else_branch)

        return Executor(self.model, self._path.parent, overrides={"If": branch})

    def _session(self, model: ModelProto) -> Session:
        check_weights(model, self._path.parent)
        return exact_session(model, self._path.parent)
