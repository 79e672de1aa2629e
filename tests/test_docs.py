"""Runs the examples of the manual.

A `console` block's commands are run and its other lines must appear, in order, in their output; `...`
stands for anything. A block with `title="NAME"` is saved under that name. A `python` block is run.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.places import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run_and_print_what_they_show(page, light_models):
    folder = light_models.parent
    for block in blocks(page):
        if title := re.search(r'title="(.+?)"', block.info):
            (folder / title[1]).parent.mkdir(parents=True, exist_ok=True)
            (folder / title[1]).write_text(block.content)
        elif block.info == "console":
            check_session(block.content, folder)
        elif block.info == "python":
            result = run([sys.executable, "-c", block.content], folder)
            assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
