import shutil

import pytest

from onnxcov.cli.main import run
from tests.reporting.corpora import save_typed_models
from tests.reporting.panel import Panel


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, cli, tmp_path):
    """Writes a report and opens it. The test fails if the page logs anything or asks for another file."""
    complaints, pages = [], []

    def call(*arguments, **view):
        outcome = cli("report", "-o", "out", "--format", "html", *arguments)
        assert outcome.code == 0, outcome.err
        address = (tmp_path / "out/index.html").as_uri()
        pages.append(page := browser.new_page(**view))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == address or complaints.append(request.url))
        page.goto(address)
        return Panel(page)

    yield call
    for page in pages:
        page.close()
    assert complaints == []


@pytest.fixture(scope="session")
def typed(tmp_path_factory):
    """The options for a census of small models that differ in opsets, types and attributes."""
    folder = tmp_path_factory.mktemp("typed")
    save_typed_models(folder / "models")
    assert run(["scan", str(folder / "models"), "--census", str(folder / "typed.db"), "--jobs", "1"]) == 0
    return ("--census", folder / "typed.db")
