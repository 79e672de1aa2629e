"""The sequence operators that onnx has no node case for, against ONNX Runtime."""

import pytest

from onnxcov.executor.interpreter import Executor
from tests.executor.running import assert_same, floats, run_on_runtime
from tests.models import parse


@pytest.mark.parametrize("new_axis", [0, 1])
@pytest.mark.parametrize("position", ["", ", first", ", before_last"])
def test_erase_and_concatenate(new_axis, position):
    model = parse(
        f"""g (float[2, 3] x) => (float[] y) <int64 first = {{0}}, int64 before_last = {{-2}}> {{
            a = Neg(x)  b = Exp(x)
            all = SequenceConstruct(x, a, b)
            rest = SequenceErase(all{position})
            y = ConcatFromSequence <axis = -1, new_axis = {new_axis}> (rest)
        }}""",
        opset=11,
    )
    feeds = {"x": floats(2, 3)}
    assert_same(list(Executor(model).run(feeds).values()), run_on_runtime(model, feeds), rtol=1e-6)
