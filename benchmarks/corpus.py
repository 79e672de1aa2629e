"""Full-size models for the benchmarks, made or downloaded once and kept in the user's cache."""

import os
from pathlib import Path

import numpy as np
import onnx
import requests
from onnx import numpy_helper

from onnxcov.base.files import replacing, write_file

CACHE = Path(os.environ.get("ONNXCOV_BENCH_CACHE", Path.home() / ".cache" / "onnxcov-bench"))
LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"
HUB_FILES = {
    "minilm.onnx": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm_quantized.onnx": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "kokoro.onnx": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
    "kokoro_quantized.onnx": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx"),
    "piper_ljspeech.onnx": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    "piper_john.onnx": ("rhasspy/piper-voices", "en/en_US/john/medium/en_US-john-medium.onnx"),
    "piper_cori.onnx": ("rhasspy/piper-voices", "en/en_GB/cori/high/en_GB-cori-high.onnx"),
}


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
    paths = []
    for name in names or HUB_FILES:
        paths.append(path := CACHE / "hub" / name)
        if not path.exists():
            repository, file = HUB_FILES[name]
            url = f"https://huggingface.co/{repository}/resolve/main/{file}"
            with requests.get(url, stream=True, timeout=300) as response:
                response.raise_for_status()
                with replacing(path) as scratch, scratch.open("wb") as copy:
                    copy.writelines(response.iter_content(1 << 20))
    return paths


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
