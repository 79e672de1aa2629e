"""What a run may replace. Its outputs are checked before the work, and some get a checksum after it."""

import hashlib
import mmap
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Literal

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.files import keep_permissions
from onnxcov.base.sheets import CENSUS_COLUMNS, MANIFEST_COLUMNS, SHEET_SUFFIXES, SURVEY_COLUMNS, read_sheet

Syntax = Literal["yaml", "markup", "model"]
State = Literal["intact", "edited", "no checksum"]

_WORDS = b"onnxcov replaces this file only while it is unedited: "
_COMMENTS = {"yaml": b"# %b\n", "markup": b"\n<!-- %b -->\n"}
_COMMENT = re.compile(rb"(?:# |\n<!-- )%b([0-9a-f]{16})(?: -->)?\n?" % _WORDS)
# Protobuf takes fields in any order. The checksum is in the key, as keys must differ when a lowered model
# is lowered again.
_ENTRY = b"\x72\x29\x0a\x20onnxcov.written.%b\x12\x05lower"
_ENTRY_BYTES = len(_ENTRY % bytes(16))
_MOST_TEXT_BYTES = 256 << 20


def sealed(content: bytes, kind: Syntax) -> bytes:
    """Text with its checksum in a comment."""
    return content + _COMMENTS[kind] % (_WORDS + _checksum(content))


def _append_checksum(path: Path, kind: Syntax) -> None:
    if kind == "model":
        entry = _ENTRY % _checksum_of_start(path, path.stat().st_size)
        with path.open("ab") as file:
            file.write(entry)
    else:
        content = path.read_bytes()
        with path.open("ab") as file:
            file.write(sealed(content, kind)[len(content) :])


def _text_state(path: Path) -> State:
    with path.open("rb") as file:
        content = file.read(_MOST_TEXT_BYTES).replace(b"\r\n", b"\n")  # git may change the line ends
    if _WORDS not in content or not (found := _COMMENT.search(content)):
        return "no checksum"
    return "intact" if found[1] == _checksum(content[: found.start()] + content[found.end() :]) else "edited"


def _is_unchanged_model(path: Path) -> bool:
    if (size := path.stat().st_size - _ENTRY_BYTES) < 0:
        return False
    with path.open("rb") as file:
        file.seek(size)
        end = file.read()
    return end.startswith(_ENTRY.partition(b"%")[0]) and end == _ENTRY % _checksum_of_start(path, size)


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest()[:16].encode()


def _checksum_of_start(path: Path, size: int) -> bytes:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(min(size - file.tell(), 16 << 20)):
            digest.update(chunk)
    return digest.hexdigest()[:16].encode()


Kind = Literal[
    "result",
    "checklist",
    "chart",
    "profile",
    "model",
    "weights",
    "report",
    "history",
    "census",
    "counts",
    "folder",
]

_CHECKSUMMED: dict[Kind, Syntax] = {"checklist": "markup", "profile": "yaml", "model": "model"}
_HEAD_BYTES = 64 << 10
_PICTURE = re.compile(rb"\x89PNG|%PDF-")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_CENSUS, _PROFILE = "a census", "a profile"
_BY_NAME = {
    "a model": r".*\.(onnx|ort|onnxtxt|onnxtext|onnxjson|tar\.gz|tgz)",
    "a model's external data": r".*\.onnx[._]data",
    "test data": r".*(input|output)_\d+\.pb|.*\.npz|case\.json",
}
_BY_CONTENT = {
    _CENSUS: r"\ASQLite format 3\0",
    "a model": r'\A[<{]?\s*"?ir_?[vV]ersion"?\s*:|^ir_version:|^graph \{',
    "a Git LFS pointer": r"\Aversion https://git-lfs",
    "a history": r'\A\{\s*"format": \d+,\s*"runs":',
    _PROFILE: r"^(ops|operators):",
    "a manifest": r'^(models|mirrors):|\A\{\s*"(version|mirrors|models)":(?! \[\s*\{\s*"name": .*\s*"ops":)'
    r"|\A(#.*\n|\s)*+(- +)?((source|url|hf|path): |((https?://|hf:|zoo:)\S+|\S+\.onnx) *$)",
}
_RESULT_HEADERS = (
    "backend,model,covered,",
    "name,operators,date,title,",
    "| name | operators |",
    "model,status,size,",
)
"""Of `check`, `backends list` and `fetch`, which have such columns too."""
_SHEETS = (
    (_CENSUS, CENSUS_COLUMNS, "", ""),
    (_CENSUS, SURVEY_COLUMNS, "ops", "[A-Za-z]"),  # in a result, such a column holds a number
    ("a manifest", MANIFEST_COLUMNS, "source", r"[/:]|\.onnx"),
)
"""What a sheet is, by its columns and by what some cell of one of them holds."""
_COUNTS_HEADER = b"model,op,count,opset,family,group\n"


@dataclass(frozen=True)
class Output:
    path: Path
    option: str
    """What named it, for messages."""
    kind: Kind = "result"
    opening: bytes = b""
    """For a file of a report: a pattern that fits its start, as any release wrote it."""


