"""`component` with parts and models, from the command line."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

import onnxcov
from onnxcov.executor.interpreter import Executor
from onnxcov.parts import assembling
from onnxcov.parts.catalogue import PARTS
from tests.parts.running import drawn, results
from tests.parts.test_detectors import assert_detects, corners
from tests.parts.test_images import MEAN, STD, nchw

IMAGE = "(float[1,3,4,6] x) => (float[1,3,4,6] y) {y = Relu(x)}"


def saved(name, text, opset=17, ir=8, imports="", weights=None):
    model = parser.parse_model(f'<ir_version: {ir}, opset_import: ["": {opset}{imports}]> g {text}')
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in (weights or {}).items())
    Path(name).parent.mkdir(exist_ok=True)
    onnx.save(model, name, save_as_external_data=bool(weights), location="weights.bin")
    return name


def joined(cli, *arguments, code=0):
    """What the command says, and the model that it wrote."""
    result = cli("component", *arguments, "-o", "out", "--format", "json")
    assert result.code == code, result.out + result.err
    [made] = result.json["components"]
    onnx.checker.check_model(f"{made['folder']}/model.onnx", full_check=True)
    assert made["onnxruntime"]["status"] in ("agrees", "not asked")
    return made, onnx.load(f"{made['folder']}/model.onnx")


def shapes(ports):
    return {port["name"]: port["shape"] for port in ports}


def test_a_part_before_a_model_takes_its_sizes_opset_and_input_name(cli):
    before = Path(saved("m.onnx", IMAGE, 12, 7)).read_bytes()
    made, model = joined(
        cli, "resize-to-size", "normalize-imagenet", "--before", "m.onnx", "--dtype", "uint8"
    )
    assert made["inputs"] == [{"name": "x", "type": "uint8", "shape": [1, 3, "input_height", "input_width"]}]
    assert (made["opset"], model.ir_version, made["check"]["status"]) == (12, 7, "verified")
    expected = nchw(np.broadcast_to(np.maximum((200 / 255 - MEAN) / STD, 0), (1, 4, 6, 3)))
    for outputs in results(model, np.full((1, 3, 9, 9), 200)):
        np.testing.assert_allclose(outputs["y"], expected, rtol=1e-5)
    assert Path("m.onnx").read_bytes() == before
    assert cli("conform", "--cases", "out", "--on", "executor").code == 0


def test_a_part_follows_the_models_layout_and_float_type(cli):
    saved("m.onnx", IMAGE.replace("float[1,3,4,6]", "float16[N,4,6,3]").replace("Relu", "Identity"))
    made, _ = joined(cli, "resize-by-scale", "normalize-imagenet", "--before", "m.onnx")
    assert made["inputs"] == [{"name": "x", "type": "float", "shape": ["N", 2, 3, 3]}]


def test_outputs_find_their_operands_by_shape(cli):
    saved(
        "m.onnx", "(float[1,5,9] s, float[1,9,4] b) => (float[1,5,9] p, float[1,9,4] q) {p=Abs(s) q=Abs(b)}"
    )
    made, _ = joined(cli, "nms", "--after", "m.onnx")
    assert {link["input"]: link["output"] for link in made["links"]} == {"all_boxes": "q", "all_scores": "p"}
    assert {"classes": 5, "scores": "classes-first"}.items() <= made["options"]["nms"].items()


def test_a_grid_follows_the_detectors_input(cli):
    saved(
        "m.onnx",
        "(float[N,3,H,W] x) => (float[N,?,?] y) <int64[3] s={0,-1,8}, int64[1] a={0}, int64[1] b={42}, "
        "int64[1] c={1}> {r=Reshape(x,s) y=Slice(r,a,b,c)}",
    )
    assert cli("component", "yolox", "--after", "m.onnx", "-o", "out").refused("no fixed size", "--dim")
    made, _ = joined(cli, "yolox", "--after", "m.onnx", "--dim", "H=32,W=64,N=1")
    assert {"image_height": 32, "image_width": 64, "classes": 3}.items() <= made["options"]["yolox"].items()


def test_models_with_the_same_names_functions_and_weight_files(cli):
    function = '<domain: "f", opset_import: ["": 17]> F (a) => (b) {{b = {}(a)}}'
    text = (
        "(float[N,32] x) => (float[N,32] y) <bool c = {1}> {[n] t = MatMul(x, w) "
        "y = If(c) <then_branch = a () => (float[N,32] u) {u = f.F(t)}, "
        "else_branch = b () => (float[N,32] u) {u = Identity(t)}>}"
    )
    one, other = drawn(32, 32, low=-1), drawn(32, 32).T
    for name, op, weight in (("a", "Relu", one), ("b", "Neg", other)):
        saved(f"{name}/model.onnx", text + function.format(op), imports=', "f": 1', weights={"w": weight})
    made, model = joined(cli, "b/model.onnx", "--after", "a/model.onnx", "--before", "a/model.onnx")
    assert (shapes(made["inputs"]), shapes(made["outputs"])) == ({"x": ["N", 32]}, {"y": ["N", 32]})
    assert Path(made["folder"], "model.onnx.data").is_file()
    x = drawn(3, 32)
    for outputs in results(model, x):
        expected = np.maximum(-(np.maximum(x @ one, 0) @ other) @ one, 0)
        np.testing.assert_allclose(outputs["y"], expected, rtol=1e-3, atol=1e-3)


def test_an_old_model_keeps_its_meaning_at_the_newer_opset(cli):
    text = "(float[1,1,2,2] x, float[4] s) => (float[1,1,4,4] y) <float[4] s={1,1,2,2}> "
    saved("old.onnx", text + '{u = Upsample<mode="linear">(x, s) y = Softmax(u)}', 9, 3)
    made, _ = joined(cli, "mean-squared-error", "--after", "old.onnx", "--opset", "17")
    assert made["check"]["status"] == "verified"
    assert shapes(made["inputs"]) == {"x": [1, 1, 2, 2], "target": [1, 1, 4, 4]}


def test_free_sizes_that_meet_are_one_and_others_stay_apart(cli):
    saved("a.onnx", "(float[B,N] x) => (float[B,N] y) {y = Abs(x)}")
    saved("b.onnx", "(float[M,5] y, float[N,M] x) => (float[N,5] z) {z = MatMul(x, y)}")
    made, _ = joined(cli, "a.onnx", "--before", "b.onnx")
    assert shapes(made["inputs"]) == {"x": ["B", 5], "x_1": ["N_1", "B"]}


def test_a_parts_other_input_is_drawn_in_the_size_that_the_model_gives(cli):
    saved("m.onnx", "(float[N,3] x) => (float[?,3] y) {y = Concat<axis=0>(x, x)}")
    assert joined(cli, "mean-squared-error", "--after", "m.onnx")[0]["check"]["status"] == "verified"


def test_given_inputs_make_a_weak_check_informative(cli):
    saved("m.onnx", "(float[1,9,7] x) => (float[1,9,7] y) {y = Abs(x)}")
    arguments = "yolo", "--after", "m.onnx", "--attr", "score_threshold=2"
    assert joined(cli, *arguments)[0]["weak"]
    np.savez("real.npz", x=drawn(1, 9, 7, high=9))
    assert not joined(cli, *arguments, "--inputs", "real.npz")[0]["weak"]


def test_an_unclear_connection_is_asked_for(cli):
    saved("a.onnx", "(float[2] x) => (float[2] p, float[2] q) {p = Abs(x) q = Neg(x)}")
    saved("b.onnx", "(float[2] x) => (float[2] y) {y = Relu(x)}")
    for second, target in (("b.onnx", "x"), ("mean-squared-error", "prediction")):
        assert cli("component", "a.onnx", "--before", second, "-o", "out").refused("--connect")
        made, _ = joined(cli, "a.onnx", "--before", second, "--connect", f"q={target}")
        assert made["outputs"][0]["name"] == "p"
    assert cli("component", "b.onnx", "b.onnx", "--connect", "yy=x", "-o", "out").refused("yy=x", "mean y?")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (
            "normalize-imagenet --before flat.onnx",
            ["normalize-imagenet gives", "flat.onnx takes x: int64[2]"],
        ),
        ("yolo --after m.onnx", ["m.onnx gives y: float32[1, 3, 4, 6]", "yolo takes", "5+classes]"]),
        ("m.onnx --before flat.onnx", ["m.onnx gives y: float32[1, 3, 4, 6]", "flat.onnx takes x: int64[2]"]),
        ("resize-to-size --before m.onnx --attr height=5", ["[batch, 3, 5, width]", "[1, 3, 4, 6]"]),
        ("hidden.onnx --before flat.onnx", ["hidden.onnx gives y: int64[4]", "flat.onnx takes x: int64[2]"]),
        ("matrix-inverse --shape 2,3", ["--shape gives", "matrix-inverse takes"]),
        ("nms --attr iou_threshold=2", ["iou_threshold of nms takes a number from 0 to 1"]),
        ("nms --attr iou_treshold=0.2", ["did you mean iou_threshold?"]),
        ("normalise-imagenet", ["did you mean normalize-imagenet?"]),
        ("affine-warp --opset 13", ["affine-warp needs opset 16"]),
        ("yolo --after gone.onnx", ["gone.onnx", "no such file"]),
        ("yolo --after junk.onnx", ["junk.onnx"]),
        ("Relu --before m.onnx", ["Relu is an operator"]),
        ("Relu -b tensorrt", ["--backend is for parts"]),
        ("m.onnx", ["--before or --after"]),
        ("nms --dim nothing=1", ["--dim nothing"]),
    ],
)
def test_refusals(cli, arguments, words):
    saved("m.onnx", IMAGE)
    saved("flat.onnx", "(int64[2] x) => (int64[2] y) {y = Abs(x)}")
    saved("hidden.onnx", "(float[1,3,4,6] x) => (int64[?] y) {y = Shape(x)}")
    Path("junk.onnx").write_text("<html>")
    result = cli("component", *arguments.split(), "-o", "out")
    assert result.refused(*words), result.err
    assert all(path.suffix == ".onnx" for path in Path().iterdir())


def test_weights_outside_the_models_folder_are_not_copied(cli):
    saved("in/m.onnx", "(float[1,32] x) => (float[1,32] y) {y = MatMul(x, w)}", weights={"w": drawn(32, 32)})
    model = onnx.load("in/m.onnx", load_external_data=False)
    Path("in/weights.bin").rename("secret.bin")
    model.graph.initializer[0].external_data[0].value = "../secret.bin"
    Path("in/m.onnx").write_bytes(model.SerializeToString())
    assert cli("component", "mean-squared-error", "--after", "in/m.onnx", "-o", "out").refused("secret.bin")


def test_only_an_unchanged_result_is_replaced(cli):
    arguments = "normalize-imagenet", "--before", saved("m.onnx", IMAGE)
    folder = Path(joined(cli, *arguments)[0]["folder"])
    saved("m.onnx", IMAGE.replace("Relu", "Abs"))
    assert joined(cli, *arguments)[1].graph.node[-1].op_type == "Abs"
    saved(folder / "model.onnx", IMAGE)
    assert cli("component", *arguments, "-o", "out").refused("was changed since")
    Path("m.onnx").unlink()
    Path("m.onnx").symlink_to(folder / "model.onnx")
    assert cli("component", *arguments, "-o", "out").refused("would replace its own input")


def test_a_join_that_changes_the_outputs_is_not_written(cli, monkeypatch):
    def faulty(*arguments, real=assembling.join):
        whole = real(*arguments)
        whole.model.graph.node[-1].op_type = "Abs"
        return whole

    monkeypatch.setattr(assembling, "join", faulty)
    result = cli("component", "normalize-imagenet", "--before", saved("m.onnx", IMAGE), "-o", "out")
    assert (result.code, Path("out").exists()) == (1, False)
    assert "mismatch" in result.out


def test_what_nothing_here_runs_is_written_without_test_data(cli):
    made, _ = joined(cli, "EfficientNMS_TRT")
    assert made["check"] == {"status": "not run", "reason": "only TensorRT runs EfficientNMS_TRT"}
    assert json.loads(Path(made["folder"], "component.json").read_text())["check"] == made["check"]
    saved("m.onnx", IMAGE.replace("Relu", "ours.Op"), imports=', "ours": 1')
    made, _ = joined(cli, "normalize-imagenet", "--before", "m.onnx", code=1)
    assert made["check"]["status"] == "not run"
    assert not list(Path("out").rglob("*.pb"))


def test_a_part_is_lowered_or_its_blockers_are_named(cli):
    Path("ours.txt").write_text("Add\nMul\n")
    made, model = joined(cli, "normalize-imagenet", "--before", saved("m.onnx", IMAGE), "-b", "ours.txt")
    assert made["covered"] and made["check"]["status"] == "verified"
    assert {node.op_type for node in model.graph.node} == {"Add", "Mul", "Relu"}
    made, _ = joined(cli, "nms-single-class", "-b", "ours.txt", code=1)
    assert "NonMaxSuppression" in [blocker["op"] for blocker in made["blockers"]]


def test_the_list(cli):
    assert [part["name"] for part in onnxcov.component(list=True)["parts"]] == list(PARTS)
    assert "iou_threshold=0.45" in cli("component", "--list", "yolo").out
    assert cli("component", "yolo").refused("-o DIR")


def test_an_operator_is_not_taken_for_a_part(cli):
    assert cli("component", "affine_grid", "-o", "out", "--format", "json").json["components"][0]["ops"] == [
        "AffineGrid"
    ]


def test_a_real_detector_with_a_part_on_each_side(cli, shared):
    pytest.importorskip("onnxruntime")
    from matplotlib import cbook, image

    path = shared / "models/microsoft__onnxruntime-extensions/FastestDet.onnx"
    options = [f"--attr={text}" for text in ("mean=0,0,0", "std=1,1,1", "order=bgr", "input_order=rgb")]
    made, model = joined(cli, path, "--after", "normalize-imagenet", "--before", "yolo", *options)
    assert made["onnxruntime"]["status"] == "agrees"
    photo = image.imread(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    photo = photo[np.arange(352) * photo.shape[0] // 352][:, np.arange(352) * photo.shape[1] // 352]
    rows = Executor(onnx.load(path)).run({"input": nchw(photo[None, ..., ::-1] / np.float32(255))})["output"]
    boxes, scores = [[corners(*row[:4]) for row in rows[0]]], rows[..., 4:5] * rows[..., 5:]
    assert assert_detects(model, [nchw(photo[None])], boxes, scores)
    assert not assert_detects(model, [np.zeros((1, 3, 352, 352))], [[]], [[]])


def test_a_converted_model_keeps_its_external_data(cli):
    text = "(float[1,32] x) => (float[1,1,32] y) {t = MatMul(x, w) y = Unsqueeze<axes=[0]>(t)}"
    saved("m.onnx", text, 11, 6, weights={"w": drawn(32, 32)})
    made, _ = joined(cli, "mean-squared-error", "--after", "m.onnx", "--opset", "18")
    assert (made["opset"], made["check"]["status"]) == (18, "verified")


def test_onnxruntime_checks_what_the_executor_lacks(cli):
    pytest.importorskip("onnxruntime")
    text = "(float[2,2] x) => (float[2,2] y) {y = com.microsoft.SampleOp(x)}"
    made, _ = joined(cli, "matrix-inverse", "--after", saved("m.onnx", text, imports=', "com.microsoft": 1'))
    assert (made["expected_from"], made["check"]["status"]) == ("onnxruntime", "verified")


def test_a_lowered_detector_runs_when_it_finds_nothing(cli):
    Path("ours.txt").write_text(
        "Add Mul Slice Concat Transpose Gather GatherND NonMaxSuppression".replace(" ", "\n")
    )
    made, model = joined(cli, "yolov8", "--shape", "1,7,20", "--attr", "multi_label=true", "-b", "ours.txt")
    assert made["lowered"]
    assert not assert_detects(model, [np.zeros((1, 7, 20))], [[]], [[]])
