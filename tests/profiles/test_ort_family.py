"""The built-in profiles of ONNX Runtime's providers, and the front end that they share."""

import pytest

from onnxcov.base.errors import OnnxcovError
from onnxcov.census.uses import count_uses
from onnxcov.coverage.support import judge
from onnxcov.profiles.loading import resolve_backend
from onnxcov.profiles.reader import FRONT_ENDS, builtin_front_end, parse_profile
from onnxcov.profiles.writer import profile_text
from tests.models import parse

FAMILY = "ort-cpu ort-mobile cuda directml webgpu webgpu-native webgl webnn nnapi coreml coreml-nn nuphar"


def unary(nodes, shape="1,2,4,4", element="float", stored=""):
    return f"g ({element}[{shape}] x) => ({element}[{shape}] y) {stored} {{ {nodes} }}"


PAD = 'g (float[2,2] x) => (float[2,4] y) <int64[4] p = {0,1,0,1}> { y = Pad<mode="%s">(x, p) }'
NORM = unary("y = BatchNormalization(x, c, c, c, c)", stored="<float[2] c = {1, 1}>")
FOLDED = unary("c = ConstantOfShape(s) i = Identity(x) y = Add(i, c)", stored="<int64[1] s = {4}>")


@pytest.mark.parametrize(
    ("backend", "graph", "missing"),
    [
        *((name, unary("y = HardSwish(x)"), []) for name in ("ort-cpu", "cuda", "directml")),
        ("nnapi", unary("y = Relu(x)"), []),
        ("nnapi", unary("y = Relu(x)", "1,2,S,S"), ["Relu dynamic shapes"]),
        ("nnapi", unary("y = LogSoftmax(x)"), ["LogSoftmax"]),  # it has a body, but also a CPU kernel
        ("coreml", NORM, []),
        ("coreml", PAD % "constant", []),
        ("coreml", PAD % "edge", ["Pad mode=edge"]),
        ("coreml", unary("y = Gather(x, i)", "2,3", stored="<int64[2] i = {1, 0}>"), []),
        ("coreml", unary("y = Relu(x)", "1,1,1,1,1,2"), ["Relu rank 6"]),
        ("webgpu", FOLDED, []),
        ("webgpu-native", FOLDED, []),
        ("webgpu-native", unary("y = Add(x, x)", element="int64"), ["Add int64"]),
    ],
)
def test_verdicts(backend, graph, missing):
    profile = resolve_backend(backend)
    blockers = [b for found in count_uses(parse(graph, 17)) for b in judge(profile, found.use).blockers]
    assert [blocker.unit.name for blocker in blockers] == missing


@pytest.mark.parametrize("name", FAMILY.split())
def test_an_export_reads_back_without_warnings(name, tmp_path):
    profile, warnings = resolve_backend(name), []
    assert parse_profile(tmp_path / "p.yaml", profile_text(profile), warnings.append) == profile
    assert warnings == []


def test_a_front_end_by_name(tmp_path):
    named = parse_profile(
        tmp_path / "p.yaml", "front_end: onnxruntime\nops: [Add, MemcpyToHost]", pytest.fail
    )
    assert named.front_end == builtin_front_end("onnxruntime")
    assert "front_end: onnxruntime\n" in profile_text(named)
    keys = "".join(f"  {line}\n" for line in (FRONT_ENDS / "onnxruntime.yaml").read_text().splitlines())
    spelt_out = parse_profile(tmp_path / "p.yaml", f"front_end:\n{keys}ops: [Add]")
    assert spelt_out.front_end == named.front_end
    assert parse_profile(tmp_path / "p.yaml", profile_text(spelt_out)) == spelt_out
    with pytest.raises(OnnxcovError, match=r"line 1: no front end is called 'ort'; write onnxruntime"):
        parse_profile(tmp_path / "p.yaml", "front_end: ort\nops: [Add]")
