"""The planner against the plain integer program, process against process, and on large corpora."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from random import Random
from statistics import median

from benchmarks import large_corpus
from benchmarks.corpus import real_models
from benchmarks.processes import ONNXCOV, measure
from onnxcov.census.loading import load_census
from onnxcov.census.records import Census
from onnxcov.planning.plans import make_plan
from onnxcov.planning.settings import PlanSettings

PLAIN = (sys.executable, Path(__file__).with_name("plain_program.py"))
TARGETS = (10, 25, 50, 75, 80, 90, 95, 99, 100)
HUB_TARGETS = (50, 90, 99)
ROUNDS = 3


def write_counts(path: Path, models: Iterable[Iterable[str]], header: str = "") -> Path:
    path.write_text(header + "".join(f"m{n},{op}\n" for n, ops in enumerate(models) for op in sorted(ops)))
    return path


def planned(folder: Path, *options: str | Path) -> tuple[float, float, dict]:
    """Seconds, megabytes and the plan."""
    cost = measure([*ONNXCOV, "plan", *options, "--format", "json", "-o", folder / "plan.json"])
    return cost.seconds, cost.megabytes, json.loads((folder / "plan.json").read_text())


def plainly(*arguments: str | Path) -> tuple[float, list[int]]:
    """Seconds and the answers."""
    start = time.perf_counter()
    done = subprocess.run([*PLAIN, *arguments], capture_output=True, check=True)
    return time.perf_counter() - start, list(map(int, done.stderr.split()))


def targets(folder: Path, counts: Path) -> None:
    print(f"The zoo, median of {ROUNDS} rounds where it is close\ntarget  operators   milp  onnxcov")
    for target in TARGETS:
        ours, theirs = [], []
        for _ in range(ROUNDS):
            seconds, _, plan = planned(folder, "--census", "zoo", "--target", f"{target}%")
            plain_seconds, [fewest] = plainly(counts, "target", str(target))
            assert (len(plan["steps"]), plan["proven"]) == (fewest, True)
            ours.append(seconds)
            theirs.append(plain_seconds)
            if plain_seconds > 3 * seconds:
                break
        plain, onnxcov = median(theirs), median(ours)
        print(f"{target:5}% {fewest:10} {plain:5.2f}s {onnxcov:7.2f}s {plain / onnxcov:5.1f}x", flush=True)


def ranking(folder: Path, counts: Path) -> None:
    seconds, _, plan = planned(folder, "--census", "zoo")
    both_seconds, _, both = planned(folder, "--census", "zoo", "--frontier")
    plain, most = plainly(counts, "budget", *(str(point["size"]) for point in both["frontier"]))
    assert most == [point["covered"] for point in both["frontier"]]
    print(f"One plain program for each of {len(most)} sizes: {plain:.1f} s")
    print(f"The ranking: {seconds:.2f} s, {plain / seconds:.0f}x; {outcome(plan)}")
    print(f"With --frontier: {both_seconds:.2f} s, {plain / both_seconds:.0f}x", flush=True)


def cpu_until_it_speaks(*command: str | Path) -> tuple[float, str]:
    """CPU seconds until the first line on standard error, and that line."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        line = process.stderr.readline()
        os.kill(process.pid, signal.SIGKILL)
        usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, line


def hub(folder: Path) -> None:
    counts = write_counts(folder / "hub.csv", (model.ops for model in load_census("hub").models))
    print(f"The Hub, CPU seconds, median of {ROUNDS}\ntarget  operators   milp  the set         whole plan")
    for target in HUB_TARGETS:
        command, rounds = [*ONNXCOV, "plan", "--census", "hub", "--target", f"{target}%"], []
        for _ in range(ROUNDS):
            plain, fewest = cpu_until_it_speaks(*PLAIN, counts, "target", str(target))
            named, line = cpu_until_it_speaks(*command, "--time-limit", "300")  # as the machine may be busy
            whole = measure([*command, "-o", folder / "plan.json"]).cpu_seconds
            plan = json.loads((folder / "plan.json").read_text())
            assert line.startswith("Proven") and f"a set of {int(fewest)} " in line
            rounds.append((plain, named, whole))
        plain, named, whole = map(median, zip(*rounds, strict=True))
        times = f"{plain:5.2f}s {named:7.2f}s {plain / named:4.1f}x {whole:6.2f}s {plain / whole:4.1f}x"
        print(
            f"{target:5}% {int(fewest):10} {times}  order's gap {plan['order_proof']['gap']:.1%}", flush=True
        )


def cross_validated(census: Census, settings: PlanSettings, folds: int) -> float:
    """The share covered when each fold of families is planned for without it."""
    families = sorted({model.family for model in census.models})
    Random(0).shuffle(families)
    fold_of = {family: place % folds for place, family in enumerate(families)}
    covered = 0
    for fold in set(fold_of.values()):
        rest = tuple(model for model in census.models if fold_of[model.family] != fold)
        ops = set(make_plan(replace(census, models=rest), settings).plan.units)
        covered += sum(m.ops.keys() <= ops for m in census.models if fold_of[m.family] == fold)
    return covered / len(census.models)


def expected_shares(folder: Path) -> None:
    corpora = {name: (load_census(name), 10) for name in ("zoo", "hub")}
    if real := real_models():
        measure([*ONNXCOV, "scan", real, "--census", folder / "real.db"])
        corpora["real files"] = (census := load_census(folder / "real.db")), len(census.models)
    for name, (census, folds) in corpora.items():
        for settings in (PlanSettings(target=Fraction(percent, 100)) for percent in (50, 90)):
            expected, found = make_plan(census, settings).expected, cross_validated(census, settings, folds)
            estimate = f"{expected.share:.3f} ({expected.low:.2f} to {expected.high:.2f})"
            print(f"{name}, {100 * settings.target}%: expected {estimate}, replanned {found:.3f}", flush=True)


def large_corpora(folder: Path) -> None:
    for corpus in (large_corpus.like_the_zoo, large_corpus.unrelated):
        census = write_counts(folder / "large.csv", corpus(), "model,op\n")
        for goal in ((), ("--target", "50%"), ("--target", "90%")):
            seconds, peak, plan = planned(folder, "--census", census, *goal)
            name = f"{corpus.__name__} {' '.join(goal)}"
            print(f"{name:26} {seconds:5.1f} s {peak:4.0f} MB  {outcome(plan)}", flush=True)


def outcome(plan: dict) -> str:
    what, proof = (
        ("operators", plan["set_proof"]) if plan["set_proof"] else ("mean wait", plan["order_proof"])
    )
    return f"{what} {proof['value']:.5g}, " + ("proven" if proof["proven"] else f"gap {proof['gap']:.1%}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        counts = write_counts(folder / "zoo.csv", (model.ops for model in load_census("zoo").models))
        targets(folder, counts)
        ranking(folder, counts)
        hub(folder)
        expected_shares(folder)
        large_corpora(folder)


if __name__ == "__main__":
    main()
