"""The built-in runtimes behave alike, and take options."""

import pytest

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.optional import is_installed
from onnxcov.runtimes.targets import one_target, parse_targets
from tests.models import parse, save

pytestmark = pytest.mark.skipif(not is_installed("onnxruntime"), reason="ONNX Runtime is not installed")


@pytest.mark.parametrize(("runtime", "package"), [("tract", "tract"), ("opencv", "cv2")])
def test_it_runs_free_sizes_and_says_what_it_lacks(cli, runtime, package):
    if not is_installed(package):
        pytest.skip(f"{package} is not installed")
    text = "g (float[N, 3, 4] x) => (float[N, 3, 4] y, int64[3] s) { y = Relu(x) s = Shape(x) }"
    save(parse(text), "models/a.onnx")
    text = "g (float[8] x) => (float[8] y) { y = ai.onnx.ml.Binarizer<threshold = 0.5>(x) }"
    model = parse(text)
    model.opset_import.add(domain="ai.onnx.ml", version=1)
    save(model, "models/b.onnx")
    cli("scan", "models")
    models = cli("verify", "--on", runtime, "-j1", "--format", "json").json["models"]
    assert [model["status"] for model in models] == ["verified", "unsupported"]
    assert "Binarizer" in models[1]["reason"]


def test_options_make_a_runtime_of_their_own():
    plain, fused = parse_targets(["ort,ort:optimize=all:session.disable_prepacking=1"])
    assert (plain.name, plain.built_in) == ("onnxruntime", "onnxruntime")
    assert (fused.name, fused.built_in) == ("onnxruntime-all", "")
    assert dict(fused.options) == {"optimize": "all", "session.disable_prepacking": "1"}


@pytest.mark.parametrize("given", ["ort:plugin=/home/me/libep.so", "ort:provider.api_key=0123456789"])
def test_private_options_are_not_repeated(given):
    assert one_target(given).shown == ""


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("ort:optimise=all", "takes optimize="),
        ("ort:optimize=3", "none|basic"),
        ("executor:a=1", "takes none"),
    ],
)
def test_a_wrong_option_is_refused(given, words):
    with pytest.raises(OnnxcovError) as refusal:
        one_target(given)
    assert words in str(refusal.value)


@pytest.mark.parametrize(("option", "words"), [("provider=abacus", "only"), ("plugin=no_such_ep", "plugin")])
def test_a_provider_that_is_not_there_is_refused_before_any_work(cli, option, words):
    save(parse("g (float[8] x) => (float[8] y) { y = Relu(x) }"), "models/a.onnx")
    cli("scan", "models")
    assert cli("verify", "--on", f"ort:{option}").refused(words)


def test_opencv_gives_the_cause_that_it_only_logs(cli):
    if not is_installed("cv2"):
        pytest.skip("it needs OpenCV")
    text = "g (float[1,1,2,2] x) => (float[1,1,4,4] y) <float[4] s = {1, 1, 2, 2}> { y = Resize(x, , s) }"
    save(parse(text, 13), "models/resize.onnx")
    cli("scan", "models")
    (found,) = cli("verify", "--on", "opencv", "--format", "json").json["models"]
    assert found["status"] == "verified" or "mode" in found["reason"]


def test_openvino_is_given_the_right_input_where_it_renames_one(cli):
    if not is_installed("openvino"):
        pytest.skip("it needs OpenVINO")
    text = "g (float[9] x, float[9] n) => (float[9] y, float[9] m) { y = Neg(x) m = Dropout(n) }"
    save(parse(text), "models/passed_on.onnx")
    cli("scan", "models")
    assert cli("verify", "--on", "openvino", "--format", "json").json["models"][0]["status"] == "verified"
