"""What is asked for, and what is made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from onnx import ModelProto

from onnxcov.base.errors import OnnxcovError
from onnxcov.executor.values import Value
from onnxcov.testdata.comparison import Tolerance
from onnxcov.testdata.files import DataSet

Source = Literal["executor", "onnx", "reference"]
"""What gave the expected values: our executor, onnx's own case as it stands, or `onnx.reference`."""


class Impossible(OnnxcovError):
    """What was asked for is outside the specification, or onnxcov's limits. The message says what is not."""


class Unfit(OnnxcovError):
    """One way to make the model did not work; another may."""


class WrongRank(Unfit):
    """An attribute is for data of another rank, which says less than any other cause."""


@dataclass(frozen=True)
class Setting:
    """One `--attr`. With no `op`, it is for every operator that has the name."""

    op: str
    name: str
    text: str

    def __str__(self) -> str:
        return f"{self.op}{'.' if self.op else ''}{self.name}={self.text}"


@dataclass(frozen=True)
class Request:
    ops: tuple[str, ...]
    opset: int | None = None
    """Of the default domain, or with `own_domain` of the first operator's."""
    dtype: str | None = None
    settings: tuple[Setting, ...] = ()
    shape: tuple[int, ...] | None = None
    own_domain: bool = False


@dataclass(frozen=True)
class Operands:
    """What a node is made from, in a form that suits any version of its operator."""

    inputs: tuple[Value, ...]
    named: Mapping[str, Any] = field(default_factory=dict)
    """Attributes, and inputs by name: `axes` is the one in some versions and the other in the rest."""
    outputs: tuple[bool, ...] = ()
    """Which outputs are wanted; by default, the required ones."""
    known: tuple[Value, ...] = ()
    """The outputs, if these operands are one of onnx's cases."""


@dataclass(frozen=True)
class Component:
    model: ModelProto
    data: DataSet
    dtype: str
    source: Source
    tolerances: Mapping[str, Tolerance]
    weakness: str = ""
    """Why passing it says little, if it does."""
    random: bool = False
    """The specification leaves the values, or their order, open: only types and shapes are binding."""
    is_finite: bool = True

    @property
    def opset(self) -> int:
        """That of its first node."""
        return next(e.version for e in self.model.opset_import if e.domain == self.model.graph.node[0].domain)


@dataclass(frozen=True)
class CrossCheck:
    """What ONNX Runtime made of a component."""

    status: Literal["agrees", "differs", "cannot run", "not asked"]
    reason: str = ""


@dataclass(frozen=True)
class Result:
    request: Request
    status: Literal["written", "skipped", "failed"]
    """Skipped: it is impossible. Failed: it should be possible, but was not made or not written."""
    reason: str = ""
    name: str = ""
    component: Component | None = None
    check: CrossCheck = CrossCheck("not asked", "it is not installed")
