"""A test case, and the limits on cutting them. Imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from onnxcov.census.records import Use
from onnxcov.profiles.units import Unit

Source = Literal["agreed", "executor", "onnxruntime", "disputed", "random", "stored"]
"""Where the expected values come from.

`agreed`: the executor and ONNX Runtime both. `disputed`: they are the executor's, and ONNX Runtime
objects. `random`: only their types and shapes count. `stored`: they came with someone else's folder.
"""

Natural = Annotated[int, Meta(ge=0, lt=10**15)]
Weight = Annotated[float, Meta(ge=0, le=1e300)]
Precision = Annotated[str, Meta(pattern="^(float(64|32|16)|bfloat16)$")]

MODEL_FILE = "model.onnx"
DATA_SET = "test_data_set_0"
TOLERANCE_FILE = "data.json"
COMPONENT_FILE = "component.json"
KERNEL_KEYS = ("op", "version", "opset", "dtype", "inputs", "outputs", "attributes", "implied")
"""What makes a use a distinct combination, which gets cases of its own."""
LIMIT_KEYS = (
    *("ranks", "constants", "fold", "dynamic", "sizes", "output_sizes"),
    *("values", "axes", "broadcasting", "quantized", "uneven"),
)
"""What else a case keeps of its use, as limits ask about it."""

DEFAULT_PER_USE = 4
DEFAULT_CASE_BYTES = 256_000
DEFAULT_MODEL_SECONDS = 300.0
MAX_CASE_BYTES = 256_000_000
"""For a node that cannot be shrunk."""


@dataclass(frozen=True)
class CutOptions:
    per_use: int = DEFAULT_PER_USE
    case_bytes: int = DEFAULT_CASE_BYTES
    dims: Mapping[str, int] = field(default_factory=dict)
    ops: frozenset[str] | None = None
    """The operators to cut; None for all."""
    vary: bool = False
    """Whether to add the cases of `varying`."""
    fixed_sizes: bool = False
    """Whether what follows from the sizes of the model's inputs counts as constant."""
    units: Mapping[Use, tuple[Unit, ...]] = field(default_factory=dict)
    """For the census's uses, the limits that block them. Each set of these gets cases of its own."""
    removed: frozenset[Use] = frozenset()
    """The census's uses that get no case."""
    groups: bool = False
    """Whether a node in a QDQ group is cut with that group."""
    seed_weights: bool = False
    """Whether a model whose weights are absent or on a server runs with seeded ones."""


@dataclass(frozen=True, slots=True)
class Case:
    name: str
    folder: Path
    use: Use
    expected: Source
    note: str = ""
    """Why ONNX Runtime or the executor does not confirm the values."""
    tolerances: tuple[tuple[Precision, float], ...] = ()
    """The precision and quantisation step of each output. If empty, they follow from the types."""
    nodes: Natural = 1
    models: tuple[str, ...] = ()
    weight: Weight = 1.0
    """Each model counts 1, shared equally among its nodes."""
    origin: str = ""
    """The model and node that it was cut from."""
    shrunk: bool = False
    varied: bool = False
    """It has a dimension more than the real node, and stands for none."""
    weakness: str | None = None
    """Why a wrong kernel would pass it too; empty if none would, and None if only its values can tell."""
    inner: tuple[Use, ...] = ()
    """What else the model holds: the nodes of its subgraphs, or the rest of a chain."""
    units: tuple[str, ...] = ()
    """In a kit, the limits that it tests the lifting of."""
    seeded_weights: bool = False
    """Whether the model that it was cut from ran with them."""


def as_tested(use: Use) -> Use:
    """Without what it says of the nodes around it, which a case does not keep."""
    return Use(**{key: getattr(use, key) for key in (*KERNEL_KEYS, *LIMIT_KEYS)})


class NodeCount(NamedTuple):
    op: str
    version: int | None
    nodes: int


@dataclass(frozen=True)
class Suite:
    title: str
    cases: tuple[Case, ...]
    untested: tuple[NodeCount, ...] = ()
    """The nodes that no case stands for."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """The models that did not run to their end, or the folders that hold no usable case, each with why."""
    seen: Fraction = Fraction(1)
    """The share of what was to be tested that the cases stand for."""
