"""Loads the models of a chain, and builds its parts to fit them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from onnx import ModelProto

from onnxcov.base.errors import ModelError, OnnxcovError
from onnxcov.base.wording import did_you_mean
from onnxcov.graph.building import OLDEST_IR
from onnxcov.graph.inference import with_inferred_types
from onnxcov.graph.loading import load_model, refuse_endless_loops
from onnxcov.graph.prepare import opsets_of, prepare
from onnxcov.operators.catalogue import newest_opset
from onnxcov.parts.builder import Builder
from onnxcov.parts.catalogue import PARTS, option_values
from onnxcov.parts.definition import IMAGE_SIZES, Part
from onnxcov.parts.ports import LEADING, Known, Misfit, Port, Sample, Seam, port_of
from onnxcov.parts.records import PartsJob
from onnxcov.rewriting.opsets import require_one_opset
from onnxcov.testcases.components.options import USUAL_OPSET
from onnxcov.testdata.files import check_weights, required_inputs
from onnxcov.testdata.sizes import dimension_names, free_dimensions


@dataclass(frozen=True)
class Stage:
    label: str
    model: ModelProto
    """Prepared."""
    path: Path | None = None
    """None for a part."""
    fed: Mapping[str, Port] = field(default_factory=dict)
    """By the name of its input: the output of the stage before."""
    known: Known = field(default_factory=dict)
    samples: Mapping[str, Sample] = field(default_factory=dict)

    @property
    def inputs(self) -> list[Port]:
        return [port_of(info) for info in required_inputs(self.model.graph)]

    @property
    def outputs(self) -> list[Port]:
        return [port_of(info) for info in self.model.graph.output]


@contextmanager
def naming(label: object) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise OnnxcovError(f"{label}: {error}") from None


def label_of(stage: str | Path) -> str:
    """Many models are called `model.onnx`, so those go with their folder's name."""
    if isinstance(stage, str):
        return stage
    return f"{stage.absolute().parent.name}/{stage.name}" if stage.stem == "model" else stage.name


def _loaded(path: Path) -> Stage:
    with naming(path):
        model = load_model(path)
        check_weights(model, path.parent)
        prepare(model)
        require_one_opset(model)
        refuse_endless_loops(model.graph)
    if model.ir_version < OLDEST_IR:  # its weights had to be inputs, and were constant all the same
        required = required_inputs(model.graph)
        del model.graph.input[:]
        model.graph.input.extend(required)
        model.ir_version = OLDEST_IR
    return Stage(label_of(path), model, path)


def fix_dimensions(model: ModelProto, dims: Mapping[str, int]) -> None:
    """Of its inputs, and of its outputs as far as they follow."""
    is_changed = False
    for info in required_inputs(model.graph):
        for axis, names in free_dimensions(info) if info.type.HasField("tensor_type") else ():
            if size := next((dims[name] for name in names if name in dims), None):
                info.type.tensor_type.shape.dim[axis].dim_value, is_changed = size, True
    if is_changed or any(port_of(info).shape is None for info in model.graph.output):
        for info, inferred in zip(model.graph.output, with_inferred_types(model).graph.output, strict=True):
            info.CopyFrom(inferred)


def _opset(job: PartsJob, stages: Sequence[Part | Stage]) -> int:
    """The models' own where the parts allow it, so that the models stay as they are."""
    needs = [
        (each.least_opset, each.name)
        if isinstance(each, Part)
        else (opsets_of(each.model).get("", 1), each.label)
        for each in stages
    ]
    least, who = max(needs)
    if job.opset is None:
        return least if any(isinstance(each, Stage) for each in stages) else max(least, USUAL_OPSET)
    if job.opset < least:
        raise OnnxcovError(f"--opset {job.opset}: {who} needs opset {least} or later")
    if job.opset > newest_opset(""):
        raise OnnxcovError(f"--opset {job.opset}: the installed onnx has opsets 1 to {newest_opset('')}")
    return job.opset


@dataclass(frozen=True)
class _Next:
    """What the stage after a part takes."""

    label: str
    inputs: Sequence[Port]
    image: str = ""
    """Where that is a part: the name of the model's input to which it leads."""


@dataclass(frozen=True)
class _Fit:
    known: Known
    fed: Mapping[str, Port]
    feeds: Port | None


def build_stages(job: PartsJob) -> tuple[list[Stage], int]:
    """With the opset of the whole."""
    chain = [PARTS[each] if isinstance(each, str) else _loaded(each) for each in job.stages]
    parts = [each for each in chain if isinstance(each, Part)]
    if not isinstance(chain[0], Part) and (job.shape or job.dtype):
        raise OnnxcovError(
            "--shape and --dtype are for a part that comes first; give a model's sizes with --dim"
        )
    if job.attributes and not parts:
        raise OnnxcovError("--attr sets the options of parts, and no part is named")
    values, opset, free = option_values(parts, job.attributes), _opset(job, chain), set[str]()
    for model in (each.model for each in chain if isinstance(each, Stage)):
        free |= dimension_names(required_inputs(model.graph))
        fix_dimensions(model, job.dims)
    stages: list[Stage] = []
    for each, after in zip(chain, _what_follows(job, chain, values), strict=True):
        if isinstance(each, Part):
            stages.append(_built(job, each, values[each.name], opset, stages, after))
            free |= dimension_names(stages[-1].model.graph.input)
            fix_dimensions(stages[-1].model, job.dims)
        elif stages:
            seam = Seam(stages[-1].label, each.label, job.connections)
            stages.append(replace(each, fed=seam.to_model(stages[-1].outputs, each.inputs)))
        else:
            stages.append(each)
    for name in sorted(job.dims.keys() - free):
        raise OnnxcovError(f"--dim {name}: no input has such a free size{did_you_mean(name, free)}")
    _refuse_unused_connections(job, stages)
    return stages, opset


