"""The options that choose a plan, shared by `plan`, `roadmap`, `verify` and `report`."""

import re
from dataclasses import dataclass, fields
from fractions import Fraction
from pathlib import Path
from typing import Literal, get_args

import click

from onnxcov.backends.profile import Profile
from onnxcov.base.errors import OnnxcovError
from onnxcov.base.quantities import ambiguity, parse_share
from onnxcov.base.wording import some_of
from onnxcov.census.folding import FoldMode
from onnxcov.census.records import Census
from onnxcov.cli.backend_options import backend_option
from onnxcov.cli.fold_options import fold_option, lower_option, note_blind_spots
from onnxcov.cli.options import grouped
from onnxcov.cli.output import note
from onnxcov.cli.places import FILE
from onnxcov.planning.records import DEFAULT_TIME_LIMIT, STRATEGIES, Strategy
from onnxcov.rewriting.records import Rewriting
from onnxcov.workplan.costs import read_costs
from onnxcov.workplan.names import Spelling, read_units
from onnxcov.workplan.plans import WorkPlan, make_plan
from onnxcov.workplan.request import By, Request, WeightBy
from onnxcov.workplan.weights import read_weights


@dataclass(frozen=True)
class PlanOptions:
    """The options as they were typed; None or empty where one was not."""

    target: Fraction | None = None
    budget: Fraction | None = None
    strategy: Strategy | None = None
    time_limit: Fraction | None = None
    have: tuple[str, ...] = ()
    never: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    costs: str | None = None
    weights: Path | None = None
    weight_by: WeightBy | None = None
    by: By | None = None
    backend: Profile | None = None
    fold: FoldMode | None = None
    lower: bool = False

    def __post_init__(self) -> None:
        if self.target is not None and self.budget is not None:
            raise click.UsageError("--target and --budget exclude each other; give one")

    @property
    def given(self) -> bool:
        """Whether any option but `--fold` and `--lower` was."""
        asked = (field.name for field in fields(self) if field.name not in ("fold", "lower"))
        return any(getattr(self, name) not in (None, ()) for name in asked)

    @property
    def rewriting(self) -> Rewriting:
        return Rewriting(self.fold, self.lower)

    @property
    def needs_versions(self) -> bool:
        """Whether the plan can depend on schema versions, which are slow to look up for a CSV census."""
        numbered = any(re.search(r"-\d|[./]", value) for value in self.have + self.never)
        return self.by == "version" or self.backend is not None or numbered or self.lower

    def plan(self, census: Census, *, compare: bool = False, frontier: bool = False) -> WorkPlan:
        """The plan, with notes on what the options and the census leave open."""
        request = self._request(census)
        _note_unknowns(census, request.by)
        note_blind_spots(census, request.rewriting)
        return make_plan(census, request, compare=compare, frontier=frontier)

    def _request(self, census: Census) -> Request:
        spelling = Spelling({found.use.op for model in census.models for found in model.occurrences})
        have, never = read_units("--have", self.have, spelling), read_units("--never", self.never, spelling)
        if both := sorted(have & never):
            raise OnnxcovError(f"--have and --never both name {some_of(both)}; keep each in one of them")
        costs = self._costs(spelling)
        spelling.report(note)
        return Request(
            target=self.target,
            budget=self.budget,
            strategy=self.strategy or "optimal",
            time_limit=DEFAULT_TIME_LIMIT if self.time_limit is None else float(self.time_limit),
            by=self.by or "op",
            backend=self.backend,
            have=have,
            never=never,
            require=self.require,
            costs=costs,
            weights=read_weights(self.weights, census, note) if self.weights else {},
            weight_by=self.weight_by,
            rewriting=self.rewriting,
        )

    def _costs(self, spelling: Spelling) -> dict[str, Fraction] | Literal["families"] | None:
        if self.costs is None:
            return None
        if self.costs.lower() in ("families", "family"):
            return "families"
        return read_costs(Path(self.costs), spelling)


def _note_unknowns(census: Census, by: By) -> None:
    uses = (occurrence.use for model in census.models for occurrence in model.occurrences)
    if by != "op" and all((use.opset if by == "version" else use.dtype) is None for use in uses):
        note(
            f"--by {by}: this census knows no {'opsets' if by == 'version' else 'types'}, so the plan is "
            "by operator. A scan of the model files records them."
        )


def _amount(text: str) -> Fraction:
    if doubt := ambiguity(text):
        raise ValueError(doubt)
    if not re.fullmatch(r"\d{0,12}\.?\d{1,9}", text.strip()):
        raise ValueError(f"{text!r} is not a number of zero or more")
    return Fraction(text)


def _one_of(*words: str) -> click.Choice[str]:
    return click.Choice(words, case_sensitive=False)


_OPTIONS = (
    click.option(
        "--target",
        type=parse_share,
        metavar="SHARE",
        help="Cover this share, as in 90%, with the least work.",
    ),
    click.option(
        "--budget", type=_amount, metavar="N", help="Cover the most models with N operators, or at cost N."
    ),
    click.option("--strategy", type=_one_of(*STRATEGIES), help="How to choose.  [default: optimal]"),
    click.option(
        "--time-limit",
        type=_amount,
        metavar="SECONDS",
        help=f"How long to search for the best plan.  [default: {DEFAULT_TIME_LIMIT:g}]",
    ),
    click.option("--have", multiple=True, metavar="OPS", help="Operators you have: Conv,Relu or a file."),
    click.option("--never", multiple=True, metavar="OPS", help="Operators you will not write."),
    click.option("--require", multiple=True, metavar="GLOB", help="Models that must run."),
    click.option("--costs", metavar="FILE|families", help="Effort per operator: op,cost rows, or estimates."),
    click.option("--weights", type=FILE, help="Worth per model: model,weight rows, by name or glob."),
    click.option("--weight-by", type=_one_of(*get_args(WeightBy)), help="Count each of these equally."),
    click.option("--by", type=_one_of(*get_args(By)), help="The unit of work.  [default: op]"),
    fold_option,
    lower_option,
)
plan_options = grouped("planning", PlanOptions, *_OPTIONS, backend_option)
plan_options_without_backend = grouped("planning", PlanOptions, *_OPTIONS)
