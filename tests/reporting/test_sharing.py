"""One report as its readers use it: in light and dark, wide and narrow."""

import shlex
from contextlib import chdir
from pathlib import Path

import pytest

from onnxcov.cli.main import run
from tests.reporting.corpora import SMALL, write_backend, write_census, write_conformance
from tests.reporting.panel import Panel

AXE = Path(__file__).parents[2] / "build/tools/node_modules/axe-core/axe.min.js"
MODELS = SMALL | {"transformer": "MatMul Add", "gate": "Or Xor Relu", "xor": "Xor"}
VIEWS = [("light", 1280), ("dark", 1280), ("light", 390), ("dark", 390)]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with chdir(folder):
        backends = (*write_backend("web", "Conv Relu Add MatMul Erf"), *write_backend("phone", "Conv Relu"))
        options = (*write_census(MODELS), *backends, *write_conformance(), "--history", "h.json")
        assert run(["report", "-o", ".", "--format", "html", *options]) == 0
        (folder / "elsewhere.html").write_text("<title>elsewhere</title>")
    return folder


@pytest.fixture(scope="module", params=VIEWS, ids=lambda view: f"{view[0]}-{view[1]}")
def tab(browser, request):
    scheme, width = request.param
    page = browser.new_page(
        color_scheme=scheme, viewport={"width": width, "height": 800}, has_touch=width < 500
    )
    yield page
    page.close()


@pytest.fixture
def panel(tab, site):
    errors = []

    def complain(error):
        errors.append(error)

    tab.on("pageerror", complain)
    tab.goto((site / "index.html").as_uri())
    yield Panel(tab)
    tab.remove_listener("pageerror", complain)
    assert errors == []


def view_of(panel):
    values = [
        panel.page.input_value(f"#{control}") for control in ("start", "find-model", "find-unit", "show")
    ]
    return values, panel.ticked, panel.text("share"), panel.rows


def test_back_a_reload_and_the_address_give_the_same_view(panel, site):
    page = panel.page
    panel.start_from("phone")
    page.check("#units input[value=Add]")
    page.fill("#find-model", "matmul")
    page.click("th[data-key=nodes] button")
    page.click("nav a[href='#models']")
    view, address, elsewhere = view_of(panel), page.url, (site / "elsewhere.html").as_uri()
    assert (*view[1:3], [row[0] for row in view[3]]) == (["Add"], "44.4%", ["transformer", "d", "e"])
    page.reload()
    assert view_of(panel) == view
    for come_back in (page.go_back, lambda: page.goto(address)):
        page.goto(elsewhere)
        come_back()
        assert view_of(panel) == view


def test_the_plan_and_the_steps_are_those_of_the_chosen_start(panel):
    panel.start_from("phone")
    assert all((lacks == "nothing") == (step == "now") for _, lacks, step, *_ in panel.rows)
    assert ["c", "Add", "1"] in [row[:3] for row in panel.rows]
    panel.page.check("#units input[value=Softmax]")
    panel.page.click("#tick-plan")
    assert panel.text("selection").startswith("phone and")
    assert ("Softmax" in panel.ticked, panel.covered) == (True, 9)
    assert "Not proven" in panel.text("plan-note")


def test_an_operators_name_finds_just_the_models_that_lack_it(panel):
    def found(text):
        panel.page.fill("#find-model", text)
        return sorted(row[0] for row in panel.rows)

    assert found("uses:Erf") == ["d", "e"]
    assert found("Or") == ["gate"]
    panel.page.click("#found a")
    assert sorted(row[0] for row in panel.rows) == ["transformer", "xor"]
    assert panel.focused == "found"


def test_no_column_is_cut_off_and_nothing_is_only_in_a_tooltip(panel):
    page = panel.page
    page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
    outside = (
        "all => all.filter(it => !it.offsetWidth || it.getBoundingClientRect().right > innerWidth).length"
    )
    assert page.eval_on_selector_all("td, nav a, th button", outside) == 0
    assert not panel.overflows
    assert page.locator("body [title]").count() == 0


def test_the_command_shown_gives_the_panels_count(panel, site, cli):
    panel.page.check("#units input[value=Xor]")
    with chdir(site):
        panel.export()
        assert (
            cli(*shlex.split(panel.text("command"))[1:], "--format", "json").json["covered"]
            == panel.covered
            == 7
        )


def test_a_blocker_leads_to_its_reason_and_its_models_and_the_focus_comes_back(panel):
    page = panel.page
    page.click("#backends summary")
    opener = page.locator("#backends .matrix a", has_text="Softmax")
    if page.viewport_size["width"] < 500:
        opener.tap()
    else:
        opener.press("Enter")
    assert "Softmax: not listed. In 1 model." in panel.text("details")
    assert "Used by 1 of all 9 models" in panel.text("details")
    assert "used by 1 model in the plan" in panel.text("details")
    page.press("#details a[href='#model=e']", "Enter")
    assert (panel.focused, panel.text("details-title")) == ("details-title", "e")
    assert "Softmax in 1 node" in panel.text("details")
    page.keyboard.press("Escape")
    assert page.is_hidden("#details")
    assert panel.focused == "Softmax"


def test_the_focus_survives_a_redraw(panel):
    page = panel.page
    for control, focused in (
        ("#units input[value=Xor]", "Xor box"),
        ("#take-next", "take-next"),
        ("#clear", "clear"),
        ("th[data-key=step] button", "step"),
    ):
        page.press(control, "Space")
        assert panel.focused == focused
    page.click("nav a[href='#models']")
    panel.start_from("phone")
    page.focus("#units input[value=Or]")
    page.go_back()
    assert (panel.text("selection"), panel.focused) == ("web", "Or box")


def test_axe_finds_nothing_serious(panel):
    if not AXE.exists():
        pytest.skip("needs axe-core: npm install --prefix build/tools axe-core")
    page = panel.page
    page.add_script_tag(path=AXE)
    page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
    serious = """async (part) => (await axe.run(part, {resultTypes: ["violations"]})).violations
        .filter(it => ["serious", "critical"].includes(it.impact))
        .flatMap(it => it.nodes.map(node => `${it.id}: ${node.html}`))"""
    assert page.evaluate(serious, "html") == []
    page.click("#write-next li a >> nth=0")
    assert page.evaluate(serious, "#details") == []
