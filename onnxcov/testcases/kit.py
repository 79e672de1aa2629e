"""A roadmap's cases, in a folder for each milestone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from onnxcov.census.records import Use
from onnxcov.planning.roadmap import Roadmap
from onnxcov.testcases.folders import copy_folders
from onnxcov.testcases.records import Case, Suite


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


def make_kit(roadmap: Roadmap, suite: Suite) -> Kit:
    """A case belongs to the first milestone at which all that it holds can run."""
    stages: defaultdict[str, dict[Use, int]] = defaultdict(dict)
    for stage in roadmap.stages:
        for use in (use for item in stage.items for use in item.uses):
            stages[use.op][use] = stage.number
    by_number, disputed, weak = defaultdict(list), 0, 0
    for case in suite.cases:
        if not (own := _stage(case.use, stages[case.use.op])):
            continue
        if case.expected == "disputed":
            disputed += 1
        elif case.weakness:
            weak += 1
        else:
            by_number[max([own, *(_stage(use, stages[use.op]) for use in case.inner)])].append(case)
    milestones = {f"milestone_{number:02}": by_number[number] for number in sorted(by_number)}
    tested = {case.use.op for cases in milestones.values() for case in cases}
    return Kit(milestones, disputed, weak, tuple(sorted(planned_ops(roadmap) - tested)))


def save_kit(kit: Kit, root: Path) -> None:
    copy_folders(
        root, {f"{name}/{c.name}": c.folder for name, cases in kit.milestones.items() for c in cases}
    )


def _stage(use: Use, stages: Mapping[Use, int]) -> int:
    """That of the census's use which is this one. The census may know less of it than a run does."""
    fitting = [(_knowledge(known), stage) for known, stage in stages.items() if _could_be(known, use)]
    return max(fitting)[1] if fitting else max(stages.values(), default=0)


def _knowledge(use: Use) -> int:
    return sum(name is not None for name in (use.dtype, *(use.inputs or ()), *(use.outputs or ())))


def _could_be(known: Use, use: Use) -> bool:
    types = [
        (known.dtype, use.dtype),
        *zip(known.inputs or (), use.inputs or (), strict=False),
        *zip(known.outputs or (), use.outputs or (), strict=False),
    ]
    return (
        known.opset in (None, use.opset)
        and known.attributes in (None, use.attributes)
        and all(ours == theirs or None in (ours, theirs) for ours, theirs in types)
    )
