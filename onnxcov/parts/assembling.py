"""From parts and models to the files of one model with its test data. This runs in a worker process."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from onnx import ModelProto

from onnxcov.base.errors import OnnxcovError
from onnxcov.census.records import Census
from onnxcov.coverage.checking import check_census
from onnxcov.graph.loading import load_model
from onnxcov.parts.catalogue import PARTS
from onnxcov.parts.checking import Checked, Values, check_joined
from onnxcov.parts.joining import Joined, join
from onnxcov.parts.ports import port_of
from onnxcov.parts.records import Assembled, Link, LoweredPart, PartsJob, Verdict
from onnxcov.parts.stages import Stage, build_stages, naming
from onnxcov.profiles.profile import Profile
from onnxcov.rewriting.records import Rewriting
from onnxcov.rewriting.saving import external_files, save
from onnxcov.testcases.files import standard_files
from onnxcov.testcases.records import MODEL_FILE
from onnxcov.testdata.files import check_fit, read_data_set, read_npz, required_inputs, write_files
from onnxcov.verification.lower_worker import write_rewritten
from onnxcov.verification.records import LowerJob


def assemble(job: PartsJob, target: Path, staged: Path) -> Assembled:
    """Into `staged`, whose parent is scratch space. `target` is the folder that it is to replace."""
    stages, opset = build_stages(job)
    scratch, models, lowered, faults = staged.parent, [], [], []
    for index, stage in enumerate(stages):
        file = scratch / f"stage_{index}.onnx"
        if stage.path:
            models.append(_gathered(stage.model, stage.path, file, target))
        elif job.profile:
            lowered.append(_lower(stage, job.profile, job.strict, file))
            models.append(load_model(file))
            faults += _lowering_faults(stage, file, opset)
        else:
            models.append(_copy(stage.model))
    joined = join(stages, models, opset)
    del models
    staged.mkdir()
    save(joined.model, scratch, staged / MODEL_FILE)
    plugins = tuple(op for stage in stages for op in _plugins(stage))
    if faults:
        checked = Checked(faults[0])
    elif plugins:
        checked = Checked(Verdict("not run", f"only TensorRT runs {plugins[0]}"))
    else:
        checked = check_joined(stages, joined, staged, _given(job.inputs, joined))
    if checked.data:
        tolerances, random = [*checked.verdict.tolerances.values()], checked.verdict.random
        write_files(staged, standard_files(joined.model, [checked.data], tolerances, random=random))
    return Assembled(
        tuple(stage.label for stage in stages),
        {stage.label: _options(stage) for stage in stages if not stage.path},
        tuple(
            Link(i - 1, port.name, name) for i, stage in enumerate(stages) for name, port in stage.fed.items()
        ),
        opset,
        joined.model.ir_version,
        joined.converted,
        tuple(map(port_of, required_inputs(joined.model.graph))),
        tuple(map(port_of, joined.model.graph.output)),
        plugins,
        tuple(lowered),
        checked.verdict,
    )


def _copy(model: ModelProto) -> ModelProto:
    copy = ModelProto()
    copy.CopyFrom(model)
    return copy


def _gathered(model: ModelProto, path: Path, file: Path, target: Path) -> ModelProto:
    """A copy whose external data lies beside `file`, as that of all stages must lie in one folder."""
    weights = external_files(model, path.parent)
    for source in (path, *weights):
        if source.resolve().is_relative_to(target.resolve()):
            raise OnnxcovError(
                f"the result would replace its own input {source}; name another folder with -o"
            )
    copy = _copy(model)
    if weights:
        save(copy, path.parent, file)
    return copy


def _plugins(stage: Stage) -> Sequence[str]:
    return () if stage.path else [node.op_type for node in stage.model.graph.node if node.domain]


def _lower(stage: Stage, profile: Profile, strict: bool, file: Path) -> LoweredPart:
    source = file.with_suffix(".part.onnx")
    source.write_bytes(stage.model.SerializeToString())
    is_static = all(isinstance(size, int) for port in stage.inputs for size in port.shape or ())
    rewriting = Rewriting("static" if is_static else None, lower=True)
    job = LowerJob(source, file, profile, strict, rewriting, keep_supported=False, dims={}, compare=False)
    with naming(stage.label):
        rewritten = write_rewritten(job, file)
    check = check_census(Census((rewritten.after,)), profile, strict)
    return LoweredPart(stage.label, rewritten.changes, check.models[0])


def _lowering_faults(stage: Stage, file: Path, opset: int) -> list[Verdict]:
    """On the part's own data, since a detector finds nothing in noise, which would test little."""
    if _plugins(stage):
        return []
    alone = [replace(stage, fed={})]
    verdict = check_joined(alone, join(alone, [load_model(file)], opset), file.parent, {}).verdict
    fault = replace(verdict, reason=f"{stage.label}, once lowered: {verdict.reason}")
    return [fault] if verdict.status == "mismatch" else []


def _given(path: Path | None, joined: Joined) -> Values:
    if not path:
        return {}
    with naming(f"--inputs {path}"):
        data = (read_data_set if path.is_dir() else read_npz)(path, joined.model.graph)
        check_fit(replace(data, outputs={}), joined.model.graph)
    return dict(data.inputs)


def _options(stage: Stage) -> dict[str, object]:
    values = ((option, stage.known[option.name]) for option in PARTS[stage.label].options)
    return {each.name: None if each.is_size and not isinstance(v, int) else v for each, v in values}
