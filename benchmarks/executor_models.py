"""What the executor is timed on: full-size models of each kind, with inputs. Made once, and then cached."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from onnx import helper, numpy_helper, parser, version_converter

from benchmarks.corpus import CACHE, full_size_networks, hub_models
from onnxcov.base.files import write_file
from onnxcov.base.optional import import_onnxruntime
from onnxcov.executor.values import Value
from onnxcov.graph.loading import load_structure
from onnxcov.testdata.inputs import attempts

# The widths of Llama 3.2 1B, which has 16 such layers.
LAYERS, WIDTH, INNER, HEADS, KEY_HEADS, FEATURES = 2, 2048, 8192, 32, 8, 64
BLOCK = 32


@dataclass(frozen=True)
class Workload:
    kind: str
    name: str
    path: Path
    sizes: Mapping[str, int] = field(default_factory=dict)
    given: Mapping[str, Value] = field(default_factory=dict)
    precision: str = "float32"
    """The type that the outputs are compared as. Values rounded to 8 bits are as coarse as bfloat16."""
    on_reference: bool = False
    """Whether onnx.reference is timed too."""

    def feeds(self) -> dict[str, Value]:
        return next(attempts(load_structure(self.path), self.sizes, self.given)).feeds()


def workloads() -> Iterator[Workload]:
    networks = {path.stem: path for path in full_size_networks()}
    minilm, minilm_int8, piper = hub_models("minilm.onnx", "minilm_quantized.onnx", "piper_ljspeech.onnx")
    text = {"batch_size": 1, "sequence_length": 128}
    prompt, token = {"new": 128, "cached": 0}, {"new": 1, "cached": 512}
    speech = {
        "input": np.random.default_rng(0).integers(1, 100, (1, 64)),
        "input_lengths": np.array([64]),
        "scales": np.float32([0, 1, 0]),  # no noise, so that the outputs can be compared
    }
    llama, llama_q4 = _cached("llama", _decoder), _cached("llama_q4", lambda: _in_four_bits(_decoder()))
    yield from (Workload("convolutional", name, path, on_reference=True) for name, path in networks.items())
    # Its rounding adds up: ONNX Runtime's own outputs change more with its optimisations than float32 allows.
    yield Workload("convolutional", "piper", piper, given=speech, precision="float16")
    yield Workload("transformer", "minilm", minilm, text, on_reference=True)
    yield Workload("transformer", "minilm_batch", minilm, {"batch_size": 4, "sequence_length": 256})
    yield Workload("transformer", "llama_prompt", llama, prompt)
    yield Workload("transformer", "llama_token", llama, token)
    yield Workload("quantised", "minilm_int8", minilm_int8, text, precision="bfloat16")
    for name, form in {"resnet50_qdq": "QDQ", "resnet50_qlinear": "QOperator"}.items():
        path = _cached(name, partial(_in_eight_bits, networks["resnet50"], form))
        yield Workload("quantised", name, path, precision="bfloat16")
    yield Workload("quantised", "llama_q4_prompt", llama_q4, prompt)
    yield Workload("quantised", "llama_q4_token", llama_q4, token)


def _cached(name: str, make: Callable[[], onnx.ModelProto]) -> Path:
    path = CACHE / "executor" / f"{name}.onnx"
    if not path.exists():
        write_file(path, make().SerializeToString())
    return path


def _in_eight_bits(path: Path, form: str) -> onnx.ModelProto:
    """By ONNX Runtime's quantiser, after the folding of BatchNormalization that it asks for."""
    runtime = import_onnxruntime()
    from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

    images = iter([Workload("", "", path).feeds()])
    with tempfile.TemporaryDirectory() as scratch:
        folded, quantised = Path(scratch, "folded.onnx"), Path(scratch, "quantised.onnx")
        options = runtime.SessionOptions()
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath, options.log_severity_level = str(folded), 3
        model = version_converter.convert_version(onnx.load(path), 13)
        for node in model.graph.node:
            if node.op_type == "Sum":  # which has no quantised form
                node.op_type = "Add"
        runtime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
        quantize_static(
            folded,
            quantised,
            SimpleNamespace(get_next=lambda: next(images, None)),
            QuantFormat[form],
            per_channel=True,
            activation_type=QuantType.QUInt8,
        )
        return onnx.load(quantised)


