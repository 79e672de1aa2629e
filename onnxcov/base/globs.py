"""The one meaning of a GLOB on the command line."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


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
