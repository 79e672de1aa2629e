"""From a detector's raw outputs to its detections: the YOLO family, and YOLACT with its masks."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from onnx import TensorProto

from onnxcov.base.errors import OnnxcovError
from onnxcov.executor.values import Array
from onnxcov.parts.builder import END, Builder
from onnxcov.parts.definition import (
    BATCH,
    IMAGE_SIZES,
    MOST_SIZE,
    Part,
    PartOption,
    choice,
    count,
    flag,
    numbers,
    size,
)
from onnxcov.parts.ports import Known, Operand, Size
from onnxcov.parts.suppression import (
    CLASSES,
    DETECTIONS,
    NMS,
    corner_boxes,
    corners,
    from_centers,
    image_flags,
    sparse_scores,
    suppress,
    suppress_in_onnx,
    suppression_options,
)

_STRIDES = numbers("strides", (8, 16, 32), "the pixels in a cell of each level", 1)
_YOLO = (*suppression_options(multi_label=False), NMS, BATCH, CLASSES)
_ANCHORS = (10, 13, 16, 30, 33, 23, 30, 61, 62, 45, 59, 119, 116, 90, 156, 198, 373, 326)
_VARIANCES = (0.1, 0.2)


def _image_options(default: int) -> list[PartOption]:
    return [size(name, default, "of the detector's input") for name in IMAGE_SIZES]


def _levels(known: Known) -> list[tuple[int, int, int]]:
    """The stride, rows and columns of each."""
    height, width = (known[name] for name in IMAGE_SIZES)
    if not isinstance(height, int) or not isinstance(width, int):
        raise OnnxcovError(
            "the detector's input has no fixed size; fix it with --dim, or give --attr image_height=N "
            "--attr image_width=N"
        )
    levels = [(stride, math.ceil(height / stride), math.ceil(width / stride)) for stride in known["strides"]]
    if sum(rows * columns for _, rows, columns in levels) > MOST_SIZE:
        raise OnnxcovError(f"the detector's grid would have more than {MOST_SIZE:,} cells")
    return levels


def _cell_count(known: Known) -> int:
    return sum(rows * columns for _, rows, columns in _levels(known))


def _cells(rows: int, columns: int) -> Array:
    """The x and y of each, row by row."""
    return np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), -1).reshape(-1, 2).astype(float)


def _grid(known: Known) -> tuple[Array, Array]:
    """The cells of all levels, and the stride of each."""
    levels = _levels(known)
    strides = [np.full((rows * columns, 1), float(stride)) for stride, rows, columns in levels]
    return np.concatenate([_cells(*level[1:]) for level in levels]), np.concatenate(strides)


def _rows(low: float, high: float, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
    """Four values of a box between `low` and `high`, an object's score, and those of the classes."""
    rows = sparse_scores(random, shape)
    rows[..., :4], rows[..., 4] = random.uniform(low, high, (*shape[:-1], 4)), random.random(shape[:-1])
    return rows


def _columns(random: np.random.Generator, shape: tuple[int, ...]) -> Any:
    columns = sparse_scores(random, shape)
    columns[:, :4] = random.uniform(40, 240, columns[:, :4].shape)
    return columns


def _class_scores(g: Builder, rows: str) -> str:
    return g.op("Mul", g.slice(rows, 4, 5), g.slice(rows, 5, END))


def _yolo(g: Builder) -> None:
    rows = g.input("predictions")
    suppress(g, from_centers(g, rows), _class_scores(g, rows))


def _yolov8(g: Builder) -> None:
    rows = g.transpose(g.input("predictions"), 0, 2, 1)
    suppress(g, from_centers(g, rows), g.slice(rows, 4, END))


def _yolox(g: Builder) -> None:
    rows, (cells, strides) = g.input("predictions"), _grid(g.known)
    center = g.op("Mul", g.op("Add", g.slice(rows, 0, 2), cells), strides)
    extent = g.op("Mul", g.op("Exp", g.slice(rows, 2, 4)), strides)
    suppress(g, corners(g, center, extent), _class_scores(g, rows))


def _anchors(known: Known) -> Array:
    """[level, anchor, 2]."""
    anchors, levels = known["anchors"], len(known["strides"])
    if len(anchors) % (2 * levels):
        raise OnnxcovError(
            f"--attr anchors: {len(anchors)} numbers are not as many widths and heights for each of "
            f"{levels} strides"
        )
    return np.reshape(anchors, (levels, -1, 2)).astype(float)


