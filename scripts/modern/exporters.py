"""From a PyTorch model to ONNX, by each exporter. Each gives the model and inputs that it runs on."""

import io
import runpy
import sys
import tempfile
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import onnx
import onnx_ir
import torch
import transformers

from scripts.modern import tiny
from scripts.modern.catalogue import Architecture

Export = tuple[onnx.ModelProto, dict[str, np.ndarray]]
PAST_LENGTH = 3


class Flat(torch.nn.Module):
    """Takes and gives tensors alone, with a language model's cache as a key and a value for each layer."""

    def __init__(self, model: torch.nn.Module, method: str, names: list[str]) -> None:
        super().__init__()
        self.model, self.method, self.names, self.output_names = model, method, names, []

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        given = dict(zip(self.names, tensors, strict=True))
        past = [given.pop(name) for name in self.names if name.startswith("past_key_values.")]
        if past:
            cache = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
            for layer, keys, values in zip(cache.layers, past[::2], past[1::2], strict=True):
                layer.keys, layer.values = keys, values  # without the join to an empty tensor
            given |= {"past_key_values": cache, "use_cache": True}
        result = getattr(self.model, self.method)(**given)
        found = {"output": result} if torch.is_tensor(result) else dict(result.items())
        if isinstance(found.get("pooler_output"), list | tuple):  # one for each image
            found["pooler_output"] = torch.cat(list(found["pooler_output"]))
        found |= _cached("present", cache) if past else {}
        outputs = {name: value for name, value in found.items() if torch.is_tensor(value)}
        self.output_names = [f"{name}_out" if name in self.names else name for name in outputs]
        return tuple(outputs.values())


def _cached(prefix: str, cache: transformers.DynamicCache) -> dict[str, torch.Tensor]:
    return {
        f"{prefix}.{number}.{part}": tensor
        for number, layer in enumerate(cache.layers)
        for part, tensor in (("key", layer.keys), ("value", layer.values))
    }


def _flattened(
    architecture: Architecture, positions: bool = False
) -> tuple[Flat, dict[str, torch.Tensor], dict[str, dict[int, str]]]:
    """The model, its example inputs, and their free axes."""
    model = tiny.build(architecture)
    shapes = tiny.input_shapes(architecture, model)
    inputs = tiny.example_inputs(shapes)
    free = {name: {i: d for i, d in enumerate(shape) if isinstance(d, str)} for name, shape in shapes.items()}
    if architecture.cache:
        cache = transformers.DynamicCache()
        model(input_ids=inputs["input_ids"][:, :PAST_LENGTH], past_key_values=cache, use_cache=True)
        past = _cached("past_key_values", cache)
        mask = inputs["attention_mask"]
        inputs |= {"attention_mask": torch.cat([mask, torch.ones_like(mask[:, :PAST_LENGTH])], 1), **past}
        free |= {"attention_mask": {0: "batch", 1: "past + sequence"}}
        free |= {name: {0: "batch", 2: "past"} for name in past}
        if positions:
            inputs["position_ids"] = PAST_LENGTH + mask.cumsum(1)
            free["position_ids"] = free["input_ids"]
    elif hasattr(model.config, "use_cache"):
        model.config.use_cache = False
    flat = Flat(model, architecture.method, list(inputs)).eval()
    flat(*inputs.values())
    return flat, inputs, free


def _arrays(inputs: dict[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.numpy() for name, tensor in inputs.items()}


def torchscript(architecture: Architecture) -> Export:
    flat, inputs, free = _flattened(architecture)
    file = io.BytesIO()
    torch.onnx.export(
        flat,
        tuple(inputs.values()),
        file,
        dynamo=False,
        opset_version=17,
        input_names=flat.names,
        output_names=flat.output_names,
        dynamic_axes=free,
    )
    return onnx.load_from_string(file.getvalue()), _arrays(inputs)


def dynamo(architecture: Architecture, opset: int = 18) -> Export:
    # RotaryEmbedding wants positions for each sequence of the batch, where the default is one row for all.
    flat, inputs, free = _flattened(architecture, positions=opset >= 23)
    axes = tuple(dict.fromkeys(free[name], torch.export.Dim.AUTO) for name in inputs)
    program = torch.onnx.export(
        flat,
        tuple(inputs.values()),
        dynamo=True,
        opset_version=opset,
        input_names=flat.names,
        output_names=flat.output_names,
        dynamic_shapes=(axes,),
        verbose=False,
    )
    return program.model_proto, _arrays(inputs)


def with_transformers(architecture: Architecture, fusions: str | None = None) -> Export:
    """By transformers' front end to dynamo, which knows recurrent caches and ONNX Runtime's fusions."""
    from transformers.exporters import OnnxConfig, OnnxExporter
    from transformers.exporters.runners.runner_onnx import onnx_inputs
    from transformers.exporters.utils import decompose_prefill_decode

    model = tiny.build(architecture)
    inputs = tiny.example_inputs(tiny.input_shapes(architecture, model))
    if architecture.task == "language":
        _, inputs = decompose_prefill_decode(model, inputs, multi_token_decode=True)["decode"]
    config = OnnxConfig(dynamic=True, opset_version=18, ort_fusions=fusions)
    exported = onnx_ir.to_proto(OnnxExporter().export(model, inputs, config).program)
    return exported, _arrays(onnx_inputs([value.name for value in exported.graph.input], inputs))


def genai(architecture: Architecture, precision: str) -> Export:
    import onnxruntime_genai
    from tokenizers import Tokenizer
    from tokenizers.models import WordLevel

    builder = Path(onnxruntime_genai.__file__).parent / "models" / "builder.py"
    model = tiny.build(architecture)
    words = Tokenizer(WordLevel({str(token): token for token in range(tiny.VOCABULARY)}, "0"))
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, bos_token="1", eos_token="2")
        tokenizer.save_pretrained(folder)
        options = ["-i", folder, "-o", f"{folder}/out", "-c", f"{folder}/cache", "-p", precision, "-e", "cpu"]
        with (
            patch.object(sys, "argv", [str(builder), *options, "--extra_options", "hf_token=false"]),
            patch.object(sys, "path", [str(builder.parent), *sys.path]),
            redirect_stdout(io.StringIO()),
        ):
            runpy.run_path(str(builder), run_name="__main__")
        exported = onnx.load(f"{folder}/out/model.onnx")
    return exported, {value.name: _decoding_input(value) for value in exported.graph.input}


def _decoding_input(value: onnx.ValueInfoProto) -> np.ndarray:
    """For one new token after a few cached ones."""
    sizes = {
        "past_sequence_length": PAST_LENGTH,
        "total_sequence_length": PAST_LENGTH + 1,
        "kv_cache_dim": 16,
    }
    tensor = value.type.tensor_type
    shape = [dim.dim_value or sizes.get(dim.dim_param, 1) for dim in tensor.shape.dim]
    return np.ones(shape, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))


EXPORTERS = {
    "torchscript": torchscript,
    "dynamo": dynamo,
    "dynamo-opset23": partial(dynamo, opset=23),
    "transformers": with_transformers,
    "transformers-fused": partial(with_transformers, fusions="cpu"),
    "genai": partial(genai, precision="fp32"),
    "genai-int4": partial(genai, precision="int4"),
}
