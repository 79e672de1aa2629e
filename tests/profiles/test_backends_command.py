"""`onnxcov backends`."""

from pathlib import Path

import pytest

from tests.profiles.reading import write

TABLE = "Up to opset 17.\n\n|Op|CPU|NPU|Notes|\n|-|-|-|-|\n|Conv|yes|yes|2-D|\n|Erf|yes|no||\n|Relu|yes|yes||"


def statuses(cli, backend):
    return {
        entry["op"]: entry["status"]
        for entry in cli("backends", "show", backend, "--format", "json").json["ops"]
    }


def test_list(cli):
    listed = {entry["name"]: entry for entry in cli("backends", "list", "--format", "json").json["backends"]}
    assert {"onnxruntime", "executor", "openvino", "nnapi"} <= listed.keys()
    assert (listed["tensorrt"]["operators"], listed["tensorrt"]["date"]) == (150, "2024-06-17")


def test_import_says_what_it_inferred_and_gives_what_the_table_gives(cli):
    write("ops.md", TABLE)
    result = cli("backends", "import", "ops.md", "--table", "npu", "--name", "ours", "-o", "ours.yaml")
    assert result.code == 0 and result.out == ""
    for inferred in (
        "3 operators: 2 full, 1 no",
        "NPU = status",
        "ignored: CPU",
        "highest opset: 17",
    ):
        assert inferred in result.err
    assert Path("ours.yaml").read_text().startswith("format: 1\nname: ours\n")
    expected = {"Conv": "full", "Erf": "no", "Relu": "full"}
    assert statuses(cli, "ours.yaml") == statuses(cli, "ops.md#NPU") == expected


def test_options_override_what_is_inferred(cli):
    write("ops.md", TABLE)
    options = ("--column", "CPU", "--column", "ignore=4", "--mark", "yes=partial", "--max-opset", "13")
    result = cli("backends", "import", "ops.md", *options, "--falls-back")
    assert "opsets: 1-13\nfalls_back: true\nops:\n  - Conv: partial\n  - Erf: partial\n" in result.out


def test_a_bare_list_takes_a_cap(cli):
    result = cli("backends", "import", write("ops.txt", "Conv\n"), "--max-opset", "13")
    assert result.out.endswith("opsets: 1-13\nops:\n  - Conv\n")


def test_untested_shows_as_such_and_as_no_in_json(cli):
    write("p.yaml", "measured: true\nops: [Relu, Erf: untested]")
    assert "2 operators: 1 full, 1 untested" in cli("backends", "show", "p.yaml").out
    erf = cli("backends", "show", "p.yaml", "--format", "json").json["ops"][0]
    assert (erf["status"], erf["untested"]) == ("no", True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["show", "tensorrtt"], "did you mean tensorrt?"),
        (["show", "tensorrt#CPU"], "holds one backend"),
        (["show", "ops.md"], "pick one of CPU, NPU"),
        (["show", "."], "is a directory"),
        (["import", "gone.md"], "gone.md: no such file"),
        (["import", "ops.md#CPU", "-o", "ops.md"], "name it ops.yaml"),
        (["import", "ops.md", "--column", "colour=CPU"], "ROLE=HEADING"),
        (["import", "ops.md#CPU", "--min-opset", "18"], "no opset lies from 18 to 17"),
    ],
)
def test_mistakes(cli, arguments, cause):
    write("ops.md", TABLE)
    assert cli("backends", *arguments).refused(cause)
    assert Path("ops.md").read_text() == TABLE