def _heads(known: Known) -> list[Operand]:
    each = _anchors(known).shape[1]
    return [
        Operand(
            f"head_{index}",
            ("batch", Size("classes", 5, each), rows, columns)
            if known["heads"] == "channels"
            else ("batch", each, rows, columns, Size("classes", 5)),
            lambda random, shape: random.normal(-3, 1.5, shape),
        )
        for index, (_, rows, columns) in enumerate(_levels(known))
    ]


def _yolo_anchors(g: Builder) -> None:
    anchors, width, levels = _anchors(g.known), g.fixed("classes") + 5, _levels(g.known)
    heads, places = [], []
    for index, (stride, rows, columns) in enumerate(levels):
        head = g.input(f"head_{index}")
        if g["heads"] == "channels":
            head = g.transpose(g.op("Reshape", head, [0, -1, width, rows * columns]), 0, 1, 3, 2)
        heads.append(g.op("Reshape", head, [0, -1, width]))
        cells = _cells(rows, columns)
        places += [np.hstack([cells, np.tile([stride, *pair], (len(cells), 1))]) for pair in anchors[index]]
    cells, strides, sizes = np.split(np.concatenate(places), [2, 3], axis=1)
    logits = g.op("Concat", *heads, axis=1)
    squashed = g.op("Sigmoid", logits)
    if g["decoding"] == "v3":
        offset, growth = g.slice(squashed, 0, 2), g.op("Exp", g.slice(logits, 2, 4))
    else:
        doubled = g.op("Mul", g.slice(squashed, 0, 4), 2.0)
        root, cells = g.slice(doubled, 2, 4), cells - 0.5
        offset, growth = g.slice(doubled, 0, 2), g.op("Mul", root, root)
    center = g.op("Mul", g.op("Add", offset, cells), strides)
    suppress(g, corners(g, center, g.op("Mul", growth, sizes)), _class_scores(g, squashed))


def _damo_operands(known: Known) -> list[Operand]:
    boxes = _cell_count(known) if known["bins"] else "boxes"
    sides = Operand("all_boxes", ("batch", boxes, 4), corner_boxes)
    if known["bins"]:
        sides = Operand("all_boxes", ("batch", boxes, 4 * known["bins"]), lambda r, s: r.normal(0, 2, s))
    return [Operand("all_scores", ("batch", boxes, "classes"), sparse_scores), sides]


def _damo_yolo(g: Builder) -> None:
    boxes = g.input("all_boxes")
    if bins := g["bins"]:  # each side's distance from the cell's corner is the mean of a distribution
        cells, strides = _grid(g.known)
        shares = g.op("Softmax", g.op("Reshape", boxes, [0, 0, 4, bins]), axis=3)
        distances = g.op("Reshape", g.op("MatMul", shares, np.arange(float(bins))[:, None]), [0, 0, 4])
        boxes = g.op("Add", g.op("Mul", distances, strides * [-1, -1, 1, 1]), np.tile(cells * strides, 2))
    suppress(g, boxes, g.input("all_scores"))


def _priors(known: Known) -> Array:
    """The center and size of each, as shares of the image: by level, by cell, then by ratio."""
    if len(known["scales"]) != len(known["strides"]):
        raise OnnxcovError(f"--attr scales: give one for each of the {len(known['strides'])} strides")
    levels, roots, priors = _levels(known), np.sqrt(known["ratios"]), []
    shapes = np.stack([roots, roots if known["square"] else 1 / roots], 1)
    shapes /= [known["image_width"], known["image_height"]]
    for (_, rows, columns), scale in zip(levels, known["scales"], strict=True):
        centers = np.repeat((_cells(rows, columns) + 0.5) / [columns, rows], len(roots), 0)
        priors.append(np.hstack([centers, np.tile(scale * shapes, (rows * columns, 1))]))
    return np.concatenate(priors)


def _yolact_operands(known: Known) -> list[Operand]:
    priors = _cell_count(known) * len(known["ratios"])
    return [
        Operand("offsets", ("batch", priors, 4)),
        Operand("all_scores", ("batch", priors, Size("classes", 1)), sparse_scores),
        Operand("coefficients", ("batch", priors, "prototypes")),
        Operand("prototypes", ("batch", "mask_height", "mask_width", "prototypes")),
    ]


