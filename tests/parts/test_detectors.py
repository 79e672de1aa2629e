"""Each detector's decoding and the suppression are computed again here, one box at a time."""

import math
from itertools import product

import numpy as np
import pytest
from onnx import helper

from tests.parts.running import OPSETS, built, drawn, results

GRID = {"image_height": 16, "image_width": 24, "strides": (4, 8), "classes": 3}
CELLS = [(x, y, stride) for stride in (4, 8) for y in range(16 // stride) for x in range(24 // stride)]


def overlap(one, other):
    sides = [max(min(one[i + 2], other[i + 2]) - max(one[i], other[i]), 0) for i in (0, 1)]
    areas = [(box[2] - box[0]) * (box[3] - box[1]) for box in (one, other)]
    return math.prod(sides) / (sum(areas) - math.prod(sides))


def detections(
    boxes, scores, *, multi_label=False, agnostic=False, max_per_class=100, max_detections=0, **limits
):
    """The image, class, score and index of each."""
    found = []
    for image, (own_boxes, own_scores) in enumerate(zip(boxes, scores, strict=True)):
        kept = []
        candidates = [
            (score, label, index)
            for index, row in enumerate(own_scores)
            for label, score in enumerate(row)
            if score > limits.get("score_threshold", 0.25)
            and ((multi_label and not agnostic) or score == max(row))
        ]
        for score, label, index in sorted(candidates, reverse=True):
            rivals = [own_boxes[i] for _, other, _, i in kept if agnostic or other == label]
            worst = max((overlap(own_boxes[index], rival) for rival in rivals), default=0)
            if len(rivals) < max_per_class and worst <= limits.get("iou_threshold", 0.45):
                kept.append((image, label, score, index))
        found += kept[: max_detections or None]
    return sorted(found, key=lambda each: (each[0], each[1], each[2]))


def assert_detects(model, inputs, boxes, scores, masks=None, **options):
    expected = detections(boxes, scores, **options)
    for outputs in results(model, *inputs):
        order = np.lexsort([outputs[name] for name in ("scores", "classes", "batch_indices")])
        assert outputs["batch_indices"][order].tolist() == [each[0] for each in expected]
        assert outputs["classes"][order].tolist() == [each[1] for each in expected]
        np.testing.assert_allclose(outputs["scores"][order], [each[2] for each in expected], rtol=1e-4)
        wanted = np.reshape([boxes[image][index] for image, *_, index in expected], (-1, 4))
        np.testing.assert_allclose(outputs["boxes"][order], wanted, rtol=1e-4, atol=1e-4)
        if masks:
            wanted = np.reshape([masks(image, index) for image, *_, index in expected], (-1, 6, 9))
            np.testing.assert_allclose(outputs["masks"][order], wanted, atol=1e-5)
    return len(expected)


def assert_detects_some_or_none(part, options, inputs, boxes, scores, masks=None, **suppression):
    assert (
        assert_detects(built(part, 11, **options, **suppression), inputs, boxes, scores, masks, **suppression)
        > 4
    )
    suppression["score_threshold"] = 1
    assert not assert_detects(
        built(part, **options, **suppression), inputs, boxes, scores, masks, **suppression
    )


def corners(x, y, w, h):
    return [x - w / 2, y - h / 2, x + w / 2, y + h / 2]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


CENTERS, SCORES = drawn(2, 30, 4, low=8, high=20), drawn(2, 30, 3)
BOXES = [[corners(*row) for row in image] for image in CENTERS]


@pytest.mark.parametrize("opset", OPSETS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"multi_label": False, "iou_threshold": 0.2},
        {"agnostic": True},
        {"max_per_class": 2},
        {"max_detections": 5},
        {"score_threshold": 1},
        {"score_threshold": 1, "max_detections": 5, "agnostic": True},
    ],
    ids=str,
)
def test_nms(options, opset):
    options = {"multi_label": True, **options}
    model = built("nms", opset, boxes=30, classes=3, **options)
    found = assert_detects(model, [BOXES, SCORES], BOXES, SCORES, **options)
    assert found < (SCORES > 0.25).sum() and bool(found) != ("score_threshold" in options)


