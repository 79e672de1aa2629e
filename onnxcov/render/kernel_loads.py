"""Which kernels of a roadmap must be fast, and at which shapes."""

from collections.abc import Iterator
from typing import Any

from onnxcov.base.wording import share
from onnxcov.planning.kernel_loads import Load, ShapeLoad
from onnxcov.planning.roadmap import Item, Roadmap

LEAST_SHOWN = 0.01
MOST_INPUTS = 4


def must_be_fast(roadmap: Roadmap) -> Iterator[str]:
    if heavy := [f"{item.name} ({_shares(item.load)})" for item in roadmap.must_be_fast]:
        yield f"Must be fast, by their mean share of a covered model's run: {', '.join(heavy)}."


def load_facts(item: Item) -> Iterator[tuple[str, str]]:
    if item.unit.op and item.load.largest_share >= LEAST_SHOWN:
        yield "work", _shares(item.load)
        if item.load.costliest_shapes:
            yield "shapes", shapes_text(item.load)


def shapes_text(load: Load) -> str:
    return "; ".join(f"{_inputs(shape)} ({_main_share(load, shape)})" for shape in load.costliest_shapes)


def load_data(load: Load) -> dict[str, Any]:
    shapes = [{"inputs": shape.inputs, **_share_data(shape)} for shape in load.costliest_shapes]
    return {**_share_data(load), "costliest_shapes": shapes}


def _share_data(load: Load | ShapeLoad) -> dict[str, float | None]:
    shares = {"flops_share": load.flops_share, "bytes_share": load.bytes_share}
    return {key: part and float(f"{part:.9g}") for key, part in shares.items()}


def _shares(load: Load) -> str:
    parts = {"FLOPs": load.flops_share, "bytes": load.bytes_share}
    return ", ".join(
        f"{noun} unknown" if part is None else f"{share(part, 1)} of {noun}" for noun, part in parts.items()
    )


def _main_share(load: Load, shape: ShapeLoad) -> str:
    part, noun = (shape.flops_share, "FLOPs") if load.by == "flops" else (shape.bytes_share, "bytes")
    return f"{share(part or 0, 1)} of {noun}"


def _inputs(shape: ShapeLoad) -> str:
    sizes = ["-" if its is None else "x".join(map(str, its)) or "scalar" for its in shape.inputs]
    return ", ".join(sizes[:MOST_INPUTS] + ["..."] * (len(sizes) > MOST_INPUTS))
