"""Changes to a parsed model that keep it readable, so that they reach inference and the counting."""

from collections.abc import Iterator
from random import Random

import numpy as np
from google.protobuf.message import Message
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from onnxcov.graph.walker import all_graphs, input_and_weight_names, output_names_of
from onnxcov.operators.names import operator_name, split_operator
from onnxcov.operators.schemas import all_schemas
from onnxcov.operators.shapes import RULES

OPERATORS = sorted({*all_schemas(), *RULES})
SMALL = (-2, -1, 0, 0, 1, 1, 1, 2, 2, 3, 4)
EXTREME = (7, 16, 17, 33, 255, 10**6, 2**31 - 1, -(2**31), 2**32, 2**62, 2**63 - 1, -(2**63))
FLOATS = (0.0, -0.0, 0.5, 1.0, 2.0, -1.0, 2**0.5, 1e-30, 3e38, float("inf"), float("nan"))
WORDS = (
    "",
    "N",
    "N + 1",
    "past + N",
    "9" * 12,
    "²",
    "ai.onnx",
    "local",
    "SAME_UPPER",
    "...ij,jk",
    "location",
)
# Operators without a schema read these.
OTHER_ATTRIBUTES = ("num_heads", "kv_num_heads", "N", "bits", "axis", "transA", "value", "qkv_hidden_sizes")


def change(model: ModelProto, random: Random) -> None:
    """It may raise where protobuf refuses a value, or where there is nothing to choose from."""
    graph = random.choice(list(all_graphs(model.graph)))
    if (how := random.choice(CHANGES)) is _change_field:
        _change_field(random.choice(list(messages(model))), graph, random)
    else:
        how(graph, random)


def change_bytes(model: ModelProto, random: Random) -> None:
    """Of one inner message, so that the lengths around it stay right."""
    inner = random.choice(list(messages(model)))
    content = bytearray(inner.SerializeToString())
    at = random.randrange(len(content))
    content[at : at + random.choice((0, 1, 1, 1, 4))] = random.randbytes(random.choice((0, 1, 1, 1, 4)))
    inner.ParseFromString(bytes(content))


