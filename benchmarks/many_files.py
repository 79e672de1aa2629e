"""Whether a scan of many small files grows in step with their number: first, and with nothing changed."""

import tempfile
from pathlib import Path

from benchmarks.made_up import corpus, write_corpus
from benchmarks.processes import ONNXCOV, measure

SIZES = (1, 2_500, 25_000)


def main() -> None:
    models = corpus(max(SIZES))
    print(f"{'files':>6}  {'scan':9}{'CPU s':>6}{'MB':>6}   for each file after the first")
    with tempfile.TemporaryDirectory() as name:
        folder, fixed = Path(name), {}
        for size in SIZES:
            write_corpus(folder / "models", models[:size])
            for kind in ("first", "unchanged"):
                cost = measure([*ONNXCOV, "scan", "models", "--census", f"{size}.db"], folder)
                start = fixed.setdefault(kind, cost)
                _, megabytes, seconds = ((mine - base) / size for mine, base in zip(cost, start, strict=True))
                each = f"{seconds * 1e3:5.2f} ms {megabytes * 1e3:5.1f} kB" if size > 1 else ""
                print(f"{size:6,}  {kind:9}{cost.cpu_seconds:6.1f}{cost.megabytes:6.0f}   {each}", flush=True)


if __name__ == "__main__":
    main()
