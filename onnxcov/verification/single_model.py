"""Verifying one model, from its file to its outcome. This runs in a worker process."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.base.wording import counted
from onnxcov.executor.errors import (
    ExecutorError,
    MissingWeightsError,
    NoKernelError,
    TooLargeError,
    UnsupportedError,
)
from onnxcov.executor.interpreter import Executor
from onnxcov.executor.values import Value
from onnxcov.graph.formats import text_format
from onnxcov.graph.in_place import load_in_place
from onnxcov.graph.loading import load_model, refuse_endless_loops
from onnxcov.graph.prepare import prepare
from onnxcov.graph.values import type_name
from onnxcov.runtimes.interface import RunError, Runtime
from onnxcov.runtimes.onnxruntime import imports_own_operators
from onnxcov.testdata.comparison import outputs_difference, type_and_shape, weakness
from onnxcov.testdata.files import (
    DataError,
    DataSet,
    check_fit,
    check_weights,
    find_data_sets,
    missing_inputs,
    other_models,
    read_data_set,
    read_npz,
    required_inputs,
)
from onnxcov.testdata.inputs import Attempt, NoInputsError, attempts
from onnxcov.testdata.sizes import dimension_names
from onnxcov.testdata.tolerances import ToleranceTracker
from onnxcov.verification.checkpoint import Checkpoint
from onnxcov.verification.expected import Case, ReferenceRuntime, Setup
from onnxcov.verification.on_executor import RUNTIME, compare_on_executor
from onnxcov.verification.on_runtime import OnRuntime
from onnxcov.verification.records import Outcome, Settings, Status
from onnxcov.verification.tested_model import BrokenPlanError, TestedModels, is_large

MAX_WEAK_ATTEMPTS = 2

_STATUSES: tuple[tuple[type[ModelError], Status], ...] = (
    (NoKernelError, "no-kernel"),
    (TooLargeError, "error"),
    (UnsupportedError, "no-kernel"),
    (MissingWeightsError, "unavailable"),
    (NoInputsError, "no-inputs"),
    (DataError, "no-inputs"),
)


def verify_file(
    path: Path,
    settings: Settings,
    checkpoint: Checkpoint,
    no_runtime: str = "",
    runtime: Runtime | None = None,
) -> Outcome:
    """On `runtime`, or else the executor. `no_runtime` says why ONNX Runtime is not to be asked, if so."""
    try:
        model, folder, _ = load_in_place(path)
    except ModelError as error:
        return Outcome("unavailable", cause_of(error))
    dimensions = frozenset(dimension_names(required_inputs(model.graph)))
    tested_models = None
    try:
        imports = len(model.opset_import)
        prepare(model)
        refuse_endless_loops(model.graph)
        # ONNX Runtime gets the model as it was saved, so that a fault in reading or preparing it shows too.
        saved = load_model(path) if text_format(path.name) else path
        # Packing copies the weights. Its own operators may need that, and `--on onnxruntime` rounds so.
        packs = bool(runtime) or not is_large(model) or imports_own_operators(model)
        # Of a domain that is imported twice it would take the last import, and not the highest.
        reference = ReferenceRuntime(
            model if len(model.opset_import) < imports else saved, folder, checkpoint, no_runtime, packs
        )
        if runtime:
            check_weights(model, folder)
            setup = Setup(model, reference, checkpoint, OnRuntime(runtime, saved, folder, settings).compare)
        else:
            tested_models = TestedModels(model, folder, path, settings)
            settings = replace(settings, dims={**settings.dims, **tested_models.fixed_dims()})
            # With a substitute it is the rewrite that is tested, not the kernels.
            each_node = settings.each_node and not settings.substitute
            setup = Setup(
                model,
                reference,
                checkpoint,
                partial(compare_on_executor, tested_models, each_node),
                tested_models.takes,
            )
        outcome = _verify(setup, path, settings)
    except ModelError as error:
        outcome = _failure(error)
    return replace(outcome, kernels=tested_models.ran if tested_models else (), dimensions=dimensions)


def _failure(error: ModelError) -> Outcome:
    status: Status = next((status for kind, status in _STATUSES if isinstance(error, kind)), "error")
    fix = "; raise --memory" if isinstance(error.__cause__, MemoryError) else ""
    node = error.node if isinstance(error, ExecutorError) else ""
    return Outcome(
        status, cause_of(error) + fix, node=node, lacks_weights=isinstance(error, MissingWeightsError)
    )


def _verify(setup: Setup, path: Path, settings: Settings) -> Outcome:
    outcomes = []
    for outcome in _runs(setup, path, settings):
        if outcome.failed:
            return outcome
        outcomes.append(outcome)
    # One informative data set is enough, but one that could not be compared is not hidden.
    outcome = min(outcomes, key=lambda outcome: (outcome.status == "verified", outcome.weak))
    more = f" ({counted(len(outcomes), 'data set')} in all)" if len(outcomes) > 1 else ""
    return replace(
        outcome,
        reason=outcome.reason + more,
        inputs=outcomes[-1].inputs,
        each_node=all(each.each_node for each in outcomes),
        accumulated_rounding=any(each.accumulated_rounding for each in outcomes),
    )


def _runs(setup: Setup, path: Path, settings: Settings) -> Iterator[Outcome]:
    """At least one: on the given inputs, or on the stored ones and then, if need be, on seeded ones."""
    graph = setup.model.graph
    if settings.inputs:
        data = (read_data_set if settings.inputs.is_dir() else read_npz)(settings.inputs, graph)
        yield _on_data(setup, data if settings.stored_outputs else replace(data, outputs={}), settings.dims)
        return
    resized, used = bool(settings.dims.keys() & dimension_names(required_inputs(graph))), False
    found = find_data_sets(path)
    for number, (folder, prefix) in enumerate(found, 1):
        setup.checkpoint.more_to_run = resized or number < len(found)
        try:
            data = read_data_set(folder, graph, prefix)
            if resized and not (data.outputs and setup.takes(data)):
                continue
            outcome = _on_data(setup, data, settings.dims)
        except DataError as error:
            outcome = _failure(error)
        if outcome.failed and folder.parent == path.parent.absolute() and not prefix:
            fits = outcome.status != "no-inputs"
            if owner := next(
                (m for m in other_models(path) if _owns(m, folder, setup.reference, fits)), None
            ):
                if not fits:
                    continue
                outcome = _on_data(setup, replace(data, outputs={}), settings.dims)
                if outcome.status == "no-inputs":
                    continue
                outcome = replace(outcome, reason=f"{outcome.reason}; the stored outputs are {owner.name}'s")
        used = True
        yield outcome
    setup.checkpoint.more_to_run = False
    if resized or not used:
        yield _on_seeded(setup, settings.dims, {})


def _owns(path: Path, folder: Path, reference: ReferenceRuntime, by_outputs: bool) -> bool:
    """Whether a data set is this other model's: it fits, and where it fits both, has this one's outputs."""
    try:
        model, its_folder, _ = load_in_place(path)
        check_fit(data := read_data_set(folder, model.graph), model.graph)
        if not by_outputs or not data.outputs:
            return True
        refuse_endless_loops(model.graph)
        executor, tracker = Executor(model, its_folder), ToleranceTracker()
        ours = executor.run(data.inputs, tracker)
        return not outputs_difference(ours, data.outputs, tracker.tolerance) or not outputs_difference(
            reference.run_other(model, data.inputs, its_folder), data.outputs, tracker.tolerance
        )
    except ModelError:
        return False


def _on_data(setup: Setup, data: DataSet, dims: Mapping[str, int]) -> Outcome:
    check_fit(data, setup.model.graph)
    if missing_inputs(data, setup.model.graph):
        return _on_seeded(setup, dims, data.inputs)
    if data.outputs:
        return _tried(setup, Case(data.inputs, data.outputs, data.name, stored=True))[0]
    try:
        case = Case(data.inputs, setup.reference.outputs(data.inputs), f"{RUNTIME} on {data.name}")
    except RunError as refusal:
        case = Case(data.inputs, {}, str(refusal))
    setup.reference.release()
    outcome, may_be_the_inputs = _tried(setup, case)
    if may_be_the_inputs and not case.expected and not setup.reference.absence:
        return replace(outcome, status="no-inputs", reason=f"{data.name} does not suit it: {outcome.reason}")
    return outcome


def _on_seeded(setup: Setup, dims: Mapping[str, int], given: Mapping[str, Value]) -> Outcome:
    guesses = list(attempts(setup.model, dims, given))
    case = _accepted_by_runtime(setup.reference, guesses)
    if isinstance(case, Case):
        setup.reference.release()
        return _tried(setup, case)[0]
    failures = []
    for guess in guesses:
        outcome, may_be_the_inputs = _tried(setup, Case(guess.feeds(), {}, case))
        if not may_be_the_inputs:
            return outcome
        failures.append(outcome)
    first = failures[0]
    if setup.reference.finds_it_invalid:
        return replace(first, reason=f"{first.reason}; {setup.reference.absence}")
    if setup.reference.absence and not (first.node and _leaves_a_choice(setup)):
        return first
    tried = f"none of {counted(len(guesses), 'guess', 'guesses')} suits it, so give --dim or --inputs"
    return replace(first, status="no-inputs", reason=f"{tried}; the first failed at {first.reason}")


def _accepted_by_runtime(reference: ReferenceRuntime, guesses: Iterable[Attempt]) -> Case | str:
    """The first guess with informative outputs, else the first that runs at all, else why none does."""
    weak: list[Case] = []
    refusals = []
    for guess in guesses:
        feeds = guess.feeds()
        try:
            case = Case(feeds, reference.outputs(feeds), RUNTIME)
        except RunError as refusal:
            refusals.append(str(refusal))
            if reference.absence:
                break
            continue
        if not weakness(case.expected.values()):
            return case
        weak.append(case)
        if len(weak) == MAX_WEAK_ATTEMPTS:
            break
    return weak[0] if weak else refusals[0]


def _leaves_a_choice(setup: Setup) -> bool:
    """Whether other inputs might have run: with fixed sizes and only floats, the model is at fault."""
    types = (type_name(info.type) or "" for info in required_inputs(setup.model.graph))
    return bool(dimension_names(required_inputs(setup.model.graph))) or any("int" in name for name in types)


def _tried(setup: Setup, case: Case) -> tuple[Outcome, bool]:
    """The outcome, and whether it is an error that other inputs might avoid."""
    inputs = {name: type_and_shape(value) for name, value in case.feeds.items()}
    try:
        return replace(setup.compare(setup, case), inputs=inputs), False
    except (ExecutorError, BrokenPlanError, RunError) as error:
        outcome = replace(_failure(error), inputs=inputs)
        return outcome, outcome.status == "error" and not isinstance(error, TooLargeError)
