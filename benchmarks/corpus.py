"""The benchmarks' models. They are made, or fetched by models.yaml, once and kept in the user's cache."""

import os
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

import onnxcov
from onnxcov.base.files import write_file
from onnxcov.sources.hub_addresses import parse_hub_address
from onnxcov.sources.manifest import read_manifest

CACHE = Path(os.environ.get("ONNXCOV_BENCH_CACHE", Path.home() / ".cache" / "onnxcov-bench"))
LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"
MANIFEST = Path(__file__).with_name("models.yaml")
SHARED = Path(__file__).resolve().parents[2] / "shared"
HUB_FILES = {
    entry.name.removeprefix("hub/"): (source.repository_id, source.glob)
    for entry in read_manifest(MANIFEST).entries
    if entry.name.startswith("hub/") and (source := parse_hub_address(entry.sources[0]))
}
"""The repository and the path of each model from the Hub, by its name."""


def full_size_networks() -> list[Path]:
    """The nine zoo networks that ship with onnx, with random weights in place of their constant fills."""
    paths = []
    for light in sorted(LIGHT.glob("*.onnx")):
        paths.append(path := CACHE / "networks" / light.name.removeprefix("light_"))
        if not path.exists():
            write_file(path, with_random_weights(onnx.load(light)).SerializeToString())
    return paths


def hub_models(*names: str) -> list[Path]:
    """The named ones of HUB_FILES, or all."""
    wanted = [f"hub/{name}" for name in names or HUB_FILES]
    _fetch(*wanted)
    return [CACHE / name for name in wanted]


def real_models() -> Path | None:
    """The folder of the models from public repositories. None, with the cause printed, if one is missing."""
    if (SHARED / "models").is_dir():
        return SHARED / "models"
    try:
        _fetch("real")
    except onnxcov.OnnxcovError as error:
        print(f"Skipped the real models: {error}")
        return None
    return CACHE / "real"


def _fetch(*globs: str) -> None:
    """All or an error, since figures on a part of the models would pass for those on the whole."""
    models = onnxcov.fetch(MANIFEST, to=CACHE, select=globs)["models"]
    if failed := [
        model for model in models if model["status"] == "failed" and not _is_bare_graph(model["name"])
    ]:
        first = f"{failed[0]['name']}: {failed[0]['reason']}"
        raise onnxcov.OnnxcovError(f"{len(failed)} of {len(models)} could not be fetched, such as {first}")


def _is_bare_graph(name: str) -> bool:
    """Two models were published without their weights, so their fetch fails once the graph has come."""
    return name.endswith("_graph_only.onnx") and (CACHE / name).exists()


def with_random_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    graph, random = model.graph, np.random.default_rng(0)
    stored = {tensor.name: tensor for tensor in graph.initializer}
    fills = [node for node in graph.node if node.op_type == "ConstantOfShape" and node.input[0] in stored]
    for node in fills:
        shape = tuple(numpy_helper.to_array(stored.pop(node.input[0])))
        if np.prod(shape[1:]) > 1:  # scaled so that activations neither vanish nor explode
            weights = random.standard_normal(shape, np.float32) / np.sqrt(np.prod(shape[1:]))
        else:  # positive, as some are variances
            weights = random.uniform(0.5, 1, shape)
        stored[node.output[0]] = numpy_helper.from_array(weights.astype(np.float32), node.output[0])
        graph.node.remove(node)
    given = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in given]
    tensors = list(stored.values())
    del graph.initializer[:], graph.input[:]
    graph.initializer.extend(tensors)
    graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)  # from which initializers need not be inputs
    return model
