"""How well measured profiles and the built-in tables predict `verify --on`, on the models of ../shared.

Given a folder as argument, it keeps the cases and each runtime's results there, and uses them again.
"""

import json
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from benchmarks.processes import ONNXCOV
from onnxcov.base.optional import is_installed
from onnxcov.base.workers import Pool
from onnxcov.census.loading import load_census
from onnxcov.census.records import Census
from onnxcov.conformance.measured_profile import measured_profile
from onnxcov.conformance.measuring import Measurement, measure
from onnxcov.conformance.probing import follow_failures, make_probes, run_probes
from onnxcov.coverage.checking import check_census
from onnxcov.profiles.profile import Profile
from onnxcov.profiles.reader import read_builtin_profile, read_profile
from onnxcov.profiles.writer import write_profile
from onnxcov.runtimes.opening import version_of
from onnxcov.runtimes.targets import parse_targets
from onnxcov.testcases.records import DEFAULT_MODEL_SECONDS, CutOptions, Suite
from onnxcov.testcases.suite import cut_suite
from onnxcov.verification.records import PASSES

T = TypeVar("T")
ROOT = Path(__file__).resolve().parents[1]
MODELS = ROOT.parent / "shared" / "models"
RUNTIMES = {"tract": "tract", "opencv": "cv2", "openvino": "openvino"}
NOT_TRIED = ("no-inputs", "unavailable")
"""A model with no weights, or no inputs that suit it, is not counted."""
POOL = Pool(None, 20.0)


def kept(path: Path, make: Callable[[], T]) -> T:
    if not path.exists():
        path.write_bytes(pickle.dumps(make()))
    found: T = pickle.loads(path.read_bytes())
    return found


def statuses(path: Path, *options: str) -> dict[str, str]:
    if not path.exists():
        subprocess.run([*ONNXCOV, "verify", *options, "-o", path], cwd=path.parent, capture_output=True)
    return {model["name"]: model["status"] for model in json.loads(path.read_text())["models"]}


def outcomes(runtime: str, suite: Suite, folder: Path) -> dict[str, bool]:
    """Whether each model runs. One that is invalid for ONNX Runtime and the executor is not counted."""
    unrun = statuses(folder / "executor.json", *(f"--select={name}" for name in suite.left_out))
    invalid = {name for name in suite.left_out if unrun.get(name) in ("error", *NOT_TRIED)}
    found = statuses(folder / f"{runtime}.json", "--on", runtime)
    return {
        name: each in PASSES for name, each in found.items() if each not in NOT_TRIED and name not in invalid
    }


def misses(profile: Profile, census: Census, runs: Mapping[str, bool]) -> dict[str, bool]:
    """The models that were predicted wrongly, each with whether it runs."""
    checked = check_census(census, profile).models
    return {m.name: runs[m.name] for m in checked if m.name in runs and m.covered != runs[m.name]}


def source_of(name: str) -> str:
    return name.split("/")[0]


def part(suite: Suite, measured: Measurement, sources: list[str]) -> tuple[Suite, Measurement]:
    """The cases that were cut from these folders' models."""
    own = [n for n, case in enumerate(suite.cases) if source_of(case.origin) in sources]
    cases, results = tuple(suite.cases[n] for n in own), [measured.results[n] for n in own]
    return replace(suite, cases=cases, untested=()), replace(measured, results=results)


def report(runtime: str, label: str, wrong: Mapping[str, bool], total: int) -> None:
    right, blocked = total - len(wrong), sum(wrong.values())
    causes = f"{blocked} blocked yet run, {len(wrong) - blocked} covered yet fail"
    print(f"{runtime:9} {label:28} {right} of {total} ({right / total:.1%}); {causes}", flush=True)


def predict(runtime: str, census: Census, suite: Suite, folder: Path) -> None:
    (target,) = parse_targets([runtime])
    probes = kept(folder / "probes.pickle", lambda: make_probes(None, folder, POOL))
    run = partial(measure, target, version_of(target, folder), suite.cases, folder, POOL)
    measured = kept(folder / f"{runtime}-cases.pickle", run)
    probed = kept(folder / f"{runtime}-probes.pickle", lambda: run_probes(probes, measured, folder, POOL))
    runs = outcomes(runtime, suite, folder)

    def profile_on(label: str, sources: list[str]) -> Profile:
        cases, results = part(suite, measured, sources)
        follow = partial(follow_failures, cases.cases, results, folder, POOL)
        followed = kept(folder / f"{runtime}-{label}.pickle", follow)
        write_profile(measured_profile(cases, results, probed + followed), folder / f"{runtime}-{label}.yaml")
        return read_profile(folder / f"{runtime}-{label}.yaml")

    sources = sorted({source_of(model.name) for model in census.models})
    report(runtime, "measured on all", misses(profile_on("all", sources), census, runs), len(runs))
    held_out: dict[str, bool] = {}
    for label, half in (("odd", sources[::2]), ("even", sources[1::2])):
        others = {name: ran for name, ran in runs.items() if source_of(name) not in half}
        wrong = misses(profile_on(label, half), census, others)
        report(runtime, f"measured on the {label} folders", wrong, len(others))
        held_out |= wrong
    report(runtime, "both halves together", held_out, len(runs))
    for table in (ROOT / "onnxcov" / "data").rglob(f"{runtime}.yaml"):
        report(runtime, "built-in table", misses(read_builtin_profile(table), census, runs), len(runs))


def main(folder: Path, runtimes: list[str]) -> None:
    if not MODELS.is_dir():
        print("Skipped: there is no ../shared/models")
        return
    (folder / "cases").mkdir(parents=True, exist_ok=True)
    subprocess.run([*ONNXCOV, "scan", MODELS], cwd=folder, capture_output=True, check=True)
    census = load_census(str(folder / "onnxcov.db"))
    cutting, pool = CutOptions(vary=True, fixed_sizes=True, groups=True), Pool(None, DEFAULT_MODEL_SECONDS)
    cut = partial(cut_suite, census.title, census.models, cutting, folder / "cases", pool)
    for runtime in runtimes:
        if is_installed(RUNTIMES[runtime]):
            predict(runtime, census, kept(folder / "suite.pickle", cut), folder)
        else:
            print(f"Skipped: {runtime} is not installed")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve(), sys.argv[2:] or list(RUNTIMES))
