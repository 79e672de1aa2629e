"""Whether `verify` finds a kernel that is 1% off: `python -m benchmarks.kernel_faults [DIR [EVERY]]`.

Each model under DIR that verifies is verified again for each of its operators, with that operator's float
outputs 1% too large. A fault counts if it changed a value. EVERY takes only one fault in so many.
With no DIR it takes onnx's own test models, and it exits 1 if a fault is missed.
"""

import functools
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from onnxcov.executor.kernels import find_kernel
from onnxcov.executor.registry import Function
from onnxcov.graph.loading import load_model
from onnxcov.graph.prepare import opsets_of, prepare
from onnxcov.operators.names import split_operator
from onnxcov.verification.checkpoint import Checkpoint
from onnxcov.verification.records import Settings
from onnxcov.verification.single_model import verify_file
from tests.places import LIGHT

FACTOR = 1.01
SLOW = ("light_", "llama")  # small files of large networks


def faulty(kernel: Function, changes: list[bool]) -> Function:
    def scaled(value: Any) -> Any:
        if not isinstance(value, np.ndarray | np.generic) or "float" not in value.dtype.name:
            return value
        wrong = (value.astype(np.float64) * FACTOR).astype(value.dtype)
        changes.append(bool(np.any((wrong != value) & np.isfinite(value))))
        return wrong

    @functools.wraps(kernel)
    def call(*inputs: Any, **attributes: Any) -> Any:
        result = kernel(*inputs, **attributes)
        return tuple(map(scaled, result)) if isinstance(result, tuple) else scaled(result)

    return call


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else LIGHT.parent
    every = int(sys.argv[2]) if sys.argv[2:] else 1
    statuses: Counter[str] = Counter()
    number = 0
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint = Checkpoint(Path(scratch, "checkpoint"))
        for path in sorted(folder.rglob("*.onnx")):
            if any(word in path.name for word in SLOW):
                continue
            if (sound := verify_file(path, Settings(), checkpoint)).status != "verified":
                print(f"{sound.status} with no fault: {path.relative_to(folder)}: {sound.reason}", flush=True)
                continue
            prepare(model := load_model(path))
            for op in sound.kernels:
                kernel = find_kernel(op, opsets_of(model).get(split_operator(op)[0]))
                if not kernel or (number := number + 1) % every:
                    continue
                changes: list[bool] = []
                outcome = verify_file(
                    path, Settings(overrides={op: faulty(kernel.function, changes)}), checkpoint
                )
                statuses[outcome.status] += any(changes)
                if any(changes) and not outcome.failed:
                    print(f"missed: {op} in {path.relative_to(folder)}: {outcome.reason}", flush=True)
    print(f"{statuses.total():,} faults: {dict(statuses.most_common())}")
    sys.exit(bool(statuses["verified"]) or not statuses.total())


if __name__ == "__main__":
    main()
