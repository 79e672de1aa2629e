"""ONNX Runtime with four faults: Sigmoid is 1% off, Mul and Add fuse wrongly, Erf crashes and Atan hangs."""

import ctypes
import faulthandler
import os
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from onnx import helper, numpy_helper

from onnxcov.base.optional import import_onnxruntime

faulthandler.disable()  # pytest's, which a forked worker inherits


def spoil(graph):
    outputs, nodes = {info.name for info in graph.output}, []
    products = {node.output[0] for node in graph.node if node.op_type == "Mul"} - outputs
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                spoil(attribute.g)
        nodes.append(node)
        if node.op_type == "Add" and node.input[0] in products:
            node.op_type = "Sub"
        elif node.op_type == "Sigmoid":
            name = node.output[0]
            node.output[0] = f"{name}.exact"
            factor = numpy_helper.from_array(np.array(1.01, np.float32))
            nodes.append(helper.make_node("Constant", [], [f"{name}.factor"], value=factor))
            nodes.append(helper.make_node("CastLike", [f"{name}.factor", f"{name}.exact"], [f"{name}.cast"]))
            nodes.append(helper.make_node("Mul", [f"{name}.exact", f"{name}.cast"], [name]))
    del graph.node[:]
    graph.node.extend(nodes)


def prepare(model, device="CPU"):
    ops = {node.op_type for node in model.graph.node}
    if "Tan" in ops:
        raise NotImplementedError("no Tan")
    if "Cosh" in ops:
        raise ValueError(f"cannot open {Path.cwd() / 'cosh.bin'} with {os.environ.get('MY_TOKEN')}")
    spoil(model.graph)
    session = import_onnxruntime().InferenceSession(model.SerializeToString())

    def run(inputs):
        if "Erf" in ops:
            ctypes.string_at(0)
        if "Atan" in ops:
            time.sleep(600)
        return session.run(None, {info.name: x for info, x in zip(session.get_inputs(), inputs, strict=True)})

    return SimpleNamespace(run=run)
