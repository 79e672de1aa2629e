"""Cases that no model gave, for a measured profile: the catalogue, the loader, and follow-ups to failures."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from onnx import ModelProto, NodeProto, helper, numpy_helper
from onnx.defs import OpSchema

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.workers import Lost, Pool
from onnxcov.census.uses import node_uses
from onnxcov.executor.kernels import all_kernels
from onnxcov.graph.inference import with_inferred_types
from onnxcov.operators.schemas import find_schema
from onnxcov.testcases.catalogue import Order, orders
from onnxcov.testcases.components.building import build
from onnxcov.testcases.components.records import Request
from onnxcov.testcases.cutting import write_test
from onnxcov.testcases.files import CaseFiles
from onnxcov.testcases.records import Case, Source, as_tested
from onnxcov.testcases.reshaping import Test
from onnxcov.testdata.comparison import Tolerance
from onnxcov.testdata.files import DataSet

MOST_FOLLOWED = 6
"""Of one operator's failures."""


class Probe(NamedTuple):
    case: Case
    asks: Literal["kernel", "fusion", "loader", "drop", "folding"] = "kernel"
    subject: str = ""
    """The form of file, or the operator to drop."""


def catalogue_probes(ops: frozenset[str] | None, folder: Path, pool: Pool) -> list[Probe]:
    all_kernels()  # loaded once, for the workers to share
    jobs = list(enumerate(orders(ops)))
    made = dict(pool.run(partial(_component, folder), jobs, "probe", fork=True))
    # The probe of an operator's usual type is that of one of its versions too.
    distinct: dict[object, Probe] = {}
    for job in jobs:
        if isinstance(case := made[job], Case):
            chain = job[1].request.ops
            key = chain, case.use._replace(opset=None)
            distinct.setdefault(key, Probe(case, "fusion" if len(chain) > 1 else "kernel"))
    return list(distinct.values())


def _component(folder: Path, job: tuple[int, Order]) -> Case | None:
    number, (request, stored) = job
    try:
        component = build(request)
    except OnnxcovError:  # not every version has every type
        return None
    if component.weakness and not component.random:
        return None
    _state_mode(component.model.graph.node[0], find_schema(request.ops[0], component.opset))
    test = Test(component.model, [component.data], [*component.tolerances.values()])
    test = _with_stored(test, [*component.data.inputs]) if stored else test
    return probe_case(folder / f"probe_{number}", test, "random" if component.random else "stored")


def _state_mode(node: NodeProto, schema: OpSchema | None) -> None:
    """In place. Exporters write it even where it is the default, and some loaders count on that."""
    mode = schema.attributes.get("mode") if schema else None
    if mode and mode.default_value.s and all(attribute.name != "mode" for attribute in node.attribute):
        node.attribute.append(helper.make_attribute("mode", mode.default_value.s))


def _with_stored(test: Test, names: Sequence[str]) -> Test:
    """With those of these inputs that are tensors as initializers, from its first data set."""
    data, model = test.data_sets[0], ModelProto.FromString(test.model.SerializeToString())
    names = [name for name in names if isinstance(data.inputs[name], np.ndarray)]
    model.graph.initializer.extend(numpy_helper.from_array(data.inputs[name], name) for name in names)
    for place in reversed([at for at, info in enumerate(model.graph.input) if info.name in names]):
        del model.graph.input[place]
    feeds = {name: value for name, value in data.inputs.items() if name not in names}
    return Test(model, [DataSet("", feeds, data.outputs)], test.tolerances)


def probe_case(folder: Path, test: Test, expected: Source = "stored", at: int = -1) -> Case:
    """Writes it. It counts for the node `at`, and the others are its `inner`."""
    write_test(folder, test, random=expected == "random")
    sites = list(node_uses(with_inferred_types(test.model)))
    uses = [as_tested(use) for _, use in sites]
    use = uses.pop([index for index, (site, _) in enumerate(sites) if not site.scope.parent][at])
    tolerances = tuple((each.precision, each.step) for each in test.tolerances)
    return Case(
        folder.name,
        folder,
        use,
        expected,
        tolerances=tolerances,
        nodes=0,
        weight=0,
        weakness="",
        inner=tuple(uses),
    )


def follow_ups(failed: Sequence[Case], folder: Path, pool: Pool) -> list[Probe]:
    """Each differs from a failed case in one respect, to tell the explanations of the failure apart."""
    chosen: dict[str, dict[object, Case]] = {}
    for case in failed:
        use, others = case.use, chosen.setdefault(case.use.op, {})
        if len(others) < MOST_FOLLOWED and not use.quantized and not case.inner:
            others.setdefault((use.version, use.dtype, use.ranks, use.constants), case)
    return _made(
        partial(_follow, folder), [case for cases in chosen.values() for case in cases.values()], pool
    )


def with_stored_parameters(failed: Sequence[Case], folder: Path, pool: Pool) -> list[Probe]:
    """For an operator that has been seen to need that."""
    return _made(partial(_with_parameters, folder), failed, pool)


def _made(make: Callable[[tuple[int, Case]], list[Case]], failed: Sequence[Case], pool: Pool) -> list[Probe]:
    made = {job[0]: cases for job, cases in pool.run(make, list(enumerate(failed)), "probe", fork=True)}
    return [Probe(case) for _, cases in sorted(made.items()) if not isinstance(cases, Lost) for case in cases]


def _with_parameters(folder: Path, job: tuple[int, Case]) -> list[Case]:
    return _frozen(job[1], 1, folder / f"stored_{job[0]}")


def _follow(folder: Path, job: tuple[int, Case]) -> list[Case]:
    (number, case), use = job, job[1].use
    # With its parameters stored, and with everything stored, which a loader may fold.
    found = _with_parameters(folder, job) + _frozen(case, 0, folder / f"all_stored_{number}")
    shape = use.sizes[0] if use.sizes else None
    small = tuple(min(size or 1, 8) for size in shape or ())
    if (
        use.version and small and (use.attributes or small != shape)
    ):  # the same rank, with usual attributes and sizes
        request = Request((use.op,), use.opset, use.dtype, shape=small, own_domain="." in use.op)
        found += filter(None, [_component(folder / "plain", (number, Order(request)))])
    return found


def _frozen(case: Case, fed: int, folder: Path) -> list[Case]:
    """With its inputs stored but for the first `fed`; nothing where that cannot be, or changes nothing."""
    files, tolerances = CaseFiles(case), [Tolerance(*each) for each in case.tolerances]
    data, names = next(files.data_sets()), [info.name for info in files.model.graph.input[fed:]]
    if case.expected == "disputed" or len(tolerances) != len(data.outputs):
        return []
    if not names or not all(isinstance(data.inputs[name], np.ndarray) for name in names):
        return []
    test = _with_stored(Test(files.model, [data], tolerances), names)
    write_test(folder, test, random=case.expected == "random")
    inputs, feeds = test.model.graph.node[0].input, test.data_sets[0].inputs
    constants = tuple(
        "constant" if name not in feeds else when
        for name, when in zip(inputs, case.use.constants or (), strict=False)
    )
    use = case.use._replace(constants=constants or None, fold=case.use.fold if feeds else "constant")
    return [replace(case, name=folder.name, folder=folder, use=use, varied=False)]
