"""Resizing, sampling and the operators on boxes against ONNX Runtime."""

from itertools import product

import numpy as np
import pytest

from onnxcov.executor.errors import TooLargeError
from tests.executor.running import agrees_with_runtime, assert_same, floats, run_op, versions, whole

IMAGE = floats(2, 2, 7, 6)
NOTHING = np.float32([])
SCALES = [np.float32([1, 1, *pair]) for pair in ((2, 3), (0.6, 0.5), (1.7, 0.4), (1, 2))]
SIZES = [np.int64([2, 2, *pair]) for pair in ((11, 4), (1, 13), (7, 9))]
TRANSFORMS = ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"]
REGIONS = np.float32([[0, 0, 5, 6], [1.2, 2.5, 3.1, 2.9], [-2, -3, 9, 4]])


@pytest.mark.parametrize("opset", versions("Resize", since=11))
@pytest.mark.parametrize(("mode", "transform"), list(product(["nearest", "linear", "cubic"], TRANSFORMS)))
def test_resize(opset, mode, transform):
    attributes = {"opset": opset, "mode": mode, "coordinate_transformation_mode": transform}
    for scales in SCALES:
        assert agrees_with_runtime("Resize", IMAGE, NOTHING, scales, **attributes)
    no_scales = NOTHING if opset == 11 else None
    for sizes in SIZES:
        assert agrees_with_runtime("Resize", IMAGE, NOTHING, no_scales, sizes, **attributes)


@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
def test_the_nearest_cell(rounding):
    for transform, scales in product([*TRANSFORMS, "tf_half_pixel_for_nn"], SCALES):
        attributes = {"nearest_mode": rounding, "coordinate_transformation_mode": transform}
        assert agrees_with_runtime("Resize", IMAGE, NOTHING, scales, opset=11, **attributes)


@pytest.mark.parametrize(
    "attributes",
    [
        {"mode": "linear", "antialias": 1},
        {"mode": "cubic", "antialias": 1, "exclude_outside": 1},
        {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1},
        {"mode": "linear", "keep_aspect_ratio_policy": "not_larger"},
        {"mode": "linear", "keep_aspect_ratio_policy": "not_smaller"},
        {"mode": "linear", "coordinate_transformation_mode": "half_pixel_symmetric"},
    ],
    ids=str,
)
def test_the_later_attributes_of_resize(attributes):
    assert agrees_with_runtime("Resize", IMAGE, None, None, np.int64([4, 3]), axes=[2, 3], **attributes)


def test_crop_and_resize():
    roi = np.float32([0, 0, 0.2, -0.1, 1, 1, 1.2, 0.7])
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    for mode in ("nearest", "linear"):
        assert agrees_with_runtime("Resize", IMAGE, roi, NOTHING, SIZES[0], opset=11, mode=mode, **crop)


def test_resize_of_pixels():
    assert agrees_with_runtime(
        "Resize", whole(np.uint8, 1, 2, 4, 4), None, np.float32([1, 1, 2, 2]), mode="linear"
    )


def test_resize_refuses_a_size_too_large_to_allocate():
    with pytest.raises(TooLargeError):
        run_op("Resize", IMAGE, None, np.float32([1, 1, 1e6, 1e6]))


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_the_forerunners_of_resize(mode):
    for scales in SCALES:
        assert agrees_with_runtime("Resize", IMAGE, scales, opset=10, mode=mode)
    assert agrees_with_runtime("Upsample", IMAGE, np.float32([1, 1, 1.5, 3]), opset=9, mode=mode)
    assert agrees_with_runtime("Upsample", IMAGE, opset=7, mode=mode, scales=[1.0, 1.0, 1.5, 3.0])
    first = run_op("Upsample", IMAGE, opset=1, mode=mode, height_scale=2.0, width_scale=3.0)
    assert_same(first, run_op("Upsample", IMAGE, SCALES[0], opset=9, mode=mode))


@pytest.mark.parametrize(("opset", "prefix"), [(16, "bi"), (20, "")])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
def test_grid_sample(opset, prefix, padding_mode):
    for mode, corners in product(["nearest", f"{prefix}linear", f"{prefix}cubic"], (0, 1)):
        attributes = {"mode": mode, "padding_mode": padding_mode, "align_corners": corners}
        assert agrees_with_runtime("GridSample", IMAGE, floats(2, 5, 4, 2), opset=opset, **attributes)


@pytest.mark.parametrize("opset", [10, 11])
@pytest.mark.parametrize("center_point_box", [0, 1])
def test_non_max_suppression(opset, center_point_box):
    limits = np.int64([6]), np.float32([0.2]), np.float32([-0.5])
    for given in range(4):
        inputs = np.abs(floats(2, 30, 4)), floats(2, 3, 30), *limits[:given]
        assert agrees_with_runtime(
            "NonMaxSuppression", *inputs, opset=opset, center_point_box=center_point_box
        )


@pytest.mark.parametrize("opset", [10, 16])
@pytest.mark.parametrize(("mode", "sampling_ratio"), [("avg", 0), ("avg", 2), ("max", 1)])
def test_roi_align(opset, mode, sampling_ratio):
    bins = {"output_height": 3, "output_width": 2, "spatial_scale": 0.8, "sampling_ratio": sampling_ratio}
    assert agrees_with_runtime(
        "RoiAlign", IMAGE, REGIONS, np.int64([1, 0, 1]), opset=opset, mode=mode, **bins
    )


def test_max_roi_pool():
    rois = np.hstack([np.float32([[1], [0], [1]]), REGIONS])
    assert agrees_with_runtime("MaxRoiPool", IMAGE, rois, opset=7, pooled_shape=[3, 2], spatial_scale=0.8)
