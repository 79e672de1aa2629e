from pathlib import Path

import pytest

import onnxcov
from tests.models import parse, save


@pytest.fixture
def two(cli):
    """One model that needs Relu, and three that need Erf. A name is in both."""
    Path("a.csv").write_text("model,op\nm,Relu\n")
    Path("b.csv").write_text("model,op\nm,Erf\nn,Erf\no,Erf\n")
    return ["--census", "a.csv", "--census", "b.csv"]


def steps(cli, *options):
    return [step["op"] for step in cli("plan", *options, "--format", "json").json["steps"]]


def test_corpora_are_joined_under_their_names(cli, two):
    assert cli("hist", *two, "--format", "json").json["total"] == 4
    assert cli("hist", *two, "--select", "a", "--format", "json").json["total"] == 1
    assert "--census a.csv --census b.csv" in cli("hist", *two).err


def test_corpora_of_one_name_stay_apart(cli, two):
    Path("old").mkdir()
    Path("old/a.csv").write_text("model,op\nm,Abs\n")
    assert steps(cli, *two, "--census", "old/a.csv", "--select", "a-2/m") == ["Abs"]


def test_a_corpus_is_not_counted_twice(cli, two):
    assert cli("hist", *two, "--census", "./a.csv").refused("a.csv", "twice")


def test_no_output_replaces_the_second_census(cli, two):
    assert cli("hist", *two, "-o", "b.csv").refused("b.csv")


def test_corpora_can_weigh_equally(cli, two):
    assert steps(cli, *two, "--target", "70%") == ["Erf"]
    assert sorted(steps(cli, *two, "--target", "70%", "--weight-by", "corpus")) == ["Erf", "Relu"]
    assert len(steps(cli, *two, "--target", "50%", "--weight-by", "corpus")) == 1


def test_weights_count_within_a_corpus(cli, two):
    Path("w.csv").write_text("model,weight\na/m,1\nb/m,1000\n")
    assert len(steps(cli, *two, "--target", "51%", "--weights", "w.csv", "--weight-by", "corpus")) == 2


def test_equal_corpora_need_several(cli, two):
    assert cli("plan", "--census", "a.csv", "--weight-by", "corpus").refused("only one")


def test_downloads_weigh_the_hubs_models(cli, two):
    Path("downloads").mkdir()
    popular = ["--select", "*mxbai-embed-large-v1/fp32", "--select", "a", "--weights", "downloads"]
    result = cli(
        "plan", "--census", "a.csv", "--census", "hub", *popular, "--target", "50%", "--format", "json"
    )
    assert len(result.json["steps"]) == 19
    assert "--weight-by corpus" in result.err
    assert cli("plan", *two, "--weights", "downloads").refused("--census hub")


def test_each_corpus_keeps_its_caveat(cli):
    notes = cli("hist", "--census", "zoo", "--census", "hub").err
    assert "zoo: Operator counts" in notes
    assert "hub: Operator names" in notes


def test_python_takes_a_list(two):
    assert onnxcov.hist([onnxcov.load_census("a.csv"), Path("b.csv")])["total"] == 4
    assert onnxcov.hist(onnxcov.load_census("b.csv"))["total"] == 3


def test_verify_keeps_each_result_in_its_own_census(cli):
    for name in "ab":
        save(parse("g (float[2] x) => (float[2] y) { y = Neg(x) }"), f"{name}/m.onnx")
        cli("scan", name, "--census", f"{name}.db")
    cli("verify", "--census", "a.db", "--census", "b.db", "--census", "zoo", "--select", "b/m.onnx")
    results = [onnxcov.load_census(f"{name}.db").models[0].verification for name in "ab"]
    assert [result is not None for result in results] == [False, True]
