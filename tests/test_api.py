import subprocess
import sys

import pytest

import onnxcov


def test_the_exported_names_stay():
    assert {"Census", "Model", "OnnxcovError", "check", "load_census", "plan", "scan"} <= set(onnxcov.__all__)


def test_the_functions_give_what_the_commands_give(cli, light_models):
    cli("scan", light_models)
    census = onnxcov.scan(light_models)
    assert [model.ops for model in census.models] == [model.ops for model in onnxcov.load_census().models]
    printed = cli("plan", "--target", "50", "--have", "Conv", "--format", "json").json
    assert onnxcov.plan(census, target=50, have=["Conv"]) == printed
    assert onnxcov.check(census, "webgl") == cli("check", "--backend", "webgl", "--format", "json").json


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"target": 0.9}, "ambiguous"),
        ({"target": 90, "budget": 3}, "exclude each other"),
        ({"have": "Rleu"}, "did you mean Relu"),
        ({"backend": "tensorrrt"}, "did you mean tensorrt"),
    ],
)
def test_a_mistake_raises_our_error(asked, words):
    with pytest.raises(onnxcov.OnnxcovError, match=words):
        onnxcov.plan(onnxcov.load_census("zoo"), **asked)


def test_planning_does_not_import_onnx():
    script = "import sys, onnxcov.cli.main as m; m.run(['plan', '--census', 'zoo', '--budget', '3']); "
    subprocess.run([sys.executable, "-c", script + "assert 'onnx' not in sys.modules"], check=True)
