"""The share of FLOPs that a backend takes, and the bytes that cross to the CPU."""

import csv

import pytest

from onnxcov.coverage.partitions import flow_of, partition
from tests.models import parse, save
from tests.profiles.reading import write

# 2 * N * 4 * 4 FLOPs in the product, and 4 * N in each of the others.
HEAVY = "g (float[N,4] x, float[4,4] w) => (float[N,4] y) { a = MatMul(x, w) b = Erf(a) y = Relu(b) }"
BY_DATA = "g (float[4] x) => (float[1,M] y) { a = Relu(x) b = NonZero(a) c = Cast<to = 1>(b) y = Relu(c) }"
OTHER_BRANCH = "else_branch = e () => (float[2] s) { s = Erf(a) }"


@pytest.fixture
def check(cli):
    save(parse(HEAVY), "models/heavy.onnx")
    write("npu.txt", "MatMul Relu Cast")
    return lambda *arguments: cli("check", "-b", "npu.txt", *arguments)


def on_npu(result, model=0):
    return result.json["models"][model]["backends"]["npu"]


@pytest.mark.parametrize(
    ("nodes", "crossing"),
    [
        ("a = Relu(x) y = Relu(a)", 0),
        ("a = Erf(x) y = Relu(a)", 8),  # not the model's inputs and outputs
        ("a = Relu(x) b = Erf(a) d = Erf(a) y = Add(b, d)", 24),  # `a` crosses once
        ("a = Cast<to = 11>(x) b = Erf(a) y = Cast<to = 1>(b)", 32),
        ("a = Relu(x) b = Identity(a) y = Erf(b)", 8),
        ("a = Erf(x) b = Identity(a) y = Erf(b)", 0),
        ("k = Constant<value = float[2] {1, 2}>() a = Add(k, x) y = Add(a, k)", 0),
        ("a = Relu(x) b = NonZero(a) d = Cast<to = 1>(b) e = Erf(d) y = Add(x, x)", None),
        # The switch is off, so only the second branch runs.
        (f"a = Relu(x) y = If(c) <then_branch = t () => (float[2] r) {{ r = Relu(a) }}, {OTHER_BRANCH}>", 8),
        (
            "a = Erf(x) y = If(c) <then_branch = t () => (float[2] r) { r = Erf(a) }, "
            "else_branch = e () => (float[2] s) { s = Relu(a) }>",
            16,
        ),
    ],
)
def test_crossing_bytes(nodes, crossing):
    flow = flow_of(parse(f"g (float[2] x, bool c) => (float[2] y) {{ {nodes} }}"))
    found = partition(flow, lambda use: use.op != "Erf", lambda use: use.op == "Identity")
    assert found.crossing_bytes == crossing


def test_one_model_at_given_sizes(check):
    text = check("models/heavy.onnx").out
    assert "FLOPs offloaded: 90.0% of 40 FLOPs. Crossing to and from the CPU: 32 B. Counted at N=1." in text
    result = check("models/heavy.onnx", "--dim", "N=10", "--dim", "n=2", "--format", "json")
    assert on_npu(result)["flops"] == {"offloaded": 360, "on_cpu": 40, "unknown_nodes": 0}
    assert [on_npu(result)[key] for key in ("flops_offloaded", "partitions", "crossing_bytes")] == [
        0.9,
        2,
        320,
    ]
    assert "--dim n: no model has such a free size" in result.err


def test_an_unknown_cost_is_in_no_share(check):
    save(parse(BY_DATA), "models/by_data.onnx")
    save(parse("g (float[4] x) => (float[4] y) { y = Erf(x) }"), "models/light.onnx")
    result = check("models", "--format", "json")
    assert [on_npu(result, at)["flops_offloaded"] for at in range(3)] == [None, 0.9, 0]
    assert [on_npu(result, at)["partitions"] for at in range(3)] == [2, 2, 0]
    assert [result.json["backends"][0][key] for key in ("flops_offloaded", "with_flops")] == [0.45, 2]
    assert "45.0%, as the mean over the 2 models whose cost is known" in check("models").out
    assert "unknown, as the cost of 1 node is; without it, 100.0%" in check("models/by_data.onnx").out
    rows = csv.DictReader(check("models", "--format", "csv").out.splitlines())
    assert [(row["flops_offloaded"], row["crossing_bytes"]) for row in rows] == [
        ("", ""),
        ("0.9", "32"),
        ("0.0", "0"),
    ]


def test_a_census_without_costs(check):
    write("c.csv", "model,op\na,Relu\nb,Erf\n")
    assert check("--census", "c.csv", "--format", "json").json["backends"][0]["flops_offloaded"] is None
    assert "FLOPs offloaded: unknown in every model" in check("--census", "c.csv").out


def test_removed_work_is_on_neither_side(check):
    nodes = "k = Erf(w) j = Relu(k) a = Add(x, j) b = Relu(a) y = Erf(b)"
    save(parse(f"g (float[2] x) => (float[2] y) <float[2] w = {{1, 2}}> {{ {nodes} }}"), "m.onnx")
    assert on_npu(check("m.onnx", "--format", "json"))["flops_offloaded"] == 2 / 5
    folded = on_npu(check("m.onnx", "--fold", "--format", "json"))
    assert [folded[key] for key in ("flops_offloaded", "partitions", "crossing_bytes")] == [1 / 3, 1, 16]


def test_a_census_says_how_to_get_partitions(cli, check):
    save(parse(BY_DATA), "models/by_data.onnx")
    cli("scan", "models")
    result = check("--dim", "N=2")
    assert (
        "`onnxcov check MODEL...` adds their partitions" in result.out and "--dim is not used" in result.err
    )
