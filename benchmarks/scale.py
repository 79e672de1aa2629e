"""Each verb on a job and on ten times that job: more files, more nodes, more weights.

`--full` takes the largest sizes, which need about an hour, 12 GB of memory and 5 GB of disk.
"""

import argparse
import shlex
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import made_up
from benchmarks.processes import ONNXCOV, Cost, measure

PARTS = ("files", "nodes", "megabytes")
USUAL = {"files": 25_000, "nodes": 10_000, "megabytes": 120}
FULL = {"files": 25_000, "nodes": 500_000, "megabytes": 1_920}
BACKEND = "Abs Sigmoid Mul MatMul Concat If"

ON_A_CENSUS = (
    "hist",
    "ops Conv",
    "plan --target 90% --by dtype --fold --weights weights.csv --require family1",
    "plan --target 90% -b webgpu --lower",
    "roadmap --target 90%",
    "check -b webgpu -b nnapi --format json -o check.json",
    "check -b webgpu --baseline check.json",
    "report --target 90% -b webgpu -o site",
    "verify --select '1?0.onnx'",
    "conform --select '1?0.onnx' --on executor",
    "scan --append models/family1",
)
ON_A_MODEL = (
    "scan m.onnx",
    "check m.onnx -b ours.txt",
    "verify --timeout 1800",
    "lower m.onnx -b ours.txt -o out.onnx --timeout 1800",
)
ON_NODES = (*ON_A_MODEL, "plan -b ours.txt --lower", "conform --on executor --timeout 1800")

Maker = Callable[[Path, int], object]


def _census(folder: Path, files: int) -> None:
    made_up.write_census(folder / "onnxcov.db", folder / "models", made_up.corpus(files))
    rows = (f"{number}.onnx,{number % 17 + 1}\n" for number in range(files))
    (folder / "weights.csv").write_text("model,weight\n" + "".join(rows))


def _jobs(part: str) -> Iterator[tuple[str, Maker, Sequence[str]]]:
    if part == "files":
        yield "census", _census, ON_A_CENSUS
    for name, build in made_up.SHAPES.items() if part == "nodes" else ():
        yield name, lambda to, n, b=build: (to / "m.onnx").write_bytes(b(n).SerializeToString()), ON_NODES
    for name in made_up.STORAGES if part == "megabytes" else ():
        yield name, lambda to, n, s=name: made_up.write_heavy(to / "m.onnx", n, s), ON_A_MODEL


def _compare(part: str, size: int, name: str, make: Maker, commands: Sequence[str]) -> str:
    size = size * 5 // 4 if name == "external" else size  # which may exceed 2 GB
    small, large = (_costs(make, each, commands) for each in (size // 10, size))
    lines = [f"{name}: {size // 10:,} and {size:,} {part}; seconds of CPU, then peak MB"]
    for command, (a, b) in zip(commands, zip(small, large, strict=True), strict=True):
        time = f"{a.cpu_seconds:6.1f}{b.cpu_seconds:7.1f} x{b.cpu_seconds / a.cpu_seconds:<5.1f}"
        memory = f"{a.megabytes:6.0f}{b.megabytes:7.0f} x{b.megabytes / a.megabytes:<5.1f}"
        lines.append(f"{time}{memory} {command}")
    return "\n".join(lines)


def _costs(make: Maker, size: int, commands: Sequence[str]) -> list[Cost]:
    with tempfile.TemporaryDirectory() as name:
        make(folder := Path(name), size)
        (folder / "ours.txt").write_text(BACKEND)
        return [measure([*ONNXCOV, *shlex.split(command)], folder) for command in commands]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--full", action="store_true")
    options = parser.parse_args()
    sizes = FULL if options.full else USUAL
    jobs = [
        (part, sizes[part], *job) for part in PARTS if options.only in (None, part) for job in _jobs(part)
    ]
    with ThreadPoolExecutor(1 if options.full else 2) as pool:
        for table in pool.map(lambda job: _compare(*job), jobs):
            print(table, flush=True)


if __name__ == "__main__":
    main()
