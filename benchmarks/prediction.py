"""How well measured profiles and the built-in tables predict `verify --on`, on real models.

All goes through the command line, as for a user. It takes over half an hour. Given a folder as argument, it
keeps each command's results there, and after an interruption goes on from them.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.corpus import real_models
from benchmarks.processes import ONNXCOV
from onnxcov.base.optional import is_installed
from onnxcov.verification.records import PASSES

RUNTIMES = {"tract": "tract", "opencv": "cv2", "openvino": "openvino"}
TABLES = ("opencv", "openvino")
NOT_TRIED = ("no-inputs", "unavailable")

Results = dict[str, dict[str, Any]]
"""By the name of a model."""


def onnxcov(folder: Path, *words: str | Path) -> str:
    done = subprocess.run([*ONNXCOV, *words], cwd=folder, capture_output=True, text=True)
    if done.returncode > 1:
        raise SystemExit(f"onnxcov {words[0]} exited {done.returncode}:\n{done.stderr}")
    return done.stdout


def by_model(text: str) -> Results:
    return {model["name"]: model for model in json.loads(text)["models"]}


def verified(path: Path, *options: str) -> Results:
    if not path.exists():
        onnxcov(path.parent, "verify", *options, "-o", path)
    return by_model(path.read_text())


def left_out(folder: Path, on_runtimes: Sequence[Results]) -> dict[str, str]:
    """The models that lack their weights or are invalid, each with why.

    One is invalid if none of the runtimes runs it, and the executor meets an error and not a missing kernel.
    """
    failing = [name for name in on_runtimes[0] if all(on[name]["status"] not in PASSES for on in on_runtimes)]
    # Only where ONNX Runtime gave no expected values can the model itself be at fault.
    doubted = [name for name in failing if any(_is_doubted(on[name]) for on in on_runtimes)]
    found = verified(folder / "executor.json", *(f"--select={name}" for name in doubted))
    return {name: its["reason"] for name, its in found.items() if its["status"] in ("error", *NOT_TRIED)}


def _is_doubted(result: Mapping[str, Any]) -> bool:
    return result["status"] in NOT_TRIED or "ONNX Runtime refuses" in result["reason"]


def profiles(folder: Path, label: str, runtimes: Sequence[str], sources: Sequence[str]) -> dict[str, Path]:
    """Measured on the models of these source folders."""
    named = folder / f"{label}.yaml"
    paths = {on: named.with_stem(f"{label}-{on}") if runtimes[1:] else named for on in runtimes}
    if not all(path.exists() for path in paths.values()):
        chosen = [f"--select={source}/*" for source in sources]
        kept = ["--save-profile", named, "--failures", f"{label}-failures", "-o", f"{label}.json"]
        onnxcov(folder, "conform", *chosen, *map(str, kept), "--on", *runtimes)
    return paths


def report(folder: Path, title: str, backend: str | Path, results: Results) -> None:
    checked = by_model(onnxcov(folder, "check", "--backend", backend, "--format", "json"))
    runs = {name: its["status"] in PASSES for name, its in results.items()}
    wrong = [name for name in runs if checked[name]["covered"] != runs[name]]
    right = len(runs) - len(wrong)
    print(
        f"{title:40} {right} of {len(runs)} ({right / len(runs):.1%}); {sum(runs.values())} run", flush=True
    )
    for name in wrong if isinstance(backend, Path) else ():
        print(f"    {'blocked, yet runs' if runs[name] else 'covered, yet fails'}: {name}")


def source_of(name: str) -> str:
    return name.split("/")[0]


def main(folder: Path) -> None:
    runtimes = [name for name, package in RUNTIMES.items() if is_installed(package)]
    if not runtimes or not (models := real_models()):
        print(f"Skipped: it needs the real models, and one of {', '.join(RUNTIMES)}")
        return
    folder.mkdir(parents=True, exist_ok=True)
    onnxcov(folder, "scan", models)
    truth = {on: verified(folder / f"{on}.json", "--on", on) for on in runtimes}
    uncounted = left_out(folder, list(truth.values()))
    for name, why in uncounted.items():
        print(f"Not counted: {name}: {why}")
    sources = sorted({source_of(name) for name in truth[runtimes[0]]})
    for label, own in (("all", sources), ("odd", sources[::2]), ("even", sources[1::2])):
        for on, profile in profiles(folder, label, runtimes, own).items():
            counted = {name: its for name, its in truth[on].items() if name not in uncounted}
            others = {name: its for name, its in counted.items() if source_of(name) not in own}
            report(folder, f"{on}, measured on {label} folders", profile, others or counted)
            if not others:
                report(folder, f"{on}, the same, counting every file", profile, truth[on])
                if on in TABLES:
                    report(folder, f"{on}, built-in table", on, counted)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve())
