"""What a census holds. Throughout, None means that the census does not know."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar, get_args

from onnxcov.operators.types import Dynamic, Fold

if TYPE_CHECKING:
    from pandas import DataFrame

    from onnxcov.sources.records import Addresses

AttributeValue = int | float | str | tuple[int | float | str, ...]
"""Values too large to compare are described in angle brackets: `<graph>`, `<float tensor>`, `<list>`."""

Detail = Literal["full", "nodes", "counts"]
"""How much is known of a model: everything, its nodes but no types, or operator counts alone."""

ExternalData = tuple[tuple[str, str], ...]
"""Each file that holds a local model's weights: its path from the model's folder, and its stamp."""

Sizes = tuple[int | None, ...]
"""Of each axis; None for one that is free or unknown."""

Dims = tuple[tuple[str, int], ...]
"""The free sizes of a model's inputs, by name or as `INPUT:AXIS`, with the value that its costs assume."""

Broadcasting = Literal["none", "scalar", "vector", "unidirectional", "multidirectional"]
"""From the least general. A vector is longer than 1 along one axis, as a bias is."""
BROADCASTING: tuple[Broadcasting, ...] = get_args(Broadcasting)

PATTERNS = ("Gelu", "HardSwish", "LayerNormalization", "RMSNormalization", "Swish")
"""The groups of nodes that a scan recognises, each by the operator that it computes."""
QDQ = "QDQ"
"""The `pattern` of a quantising or dequantising node that only marks a QDQ group."""

FileForm = Literal[
    "local_functions",
    "unsorted_nodes",
    "ai.onnx_domain",
    "sparse_initializers",
    "typed_fields",
    "external_data",
]
"""The ways to write a model's file that some loaders refuse."""
FILE_FORMS: tuple[FileForm, ...] = get_args(FileForm)

Call = tuple[str, tuple[str | None, ...], tuple[str | None, ...]]
"""Of a local function: its name as an operator's, and the call's inputs and outputs, as a `Use` has them."""

OMITTED = ""
"""The type of an optional input or output that a node leaves out."""


