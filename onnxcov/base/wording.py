"""Numbers and untrusted text as people read them."""

import difflib
from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """Text on one line, with whatever could steer a terminal spelt out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def percent(part: float, whole: float, digits: int = 1) -> str:
    """A share without its sign, such as `90.7`. It rounds to 100 only when nothing is missing."""
    share = 100 * part / whole if whole else 0.0
    if part < whole:
        share = min(share, 100 - 10**-digits)
    return f"{share:.{digits}f}"


def share(part: float, whole: float, digits: int = 1) -> str:
    return percent(part, whole, digits) + "%"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def byte_size(size: float) -> str:
    if size > 1e18:  # what a shape claims can be too large even for a float
        return "more than a million TB"
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.95:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def some_of(names: Sequence[str], most: int = 5) -> str:
    """`a, b, c and 7 more`."""
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """`; did you mean X?` for the end of a message, or nothing where no name is near."""
    by_lower = {name.lower(): name for name in sorted(known)}
    near = difflib.get_close_matches(word.lower()[:200], by_lower, n=1)
    return f"; did you mean {by_lower[near[0]]}?" if near else ""
