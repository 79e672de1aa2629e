"""Reading one file's uses. This runs in a worker process, and imports onnx."""

from pathlib import Path
from typing import NamedTuple

from onnx import ModelProto

from onnxcov.base.errors import ModelError, cause_of
from onnxcov.census.freshness import stamp_of
from onnxcov.census.records import Dims, ExternalData, ScanEntry
from onnxcov.census.uses import count_uses
from onnxcov.graph.dimensions import input_sizes
from onnxcov.graph.formats import HEAD_BYTES, MAX_TEXT_BYTES, parse_text, refuse_non_model, text_format
from onnxcov.graph.nodes_only import read_nodes
from onnxcov.graph.reader import Seekable, read_structure
from onnxcov.graph.walker import external_files
from onnxcov.sources.archives import is_archive, open_archive
from onnxcov.sources.records import Access, ModelFile, RemoteFile

_GZIP_MAGIC = b"\x1f\x8b"


class Job(NamedTuple):
    file: ModelFile
    infer: bool = True
    access: Access = Access()
    dims: Dims = ()


class Traffic(NamedTuple):
    requests: int = 0
    received: int = 0


def read_file(job: Job) -> tuple[list[ScanEntry], Traffic]:
    """One entry for a model; for an archive, one for each model in it."""
    if job.file.remote:
        return _read_remote(job, job.file.remote)
    with Path(job.file.location).open("rb", buffering=0) as file:
        size = file.seek(0, 2)
        file.seek(0)
        return _read_open(file, size, job, typed=True), Traffic()


def _read_remote(job: Job, remote: RemoteFile) -> tuple[list[ScanEntry], Traffic]:
    from onnxcov.sources.ranged import read_remote, shared_client

    client = shared_client(job.access)
    requests, received = client.requests, client.received
    try:
        found = read_remote(client, remote, lambda file: _read_open(file, file.size, job, job.access.deep))
    except ModelError as error:
        found = [ScanEntry(problem=cause_of(error))]
    return found, Traffic(client.requests - requests, client.received - received)


def _read_open(file: Seekable, size: int, job: Job, typed: bool) -> list[ScanEntry]:
    if is_archive(job.file.name):  # compressed, so there is nothing to skip
        return _read_archive(file, size, job)
    if format_name := text_format(job.file.name):
        model = parse_text(file.read(min(size, MAX_TEXT_BYTES + 1)), format_name)
    else:
        model = read_structure(file, size) if typed else read_nodes(file, size)
    external = () if job.file.remote else _external_data(model, Path(job.file.location).parent)
    return [_entry(model, job, typed)._replace(size=size, external=external)]


def _entry(model: ModelProto, job: Job, typed: bool = True) -> ScanEntry:
    sizes = input_sizes(model.graph, dict(job.dims))
    uses = count_uses(model, infer=job.infer, typed=typed, sizes=sizes)
    dims = tuple(sizes.dims.items()) if typed else ()
    return ScanEntry(occurrences=uses, detail="full" if typed else "nodes", dims=dims)


def _external_data(model: ModelProto, folder: Path) -> ExternalData:
    return tuple((name, stamp_of(folder / name)) for name in external_files(model))


def _read_archive(file: Seekable, size: int, job: Job) -> list[ScanEntry]:
    if not (head := file.read(HEAD_BYTES)).startswith(_GZIP_MAGIC):
        refuse_non_model(head)
    file.seek(0)
    entries = {}  # as in tar, a later entry of the same name wins
    with open_archive(file, size) as members:
        for name, member_size, member in members:
            if name.lower().endswith(".onnx"):
                try:
                    entry = _entry(read_structure(member, member_size), job)
                    entries[name] = entry._replace(member=name, size=member_size)
                except ModelError as error:
                    entries[name] = ScanEntry(name, member_size, problem=cause_of(error))
    return list(entries.values()) or [ScanEntry(problem="an archive with no .onnx file in it")]