def repeat_nodes(model: ModelProto, random: Random, more_bytes: int) -> None:
    """Copies of a graph's last nodes, each copy reading what the one before it made."""
    graph = random.choice(list(all_graphs(model.graph)))
    block = GraphProto(node=graph.node[random.randrange(len(graph.node)) :])
    made, first = output_names_of(block.node) - {""}, block.node[0].input[:1]
    for copy in range(more_bytes // max(block.ByteSize(), 40)):
        names = {name: f"{name}#{copy}" for name in made} | dict.fromkeys(first, graph.node[-1].output[0])
        for node in block.node:
            graph.node.append(node)
            for values in (graph.node[-1].input, graph.node[-1].output):
                values[:] = [names.get(name, name) for name in values]


def messages(message: Message) -> Iterator[Message]:
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if isinstance(value, Message) else value:
                yield from messages(inner)


def _whole(random: Random) -> int:
    return random.choice(SMALL if random.random() < 0.85 else EXTREME)


def _names(graph: GraphProto) -> list[str]:
    return sorted({"", *input_and_weight_names(graph), *output_names_of(graph.node)}, key=str)


def _change_field(message: Message, graph: GraphProto, random: Random) -> None:
    """Any field of any message: cleared, set, repeated or shuffled."""
    present = [field for field, _ in message.ListFields()]
    field = random.choice(present if present and random.random() < 0.7 else message.DESCRIPTOR.fields)
    old = getattr(message, field.name)
    is_list = hasattr(old, "append")
    new = {
        field.TYPE_STRING: random.choice([*WORDS, *_names(graph)]),
        field.TYPE_BYTES: random.randbytes(random.choice((0, 1, 4, 8, 16, 300))),
        field.TYPE_FLOAT: random.choice(FLOATS),
    }.get(field.type, _whole(random) if random.random() < 0.6 else random.randrange(30))
    if random.random() < 0.15:
        message.ClearField(field.name)
    elif is_list and old and random.random() < 0.6:
        taken = old.pop(random.randrange(len(old)))
        for _ in range(random.choice((0, 1, 1, 2))):
            old.insert(random.randint(0, len(old)), taken if field.message_type else new)
    elif field.message_type:
        (old.add() if is_list else old).SetInParent()
    elif is_list:
        old.append(new)
    else:
        setattr(message, field.name, new)


def _tensor(name: str, random: Random) -> TensorProto:
    shape = random.choice(((), (), (0,), (1,), (1,), (2,), (2,), (3,), (4,), (8,), (2, 2), (2, 2, 1, 1)))
    count = int(np.prod(shape))
    if random.random() < 0.3:
        values = np.array(random.choices(FLOATS, k=count), np.float32)
    else:
        values = np.array([_whole(random) for _ in range(count)], np.int64)
    with np.errstate(all="ignore"):
        values = values.astype(random.choice("?bBiQed")) if random.random() < 0.2 else values
    return numpy_helper.from_array(values.reshape(shape), name)


def _operand(graph: GraphProto, random: Random) -> str:
    """A value that is there, or a new weight, constant or input."""
    name, kind = f"v{random.randrange(999)}", random.random()
    if kind < 0.55:
        return random.choice(_names(graph))
    if kind < 0.75:
        graph.initializer.append(_tensor(name, random))
    elif kind < 0.85:
        graph.node.insert(0, helper.make_node("Constant", [], [name], value=_tensor("", random)))
    else:
        shape = [random.choice((1, 2, 4, "N", None, _whole(random))) for _ in range(random.randrange(6))]
        graph.input.append(helper.make_tensor_value_info(name, random.choice((1, 1, 2, 7, 9)), shape))
    return name


def _add_attribute_to(node: NodeProto, graph: GraphProto, random: Random) -> None:
    schemas = all_schemas().get(operator_name(node.domain, node.op_type))
    known = random.choice(schemas).attributes if schemas else {}
    name = random.choice(sorted(known) or OTHER_ATTRIBUTES)
    values = {
        AttributeProto.INT: _whole(random),
        AttributeProto.INTS: [_whole(random) for _ in range(random.randrange(5))],
        AttributeProto.FLOAT: random.choice(FLOATS),
        AttributeProto.FLOATS: random.choices(FLOATS, k=random.randrange(5)),
        AttributeProto.STRING: random.choice(WORDS),
        AttributeProto.TENSOR: _tensor("", random),
        AttributeProto.GRAPH: GraphProto(node=graph.node[-2:], output=graph.output[:1]),
    }
    kind = int(known[name].type) if name in known else AttributeProto.INT
    if kind not in values or random.random() < 0.15:
        kind = random.choice(list(values))
    node.attribute.append(helper.make_attribute(name, values[kind], attr_type=kind))


def _add_attribute(graph: GraphProto, random: Random) -> None:
    _add_attribute_to(random.choice(graph.node), graph, random)


def _add_node(graph: GraphProto, random: Random) -> None:
    op = random.choice(OPERATORS)
    schema = random.choice(all_schemas().get(op, [None]))
    count = random.randint(schema.min_input, min(schema.max_input, 9)) if schema else random.randrange(9)
    inputs = [_operand(graph, random) for _ in range(count)]
    outputs = [f"v{random.randrange(999)}" for _ in range(random.choice((1, 1, 1, 2, 3)))]
    domain, name = split_operator(op)
    node = helper.make_node(name, inputs, outputs, domain=domain)
    for _ in range(random.randrange(3)):
        _add_attribute_to(node, graph, random)
    graph.node.append(node)


def _change_operator(graph: GraphProto, random: Random) -> None:
    node = random.choice(graph.node)
    node.domain, node.op_type = split_operator(random.choice(OPERATORS))


def _rewire(graph: GraphProto, random: Random) -> None:
    inputs = random.choice(graph.node).input
    inputs[random.randrange(len(inputs))] = _operand(graph, random)


CHANGES = (_change_field, _change_field, _add_node, _add_attribute, _change_operator, _rewire)
