"""Fuzzes everything that `--backend FILE` and `--baseline FILE` read.

Usage: python -m fuzz.tables [CORPUS...] -max_total_time=180 -timeout=10 -rss_limit_mb=2000 -max_len=4096

It needs atheris. The first byte of an input picks the file's ending. Without a corpus it starts from the
tables in the tests. An input may be refused, but only with one line; a profile that is read must be
written and read back unchanged, and must give a verdict.
"""

import ast
import sys
import tempfile
from pathlib import Path
from textwrap import dedent

import atheris

with atheris.instrument_imports(include=["onnxcov"]):
    from onnxcov.base.errors import OnnxcovError
    from onnxcov.census.records import Use
    from onnxcov.coverage.gates import parse_baseline
    from onnxcov.coverage.support import judge
    from onnxcov.profiles import tables  # noqa: F401  # else it is imported later, without instruments
    from onnxcov.profiles.loading import parse_backend
    from onnxcov.profiles.reader import parse_profile
    from onnxcov.profiles.writer import profile_text
    from onnxcov.render.backends import render_profile

ENDINGS = (".md", ".txt", ".py", ".yaml", ".baseline")
TESTS = Path(__file__).parent.parent / "tests"


def read(data: bytes) -> None:
    if not data:
        return
    path = Path("fuzzed" + ENDINGS[data[0] % len(ENDINGS)])
    text = data[1:].decode(errors="ignore").replace("\r", "\n").replace("\0", "")  # as read_text leaves it
    try:
        if path.suffix == ".baseline":
            parse_baseline(path, text)
            return
        profile = parse_backend(path, text, "", lambda _warning: None)
    except OnnxcovError:
        return
    written = profile_text(profile)
    assert profile_text(parse_profile(Path("written.yaml"), written)) == written
    render_profile(profile, "json")
    render_profile(profile, "text")
    for op in list(profile.ops)[:5]:
        judge(profile, Use(op, 13, 13, "float", ("float",), ("float",), (("axis", 1),)))
    judge.cache_clear()


def write_seeds(folder: Path) -> None:
    texts = [path.read_text(encoding="utf-8") for path in TESTS.glob("fixtures/*/[pb]*.*[ln]")]
    for test in (TESTS / "profiles").glob("test_*.py"):
        constants = (n.value for n in ast.walk(ast.parse(test.read_bytes())) if isinstance(n, ast.Constant))
        texts += [dedent(text) for text in constants if isinstance(text, str) and "\n" in text]
    for number, text in enumerate(texts):
        for ending in range(len(ENDINGS)):
            (folder / f"{number}-{ending}").write_bytes(bytes([ending]) + text.encode(errors="ignore"))


def main() -> None:
    with tempfile.TemporaryDirectory() as seeds:
        write_seeds(Path(seeds))
        atheris.Setup([*sys.argv, seeds], read)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
