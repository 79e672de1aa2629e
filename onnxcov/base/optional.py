"""The only imports of the optional runtimes, with their usage reporting switched off."""

import importlib
import os
import sys
import threading
from importlib.util import find_spec
from typing import Any

from onnxcov.base.errors import OnnxcovError


def is_installed(runtime: str) -> bool:
    return find_spec(runtime) is not None


def can_fork() -> bool:
    """Whether a forked worker would be sound."""
    return threading.active_count() == 1


def threads_allowed() -> int | None:
    """A worker's share of the cores, or what the user has set."""
    threads = os.environ.get("OMP_NUM_THREADS", "")
    return int(threads) if threads.isdecimal() else None


def switch_off_telemetry() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # makes its import fail


def import_onnxruntime() -> Any:
    return import_runtime("onnxruntime")


def import_openvino() -> Any:
    return import_runtime("openvino")


def import_runtime(runtime: str, distribution: str = "") -> Any:
    switch_off_telemetry()
    try:
        return importlib.import_module(runtime)
    except ImportError as error:
        fix = f"run: pip install {distribution or runtime}"
        raise OnnxcovError(f"{runtime} cannot be imported ({error}); {fix}") from None
