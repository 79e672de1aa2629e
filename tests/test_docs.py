"""Runs the examples of the manual.

A `console` block's commands are run and its other lines must appear, in order, in their output; `...`
stands for anything. A `python` block is run. A block with `title="NAME"` is saved under that name; with
`append` it is added to that file, and a `diff` changes it.
"""

import os
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.places import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LINKING = [*sorted(ROOT.glob("*.md")), *PAGES[1:], ROOT / "reports/README.md"]


def blocks(page):
    return [token for token in MarkdownIt().parse(page.read_text()) if token.type == "fence"]


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "COLUMNS": "80"}
    return subprocess.run(
        command, cwd=folder, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )


def check_session(session, folder):
    for example in re.split(r"^\$ ", session.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        command, *shown = example.splitlines()
        result = run(["bash", "-c", command], folder)
        exit_code = re.search(r"# exit (\d+)$", command)
        assert result.returncode == (int(exit_code[1]) if exit_code else 0), f"{command}\n{result.stdout}"
        printed = iter(result.stdout.splitlines())
        for line in shown:
            if line.strip() not in ("", "..."):
                pattern = ".*".join(map(re.escape, line.rstrip().split("...")))
                found = any(re.fullmatch(pattern, candidate.rstrip()) for candidate in printed)
                assert found, f"{command}\ndid not print: {line}\n{result.stdout}"


def save(block, path):
    text = block.content
    if block.info.endswith(" append"):
        text = f"{path.read_text()}\n\n{text}"
    elif block.info.startswith("diff "):
        lines = text.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        assert path.read_text().count(old) == 1
        text = path.read_text().replace(old, new)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run_and_print_what_they_show(page, light_models):
    folder = light_models.parent
    for block in blocks(page):
        if title := re.search(r'title="(.+?)"', block.info):
            save(block, folder / title[1])
        elif block.info == "console":
            check_session(block.content, folder)
        elif block.info == "python":
            result = run([sys.executable, "-c", block.content], folder)
            assert result.returncode == 0, result.stdout


def links(page):
    inner = (
        child
        for token in MarkdownIt().enable("table").parse(page.read_text())
        for child in token.children or ()
    )
    addresses = (each.attrs.get("href") or each.attrs.get("src") for each in inner)
    return [address for address in addresses if address and not re.match("https?:", address)]


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens = MarkdownIt().parse(page.read_text())
    headings = (text.content for opening, text in pairwise(tokens) if opening.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    def leads_somewhere(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    return [link for link in links(page) if not leads_somewhere(link)]


@pytest.mark.parametrize("page", LINKING, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    assert broken_links(page) == []


def test_a_broken_link_is_found(tmp_path):
    (tmp_path / "b.md").write_text("## The `--on` option's use\n```sh\n# comment\n```\n")
    (page := tmp_path / "a.md").write_text(
        "# Top\n[.](#top) [.](b.md#the---on-options-use) [.](b.md#comment) ![.](c.svg)\n\n"
        "| a |\n|---|\n| [.](#gone) |\n"
    )
    assert broken_links(page) == ["b.md#comment", "c.svg", "#gone"]


def test_the_readme_leads_to_every_page():
    listed = {ROOT / link.partition("#")[0] for link in links(PAGES[0])}
    assert [page.name for page in PAGES[1:] if page not in listed] == []


def test_every_built_in_profile_is_credited():
    credits = (ROOT / "docs/credits.md").read_text()
    names = [path.stem for path in (ROOT / "onnxcov/data/profiles").glob("*.yaml")]
    assert names and [name for name in names if f"`{name}`" not in credits] == []
