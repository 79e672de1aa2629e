"""Through every verb that runs models, a hostile one is refused by its cause and costs only itself."""

import gzip
import io
import os
import tarfile
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto

from onnxcov.base.errors import ModelError
from onnxcov.executor.interpreter import Executor
from onnxcov.graph.loading import refuse_endless_loops
from onnxcov.sources import unpacking
from onnxcov.testdata import files as testdata
from tests.models import chain, parse, save

HUGE, ABSURD = "1000000,1000000", f"{2**62},{2**62}"
ADD = "g (float[4] x) => (float[4] y) { a = Neg(w) y = Add(x, a) }"


def loop(trips='""', start="yes", step="d = Identity(c)"):
    return parse(f"""g (float[4] x, bool given, int64 n) => (float[4] y)
        <bool yes = {{1}}, bool no = {{0}}, int64 few = {{3}}, int64 most = {{{2**63 - 1}}}> {{
        y = Loop({trips}, {start}, x) <body = b (int64 i, bool c, float[4] v) => (bool d, float[4] w) {{
            {step} w = Neg(v) }}> }}""")


def with_weight(location=None, **fields):
    model = parse(ADD)
    tensor = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, **{"dims": [4], **fields})
    if location:
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=location)
    return model


def filled(shape, nodes):
    return parse(f"g (float[1] x) => (float[?,?] y) <int64[2] s = {{{shape}}}> {{ {nodes} }}")


def taking(shape):
    return parse(f"g (float[{shape}] x) => (float[?] y) {{ y = Neg(x) }}")


def write_archive(path, members):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


@pytest.fixture
def causes(cli):
    """Scans the folder `models`, and gives the words that each hostile model's refusal must have."""
    Path("outside.bin").write_bytes(bytes(16))
    save(chain("Abs", "Neg"), "models/good.onnx")
    Path("models/link.bin").symlink_to("../outside.bin")
    hostile = {
        "relative": (with_weight("../outside.bin"), "not inside the model's folder"),
        "absolute": (with_weight(str(Path("outside.bin").absolute())), "not inside the model's folder"),
        "link": (with_weight("link.bin"), "leaves the model's folder"),
        "weight": (with_weight(dims=[10**6, 10**6], raw_data=bytes(16)), "too large: over 32 GiB"),
        "filled": (filled(HUGE, "a = ConstantOfShape(s) y = Add(x, a)"), "too large: over 32 GiB"),
        "expanded": (filled(ABSURD, "a = Expand(x, s) y = Neg(a)"), "too large: over 32 GiB"),
        "input": (taking(HUGE), "would take 4.0 TB"),
        "absurd": (taking(",".join([ABSURD] * 20)), "would take more than a million TB"),
        "rank": (taking(",".join("1" * 100)), "has 100 dimensions"),
        "dim": (taking("side,side"), "would take 4.0 TB"),
        "loop": (loop(), "never ends"),
    }
    for name, (model, _) in hostile.items():
        Path(f"models/{name}.onnx").write_bytes(model.SerializeToString())
    write_archive("models/bomb.tar.gz", {"m.onnx": chain("Neg").SerializeToString()})
    assert cli("scan", "models").code == 0
    claim = tarfile.TarInfo("m.onnx")
    claim.size = 1 << 40
    Path("models/bomb.tar.gz").write_bytes(gzip.compress(claim.tobuf() + bytes(1 << 20)))
    bomb = {"bomb.tar.gz/m.onnx": "unpacks to more than its limit"}
    return {f"{name}.onnx": cause for name, (_, cause) in hostile.items()} | bomb


def wrong(reasons, causes):
    return {name: reasons.get(name) for name, cause in causes.items() if cause not in reasons.get(name, "")}


@pytest.mark.parametrize("options", [(), ("--fold",)])
def test_verify(cli, causes, options):
    models = cli("verify", *options, "-j", 1, "--dim", "side=1000000", "--format", "json").json["models"]
    assert not wrong({model["name"]: model["reason"] for model in models}, causes)
    assert [model["name"] for model in models if model["status"] in ("verified", "ran")] == ["good.onnx"]


