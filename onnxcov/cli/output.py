"""Results go to standard output or a file; notes and progress go to standard error."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from onnxcov.base.files import followed, write_file
from onnxcov.base.wording import printable
from onnxcov.render.wrapping import wrapped
from onnxcov.sources.kinds import without_secrets


def emit(result: str, output: Path | None = None) -> None:
    """Print a rendered result, or write it to the file that `-o` named."""
    if output:
        write_file(followed(output), result)
        note(f"Wrote {output}")
        return
    if sys.stdout.isatty() and click.get_current_context().params.get("output_format") == "text":
        result = wrapped(result, shutil.get_terminal_size().columns)
    click.echo(result.encode(), nl=False)


def note(message: str) -> None:
    click.echo(printable(without_secrets(message)), err=True)


def suggest(command: str, purpose: str = "") -> None:
    """The next step. The command runs to the end of the line, so that it is easy to copy."""
    note(f"Next{f', {purpose}' if purpose else ''}: {command}")


@contextmanager
def progress(total: int | None, unit: str) -> Iterator[Callable[[int], object]]:
    """A function that advances a bar, which shows only on a terminal. The unit `B` is scaled."""
    if not sys.stderr.isatty():
        yield lambda _steps: None
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # no thread, as workers may be forked
    with tqdm(total=total, unit=unit, unit_scale=unit == "B", leave=False) as bar:
        yield bar.update