@contextmanager
def guarded(outputs: Sequence[Output], inputs: Iterable[Path]) -> Iterator[None]:
    """Refuses to lose a file. After the block, what was written gets its checksum and old permissions."""
    outputs = [each for each in outputs if not (each.path.is_char_device() or each.path.is_fifo())]
    outputs += [
        Output(each.path.with_name(f"{each.path.name}.data"), each.option, "weights")
        for each in outputs
        if each.kind == "model"
    ]
    _refuse_clashes(outputs, list(inputs))
    for output in outputs:
        _refuse_loss(output)
    before = {each: _status(each.path) for each in outputs if each.kind in (*_CHECKSUMMED, "weights")}
    try:
        yield
    finally:
        for output, old in before.items():
            if (new := _status(output.path)) and not (old and os.path.samestat(old, new)):
                _finish(output, old)


def _finish(output: Output, old: os.stat_result | None) -> None:
    path = _real(output.path)
    if output.kind in _CHECKSUMMED:
        path.chmod((mode := path.stat().st_mode) | 0o200)
        _append_checksum(path, _CHECKSUMMED[output.kind])
        path.chmod(mode)
    if old:
        keep_permissions(path, old)


def _refuse_clashes(outputs: Sequence[Output], inputs: Sequence[Path]) -> None:
    files = [output for output in outputs if output.kind != "folder"]
    for output in files:
        if _status(output.path) and any(is_same_file(output.path, path) for path in inputs):
            raise OnnxcovError(
                f"the result would replace its own input {output.path}; give {output.option} another name"
            )
    real = {output: _real(output.path) for output in outputs}
    for one, other in permutations(outputs, 2):
        if one.kind != "folder" and real[other].is_relative_to(real[one]):
            raise OnnxcovError(
                f"{one.option} and {other.option} would both write {one.path}; give one another name"
            )


def _refuse_loss(output: Output) -> None:
    status = _status(output.path)
    if output.kind in ("folder", "history", "census") or not status or not status.st_size:
        return  # a history or a census is added to, and its reader refuses any other file
    try:
        loss = _loss(output, _real(output.path))
    except OSError as error:
        loss = f"a file that cannot be read ({cause_of(error)})"
    if loss:
        raise OnnxcovError(
            f"{output.option} would replace {output.path}, {loss}; "
            f"give {output.option} another name, or move or delete the file"
        )


def _loss(output: Output, path: Path) -> str:
    """What would be lost, in words; nothing if the file is no more than an earlier result."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if output.kind in ("model", "weights"):
        model = path if output.kind == "model" else output.path.with_suffix("")
        if model.is_file() and _is_unchanged_model(model):
            return ""
        if output.kind == "weights" or _content_kind(path, head):
            return "which is not known as an unchanged result of lower"
    if output.kind in ("result", "counts") and head.startswith(b"PK"):
        from onnxcov.base.workbooks import is_own_workbook

        return "" if is_own_workbook(path) else "which onnxcov did not write, or which was edited since"
    state = "no checksum" if _CONTROL.search(head) else _text_state(path)
    if state == "edited":
        return "which was edited since onnxcov wrote it"
    if output.kind == "report":
        start = head if _PICTURE.match(head) else head.replace(b"\r\n", b"\n")
        return "" if state == "intact" or re.match(output.opening, start) else "which no report wrote"
    if output.kind == "chart" and _PICTURE.match(head):
        return ""
    if output.kind == "model" or (output.kind == "counts" and head.startswith(_COUNTS_HEADER)):
        return ""
    named = (what for what, pattern in _BY_NAME.items() if re.fullmatch(pattern, path.name, re.IGNORECASE))
    held = next(named, "") or _content_kind(path, head)
    if output.kind == "profile" and held in ("", _PROFILE):
        return "" if state == "intact" else "which may have been written or edited by hand"
    if output.kind == "chart" and not held and b"<svg" not in head:
        return "which is no picture"
    return held and f"which is {held}"


def _content_kind(path: Path, head: bytes) -> str:
    """What a file holds, if that is something which runs read."""
    text = head.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    for what, pattern in _BY_CONTENT.items():
        if re.search(pattern, text, re.MULTILINE):
            return what
    # External data can have any name. The head may end inside a character.
    if _CONTROL.search(head) or "\ufffd" in (text[:-1] if len(head) == _HEAD_BYTES else text):
        return "not text, and may be a model or its data"
    if "\n" not in text and _is_named_by_a_model(path):
        return "a model's external data"
    if path.suffix.lower() in (*SHEET_SUFFIXES, ".list") and not text.startswith(_RESULT_HEADERS):
        for what, columns, column, pattern in _SHEETS:
            with suppress(OnnxcovError):
                rows = read_sheet(path, text, columns)
                if not column or any(re.search(pattern, row.text(column)) for row in rows):
                    return what
    return ""


def _is_named_by_a_model(path: Path) -> bool:
    """Weights can pass for a line of text: 0.7 as a float is `333?`."""
    for folder in path.parents[:2]:
        name = re.escape(os.fsencode(path.relative_to(folder).as_posix()))
        for model in filter(Path.is_file, folder.glob("*.onnx")):
            with suppress(OSError, ValueError), model.open("rb") as file:
                content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                if re.search(rb"(?s)\x08location\x12..?(\./)?" + name, content):
                    return True
    return False


def is_same_file(one: Path, other: Path) -> bool:
    """Whether both exist and are one file, however each is spelt or linked."""
    first, second = _status(one), _status(other)
    return bool(first and second and os.path.samestat(first, second))


def _real(path: Path) -> Path:
    """Also where a folder on the way does not exist yet, as in `new/../file`."""
    return Path(os.path.realpath(path))


def _status(path: Path) -> os.stat_result | None:
    """Of a plain file."""
    with suppress(OSError, ValueError):
        if (real := _real(path)).is_file():
            return real.stat()
    return None
