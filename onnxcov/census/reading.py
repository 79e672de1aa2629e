"""Reading one file's uses. This runs in a worker process, and imports onnx."""

from pathlib import Path
from typing import BinaryIO, NamedTuple

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.census.records import Reading
from onnxcov.census.uses import count_uses
from onnxcov.graph.formats import HEAD_BYTES, MAX_TEXT_BYTES, parse_text, refuse_impostor, text_format
from onnxcov.graph.reader import read_structure
from onnxcov.sources.archives import is_archive, open_archive
from onnxcov.sources.files import ModelFile

_GZIP_MAGIC = b"\x1f\x8b"


class Job(NamedTuple):
    file: ModelFile
    infer: bool = True


def read_file(job: Job) -> list[Reading]:
    """One reading for a model; for an archive, one for each model in it."""
    with Path(job.file.location).open("rb", buffering=0) as file:
        size = file.seek(0, 2)
        file.seek(0)
        if is_archive(job.file.name):
            return _read_archive(file, size, job.infer)
        format_name = text_format(job.file.name)
        model = (
            parse_text(file.read(min(size, MAX_TEXT_BYTES + 1)), format_name)
            if format_name
            else read_structure(file, size)
        )
    return [Reading("", size, count_uses(model, infer=job.infer))]


def _read_archive(file: BinaryIO, size: int, infer: bool) -> list[Reading]:
    if not (head := file.read(HEAD_BYTES)).startswith(_GZIP_MAGIC):
        refuse_impostor(head)
    file.seek(0)
    readings = {}  # as in tar, a later entry of the same name wins
    with open_archive(file, size) as members:
        for name, member_size, member in members:
            if name.lower().endswith(".onnx"):
                try:
                    uses = count_uses(read_structure(member, member_size), infer=infer)
                    readings[name] = Reading(name, member_size, uses)
                except ModelError as error:
                    readings[name] = Reading(name, member_size, problem=cause_of(error))
    return list(readings.values()) or [Reading(problem="an archive with no .onnx file in it")]
