"""A file on its way to the readers of the shapes, parsed at most once."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from onnxcov.profiles.tables.claims import Overrides
from onnxcov.profiles.tables.columns import Layout, find_layout, hint
from onnxcov.profiles.tables.delimited import DELIMITED, parse_delimited
from onnxcov.profiles.tables.documents import Document
from onnxcov.profiles.tables.html_tables import has_html_table, parse_html
from onnxcov.profiles.tables.markdown import has_pipe_table, parse_markdown
from onnxcov.profiles.tables.rst import has_rst_table, parse_rst


@dataclass(frozen=True)
class Source:
    path: Path
    text: str
    overrides: Overrides

    @cached_property
    def document(self) -> Document:
        """The markup is told from the content: people save tables under any extension."""
        embedded = parse_html(self.text)
        for parse in (parse_markdown, parse_rst):
            if (document := parse(self.text)) and document.grids:
                return replace(document, grids=document.grids + (embedded.grids if embedded else ()))
        if embedded and embedded.grids:
            return embedded
        return parse_delimited(self.path, self.text) or Document("text", (), ())

    @cached_property
    def layouts(self) -> tuple[Layout, ...]:
        """The grids that list operators."""
        found = (find_layout(grid, self.overrides) for grid in self.document.grids)
        return tuple(layout for layout in found if layout and not self._is_bare_list(layout))

    def _is_bare_list(self, layout: Layout) -> bool:
        """Names between commas, perhaps with comments, only look like a sheet."""
        has_header = sum(map(bool, layout.headings)) > 1 and any(map(hint, layout.headings))
        says_more = set(layout.roles) - {"operator", "ignore"}
        return self.document.markup == DELIMITED and not has_header and not says_more and not layout.unread

    @property
    def is_document(self) -> bool:
        """Whether it is a document with a table of operators, so that any code in it is only quoted."""
        has_table = any(has(self.text) for has in (has_pipe_table, has_rst_table, has_html_table))
        return has_table and bool(self.layouts)
