"""The installed ONNX Runtime, asked about each use."""

import sys

import pytest

from onnxcov.base.optional import is_installed
from onnxcov.census.uses import count_uses
from onnxcov.coverage.support import judge
from onnxcov.coverage.trials import MOST_LOST, Trials
from onnxcov.profiles.loading import resolve_backend
from tests.models import parse

pytestmark = pytest.mark.skipif(not is_installed("onnxruntime"), reason="needs onnxruntime")

CONV = 'g (float[{0}] x, float[1,1,3,3] w) => (float[{0}] y) {{ y = Conv<auto_pad="SAME_UPPER"{1}>(x, w) }}'
DEAD = (sys.executable, "-c", "raise SystemExit(1)")


def use_of(graph):
    [found] = count_uses(parse(graph, 17))
    return found.use


def conv(sizes="1,1,7,7", dilated=False):
    return use_of(CONV.format(sizes, ", dilations=[2,2]" * dilated))


@pytest.mark.parametrize("backend", ["onnxruntime", "ort-cpu"])
@pytest.mark.parametrize("sizes", ["1,1,7,7", "N,1,H,W"])
def test_a_refusal_that_shows_only_when_the_node_runs(backend, sizes):
    profile = resolve_backend(backend)
    assert not judge(profile, conv(sizes)).blockers
    assert [blocker.reason for blocker in judge(profile, conv(sizes, dilated=True)).blockers] == ["attribute"]


def test_a_refusal_at_loading_names_its_attribute():
    inputs = "float[2,5,3] x, float[1,16,3] w, float[1,16,4] r"
    use = use_of(f"g ({inputs}) => (float[2,5,1,4] y) {{ y = LSTM<hidden_size=4, layout=1>(x, w, r) }}")
    assert [b.unit.name for b in judge(resolve_backend("onnxruntime"), use).blockers] == ["LSTM layout=1"]


def test_sizes_that_were_guessed_too_small_block_nothing():
    graph = 'g (float[N] x) => (float[M] y) <int64[2] p = {900, 900}> { y = Pad<mode="reflect">(x, p) }'
    verdict = judge(resolve_backend("onnxruntime"), use_of(graph))
    assert not verdict.blockers and [kind.name for kind in verdict.unchecked] == ["attribute"]


def test_answers_are_kept_and_serve_other_sizes(tmp_path):
    (path := tmp_path / "answers").write_text('[1, 2]\n{"cut off\n')
    first = Trials(path)
    answers = [first.answer(conv()), first.answer(conv(dilated=True))]
    first.close()
    again = Trials(path, DEAD)
    assert [answer.outcome for answer in answers] == ["runs", "refused"]
    assert [again.answer(conv("2,1,9,9")), again.answer(conv(dilated=True))] == answers


def test_an_unwritable_cache_is_no_error(tmp_path):
    (tmp_path / "file").touch()
    trials = Trials(
        tmp_path / "file/answers", (sys.executable, "-c", "print('[\"runs\"]', flush=True); input()")
    )
    assert trials.answer(conv()).outcome == "runs"
    trials.close()


def test_a_runtime_that_keeps_crashing_is_given_up(tmp_path):
    starts = tmp_path / "starts"
    script = f"import os; print(file=open({str(starts)!r}, 'a'), flush=True); os._exit(1)"
    trials = Trials(tmp_path / "answers", (sys.executable, "-c", script))
    assert {trials.answer(conv()._replace(opset=n)).outcome for n in range(11, 20)} == {"lost"}
    assert len(starts.read_text()) == MOST_LOST and not (tmp_path / "answers").exists()


def test_a_hang_ends_the_trial():
    script = (
        "import time, onnxcov.coverage.trial_process as p; p.TRIAL_SECONDS = 0.1;"
        "p.try_use = lambda *_: time.sleep(600); p.serve()"
    )
    assert Trials(None, (sys.executable, "-c", script)).answer(conv()).outcome == "lost"
