"""Text for a terminal of a given width."""

import re
import textwrap

LEAST_ROOM = 30


def wrapped(text: str, width: int) -> str:
    """Long lines broken between words. In a table, what is left over continues under its column."""
    return "".join(f"{_wrapped_line(line, width)}\n" for line in text.splitlines())


def _wrapped_line(line: str, width: int) -> str:
    if len(line) <= width:
        return line
    columns = [gap.end() for gap in re.finditer(r"(?<=\S) {2,}", line) if gap.end() <= width - LEAST_ROOM]
    indent = columns[-1] if columns else min(len(line) - len(line.lstrip()) + 2, width // 2)
    if max(map(len, line.split()), default=0) > width - indent:
        return line  # a path or an address stays whole, to be copied
    return textwrap.fill(
        line, width, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False
    )
