"""A program as a runtime. docs/conform.md states the protocol."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.privacy import public_text
from onnxcov.base.workers import ending
from onnxcov.executor.values import Value
from onnxcov.runtimes.interface import (
    Feeds,
    ModelSource,
    NotSupported,
    Run,
    RunCrashed,
    RunFailed,
    Runtime,
)
from onnxcov.testdata.files import DataError, StoredInputs, encode_values, read_data_set, write_files

UNSUPPORTED_EXIT_CODE = 77
"""As automake's tests say that they are skipped."""

_PLACES = ("model", "inputs", "outputs")
_PLACEHOLDER = re.compile(r"\{(model|inputs|outputs)\}")
_ANSWER = re.compile(rb"result: *(ok|unsupported|error)\b:?(.*)")
_LONGEST_LINE = 1 << 16
_PANICS = (101, *range(129, 160))  # Rust's, and a shell's report of a signal


class Program(Runtime):
    def open(self) -> None:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        self.words, self.inputs, self.outputs = self.target.words, folder / "inputs", folder / "outputs"
        self.once_per_case = any(map(_PLACEHOLDER.search, self.words))
        self.log = None if self.target.show_output else (folder / "log").open("ab+", buffering=0)
        self.process: subprocess.Popen[bytes] | None = None
        self.outputs.mkdir()
        if not self.once_per_case:
            self.start()

    def prepare(self, model: ModelSource) -> Run:
        return partial(self._run, model)

    def start(self) -> "subprocess.Popen[bytes]":
        try:
            self.process = subprocess.Popen(
                self.words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log
            )
        except OSError as error:
            raise OnnxcovError(f"cannot run {self.words[0]}: {cause_of(error)}") from None
        self.has_answered = False
        return self.process

    def _run(self, model: ModelSource, feeds: Feeds) -> list[Value]:
        for stale in self.outputs.glob("output_*.pb"):
            stale.unlink()
        if self.log:
            self.log.truncate(0)
        graph = model.proto.graph
        if not isinstance(feeds, StoredInputs):
            shutil.rmtree(self.inputs, ignore_errors=True)
            write_files(self.inputs, encode_values("input", graph.input, feeds))
        inputs = feeds.folder if isinstance(feeds, StoredInputs) else self.inputs
        paths = [str(Path(path).absolute()) for path in (model.path, inputs, self.outputs)]
        (self._run_once if self.once_per_case else self._ask)(paths)
        try:
            written = read_data_set(self.outputs, graph).outputs
        except DataError as error:
            raise RunFailed(str(error)) from None
        if missing := [index for index, info in enumerate(graph.output) if info.name not in written]:
            raise RunFailed(f"it wrote no output_{missing[0]}.pb")
        return [written[info.name] for info in graph.output]

    def _run_once(self, paths: Sequence[str]) -> None:
        words = [_PLACEHOLDER.sub(lambda found: paths[_PLACES.index(found[1])], word) for word in self.words]
        code = subprocess.call(words, stdin=subprocess.DEVNULL, stdout=self.log or 2, stderr=self.log)
        if code < 0 or code in _PANICS:
            raise RunCrashed(self._with_last_words(ending(code)))
        if code:
            raise (NotSupported if code == UNSUPPORTED_EXIT_CODE else RunFailed)(
                self._with_last_words(ending(code))
            )

    def _ask(self, paths: Sequence[str]) -> None:
        if any(mark in path for path in paths for mark in "\t\r\n"):
            raise DataError("its path holds a tab or a line break, which the protocol cannot carry")
        process = self.process or self.start()
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError):  # a dead program shows at the next read
            process.stdin.write("\t".join(paths).encode(errors="surrogateescape") + b"\n")
            process.stdin.flush()
        while line := process.stdout.readline(_LONGEST_LINE):
            if answer := _ANSWER.match(line):
                self.has_answered = True
                if answer[1] == b"ok":
                    return
                words = self._public(answer[2])[:300]
                raise (NotSupported if answer[1] == b"unsupported" else RunFailed)(
                    words or answer[1].decode()
                )
            if not self.log:
                with open(2, "wb", closefd=False) as shown:
                    shown.write(line)
        self.process = None
        if (code := process.wait()) == 0 and self.has_answered:  # it may leave between cases
            self._ask(paths)
        else:
            raise RunCrashed(self._with_last_words(ending(code) + ("" if code else " and no `result:` line")))

    def _with_last_words(self, words: str) -> str:
        if not self.log:
            return words
        self.log.seek(max(0, self.log.seek(0, 2) - 2000))
        last = self._public(self.log.read(2000))[-200:]
        return f"{words}: {last}" if last else words

    def _public(self, said: bytes) -> str:
        """Before it is cut short, as half a secret would not be recognised."""
        return " ".join(public_text(said.decode(errors="replace"), self.target.secrets).split())
