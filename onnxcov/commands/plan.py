"""`plan`, and the options that choose a plan, which `roadmap`, `verify` and `report` share."""

import re
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from onnxcov.base.errors import OnnxcovError, UsageError
from onnxcov.base.parsing import ambiguity, parse_share
from onnxcov.base.wording import some_of
from onnxcov.census.counting import unknown_folds_note
from onnxcov.census.loading import DEFAULT_CENSUS
from onnxcov.census.records import Census
from onnxcov.census.shipped import ZOO
from onnxcov.commands.backends import load_backend
from onnxcov.commands.corpus import CorpusOptions
from onnxcov.commands.options import BACKEND, Fold, Lower, Strict, file, operator_names
from onnxcov.commands.request import Console, Option
from onnxcov.coverage.needs import By
from onnxcov.planning.costs_and_weights import read_costs, read_weights, weights_by_downloads
from onnxcov.planning.plans import WorkPlan, make_plan
from onnxcov.planning.settings import Aim, PlanSettings, WeightBy
from onnxcov.planning.solver.records import DEFAULT_TIME_LIMIT, Proof, Strategy
from onnxcov.planning.unit_names import UnitReader
from onnxcov.profiles.profile import Profile
from onnxcov.rewriting.records import Rewriting

DOWNLOADS = "downloads"
MANY_MODELS = 3000
"""With so many, ordering a set takes long enough to name it first."""


def _amount(text: str) -> Fraction:
    if doubt := ambiguity(text):
        raise ValueError(doubt)
    if not re.fullmatch(r"\d{0,12}\.?\d{1,9}", text.strip()):
        raise ValueError(f"{text!r} is not a number of zero or more")
    return Fraction(text)


class PlanOptions(CorpusOptions):
    """None or empty where an option was not given."""

    target: Annotated[
        Fraction | None,
        Option(
            "Cover this share, as in 90%, with the least work.",
            "SHARE",
            parse_share,
            once=True,
            overrides=("budget", "expect"),
        ),
    ] = None
    budget: Annotated[
        Fraction | None,
        Option(
            "Cover the most models with N operators, or at cost N.",
            "N",
            _amount,
            once=True,
            overrides=("target", "expect"),
        ),
    ] = None
    expect: Annotated[
        Fraction | None,
        Option(
            "Cover this share of similar models that were not scanned.",
            "SHARE",
            parse_share,
            once=True,
            overrides=("target", "budget"),
        ),
    ] = None
    strategy: Annotated[Strategy | None, Option("How to choose.", shown_default="optimal")] = None
    time_limit: Annotated[
        Fraction | None,
        Option(
            "How long to search for the best plan.",
            "SECONDS",
            _amount,
            shown_default=f"{DEFAULT_TIME_LIMIT:g}",
        ),
    ] = None
    have: Annotated[
        tuple[str, ...],
        Option("Operators you have: Conv,Relu or a file.", "OPS", reads=True, names=operator_names),
    ] = ()
    never: Annotated[
        tuple[str, ...], Option("Operators you will not write.", "OPS", reads=True, names=operator_names)
    ] = ()
    require: Annotated[tuple[str, ...], Option("Models that must run.", "GLOB")] = ()
    costs: Annotated[
        str | None, Option("Effort per operator: op,cost rows, or estimates.", "FILE|families", reads=True)
    ] = None
    weights: Annotated[
        Path | str | None,
        Option(
            "Worth per model: model,weight rows, by name or glob; or the hub's downloads.",
            f"FILE|{DOWNLOADS}",
            lambda text: text if text == DOWNLOADS else file(text),
            reads=True,
        ),
    ] = None
    weight_by: Annotated[WeightBy | None, Option("Count each of these equally.")] = None
    by: Annotated[By | None, Option("The unit of work.", shown_default="op")] = None
    strict: Strict = False
    fold: Fold = None
    lower: Lower = False

    def __post_init__(self) -> None:
        goals = [f"--{name}" for name in ("target", "budget", "expect") if getattr(self, name) is not None]
        if len(goals) > 1:
            raise UsageError(f"{goals[0]} and {goals[1]} exclude each other; give one")

    @property
    def rewriting(self) -> Rewriting:
        return Rewriting(self.fold, self.lower)

    def plan(
        self,
        census: Census,
        backend: Profile | None,
        console: Console,
        *,
        compare: bool = False,
        frontier: bool = False,
        aim: Aim = "models",
    ) -> WorkPlan:
        """The plan, with notes on what the options and the census leave open."""
        reader = UnitReader({found.use.op for model in census.models for found in model.occurrences})
        have, never = reader.units("--have", self.have), reader.units("--never", self.never)
        if both := sorted(unit.name for unit in have & never):
            raise OnnxcovError(f"--have and --never both name {some_of(both)}; keep each in one of them")
        costs = self._costs(reader)
        for warning in reader.warnings:
            console.warn(warning)
        settings = PlanSettings(
            aim=aim,
            target=self.target,
            budget=self.budget,
            expect=self.expect,
            strategy=self.strategy or "optimal",
            time_limit=DEFAULT_TIME_LIMIT if self.time_limit is None else float(self.time_limit),
            by=self.by or "op",
            backend=backend,
            strict=self.strict,
            have=have,
            never=never,
            require=self.require,
            costs=costs,
            weights=self._weights(census, console),
            weight_by=self.weight_by,
            rewriting=self.rewriting,
            planned_on=self._whole_corpora,
        )
        _note_unknowns(census, settings.by, console)
        if self.rewriting and (sentence := unknown_folds_note(census, self.lower)):
            console.note(sentence)
        is_large = len(census.models) >= MANY_MODELS and settings.strategy == "optimal"
        on_set = partial(_note_set, console) if is_large else None
        return make_plan(census, settings, compare=compare, frontier=frontier, on_set=on_set)

    @property
    def _whole_corpora(self) -> tuple[str, ...]:
        if self.select or self.skip:
            return ()
        return tuple(self.census_names) if self.census or Path(DEFAULT_CENSUS).exists() else (ZOO,)

    def _weights(self, census: Census, console: Console) -> dict[str, Fraction]:
        if self.weights != DOWNLOADS:
            return read_weights(Path(self.weights), census, console.warn) if self.weights else {}
        weights = weights_by_downloads(census)
        if len(weights) < len(census.models) and self.weight_by != "corpus":
            console.warn("--weights downloads: other models weigh as one download; add --weight-by corpus")
        return weights

    def _costs(self, reader: UnitReader) -> dict[str, Fraction] | Literal["families"] | None:
        if self.costs is None:
            return None
        if self.costs.lower() in ("families", "family"):
            return "families"
        return read_costs(Path(self.costs), reader)