def test_conform(cli, causes):
    result = cli("conform", "--on", "executor", "-j", 1, "--dim", "side=1000000", "--format", "json")
    causes["bomb.tar.gz/m.onnx"] = "changed since the scan"
    assert not wrong({model["name"]: model["reason"] for model in result.json["left_out"]}, causes)
    assert result.code == 1


def test_kit(cli, causes):
    result = cli("roadmap", "--kit", "kit", "-j", 1, "--dim", "side=1000000")
    assert f"{len(causes)} models did not run to the end" in " ".join(result.err.split())
    assert list(Path("kit").glob("*/test_abs_*/model.onnx"))


@pytest.mark.parametrize("name", ["link.onnx", "loop.onnx"])
def test_lower(cli, causes, name):
    Path("ours.txt").write_text("Add\nMul\nLoop\nIdentity\n")
    result = cli("lower", f"models/{name}", "-b", "ours.txt", "-o", "out.onnx")
    assert result.code and causes[name] in " ".join((result.out + result.err).split())


def test_component_refuses_an_operand_before_it_draws_it(cli):
    result = cli("component", "LSTM", "--attr", "hidden_size=1000000", "-o", "cases")
    assert result.refused("the limit is 16,777,216")


@pytest.mark.parametrize(
    "model",
    [
        loop(start='""'),
        loop("most"),
        loop(step="e = Identity(c) d = Identity(e)"),
        loop(step="d = Identity(yes)"),
        loop(step="d = Constant<value = bool {1}>()"),
    ],
)
def test_a_loop_that_nothing_can_stop_is_refused(model):
    with pytest.raises(ModelError, match="Loop node 'y' never ends"):
        refuse_endless_loops(model.graph)


@pytest.mark.parametrize(
    "model",
    [
        loop("few"),
        loop("n"),
        loop(start="no"),
        loop(start="given"),
        loop("most", step="d = Less(i, few)"),
        loop(step="d = Identity(no)"),
    ],
)
def test_a_loop_that_can_end_runs(model):
    refuse_endless_loops(model.graph)
    feeds = {"x": np.ones(4, "f"), "given": np.array(False), "n": np.array(2)}
    assert Executor(model).run(feeds)["y"].shape == (4,)


def test_an_archive_is_unpacked_once_for_all_its_models_and_then_removed(tmp_path, monkeypatch):
    archive, scratch, calls, unpack = tmp_path / "a.tgz", tmp_path / "scratch", [], unpacking.unpack
    write_archive(archive, {"a.onnx": b"a", "b.onnx": b"b"})
    monkeypatch.setattr(unpacking, "unpack", lambda *both: (calls.append(both), unpack(*both)))
    cleaner = unpacking.ArchiveCleaner([archive, archive])
    for name in "ab":
        assert unpacking.model_file(archive, f"{name}.onnx", scratch).read_text() == name
        cleaner.done(archive, scratch)
    assert len(calls) == 1 and not list(scratch.iterdir())


def test_a_folder_of_models_is_not_listed_whole_for_each(tmp_path, monkeypatch):
    for number in range(50):
        (tmp_path / f"{number}.onnx").touch()
    listings, scandir = [], os.scandir

    class Listing:
        def __init__(self, folder):
            self.entries, self.seen = scandir(folder), []
            listings.append(self)

        def __enter__(self):
            return (self.seen.append(entry) or entry for entry in self.entries)

        def __exit__(self, *_):
            self.entries.close()

    monkeypatch.setattr(os, "scandir", Listing)
    assert not any(testdata.find_data_sets(tmp_path / f"{number}.onnx") for number in range(50))
    assert sum(len(listing.seen) for listing in listings) <= 50


def test_unnamed_calls_of_one_function_can_be_compared_node_by_node(cli, with_runtime):
    text = """g (float[4] x) => (float[4] y) { a = local.F(x) y = local.F(a) }
        <domain: "local", opset_import: ["": 18]> F (p) => (r) { q = Sin(p) r = Sin(q) }"""
    cli("scan", save(parse(text, local=1), "m.onnx"))
    assert cli("verify", "--each-node", "--format", "json").json["models"][0]["each_node"]
