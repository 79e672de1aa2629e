"""Which ONNX operators to write, in which order, with proof that they are enough."""

from onnxcov.api import (
    backend,
    check,
    component,
    conform,
    fetch,
    hist,
    load_census,
    lower,
    ops,
    plan,
    report,
    roadmap,
    scan,
    verify,
)
from onnxcov.base.errors import OnnxcovError
from onnxcov.census.records import Census, Model

__all__ = [
    "Census",
    "Model",
    "OnnxcovError",
    "backend",
    "check",
    "component",
    "conform",
    "fetch",
    "hist",
    "load_census",
    "lower",
    "ops",
    "plan",
    "report",
    "roadmap",
    "scan",
    "verify",
]