def _yolact(g: Builder) -> None:
    offsets, prototypes, (centers, sizes) = (
        g.input("offsets"),
        g.input("prototypes"),
        np.hsplit(_priors(g.known), 2),
    )
    center = g.op("Add", g.op("Mul", g.slice(offsets, 0, 2), _VARIANCES[0] * sizes), centers)
    extent = g.op("Mul", g.op("Exp", g.op("Mul", g.slice(offsets, 2, 4), _VARIANCES[1])), sizes)
    kept = suppress_in_onnx(g, corners(g, center, extent), g.slice(g.input("all_scores"), 1, END))
    height, width = g.fixed("mask_height"), g.fixed("mask_width")
    weights = g.op("GatherND", g.input("coefficients"), kept.places)
    if g["batch"] != 1:  # zeros for the other images' prototypes, which is cheaper than a copy for each row
        flags = g.op("Unsqueeze", image_flags(g, kept.images, offsets), axes=[2])
        weights = g.op("Flatten", g.op("Mul", flags, g.op("Unsqueeze", weights, axes=[1])), axis=1)
    planes = g.op("Reshape", g.transpose(prototypes, 0, 3, 1, 2), [-1, height * width])
    masks = g.op("Reshape", g.op("Sigmoid", g.op("MatMul", weights, planes)), [-1, height, width])
    edges = g.op("Add", g.op("Mul", kept.boxes, [float(width), height] * 2), [-1.0, -1, 1, 1])
    for axis, places in enumerate([np.arange(float(width)), np.arange(float(height))[:, None]]):
        masks = g.op("Mul", masks, _between(g, places, edges, (axis, axis + 2)))
    g.output("masks", masks, (DETECTIONS, height, width), "float")


def _between(g: Builder, places: Array, edges: str, columns: Sequence[int]) -> str:
    """1 from the first edge up to the second, and 0 elsewhere."""
    low, high = (g.op("Gather", edges, [[column]], axis=1) for column in columns)
    before_low, before_high = (g.cast(g.op("Less", places, e), TensorProto.FLOAT) for e in (low, high))
    return g.op("Sub", before_high, before_low)


PARTS = (
    Part(
        "yolo",
        "decoded rows of x, y, w, h, objectness and classes, as YOLOv5 and v7 export them",
        (*_YOLO, size("boxes", 25200, "the number of boxes")),
        lambda _: [Operand("predictions", ("batch", "boxes", Size("classes", 5)), partial(_rows, 40, 240))],
        _yolo,
    ),
    Part(
        "yolo-anchors",
        "raw heads with anchors: YOLOv3, v4, v5 and v7",
        (
            *_YOLO,
            choice("decoding", ("v5", "v3"), "sizes are (2 sigmoid)^2 or exp, times the anchor"),
            numbers(
                "anchors", tuple(map(float, _ANCHORS)), "width and height in pixels, stride by stride", 0
            ),
            _STRIDES,
            choice("heads", ("channels", "rows"), "of rank 4, or of rank 5 with the classes last"),
            *_image_options(640),
        ),
        _heads,
        _yolo_anchors,
        forms=({}, {"heads": "rows"}),
    ),
    Part(
        "yolox",
        "raw rows without anchors, relative to their cells: YOLOX",
        (*_YOLO, _STRIDES, *_image_options(640)),
        lambda k: [
            Operand("predictions", ("batch", _cell_count(k), Size("classes", 5)), partial(_rows, 0, 3))
        ],
        _yolox,
    ),
    Part(
        "yolov8",
        "decoded columns of x, y, w, h and classes, without anchors: YOLOv8 and later",
        (*_YOLO, size("boxes", 8400, "the number of boxes")),
        lambda _: [Operand("predictions", ("batch", Size("classes", 4), "boxes"), _columns)],
        _yolov8,
    ),
    Part(
        "damo-yolo",
        "scores, with corners or with a distribution for each side: DAMO-YOLO",
        (
            *suppression_options(multi_label=True),
            NMS,
            count("bins", 0, "the logits for each side; 0 where the boxes are corners", 0, 256),
            _STRIDES,
            BATCH,
            CLASSES,
            size("boxes", 8400, "the number of boxes, where they are corners"),
            *_image_options(640),
        ),
        _damo_operands,
        _damo_yolo,
        forms=({}, {"bins": 17}),
    ),
    Part(
        "yolact",
        "boxes from priors, and a mask for each detection: YOLACT",
        (
            *suppression_options(multi_label=True, most=100, score=0.05),
            numbers("strides", (8, 16, 32, 64, 128), _STRIDES.help, 1),
            numbers("scales", (24.0, 48.0, 96.0, 192.0, 384.0), "a prior's pixels, for each stride", 1e-3),
            numbers("ratios", (1.0, 0.5, 2.0), "the priors' aspect ratios", 1e-3),
            flag("square", True, "a prior is as high as it is wide"),
            BATCH,
            size("classes", 80, "the number of classes, without the background"),
            size("prototypes", 32, "the number of prototype masks"),
            size("mask_height", 138, "of the prototypes"),
            size("mask_width", 138, "of the prototypes"),
            *_image_options(550),
        ),
        _yolact_operands,
        _yolact,
    ),
)
