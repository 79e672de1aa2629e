import numpy as np
import pytest

from tests.parts.running import OPSETS, assert_gives, built, drawn

MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
RGB = drawn(2, 10, 14, 3, high=255).round()
NORMALIZED = (RGB / 255 - MEAN) / STD


def nchw(images):
    return np.transpose(images, (0, 3, 1, 2))


@pytest.mark.parametrize(
    ("options", "image", "expected"),
    [
        ({}, nchw(RGB), nchw(NORMALIZED)),
        ({"order": "bgr"}, nchw(RGB[..., ::-1]), nchw(NORMALIZED[..., ::-1])),
        ({"input_order": "bgr", "input_layout": "nhwc", "dtype": "uint8"}, RGB[..., ::-1], nchw(NORMALIZED)),
        ({"layout": "nhwc", "order": "bgr", "input_order": "rgb"}, RGB, NORMALIZED[..., ::-1]),
        ({"white": 1, "mean": (0.5, 0.5, 0.5), "std": (1, 2, 4)}, nchw(RGB), nchw((RGB - 0.5) / [1, 2, 4])),
    ],
)
def test_normalize(options, image, expected):
    assert_gives(built("normalize-imagenet", **options), [image], expected)


def resized(images, size, mode):
    cv2 = pytest.importorskip("cv2")
    return np.stack(
        [cv2.resize(i, size, interpolation=getattr(cv2, f"INTER_{mode.upper()}")) for i in images]
    )


@pytest.mark.parametrize("opset", OPSETS)
@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic"])
def test_resize_to_size_takes_any_batch(mode, opset):
    model = built("resize-to-size", opset, height=7, width=19, mode=mode)
    for images in (RGB, RGB[:1, :8]):
        assert_gives(model, [nchw(images)], nchw(resized(images, (19, 7), mode)), atol=1e-3)


@pytest.mark.parametrize(("scale", "size"), [(2, (28, 20)), (0.5, (7, 5)), (1.5, (21, 15))])
def test_resize_by_scale(scale, size):
    model = built("resize-by-scale", 11, scale=scale, layout="nhwc")
    assert_gives(model, [RGB], resized(RGB, size, "linear"), atol=1e-3)


def test_a_scale_that_float32_rounds_down_loses_no_row():
    model = built("resize-by-scale", shape=(1, 3, 10, 10), scale=0.7)
    assert_gives(model, [np.ones((1, 3, 10, 10))], np.ones((1, 3, 7, 7)))
