"""Fuzzes the readers of published tables, in every format and with the options of `backends import`."""

import re
import zlib
from collections.abc import Iterator

from fuzz.driver import Harness, main
from fuzz.mutation import Mutator, stretch
from fuzz.oracles import refusable, try_profile
from fuzz.samples import ENDINGS, SHARED, as_file, examples_in, excerpts, sample, strings_in, workbook_sample
from onnxcov.profiles.tables import Overrides, read_table
from onnxcov.render.backends import clause_lines

OPTIONS = (
    *[(None, Overrides())] * 10,
    ("1", Overrides()),
    ("2", Overrides(keep_words=True)),
    (None, Overrides(columns={"1": "operator", "2": "status"}, marks={"x": "no", "": "partial"})),
    (None, Overrides(columns={"2": "versions", "3": "types"}, versions="since")),
    (None, Overrides(columns={"1": "domain", "3": "restriction"}, versions="opset", max_opset=13)),
    (None, Overrides(versions="schema", min_opset=9)),
)
SHEET = "Operator,Supported,Opset,Types,Notes\nConv,yes,11,float,only 2D\nRelu,no,,,\nAdd,yes,7-13,int8,\n"
HTML = """<h2>Operators</h2><p>Up to opset 17.</p><table><tr><th>Op<th colspan=2>Support<tr><td rowspan=2>Conv
<td>yes<td>group = 1<sup>1</sup><tr><td>no<td>&lt; 5<br>dims</table>"""


def check(data: bytes) -> bool:
    """Whether it was read."""
    reading = None
    with as_file(data) as path, refusable(path):
        reading = read_table(path, *OPTIONS[zlib.crc32(data[:40]) % len(OPTIONS)])
    if reading:
        list(clause_lines(reading))
        try_profile(reading.profile)
    return bool(reading)


def seeds() -> Iterator[bytes]:
    yield from (workbook_sample(SHEET), workbook_sample(SHEET, zipped=True), sample(".md", HTML))
    texts = strings_in("tests/profiles/test_*table*.py", "tests/profiles/test_[fgs]*.py")
    for text in (SHEET, *texts, *examples_in("backends.md", "(?:markdown|md|csv|text)")):
        if "\n" in text:
            yield sample(".py" if re.search(r"= *{", text) else ".md", text)
    for clause in strings_in("tests/profiles/test_table_limits.py"):
        if " " in clause and "\n" not in clause:
            rows = (f"|{op}|yes|{clause}|\n" for op in ("Conv", "Resize", "Softmax"))
            yield sample(".md", "|Operator|Supported|Restrictions|\n|-|-|-|\n" + "".join(rows))
    for path in sorted([*SHARED.glob("tables/[a-z]*.*"), *SHARED.glob("faults/table_*/o*")]):
        head = r"\A" if path.suffix == ".csv" else r"^\W*(\+=|\|[ :]*-|-+ ?\|)"
        for text in excerpts(path.read_text("utf-8"), head):
            whole_rows = text[: text.rfind("-+\n") + 3] if "-+\n" in text else text
            yield sample(path.suffix if path.suffix in ENDINGS else ".txt", whole_rows)


HARNESS = Harness(
    check,
    seeds,
    (
        "onnxcov.profiles.tables",
        "onnxcov.base.sheets",
        "onnxcov.base.workbooks",
        "onnxcov.operators.resolver",
    ),
    Mutator(seeds, "onnxcov/profiles/tables/**/*.py", "onnxcov/operators/types.py"),
    stretch,
)

if __name__ == "__main__":
    main(HARNESS)
