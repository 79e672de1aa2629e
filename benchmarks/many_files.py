"""Whether a scan of many small files grows in step with their number: first, and with nothing changed."""

import random
import tempfile
from itertools import pairwise
from pathlib import Path

from benchmarks.processes import ONNXCOV, measure
from tests.models import chain

SIZES = (1, 6_250, 25_000)
OPS = ("Abs", "Neg", "Relu", "Tanh", "Sigmoid", "Exp", "Log", "Sqrt", "Erf", "Floor", "Ceil", "Sin")


def main() -> None:
    chance = random.Random(0)
    kinds = [
        chain(*chance.sample(OPS, 6), opset=chance.randint(13, 21)).SerializeToString() for _ in range(500)
    ]
    print(f"{'files':>6}  {'scan':9}{'s':>6}{'MB':>6}   for each file after the first")
    with tempfile.TemporaryDirectory() as name:
        folder, fixed = Path(name), {}
        for made, size in pairwise((0, *SIZES)):
            for number in range(made, size):
                path = folder / f"models/{number // 100}/{number}.onnx"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(chance.choice(kinds))
            for kind in ("first", "unchanged"):
                cost = measure([*ONNXCOV, "scan", "models", "--census", f"{size}.db"], folder)
                start = fixed.setdefault(kind, cost)
                seconds, megabytes = ((mine - base) / size for mine, base in zip(cost, start, strict=True))
                each = f"{seconds * 1e3:5.2f} ms {megabytes * 1e3:5.1f} kB" if size > 1 else ""
                print(f"{size:6,}  {kind:9}{cost.seconds:6.1f}{cost.megabytes:6.0f}   {each}", flush=True)


if __name__ == "__main__":
    main()
