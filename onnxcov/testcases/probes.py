"""Cases that no model gave, for a measured profile: the catalogue, the loader, and follow-ups to failures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from onnx import ModelProto, numpy_helper

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.workers import Lost, Pool
from onnxcov.census.uses import node_uses
from onnxcov.executor.kernels import all_kernels
from onnxcov.graph.inference import with_inferred_types
from onnxcov.operators.catalogue import element_types, working_parameter
from onnxcov.operators.schemas import all_schemas
from onnxcov.testcases.components.building import build
from onnxcov.testcases.components.records import Request
from onnxcov.testcases.cutting import write_test
from onnxcov.testcases.files import CaseFiles
from onnxcov.testcases.records import Case, Source, as_tested
from onnxcov.testcases.reshaping import Test
from onnxcov.testdata.comparison import Tolerance
from onnxcov.testdata.files import DataSet

USUAL_TYPES = ("float", "float16", "double", "int64", "int32", "int8", "uint8", "bool")
RARE_TYPES = ("bfloat16", "int16", "uint16", "uint32", "uint64")
IN_RARE_TYPES = ("Add", "Sub", "Mul", "Div", "Cast")
OLDEST_USUAL_OPSET = 7
FUSIONS = (
    *(
        ("Conv", then)
        for then in ("Relu", "Clip", "Sigmoid", "LeakyRelu", "Add", "Mul", "BatchNormalization")
    ),
    *(("MatMul", "Add"), ("Gemm", "Relu"), ("Pad", "Conv"), ("Transpose", "MatMul")),
    *(("Mul", "Add"), ("Add", "Relu"), ("BatchNormalization", "Relu")),
)
MOST_FOLLOWED = 6
"""Of one operator's failures."""


class Probe(NamedTuple):
    case: Case
    asks: Literal["kernel", "fusion", "loader", "drop", "folding"] = "kernel"
    subject: str = ""
    """The form of file, or the operator to drop."""


def catalogue_probes(ops: frozenset[str] | None, folder: Path, pool: Pool) -> list[Probe]:
    """Each operator in each version since opset 7, and in the usual types; then the usual fusions."""
    requests = [request for op in all_schemas() if ops is None or op in ops for request in _requests(op)]
    requests += [Request(chain) for chain in FUSIONS if ops is None or ops.issuperset(chain)]
    all_kernels()  # loaded once, for the workers to share
    made = dict(pool.run(partial(_component, folder), list(enumerate(requests)), "probe", fork=True))
    # The probe of an operator's usual type is that of one of its versions too.
    distinct: dict[object, Probe] = {}
    for number, request in enumerate(requests):
        if isinstance(case := made[number, request], Case):
            key = request.ops, case.use._replace(opset=None)
            distinct.setdefault(key, Probe(case, "fusion" if len(request.ops) > 1 else "kernel"))
    return list(distinct.values())


def _requests(op: str) -> Iterator[Request]:
    schemas, own = all_schemas()[op], "." in op
    versions = sorted(schema.since_version for schema in schemas if not schema.deprecated)
    opsets = sorted({version if own else max(version, OLDEST_USUAL_OPSET) for version in versions})
    yield from (Request((op,), opset, own_domain=own) for opset in opsets)
    taken = {name for schema in schemas for name in element_types(working_parameter(schema))}
    types = USUAL_TYPES + RARE_TYPES * (op in IN_RARE_TYPES)
    yield from (Request((op,), dtype=name, own_domain=own) for name in types if name in taken)


def _component(folder: Path, job: tuple[int, Request]) -> Case | None:
    try:
        component = build(job[1])
    except OnnxcovError:  # not every version has every type
        return None
    if component.weakness and not component.random:
        return None
    test = Test(component.model, [component.data], [*component.tolerances.values()])
    return probe_case(folder / f"probe_{job[0]}", test, "random" if component.random else "stored")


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
    jobs = list(enumerate(case for cases in chosen.values() for case in cases.values()))
    made = {job[0]: cases for job, cases in pool.run(partial(_follow, folder), jobs, "probe", fork=True)}
    return [Probe(case) for _, cases in sorted(made.items()) if not isinstance(cases, Lost) for case in cases]


def _follow(folder: Path, job: tuple[int, Case]) -> list[Case]:
    number, case = job
    files, use, found = CaseFiles(case), case.use, []
    names = [info.name for info in files.model.graph.input]
    # With its parameters stored, and with everything stored, which a loader may fold.
    for kept in (1, 0):
        if len(names) > kept and (
            frozen := _frozen(case, files, names[kept:], folder / f"stored_{number}_{kept}")
        ):
            found.append(frozen)
    shape = use.sizes[0] if use.sizes else None
    small = tuple(min(size or 1, 8) for size in shape or ())
    if (
        use.version and small and (use.attributes or small != shape)
    ):  # the same rank, with usual attributes and sizes
        request = Request((use.op,), use.opset, use.dtype, shape=small, own_domain="." in use.op)
        found += filter(None, [_component(folder / "plain", (number, request))])
    return found


def _frozen(case: Case, files: CaseFiles, names: Sequence[str], folder: Path) -> Case | None:
    data, model = next(files.data_sets()), ModelProto.FromString(files.model.SerializeToString())
    if case.expected == "disputed" or not all(isinstance(data.inputs[name], np.ndarray) for name in names):
        return None
    model.graph.initializer.extend(numpy_helper.from_array(data.inputs[name], name) for name in names)
    del model.graph.input[-len(names) :]
    feeds = {name: value for name, value in data.inputs.items() if name not in names}
    tolerances = [Tolerance(*each) for each in case.tolerances]
    if len(tolerances) != len(data.outputs):
        return None
    write_test(
        folder, Test(model, [DataSet("", feeds, data.outputs)], tolerances), random=case.expected == "random"
    )
    inputs = model.graph.node[0].input
    constants = tuple(
        "constant" if name not in feeds else when
        for name, when in zip(inputs, case.use.constants or (), strict=False)
    )
    use = case.use._replace(constants=constants or None, fold=case.use.fold if feeds else "constant")
    return replace(case, name=folder.name, folder=folder, use=use, varied=False)
