"""Elementwise operators over any number of tensors."""

from functools import reduce

import numpy as np

from onnxcov.executor.kernels._arrays import widened
from onnxcov.executor.kernels._broadcasting import same_type
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array


@kernel("Max")
def maximum(*inputs: Array) -> Array:
    same_type(*inputs)
    return reduce(np.maximum, inputs)


@kernel("Min")
def minimum(*inputs: Array) -> Array:
    same_type(*inputs)
    return reduce(np.minimum, inputs)


@kernel("Sum")
@widened
def total(*inputs: Array) -> Array:
    same_type(*inputs)
    return reduce(np.add, inputs)


@kernel("Mean")
@widened
def mean(*inputs: Array) -> Array:
    return total(*inputs) / len(inputs)
