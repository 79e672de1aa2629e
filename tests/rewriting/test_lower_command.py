"""`onnxcov lower`."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from onnxcov.graph import in_place
from onnxcov.rewriting import replacements, rewriter, saving
from onnxcov.rewriting.rules import all_rules
from onnxcov.verification import lower_worker, lowering
from tests.models import parse, save
from tests.places import ROOT
from tests.runtimes.reference import run_on_runtime

pytest.importorskip("onnxruntime")

DENSE = "g (float[N,20] x) => (float[N,20] y) { a = Gemm<transB=1>(x, w, b)  c = MatMul(a, v)  y = Relu(c) }"
FEEDS = {"x": np.linspace(-1, 1, 40, dtype=np.float32).reshape(2, 20)}


def dense():
    model, rng = parse(DENSE), np.random.default_rng(0)
    for name, shape in {"w": (20, 20), "v": (20, 20), "b": (20,)}.items():
        model.graph.initializer.append(numpy_helper.from_array(rng.standard_normal(shape, np.float32), name))
    return model


@pytest.fixture
def lower(cli, monkeypatch):
    """The rewrite runs in this process, which spares most tests the start of a worker."""
    real = lowering.Pool.run

    def in_process(pool, work, jobs, *unit, **options):
        if work is not lowering._rewrite:
            return real(pool, work, jobs, *unit, **options)
        try:
            return [(job, work(job)) for job in jobs]
        except lowering.OnnxcovError as error:
            return [(None, lowering.Lost("error", str(error)))]

    def call(*arguments, has="MatMul Add Max", isolated=False):
        if not isolated:
            monkeypatch.setattr(lowering.Pool, "run", in_process)
        Path("ours.txt").write_text("\n".join(has.split()))
        return cli("lower", *arguments, "--backend", "ours.txt")

    return call


def test_it_writes_a_model_that_the_backend_covers_with_the_same_outputs(lower, cli):
    original = save(dense(), "in.onnx").read_bytes()
    done = lower("in.onnx", "-o", "out/new.onnx", "--format", "json", isolated=True)
    assert (done.code, done.json["covered"], done.json["status"]) == (0, True, "verified")
    assert done.json["ops"] == {"Add": 1, "MatMul": 2, "Max": 1}
    assert {"op": "Gemm", "into": ["Add", "MatMul"], "nodes": 1} in done.json["lowered"]
    assert Path("in.onnx").read_bytes() == original
    assert [path.name for path in Path("out").iterdir()] == ["new.onnx"]
    onnx.checker.check_model("out/new.onnx", full_check=True)
    assert cli("check", "out/new.onnx", "--backend", "ours.txt").code == 0


def test_it_names_what_remains_and_still_writes_the_rest(lower):
    save(dense(), "in.onnx")
    done = lower("in.onnx", "-o", "out.onnx", "--no-compare", has="MatMul Add")
    assert done.code == 1 and "Not covered: ours still lacks Relu." in done.out
    assert [node.op_type for node in onnx.load("out.onnx").graph.node] == ["MatMul", "Add", "MatMul", "Relu"]


def test_a_rule_that_is_wrong_is_caught_and_nothing_is_written(lower, monkeypatch):
    monkeypatch.setattr(replacements, "all_rules", lambda: {"Sin": (lambda g, x: g.op("Cos", x),)})
    save(parse("g (float[9] x) => (float[9] y) { y = Sin(x) }"), "in.onnx")
    Path("out.onnx").write_text("earlier")
    done = lower("in.onnx", "-o", "out.onnx", has="Cos")
    replacements.replacements_for.cache_clear()
    assert done.code == 1 and "Other outputs than the original, so nothing is written" in done.out
    assert Path("out.onnx").read_text() == "earlier"


def test_a_result_that_onnx_runtime_refuses_fails(lower, monkeypatch):
    def with_one_name(nodes):
        for node in nodes:
            node.name = "twin"

    monkeypatch.setattr(rewriter, "make_node_names_unique", with_one_name)
    save(dense(), "in.onnx")
    done = lower("in.onnx", "-o", "out.onnx")
    assert done.code == 1 and "refuses the result" in done.out


def test_outputs_that_cannot_be_compared_are_not_called_the_same(lower):
    save(parse("g (float[9] x) => (float[9] y) { a = Relu(x)  y = acme.Secret(a) }", acme=1), "in.onnx")
    done = lower("in.onnx", "-o", "out.onnx", has="Max acme.Secret")
    assert done.code == 1 and "Covered" in done.out and "Outputs not compared" in done.out
    assert lower("in.onnx", "-o", "out.onnx", "--no-compare", has="Max acme.Secret").code == 0


def test_functions_are_inlined_and_their_domain_dropped_unless_their_opset_differs(lower):
    text = """g (float[2,3] x) => (float[2,3] y) { a = acme.Twice(x)  y = acme.Twice(a) }
        <domain: "acme", opset_import: ["": OPSET]> Twice (x) => (y) { a = Relu(x)  y = Softmax(a) }"""
    save(parse(text.replace("OPSET", "18"), acme=1), "in.onnx")
    assert lower("in.onnx", "-o", "out.onnx", "--no-compare", has="Max Softmax").code == 0
    assert [entry.domain for entry in onnx.load("out.onnx").opset_import] == [""]
    save(parse(text.replace("OPSET", "11"), acme=1), "in.onnx")
    assert lower("in.onnx", "-o", "out.onnx", has="Max Softmax").refused("function of opset 11")


def save_external(path, location):
    Path(path).parent.mkdir(exist_ok=True)
    onnx.save(dense(), path, save_as_external_data=True, location=location, size_threshold=0)


def test_external_data_is_copied_so_that_the_result_stands_alone(lower):
    save_external("old/in.onnx", "weights.bin")
    expected = run_on_runtime(Path("old/in.onnx"), FEEDS)["y"]
    done = lower("old/in.onnx", "-o", "new/out.onnx", "--format", "json")
    assert (done.code, done.json["written"]) == (0, ["new/out.onnx", "new/out.onnx.data"])
    shutil.rmtree("old")
    np.testing.assert_allclose(run_on_runtime(Path("new/out.onnx"), FEEDS)["y"], expected, atol=1e-4)


@pytest.mark.parametrize("typed", [False, True])
def test_weights_too_many_for_one_file_go_beside_it(lower, monkeypatch, typed):
    monkeypatch.setattr(saving, "MOST_INLINE_BYTES", 2000)
    model = dense()
    for tensor in model.graph.initializer if typed else ():
        if tensor.data_type == tensor.FLOAT:
            tensor.float_data.extend(np.frombuffer(tensor.raw_data, np.float32).tolist())
            tensor.ClearField("raw_data")
    save(model, "in.onnx")
    assert lower("in.onnx", "-o", "out.onnx", "--no-compare").code == 0
    assert Path("out.onnx").stat().st_size < 1000 and Path("out.onnx.data").stat().st_size >= 3200
    np.testing.assert_allclose(
        run_on_runtime(Path("out.onnx"), FEEDS)["y"], run_on_runtime(dense(), FEEDS)["y"], atol=1e-4
    )


@pytest.fixture
def left_in_place(monkeypatch):
    """Of `dense`, one weight stays in its file, and the other is transposed into a scratch file."""
    monkeypatch.setattr(in_place, "LEAST_FILE_BYTES", 0)
    for module in (in_place, saving):
        monkeypatch.setattr(module, "LEAST_TENSOR_BYTES", 0)


@pytest.mark.parametrize("most", [10_000, 2000], ids=["one file", "with a data file"])
def test_weights_that_were_never_loaded_are_written_as_if_they_were(lower, monkeypatch, request, most):
    monkeypatch.setattr(saving, "MOST_INLINE_BYTES", most)
    save(dense(), "in.onnx")
    assert lower("in.onnx", "-o", "loaded/out.onnx", "--no-compare").code == 0
    request.getfixturevalue("left_in_place")
    assert lower("in.onnx", "-o", "streamed/out.onnx", "--no-compare").code == 0
    loaded, streamed = ({p.name: p.read_bytes() for p in Path(f).iterdir()} for f in ("loaded", "streamed"))
    assert streamed == loaded


def test_a_model_that_changes_meanwhile_is_not_written(lower, monkeypatch, left_in_place):
    def replace_it(_model):
        save(dense(), "other.onnx").replace("in.onnx")

    save(dense(), "in.onnx")
    monkeypatch.setattr(lower_worker, "require_one_opset", replace_it)
    assert lower("in.onnx", "-o", "out.onnx", "--no-compare").refused("changed while")
    assert not Path("out.onnx").exists()


@pytest.mark.parametrize("target", ["in.onnx", "./link.onnx", "out.onnx.data", "out.onnx"])
def test_the_original_and_its_weights_are_never_replaced(lower, tmp_path, target):
    save_external("in.onnx", "out.onnx.data")
    Path("link.onnx").symlink_to("in.onnx")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert lower("in.onnx", "-o", target).refused("another")
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.name != "ours.txt"} == before


def test_a_data_file_is_replaced_only_if_lower_wrote_it_and_it_is_unchanged(lower):
    save_external("old/in.onnx", "weights.bin")
    data, arguments = Path("out.onnx.data"), ("old/in.onnx", "-o", "out.onnx", "--no-compare")
    data.write_text("mine")
    assert lower(*arguments).refused("out.onnx.data")
    assert data.read_text() == "mine" and not Path("out.onnx").exists()
    data.unlink()
    assert lower(*arguments).code == 0
    first = data.read_bytes()
    assert lower(*arguments, has="Gemm MatMul Relu").code == 0 and data.read_bytes() != first
    data.write_bytes(edited := b"!" + data.read_bytes()[1:])
    assert lower(*arguments).refused("out.onnx.data") and data.read_bytes() == edited


@pytest.mark.parametrize("output_format", ["json", "text"])
def test_the_result_holds_no_absolute_path(lower, tmp_path, output_format):
    save_external("old/in.onnx", "weights.bin")
    done = lower(str(tmp_path / "old/in.onnx"), "-o", str(tmp_path / "out.onnx"), "--format", output_format)
    assert done.code == 0 and str(tmp_path) not in done.out
    assert str(tmp_path).encode() not in Path("out.onnx").read_bytes()


def test_bad_files_get_one_line(lower):
    save_external("in.onnx", "weights.bin")
    Path("weights.bin").unlink()
    Path("text.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert lower("in.onnx", "-o", "out.onnx").refused("in.onnx", "'weights.bin' is missing")
    assert lower("text.onnx", "-o", "out.onnx").refused("text.onnx", "LFS")
    assert lower("absent.onnx", "-o", "out.onnx").refused("absent.onnx")
    assert lower("in.onnx", "-o", "out.json").refused("end the name in .onnx")
    assert not Path("out.onnx").exists()


def test_static_folding_takes_its_sizes_from_dim(lower):
    save(parse("g (float[batch,1,3] x) => (float[batch,3] y) { y = Squeeze<axes=[1]>(x) }", 11), "in.onnx")
    assert "--fold static" in lower("in.onnx", "-o", "out.onnx", "--no-compare", has="Reshape").err
    assert lower("in.onnx", "-o", "out.onnx", "--fold", "static", has="Reshape").refused("--dim batch=N")
    assert lower("in.onnx", "-o", "out.onnx", "--fold", "static", "--dim", "batch=5", has="Reshape").code == 0
    assert numpy_helper.to_array(onnx.load("out.onnx").graph.initializer[0]).tolist() == [5, 3]


def test_the_manual_lists_every_operator_that_has_a_rule():
    manual = (ROOT / "docs" / "folding.md").read_text()
    assert [op for op in all_rules() if f"`{op.removeprefix('com.microsoft.')}`" not in manual] == []
