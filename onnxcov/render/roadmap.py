"""A roadmap as a checklist for the terminal or in Markdown, and as JSON or CSV."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from onnxcov.base.wording import byte_size, counted, share, some_of
from onnxcov.census.records import Census, Model
from onnxcov.planning.roadmap import Item, Milestone, Roadmap, statuses_on_runtimes, verification_status
from onnxcov.planning.usage import Attribute, LeftOut, Usage
from onnxcov.profiles.units import value_text
from onnxcov.render.build_files import c_header, runtime_config
from onnxcov.render.kernel_loads import load_data, load_facts, must_be_fast, shapes_text
from onnxcov.render.plan import (
    cost_cell,
    lowered_data,
    plain,
    plan_data,
    summary,
    weight_cell,
)
from onnxcov.render.tables import (
    Cell,
    Table,
    as_json,
    as_lines,
    bullets,
    csv_table,
    from_records,
    markdown_table,
    markdown_text,
    text_table,
)

MOST_VALUES = 8
MOST_MODELS = 5
NOT_RUN = "not run"


def render_roadmap(roadmap: Roadmap, output_format: str) -> str:
    """As `text`, `markdown`, `json`, `csv`, `c` or `ort`."""
    if output_format == "json":
        return as_json(_data(roadmap))
    renderers = {
        "text": _text,
        "markdown": markdown_checklist,
        "csv": _csv,
        "c": c_header,
        "ort": runtime_config,
    }
    return renderers[output_format](roadmap)


def _data(roadmap: Roadmap) -> dict[str, Any]:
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
        **({"verified_on": milestone.verified_on} if milestone.verified_on else {}),
        "weight": plain(milestone.weight),
        "spent": plain(milestone.spent),
        "kernels": [_kernel(item) for item in milestone.items],
        "lowered": lowered_data(milestone.lowered),
        "models": [
            {"name": model.name, "verification": verification_status(model)}
            | ({"runtimes": statuses_on_runtimes(model)} if milestone.verified_on else {})
            for model in milestone.unlocked
        ],
    }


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
        "nodes": _nodes(item),
        **asdict(item.usage),
        **load_data(item.load),
        "left_out": asdict(item.left_out),
        "specification": item.specification,
        "examples": item.examples,
        "try_on": model and {"name": model.name, "size": model.size, "milestone": item.try_at},
    }


def _nodes(item: Item) -> int | None:
    """None where its models have no counts of nodes."""
    return item.nodes or (None if item.models else 0)


def _csv(roadmap: Roadmap) -> str:
    header = """milestone op unit done family cost covered models nodes versions types ranks attributes
        unused_versions unused_types unused_attributes unused_operands unknown specification example try_on
        milestone_covered milestone_verified flops_share bytes_share costliest_shapes"""
    rows = (
        [
            stage.number,
            *_cells(item),
            stage.covered,
            stage.verified,
            item.load.flops_share,
            item.load.bytes_share,
            shapes_text(item.load),
            *stage.verified_on.values(),
        ]
        for stage in roadmap.stages
        for item in stage.items
    )
    return csv_table([*header.split(), *(f"verified_on_{name}" for name in roadmap.start.verified_on)], rows)


def _cells(item: Item) -> list[Cell]:
    usage, unused, step = item.usage, item.left_out, item.step
    lists: list[Iterable[object]] = [
        *(usage.versions, usage.types, usage.ranks),
        [f"{name} = {_attribute_text(attribute, most=None)}" for name, attribute in usage.attributes.items()],
        *(unused.versions, unused.types, unused.attributes, unused.inputs + unused.outputs, usage.unknown),
    ]
    return [
        *(item.unit.op or item.name, item.name, "no" if step else "yes", item.family),
        *((plain(step.cost), step.covered) if step else (None, None)),
        *(item.models, _nodes(item)),
        *("; ".join(map(str, values)) for values in lists),
        *(item.specification, "; ".join(item.examples), item.try_on.name if item.try_on else None),
    ]


def markdown_checklist(roadmap: Roadmap, most_models: int | None = None) -> str:
    """Each milestone names all the models that it unlocks, or at most `most_models`."""
    blocks = [f"# {markdown_text(_title(roadmap))}", bullets(_introduction(roadmap))]
    if roadmap.stages:
        blocks.append(markdown_table(*overview(roadmap)))
    for stage in roadmap.stages:
        blocks.append(f"## {markdown_text(_heading(roadmap, stage))}")
        blocks.append("\n".join(line for item in stage.items for line in _markdown_item(item, stage)))
        blocks.append(bullets(lowerings(roadmap, stage)))
        blocks.append(_markdown_models(stage, most_models))
    return "\n\n".join(block.rstrip("\n") for block in blocks if block) + "\n"


def _text(roadmap: Roadmap) -> str:
    blocks = [as_lines([_title(roadmap), *_introduction(roadmap)])]
    blocks += [as_lines(_text_stage(roadmap, stage)) for stage in roadmap.stages]
    if roadmap.stages:
        blocks.append(text_table(*overview(roadmap)))
    return "\n".join(blocks)


def overview(roadmap: Roadmap) -> Table:
    """One row for each milestone."""
    work = roadmap.work

    def row(stage: Milestone) -> dict[str, Cell]:
        cells: dict[str, Cell] = {"milestone": stage.number or "now", "kernels": len(stage.items)}
        cells |= cost_cell(work, "cost so far", stage.spent)
        cells |= {"unlocks": len(stage.unlocked), "covered": stage.covered}
        for runtime, count in {"": stage.verified, **stage.verified_on}.items():
            cells[f"on {runtime}" if runtime else "verified"] = count if runtime in stage.run_on else NOT_RUN
        return {
            **cells,
            "share covered": share(stage.covered, work.plan.total),
            **weight_cell(work, stage.weight),
        }

    return from_records([row(stage) for stage in roadmap.stages or [roadmap.start]])


def _attribute_text(attribute: Attribute, most: int | None = MOST_VALUES) -> str:
    values, default = [value_text(value) for value in attribute.values], attribute.default
    if attribute.also_default:
        values.insert(0, "default" if default is None else f"{value_text(default)} (default)")
    return some_of(values, most or len(values))


def facts(item: Item, stage: Milestone) -> Iterator[tuple[str, str]]:
    """What a kernel must handle, what it need not, and where to start, each under a label."""
    if asked := "; ".join(_to_handle(item.usage)):
        yield "handle", asked
    if attributes := item.usage.attributes:
        yield "attributes", "; ".join(f"{name} = {_attribute_text(a)}" for name, a in attributes.items())
    yield from load_facts(item)
    if unused := "; ".join(_unused(item.left_out)):
        yield "leave out", unused
    if model := item.try_on:
        details = [] if model.size is None else [byte_size(model.size)]
        if item.try_at > stage.number:
            details.append(f"runs at milestone {item.try_at}")
        yield "try on", model.name + (f" ({', '.join(details)})" if details else "")
    if item.examples:
        yield "example", ", ".join(item.examples)


def lowerings(roadmap: Roadmap, stage: Milestone) -> Iterator[str]:
    """Each lowering that this milestone is the first to need, and whether a kernel takes over later."""
    for way, written_in in roadmap.new_lowerings(stage):
        words = f"Lower {way.words}, for {counted(roadmap.work.lowered[way], 'model')}"
        yield words + (f"; its kernel comes in milestone {written_in}" if written_in else "")


def census_limits(census: Census) -> Iterator[str]:
    if census.failed:
        yield f"Left out: {counted(len(census.failed), 'file')} that the scan could not read."
    if census.caveat:
        yield census.caveat


def _title(roadmap: Roadmap) -> str:
    backend, corpus = roadmap.work.settings.backend, roadmap.work.census.title
    return "Kernel roadmap" + (f" of {backend.name}" if backend else "") + f" for {corpus}" * bool(corpus)


def _introduction(roadmap: Roadmap) -> Iterator[str]:
    yield from summary(roadmap.work)
    yield from must_be_fast(roadmap)
    if weak := roadmap.weakly_verified:
        yield f"Verified on weak evidence, as their outputs are all alike: {counted(weak, 'model')}."
    yield from census_limits(roadmap.work.census)


def _heading(roadmap: Roadmap, stage: Milestone) -> str:
    total = roadmap.work.plan.total
    name = f"Milestone {stage.number}" if stage.number else "Already there"
    covered = f"{stage.covered:,} of {counted(total, 'model')} covered ({share(stage.covered, total)})"
    runs = [f"{stage.verified:,} verified"] * ("" in stage.run_on)
    runs += [
        f"{n:,} verified on {runtime}" for runtime, n in stage.verified_on.items() if runtime in stage.run_on
    ]
    return f"{name}: {covered}, {', '.join(runs) or NOT_RUN}"


def used_by(item: Item) -> str:
    return f"used by {counted(item.models, 'model') if item.models else 'no model'} in the plan"


def _users(item: Item) -> str:
    words = [item.family or "load such models", used_by(item)]
    if item.step and item.step.unlocked:
        words.append(f"unlocks {len(item.step.unlocked):,}")
    return ", ".join(words)


def _to_handle(usage: Usage) -> Iterator[str]:
    def part(noun: str, values: Sequence[object]) -> Iterator[str]:
        if values:
            yield _listed(noun, values) + (" (and some unknown)" if f"{noun}s" in usage.unknown else "")

    yield from part("version", usage.versions) if usage.versions else part("opset", usage.opsets)
    yield from part("type", usage.types)
    for name, types in usage.operands.items():
        if not set(types) <= set(usage.types):
            yield f"{name}: {', '.join(types)}"
    yield from part("rank", usage.ranks)
    if usage.axes:
        yield f"along axis {', '.join('last' if axis < 0 else str(axis) for axis in usage.axes)}"
    if usage.broadcasting:
        yield f"{usage.broadcasting} broadcasting"
    if usage.dynamic:
        yield {"no": "static shapes", "inputs": "free sizes", "data": "sizes that depend on the data"}[
            usage.dynamic
        ]
    if usage.constant_inputs:
        yield f"{', '.join(usage.constant_inputs)} always constant"


def _unused(left_out: LeftOut) -> Iterator[str]:
    parts = {"version": left_out.versions, "input": left_out.inputs, "output": left_out.outputs}
    yield from (_listed(noun, values) for noun, values in parts.items() if values)
    if left_out.attributes:
        yield _listed("attribute", left_out.attributes) + " (default only)"
    if len(left_out.types) > MOST_VALUES:
        yield f"{len(left_out.types)} other types"
    elif left_out.types:
        yield _listed("type", left_out.types)


def _listed(noun: str, values: Sequence[object]) -> str:
    return f"{noun}{'s' * (len(values) > 1)} {', '.join(map(str, values))}"


def _with_status(model: Model) -> str:
    return f"{model.name} ({model.verification.status})" if model.verification else model.name


def _text_stage(roadmap: Roadmap, stage: Milestone) -> Iterator[str]:
    yield _heading(roadmap, stage)
    for item in stage.items:
        yield f"  [{' ' if item.step else 'x'}] {item.name}: {_users(item)}"
        if not item.step:
            yield from (f"      {label:<11}{text}" for label, text in load_facts(item))
        if item.step:
            link = [("spec", item.specification)] if item.specification else []
            yield from (f"      {label:<11}{text}" for label, text in (*facts(item, stage), *link))
    yield from (f"  {words}" for words in lowerings(roadmap, stage))
    if stage.unlocked:
        names = some_of([_with_status(model) for model in stage.unlocked], MOST_MODELS)
        yield f"  {models_caption(stage)}: {names}"


def models_caption(stage: Milestone) -> str:
    return f"{'Unlocks' if stage.number else 'Covers'} {counted(len(stage.unlocked), 'model')}"


def _markdown_item(item: Item, stage: Milestone) -> Iterator[str]:
    link = f" ([specification]({item.specification}))" if item.specification else ""
    yield f"- [{' ' if item.step else 'x'}] **{markdown_text(item.name)}**: {_users(item)}{link}"
    if item.step:
        yield from (f"  - {label.capitalize()}: {markdown_text(text)}" for label, text in facts(item, stage))
    else:
        yield from (f"  - {label.capitalize()}: {markdown_text(text)}" for label, text in load_facts(item))


def _markdown_models(stage: Milestone, most: int | None) -> str:
    if not stage.unlocked:
        return ""
    names = [_with_status(model) for model in stage.unlocked]
    caption = models_caption(stage)
    if len(names) <= MOST_MODELS:
        return f"{caption}: {markdown_text(', '.join(names))}"
    rows = [[name] for name in names[:most]]
    if len(rows) < len(names):
        rows.append([f"and {len(names) - len(rows):,} more"])
    return f"<details><summary>{caption}</summary>\n\n{markdown_table(['model'], rows)}\n</details>"
