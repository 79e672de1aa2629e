"""What is asked of parts and models, and what came of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from onnxcov.coverage.checking import ModelCheck
from onnxcov.parts.ports import Port
from onnxcov.profiles.profile import Profile
from onnxcov.rewriting.records import Changes
from onnxcov.testcases.components.records import CrossCheck
from onnxcov.testdata.comparison import Tolerance


@dataclass(frozen=True)
class PartsJob:
    stages: tuple[str | Path, ...]
    """Parts by name and models by path, in the order in which they run."""
    attributes: tuple[str, ...] = ()
    opset: int | None = None
    dtype: str | None = None
    shape: tuple[int, ...] | None = None
    dims: Mapping[str, int] = field(default_factory=dict)
    connections: tuple[tuple[str, str], ...] = ()
    """Each is an output and the input that it feeds."""
    inputs: Path | None = None
    profile: Profile | None = None
    strict: bool = False


@dataclass(frozen=True)
class Link:
    """The stage `source` gives `output` to the next one, as its `input`."""

    source: int
    output: str
    input: str


@dataclass(frozen=True)
class LoweredPart:
    part: str
    changes: Changes
    check: ModelCheck


@dataclass(frozen=True)
class Verdict:
    """Of running the written model against its stages in turn."""

    status: Literal["verified", "mismatch", "not run"]
    reason: str = ""
    runtime: Literal["executor", "onnxruntime"] | None = None
    weakness: str = ""
    random: bool = False
    tolerances: Mapping[str, Tolerance] = field(default_factory=dict)


@dataclass(frozen=True)
class Assembled:
    stages: tuple[str, ...]
    options: Mapping[str, Mapping[str, object]]
    """By part: the values that it was built with. A size that is left free is None."""
    links: tuple[Link, ...]
    opset: int
    ir_version: int
    converted: Mapping[str, int]
    """The models that were moved to the opset, with the one that they had."""
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    plugins: tuple[str, ...]
    """The parts' nodes that only TensorRT runs."""
    lowered: tuple[LoweredPart, ...]
    verdict: Verdict


@dataclass(frozen=True)
class PartsResult:
    job: PartsJob
    made: Assembled
    check: CrossCheck
    folder: Path | None
    """None where the outputs differ, as nothing is written then."""

    @property
    def holds(self) -> bool:
        is_checked = self.made.verdict.status == "verified" or bool(self.folder and self.made.plugins)
        return is_checked and all(each.check.covered for each in self.made.lowered)
