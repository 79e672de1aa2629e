"""Seeded inputs that a model runs on."""

import pytest

from tests.models import parse


@pytest.mark.parametrize(
    "graph",
    [
        "(seq(float[2]) x) => (float[n] y) { y = ConcatFromSequence <axis = 0> (x) }",
        "(optional(float[2]) x) => (float[2] y) { y = OptionalGetElement(x) }",
        """(map(string, float) x) => (float[1, 2] y) {
            y = ai.onnx.ml.DictVectorizer <string_vocabulary = ["a", "b"]> (x) }""",
        """(string[9] x) => (float[9, 2] y) {
            y = ai.onnx.ml.OneHotEncoder <cats_strings = ["p", "q"], zeros = 0> (x) }""",
    ],
    ids=["sequence", "optional", "map", "strings"],
)
def test_inputs_that_are_no_numeric_tensors(verify, graph):
    outcome = verify(parse(f"g {graph}", **{"ai.onnx.ml": 1}))
    assert (outcome.status, outcome.weak) == ("verified", False)
