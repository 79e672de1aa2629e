"""Made-up models of any number and size."""

import random
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper, parser

from onnxcov.census import store
from onnxcov.census.records import Census, Model, Occurrence
from onnxcov.census.uses import count_uses
from tests.models import chain

FAMILY_SIZE = 100
KINDS_PER_FILE = 0.12
"""As in the zoo, most models are another's architecture with other weights."""

# Each reads `x`, or with a chance the constant `k`, and `#` stands for a number drawn from 1 to 4.
_NODES = """
    Add(x,k) Mul(x,x) Reshape(x,shape) Transpose<perm=[0,1,3,2]>(x) MatMul(x,k) Concat<axis=1>(x,x)
    Softmax<axis=-#>(x) Relu(x) Conv<strides=[#,#],pads=[#,#,0,0]>(x,k) Shape(x) Gather<axis=-#>(x,one)
    Unsqueeze(x,one) Cast<to=7>(x) Div(x,k) Sub(k,x) Sqrt(x) Erf(x) Slice(x,one,one,one) Pow(x,k) Identity(x)
    MaxPool<kernel_shape=[#,#],strides=[#,#]>(x) AveragePool<kernel_shape=[#,#]>(x) GlobalAveragePool(x)
    Flatten<axis=#>(x) Sigmoid(x) Tanh(x) Clip(x) Expand(x,shape) Equal(x,k) ConstantOfShape(one) Dropout(x)
    ReduceMean<keepdims=0>(x) ReduceSum(x) ReduceMax(x) LeakyRelu<alpha=0.#>(x) HardSigmoid<alpha=0.#>(x)
    ConvTranspose<strides=[#,#]>(x,k) Less(x,k) Greater(x,k) Neg(x) Exp(x) Log(x) Abs(x) Min(x,k) Max(x,k)
    Sum(x,x,k) Mean(x,k) ArgMax<axis=-#>(x) ArgMin<axis=-#>(x) Floor(x) Ceil(x) Round(x) Sin(x) Cos(x)
    Reciprocal(x) PRelu(x,k) Elu<alpha=0.#>(x) Selu(x) Softplus(x) Softsign(x) LogSoftmax<axis=-#>(x) Size(x)
    Sign(x) IsNaN(x) NonZero(x) LRN<size=3,beta=0.#>(x) ReduceL2(x) ReduceMin(x) ReduceProd(x) Tile(x,shape)
    GlobalMaxPool(x) SpaceToDepth<blocksize=2>(x) DepthToSpace<blocksize=2>(x) Hardmax<axis=-#>(x) Atan(x)
    Einsum<equation="abcd->dcba">(x) GreaterOrEqual(x,k) LessOrEqual(x,k) ThresholdedRelu<alpha=0.#>(x)
    LpNormalization<axis=-#>(x) ReduceLogSumExp(x) ReduceSumSquare(x) Sinh(x) Cosh(x) Shrink<lambd=0.#>(x)
    com.microsoft.Gelu(x) com.microsoft.FastGelu(x) com.microsoft.QuickGelu<alpha=1.#>(x)
""".split()  # noqa: SIM905
_TYPES = {"float": 8, "float16": 3, "double": 1}


def corpus(files: int) -> list[bytes]:
    """Models of 10 to 60 uses each, in many opsets and types. The longer list begins with the shorter."""
    chance, kinds, models = random.Random(0), [], []
    for _ in range(files):
        if not kinds or chance.random() < KINDS_PER_FILE:
            kinds.append(_architecture(chance).SerializeToString())
            models.append(kinds[-1])
        else:
            models.append(chance.choice(kinds))
    return models


def write_corpus(folder: Path, models: Sequence[bytes]) -> list[Path]:
    """Every other file lies in the folder itself, and the rest in families."""
    paths = []
    for number, model in enumerate(models):
        paths.append(folder / (f"family{number // FAMILY_SIZE}" if number % 2 else "") / f"{number}.onnx")
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        paths[-1].write_bytes(model)
    return paths


def write_census(path: Path, folder: Path, models: Sequence[bytes]) -> None:
    """The corpus with its census, sooner than by a scan, as equal files are counted once."""
    counted = (
        Model(str(file.relative_to(folder)), _uses(model), "full", str(file), family=file.parent.name)
        for file, model in zip(write_corpus(folder, models), models, strict=True)
    )
    store.update(path, lambda _: Census(tuple(counted), title=folder.name))


@cache
def _uses(model: bytes) -> tuple[Occurrence, ...]:
    return count_uses(ModelProto.FromString(model))