class Use(NamedTuple):
    """An operator as a model uses it. Equal uses are one object across a loaded census."""

    op: str
    opset: int | None = None
    version: int | None = None
    """The schema version that the opset resolves to; None also for an operator with no schema."""
    dtype: str | None = None
    """The element type that the kernel works in: that of its first operand that has a choice."""
    inputs: tuple[str | None, ...] | None = None
    outputs: tuple[str | None, ...] | None = None
    attributes: tuple[tuple[str, AttributeValue], ...] | None = None
    """Those that differ from their default, by name."""
    ranks: tuple[int | None, ...] | None = None
    """The rank of each input."""
    fold: Fold | None = None
    """When the node's outputs are known."""
    constants: tuple[Fold, ...] | None = None
    """When each input is known."""
    shapes: tuple[Fold, ...] | None = None
    """When each input's shape is known."""
    pinned: bool | None = None
    """For an operator that may only pass its input on: whether an output of the graph needs it even so."""
    unread: tuple[int, ...] | None = None
    """The places of the outputs, after the first, that are named but that nothing reads; None if none are."""
    scalar: float | None = None
    """The exponent of `Pow` or the training mode of `Dropout`, where it is one stored number."""
    model_opset: int | None = None
    """The model's opset for the default domain, where `opset` is another domain's or a function's own."""
    implied: tuple[tuple[str, AttributeValue], ...] | None = None
    """Attributes that the node leaves out, with the value that follows from its operands' shapes."""
    dynamic: Dynamic | None = None
    """What some size of its operands depends on."""
    sizes: tuple[Sizes | None, ...] | None = None
    output_sizes: tuple[Sizes | None, ...] | None = None
    values: tuple[AttributeValue | None, ...] | None = None
    """Of each input that is a small stored parameter, such as `pads`. Weights are never held."""
    axes: tuple[int, ...] | None = None
    """Those that it works along, counted from 0."""
    broadcasting: Broadcasting | None = None
    after: tuple[str, ...] | None = None
    """The operators whose results only this node reads."""
    before: str | None = None
    """The operator of the one node that reads its results; empty if there is no such node."""
    pattern: str | None = None
    """One of `PATTERNS`, `QDQ`, or empty."""
    quantized: tuple[str | None, ...] | None = None
    """In a QDQ group, the types of its inputs and outputs outside the group; otherwise empty."""
    is_step: bool | None = None
    """True for a step of a lowering, which is taken only where it is known to keep the limits."""
    file_forms: tuple[FileForm, ...] | None = None
    """Those of its model's file; None also where there are none."""
    calls: tuple[Call, ...] | None = None
    """Those of its model's graph; None also where there are none, or many."""
    uneven: bool | None = None
    """For an `If`: whether its branches, or those of one inside it, give outputs of different ranks."""

    @property
    def without_sizes(self) -> "Use":
        """The same for the layers of a model that differ only in their sizes and neighbours."""
        sizes, output_sizes = (
            shapes and tuple(shape and (None,) * len(shape) for shape in shapes)
            for shapes in (self.sizes, self.output_sizes)
        )
        alone = self._replace(broadcasting=None, after=None, before=None, pattern=None, quantized=())
        return alone._replace(sizes=sizes, output_sizes=output_sizes)

    @property
    def with_fixed_sizes(self) -> "Use":
        """As it is once the sizes of the model's inputs are fixed, and what follows from them is folded."""
        constants = self.constants and tuple(
            "constant" if when == "static" else when for when in self.constants
        )
        return self._replace(constants=constants, dynamic="no" if self.dynamic == "inputs" else self.dynamic)

    @property
    def in_quantized_types(self) -> "Use":
        """Of a node in a QDQ group."""
        count = len(self.inputs or ())
        inputs, outputs = (self.quantized or ())[:count], (self.quantized or ())[count:]
        changed = (
            new for old, new in zip(self.inputs or (), inputs, strict=True) if old == self.dtype != new
        )
        return self._replace(dtype=next(changed, self.dtype), inputs=inputs, outputs=outputs, quantized=())


class Occurrence(NamedTuple):
    """A use in one model. A new field, here or in `Use`, goes last and is None in older files."""

    use: Use
    nodes: int
    """0 where the census knows only that there are some."""
    place: str = ""
    """Where the first such node stands, as in `If_3/then_branch/Erf_0`."""
    flops: int | None = None
    """Of all these nodes in one run, at the model's `dims`. A multiply-add is two."""
    bytes: int | None = None
    """What they read and write in that run, weights included."""
    input_shapes: tuple[Sizes | None, ...] | None = None
    """In that run, of the node with the most FLOPs."""


class Cost(NamedTuple):
    """A sum over the nodes whose cost is known; None where no node's is, or only nodes that cost nothing."""

    flops: int | None
    bytes: int | None
    unknown_flops: int
    """The nodes that `flops` leaves out. With any, it is a lower bound."""
    unknown_bytes: int


def total_cost(occurrences: Iterable[Occurrence]) -> Cost:
    flops = moved = unknown_flops = unknown_bytes = 0
    for found in occurrences:
        if found.flops is None:
            unknown_flops += found.nodes
        else:
            flops += found.flops
        if found.bytes is None:
            unknown_bytes += found.nodes
        else:
            moved += found.bytes
    return Cost(
        None if unknown_flops and not flops else flops,
        None if unknown_bytes and not moved else moved,
        unknown_flops,
        unknown_bytes,
    )


class ScanEntry(NamedTuple):
    """What a scan found in a file, or in one member of an archive."""

    member: str = ""
    size: int | None = None
    occurrences: tuple[Occurrence, ...] = ()
    detail: Detail = "full"
    problem: str = ""
    external: ExternalData = ()
    dims: Dims = ()