def test_nms_takes_centers_and_classes_first():
    options = {"boxes": 30, "classes": 3, "box_format": "center", "scores": "classes-first", "batch": 1}
    inputs = CENTERS[:1], SCORES[:1].transpose(0, 2, 1)
    assert_detects_some_or_none(
        "nms", options, inputs, BOXES[:1], SCORES[:1], multi_label=True, max_detections=6
    )


def test_single_class():
    assert_detects_some_or_none(
        "nms-single-class", {"boxes": 30}, [BOXES, SCORES[..., 0]], BOXES, SCORES[..., :1]
    )


def test_single_class_agrees_with_opencv():
    cv2 = pytest.importorskip("cv2")
    rectangles = [[x - w / 2, y - h / 2, w, h] for x, y, w, h in CENTERS[0].tolist()]
    kept = cv2.dnn.NMSBoxes(rectangles, SCORES[0, :, 0].tolist(), 0.25, 0.45)
    for outputs in results(built("nms-single-class", boxes=30), BOXES[:1], SCORES[:1, :, 0]):
        assert np.array_equal(outputs["scores"], SCORES[0, kept, 0])


def test_yolo():
    objects = drawn(2, 30, 1)
    rows = np.concatenate([CENTERS, objects, SCORES], -1)
    assert_detects_some_or_none("yolo", {"boxes": 30, "classes": 3}, [rows], BOXES, objects * SCORES)


def test_yolov8():
    columns = np.concatenate([CENTERS, SCORES], -1).transpose(0, 2, 1)
    assert_detects_some_or_none("yolov8", {"boxes": 30, "classes": 3}, [columns], BOXES, SCORES)


def test_yolox():
    rows = drawn(2, len(CELLS), 8)
    boxes = [
        [
            corners((r[0] + x) * s, (r[1] + y) * s, math.exp(r[2]) * s, math.exp(r[3]) * s)
            for r, (x, y, s) in zip(image, CELLS, strict=True)
        ]
        for image in rows
    ]
    assert_detects_some_or_none("yolox", GRID, [rows], boxes, rows[..., 4:5] * rows[..., 5:])


