import subprocess
import sys
import tempfile

import pytest

from onnxcov.base.scratch import scratch_folder

KILLED = """
import os
from onnxcov.base.scratch import scratch_folder
with scratch_folder() as folder:
    (folder / "model.onnx").touch()
    os._exit(1)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs file locks")
def test_a_killed_runs_folder_is_removed_but_no_living_ones_and_none_of_the_users(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    (users := tmp_path / "onnxcov-notes").mkdir()
    with scratch_folder() as living:
        subprocess.run([sys.executable, "-c", KILLED])
        assert len(list(tmp_path.glob("*/model.onnx"))) == 1
        with scratch_folder() as new:
            assert set(tmp_path.iterdir()) == {users, living, new}
    assert list(tmp_path.iterdir()) == [users]
