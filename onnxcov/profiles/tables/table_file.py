"""A file for the readers of each format to try, parsed at most once."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from onnxcov.profiles.tables.columns import Layout, find_layout, hint
from onnxcov.profiles.tables.documents import Document
from onnxcov.profiles.tables.entries import Allowance, Overrides
from onnxcov.profiles.tables.markup import parse_delimited, parse_markup


@dataclass(frozen=True)
class TableFile:
    path: Path
    text: str
    overrides: Overrides
    allowance: Allowance

    @cached_property
    def _markup(self) -> Document | None:
        return parse_markup(self.text, self.allowance)

    @cached_property
    def document(self) -> Document:
        return self._markup or parse_delimited(self.path, self.text)

    @cached_property
    def layouts(self) -> tuple[Layout, ...]:
        """The grids that list operators."""
        found = (find_layout(grid, self.overrides) for grid in self.document.grids)
        return tuple(layout for layout in found if layout and not self._is_bare_list(layout))

    def _is_bare_list(self, layout: Layout) -> bool:
        """Names between commas, perhaps with comments, only look like a sheet."""
        has_header = sum(map(bool, layout.headings)) > 1 and any(map(hint, layout.headings))
        says_more = set(layout.roles) - {"operator", "ignore"}
        return not self._markup and not has_header and not says_more and not layout.unread

    @property
    def is_document(self) -> bool:
        """Whether it is a document with a table of operators, so that any code in it is only quoted."""
        return bool(self._markup and self.layouts)
