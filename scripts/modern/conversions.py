"""Deployed forms of an export, by ONNX Runtime's own tools."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import onnx
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers import optimizer
from onnxruntime.transformers.onnx_model import OnnxModel

from scripts.modern.catalogue import Architecture

# The optimiser's name for each set of fusions, by architecture or else by task.
_FUSIONS = {
    **{name: name for name in ("t5", "clip", "swin", "vit", "bart")},
    "whisper": "bart",
    "sd_unet": "unet",
    "sd_vae": "vae",
    "language": "gpt2",
    "vision": "vit",
}


def fp16(model: onnx.ModelProto, _feeds: dict, _architecture: Architecture) -> onnx.ModelProto:
    converted = OnnxModel(model)
    converted.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    converted.topological_sort()
    return converted.model


def int8(model: onnx.ModelProto, _feeds: dict, _architecture: Architecture) -> onnx.ModelProto:
    return _quantized(quantization.quantize_dynamic, model, weight_type=quantization.QuantType.QUInt8)


def qdq(model: onnx.ModelProto, feeds: dict, _architecture: Architecture) -> onnx.ModelProto:
    batches = iter([feeds])
    reader = SimpleNamespace(get_next=lambda: next(batches, None))
    ops = ["Conv", "Gemm", "MatMul"]
    return _quantized(
        quantization.quantize_static, model, calibration_data_reader=reader, op_types_to_quantize=ops
    )


def _quantized(quantize: Callable, model: onnx.ModelProto, **options: object) -> onnx.ModelProto:
    model.graph.ClearField("value_info")  # the quantiser transposes weights, and leaves their old shapes
    with tempfile.TemporaryDirectory() as folder:
        quantize(model, Path(folder, "model.onnx"), **options)
        return onnx.load(Path(folder, "model.onnx"))


def int4(model: onnx.ModelProto, _feeds: dict, _architecture: Architecture) -> onnx.ModelProto:
    quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True)
    quantizer.process()
    quantizer.model.topological_sort()
    return quantizer.model.model


def fused(model: onnx.ModelProto, _feeds: dict, architecture: Architecture) -> onnx.ModelProto:
    kind = _FUSIONS.get(architecture.name) or _FUSIONS.get(architecture.task, "bert")
    optimized = optimizer.optimize_by_fusion(model, kind, num_heads=4, hidden_size=64)
    optimized.topological_sort()
    if all(opset.domain != "com.microsoft" for opset in optimized.model.opset_import):
        optimized.model.opset_import.add(domain="com.microsoft", version=1)
    return optimized.model


CONVERSIONS = {convert.__name__: convert for convert in (fp16, int8, qdq, int4, fused)}
