"""What fuzzing found in reading and showing text."""

from onnxcov.base.files import read_text
from onnxcov.base.privacy import typed_without_secrets


def test_a_high_limit_costs_a_small_file_no_memory(tmp_path):
    (path := tmp_path / "small").write_text("a")
    assert read_text(path, 1 << 50) == "a"


def test_runs_of_marks_are_searched_in_one_pass():
    for run in (":" * 1_000_000, "?" * 1_000_000):
        assert typed_without_secrets(run) == run
