"""Globs, addresses, endings, shares, sizes and dimensions as people type them."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from fractions import Fraction

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
"""Not in `workbooks`, which is too slow to import at start-up."""


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern fits the whole name, its file name or a folder it starts with. `*` crosses `/`."""
    file_name = name.rpartition("/")[2]
    return any(
        name == pattern
        or fnmatchcase(name, pattern)
        or fnmatchcase(file_name, pattern)
        or name.startswith(pattern.rstrip("/") + "/")
        for pattern in patterns
    )


def is_remote(source: str) -> bool:
    return bool(re.match(r"zoo:|hf:|[a-z][a-z0-9+]+://", source, re.IGNORECASE))


_ONE_GROUP = re.compile(r"\+?([1-9]\d{0,2})[.,](\d{3})")


def ambiguity(number: str) -> str:
    """Why `1.200` or `1,200` cannot be read without knowing its decimal mark. Empty for any other text."""
    found = _ONE_GROUP.fullmatch(number.strip())
    return f"{found[0]} is ambiguous; write {found[1]}{found[2]} or {found[1]}.{found[2]}0" if found else ""


def parse_share(text: str) -> Fraction:
    """`90%` or `90` as an exact fraction of one."""
    number = text.strip().removesuffix("%").strip().replace(",", ".")
    if not re.fullmatch(r"\d{0,3}\.?\d{1,9}", number) or Fraction(number) > 100:
        raise ValueError(f"{text!r} is not a share from 0% to 100%; write it as 90% or 90")
    if "%" not in text and 0 < Fraction(number) <= 1:
        raise ValueError(f"{text} is ambiguous; write {float(number) * 100:g}% or {text}%")
    return Fraction(number) / 100


def parse_size(text: str) -> int:
    """`500MB`, `2G` or `1GiB` in bytes."""
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?", text.strip().lower())
    if not found:
        raise ValueError(f"{text!r} is not a size; write it as 500MB or 2GB")
    number, prefix, binary = found.groups()
    if doubt := ambiguity(number):
        raise ValueError(doubt)
    if not prefix and Fraction(number).denominator > 1:
        raise ValueError(f"{text!r} is not a whole number of bytes; write it as 500MB or 2GB")
    return int(Fraction(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))


def parse_dims(text: str) -> dict[str, int]:
    """`batch=1`, or several with commas between."""
    dims = {}
    for part in re.split(r"(?<=\d)\s*,", text):
        found = re.fullmatch(r"\s*(\S.*?)\s*=\s*(\d{1,9})\s*", part)
        if not found:
            raise ValueError(f"{text!r} is not NAME=N; write it as batch=1")
        dims[found[1]] = int(found[2])
    return dims
