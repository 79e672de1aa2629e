"""Asking the installed ONNX Runtime whether it runs a use, and keeping its answers on disk.

The runtime has a process of its own. That is no `Pool`: questions come one at a time, also from a pool's
workers, which may start none.
"""

import atexit
import hashlib
import json
import os
import pickle
import platform
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.base.optional import import_onnxruntime
from onnxcov.base.scratch import cache_folder
from onnxcov.census.records import OMITTED, Use
from onnxcov.operators.types import ELEMENT_TYPES

COMMAND = (sys.executable, "-P", "-m", "onnxcov.coverage.trial_process")
MOST_LOST = 5
"""After so many crashes and hangs, the runtime is asked no more."""
_FORMAT = 2
"""Raise it when a trial may come out otherwise."""
_VALUES_MATTER = ("Pad", "Resize", "Upsample")
_LOCK = threading.Lock()


class Answer(NamedTuple):
    outcome: Literal["runs", "refused", "unknown", "lost"]
    """`lost`: the runtime crashed or hung."""
    reason: str = ""
    attribute: str = ""
    """One without which the node would run."""


def ask(use: Use) -> Answer:
    if not _can_be_built(use):
        return Answer("unknown")
    with _LOCK:
        return _trials(os.getpid()).answer(use)


def has_settings(use: Use) -> bool:
    """Whether it may have attributes beside its subgraphs and tensors."""
    return use.attributes is None or not all(_is_described(value) for _, value in use.attributes)


def cache_file() -> Path | None:
    """None for a user who has no home."""
    name = f"onnxruntime-{import_onnxruntime().__version__}-{platform.machine()}-{_FORMAT}.jsonl"
    return folder / name if (folder := cache_folder()) else None


class Trials:
    def __init__(self, path: Path | None, command: tuple[str, ...] = COMMAND) -> None:
        self._path, self._command = path, command
        self._answers = _read_answers(path) if path else {}
        self._process: subprocess.Popen[bytes] | None = None
        self._lost = 0

    def answer(self, use: Use) -> Answer:
        """A refusal may be due to the sizes, so it holds for them alone. Other answers hold for any."""
        general, exact = _keys(use)
        if known := self._answers.get(exact) or self._answers.get(general):
            return known
        answer = self._try(use)
        key = exact if answer.outcome == "refused" else general
        self._answers[key] = answer
        if self._path and answer.outcome != "lost":  # a busy machine may be the cause
            with suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("a", encoding="utf-8") as file:  # whole lines, so that runs can share it
                    file.write(json.dumps([key, *answer]) + "\n")
        return answer

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError), process:  # closes the pipes and waits
                pass

    def _try(self, use: Use) -> Answer:
        if self._lost < MOST_LOST:
            with suppress(OSError, ValueError):
                process = self._process = self._process or self._start()
                assert process.stdin and process.stdout
                pickle.dump(use, process.stdin)
                process.stdin.flush()
                return Answer(*json.loads(process.stdout.readline()))
            self._lost += 1
            self.close()
        return Answer("lost")

    def _start(self) -> "subprocess.Popen[bytes]":
        folders = os.pathsep.join(
            filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")])
        )
        return subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": folders, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        )


@cache
def _trials(_process_id: int) -> Trials:
    """A forked worker must not share its parent's pipes."""
    trials = Trials(cache_file())
    atexit.register(trials.close)
    return trials


def _can_be_built(use: Use) -> bool:
    if use.opset is None or not use.inputs or use.outputs is None or use.attributes is None:
        return False
    is_described = any(_is_described(value) for _, value in use.attributes)
    return not is_described and all(name == OMITTED or name in ELEMENT_TYPES for name in use.inputs)


def _is_described(value: object) -> bool:
    """The census holds `<graph>` or `<float tensor>` in its place."""
    return isinstance(value, str) and value.startswith("<")


def _keys(use: Use) -> tuple[str, str]:
    values = use.values if use.op in _VALUES_MATTER else None
    outputs = [name == OMITTED for name in use.outputs or ()]
    general = (use.op, use.opset, use.inputs, outputs, use.attributes, use.ranks, values)
    return _digest(general), _digest((general, use.sizes, use.values))


def _digest(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]


def _read_answers(path: Path) -> dict[str, Answer]:
    """What is damaged is asked again."""
    answers = {}
    with suppress(OnnxcovError):
        for line in read_text(path, 64 << 20).splitlines():
            with suppress(ValueError, RecursionError):
                match json.loads(line):
                    case [str(key), "runs" | "refused" | "unknown" as outcome, str(reason), str(attribute)]:
                        answers[key] = Answer(outcome, reason, attribute)
    return answers
