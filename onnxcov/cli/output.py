"""Results go to standard output or a file; notes and progress go to standard error."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from onnxcov.base.files import followed, write_file
from onnxcov.base.privacy import without_secrets
from onnxcov.base.wording import printable
from onnxcov.commands.request import Console
from onnxcov.render.tables import cells_of
from onnxcov.render.wrapping import wrapped


@dataclass(frozen=True)
class Destination:
    """`--format`, and the file that `-o` names."""

    format: str
    path: Path | None = None

    def emit(self, result: str) -> None:
        if self.path:
            from onnxcov.base.workbooks import is_workbook, workbook_bytes

            write_file(
                followed(self.path), workbook_bytes(*cells_of(result)) if is_workbook(self.path) else result
            )
            note(f"Wrote {self.path}")
            return
        if sys.stdout.isatty() and self.format == "text":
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


CONSOLE = Console(note, lambda warning: note(f"warning: {warning}"), progress)
