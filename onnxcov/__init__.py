"""Which ONNX operators to write, in which order, with proof that they are enough."""

from onnxcov.api import check, load_census, plan, scan
from onnxcov.base.errors import OnnxcovError
from onnxcov.census.records import Census, Model

__all__ = ["Census", "Model", "OnnxcovError", "check", "load_census", "plan", "scan"]
