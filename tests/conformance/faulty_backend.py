"""An `onnx.backend` module that crashes on Neg, hangs on Abs, is slightly wrong on Sigmoid and lacks Tanh."""

import os
import signal
import time

import numpy as np

__version__ = "0.3"
spoilt = []


class Prepared:
    def __init__(self, op):
        self.op = op

    def run(self, inputs):
        (x,) = inputs
        print("chatter")
        match self.op:
            case "Neg":
                os.kill(os.getpid(), signal.SIGKILL)
            case "Abs":
                time.sleep(600)
            case "Sigmoid":
                return [np.float32(1.001) / (1 + np.exp(-x))]
            case "Relu":
                return [np.maximum(x, 0, out=x)]
            case "Cos":
                return [x + None]
            case "Sin":
                return [np.sin(x).astype(np.float64)]
            case "Ceil":
                spoilt.append(True)
                return [np.ceil(x)]
            case "Floor":
                return os._exit(3) if spoilt else [np.floor(x)]
            case "Exp":
                return []
        raise NotImplementedError(self.op)


def prepare(model, device="CPU"):
    return Prepared(model.graph.node[0].op_type)
