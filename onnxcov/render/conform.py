"""The conformance matrix in each format."""

from collections.abc import Iterator, Sequence

from onnxcov.base.wording import counted, share, some_of
from onnxcov.commands.conform import ConformResult
from onnxcov.conformance.records import FAULTS, TOTALS, Column, Matrix, OpVersion, Problem, Tally
from onnxcov.conformance.results_file import matrix_data, rounded_rate
from onnxcov.render import junit
from onnxcov.render.tables import Cell, as_json, as_lines, csv_table, markdown_text, table
from onnxcov.testcases.records import Case

LEGEND = "Each cell: pass rate, weighted rate, then the cases Passed, Failed, Skipped, Crashed and Hung."
SOURCES = {
    "agreed": "agreed by the executor and ONNX Runtime",
    "executor": "from the executor alone",
    "onnxruntime": "from ONNX Runtime alone",
    "disputed": "disputed between the two",
    "random": "random, compared by type and shape alone",
    "stored": "as stored",
}
MOST_LEFT_OUT_SHOWN = 5

_OUTCOMES: dict[str, junit.Outcome] = {"failed": "failed", "crashed": "error", "hung": "error"}


def render_conform(result: ConformResult, output_format: str) -> str:
    matrix, cases = result.matrix, result.cases
    if output_format == "json":
        worse = result.regressions
        compared = {} if worse is None else {"regressions": [each._asdict() for each in worse]}
        return as_json(matrix_data(matrix) | compared)
    if output_format == "junit":
        suites = [_junit_suite(column, cases) for column in matrix.columns]
        if left_out := [junit.Case(name, "error", why) for name, why in matrix.left_out.items()]:
            suites.append(junit.Suite("left out", left_out))
        return junit.junit_xml(suites, "onnxcov conform")
    if output_format == "csv":
        return _csv(matrix)
    blocks = [
        table(output_format, ["operator", "nodes", *(c.name for c in matrix.columns)], _matrix_rows(matrix)),
        _prose([LEGEND], output_format),
        *_fault_tables(matrix, output_format),
        table(output_format, ["", *map(_heading, matrix.columns)], _summary_rows(matrix.columns)),
        _prose(remarks(matrix), output_format),
    ]
    return "\n".join(blocks)


def cell(tally: Tally) -> str:
    """Such as `75.0% 91.2% P3 F1`."""
    counts = " ".join(
        f"{status[0].upper()}{getattr(tally, status)}" for status in TOTALS if getattr(tally, status)
    )
    if not tally.implemented:
        return f"not implemented {counts}"
    if tally.unjudged == tally.cases:
        return f"not judged {counts}"
    return f"{share(tally.passed, tally.cases):>6} {share(tally.weighted_rate, 1):>6}  {counts}"


def remarks(matrix: Matrix) -> Iterator[str]:
    """What the figures rest on, and what they leave out."""
    sources = "; ".join(f"{n:,} {SOURCES.get(source, source)}" for source, n in matrix.expected.items())
    yield f"{counted(matrix.cases, 'case')} from {matrix.title}. Expected values: {sources}."
    if matrix.seeded_weights:
        yield f"Cut from models with seeded weights: {counted(matrix.seeded_weights, 'case')}."
    for column in matrix.columns:
        if count := column.unreproduced_crashes:
            yield (
                f"{column.name}: {counted(count, 'crash', 'crashes')} did not recur with the case alone; "
                "an earlier case may corrupt memory."
            )
        if column.total.unjudged:
            yield (
                f"{column.name}: {counted(column.total.unjudged, 'case')} not judged, for want of an "
                "independent expected value, or of inputs that would show a wrong kernel."
            )
    if missed := matrix.untested_nodes:
        names = some_of([str(row.operator) for row in matrix.untested], 8)
        nodes = f"{missed:,} of {counted(matrix.nodes, 'node')}"
        yield f"Untested: {nodes}{f', with all of {names}' if names else ''}."
    for name, why in list(matrix.left_out.items())[:MOST_LEFT_OUT_SHOWN]:
        yield f"Left out, wholly or in part: {name}: {why[:160]}"
    if (more := len(matrix.left_out) - MOST_LEFT_OUT_SHOWN) > 0:
        yield f"Left out, wholly or in part: {more:,} more, which --format json lists."


def _prose(lines: Iterator[str] | list[str], output_format: str) -> str:
    if output_format == "markdown":
        return "\n".join(f"{markdown_text(line)}\n" for line in lines)
    return as_lines(lines)


def _heading(column: Column) -> str:
    return f"{column.name} {column.version}".strip()


def _matrix_rows(matrix: Matrix) -> Iterator[list[Cell]]:
    for row in matrix.tested:
        yield [str(row.operator), row.nodes, *(cell(column.ops[row.operator]) for column in matrix.columns)]


def _summary_rows(columns: Sequence[Column]) -> Iterator[list[Cell]]:
    totals = [column.total for column in columns]
    yield from ([status, *(getattr(total, status) for total in totals)] for status in TOTALS)
    yield ["operator versions tested", *(len(column.ops) for column in columns)]
    yield ["not implemented", *(column.not_implemented for column in columns)]
    yield ["trusted (all cases pass)", *(share(column.trusted, len(column.ops)) for column in columns)]
    yield ["mean of operators' rates", *(share(column.mean_rate, 1) for column in columns)]
    yield ["pass rate", *(share(total.passed, total.cases) for total in totals)]
    yield ["weighted pass rate", *(share(total.weighted_rate, 1) for total in totals)]


def _fault_tables(matrix: Matrix, output_format: str) -> Iterator[str]:
    """One line for each way in which an operator goes wrong, with the first case's cause."""
    for column in matrix.columns:
        found: dict[tuple[OpVersion, str], list[Problem]] = {}
        for problem in column.problems:
            if problem.status in FAULTS:
                found.setdefault((problem.operator, problem.status), []).append(problem)
        rows: list[list[Cell]] = [
            [str(operator), status, len(problems), _cut_short(problems[0].reason)]
            for (operator, status), problems in found.items()
        ]
        if rows:
            yield table(output_format, [f"on {column.name}", "status", "cases", "first cause"], rows)


def _cut_short(reason: str, most: int = 110) -> str:
    return reason if len(reason) <= most else reason[: most - 3] + "..."


def _csv(matrix: Matrix) -> str:
    header = ["runtime", "op", "version", "implemented", *TOTALS, "rate", "weighted_rate", "nodes", "models"]
    rows = (
        [
            *(column.name, *row.operator, "yes" if tally.implemented else "no"),
            *(getattr(tally, status) for status in TOTALS),
            *(rounded_rate(rate) for rate in (tally.rate, tally.weighted_rate)),
            *(row.nodes, row.models),
        ]
        for column in matrix.columns
        for row in matrix.tested
        if (tally := column.ops[row.operator])
    )
    return csv_table(header, rows)


def _junit_suite(column: Column, cases: Sequence[Case]) -> junit.Suite:
    problems = {problem.case: problem for problem in column.problems}

    def entry(case: Case) -> junit.Case:
        group = f"{column.name}.{OpVersion(case.use.op, case.use.version)}"
        if not (problem := problems.get(case.name)):
            return junit.Case(case.name, classname=group)
        outcome, message = _OUTCOMES.get(problem.status, "skipped"), f"{problem.status}: {problem.reason}"
        return junit.Case(case.name, outcome, message, problem.folder and f"Kept in {problem.folder}", group)

    return junit.Suite(column.name, [*map(entry, cases)])
