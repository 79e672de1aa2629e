"""The planner against the plain integer program, process against process, and on large corpora."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import median

from benchmarks import large_corpus
from benchmarks.processes import ONNXCOV, measure
from onnxcov.census.loading import load_census

PLAIN = (sys.executable, Path(__file__).with_name("plain_program.py"))
TARGETS = (10, 25, 50, 75, 80, 90, 95, 99, 100)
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
        large_corpora(folder)


if __name__ == "__main__":
    main()
