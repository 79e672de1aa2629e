"""A roadmap in each of its formats; the ones for programs, JSON and CSV, are made here."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from onnxcov.census.records import Model
from onnxcov.planning.roadmap import Item, Milestone, Roadmap
from onnxcov.render.build_files import c_header, runtime_config
from onnxcov.render.checklist import attribute_text, markdown_checklist, text_checklist
from onnxcov.render.plan import lowered_data, plan_data
from onnxcov.render.plan_summary import plain
from onnxcov.render.tables import Cell, as_json, csv_table


def render_roadmap(roadmap: Roadmap, output_format: str) -> str:
    """As `text`, `markdown`, `json`, `csv`, `c` or `ort`."""
    if output_format == "json":
        return as_json(roadmap_data(roadmap))
    renderers = {
        "text": text_checklist,
        "markdown": markdown_checklist,
        "csv": _csv,
        "c": c_header,
        "ort": runtime_config,
    }
    return renderers[output_format](roadmap)


def roadmap_data(roadmap: Roadmap) -> dict[str, Any]:
    """The plan's data, with milestones in place of its steps."""
    plan = {key: value for key, value in plan_data(roadmap.work).items() if key != "steps"}
    return plan | {
        "verified": (roadmap.start, *roadmap.milestones)[-1].verified,
        "start": _milestone(roadmap.start),
        "milestones": [_milestone(milestone) for milestone in roadmap.milestones],
    }


def _milestone(milestone: Milestone) -> dict[str, Any]:
    return {
        "number": milestone.number,
        "covered": milestone.covered,
        "verified": milestone.verified,
        "weight": plain(milestone.weight),
        "spent": plain(milestone.spent),
        "kernels": [_kernel(item) for item in milestone.items],
        "lowered": lowered_data(milestone.lowered),
        "models": [{"name": model.name, "verification": _status(model)} for model in milestone.unlocked],
    }


def _status(model: Model) -> str | None:
    return model.verification.status if model.verification else None


def _kernel(item: Item) -> dict[str, Any]:
    model = item.try_on
    return {
        "op": item.unit.op or item.name,
        "unit": item.name,
        "kind": item.unit.kind.name,
        "done": item.step is None,
        "family": item.family,
        "cost": plain(item.step.cost) if item.step else None,
        "covered": item.step.covered if item.step else None,
        "models": item.models,
        "nodes": item.nodes,
        **asdict(item.usage),
        "left_out": asdict(item.left_out),
        "specification": item.specification,
        "examples": item.examples,
        "try_on": model and {"name": model.name, "size": model.size, "milestone": item.try_at},
    }


def _csv(roadmap: Roadmap) -> str:
    header = """milestone op unit done family cost covered models nodes versions types ranks attributes
        unused_versions unused_types unused_attributes unused_operands unknown specification example try_on
        milestone_covered milestone_verified"""
    rows = (
        [stage.number, *_cells(item), stage.covered, stage.verified]
        for stage in roadmap.stages
        for item in stage.items
    )
    return csv_table(header.split(), rows)


def _cells(item: Item) -> list[Cell]:
    usage, unused, step = item.usage, item.left_out, item.step
    lists: list[Iterable[object]] = [
        *(usage.versions, usage.types, usage.ranks),
        [f"{name} = {attribute_text(attribute, most=None)}" for name, attribute in usage.attributes.items()],
        *(unused.versions, unused.types, unused.attributes, unused.inputs + unused.outputs, usage.unknown),
    ]
    return [
        *(item.unit.op or item.name, item.name, "no" if step else "yes", item.family),
        *((plain(step.cost), step.covered) if step else (None, None)),
        *(item.models, item.nodes),
        *("; ".join(map(str, values)) for values in lists),
        *(item.specification, "; ".join(item.examples), item.try_on.name if item.try_on else None),
    ]
