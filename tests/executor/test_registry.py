import csv
import inspect
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from onnx import helper

from onnxcov.executor import kernels, registry
from onnxcov.executor.kernels import all_kernels, body_versions, find_kernel
from onnxcov.executor.registry import kernel
from onnxcov.operators.families import family_of
from onnxcov.operators.names import split_operator
from onnxcov.operators.schemas import all_schemas

KERNELS = [found for kernels in all_kernels().values() for found in kernels]


def versions_of(op):
    return [schema.since_version for schema in all_schemas().get(op, ())] or [1]


def served_schemas():
    return [
        (k, s) for k in KERNELS for s in all_schemas().get(k.op, ()) if k.since <= s.since_version <= k.until
    ]


def test_each_kernel_is_in_the_file_of_its_family():
    files = {k: rf"onnxcov/executor/kernels/{family_of(k.op)}(_[a-z]+)?\.py" for k in KERNELS}
    assert [k.pointer for k, pattern in files.items() if not re.fullmatch(pattern, k.file)] == []


def test_an_operator_with_a_kernel_runs_in_all_its_versions():
    gaps = [
        (op, v)
        for op in all_kernels()
        for v in versions_of(op)
        if not find_kernel(op, v) and v not in body_versions().get(op, ())
    ]
    assert gaps == []


def test_operators_of_the_real_corpora_have_kernels_in_all_versions(shared):
    counted = {row["op"] for row in csv.DictReader((shared / "zoo/op_counts.csv").read_text().splitlines())}
    counted |= set(re.findall(r"'(\w+)'", (shared / "formats/hist.txt").read_text())) - {"preprocess"}
    by_bare_name = {split_operator(op)[1]: op for op in all_kernels()}  # those two files give no domains
    wanted = {op if op in all_schemas() else by_bare_name.get(op, op) for op in counted}
    for facts in json.loads((shared / "models/expected.json").read_text()).values():
        if facts.get("onnxruntime") == "runs":
            wanted |= facts["ops"].keys() - {"com.microsoft.BeamSearch"}
    assert len(wanted) > 150
    assert sorted((op, v) for op in wanted for v in versions_of(op) if not find_kernel(op, v)) == []


def test_all_of_the_ml_domain_has_kernels():
    assert {op for op in all_schemas() if op.startswith("ai.onnx.ml.")} - all_kernels().keys() == set()


def test_signatures_take_every_attribute_with_the_schemas_default():
    faults = []
    for found, schema in served_schemas():
        parameters = inspect.signature(found.function).parameters
        if any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
            continue
        for name, attribute in schema.attributes.items():
            if name not in parameters:
                faults += [(found.op, schema.since_version, name)] * (name != "consumed_inputs")
            elif attribute.default_value.type and not same_default(parameters[name].default, attribute):
                faults.append((found.op, schema.since_version, name, parameters[name].default))
    # The same meaning in other words: `foward` (sic), `bilinear`, and Tanh for each direction.
    respelt = {("GRU", "direction"), ("GridSample", "mode"), ("RNN", "activations")}
    faults = [fault for fault in faults if len(fault) == 3 or (fault[0], fault[2]) not in respelt]
    assert not faults, "\n".join(map(str, faults))


def same_default(ours, attribute):
    """A default of None leaves the choice to the kernel's code."""
    specified = np.ravel(helper.get_attribute_value(attribute.default_value))
    if ours is None:
        return True
    if specified.dtype.kind == "S":
        return specified.astype(str).tolist() == np.ravel(ours).tolist()
    return ours is not inspect.Parameter.empty and np.array_equal(
        np.float32(specified), np.float32(np.ravel(ours))
    )


def test_versions_have_their_own_kernels():
    assert find_kernel("Softmax", 12).pointer == "onnxcov/executor/kernels/softmax.py:softmax_11"
    assert find_kernel("Softmax", 13).pointer == "onnxcov/executor/kernels/softmax.py:softmax"


def test_no_kernel_claims_a_version_of_a_later_onnx(monkeypatch):
    monkeypatch.setattr(kernels, "schema_version", lambda op, opset: registry.NEWEST_OPSETS[""] + 1)
    assert find_kernel.__wrapped__("Add", 99) is None


def test_two_kernels_cannot_claim_one_version():
    with pytest.raises(ValueError, match="same version of Softmax"):
        kernel("Softmax", since=11, until=11)(lambda x: x)


def test_neither_another_runtime_nor_the_slow_scipy_is_imported():
    code = (
        "import sys, onnxcov.executor.interpreter, onnxcov.executor.kernels as r; r.all_kernels();"
        "print([m for m in ('onnx.reference', 'onnxruntime', 'openvino', 'scipy') if m in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