@dataclass(frozen=True, slots=True)
class Verification:
    """The outcome of the last `verify` that ran the model."""

    status: str
    reason: str = ""
    kernels: tuple[str, ...] = ()
    weak: bool = False
    runtime: str = ""
    """The name of the one that `verify --on` gave; empty for the executor."""
    seeded_weights: bool = False


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    occurrences: tuple[Occurrence, ...]
    detail: Detail = "counts"
    location: str = ""
    """An absolute path or a remote source that `fetch` takes; empty where there is no file."""
    member: str = ""
    """The model's path inside the archive at `location`."""
    size: int | None = None
    stamp: str = ""
    """Changes whenever the file does, or (after a space) what a scan records."""
    family: str = ""
    group: str = ""
    weight: float | None = None
    verification: Verification | None = None
    external: ExternalData = ()
    dims: Dims = ()
    on_runtimes: tuple[Verification, ...] = ()
    """The last result on each of the user's runtimes, in order of name."""
    with_seeded_weights: tuple[Verification, ...] = ()
    """The same for runs with seeded weights, the executor's first. They verify the graph, not the model."""
    addresses: "Addresses | None" = None

    @property
    def has_results(self) -> bool:
        return bool(self.verification or self.on_runtimes or self.with_seeded_weights)

    def with_results_of(self, other: "Model | None") -> "Model":
        other = other or Model("", ())
        return replace(
            self,
            verification=other.verification,
            on_runtimes=other.on_runtimes,
            with_seeded_weights=other.with_seeded_weights,
        )

    @property
    def cost(self) -> Cost:
        """Of one run."""
        return total_cost(self.occurrences)

    @property
    def file_stamp(self) -> str:
        """The part of the stamp that depends on the file alone."""
        return self.stamp.rsplit(" ", 1)[0]

    @property
    def ops(self) -> Counter[str]:
        """Nodes per operator."""
        nodes: Counter[str] = Counter()
        for occurrence in self.occurrences:
            nodes[occurrence.use.op] += occurrence.nodes
        return nodes

    @property
    def path(self) -> Path | None:
        """The local file, if the model was read from one."""
        path = Path(self.location)
        return path if path.is_absolute() else None


@dataclass(frozen=True, slots=True)
class Failure:
    """A file that was left out."""

    name: str
    reason: str
    location: str = ""


class Stale(NamedTuple):
    """A model whose counts no longer stand for a file."""

    name: str
    gone: bool

    @property
    def reason(self) -> str:
        return "its file is gone" if self.gone else "changed since the scan"


_USE_COLUMNS = ("op", "opset", "version", "dtype", "inputs", "outputs", "fold")

Named = TypeVar("Named", Model, Failure)


@dataclass(frozen=True, slots=True)
class Census:
    models: tuple[Model, ...]
    """In order of name."""
    failed: tuple[Failure, ...] = ()
    title: str = ""
    """The corpus in words, for headings."""
    caveat: str = ""
    """The limits of the corpus's figures, if it has any."""
    path: Path | None = None
    """The census file that can take results; None for a shipped one and for a CSV."""
    set_aside: tuple[Model, ...] = ()
    """Models that a narrower scan left out, with no name or uses: their results wait for a wider one."""

    def to_frame(self) -> "DataFrame":
        """A row for each use in each model. What the census does not know is missing, never 0."""
        import pandas

        found = [(model, occurrence) for model in self.models for occurrence in model.occurrences]
        columns: dict[str, list[Any]] = {
            "model": [model.name for model, _ in found],
            "family": [model.family for model, _ in found],
            "group": [model.group for model, _ in found],
            **{name: [getattr(its.use, name) for _, its in found] for name in _USE_COLUMNS},
            "attributes": [
                None if its.use.attributes is None else dict(its.use.attributes) for _, its in found
            ],
            "nodes": [its.nodes or None for _, its in found],
            **{name: [getattr(its, name) for _, its in found] for name in ("flops", "bytes", "input_shapes")},
        }
        frame = pandas.DataFrame(columns, dtype=object)
        for name in ("opset", "version", "nodes", "flops", "bytes"):
            fits = max(filter(None, columns[name]), default=0) < 1 << 63
            frame[name] = frame[name].astype("Int64") if fits else frame[name].astype(float)
        return frame.infer_objects()
