"""What a graph does with each of its inputs, which shows what values suit it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, numpy_helper

from onnxcov.graph.walker import all_graphs, int_attribute

MAX_FOLLOWED_VALUES = 300
_SMALL_CONSTANT = 16
_LARGEST_PATCH = 32

# Operators whose result holds the values of their first input, and those where each keeps its place.
_IN_PLACE = {
    *("Cast", "CastLike", "Identity", "Dropout", "Imputer"),
    *("QuantizeLinear", "DynamicQuantizeLinear", "DequantizeLinear"),
}
_CONVOLUTIONS = ("Conv", "FusedConv", "ConvInteger", "QLinearConv")
_MOVING = {
    *("Reshape", "Squeeze", "Unsqueeze", "Flatten", "Transpose", "Slice", "Expand", "Tile", "Split", "Pad"),
    *("Gather", "GatherElements", "GatherND", "Compress", "ArrayFeatureExtractor", "ReverseSequence"),
    *("SequenceAt", "OptionalGetElement", "StringNormalizer", "Tokenizer", "ReduceMax", "Clip", "Abs"),
}
_MERGING = {"Concat", "Where", "Min", "Max", "FeatureVectorizer"}

# By operator and input position: where the table that it indexes is, and the axis (None: the attribute).
_INDEXES: dict[tuple[str, int], tuple[int, int | None]] = {
    **{
        (op, 1): (0, None)
        for op in ("Gather", "GatherElements", "GatherBlockQuantized", "Scatter", "ScatterElements")
    },
    ("ArrayFeatureExtractor", 1): (0, -1),
    ("EmbedLayerNormalization", 0): (2, 0),
    ("EmbedLayerNormalization", 1): (4, 0),
    ("EmbedLayerNormalization", 8): (3, 0),
    ("NegativeLogLikelihoodLoss", 1): (0, 1),
    ("SoftmaxCrossEntropyLoss", 1): (0, 1),
    ("RoiAlign", 2): (0, 0),
    ("CropAndResize", 2): (0, 0),
    ("RotaryEmbedding", 3): (1, 0),
}
_ROLES = {
    "zero": "GatherND:1 ScatterND:1 TensorScatter:2 SequenceAt:1 Slice:1 Slice:3 CumSum:1 Range:0 Pad:1 "
    "Squeeze:1 Unsqueeze:1 ReduceSum:1 ReduceMean:1 ReduceMax:1 ReduceMin:1 Trilu:1",
    "one": "Slice:4 Range:2 TopK:1 Loop:1 Resize:2 Upsample:1",
    "count": "Loop:0 Range:1 Slice:2 Tile:1 ConstantOfShape:0 Expand:1 Resize:3 CropAndResize:3 OneHot:1 "
    "NonMaxSuppression:2",
    "shape": "Reshape:1",
    "length": "LSTM:4 GRU:4 RNN:4 DynamicQuantizeLSTM:4 ReverseSequence:1 Attention:6",
    "last position": "GroupQueryAttention:5",
    "total length": "GroupQueryAttention:6",
    "mask": "EmbedLayerNormalization:7 QAttention:5 MultiHeadAttention:4",
    "positive": "Sqrt:0 Log:0 Pow:0 Div:1 Mod:1 Reciprocal:0 BatchNormalization:4 Dropout:1 Bernoulli:0 "
    "NonMaxSuppression:3 ReduceLogSum:0",
    "scale": "QuantizeLinear:1 DequantizeLinear:1 QAttention:3 QAttention:4 QLinearConv:1 QLinearConv:4 "
    "QLinearConv:6 QLinearMatMul:1 QLinearMatMul:4 QLinearMatMul:6",
    "pixel": "ImageScaler:0",
    "weight": "MatMul:1 FusedMatMul:1 Gemm:1 Conv:1 ConvTranspose:1 LSTM:1 LSTM:2 GRU:1 GRU:2 RNN:1 RNN:2",
}
_ROLE_OF = {place: role for role, places in _ROLES.items() for place in places.split()}
_CACHES = {
    *("GroupQueryAttention:3", "GroupQueryAttention:4", "MultiHeadAttention:6", "MultiHeadAttention:7"),
    *("Attention:4", "Attention:5", "QAttention:8"),
}
_CATEGORIES = (
    *("cats_int64s", "cats_strings", "keys_int64s", "keys_strings", "keys_floats", "classes_strings"),
    *("int64_vocabulary", "string_vocabulary", "pool_int64s", "pool_strings"),
)


@dataclass
class Usage:
    """What the readers of one input ask of it."""

    roles: set[str] = field(default_factory=set)
    """Keys of _ROLES, and `index`, `category` and `tested`."""
    bound: int | None = None
    """The size of the smallest table that it indexes."""
    choices: list[Any] = field(default_factory=list)
    """Its known categories, and the constants that it is tested against."""
    sizes: dict[int, int] = field(default_factory=dict)
    """By axis, where a weight fixes one; negative axes count from the end."""
    thresholds: dict[int, list[float]] = field(default_factory=dict)
    """By feature, where trees split on it."""
    cache_axis: int | None = None
    """If it is a cache, the axis along which the model adds to it."""

    @property
    def is_of_tokens(self) -> bool:
        """Whether it holds something for each position of a sequence that is already cut into tokens."""
        return self.cache_axis is not None or -1 in self.sizes or not self.roles.isdisjoint(("index", "mask"))


class Usages:
    """Looks through subgraphs too. Names are taken as unique; a clash costs no more than a poor guess."""

    def __init__(self, model: ModelProto) -> None:
        self.readers: defaultdict[str, list[tuple[NodeProto, int]]] = defaultdict(list)
        self.makers: dict[str, NodeProto] = {}
        self.tensors: dict[str, TensorProto] = {}
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._outputs: set[str] = set()
        for graph in all_graphs(model.graph):
            self._index(graph)

    def of_inputs(self, names: Sequence[str]) -> dict[str, Usage]:
        usages = {name: self._of(name) for name in names}
        if any(usage.cache_axis is not None for usage in usages.values()):
            for name, usage in usages.items():
                if "index" not in usage.roles and self._is_counted_or_tested(name):
                    usage.roles.add("mask")
        return usages

    def _is_counted_or_tested(self, name: str) -> bool:
        """As a decoder does with its mask."""
        return len(self._shapes.get(name, ())) == 2 and any(
            node.op_type in ("ReduceSum", "CumSum")
            or (
                node.op_type == "Cast"
                and any(a.name == "to" and a.i == TensorProto.BOOL for a in node.attribute)
            )
            for node, position, in_place in self._final_readers(name)
            if position == 0 and in_place
        )

    def _of(self, name: str) -> Usage:
        usage = Usage()
        for node, position, in_place in self._final_readers(name):
            attributes = {a.name: a for a in node.attribute}
            if role := _ROLE_OF.get(f"{node.op_type}:{position}"):
                usage.roles.add(role)
            self._note_table(usage, node, position)
            self._note_choices(usage, node, position, attributes)
            if position == 0 and in_place:
                self._note_layout(usage, node, attributes)
            if node.op_type == "GroupQueryAttention" and position in (3, 4):
                self._note_head_size(usage, node, attributes)
            if in_place:
                self._note_cache(usage, node, position, attributes)
        return usage

    def position_table(self, graph: GraphProto) -> tuple[tuple[int, ...], int] | None:
        """The shape of the first table of positions that is added, and the convolutions' stride before it."""
        stride = 1
        for node in graph.node:
            if node.op_type in _CONVOLUTIONS:
                stride *= next((a.ints[0] for a in node.attribute if a.name == "strides" and a.ints), 1)
            for name in node.input if node.op_type == "Add" else ():
                table = self.tensors.get(self.origin(name))
                if table and len(table.dims) > 1 and table.dims[-2] > 1 and 0 < stride <= _LARGEST_PATCH:
                    return tuple(table.dims), stride
        return None

    def indexed_size(self, node: NodeProto, position: int) -> int:
        """That of the table that the node's input indexes; 0 if there is none, or it is unknown."""
        if (node.op_type, position) not in _INDEXES:
            return 0
        table, axis = _INDEXES[node.op_type, position]
        if axis is None:
            axis = next((a.i for a in node.attribute if a.name in ("axis", "gather_axis")), 0)
        shape = self._shape(node, table)
        return max(shape[axis], 0) if -len(shape) <= axis < len(shape) else 0

    def _index(self, graph: GraphProto) -> None:
        for value in (*graph.value_info, *graph.input):
            self._shapes[value.name] = tuple(dim.dim_value for dim in value.type.tensor_type.shape.dim)
        self._outputs.update(value.name for value in graph.output)
        self.tensors.update((tensor.name, tensor) for tensor in graph.initializer)
        for node in graph.node:
            self.makers.update(dict.fromkeys(node.output, node))
            for position, name in enumerate(node.input):
                self.readers[name].append((node, position))
            if node.op_type == "Constant" and node.output:
                self.tensors.update((node.output[0], a.t) for a in node.attribute if a.name == "value")

    def _final_readers(self, name: str) -> Iterator[tuple[NodeProto, int, bool]]:
        """Each node that gets the input's values, with the position, and whether they kept their places."""
        queue, seen = [(name, True)], {name, ""}
        for value, in_place in queue:
            for node, position in self.readers.get(value, ()):
                yield node, position, in_place
                op = node.op_type
                carries = op in _MERGING or (position == 0 and (op in _IN_PLACE or op in _MOVING))
                if carries and len(queue) < MAX_FOLLOWED_VALUES:
                    outputs = node.output[:1] if op in _IN_PLACE else node.output
                    queue += [(out, in_place and op in _IN_PLACE) for out in outputs if out not in seen]
                    seen.update(node.output)

    def origin(self, name: str) -> str:
        """The stored tensor behind casts and dequantisation."""
        for _ in range(4):
            maker = self.makers.get(name)
            if maker and maker.op_type in _IN_PLACE and maker.input:
                name = maker.input[0]
        return name

    def _shape(self, node: NodeProto, position: int) -> tuple[int, ...]:
        """Of one of the node's inputs; empty or with zeros where unknown."""
        name = self.origin(node.input[position]) if position < len(node.input) else ""
        return tuple(self.tensors[name].dims) if name in self.tensors else self._shapes.get(name, ())

    def _width(self, name: str) -> int:
        """The last size of a projection's result, perhaps after its bias and rotation; 0 if unknown."""
        for _ in range(4):
            maker = self.makers.get(name)
            if (declared := self._shapes.get(name)) and declared[-1] > 0:
                return declared[-1]
            if not maker or not maker.input:
                break
            if maker.op_type == "MatMulNBits":
                return int_attribute(maker, "N")
            if maker.op_type == "MatMul":
                return (0, *self._shape(maker, 1))[-1]
            name = maker.input[0]
        return 0

    def _note_head_size(self, usage: Usage, node: NodeProto, attributes: dict[str, AttributeProto]) -> None:
        """ONNX Runtime's model builder leaves the last size of a cache free."""
        heads, shared = (attributes.get(key, AttributeProto()).i for key in ("num_heads", "kv_num_heads"))
        heads += 0 if node.input[1] else 2 * shared  # the keys and values are packed with the queries
        if heads > 0:
            usage.sizes[-1] = self._width(node.input[0]) // heads

    def _note_cache(self, usage: Usage, node: NodeProto, position: int, attributes: dict[str, Any]) -> None:
        """A cache is given to attention as such, or comes back as an output with computed values added."""
        if f"{node.op_type}:{position}" in _CACHES:
            usage.cache_axis = -2
            if attributes.get("sliding_window_cache", AttributeProto()).i:
                usage.sizes[-2] = max(attributes.get("local_window_size", AttributeProto()).i, 0)
        elif node.op_type == "Concat" and position == 0 and len(node.input) == 2 and "axis" in attributes:
            is_computed = self.origin(node.input[1]) in self.makers and len(self._shape(node, 0)) > 2
            if is_computed and any(map(self._comes_back, node.output)):
                usage.cache_axis = attributes["axis"].i

    def _comes_back(self, name: str) -> bool:
        """As an output, perhaps cast or cut to a window."""
        names = {name}
        for _ in range(3):
            readers = [
                node for each in names for node, position in self.readers.get(each, ()) if not position
            ]
            names.update(
                out for n in readers if n.op_type in ("Cast", "Identity", "Slice") for out in n.output
            )
        return not self._outputs.isdisjoint(names)

    def _note_table(self, usage: Usage, node: NodeProto, position: int) -> None:
        if (node.op_type, position) in _INDEXES:
            usage.roles.add("index")
            if size := self.indexed_size(node, position):
                usage.bound = min(size, usage.bound or size)

    def _note_choices(self, usage: Usage, node: NodeProto, position: int, attributes: dict[str, Any]) -> None:
        found: list[Any] = []
        for key in _CATEGORIES:
            if key in attributes:
                found += [*attributes[key].ints, *attributes[key].floats, *attributes[key].strings]
        if node.op_type == "Equal" and len(node.input) == 2:
            other = self.tensors.get(self.origin(node.input[1 - position]))
            if other and other.ByteSize() < 64 * _SMALL_CONSTANT and not other.external_data:
                with suppress(ValueError, TypeError, KeyError):  # the executor reports a damaged tensor
                    found += numpy_helper.to_array(other).ravel().tolist()[:_SMALL_CONSTANT]
                    usage.roles.add("tested")
        elif found:
            usage.roles.add("category")
        usage.choices += [
            item.decode(errors="replace") if isinstance(item, bytes) else item for item in found
        ]

    def _note_layout(self, usage: Usage, node: NodeProto, attributes: dict[str, AttributeProto]) -> None:
        def attribute(name: str) -> AttributeProto:
            """To be read by field, since the oldest exporters leave its type out."""
            return attributes.get(name, AttributeProto())

        weight = self._shape(node, 3 if node.op_type.startswith("QLinear") else 1)
        if node.op_type in _CONVOLUTIONS and len(weight) > 2:
            usage.sizes[1] = weight[1] * (attribute("group").i or 1)
        elif node.op_type in ("MatMul", "MatMulInteger", "QLinearMatMul") and len(weight) > 1:
            usage.sizes[-1] = weight[-2]
        elif node.op_type in ("MatMulNBits", "MatMulBnb4"):
            usage.sizes[-1] = attribute("K").i
        elif node.op_type == "Gemm" and len(weight) == 2 and not attribute("transA").i:
            usage.sizes[-1] = weight[1 if attribute("transB").i else 0]
        elif node.op_type in ("LSTM", "GRU", "RNN") and weight:
            usage.sizes[-1] = weight[-1]
        elif node.op_type.startswith("TreeEnsemble"):
            splits = zip(attribute("nodes_featureids").ints, attribute("nodes_values").floats, strict=False)
            for feature, threshold in splits:
                usage.thresholds.setdefault(feature, []).append(threshold)
