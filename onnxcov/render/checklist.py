"""A roadmap for people: a checklist in Markdown or for the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from onnxcov.base.wording import byte_size, counted, share, some_of
from onnxcov.census.records import Model
from onnxcov.planning.roadmap import Item, Milestone, Roadmap, is_verified
from onnxcov.planning.usage import Attribute, LeftOut, Usage
from onnxcov.profiles.units import value_text
from onnxcov.render.plan_summary import figure, headline, summary, weight_share
from onnxcov.render.tables import Cell, as_lines, markdown_table, markdown_text, text_table

MOST_VALUES = 8
MODELS_IN_VIEW = 5


def markdown_checklist(roadmap: Roadmap, most_models: int | None = None) -> str:
    """Each milestone names all the models that it unlocks, or at most `most_models`."""
    blocks = [f"# {markdown_text(_title(roadmap))}", _bullets(_introduction(roadmap))]
    if roadmap.stages:
        blocks.append(markdown_table(*overview(roadmap)))
    for stage in roadmap.stages:
        blocks.append(f"## {markdown_text(_heading(roadmap, stage))}")
        blocks.append("\n".join(line for item in stage.items for line in _markdown_item(item, stage)))
        blocks.append(_bullets(lowerings(roadmap, stage)))
        blocks.append(_markdown_models(stage, most_models))
    return "\n\n".join(block.rstrip("\n") for block in blocks if block) + "\n"


def text_checklist(roadmap: Roadmap) -> str:
    blocks = [as_lines([_title(roadmap), *_introduction(roadmap)])]
    blocks += [as_lines(_text_stage(roadmap, stage)) for stage in roadmap.stages]
    if roadmap.stages:
        blocks.append(text_table(*overview(roadmap)))
    return "\n".join(blocks)


def overview(roadmap: Roadmap) -> tuple[list[str], list[list[Cell]]]:
    """The header and rows of a table with one row for each milestone."""
    work = roadmap.work

    def row(stage: Milestone) -> dict[str, Cell]:
        cells: dict[str, Cell] = {"milestone": stage.number or "now", "kernels": len(stage.items)}
        if work.settings.costs is not None:
            cells["cost so far"] = figure(stage.spent)
        cells |= {"unlocks": len(stage.unlocked), "covered": stage.covered, "verified": stage.verified}
        cells["share covered"] = share(stage.covered, work.plan.total)
        if work.weighted:
            cells["by weight"] = weight_share(work.plan, stage.weight)
        return cells

    rows = [row(stage) for stage in roadmap.stages or [roadmap.start]]
    return list(rows[0]), [list(cells.values()) for cells in rows]


def attribute_text(attribute: Attribute, most: int | None = MOST_VALUES) -> str:
    values = [value_text(value) for value in attribute.values]
    if attribute.also_default:
        values.insert(
            0, "default" if attribute.default is None else f"{value_text(attribute.default)} (default)"
        )
    return some_of(values, most or len(values))


def facts(item: Item, stage: Milestone) -> Iterator[tuple[str, str]]:
    """What a kernel must handle, what it need not, and where to start, each under a label."""
    if asked := "; ".join(_asked(item.usage)):
        yield "handle", asked
    if attributes := item.usage.attributes:
        yield "attributes", "; ".join(f"{name} = {attribute_text(a)}" for name, a in attributes.items())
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
    earlier = {way for other in roadmap.stages if other.number < stage.number for way in other.lowered}
    later = [other for other in roadmap.stages if other.number > stage.number]
    for way in (way for way in stage.lowered if way not in earlier):
        words = f"Lower {way.words}, for {counted(roadmap.work.lowered[way], 'model')}"
        written = [other.number for other in later if any(item.unit.op == way.op for item in other.items)]
        yield words + (f"; its kernel comes in milestone {written[0]}" if written else "")


def _title(roadmap: Roadmap) -> str:
    backend, corpus = roadmap.work.settings.backend, roadmap.work.census.title
    return (
        "Kernel roadmap" + (f" of {backend.name}" if backend else "") + (f" for {corpus}" if corpus else "")
    )


def _introduction(roadmap: Roadmap) -> Iterator[str]:
    work = roadmap.work
    yield f"{headline(work)}."
    yield from summary(work)
    if weak := sum(
        is_verified(m) and bool(m.verification and m.verification.weak) for m in work.covered_models
    ):
        yield f"Verified on weak evidence, as their outputs are all alike: {counted(weak, 'model')}."
    if work.census.failed:
        yield f"Left out: {counted(len(work.census.failed), 'file')} that the scan could not read."
    if work.census.caveat:
        yield work.census.caveat


def _heading(roadmap: Roadmap, stage: Milestone) -> str:
    plan = roadmap.work.plan
    name = f"Milestone {stage.number}" if stage.number else "Already there"
    covered = (
        f"{stage.covered:,} of {counted(plan.total, 'model')} covered ({share(stage.covered, plan.total)})"
    )
    return f"{name}: {covered}, {stage.verified:,} verified"


def _reach(item: Item) -> str:
    words = [item.family or "load such models"]
    words.append(f"used by {counted(item.models, 'model')}" if item.models else "used by no covered model")
    if item.step and item.step.unlocked:
        words.append(f"unlocks {len(item.step.unlocked):,}")
    return ", ".join(words)


def _asked(usage: Usage) -> Iterator[str]:
    def part(noun: str, values: Sequence[object]) -> Iterator[str]:
        if values:
            yield _listed(noun, values) + (" (and some unknown)" if f"{noun}s" in usage.unknown else "")

    yield from part("version", usage.versions) if usage.versions else part("opset", usage.opsets)
    yield from part("type", usage.types)
    for name, types in usage.operands.items():
        if not set(types) <= set(usage.types):
            yield f"{name}: {', '.join(types)}"
    yield from part("rank", usage.ranks)


def _unused(left_out: LeftOut) -> Iterator[str]:
    parts = {
        "version": left_out.versions,
        "input": left_out.inputs,
        "output": left_out.outputs,
    }
    yield from (_listed(noun, values) for noun, values in parts.items() if values)
    if left_out.attributes:
        yield _listed("attribute", left_out.attributes) + " (never set)"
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
        yield f"  [{' ' if item.step else 'x'}] {item.name}: {_reach(item)}"
        if item.step:
            link = [("spec", item.specification)] if item.specification else []
            yield from (f"      {label:<11}{text}" for label, text in (*facts(item, stage), *link))
    yield from (f"  {words}" for words in lowerings(roadmap, stage))
    if stage.unlocked:
        names = some_of([_with_status(model) for model in stage.unlocked], MODELS_IN_VIEW)
        yield f"  {_models_caption(stage)}: {names}"


def _models_caption(stage: Milestone) -> str:
    return f"{'Unlocks' if stage.number else 'Covers'} {counted(len(stage.unlocked), 'model')}"


def _markdown_item(item: Item, stage: Milestone) -> Iterator[str]:
    link = f" ([specification]({item.specification}))" if item.specification else ""
    yield f"- [{' ' if item.step else 'x'}] **{markdown_text(item.name)}**: {_reach(item)}{link}"
    if item.step:
        yield from (f"  - {label.capitalize()}: {markdown_text(text)}" for label, text in facts(item, stage))


def _markdown_models(stage: Milestone, most: int | None) -> str:
    if not stage.unlocked:
        return ""
    names = [_with_status(model) for model in stage.unlocked]
    caption = _models_caption(stage)
    if len(names) <= MODELS_IN_VIEW:
        return f"{caption}: {markdown_text(', '.join(names))}"
    rows = [[name] for name in names[:most]]
    if len(rows) < len(names):
        rows.append([f"and {len(names) - len(rows):,} more"])
    return f"<details><summary>{caption}</summary>\n\n{markdown_table(['model'], rows)}\n</details>"


def _bullets(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {markdown_text(sentence)}" for sentence in sentences)
