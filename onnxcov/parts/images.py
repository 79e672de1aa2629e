"""Parts that prepare an image: normalising and resizing."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from onnxcov.parts.builder import Builder
from onnxcov.parts.definition import BATCH, Part, choice, number, numbers, size
from onnxcov.parts.ports import FLOATS, Known, Operand, Size

T = TypeVar("T")
PIXELS = (*FLOATS, "uint8")
CHANNELS = size("channels", 3, "the image's channels")

_LAYOUT = choice("layout", ("nchw", "nhwc"), "the order of the axes")
_MODE = choice("mode", ("linear", "nearest", "cubic"), "the interpolation")
_ANY_SIZE = (size("height", None, "of the input"), size("width", None, "of the input"))
_RESIZE_FORMS: tuple[Known, ...] = ({"channels": 3}, {"layout": "nhwc", "channels": 3}, {})


def pixels(random: np.random.Generator, shape: tuple[int, ...]) -> Any:
    return random.integers(0, 256, shape)


def _arranged(layout: str, nchw: Sequence[T]) -> tuple[T, ...]:
    return tuple(nchw[axis] for axis in ((0, 2, 3, 1) if layout == "nhwc" else range(4)))


def _input_layout(known: Known) -> str:
    return str(known["layout"] if known["input_layout"] == "same" else known["input_layout"])


def _normalized(known: Known) -> Operand:
    return Operand("normalized", _arranged(known["layout"], ("batch", 3, "height", "width")))


def _normalize(g: Builder) -> None:
    image, layout = g.input("image"), g["layout"]
    if _input_layout(g.known) != layout:
        image = g.transpose(image, *((0, 3, 1, 2) if layout == "nchw" else (0, 2, 3, 1)))
    if g["input_order"] not in ("same", g["order"]):
        image = g.op("Gather", image, [2, 1, 0], axis=layout.index("c"))
    step, shape = -1 if g["order"] == "bgr" else 1, _arranged(layout, (1, 3, 1, 1))
    mean, std = (g["white"] * np.reshape(g[name][::step], shape) for name in ("mean", "std"))
    g.output(
        "normalized", g.op("Mul", g.op("Sub", image, mean), 1 / std), _normalized(g.known).shape(g.known)
    )


def _image(name: str, known: Known, height: str | Size, width: str | Size) -> Operand:
    return Operand(name, _arranged(known["layout"], ("batch", "channels", height, width)), pixels, PIXELS)


def _scaled(known: Known) -> Operand:
    return _image("resized", known, Size("height", times=known["scale"]), Size("width", times=known["scale"]))


def _sized(known: Known) -> Operand:
    return _image("resized", known, "height", "width")


def _resize(g: Builder, result: Operand, scales: Sequence[float] = ()) -> None:
    """In NCHW, which is the only layout in which all runtimes interpolate."""
    image, nothing = g.input("image"), np.zeros(0) if g.opset < 13 else ""
    if g["layout"] == "nhwc":
        image = g.transpose(image, 0, 3, 1, 2)
    target: list[Any] = [scales]
    if not scales:
        kept, area = [g["batch"], g["channels"]], [g.fixed("height"), g.fixed("width")]
        if all(isinstance(each, int) for each in kept):
            target = [nothing, kept + area]
        else:
            target = [nothing, g.op("Concat", g.slice(g.op("Shape", image), 0, 2, 0), area, axis=0)]
    rounding = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    image = g.op(
        "Resize", image, nothing, *target, mode=g["mode"], **rounding if g["mode"] == "nearest" else {}
    )
    if g["layout"] == "nhwc":
        image = g.transpose(image, 0, 2, 3, 1)
    g.output("resized", image, result.shape(g.known))


def _resize_by_scale(g: Builder) -> None:
    if 0 in _scaled(g.known).shape(g.known):
        raise g.error(f"leaves no pixel of {g['height']} by {g['width']} at a scale of {g['scale']:g}")
    scale = np.float32(g["scale"])
    if float(scale) < g["scale"]:  # or 0.7 of 10 pixels would be 6 in some runtimes and 7 in others
        scale = np.nextafter(scale, np.float32(np.inf))
    _resize(g, _scaled(g.known), [1.0, 1.0, float(scale), float(scale)])


PARTS = (
    Part(
        "normalize-imagenet",
        "(x / 255 - mean) / std, for RGB or BGR",
        (
            choice("order", ("rgb", "bgr"), "the channels of the output"),
            choice("input_order", ("same", "rgb", "bgr"), "the channels of the input"),
            _LAYOUT,
            choice("input_layout", ("same", "nchw", "nhwc"), "the axes of the input"),
            numbers("mean", (0.485, 0.456, 0.406), "of red, green and blue", -1e6, 3),
            numbers("std", (0.229, 0.224, 0.225), "of red, green and blue", 1e-6, 3),
            number("white", 255.0, "the input's largest value", 1e-6, 1e6),
            BATCH,
            *_ANY_SIZE,
        ),
        lambda k: [
            Operand("image", _arranged(_input_layout(k), ("batch", 3, "height", "width")), pixels, PIXELS)
        ],
        _normalize,
        _normalized,
        forms=({}, {"layout": "nhwc"}),
    ),
    Part(
        "resize-by-scale",
        "resizes images of any batch and size by a factor",
        (number("scale", 2.0, "for height and width", 1e-3, 64), _MODE, _LAYOUT, BATCH, CHANNELS, *_ANY_SIZE),
        lambda k: [_image("image", k, "height", "width")],
        _resize_by_scale,
        _scaled,
        _RESIZE_FORMS,
    ),
    Part(
        "resize-to-size",
        "resizes images of any batch and size to one size",
        (
            size("height", 224, "of the output"),
            size("width", 224, "of the output"),
            _MODE,
            _LAYOUT,
            BATCH,
            CHANNELS,
            size("input_height", None, "of the input"),
            size("input_width", None, "of the input"),
        ),
        lambda k: [_image("image", k, "input_height", "input_width")],
        lambda g: _resize(g, _sized(g.known)),
        _sized,
        _RESIZE_FORMS,
    ),
)
