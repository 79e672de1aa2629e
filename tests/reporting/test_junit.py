from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from onnxcov.base.wording import printable
from onnxcov.render.junit import Case, Suite, junit_xml


def test_totals_add_up_over_suites():
    first = Suite("a", [Case("x", seconds=0.5), Case("y", "failed", "why", "one\ntwo", seconds=1)])
    root = ElementTree.fromstring(junit_xml([first, Suite("b", [Case("z", "error"), Case("w", "skipped")])]))
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped", "time")] == [*"4111", "1.500"]
    assert root.find(".//failure").text == "why\none\ntwo"
    assert [case.get("classname") for case in root.iter("testcase")] == [*"aabb"]


@given(st.text(st.characters() | st.sampled_from('\0\x1b\ud800\uffff<&]>"')))
def test_any_text_makes_valid_xml(text):
    xml = junit_xml([Suite(text, [Case(text, "failed", text, text, text)])], text)
    assert ElementTree.fromstring(xml.encode()).find(".//testcase").get("name") == printable(text)