def _decoder() -> onnx.ModelProto:
    """Layers of a Llama with a cache, in the plain operators of an export, with random weights."""
    cache = f"float[1,{KEY_HEADS},cached,{FEATURES}]"
    inputs = "".join(f", {cache} past_k{n}, {cache} past_v{n}" for n in range(LAYERS))
    outputs = "".join(f", float[?,?,?,?] all_k{n}, float[?,?,?,?] all_v{n}" for n in range(LAYERS))
    model = parser.parse_model(f"""<ir_version: 10, opset_import: ["": 18, "com.microsoft": 1]>
        decoder (float[1,new,{WIDTH}] x0 {inputs}) => (float[1,new,{WIDTH}] x{LAYERS} {outputs})
        <float two = {{2}}, float epsilon = {{1e-5}}, float scale = {{{FEATURES**-0.5}}},
         float seen = {{0}}, float unseen = {{-1e30}}, int64 one = {{1}},
         int64[1] zero = {{0}}, int64[1] last = {{-1}}, int64[1] third = {{2}},
         int64[1] half = {{{FEATURES // 2}}}, int64[1] end = {{{FEATURES}}},
         int64[4] in_heads = {{0, 0, -1, {FEATURES}}}, int64[3] joined = {{0, 0, -1}},
         int64[5] copies = {{1, 1, {HEADS // KEY_HEADS}, 1, 1}},
         int64[4] all_heads = {{1, {HEADS}, -1, {FEATURES}}}> {{
            news = Shape<start=1, end=2>(x0)  olds = Shape<start=2, end=3>(past_k0)
            count = Squeeze(news)  start = Squeeze(olds)  total = Add(start, count)  origin = Squeeze(zero)
            row = Range(start, total, one)  places = Unsqueeze(row, last)  keys = Range(origin, total, one)
            visible = LessOrEqual(keys, places)  mask = Where(visible, seen, unseen)
            times = Cast<to=1>(places)  angles = Mul(times, rates)  cos = Cos(angles)  sin = Sin(angles)
            {"".join(_layer(n) for n in range(LAYERS))}
        }}""")
    random, shared = np.random.default_rng(0), KEY_HEADS * FEATURES
    shapes = {"q": (WIDTH, WIDTH), "k": (WIDTH, shared), "v": (WIDTH, shared), "o": (WIDTH, WIDTH)}
    shapes |= {"gate": (WIDTH, INNER), "up": (WIDTH, INNER), "down": (INNER, WIDTH)}
    weights = {"rates": np.tile(5e5 ** -np.linspace(0, 1, FEATURES // 2, False), 2)}
    weights["gain"] = random.uniform(0.5, 1, WIDTH)
    for n in range(LAYERS):
        for name, shape in shapes.items():
            weights[f"w_{name}{n}"] = random.standard_normal(shape, np.float32) * shape[0] ** -0.5
    for name, values in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
    return model


def _layer(n: int) -> str:
    def normed(x: str) -> str:
        return f"""{x}_2 = Pow({x}, two)  {x}_mean = ReduceMean({x}_2, last)  {x}_e = Add({x}_mean, epsilon)
            {x}_rms = Sqrt({x}_e)  {x}_unit = Div({x}, {x}_rms)  {x}_normed = Mul({x}_unit, gain)\n"""

    def heads(x: str) -> str:
        return f"""{x}_flat = MatMul(x{n}_normed, w_{x})  {x}_split = Reshape({x}_flat, in_heads)
            {x} = Transpose<perm=[0,2,1,3]>({x}_split)\n"""

    def turned(x: str) -> str:
        return f"""{x}_a = Slice({x}, zero, half, last)  {x}_b = Slice({x}, half, end, last)
            {x}_neg = Neg({x}_b)  {x}_swap = Concat<axis=-1>({x}_neg, {x}_a)
            {x}_cos = Mul({x}, cos)  {x}_sin = Mul({x}_swap, sin)  {x}_turned = Add({x}_cos, {x}_sin)\n"""

    def shared(x: str, new: str) -> str:
        return f"""all_{x} = Concat<axis=2>(past_{x}, {new})  {x}_5d = Unsqueeze(all_{x}, third)
            {x}_copies = Expand({x}_5d, copies)  {x}_shared = Reshape({x}_copies, all_heads)\n"""

    q, k, v, h = (f"{name}{n}" for name in "qkvh")
    return f"""{normed(f"x{n}")} {heads(q)} {heads(k)} {heads(v)} {turned(q)} {turned(k)}
        {shared(k, f"{k}_turned")} {shared(v, v)} {k}_t = Transpose<perm=[0,1,3,2]>({k}_shared)
        raw{n} = MatMul({q}_turned, {k}_t)  scaled{n} = Mul(raw{n}, scale)  scores{n} = Add(scaled{n}, mask)
        shares{n} = Softmax(scores{n})  mixed{n} = MatMul(shares{n}, {v}_shared)
        back{n} = Transpose<perm=[0,2,1,3]>(mixed{n})  joined{n} = Reshape(back{n}, joined)
        o{n} = MatMul(joined{n}, w_o{n})  {h} = Add(x{n}, o{n}) {normed(h)}
        gate{n} = MatMul({h}_normed, w_gate{n})  open{n} = Sigmoid(gate{n})  silu{n} = Mul(gate{n}, open{n})
        up{n} = MatMul({h}_normed, w_up{n})  inner{n} = Mul(silu{n}, up{n})
        down{n} = MatMul(inner{n}, w_down{n})  x{n + 1} = Add({h}, down{n})\n"""


def _in_four_bits(model: onnx.ModelProto) -> onnx.ModelProto:
    """Each product with a weight as MatMulNBits, whose default `accuracy_level` computes in float32."""
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "MatMul" and (name := node.input[1]) in tensors:
            rows = numpy_helper.to_array(tensors[name]).T
            blocks = rows.reshape(len(rows), -1, BLOCK)
            scales = np.abs(blocks).max(axis=2, keepdims=True) / 7
            codes = (np.rint(blocks / scales) + 8).astype(np.uint8)
            tensors[name].CopyFrom(numpy_helper.from_array(codes[..., ::2] | codes[..., 1::2] << 4, name))
            model.graph.initializer.append(numpy_helper.from_array(scales[..., 0], f"{name}_scales"))
            node.op_type, node.domain = "MatMulNBits", "com.microsoft"
            node.input.append(f"{name}_scales")
            sizes = {"N": len(rows), "K": rows.shape[1], "bits": 4, "block_size": BLOCK}
            node.attribute.extend(helper.make_attribute(*pair) for pair in sizes.items())
    return model
