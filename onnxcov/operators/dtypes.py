"""NumPy's types for element types. They stand apart from `types`, which imports neither NumPy nor onnx."""

from typing import Any

import numpy as np
from onnx import helper

from onnxcov.operators.types import type_number


def numpy_type(element: str) -> np.dtype[Any]:
    return np.dtype(helper.tensor_dtype_to_np_dtype(type_number(element)))
