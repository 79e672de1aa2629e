"""Affine maps, the mean squared error and the inverse of a matrix."""

from typing import Any

import numpy as np
from onnx import TensorProto

from onnxcov.executor.values import Array
from onnxcov.parts.builder import END, Builder
from onnxcov.parts.definition import BATCH, MOST_SIZE, Part, choice, flag, size
from onnxcov.parts.images import CHANNELS, PIXELS, pixels
from onnxcov.parts.ports import LEADING, Operand

MOST_ROWS = 64
"""The inverse takes a dozen nodes for each."""

_OUTPUT_SIZE = (size("height", 224, "of the output"), size("width", 224, "of the output"))
_GRID = Operand("grid", ("batch", "height", "width", 2))
_WARPED = Operand("warped", ("batch", "channels", "height", "width"), elements=PIXELS)
_MOVED = Operand("transformed", ("batch", "points", 2))
_INVERSE = Operand("inverse", (..., "size", "size"))


def _near_identity(random: np.random.Generator, shape: tuple[int, ...]) -> Any:
    return np.eye(2, 3) + random.uniform(-0.3, 0.3, shape)


def _well_conditioned(random: np.random.Generator, shape: tuple[int, ...]) -> Any:
    return np.linalg.qr(random.normal(size=shape))[0] * random.uniform(0.5, 2, (*shape[:-1], 1))


def _matrix(optional: bool) -> Operand:
    return Operand("matrix", ("batch", 2, 3), _near_identity, optional=optional)


def _transform(g: Builder) -> None:
    columns = g.transpose(g.input("matrix"), 0, 2, 1)
    turned = g.op("MatMul", g.input("points"), g.slice(columns, 0, 2, 1))
    g.output("transformed", g.op("Add", turned, g.slice(columns, 2, 3, 1)), _MOVED.shape(g.known))


def _output_size(g: Builder) -> tuple[int, int]:
    height, width = g.fixed("height"), g.fixed("width")
    if height * width > MOST_SIZE:
        raise g.error(f"makes {MOST_SIZE:,} pixels at most, not {height} by {width}")
    return height, width


def _mapped(g: Builder, matrix: str, xs: Array, ys: Array) -> str:
    """[batch, ys, xs, 2]. A row plus a column, so that no whole grid is stored."""
    columns = g.op("Unsqueeze", g.transpose(matrix, 0, 2, 1), axes=[1])
    per_x, per_y, shift = (g.slice(columns, index, index + 1, 2) for index in range(3))
    row = g.op("Add", g.op("Mul", per_x, xs[:, None]), shift)
    return g.op("Add", row, g.op("Mul", per_y, ys[:, None, None]))


def _grid(g: Builder) -> None:
    ys, xs = (
        np.linspace(-1, 1, n) if g["align_corners"] else (2 * np.arange(n) + 1) / n - 1
        for n in _output_size(g)
    )
    g.output("grid", _mapped(g, g.input("matrix"), xs, ys), _GRID.shape(g.known))


def _inverted(g: Builder, matrix: str) -> str:
    """By cofactors: the rows a b p and c d q become d -b bq-dp and -c a cp-aq, over ad-bc."""
    flat = g.op("Reshape", matrix, [0, 6])
    a, b, p, c, d, q = (g.slice(flat, index, index + 1) for index in range(6))

    def cross(w: str, x: str, y: str, z: str) -> str:
        return g.op("Sub", g.op("Mul", w, x), g.op("Mul", y, z))

    rows = d, g.op("Neg", b), cross(b, q, d, p), g.op("Neg", c), a, cross(c, p, a, q)
    return g.op("Reshape", g.op("Div", g.op("Concat", *rows, axis=1), cross(a, d, b, c)), [0, 2, 3])


def _warp(g: Builder) -> None:
    image, matrix = g.input("image"), g.input("matrix")
    ys, xs = (np.arange(float(n)) for n in _output_size(g))
    places = _mapped(g, matrix if g["inverse"] else _inverted(g, matrix), xs, ys)
    extent: Any = [g["input_width"], g["input_height"]]
    if all(isinstance(each, int) for each in extent):
        extent = np.array(extent, float)
    else:
        extent = g.cast(g.op("Gather", g.op("Shape", image), [3, 2]), TensorProto.FLOAT)
    grid = g.op("Sub", g.op("Div", g.op("Add", g.op("Mul", places, 2.0), 1.0), extent), 1.0)
    mode = "bilinear" if g["mode"] == "linear" and g.opset < 20 else g["mode"]
    warped = g.op("GridSample", image, grid, mode=mode, padding_mode=g["padding"])
    g.output("warped", warped, _WARPED.shape(g.known))


