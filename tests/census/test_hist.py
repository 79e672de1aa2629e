import csv
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from onnxcov.census.loading import load_census
from tests.models import chain, save

CLEAN = "model,op,count,opset\na,Conv,1200,13\na,Relu,3,13\nb,Relu,1,14\n"
CLEAN_OPS = [{"op": "Relu", "models": 2, "nodes": 4}, {"op": "Conv", "models": 1, "nodes": 1200}]


def test_bars_have_one_mark_a_model_until_the_terminal_is_full(cli, monkeypatch):
    Path("c.csv").write_text(CLEAN)
    monkeypatch.setenv("COLUMNS", "40")
    assert cli("hist", "--census", "c.csv").out == "'Relu' ## 2\n'Conv' # 1\n"
    assert cli("hist", "--census", "c.csv", "--by", "nodes").out == f"'Conv' {'#' * 28} 1200\n'Relu' # 4\n"


def test_without_a_census_it_is_the_zoo_and_says_so_first(cli):
    result = cli("hist", "--format", "json")
    assert (result.json["total"], len(result.json["ops"])) == (2190, 90)
    assert "Model Zoo" in result.err.splitlines()[0]
    assert cli("hist", "--census", "missing.db").refused("missing.db")


def test_the_shipped_zoo_holds_the_published_counts(shared):
    with (shared / "zoo/op_counts.csv").open() as file:
        published = Counter({(row["model"], row["op"]): int(row["count"]) for row in csv.DictReader(file)})
    assert {
        (m.name, op): nodes for m in load_census("zoo").models for op, nodes in m.ops.items()
    } == published


def test_select_and_skip(cli):
    assert cli("hist", "--select", "Generative_AI", "--format", "json").json["total"] < 2190
    assert (
        cli("hist", "--select", "*/alexnet_*", "--skip", "*Opset16*", "--format", "json").json["total"] == 2
    )
    assert cli("hist", "--select", "nothing*").refused("--select")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Our models;;;\n\n" + CLEAN.replace(",", ";") + ";;;\n",
        'Op\tMODEL\tNodes\nconv\ta\t"1,200"\nai.onnx.Relu\ta\t3.0\n Relu \tb\t1\n',
    ],
)
def test_a_csv_as_people_save_it(cli, text):
    Path("c.CSV").write_bytes(text.encode())
    assert cli("hist", "--census", "c.CSV", "--format", "json").json["ops"] == CLEAN_OPS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model,op,count\na,Conv,1.200\n", "line 2"),
        ("model,op\na,Conv\n,Relu\n", "line 3"),
        ("a,Conv\n", "header"),
        ("model,op\n", "no models"),
    ],
)
def test_a_csv_that_is_unclear_names_the_cause(cli, text, cause):
    Path("c.csv").write_text(text)
    assert cli("hist", "--census", "c.csv").refused("c.csv", cause)


def test_a_scans_csv_reads_back_as_a_census(cli):
    save(chain("Relu", "Relu", "Squeeze", opset=12), "m.onnx")
    Path("c.csv").write_text(cli("scan", "m.onnx", "--format", "csv").out)
    (model,) = load_census("c.csv").models
    assert [(use.op, use.version, nodes) for use, nodes, *_ in model.occurrences] == [
        ("Relu", 6, 2),
        ("Squeeze", 11, 1),
    ]


def test_plot(cli):
    Path("c.csv").write_text(CLEAN)
    for name, op in zip("abc", ("Conv", "Relu", "$\\bad{$"), strict=True):
        save(chain(op), f"m/{name}.onnx")
    cli("scan", "m")
    assert cli("hist", "--plot", "out/h.svg").code == 0
    assert "3 operators in 3 models" in Path("out/h.svg").read_text()
    assert cli("hist", "--census", "c.csv", "--plot", "h.doc").refused("h.doc", ".png")


def test_hist_imports_nothing_heavy(tmp_path):
    script = "import sys; from onnxcov.cli.main import run; run(['hist']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert {"onnx", "numpy", "matplotlib", "requests"}.isdisjoint(modules)
