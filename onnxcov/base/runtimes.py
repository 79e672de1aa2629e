"""The only imports of the optional runtimes, with their usage reporting switched off."""

import importlib
import os
import sys
from importlib.util import find_spec
from typing import Any

from onnxcov.base.errors import OnnxcovError


def is_installed(runtime: str) -> bool:
    return find_spec(runtime) is not None


def import_onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return _import("onnxruntime")


def import_openvino() -> Any:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # makes its import fail
    return _import("openvino")


def _import(runtime: str) -> Any:
    try:
        return importlib.import_module(runtime)
    except ImportError as error:
        raise OnnxcovError(f"{runtime} cannot be imported ({error}); run: pip install {runtime}") from None
