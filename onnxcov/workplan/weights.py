"""What each model is worth."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from unicodedata import normalize

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.globs import matches
from onnxcov.base.wording import some_of
from onnxcov.census.records import Census, Model
from onnxcov.planning.records import Number, exact
from onnxcov.workplan.amounts import read_amounts
from onnxcov.workplan.names import Note
from onnxcov.workplan.request import Request, WeightBy

MAX_GLOBS = 1000

_COLUMNS = {
    "model": ("models", "model name", "name", "glob", "pattern", "path", "file"),
    "weight": ("weights", "worth", "value", "priority", "downloads"),
}


def read_weights(path: Path, census: Census, note: Note) -> dict[str, Fraction]:
    """Weights by model name. A model takes the row with its full name, or else the last that matches."""
    rows = read_amounts(path, _COLUMNS, lambda text, _row: normalize("NFC", text.replace("\\", "/")))
    places = {pattern: place for place, pattern in enumerate(rows)}
    globs = [pattern for pattern in reversed(rows) if set(pattern) & set("*?[")]
    if len(globs) > MAX_GLOBS:
        raise OnnxcovError(f"{path}: more than the limit of {MAX_GLOBS:,} globs; name models or folders")

    def row_of(name: str) -> str | None:
        if name in rows:
            return name
        fitting = [pattern for pattern in _plain_patterns(name) if pattern in rows]
        if glob := next((glob for glob in globs if matches(name, [glob])), None):
            fitting.append(glob)
        return max(fitting, key=places.__getitem__, default=None)

    taken = {model.name: row for model in census.models if (row := row_of(normalize("NFC", model.name)))}
    if not taken:
        raise OnnxcovError(f"{path}: no row matches a model; names look like {census.models[0].name}")
    if idle := sorted(rows.keys() - taken.values(), key=places.__getitem__):
        note(f"{path}: no model takes its weight from {some_of(idle)}")
    return {name: rows[row] for name, row in taken.items()}


def _plain_patterns(name: str) -> Iterator[str]:
    """The patterns without wildcards that match a name, so that a long file is looked up, not searched."""
    *folders, file_name = name.split("/")
    yield file_name
    for depth in range(1, len(folders) + 1):
        folder = "/".join(folders[:depth])
        yield from (folder, folder + "/")


def weigh(census: Census, request: Request) -> Sequence[Number]:
    """Each model's weight: the request's, or else its manifest's, or else 1; then shared with its kin."""
    weights = [request.weights.get(m.name, 1 if m.weight is None else m.weight) for m in census.models]
    if not any(weights):
        raise OnnxcovError("every model has weight 0; give some a weight above 0 with --weights")
    if not (by := request.weight_by):
        return weights
    if not any(getattr(model, by) for model in census.models):
        raise OnnxcovError(
            f"--weight-by {by}: no model has a {by}; it comes from the folder that a model is scanned in, "
            f"a manifest, or a CSV's {by} column"
        )
    kin = [_kin(model, by) for model in census.models]
    sizes = Counter(kin)
    return [exact(weight) / sizes[key] for weight, key in zip(weights, kin, strict=True)]


def _kin(model: Model, by: WeightBy) -> tuple[str, str]:
    """Models without a group form one together; one without a family is its own."""
    if by == "group":
        return model.group, ""
    return model.family, "" if model.family else model.name
