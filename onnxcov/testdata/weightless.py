"""The file to run for a model whose weights are absent, or on a server. This runs in a worker process."""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path

from onnx import ModelProto, TensorProto

from onnxcov.base.errors import ModelError
from onnxcov.executor.weights import stored_bytes
from onnxcov.graph.formats import text_format
from onnxcov.graph.in_place import load_in_place
from onnxcov.graph.reader import Seekable, is_kept_to_run, read_to_run
from onnxcov.graph.storage import external_entries, store_inline
from onnxcov.graph.walker import all_tensors
from onnxcov.sources.archives import is_archive
from onnxcov.sources.records import Access, RemoteModel, Unlisted
from onnxcov.sources.unpacking import SEEDED, model_file
from onnxcov.testdata.weights import is_absent, write_seeded


def file_to_run(
    location: str, member: str, scratch: Path, own: Path | None, listed: RemoteModel | None = None
) -> Path:
    """The model's file, unpacked under `scratch`.

    Given `own`, a scratch folder for this model alone, a remote model is read too, and one that lacks
    weights gets seeded ones there: see `has_seeded_weights`. One that is `listed` is not looked up again.
    """
    if own is None:
        return model_file(Path(location), member, scratch)
    seeded = own / SEEDED / "model.onnx"
    if seeded.is_file():  # the job has started again
        return seeded
    path = model_file(Path(location), member, scratch) if Path(location).is_absolute() else None
    model, folder = load_in_place(path)[:2] if path else (_remote_graph(listed or _listed(location)), None)
    is_whole = not any(is_absent(tensor, folder) for tensor in all_tensors(model))
    if is_whole and path:
        return path
    path = own / "whole" / seeded.name if is_whole else seeded
    path.parent.mkdir(parents=True, exist_ok=True)
    write_seeded(model, folder, path)
    return path


def _listed(location: str) -> RemoteModel:
    from onnxcov.sources.catalogue import list_again
    from onnxcov.sources.ranged import shared_client

    found = list_again(shared_client(Access()), {location: None}, None)[location]
    if isinstance(found, Unlisted):
        raise ModelError(found.reason)
    return found


def _remote_graph(remote: RemoteModel) -> ModelProto:
    from onnxcov.sources.ranged import read_remote, shared_client

    client = shared_client(Access())
    if is_archive(remote.name) or text_format(remote.name):
        raise ModelError("the graph of an archive or a text file cannot be read alone; fetch it")
    model = read_remote(client, remote.file, lambda file: read_to_run(file, file.size))
    _fetch_small_tensors(model, remote)
    return model


def _fetch_small_tensors(model: ModelProto, remote: RemoteModel) -> None:
    """Some exporters put even shapes into the data file."""
    from onnxcov.sources.companions import beside
    from onnxcov.sources.ranged import read_remote, shared_client

    wanted = defaultdict(list)
    for tensor in all_tensors(model):
        entries = external_entries(tensor)
        offset = entries.get("offset") or "0"
        if entries and offset.isdecimal() and is_kept_to_run(tensor.data_type, stored_bytes(tensor)):
            wanted[entries.get("location", "")].append((int(offset[:20]), tensor))
    for name, tensors in wanted.items():
        data = None
        with suppress(ModelError):  # the repository lacks its data file, so all of it is seeded
            data = beside(remote, name)
        if data:
            read_remote(shared_client(Access()), data, partial(_read_into, tensors))


def _read_into(tensors: list[tuple[int, TensorProto]], file: Seekable) -> None:
    for offset, tensor in sorted(tensors, key=lambda pair: pair[0]):
        file.seek(offset)
        if len(content := file.read(size := stored_bytes(tensor))) == size:
            store_inline(tensor, content)
