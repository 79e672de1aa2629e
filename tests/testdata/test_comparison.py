import numpy as np
import pytest

from onnxcov.testdata.comparison import (
    TOLERANCES,
    Tolerance,
    beyond_rounding,
    difference,
    outputs_difference,
    rtol_and_atol,
    weakness,
)

RAMP = np.linspace(1, 2, 20)


@pytest.mark.parametrize("name", ["float64", "float32", "float16"])
def test_tolerances_follow_the_type(name):
    assert not difference((RAMP * (1 + TOLERANCES[name].relative / 2)).astype(name), RAMP.astype(name))
    assert difference((RAMP * (1 + TOLERANCES[name].relative * 4)).astype(name), RAMP.astype(name))


def test_small_values_are_held_to_their_own_size():
    assert difference(np.float32([1e-5, 2e-5]), np.float32([2e-5, 1e-5]))


def test_a_mask_or_an_infinity_widens_nothing():
    for large in (np.finfo(np.float32).min, -np.inf):
        assert difference(np.float32([large, 1.01]), np.float32([large, 1]))


def test_nan_and_infinity_equal_only_themselves():
    odd = np.float32([np.nan, np.inf, -np.inf, 1])
    assert not difference(odd, odd.copy())
    for shift in (1, 2, 3):
        assert difference(np.roll(odd, shift), odd).startswith("4 of 4 values differ")


def test_types_shapes_and_integers_must_be_equal():
    assert difference(np.float64([1]), np.float32([1])) == "float64[1] instead of float32[1]"
    assert difference(np.float32([[1]]), np.float32([1])) == "float32[1, 1] instead of float32[1]"
    assert difference(np.int64([7, 2**60 + 1]), np.int64([7, 2**60])).startswith(
        "1 of 2 values differ, first at [1]"
    )


def test_few_quantised_values_may_be_one_step_off():
    steps, stepped = np.arange(20, dtype=np.uint8), Tolerance(step=1)
    assert not difference(steps + (steps < 2), steps, stepped)
    assert difference(steps + (steps < 3), steps, stepped)
    assert difference(steps + np.uint8(2) * (steps < 1), steps, stepped)


def test_sequences_and_maps_are_compared_item_by_item():
    assert difference([{"a": 1.0}, {"a": 2.0}], [{"a": 1.0}, {"a": 3.0}]).startswith("item 1: ")
    assert "the key 'a'" in difference({"a": 1.0}, {"b": 1.0})


def test_one_telling_output_is_enough():
    assert weakness([np.ones(3), np.full(2, np.nan)]) == "the outputs are all NaN or all equal"
    assert weakness([np.ones(3), RAMP]) == ""


def test_terms_that_cancel_keep_their_rounding():
    ours, theirs = np.float32([0.010005]), np.float32([0.01])
    assert beyond_rounding(ours, theirs, Tolerance())
    assert not beyond_rounding(ours, theirs, Tolerance(), [np.float32([50, -49.99])])


@pytest.mark.parametrize(
    "expected",
    [np.float32([1e3, 1e-3, 2e-3, 1e-3]), np.float16([1, 2, 3, 4]), np.int8([5, 6, 7, 8]), np.int64([10**6])],
)
def test_other_runners_pass_nothing_that_verify_rejects(expected):
    tolerance = Tolerance(step=float(expected.dtype == np.int8))
    rtol, atol = rtol_and_atol([(expected, tolerance), (np.float32([1e6]), Tolerance())])
    for error in np.logspace(-8, 1, 200):
        actual = (expected + error).astype(expected.dtype)
        if outputs_difference({"y": actual}, {"y": expected}, lambda _name: tolerance):
            assert not np.allclose(actual.astype(float), expected.astype(float), rtol, atol)
