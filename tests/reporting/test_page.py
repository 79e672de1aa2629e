"""The page in a browser."""

from pathlib import Path

import pytest

from tests.reporting.corpora import SMALL, write_backend, write_census, write_conformance, write_scanned

PHONE = {"viewport": {"width": 360, "height": 740}}


def test_the_sections_come_in_order_and_the_links_reach_them(open_report):
    options = (
        *write_census(),
        *write_backend("ours", "Conv Relu"),
        *write_conformance(),
        "--history",
        "h.json",
    )
    page = open_report(*options).page
    sections = page.eval_on_selector_all("section", "all => all.map(section => '#' + section.id)")
    assert (
        " ".join(sections)
        == "#curve #trend #operators #roadmap #backends #conformance #what-if #models #limits"
    )
    assert page.eval_on_selector_all("nav a", "all => all.map(link => link.hash)") == sections
    assert [
        it.removesuffix(" (the same)") for it in page.locator("#curve .legend li").all_text_contents()
    ] == [
        *(
            "the plan (optimal)",
            "frequency order",
            "greedy order",
            "the best possible at each size",
        )
    ]
    faulty, *others = page.locator("#conformance .matrix tbody tr").all_inner_texts()
    assert " ".join(faulty.split()) == "Softmax-11 4 2 25% 2 failed, 1 crashed, 25% weighted"
    assert [row.split()[-1] for row in others] == ["100%", "implemented"]
    assert "with all of Loop-16" in page.inner_text("#conformance")


def test_the_roadmap_says_what_is_lowered(open_report, typed):
    page = open_report(*typed, *write_backend("ours", "Reshape Add"), "--lower").page
    assert "Lower Flatten to Reshape" in page.text_content("#roadmap")
    assert page.text_content("#command") == "onnxcov check --census typed.db --lower --backend what-if.yaml"


def test_the_table_searches_sorts_and_says_what_each_model_lacks(open_report):
    panel = open_report(*write_census(), *write_backend("ours", "Conv Relu"))
    page = panel.page
    assert [row[:2] for row in panel.rows[:3]] == [
        *(["c", "Add"], ["d", "Add, Erf, MatMul"], ["e", "Add, Erf, MatMul, Softmax"])
    ]
    page.fill("#find-model", "ERF")
    assert [row[0] for row in panel.rows] == ["d", "e"]
    page.fill("#find-model", "")
    for _ in range(2):
        page.click("th[data-key=nodes] button")
    assert [row[4] for row in panel.rows] == ["4", "3", "3", "2", "2", "2"]
    page.select_option("#show", "gained")
    page.check("#units input[value=Add]")
    assert [row[:3] for row in panel.rows] == [["c", "nothing", "1"]]


def test_a_long_table_shows_more_on_request(open_report):
    panel = open_report(*write_census({f"m{number}": "Relu" for number in range(60)}))
    assert (len(panel.rows), panel.text("found")) == (15, "The first 15 of 60 models")
    panel.page.click("#more")
    assert len(panel.rows) == 60
    assert panel.page.is_hidden("#more")
    assert panel.focused == panel.rows[15][0]


def test_it_works_by_keyboard(open_report):
    panel = open_report(*write_census())
    page, keys = panel.page, panel.page.keyboard
    page.focus("#curve .box")
    keys.press("Home")
    keys.press("ArrowRight")
    keys.press("ArrowRight")
    assert page.text_content("#curve .reading").endswith("2 models (33.3%)")
    page.focus("#clear")
    for key in ("Enter", "Tab", *"relu"):
        keys.press(key)
    assert page.locator("#units label:visible").count() == 1
    for _ in range(10):  # past the advice and its links
        if panel.focused != "Relu box":
            keys.press("Tab")
    keys.press("Space")
    assert (panel.text("gained"), panel.gains) == ("0 models gained by 1 tick", {"Conv": 2})


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_it_fits_a_phone_in_either_scheme(open_report, scheme, is_dark):
    census = write_census(
        SMALL | {"folder/" + "long_name" * 30: "com.example.some.domain." + "LongName" * 12}
    )
    options = (*write_backend("long_name" * 9, "Conv"), *write_conformance(), "--history", "h.json")
    panel = open_report(*census, *options, "--label", "x" * 40, color_scheme=scheme, **PHONE)
    panel.page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
    assert not panel.overflows
    red = panel.page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == is_dark


def test_without_scripts_all_but_the_panel_shows(open_report):
    page = open_report(*write_census(), java_script_enabled=False).page
    assert all(page.is_visible(part) for part in ("#curve svg", "#operators ul", "#roadmap summary >> nth=0"))
    assert page.is_hidden(".panel")


@pytest.mark.parametrize("options", [("--budget", "0"), ("--have", "Relu"), ("--never", "Relu"), ()], ids=str)
def test_a_single_model_and_an_empty_plan_make_a_page(open_report, options):
    panel = open_report(*write_census({"only": "Relu"}), *options)
    assert [row[0] for row in panel.rows] == ["only"]


def test_markup_stays_text(open_report):
    names = [
        "<img src=x onerror=alert(1)>",
        "</script><script>alert(2)</script>",
        "<!--<script>",
        "__proto__",
    ]
    op = '"><u/onclick=alert(3)>'
    Path("b.yaml").write_text("name: <u>ours</u>\ntitle: '\"><u>'\nops: [Relu]\n")
    census = write_scanned(dict.fromkeys(names, f"Relu {op} constructor"), "<u>.db")
    panel = open_report(*census, "-b", "b.yaml", "--history", "h.json", "--label", "'\"><u>")
    assert sorted(row[0] for row in panel.rows) == sorted(names)
    assert panel.open_units == [op, "constructor"]
    panel.page.click("#tick-plan")
    assert panel.covered == 4
    assert panel.page.title().startswith("<u>ours</u> covers none of 4 models")
    for opener in ("#model-table tbody a >> nth=0", "#write-next li a >> nth=0"):
        panel.page.click(opener)
        assert panel.page.is_visible("#details")
        assert panel.page.locator("img, u").count() == 0
        panel.page.click("#close")
    assert panel.page.locator("script").count() == 2