def _mean_squared_error(g: Builder) -> None:
    difference, shape = g.op("Sub", g.input("prediction"), g.input("target")), g.shape("prediction")
    squares = g.op("Mul", difference, difference)
    if not g["per_sample"]:
        g.output("error", g.op("ReduceMean", squares, keepdims=0), ())
    elif len(shape) > 1:
        g.output("error", g.op("ReduceMean", squares, axes=list(range(1, len(shape))), keepdims=0), shape[:1])
    else:
        g.output("error", squares, shape)


def _inverse(g: Builder) -> None:
    """Gauss-Jordan elimination of [A | I], with the largest value left in each column as its pivot."""
    n, rank = g.fixed("size"), len(g[LEADING]) + 2
    if n > MOST_ROWS:
        raise g.error(f"takes {MOST_ROWS} rows at most, not {n}")
    down, rows = rank - 2, np.arange(n)[:, None]
    both = g.op("Add", g.op("Pad", g.input("matrix"), [0] * (2 * rank - 1) + [n]), np.eye(n, 2 * n, n))
    for k in range(n):
        left = g.op("Slice", both, [k, k], [n, k + 1], [down, down + 1])
        is_pivot = g.op("Equal", g.op("ArgMax", g.op("Abs", left), axis=down), rows - k)
        pivot = g.op("ReduceSum", g.op("Where", is_pivot, both, 0.0), axes=[down])
        pivot = g.op("Div", pivot, g.slice(pivot, k, k + 1))
        both = g.op("Where", is_pivot, g.slice(both, k, k + 1, down), both)
        cleared = g.op("Sub", both, g.op("Mul", g.slice(both, k, k + 1), pivot))
        both = g.op("Where", rows == k, pivot, cleared)
    g.output("inverse", g.slice(both, n, END), _INVERSE.shape(g.known))


PARTS = (
    Part(
        "affine-transform",
        "maps points by a 2x3 matrix",
        (BATCH, size("points", None, "the number of points")),
        lambda _: [Operand("points", ("batch", "points", 2)), _matrix(optional=True)],
        _transform,
        lambda _: _MOVED,
    ),
    Part(
        "affine-grid",
        "the sampling grid of a 2x3 matrix, as AffineGrid gives it from opset 20",
        (*_OUTPUT_SIZE, flag("align_corners", False, "-1 and 1 are the corner pixels' centers"), BATCH),
        lambda _: [_matrix(optional=False)],
        _grid,
        lambda _: _GRID,
    ),
    Part(
        "affine-warp",
        "warps images by a 2x3 matrix in pixels, as OpenCV's warpAffine does",
        (
            *_OUTPUT_SIZE,
            flag("inverse", False, "the matrix maps the output to the input"),
            choice("mode", ("linear", "nearest"), "the interpolation"),
            choice("padding", ("zeros", "border"), "what lies outside the image"),
            BATCH,
            CHANNELS,
            size("input_height", None, "of the input"),
            size("input_width", None, "of the input"),
        ),
        lambda _: [
            Operand("image", ("batch", "channels", "input_height", "input_width"), pixels, PIXELS),
            _matrix(optional=True),
        ],
        _warp,
        lambda _: _WARPED,
        least_opset=16,
    ),
    Part(
        "mean-squared-error",
        "between a prediction and a target of any one shape",
        (flag("per_sample", False, "one error for each index of the first axis"),),
        lambda _: [Operand("prediction", (...,)), Operand("target", (...,), optional=True)],
        _mean_squared_error,
        leading=("batch", 1000),
    ),
    Part(
        "matrix-inverse",
        "inverts square matrices, in standard operators",
        (size("size", 3, f"the rows and columns, up to {MOST_ROWS}"),),
        lambda _: [Operand("matrix", _INVERSE.axes, _well_conditioned)],
        _inverse,
        lambda _: _INVERSE,
        leading=("batch",),
    ),
)