class BackendPlanOptions(PlanOptions):
    backend: Annotated[str | None, BACKEND] = None

    @property
    def chooses_a_plan(self) -> bool:
        """Whether any option was given but those that choose the models and rewrite them."""
        others = {"fold", "lower", "strict", *(parameter.name for parameter in CorpusOptions.parameters())}
        own = {parameter.name for parameter in BackendPlanOptions.parameters()} - others
        return any(getattr(self, name) not in (None, ()) for name in own)

    @property
    def needs_versions(self) -> bool:
        """Whether the plan can depend on schema versions, which are slow to look up for a CSV census."""
        numbered = any(re.search(r"-\d|[./]", value) for value in self.have + self.never)
        return self.by == "version" or self.backend is not None or numbered or self.lower

    def profile(self, console: Console) -> Profile | None:
        return None if self.backend is None else load_backend(self.backend, console)


class PlanRequest(BackendPlanOptions):
    frontier: Annotated[bool, Option("Give the most models that any N operators cover, for each N.")] = False
    aim: Annotated[Aim, Option("What a share is of: models covered, or FLOPs offloaded.")] = "models"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.aim == "flops" and self.expect is not None:
            raise UsageError("--expect is a share of models; with --aim flops, give --target")


def plan(request: PlanRequest, console: Console) -> WorkPlan:
    backend = request.profile(console)
    census = request.load(console, zoo_fallback=True, versions=request.needs_versions)
    return request.plan(census, backend, console, compare=True, frontier=request.frontier, aim=request.aim)


def _note_set(console: Console, units: frozenset[str], proof: Proof) -> None:
    if units:
        verdict = "Proven best" if proof.proven else "Best found"
        console.note(
            f"{verdict}, and now being ordered: a set of {len(units):,} ({', '.join(sorted(units))})."
        )


def _note_unknowns(census: Census, by: By, console: Console) -> None:
    uses = (occurrence.use for model in census.models for occurrence in model.occurrences)
    if by != "op" and all((use.opset if by == "version" else use.dtype) is None for use in uses):
        console.note(
            f"--by {by}: this census knows no {'opsets' if by == 'version' else 'types'}, so the plan is "
            "by operator. A scan of the model files records them."
        )
