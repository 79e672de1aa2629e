"""Export the catalogue's models with random weights, and keep those that ONNX Runtime runs.

Usage: python -m scripts.modern.export FOLDER [GLOB...]

Beside each model go the inputs that it ran on (.npz), or in its place the reason that it failed (.failed).
What FOLDER already has of either kind is not tried again.
"""

import gc
import logging
import os
import sys
import time
import warnings
from fnmatch import fnmatchcase
from pathlib import Path

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}

import numpy as np
import onnx
import onnxruntime
import torch

from scripts.modern.catalogue import Architecture, architectures
from scripts.modern.conversions import CONVERSIONS
from scripts.modern.exporters import EXPORTERS, Export


def export(architecture: Architecture, form: str, folder: Path) -> Export:
    if form in EXPORTERS:
        return EXPORTERS[form](architecture)
    base, _, conversion = form.rpartition("-")
    source = folder / architecture.file(base)
    original, feeds = onnx.load(source), dict(np.load(source.with_suffix(".npz")))
    ops = {node.op_type for node in original.graph.node}
    model = CONVERSIONS[conversion](original, feeds, architecture)
    if conversion != "fp16" and ops == {node.op_type for node in model.graph.node}:
        raise ValueError(f"{conversion} changes nothing")
    return model, feeds


def checked(model: onnx.ModelProto, feeds: dict[str, np.ndarray]) -> Export:
    """It raises unless the model runs. A free size that the trace has fixed is declared as fixed."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    feeds = {value.name: feeds[value.name] for value in session.get_inputs()}
    if not all(np.isfinite(output).all() for output in session.run(None, feeds)):
        raise ValueError("its outputs are not finite")
    axes = {value.name: value.shape for value in session.get_inputs()}
    for size in sorted({d for shape in axes.values() for d in shape} & {"batch", "sequence", "target"}):
        longer = {name: _one_longer(array, axes[name], size) for name, array in feeds.items()}
        try:
            session.run(None, longer)
        except Exception:
            _fix_size(model, feeds, size)
    return model, feeds


def _one_longer(array: np.ndarray, axes: list, size: str) -> np.ndarray:
    grows = [size in str(axis).split(" + ") for axis in axes]
    return np.pad(array, [(0, int(each)) for each in grows], mode="edge") if any(grows) else array


def _fix_size(model: onnx.ModelProto, feeds: dict[str, np.ndarray], size: str) -> None:
    fixed = {size, "past", "past + sequence"} if size == "sequence" else {size}
    for value in model.graph.input:
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            if dim.dim_param in fixed:
                dim.dim_value = feeds[value.name].shape[axis]


def attempt(architecture: Architecture, form: str, folder: Path) -> str:
    path = folder / architecture.file(form)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        model, feeds = checked(*export(architecture, form, folder))
    except (Exception, SystemExit) as error:
        while error.__cause__:
            error = error.__cause__
        path.with_suffix(".failed").write_text(reason := f"{type(error).__name__}: {error}")
        return " ".join(reason.split())[:200]
    np.savez(path.with_suffix(".npz"), **feeds)
    onnx.save(model, partial := path.with_suffix(".part"))
    partial.rename(path)
    return "ok"


def main(folder: Path, globs: list[str]) -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    gc.set_threshold(100_000)  # the exporters make many small objects
    catalogue = architectures()
    for glob in globs or ["*"]:
        for architecture in catalogue:
            for form in architecture.forms:
                name, start = architecture.file(form), time.process_time()
                is_done = any((folder / name).with_suffix(end).exists() for end in (".onnx", ".failed"))
                if fnmatchcase(name, glob) and not is_done:
                    outcome = attempt(architecture, form, folder)
                    print(f"{name} ({time.process_time() - start:.1f} s): {outcome}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
