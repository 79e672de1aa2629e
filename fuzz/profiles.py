"""Fuzzes the readers of profiles (YAML, JSON and sheets), lists of operators and baselines."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fuzz.driver import Harness, main
from fuzz.mutation import Mutator, stretch
from fuzz.oracles import refusable, try_profile
from fuzz.samples import ROOT, as_file, examples_in, excerpts, sample, strings_in, workbook_sample
from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.coverage.gates import read_baseline
from onnxcov.profiles.lists import read_list
from onnxcov.profiles.loading import parse_backend
from onnxcov.render.backends import render_profile

LIST = "# ours\n- Conv-11, Relu\n2. com.microsoft.Gelu\nAdd float16 // new\n"
UNITS = "op,owner\nConv rank 5,a\nResize mode=cubic,b\nopset 21,c\n"
SHEET = "op,status,versions,opsets,types\nConv,yes,11,,float\nRelu,no,,,\n"
BASELINE = '{"backends": [{"name": "b"}], "models": [{"name": "a", "covered": true}]}'


def check(data: bytes) -> bool:
    """Whether it was read."""
    profile = None
    with as_file(data) as path:
        if path.suffix == ".baseline":
            with refusable(path):
                return bool(read_baseline(path))
            return False
        with refusable(path):
            text = read_text(path)
            if path.suffix not in (".yaml", ".json") or text.startswith("["):
                with refusable(path):  # as --have reads it
                    read_list(path, text, _ignore)
            profile = parse_backend(path, text, "", _ignore)
    if profile:
        try_profile(profile)
    return bool(profile)


def seeds() -> Iterator[bytes]:
    yield from (sample(".txt", LIST), sample(".csv", UNITS), sample(".csv", SHEET), workbook_sample(SHEET))
    yield from (sample(".baseline", BASELINE), sample(".json", '["Conv", "Relu"]'))
    texts = examples_in("profiles.md", "yaml")
    for text in strings_in(
        "tests/profiles/test_[cp]*.py", "tests/profiles/test_limits*.py", "tests/coverage/*.py"
    ):
        if ": " in text:
            texts.append(f"- {text}" if text[0].isupper() and "\n" not in text else text)
    for path in sorted(
        [*ROOT.glob("onnxcov/data/profiles/*"), *ROOT.glob("tests/fixtures/*/[pm][re]*.yaml")]
    ):
        texts += excerpts(path.read_text("utf-8"), "^ops:", most=2)
    for path in sorted(ROOT.glob("onnxcov/data/front_ends/*")):
        lines = (f"  {line}\n" for line in path.read_text("utf-8").splitlines() if not line.startswith("#"))
        texts.append(f"ops: [Conv, Add]\nfront_end:\n{''.join(lines)}")
    for number, text in enumerate(texts):
        with suppress(OnnxcovError):
            profile = parse_backend(Path("seed.yaml"), text, "", _ignore)
            yield sample(".yaml", text)
            if number % 3 == 0:
                yield sample(".csv", render_profile(profile, "csv"))


def _ignore(_warning: str) -> None:
    pass


HARNESS = Harness(
    check,
    seeds,
    (
        *(
            f"onnxcov.profiles.{name}"
            for name in ("reader", "writer", "lists", "sheet", "spans", "units", "constraints")
        ),
        *(
            "onnxcov.base.yaml_files",
            "onnxcov.base.sheets",
            "onnxcov.operators.resolver",
            "onnxcov.operators.types",
        ),
        "onnxcov.coverage",
    ),
    Mutator(seeds, "onnxcov/profiles/*.py", "onnxcov/profiles/constraints/*.py", "onnxcov/coverage/gates.py"),
    stretch,
)

if __name__ == "__main__":
    main(HARNESS)