def _refuse_unused_connections(job: PartsJob, stages: Sequence[Stage]) -> None:
    made = {(port.name, name) for stage in stages for name, port in stage.fed.items()}
    for source, target in job.connections:
        if (source, target) not in made:
            outputs = [port.name for stage in stages[:-1] for port in stage.outputs]
            inputs = [port.name for stage in stages[1:] for port in stage.inputs]
            raise OnnxcovError(
                f"--connect {source}={target}: no stage gives {source} to a next one that takes {target}"
                + (did_you_mean(target, inputs) if source in outputs else did_you_mean(source, outputs))
            )


def _what_follows(
    job: PartsJob, chain: Sequence[Part | Stage], values: Mapping[str, Known]
) -> list[_Next | None]:
    """For each stage. A model's sizes are passed back through the parts before it."""
    following: list[_Next | None] = [None]
    for each in reversed(chain[1:]):
        after = following[0]
        if isinstance(each, Stage):
            after = _Next(each.label, each.inputs)
        elif after and each.gives:
            fit = _fit(job, each, values[each.name], None, after)
            first = each.inputs(fit.known)[0]
            shape = first.shape(fit.known) if ... not in first.axes or LEADING in fit.known else None
            after = _Next(each.name, [Port(first.name, None, shape)], _image_name(fit, after))
        else:
            after = None
        following.insert(0, after)
    return following


def _image_name(fit: _Fit, after: _Next | None) -> str:
    return (after.image or fit.feeds.name) if after and fit.feeds else ""


def _fit(
    job: PartsJob, part: Part, given: Known, before: tuple[str, Sequence[Port]] | None, after: _Next | None
) -> _Fit:
    """In the first of its forms that suits both neighbours."""
    defaults, misfits = {each.name: each.default for each in part.options if not each.is_size}, []
    for form in part.forms:
        known: Known = {**defaults, **form, **given}
        fed, feeds = dict[str, Port](), None
        try:
            if before:
                fed, known = Seam(before[0], part.name, job.connections).to_part(
                    before[1], part.inputs(known), known
                )
            if after and part.gives:
                seam = Seam(part.name, after.label, job.connections)
                feeds, known = seam.from_part(part.gives(known), after.inputs, known)
            return _Fit(known, fed, feeds)
        except Misfit as misfit:
            misfits.append(misfit)
    raise misfits[0]


def _image_sizes(part: Part, stages: Sequence[Stage]) -> dict[str, Any]:
    """Those of the last model's first input of rank 4, as the stage before it fixes them."""
    sizes = {option.name: option.default for option in part.options if option.name in IMAGE_SIZES}
    model = next((stage for stage in reversed(stages) if stage.path), None)
    for port in model.inputs if model and sizes else ():
        if model and port.shape and len(port.shape) == 4:
            source = model.fed.get(port.name, port).shape or port.shape
            shape = [own if isinstance(own, int) else n for own, n in zip(port.shape, source, strict=True)]
            channels_last = shape[3] in (1, 3, 4) and shape[1] not in (1, 3, 4)
            return dict(zip(IMAGE_SIZES, shape[1:3] if channels_last else shape[2:], strict=True))
    return sizes


def _built(
    job: PartsJob, part: Part, given: Known, opset: int, stages: Sequence[Stage], after: _Next | None
) -> Stage:
    given = {**_image_sizes(part, stages), **given}
    before = (stages[-1].label, stages[-1].outputs) if stages else None
    fit = _fit(job, part, given, before, after) if before else _first_fit(job, part, given, after)
    known = {LEADING: part.leading, **{option.name: option.default for option in part.options}, **fit.known}
    ports, samples = {}, {}
    for index, operand in enumerate(part.inputs(known)):
        source, is_first = fit.fed.get(operand.name), not (stages or index)
        element = source.element if source else job.dtype if is_first else None
        # An application that fed the model feeds the joined one by the same name.
        name = _image_name(fit, after) if is_first and operand.name == "image" else ""
        ports[operand.name] = port = Port(name or operand.name, element or "float", operand.shape(known))
        samples[port.name] = operand.sample
    builder = Builder(part.name, opset, known, ports, (fit.feeds and fit.feeds.element) or "float")
    part.build(builder)
    return Stage(part.name, builder.model(), None, fit.fed, known, samples)


def _first_fit(job: PartsJob, part: Part, given: Known, after: _Next | None) -> _Fit:
    """`--shape` and `--dtype` stand for the stage before, and feed the first input alone."""
    if not (job.shape or job.dtype):
        return _fit(job, part, given, None, after)
    alone = replace(part, inputs=lambda known: part.inputs(known)[:1])
    flags = " with ".join(["--shape"] * bool(job.shape) + ["--dtype"] * bool(job.dtype))
    return replace(_fit(job, alone, given, (flags, [Port("input", job.dtype, job.shape)]), after), fed={})
