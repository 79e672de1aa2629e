"""What to write next and how far to trust the headline, which the page and the summary share."""

from pathlib import Path

from tests.models import parse, save
from tests.reporting.corpora import write_backend, write_census


def summary(cli, *options):
    outcome = cli("report", "-o", "out", "--format", "markdown", *options)
    assert outcome.code == 0, outcome.err
    return Path("out/summary.md").read_text()


def scan(cli):
    for name, body in {"one": "y = Relu(x)", "two": "t = Relu(x) y = MatMul(t, t)"}.items():
        save(parse(f"g (float[2, 2] x) => (float[2, 2] y) {{ {body} }}", 18), Path(f"models/{name}.onnx"))
    cli("scan", "models", "--jobs", "1")


def test_it_names_the_next_units_and_what_the_number_rests_on(cli):
    text = summary(cli, *write_census(), *write_backend("ours", "Conv Relu"))
    assert "| Add | 1 | 66.7% |" in text
    for words in (
        "By its table, not by measurement.",
        "The profile gives no versions or types",
        "No run with real weights is on record.",
    ):
        assert words in text
    assert "| not run |" in text
    assert "0 verified" not in Path("out/roadmap.md").read_text()


def test_joined_corpora_stand_side_by_side(cli):
    both = (*write_census(), *write_census({"x": "Conv", "y": "Erf", "z": "Erf", "w": "Erf"}, "new.csv"))
    assert "Now census 50.0%, new 25.0%." in summary(cli, *both, *write_backend("ours", "Conv Relu"))


def test_only_verified_models_are_said_to_run(cli):
    scan(cli)
    assert summary(cli).startswith("## 2 operators cover all")
    cli("verify", "--jobs", "1")
    assert summary(cli).startswith("## 2 operators run all")
    assert summary(cli, *write_backend("ours", "Relu")).startswith("## ours covers 50%")


def test_a_runtimes_results_flops_and_partitions_have_their_place(cli, open_report):
    scan(cli)
    cli("verify", "--on", "executor", "--jobs", "1")
    panel = open_report(*write_backend("ours", "Relu"), "--partitions")
    assert "2 of 2 tried are verified on executor; the profile ours predicts 1 of 2." in panel.text("trust")
    assert "60.0% offloaded" in panel.text("trust")
    panel.page.click("#model-table a[href='#model=two.onnx']")
    for words in ("MatMul in 1 node", "20.0% of its FLOPs offloaded, 1 partition", "executor: verified"):
        assert words in panel.text("details")
