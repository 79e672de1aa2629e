"""Each verb's JSON on one small corpus, against the files beside this one.

After a change that is meant, `pytest tests/golden --write-golden` writes them again; read the diff.
"""

import json
import re
import shlex
from pathlib import Path

import pytest

from onnxcov.cli.main import run
from tests.models import chain, parse, save

MODELS = {
    "vision/conv.onnx": parse("""g (float[1,1,6,6] x) => (float[1,4] y)
        <float[1,1,3,3] w = {1, -2, 3, 0.5, 1, -1, 2, 0, -3}> {
            c = Conv<dilations = [2, 2]>(x, w)  r = Relu(c)  f = Flatten(r)  y = Softmax(f) }"""),
    "vision/swish.onnx": chain("HardSwish", "Relu"),
    "text/branch.onnx": parse("""g (float[N,4] x, bool c) => (float[N,4] y) {
        y = If(c) <then_branch = a () => (float[N,4] t) { t = Erf(x) },
                   else_branch = b () => (float[N,4] e) { e = Sub(x, x) }> }"""),
    "text/counts.onnx": parse("g (int64[2,3] x) => (int64[2,3] y) { y = Add(x, x) }", 13),
    "text/shapes.onnx": parse("""g (float[2,6] x) => (float[2,6] y) {
        s = Shape(x)  n = Neg(x)  y = Reshape(n, s) }"""),
}
FILES = {
    "ours.yaml": """opsets: 11-20
types: [float]
ops:
  - Relu, Mul, Add, HardSigmoid, Reshape
  - Conv: {attributes: {dilations: [1]}}
  - Softmax: {versions: 1-11}
  - Erf: {restriction: small values only}
  - HardSwish: {through_body: true}
""",
    "table.md": "| Operator | Supported | Types |\n|-|-|-|\n| Conv | Y | FP32, FP16 |\n| Erf | N | |\n",
    "costs.csv": "op,cost\nConv,5\nIf,3\n",
    "models.txt": "models/vision/conv.onnx\n",
}
COMMANDS = {
    "scan": "scan models --census again.db",
    "fetch": "fetch models.txt --to fetched",
    "hist": "hist --by nodes",
    "plan": "plan --frontier",
    "plan_backend": "plan --backend ours.yaml --target 100%",
    "plan_options": "plan --by dtype --have Relu --never If --costs costs.csv --budget 8",
    "plan_lower": "plan --backend ours.yaml --lower --fold static",
    "roadmap": "roadmap --backend ours.yaml --target 80%",
    "verify": "verify --census checked.db",
    "backends_show": "backends show ours.yaml",
    "backends_table": "backends show table.md",
    "check": "check --backend ours.yaml --backend table.md",
    "check_strict": "check models/text/branch.onnx --backend ours.yaml --strict --lower",
    "conform": "conform --on executor --select vision",
    "lower": "lower models/text/shapes.onnx --backend ours.yaml -o lowered.onnx",
    "ops": "ops Softmax --backend ours.yaml",
    "component": "component Conv Relu -o parts",
    "report": "report -o site --backend ours.yaml --target 80%",
}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("golden")
    for name, model in MODELS.items():
        save(model, folder / "models" / name)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert run(["scan", "models"]) == run(["scan", "models", "--census", "checked.db"]) == 0
    return folder


def steady(text):
    """Without what differs between machines and between releases of the libraries."""
    text = re.sub(r'"(free|free_bytes|available)": \d+', r'"\1": 0', text)
    return json.loads(re.sub(r'"\d+\.\d+\.\d+"', '"x.y.z"', text))


@pytest.mark.parametrize("name", COMMANDS)
def test_json_is_as_pinned(name, cli, corpus, monkeypatch, request):
    monkeypatch.chdir(corpus)
    done = cli(*shlex.split(COMMANDS[name]), "--format", "json")
    text = Path("site/report.json").read_text() if name == "report" else done.out
    found = {"exit": done.code, "result": steady(text)}
    pinned = Path(__file__).with_name(f"{name}.json")
    if request.config.getoption("--write-golden"):
        pinned.write_text(json.dumps(found, indent=1) + "\n")
    assert found == json.loads(pinned.read_text())