def _architecture(chance: random.Random) -> ModelProto:
    falling = [rank**-1.1 for rank in range(1, len(_NODES) + 1)]
    lines = []
    for number, node in enumerate(chance.choices(_NODES, falling, k=chance.randint(15, 150))):
        node = "".join(str(chance.randint(1, 4)) if letter == "#" else letter for letter in node)
        lines.append(f"v{number} = {node.replace('(x', '(k') if chance.random() < 0.1 else node}")
    [dtype] = chance.choices(list(_TYPES), list(_TYPES.values()))
    model = parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": {chance.randint(13, 21)}, "com.microsoft": 1]>
        net ({dtype}[{chance.choice(("1", "batch"))},4,4,4] x) => ({dtype}[?,4,4,4] y)
        <int64[1] one = {{1}}, int64[4] shape = {{1, 4, 4, 4}}> {{ {" ".join(lines)} y = Abs(x) }}"""
    )
    weights = np.linspace(0.5, 1, 64, dtype={"float": "float32"}.get(dtype, dtype)).reshape(1, 4, 4, 4)
    model.graph.initializer.append(numpy_helper.from_array(weights, "k"))
    return model


def long_chain(nodes: int) -> ModelProto:
    """Every tenth node is one that the others can replace."""
    return chain(
        *("Neg" if number % 10 == 0 else "Abs" if number % 2 else "Sigmoid" for number in range(nodes))
    )


def wide_unsorted(nodes: int) -> ModelProto:
    """Many small weights, each with its branch, that one node joins. The nodes are in reverse."""
    branches = range(nodes // 3)
    steps = [
        step
        for n in branches
        for step in (
            helper.make_node("Abs", [f"w{n}"], [f"a{n}"]),
            helper.make_node("Mul", ["x", f"a{n}"], [f"b{n}"]),
            helper.make_node("Neg" if n % 3 == 0 else "Sigmoid", [f"b{n}"], [f"c{n}"]),
        )
    ]
    steps.append(helper.make_node("Concat", [f"c{n}" for n in branches], ["y"], axis=0))
    graph = _graph(steps[::-1], ["x"], "y", 4 * len(branches))
    graph.initializer.extend(helper.make_tensor(f"w{n}", TensorProto.FLOAT, [1], [n % 7]) for n in branches)
    return _model(graph)


def many_branches(nodes: int) -> ModelProto:
    """A chain of `If` nodes, each with two subgraphs of two nodes."""

    def branch(n: int, name: str, op: str) -> GraphProto:
        first = helper.make_node("Abs", [f"v{n}"], [f"{name}{n}_in"])
        return _graph([first, helper.make_node(op, first.output, [f"{name}{n}"])], [], f"{name}{n}")

    steps = [
        helper.make_node(
            "If",
            ["c"],
            [f"v{n + 1}"],
            then_branch=branch(n, "t", "Neg"),
            else_branch=branch(n, "e", "Sigmoid"),
        )
        for n in range(nodes // 5)
    ]
    graph = _graph(steps, ["v0"], f"v{len(steps)}")
    graph.input.append(helper.make_tensor_value_info("c", TensorProto.BOOL, []))
    return _model(graph)


def many_calls(nodes: int) -> ModelProto:
    """A chain of calls to functions of five nodes; as in PyTorch's exports, few calls share a function."""
    body, calls = chain("Neg", "Abs", "Sigmoid", "Abs", "Sigmoid"), range(nodes // 5)
    steps = [helper.make_node(f"F{n // 10}", [f"x{n}"], [f"x{n + 1}"], domain="local") for n in calls]
    model = _model(_graph(steps, ["x0"], f"x{len(steps)}"))
    model.opset_import.add(domain="local", version=1)
    model.functions.extend(
        helper.make_function("local", step.op_type, ["v0"], ["v5"], body.graph.node, body.opset_import)
        for step in steps[::10]
    )
    return model


SHAPES: dict[str, Callable[[int], ModelProto]] = {
    "chain": long_chain,
    "wide": wide_unsorted,
    "branches": many_branches,
    "calls": many_calls,
}
STORAGES = ("raw", "typed", "constants", "external")


def write_heavy(path: Path, megabytes: int, storage: str) -> None:
    """Layers of 4 MB each. The file is written a layer at a time, as protobuf joins what follows."""
    weights, layers = np.random.default_rng(0).normal(0, 1000**-0.5, (1000, 1000)).astype("f"), megabytes // 4
    ends = _graph([], ["v0"], "y", 1000)
    ends.input[0].type.tensor_type.shape.dim[0].dim_value = 1000
    with path.open("wb") as file, path.with_suffix(".data").open("wb") as data:
        file.write(_model(ends).SerializeToString())
        for n in range(layers):
            tensor, part = numpy_helper.from_array(np.roll(weights, n), f"w{n}"), GraphProto()
            if storage == "typed":  # field 4, packed, is the same bytes as raw data
                tensor.MergeFromString(
                    b"\x22" + TensorProto(raw_data=tensor.raw_data).SerializeToString()[1:]
                )
                tensor.ClearField("raw_data")
            elif storage == "external":
                tensor.data_location = TensorProto.EXTERNAL
                tensor.external_data.add(key="location", value=Path(data.name).name)
                tensor.external_data.add(key="offset", value=str(data.tell()))
                data.write(tensor.raw_data)
                tensor.ClearField("raw_data")
            if storage == "constants":
                part.node.append(helper.make_node("Constant", [], [f"w{n}"], value=tensor))
            else:
                part.initializer.append(tensor)
            part.node.append(helper.make_node("MatMul", [f"v{n}", f"w{n}"], [f"m{n}"]))
            part.node.append(helper.make_node("Neg", [f"m{n}"], ["y" if n == layers - 1 else f"v{n + 1}"]))
            file.write(ModelProto(graph=part).SerializeToString())


def _graph(nodes: Sequence[NodeProto], inputs: Sequence[str], output: str, size: int = 4) -> GraphProto:
    given = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [4]) for name in inputs]
    return helper.make_graph(
        nodes, "g", given, [helper.make_tensor_value_info(output, TensorProto.FLOAT, [size])]
    )


def _model(graph: GraphProto) -> ModelProto:
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