@pytest.mark.parametrize(("decoding", "layout"), [("v5", "channels"), ("v3", "channels"), ("v5", "rows")])
def test_yolo_anchors(decoding, layout):
    anchors = {4: [(3, 5), (6, 4)], 8: [(9, 12), (14, 7)]}
    heads = {stride: drawn(2, 16, 16 // stride, 24 // stride, low=-2, high=2) for stride in anchors}
    boxes, scores = [[], []], [[], []]
    for image, (x, y, stride), anchor in product(range(2), CELLS, range(2)):
        t, (w, h) = heads[stride][image, 8 * anchor : 8 * anchor + 8, y, x], anchors[stride][anchor]
        shift = sigmoid(t[:2]) if decoding == "v3" else 2 * sigmoid(t[:2]) - 0.5
        growth = np.exp(t[2:4]) if decoding == "v3" else (2 * sigmoid(t[2:4])) ** 2
        boxes[image].append(corners(*(shift + np.array([x, y])) * stride, *growth * np.array([w, h])))
        scores[image].append(sigmoid(t[4]) * sigmoid(t[5:]))
    inputs = list(heads.values())
    if layout == "rows":
        inputs = [np.moveaxis(head.reshape(2, 2, 8, *head.shape[2:]), 2, -1) for head in inputs]
    options = {**GRID, "anchors": (3, 5, 6, 4, 9, 12, 14, 7), "decoding": decoding, "heads": layout}
    assert_detects_some_or_none("yolo-anchors", options, inputs, boxes, scores)


def test_damo_yolo():
    options = {"boxes": 30, "classes": 3}
    assert_detects_some_or_none("damo-yolo", options, [SCORES, BOXES], BOXES, SCORES, multi_label=True)
    logits, boxes = drawn(2, len(CELLS), 20, high=4), [[], []]
    for image, (index, (x, y, stride)) in product(range(2), enumerate(CELLS)):
        left, top, right, bottom = (
            np.average(range(5), weights=np.exp(s)) for s in np.split(logits[image, index], 4)
        )
        boxes[image].append(np.multiply([x - left, y - top, x + right, y + bottom], stride))
    assert_detects_some_or_none(
        "damo-yolo", {**GRID, "bins": 5}, [SCORES, logits], boxes, SCORES, multi_label=True
    )


@pytest.mark.parametrize(("batch", "square"), [(1, True), (2, False)])
def test_yolact(batch, square):
    priors = [
        (
            (x + 0.5) * s / 24,
            (y + 0.5) * s / 16,
            1.5 * s * root / 24,
            1.5 * s * (root if square else 1 / root) / 16,
        )
        for x, y, s in CELLS
        for root in map(math.sqrt, (1, 0.5, 2))
    ]
    offsets, scores = drawn(batch, 90, 4, low=-2, high=2), drawn(batch, 90, 4)
    weights, prototypes = drawn(batch, 90, 5, low=-1), drawn(batch, 6, 9, 5)
    boxes = [
        [
            corners(
                x + 0.1 * t[0] * w, y + 0.1 * t[1] * h, w * math.exp(0.2 * t[2]), h * math.exp(0.2 * t[3])
            )
            for t, (x, y, w, h) in zip(image, priors, strict=True)
        ]
        for image in offsets
    ]

    def mask(image, index):
        x1, y1, x2, y2 = boxes[image][index]
        inside = [
            [x1 * 9 - 1 <= x < x2 * 9 + 1 and y1 * 6 - 1 <= y < y2 * 6 + 1 for x in range(9)]
            for y in range(6)
        ]
        return sigmoid(prototypes[image] @ weights[image, index]) * inside

    options = {
        **GRID,
        "scales": (6, 12),
        "square": square,
        "prototypes": 5,
        "mask_height": 6,
        "mask_width": 9,
    }
    options |= {"batch": 1} if batch == 1 else {}
    inputs, limits = [offsets, scores, weights, prototypes], {"max_detections": 20, "score_threshold": 0.05}
    assert_detects_some_or_none(
        "yolact", options, inputs, boxes, scores[..., 1:], mask, multi_label=True, **limits
    )


def plugin_of(model):
    node = model.graph.node[-1]
    outputs = [helper.printable_type(output.type) for output in model.graph.output]
    return node.op_type, {a.name: helper.get_attribute_value(a) for a in node.attribute}, outputs


def test_tensorrt_nodes_are_as_nvidia_documents_them():
    options = {"score_threshold": 0.5, "iou_threshold": 0.75, "max_detections": 7, "batch": 2}
    assert plugin_of(built("efficient-nms-trt", agnostic=True, **options)) == (
        "EfficientNMS_TRT",
        {"score_threshold": 0.5, "iou_threshold": 0.75, "max_output_boxes": 7, "background_class": -1}
        | {"score_activation": 0, "box_coding": 0, "class_agnostic": 1, "plugin_version": b"1"},
        ["INT32, 2x1", "FLOAT, 2x7x4", "FLOAT, 2x7", "INT32, 2x7"],
    )
    assert plugin_of(batched := built("batched-nms-trt", **options)) == (
        "BatchedNMS_TRT",
        {"shareLocation": 1, "backgroundLabelId": -1, "numClasses": 80, "topK": 1000, "keepTopK": 7}
        | {
            "scoreThreshold": 0.5,
            "iouThreshold": 0.75,
            "isNormalized": 0,
            "clipBoxes": 0,
            "plugin_version": b"1",
        },
        ["INT32, 2", "FLOAT, 2x7x4", "FLOAT, 2x7", "FLOAT, 2x7"],
    )
    assert batched.graph.node[0].op_type == "Unsqueeze"
    assert plugin_of(built("yolov8", nms="efficient-trt"))[0] == "EfficientNMS_TRT"
