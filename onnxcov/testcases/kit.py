"""A roadmap's cases, in a folder for each milestone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from onnxcov.census.records import Use
from onnxcov.planning.roadmap import Roadmap
from onnxcov.profiles.units import OPERATOR
from onnxcov.testcases.folders import copy_folders
from onnxcov.testcases.records import Case, CutOptions, Suite


@dataclass(frozen=True)
class Kit:
    milestones: Mapping[str, Sequence[Case]]
    """By the name of their folder."""
    disputed: int
    """The cases that are left out, as no expected value can be trusted."""
    weak: int
    """Those that are left out, as a wrong kernel would pass them too."""
    bare: tuple[str, ...]
    """The plan's operators that have no case."""


def planned_ops(roadmap: Roadmap) -> frozenset[str]:
    return frozenset(use.op for stage in roadmap.milestones for item in stage.items for use in item.uses)


def kit_options(roadmap: Roadmap, cutting: CutOptions) -> CutOptions:
    """So that each limit which blocks gets its cases, and what the backend's front end removes gets none."""
    backend, direct = roadmap.work.settings.judged, roadmap.work.needs.direct
    if not backend:
        return replace(cutting, ops=planned_ops(roadmap))
    planned = {item.unit for stage in roadmap.milestones for item in stage.items}
    limits = {
        use: tuple(
            unit for need in its.kernel for unit in need.units if unit in planned and unit.kind != OPERATOR
        )
        for use, its in direct.items()
    }
    return replace(
        cutting,
        ops=planned_ops(roadmap),
        fixed_sizes=backend.front_end.folds == "static",
        units={_alone(use): units for use, units in limits.items() if units},
        removed=frozenset(_alone(use) for use, its in direct.items() if not its.loaded),
        groups=backend.qdq,
    )


def _alone(use: Use) -> Use:
    """As it is in a model that was prepared for cutting."""
    return use._replace(file_forms=None, calls=None)


def make_kit(roadmap: Roadmap, suite: Suite) -> Kit:
    """A case belongs to the first milestone at which all that it holds can run."""
    stages: defaultdict[str, dict[Use, int]] = defaultdict(dict)
    for stage in roadmap.stages:
        for use in (use for item in stage.items for use in item.uses):
            stages[use.op][use] = stage.number
    lifted = {item.unit.name: stage.number for stage in roadmap.milestones for item in stage.items}
    by_number, disputed, weak = defaultdict(list), 0, 0
    for case in suite.cases:
        use = case.use.in_quantized_types if case.use.quantized else case.use
        if not (
            own := max((lifted[name] for name in case.units), default=0) or _milestone_of(use, stages[use.op])
        ):
            continue
        if case.expected == "disputed":
            disputed += 1
        elif case.weakness:
            weak += 1
        else:
            by_number[max([own, *(_milestone_of(use, stages[use.op]) for use in case.inner)])].append(case)
    milestones = {f"milestone_{number:02}": by_number[number] for number in sorted(by_number)}
    tested = {case.use.op for cases in milestones.values() for case in cases}
    return Kit(milestones, disputed, weak, tuple(sorted(planned_ops(roadmap) - tested)))


def save_kit(kit: Kit, root: Path) -> None:
    copy_folders(
        root, {f"{name}/{c.name}": c.folder for name, cases in kit.milestones.items() for c in cases}
    )


def _milestone_of(use: Use, stages: Mapping[Use, int]) -> int:
    """That of the census's use which is this one. The census may know less of it than a run does."""
    fitting = [(_known_types(known), -stage) for known, stage in stages.items() if _is_compatible(known, use)]
    return -max(fitting)[1] if fitting else max(stages.values(), default=0)


def _known_types(use: Use) -> int:
    return sum(name is not None for name in (use.dtype, *(use.inputs or ()), *(use.outputs or ())))


def _is_compatible(known: Use, use: Use) -> bool:
    types: list[tuple[object, object]] = [
        (known.dtype, use.dtype),
        *zip(known.inputs or (), use.inputs or (), strict=False),
        *zip(known.outputs or (), use.outputs or (), strict=False),
        *zip(known.ranks or (), use.ranks or (), strict=False),
    ]
    return (
        known.opset in (None, use.opset)
        and known.attributes in (None, use.attributes)
        and all(ours == theirs or None in (ours, theirs) for ours, theirs in types)
    )
