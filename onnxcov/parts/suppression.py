"""Non-maximum suppression: in standard operators, and as the nodes of TensorRT's plugins."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from onnx import TensorProto

from onnxcov.parts.builder import Builder
from onnxcov.parts.definition import BATCH, Part, PartOption, choice, count, flag, number, size
from onnxcov.parts.ports import Known, Operand

DETECTIONS = "detections"
"""The name of the size that depends on the data."""
CLASSES = size("classes", 80, "the number of classes")
BOXES = size("boxes", 1000, "the number of boxes")
NMS = choice("nms", ("onnx", "efficient-trt", "batched-trt"), "the node that suppresses")

_MOST_TRT_CANDIDATES = 4096
_LOWEST = float(np.finfo(np.float32).min)
_BOX_FORMAT = choice("box_format", ("corners", "center"), "x1 y1 x2 y2, or the center and the size")
_SCORES = choice("scores", ("boxes-first", "classes-first"), "the axes of the scores after the batch")


def suppression_options(*, multi_label: bool, most: int = 0, score: float = 0.25) -> tuple[PartOption, ...]:
    return (
        number("score_threshold", score, "a box must score more than this", -1e6, 1e6),
        number("iou_threshold", 0.45, "a box that overlaps a better one by more than this is dropped"),
        count("max_per_class", 100, "the most boxes of one class in one image"),
        count("max_detections", most, "keep only the best of each image; 0 for all", least=0),
        flag("multi_label", multi_label, "a box counts for every class, not only its best"),
        flag("agnostic", False, "boxes of different classes suppress each other, each with its best class"),
    )


def sparse_scores(random: np.random.Generator, shape: tuple[int, ...]) -> Any:
    """Some hundreds are high, as after a detector."""
    is_high = random.random(shape) < min(0.3, 300 / max(math.prod(shape), 1))
    return random.random(shape) * np.where(is_high, 1, 0.01)


def corner_boxes(random: np.random.Generator, shape: tuple[int, ...]) -> Any:
    start = random.uniform(0, 200, (*shape[:-1], 2))
    return np.concatenate([start, start + random.uniform(40, 200, start.shape)], -1)


def corners(g: Builder, center: str, extent: str) -> str:
    half = g.op("Mul", extent, 0.5)
    return g.op("Concat", g.op("Sub", center, half), g.op("Add", center, half), axis=-1)


def from_centers(g: Builder, rows: str) -> str:
    """The corners, from the first four values of each row."""
    return corners(g, g.slice(rows, 0, 2), g.slice(rows, 2, 4))


@dataclass(frozen=True)
class Kept:
    """Values with one row for each detection."""

    places: str
    """Its image and its box, for `GatherND`."""
    images: str
    boxes: str


def suppress(g: Builder, boxes: str, scores: str) -> None:
    """Ends a part, from corners [batch, boxes, 4] and scores [batch, boxes, classes]."""
    if g["nms"] == "onnx":
        suppress_in_onnx(g, boxes, scores)
    else:
        _suppress_in_tensorrt(g, boxes, scores, g["nms"])


def _only_best(g: Builder, scores: str) -> str:
    is_best = g.op("Equal", g.op("ArgMax", scores, axis=2), np.arange(g.fixed("classes")))
    return g.op("Where", is_best, scores, _LOWEST)


def suppress_in_onnx(g: Builder, boxes: str, scores: str) -> Kept:
    ranked = scores
    if g["agnostic"]:
        ranked = g.op("ReduceMax", scores, axes=[2])
    elif not g["multi_label"]:
        ranked = _only_best(g, scores)
    ranked = g.transpose(ranked, 0, 2, 1)
    limits = [g["max_per_class"]], [g["iou_threshold"]], [g["score_threshold"]]
    chosen = g.op("NonMaxSuppression", boxes, ranked, *limits)
    if g["max_detections"]:
        chosen = _best_of_each_image(g, chosen, ranked)
    places, images = g.op("Gather", chosen, [0, 2], axis=1), g.op("Gather", chosen, 0, axis=1)
    if g["agnostic"]:
        classes = g.op("GatherND", g.op("ArgMax", scores, axis=2, keepdims=0), places)
    else:
        classes = g.op("Gather", chosen, 1, axis=1)
    kept = Kept(places, images, g.op("GatherND", boxes, places))
    g.output("boxes", kept.boxes, (DETECTIONS, 4), "float")
    g.output("scores", g.op("GatherND", ranked, chosen), (DETECTIONS,), "float")
    g.output("classes", classes, (DETECTIONS,), "int64")
    g.output("batch_indices", images, (DETECTIONS,), "int64")
    return kept


def image_flags(g: Builder, images: str, batched: str) -> str:
    """[detections, batch], with a 1 for the image of each. The first axis of `batched` is the batch."""
    batch = g["batch"]
    if isinstance(batch, int):
        every: Any = np.arange(batch)
    else:
        every = g.op("Range", 0, g.op("Gather", g.op("Shape", batched), 0), 1)
    return g.cast(g.op("Equal", g.op("Unsqueeze", images, axes=[1]), every), TensorProto.FLOAT)


def _best_of_each_image(g: Builder, chosen: str, ranked: str) -> str:
    scores = g.op("GatherND", ranked, chosen)
    _, order = g.node("TopK", [scores, g.op("Shape", scores)], 2, {"axis": 0})
    chosen = g.op("Gather", chosen, order)
    if g["batch"] == 1:
        return g.slice(chosen, 0, g["max_detections"], 0)
    flags = image_flags(g, g.op("Gather", chosen, 0, axis=1), ranked)
    rank = g.op("ReduceSum", g.op("Mul", g.op("CumSum", flags, 0), flags), axes=[1], keepdims=0)
    return g.op("Compress", chosen, g.op("Less", rank, g["max_detections"] + 0.5), axis=0)


def _suppress_in_tensorrt(g: Builder, boxes: str, scores: str, plugin: str) -> None:
    """The plugins pad their outputs to a fixed size, and count the rows that are valid."""
    batch, most, agnostic = g["batch"], g["max_detections"] or 100, g.known.get("agnostic", False)
    if agnostic or not g.known.get("multi_label", True):
        scores = _only_best(g, scores)
    if plugin == "efficient-trt":
        op, counts, class_type = "EfficientNMS_TRT", [batch, 1], "int32"
        attributes = {
            "score_threshold": g["score_threshold"],
            "iou_threshold": g["iou_threshold"],
            "max_output_boxes": most,
            "background_class": -1,
            "score_activation": 0,
            "box_coding": 0,
            **({"class_agnostic": 1} if agnostic else {}),  # which older releases do not know
        }
    else:
        op, counts, class_type = "BatchedNMS_TRT", [batch], "float"
        if agnostic or most > _MOST_TRT_CANDIDATES:
            raise g.error(f"as {op} is never agnostic, and keeps {_MOST_TRT_CANDIDATES} detections at most")
        boxes = g.op("Unsqueeze", boxes, axes=[2])
        attributes = {
            "shareLocation": 1,
            "backgroundLabelId": -1,
            "numClasses": g.fixed("classes"),
            "topK": max(most, g.known.get("candidates", 1000)),
            "keepTopK": most,
            "scoreThreshold": g["score_threshold"],
            "iouThreshold": g["iou_threshold"],
            "isNormalized": int(g.known.get("normalized", False)),
            "clipBoxes": 0,
        }
    made = g.node(f"TRT.{op}", [boxes, scores], 4, {**attributes, "plugin_version": "1"})
    g.output("num_detections", made[0], counts, "int32")
    g.output("detection_boxes", made[1], (batch, most, 4), "float")
    g.output("detection_scores", made[2], (batch, most), "float")
    g.output("detection_classes", made[3], (batch, most), class_type)


def _operands(known: Known) -> list[Operand]:
    axes = ("boxes", "classes") if known["scores"] == "boxes-first" else ("classes", "boxes")
    return [
        Operand("all_boxes", ("batch", "boxes", 4), corner_boxes),
        Operand("all_scores", ("batch", *axes), sparse_scores),
    ]


def _single_operands(known: Known) -> list[Operand]:
    axes = {"plain": ("boxes",), "boxes-first": ("boxes", 1), "classes-first": (1, "boxes")}[known["scores"]]
    return [_operands(known)[0], Operand("all_scores", ("batch", *axes), sparse_scores)]


def _suppress_inputs(plugin: str, g: Builder) -> None:
    boxes, scores = g.input("all_boxes"), g.input("all_scores")
    if g["box_format"] == "center":
        boxes = from_centers(g, boxes)
    if g["scores"] == "classes-first":
        scores = g.transpose(scores, 0, 2, 1)
    elif g["scores"] == "plain":
        scores = g.op("Unsqueeze", scores, axes=[2])
    if plugin:
        _suppress_in_tensorrt(g, boxes, scores, plugin)
    else:
        g.known = {"agnostic": False, "multi_label": True, **g.known}
        suppress_in_onnx(g, boxes, scores)


_OPTIONS = suppression_options(multi_label=True)
_SHAPES = (_BOX_FORMAT, _SCORES, BATCH, BOXES, CLASSES)
_TRT_OPTIONS = (*_OPTIONS[:2], count("max_detections", 100, "the rows of each image in the outputs"))
_FORMS: tuple[Known, ...] = ({}, {"scores": "classes-first"})

PARTS = (
    Part(
        "nms",
        "non-maximum suppression for several classes",
        (*_OPTIONS, *_SHAPES),
        _operands,
        partial(_suppress_inputs, ""),
        forms=_FORMS,
    ),
    Part(
        "nms-single-class",
        "non-maximum suppression with one score for each box",
        (
            *_OPTIONS[:4],
            _BOX_FORMAT,
            choice("scores", ("plain", "boxes-first", "classes-first"), "no axis of classes, or one of 1"),
            BATCH,
            BOXES,
        ),
        _single_operands,
        partial(_suppress_inputs, ""),
        forms=(*_FORMS, {"scores": "boxes-first"}),
    ),
    Part(
        "efficient-nms-trt",
        "TensorRT's EfficientNMS_TRT node; not run here",
        (*_TRT_OPTIONS, _OPTIONS[-1], *_SHAPES),
        _operands,
        partial(_suppress_inputs, "efficient-trt"),
        forms=_FORMS,
    ),
    Part(
        "batched-nms-trt",
        "TensorRT's BatchedNMS_TRT node; not run here",
        (
            *_TRT_OPTIONS,
            count("candidates", 1000, "the boxes that enter suppression (topK)", most=_MOST_TRT_CANDIDATES),
            flag("normalized", False, "coordinates run from 0 to 1"),
            *_SHAPES,
        ),
        _operands,
        partial(_suppress_inputs, "batched-trt"),
        forms=_FORMS,
    ),
)
