import csv
import gzip
import math
import re
import tarfile
from collections import Counter
from dataclasses import replace

import numpy as np
import onnx
import pytest

from onnxcov.census import shipped
from onnxcov.census.freshness import has_changed
from onnxcov.census.records import Census, Model, Occurrence, Use
from onnxcov.census.shipped import GRAPHS, SHIPPED, hub_downloads, packed_path, shipped_census
from scripts import build_hub_census, build_modern_census
from scripts.modern import pack
from scripts.modern.catalogue import PRECISIONS, architectures
from tests.places import ROOT

REBUILD = "the census of modern is out of date; run `python scripts/build_modern_census.py`"


def graph_bytes(model):
    with tarfile.open(model.path) as archive:
        return archive.extractfile(model.member).read()


def one_of_each_form():
    return list({model.name.rpartition("/")[2]: model for model in shipped_census("modern").models}.values())


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_corpus_says_what_it_does_not_know_and_takes_no_results(cli, name):
    census = shipped_census(name)
    assert census.path is None
    assert [model.name for model in census.models] == sorted({model.name for model in census.models})
    assert census.caveat and census.caveat in " ".join(cli("hist", "--census", name).err.split())


def test_a_file_with_a_shipped_name_is_opened_by_its_path(cli):
    assert cli("hist", "--census", "./hub").refused("no such census")


def test_packing_keeps_every_field(tmp_path):
    uses = [
        Use("Clip", 6, 6, attributes=(("max", math.inf),), sizes=((None, 3), None), values=(1,)),
        Use("Pow", 13, values=(1.0,), pinned=True),
    ]
    occurrences = tuple(Occurrence(use, 2, "If/then") for use in uses)
    models = (
        Model("a", occurrences, "full", "hf:a/b", "", 5, family="f", group="g", dims=(("n", 1),)),
        Model("b", ()),
    )
    shipped.write_packed(census := Census(models, title="t", caveat="c"), tmp_path / "own")
    assert repr(shipped.read_packed(tmp_path / "own")) == repr(census)


def test_hub_has_repositories_quantisations_and_names_alone():
    models = shipped_census("hub").models
    assert (len(models), len({m.family for m in models}), len({m.group for m in models})) == (5880, 1586, 8)
    assert {model.weight for model in models} == {None}
    found = {occurrence for model in models for occurrence in model.occurrences}
    assert len(found) == 134
    assert all(each == Occurrence(Use(each.use.op), 0) for each in found)


def test_hub_names_are_in_their_domains():
    ops = {found.use.op for model in shipped_census("hub").models for found in model.occurrences}
    assert {f"com.microsoft.{name}" for name in ("Attention", "RotaryEmbedding", "MatMulNBits")} <= ops
    assert {"Trilu", "QLinearConv", "SimplifiedLayerNormalization"} <= ops
    assert not ops & {"Attention", "RotaryEmbedding", "MatMulNBits"}


def test_hub_is_the_survey(shared):
    survey = shared / "hub/model_ops.csv"
    rows = csv.DictReader(survey.read_text().splitlines())
    models = {model.name: model for model in shipped_census("hub").models}
    for row, model in zip(rows, build_hub_census.models_of(survey), strict=True):
        assert models[model.name] == replace(model, weight=None)
        assert len(model.ops) == int(row["num_ops"])


def test_exports_share_their_repositorys_downloads():
    shares = [
        n for name, n in hub_downloads().items() if name.startswith("mixedbread-ai/mxbai-embed-large-v1/")
    ]
    assert sum(shares) == 2_835_769
    assert len(shares) > len(set(shares)) == 1


def test_modern_has_every_task_and_form():
    models = shipped_census("modern").models
    assert len({model.family for model in models}) >= 100
    assert {model.group for model in models} == set(PRECISIONS)
    assert {model.detail for model in models} == {"full"}
    listed = {each.file(form).removesuffix(".onnx") for each in architectures() for form in each.forms}
    assert {model.name for model in models} <= listed
    ops = Counter(op for model in models for op in model.ops)
    assert all(ops[op] for op in ("Attention", "MatMulInteger", "QuantizeLinear", "com.microsoft.QMoE"))


def test_int4_language_models_can_be_chosen(cli):
    result = cli("hist", "--census", "modern", "--select", "language/*int4*", "--format", "json").json
    models = {bar["op"]: bar["models"] for bar in result["ops"]}
    assert models["com.microsoft.MatMulNBits"] == result["total"] > 40


def test_each_model_of_modern_has_its_graph():
    models, files = shipped_census("modern").models, [path for path in GRAPHS.rglob("*") if path.is_file()]
    assert {model.path for model in models} == set(files), REBUILD
    assert not any(map(has_changed, models))
    assert b"data/modern" not in gzip.decompress(packed_path("modern").read_bytes())
    assert sum(path.stat().st_size for path in [*files, packed_path("modern")]) < 8_000_000


def test_the_census_of_modern_is_what_a_scan_gives():
    assert all(len(graph_bytes(model)) == model.size for model in shipped_census("modern").models), REBUILD
    sample = sorted(one_of_each_form(), key=lambda model: model.name)[::2]
    for stored, fresh in zip(sample, build_modern_census.scanned([m.path for m in sample]), strict=True):
        is_same = (stored.occurrences, stored.dims) == (fresh.occurrences, fresh.dims)
        assert is_same, f"{stored.name}: {REBUILD}"


def test_graphs_hold_no_weights_or_paths():
    for model in one_of_each_form():
        content = graph_bytes(model)
        assert not [word for word in (b"/tmp/", b"site-packages", b".py", bytes(ROOT)) if word in content]
        tensors = onnx.load_from_string(content).graph.initializer
        assert {t.external_data[0].value for t in tensors if t.external_data} == {pack.ABSENT_FILE}


def test_tensors_that_carry_meaning_are_kept():
    noise = np.random.default_rng(0).normal(0, 0.02, (32, 32)).astype(np.float32)
    tensors = {
        "kernel": noise,
        "embedding": noise,
        "bias": noise[0],
        "kernel_scale": noise,
        "sines": np.cos(np.arange(1024, dtype=np.float32)),
        "mask": np.triu(np.full_like(noise, -np.inf)),
        "indices": np.arange(1024),
    }
    node = onnx.helper.make_node("MatMul", ["x", "kernel"], ["y"], doc_string="a stack trace")
    stored = [onnx.numpy_helper.from_array(array, name) for name, array in tensors.items()]
    graph = pack.without_weights(
        onnx.helper.make_model(onnx.helper.make_graph([node], "g", [], [], stored))
    ).graph
    assert [tensor.name for tensor in graph.initializer if not tensor.raw_data] == ["kernel", "embedding"]
    assert not graph.node[0].doc_string


@pytest.mark.parametrize("name", SHIPPED)
def test_a_scan_cannot_take_a_shipped_name(cli, light_models, name):
    assert cli("scan", light_models, "--census", name).refused("can only be read")


@pytest.mark.parametrize("verb", ["hist", "roadmap", "check -b nnapi", "ops Erf"])
def test_no_verb_shows_counts_of_nodes_for_hub(cli, verb):
    line = [*verb.split(), "--census", "hub", "--select", "mixedbread-ai/mxbai-embed-large-v1/fp32"]
    assert set(re.findall(r'"nodes": (\w+)', cli(*line, "--format", "json").out)) == {"null"}
    assert not re.search(r"\d nodes?\b", cli(*line).out)


def test_hub_has_no_histogram_of_nodes(cli):
    assert cli("hist", "--census", "hub", "--by", "nodes").refused("counts of nodes")
