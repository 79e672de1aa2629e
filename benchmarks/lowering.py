"""What folding and lowering save on a census: `python -m benchmarks.lowering [CENSUS [GLOB]] [--verify]`.

With `--verify`, each model that `--lower --target 50%` covers only through rewriting is rewritten and run,
except those that `--not-run GLOB` names.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatch
from fractions import Fraction

from onnxcov.census.records import Census
from onnxcov.commands.corpus import CorpusOptions
from onnxcov.commands.request import Console
from onnxcov.coverage.checking import check_census
from onnxcov.planning.plans import WorkPlan, make_plan
from onnxcov.planning.settings import PlanSettings
from onnxcov.profiles.loading import resolve_backend
from onnxcov.render.tables import Cell, markdown_table
from onnxcov.rewriting.records import NO_REWRITING, Rewriting
from onnxcov.verification.records import Settings
from onnxcov.verification.verification import verify_models

TARGETS = (50, 90)
BACKENDS = ("nnapi", "coreml", "webgpu")
REWRITINGS = (
    *(NO_REWRITING, Rewriting("constant"), Rewriting("static")),
    *(Rewriting(lower=True), Rewriting("static", lower=True)),
)


def covered(census: Census, backend: str, rewriting: Rewriting) -> int:
    profile = resolve_backend(backend)
    return check_census(census, profile, rewriting=rewriting).covered


def verification(work: WorkPlan, not_run: str) -> Iterator[str]:
    models = [model for model in work.covered_models if model.name in work.through_rewriting]
    yield from (f"not run: {model.name}" for model in models if fnmatch(model.name, not_run))
    models = [model for model in models if not fnmatch(model.name, not_run)]
    settings = Settings(work.allowed_ops, rewriting=work.settings.rewriting, supports=work.kernels)
    outcomes = dict(sorted(verify_models(models, settings), key=lambda item: item[0]))
    counts = Counter(outcome.status for outcome in outcomes.values())
    yield f"{len(models)} models run: {dict(counts.most_common())}"
    yield from (f"  {name}: {o.status}: {o.reason}" for name, o in outcomes.items() if o.status != "verified")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("census", nargs="?", default="zoo")
    parser.add_argument("globs", nargs="*")
    parser.add_argument("--verify", action="store_true")
    parser.add_argument("--not-run", default="", metavar="GLOB")
    options = parser.parse_args()
    census = CorpusOptions.from_python(census=options.census, select=options.globs).load(Console())
    rows: list[list[Cell]] = []
    for rewriting in REWRITINGS:
        start = time.process_time()
        works = [
            make_plan(census, PlanSettings(target=Fraction(share, 100), rewriting=rewriting))
            for share in TARGETS
        ]
        seconds = time.process_time() - start
        sizes = [f"{len(work.plan.steps)}{'' if work.plan.proven else ' (not proven)'}" for work in works]
        rows.append(
            [rewriting.flags or "plain", *sizes, *(covered(census, b, rewriting) for b in BACKENDS), seconds]
        )
    print(f"{census.title}: {len(census.models):,} models")
    print(markdown_table(["", *(f"operators for {t}%" for t in TARGETS), *BACKENDS, "planning, s"], rows))
    if options.verify:
        work = make_plan(census, PlanSettings(target=Fraction(1, 2), rewriting=Rewriting(lower=True)))
        for line in verification(work, options.not_run):
            print(line, flush=True)


if __name__ == "__main__":
    main()
