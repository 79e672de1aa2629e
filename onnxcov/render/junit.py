"""JUnit XML, as CI systems read it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from onnxcov.base.wording import printable

Outcome = Literal["passed", "failed", "error", "skipped"]

_ELEMENTS = {"failed": "failure", "error": "error", "skipped": "skipped"}


class Case(NamedTuple):
    name: str
    outcome: Outcome = "passed"
    message: str = ""
    """The cause in one line."""
    details: str = ""
    """Any further lines."""
    classname: str = ""
    """What viewers group by; the suite's name if empty."""
    seconds: float | None = None


class Suite(NamedTuple):
    name: str
    cases: Sequence[Case]


def verification_case(name: str, status: str, reason: str) -> Case:
    """For a model that `verify` ran. One that it could not judge is an error."""
    if status in ("verified", "ran"):
        return Case(name, message=reason)
    return Case(name, "error" if status in ("no-inputs", "unavailable") else "failed", f"{status}: {reason}")


def junit_xml(suites: Iterable[Suite], name: str = "onnxcov") -> str:
    """Characters that XML cannot hold are spelt out. It holds no date or host, so equal results are equal."""
    suites = list(suites)
    root = ElementTree.Element("testsuites", _totals(name, [case for s in suites for case in s.cases]))
    for suite in suites:
        element = ElementTree.SubElement(root, "testsuite", _totals(suite.name, suite.cases))
        element.extend([_case(case, suite.name) for case in suite.cases])
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _totals(name: str, cases: Sequence[Case]) -> dict[str, str]:
    outcomes = Counter(case.outcome for case in cases)
    totals = {
        "name": printable(name),
        "tests": str(len(cases)),
        "failures": str(outcomes["failed"]),
        "errors": str(outcomes["error"]),
        "skipped": str(outcomes["skipped"]),
    }
    if times := [case.seconds for case in cases if case.seconds is not None]:
        totals["time"] = f"{sum(times):.3f}"
    return totals


def _case(case: Case, suite: str) -> ElementTree.Element:
    element = ElementTree.Element(
        "testcase", classname=printable(case.classname or suite), name=printable(case.name)
    )
    if case.seconds is not None:
        element.set("time", f"{case.seconds:.3f}")
    # GitLab shows an element's text and not its message, so the text has both.
    text = "\n".join(map(printable, filter(None, [case.message, *case.details.split("\n")])))
    if case.outcome != "passed":
        ElementTree.SubElement(element, _ELEMENTS[case.outcome], message=printable(case.message)).text = text
    elif text:
        ElementTree.SubElement(element, "system-out").text = text
    return element
