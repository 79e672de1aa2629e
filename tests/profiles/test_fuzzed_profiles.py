"""What fuzzing found in the reader and the writer of profiles."""

from pathlib import Path

import pytest

from onnxcov.base.errors import OnnxcovError
from onnxcov.profiles.reader import parse_profile
from onnxcov.render.backends import render_profile


def test_json_keeps_the_domain_of_a_name_that_could_mean_something_else():
    profile = parse_profile(Path("p.yaml"), "[ai.onnx.FusedConv, ai.onnx.note]")
    assert set(parse_profile(Path("p.json"), render_profile(profile, "json")).ops) == {"FusedConv", "note"}


@pytest.mark.parametrize("form", ["- Abs: {ranks: %s, variants: %s}", "ranks: %s\nops: [Abs: %s]"])
def test_shared_limits_count_for_each_variant(form):
    with pytest.raises(OnnxcovError, match="limit of 250,000 values"):
        parse_profile(Path("p.yaml"), form % ([1] * 600, [{}] * 600))


def test_version_zero_is_written():
    profile = parse_profile(Path("p.yaml"), "- Abs: {versions: 0, opsets: 0}")
    assert parse_profile(Path("p.yaml"), render_profile(profile, "yaml")).ops == profile.ops


def test_an_operator_that_is_said_not_to_be_fused_reads_back():
    profile = parse_profile(Path("p.yaml"), "front_end: {fuses: [Gelu, Pad: 'no']}\nops: [Abs]")
    assert not profile.front_end.fuses
    assert parse_profile(Path("p.yaml"), render_profile(profile, "yaml")).front_end == profile.front_end


def test_two_bounds_on_one_axis_are_refused_as_writing_would_lose_one():
    with pytest.raises(OnnxcovError, match=r"data\[0\] is given twice"):
        parse_profile(Path("p.yaml"), "- Conv: {sizes: {batch: 1-4, 0: {multiple_of: 2}}}")
