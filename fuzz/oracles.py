"""What must hold of a refusal, and of a profile that was read."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from random import Random

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.privacy import without_secrets
from onnxcov.base.wording import printable
from onnxcov.census.records import Census, Model, Occurrence
from onnxcov.census.shipped import shipped_census
from onnxcov.commands.check import CheckResult
from onnxcov.coverage.checking import check_census
from onnxcov.coverage.support import judge
from onnxcov.planning.plans import make_plan
from onnxcov.planning.settings import PlanSettings
from onnxcov.profiles.loading import parse_backend
from onnxcov.profiles.profile import Profile
from onnxcov.profiles.sheet import UNSPECIFIED
from onnxcov.render.backends import render_profile
from onnxcov.render.check import render_check
from onnxcov.render.plan import render_plan
from onnxcov.rewriting.records import Rewriting

MOST_MESSAGE_CHARACTERS = 1500
_tried: set[int] = set()


@contextmanager
def refusable(path: Path) -> Iterator[None]:
    """The file may be refused, with one short line that names it."""
    try:
        yield
    except OnnxcovError as error:
        line = str(error)
        assert str(path) in line, line
        assert "\n" not in line, line
        assert len(line) < MOST_MESSAGE_CHARACTERS, line
        printable(without_secrets(line)).encode()  # as the command line shows it


def try_profile(profile: Profile) -> None:
    """Most changes to a file leave its profile as it was, so each is tried once."""
    if (digest := zlib.crc32(repr(profile).encode(errors="replace"))) in _tried:
        return
    choice = Random(digest)
    # A sheet cannot say that it is measured, which is what lets a profile disagree with the schemas.
    forms = ("yaml", "json") if profile.measured else ("yaml", "yaml", "json", "csv")
    try:
        _reads_back(profile, choice.choice(forms))
    except OnnxcovError as error:
        raise AssertionError(f"what was written is refused: {error}") from error
    render_profile(profile, choice.choice(("text", "markdown"))).encode()
    _checks_and_plans(profile, choice)
    _tried.add(digest)


def _reads_back(profile: Profile, form: str) -> None:
    written = render_profile(profile, form).encode().decode()
    again = parse_backend(Path(f"written.{form}"), written, "", lambda _warning: None)
    old, new = _plain(profile), _plain(again)
    assert old.ops.keys() == new.ops.keys(), (form, old.ops.keys() ^ new.ops.keys())
    for op, support in old.ops.items():
        assert support == new.ops[op], (form, op, support, new.ops[op])
    if form != "csv":  # which holds the operators alone
        assert old == new, (form, replace(old, ops={}), replace(new, ops={}))


def _plain(profile: Profile) -> Profile:
    """Writing puts words on one line. A sheet spells out what cannot be printed, and quotes a formula."""

    def words(text: str | None) -> str | None:
        return text and printable(" ".join(text.split())).replace(UNSPECIFIED, "").lstrip("'")

    ops = {
        op: replace(
            its,
            note="",
            variants=tuple(replace(v, restriction=words(v.restriction)) for v in its.variants),
            failed=tuple(replace(v, restriction=words(v.restriction)) for v in its.failed),
        )
        for op, its in profile.ops.items()
    }
    return replace(profile, ops=ops, name="", title="", source="", date=words(profile.date))


def _checks_and_plans(profile: Profile, choice: Random) -> None:
    census, strict = _census_for(profile, choice), choice.random() < 0.3
    rewriting = Rewriting(choice.choice((None, None, "constant", "static")), choice.random() < 0.2)
    form = choice.choice(("text", "json", "csv", "markdown"))
    result = CheckResult(census, (check_census(census, profile, strict, rewriting),), rewriting=rewriting)
    render_check(result, form).encode()
    by = choice.choice(("op", "version", "dtype"))
    settings = PlanSettings(backend=profile, by=by, strict=strict, rewriting=rewriting, strategy="greedy")
    with suppress(OnnxcovError):
        # The other forms also try the plan on the shipped corpora, which takes a hundred times as long.
        render_plan(make_plan(census, settings), form if choice.random() < 0.005 else "csv").encode()
    judge.cache_clear()


def _census_for(profile: Profile, choice: Random) -> Census:
    """Two models, with real uses of the profile's operators and of one more."""
    model, uses = _real_uses()
    ops = [*islice((op for op in profile.ops if op in uses), 6), choice.choice(list(uses))]
    picks = {name: tuple(choice.choice(uses[op]) for op in dict.fromkeys(ops)) for name in "ab"}
    return Census(tuple(replace(model, name=name, occurrences=its) for name, its in picks.items()))


@cache
def _real_uses() -> tuple[Model, dict[str, list[Occurrence]]]:
    models = shipped_census("modern").models
    uses = defaultdict(list)
    for model in models:
        for occurrence in model.occurrences:
            uses[occurrence.use.op].append(occurrence)
    return models[0], dict(uses)
