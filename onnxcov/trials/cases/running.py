"""Running one model for its samples. This runs in a worker process."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from onnx import ModelProto, helper

from onnxcov.base.errors import ModelError, OnnxcovError, cause_of
from onnxcov.executor.errors import NoKernelError, UnsupportedError
from onnxcov.executor.interpreter import Executor
from onnxcov.executor.values import Array, Subgraph, Value
from onnxcov.graph.loading import load_model
from onnxcov.graph.prepare import opsets_of, prepare
from onnxcov.trials.cases.forms import Form, form_of_sample
from onnxcov.trials.cases.sampling import Layout, Sample, Sampler
from onnxcov.trials.inputs import attempts
from onnxcov.trials.runtime import Session
from onnxcov.trials.sizes import dimension_names
from onnxcov.trials.testdata import DataError, check_fit, find_data_sets, read_data_set, required_inputs

Feeds = Mapping[str, Value]


class Route(NamedTuple):
    """How to run a model again to the same values."""

    guess: int
    on_runtime: bool


class Survey(NamedTuple):
    route: Route
    forms: Mapping[int, Form]
    """Of the nodes that ran, by their number."""
    problem: str = ""
    """Why the model did not run to its end."""


class Donor:
    """A model that cases are cut from."""

    def __init__(self, path: Path, dims: Mapping[str, int]) -> None:
        self._path, self._dims = path, dims
        self.model = load_model(path)
        prepare(self.model)
        self.opsets = opsets_of(self.model)
        self.layout = Layout(self.model, path.parent)

    def survey(self, use_runtime: bool) -> Survey:
        """The first run that gets to the end, else the one that gets furthest."""
        furthest = None
        for on_runtime in (False, True)[: 1 + use_runtime]:
            for guess, feeds in enumerate(self._guesses()):
                found, final = self._survey(Route(guess, on_runtime), feeds())
                if not found.problem:
                    return found
                if not furthest or len(found.forms) > len(furthest.forms):
                    furthest = found
                if final:
                    break
        assert furthest
        return furthest

    def replay(self, route: Route, take: Callable[[Sample], None]) -> None:
        feeds = next(feeds for guess, feeds in enumerate(self._guesses()) if guess == route.guess)
        with suppress(OnnxcovError):  # the survey has told of it
            self._run(route, feeds(), take)

    def _survey(self, route: Route, feeds: Feeds) -> tuple[Survey, bool]:
        """With whether other inputs would fare no better."""
        forms: dict[int, Form] = {}

        def take(sample: Sample) -> None:
            forms[sample.number] = form_of_sample(sample, self.opsets, self.layout.containers)

        try:
            self._run(route, feeds, take)
        except OnnxcovError as error:
            loaded = ("_session" if route.on_runtime else "_executor") in vars(self)
            return Survey(route, forms, cause_of(error)), isinstance(error, UnsupportedError) or not loaded
        return Survey(route, forms), True

    def _run(self, route: Route, feeds: Feeds, take: Callable[[Sample], None]) -> None:
        self._sampler = Sampler(self.layout, feeds, take)
        if not route.on_runtime:
            self._executor.run(feeds, self._sampler)
            return
        values = {**feeds, **self._session.run(feeds)}
        for node in self.model.graph.node:
            inputs = [values.get(n) if n in values or not n else self.layout.weight(n) for n in node.input]
            self._sampler(node, inputs, [values.get(name) for name in node.output])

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

        def lacking(*_inputs: Value, **_attributes: Any) -> None:
            raise UnsupportedError("the executor has no kernel for it")

        try:
            return Executor(self.model, self._path.parent, planted={"If": branch})
        except NoKernelError as error:  # the nodes before the first such one are still worth having
            planted = {"If": branch, **dict.fromkeys(error.missing, lacking)}
            return Executor(self.model, self._path.parent, planted=planted)

    @cached_property
    def _session(self) -> Session:
        if "_executor" not in vars(self):  # which refuses data that lies outside the model's folder
            for name in self.layout.stored:
                self.layout.weight(name)
        exposed = ModelProto()
        exposed.CopyFrom(self.model)
        shown = {"", *(output.name for output in exposed.graph.output)}
        made = [name for node in exposed.graph.node for name in node.output if name not in shown]
        exposed.graph.output.extend(map(helper.make_empty_tensor_value_info, made))
        try:
            return Session(exposed, self._path.parent)
        except ModelError as error:
            raise ModelError(f"ONNX Runtime refuses the model: {error}") from None
