"""A program as a runtime. docs/conform.md states the protocol."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.optional import switch_off_telemetry
from onnxcov.base.privacy import public_text
from onnxcov.base.workers import ending
from onnxcov.executor.values import Value
from onnxcov.runtimes.interface import Crash, Refusal, Runtime
from onnxcov.runtimes.targets import Target
from onnxcov.testcases.contents import Contents, Data
from onnxcov.testdata.files import DataError, read_data_set

UNSUPPORTED_EXIT_CODE = 77
"""As automake's tests say that they are skipped."""

_PLACES = ("model", "inputs", "outputs")
_PLACEHOLDER = re.compile(r"\{(model|inputs|outputs)\}")
_ANSWER = re.compile(rb"result: *(ok|unsupported|error)\b:?(.*)")
_LONGEST_LINE = 1 << 16
_PANICS = (101, *range(129, 160))  # Rust's, and a shell's report of a signal


def open_command(target: Target, scratch: Path) -> Runtime:
    switch_off_telemetry()
    program = _Program(target, Path(tempfile.mkdtemp(dir=scratch)))
    if not program.once_per_case:
        program.start()
    return Runtime(program.run)


class _Program:
    def __init__(self, target: Target, folder: Path) -> None:
        self.words, self.outputs = target.words, folder / "outputs"
        self.secrets = target.secrets
        self.once_per_case = any(map(_PLACEHOLDER.search, target.words))
        self.log = None if target.show_output else (folder / "log").open("ab+", buffering=0)
        self.process: subprocess.Popen[bytes] | None = None
        self.has_answered = False
        self.outputs.mkdir()

    def start(self) -> "subprocess.Popen[bytes]":
        try:
            self.process = subprocess.Popen(
                self.words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log
            )
        except OSError as error:
            raise OnnxcovError(f"cannot run {self.words[0]}: {cause_of(error)}") from None
        self.has_answered = False
        return self.process

    def run(self, contents: Contents, data: Data) -> list[Value]:
        for stale in self.outputs.glob("output_*.pb"):
            stale.unlink()
        if self.log:
            self.log.truncate(0)
        paths = [str(Path(path).absolute()) for path in (contents.file, data.folder, self.outputs)]
        (self._run_once if self.once_per_case else self._ask)(paths)
        graph = contents.model.graph
        try:
            written = read_data_set(self.outputs, graph).outputs
        except DataError as error:
            raise Refusal(str(error), lacking=False) from None
        if missing := [index for index, info in enumerate(graph.output) if info.name not in written]:
            raise Refusal(f"it wrote no output_{missing[0]}.pb", lacking=False)
        return [written[info.name] for info in graph.output]

    def _run_once(self, paths: Sequence[str]) -> None:
        words = [_PLACEHOLDER.sub(lambda found: paths[_PLACES.index(found[1])], word) for word in self.words]
        code = subprocess.call(words, stdin=subprocess.DEVNULL, stdout=self.log or 2, stderr=self.log)
        if code < 0 or code in _PANICS:
            raise Crash(self._with_last_words(ending(code)))
        if code:
            raise Refusal(self._with_last_words(ending(code)), code == UNSUPPORTED_EXIT_CODE)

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
                raise Refusal(words or answer[1].decode(), answer[1] == b"unsupported")
            if not self.log:
                with open(2, "wb", closefd=False) as shown:
                    shown.write(line)
        self.process = None
        if (code := process.wait()) == 0 and self.has_answered:  # it may leave between cases
            self._ask(paths)
        else:
            raise Crash(self._with_last_words(ending(code) + ("" if code else " and no `result:` line")))

    def _with_last_words(self, words: str) -> str:
        if not self.log:
            return words
        self.log.seek(max(0, self.log.seek(0, 2) - 2000))
        last = self._public(self.log.read(2000))[-200:]
        return f"{words}: {last}" if last else words

    def _public(self, said: bytes) -> str:
        """Before it is cut short, as half a secret would not be recognised."""
        return " ".join(public_text(said.decode(errors="replace"), self.secrets).split())
