"""What each unit of work costs and what each model is worth: from a file, or estimated."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from unicodedata import normalize

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.parsing import matches
from onnxcov.base.sheets import Columns, Row, read_pairs
from onnxcov.base.wording import some_of
from onnxcov.census.joining import Joined, origin_of
from onnxcov.census.records import Census, Model
from onnxcov.census.shipped import hub_downloads
from onnxcov.operators.families import OTHER, family_of
from onnxcov.planning.settings import PlanSettings, WeightBy
from onnxcov.planning.solver.records import Number, Problem, exact
from onnxcov.planning.unit_names import UnitReader
from onnxcov.profiles.lists import OP_COLUMN, Warn
from onnxcov.profiles.units import Unit

MAX_AMOUNT = 10**12
DECIMALS = 9


def read_amounts(path: Path, columns: Columns, key_of: Callable[[str, Row], str]) -> dict[str, Fraction]:
    """The second column's numbers in the file's order, under the keys that `key_of` makes of the first."""
    name_column, number_column = columns
    amounts: dict[str, Fraction] = {}
    for row in read_pairs(path, columns):
        name = row.text(name_column)
        amount = round(exact(row.amount(number_column)), DECIMALS)
        if amount > MAX_AMOUNT:
            raise row.error(f"{number_column} is above the limit of {MAX_AMOUNT:,}")
        if amounts.setdefault(key_of(name, row), amount) != amount:
            raise row.error(f"{name} is listed before with another {number_column}; keep one")
    return amounts


ALL_OTHERS = "*"

# A family's first operator and each further one, where one more elementwise operator is 1. Estimates.
FAMILY_COSTS = {
    **dict.fromkeys(("unary", "activation", "constant", "shape"), (2, 1)),
    **dict.fromkeys(("variadic", "comparison", "softmax", "cast", "random", "ml_features"), (3, 1)),
    **dict.fromkeys(("binary", "reduction", "sequence"), (4, 1)),
    **dict.fromkeys(("movement", "indexing", "normalization", "quantization"), (4, 2)),
    **dict.fromkeys(("pooling", "matmul", "ml_linear", "signal", "text", "training"), (6, 2)),
    **dict.fromkeys(("resampling", "detection", "ml_trees"), (8, 3)),
    **dict.fromkeys(("quantized", "recurrent", "control"), (10, 3)),
    **dict.fromkeys(("convolution", "attention"), (10, 5)),
    OTHER: (5, 1),
}

_COST_COLUMNS = {"op": (*OP_COLUMN["op"], "name"), "cost": ("costs", "effort", "days", "hours", "points")}


def read_costs(path: Path, reader: UnitReader) -> dict[str, Fraction]:
    def unit(text: str, row: Row) -> str:
        return (
            text if text == ALL_OTHERS else reader.unit(text, f"{path}, line {row.line}", lenient=True).name
        )

    return read_amounts(path, _COST_COLUMNS, unit)


def with_costs(problem: Problem, units: Collection[Unit], settings: PlanSettings) -> Problem:
    if settings.costs is None:
        return problem
    if settings.costs == "families":
        return _with_family_costs(problem, units, settings)
    listed, usual = settings.costs, settings.costs.get(ALL_OTHERS, 1)
    return replace(problem, costs={u.name: listed.get(u.name, listed.get(u.op, usual)) for u in units})


def _with_family_costs(problem: Problem, units: Collection[Unit], settings: PlanSettings) -> Problem:
    had = set(settings.had_ops)
    if backend := settings.backend:
        had |= {op for op, support in backend.ops.items() if support.variants}
    paid = set(map(_kin, had))
    costs, families, setups = {}, {}, {}
    for unit in units:
        if unit.op:
            first, further = FAMILY_COSTS.get(family_of(unit.op), FAMILY_COSTS[OTHER])
            costs[unit.name] = further
            families[unit.name] = kin = _kin(unit.op)
            setups[kin] = 0 if kin in paid else first - further
    return replace(problem, costs=costs, families=families, setup_costs=setups)


def _kin(op: str) -> str:
    """An operator of no family shares its set-up only with its own versions and types."""
    family = family_of(op)
    return f"{OTHER} {op}" if family == OTHER else family


MAX_GLOBS = 1000

_WEIGHT_COLUMNS = {
    "model": ("models", "model name", "name", "glob", "pattern", "path", "file"),
    "weight": ("weights", "worth", "value", "priority", "downloads"),
}


def read_weights(path: Path, census: Census, note: Warn) -> dict[str, Fraction]:
    """Weights by model name. A model takes the row with its full name, or else the last that matches."""
    rows = read_amounts(path, _WEIGHT_COLUMNS, lambda text, _row: normalize("NFC", text.replace("\\", "/")))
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


def weights_by_downloads(census: Census) -> dict[str, Fraction]:
    """For the models of `hub`. Other models keep their weights."""
    known = hub_downloads()
    names = ((model.name, origin_of(census, model.name).name) for model in census.models)
    if not (weights := {name: known[own] for name, own in names if own in known}):
        raise OnnxcovError("--weights downloads: only the models of --census hub have them")
    return weights


def _plain_patterns(name: str) -> Iterator[str]:
    """The patterns without wildcards that match a name, so that a long file is looked up, not searched."""
    *folders, file_name = name.split("/")
    yield file_name
    for depth in range(1, len(folders) + 1):
        folder = "/".join(folders[:depth])
        yield from (folder, folder + "/")


def weigh(census: Census, settings: PlanSettings) -> Sequence[Number]:
    """Each model's weight: the settings's, or else its manifest's, or else 1; then shared with its kin."""
    weights = [settings.weights.get(m.name, 1 if m.weight is None else m.weight) for m in census.models]
    if not any(weights):
        raise OnnxcovError("every model has weight 0; give some a weight above 0 with --weights")
    if not (by := settings.weight_by):
        return weights
    if by == "corpus":
        return _equal_corpora(census, weights)
    if not any(getattr(model, by) for model in census.models):
        raise OnnxcovError(
            f"--weight-by {by}: no model has a {by}; it comes from the folder that a model is scanned in, "
            f"a manifest, or a CSV's {by} column"
        )
    kin = [peer_group(model, by) for model in census.models]
    sizes = Counter(kin)
    return [exact(weight) / sizes[key] for weight, key in zip(weights, kin, strict=True)]


def _equal_corpora(census: Census, weights: Sequence[Number]) -> list[Fraction]:
    """Each corpus weighs 1, which its models share in proportion to their weights."""
    if not isinstance(census, Joined):
        raise OnnxcovError("--weight-by corpus: there is only one; give --census once for each")
    corpora = [census.origins[model.name].corpus for model in census.models]
    totals = dict.fromkeys(corpora, Fraction(0))
    for corpus, weight in zip(corpora, weights, strict=True):
        totals[corpus] += exact(weight)
    return [exact(weight) / (totals[corpus] or 1) for corpus, weight in zip(corpora, weights, strict=True)]


def peer_group(model: Model, by: WeightBy) -> tuple[str, str]:
    """Models without a group form one together; one without a family is its own."""
    if by == "group":
        return model.group, ""
    return model.family, "" if model.family else model.name
