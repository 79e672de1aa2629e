"""Tables and profiles from text, and their entries as a profile writes them."""

from pathlib import Path
from textwrap import dedent

from onnxcov.profiles.loading import resolve_backend
from onnxcov.profiles.tables import Overrides
from onnxcov.profiles.tables.reading import parse_table
from onnxcov.profiles.writer import variant_data


def table(text, name=None, file="ops.md", keep_words=True, **overrides):
    """By default with restrictions as words, to show which words reached an operator."""
    return parse_table(
        Path(file), dedent(text).lstrip("\n"), name, Overrides(keep_words=keep_words, **overrides)
    )


def write(name, text):
    Path(name).write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    return name


def load(path, text, warnings=None):
    return resolve_backend(str(write(path, text)), ([] if warnings is None else warnings).append)


def entries(read):
    """Each operator's status where it has no limits, else its limits; several variants make a list."""
    found = {}
    for op, support in getattr(read, "profile", read).ops.items():
        variants = [variant_data(variant) for variant in support.variants]
        if variants in ([], [{}], [{"restricted": True}]):
            found[op] = support.status
        else:
            found[op] = variants[0] if len(variants) == 1 else variants
    return found


def says(lines, *words):
    return any(all(word in line for word in words) for line in lines)
