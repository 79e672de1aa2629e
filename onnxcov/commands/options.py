"""Options that mean the same in every verb, and the parsers of their values."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated

from onnxcov.base.files import followed, why_unwritable
from onnxcov.base.parsing import ambiguity, parse_dims, parse_size
from onnxcov.census.counting import FoldMode
from onnxcov.commands.request import ARGUMENT, Option

MOST_SECONDS = 1_000_000
LEAST_MEMORY, MOST_MEMORY = 10**7, 10**18


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"\s*\d{1,18}\s*", text) or not least <= int(text) <= most:
            raise ValueError(f"{text!r} is not a whole number from {least} to {most}")
        return int(text)

    return parse


def seconds(text: str) -> float:
    if doubt := ambiguity(text):
        raise ValueError(doubt)
    if not re.fullmatch(r"\s*\d*\.?\d+(e-?\d)?\s*", text) or not 0 < float(text) <= MOST_SECONDS:
        raise ValueError(f"{text!r} is not a number of seconds above 0 and up to {MOST_SECONDS}")
    return float(text)


def memory(text: str) -> int:
    if (size := parse_size(text)) < LEAST_MEMORY:
        raise ValueError(f"{text!r} is too little to run a model in; write it as 500MB or 2GB")
    return min(size, MOST_MEMORY)


def named(text: str) -> str:
    if not text:  # an unset shell variable, as a rule
        raise ValueError("the name is empty")
    return text


def file(text: str) -> Path:
    if Path(named(text)).is_dir():
        raise ValueError(f"{text} is a folder; name a file")
    return Path(text)


def folder(text: str) -> Path:
    if Path(named(text)).is_file():
        raise ValueError(f"{text} is a file; name a folder")
    return Path(text)


def existing(parse: Callable[[str], Path]) -> Callable[[str], Path]:
    def parse_existing(text: str) -> Path:
        if not (path := parse(text)).exists():
            raise ValueError(f"{text} does not exist")
        return path

    return parse_existing


def new_file(text: str) -> Path:
    """Checked before the work, so that none of it is lost. A file is replaced, so its folder counts."""
    path = file(text)
    is_stream = text == "-" or path.is_char_device() or path.is_fifo()
    if not is_stream and (cause := why_unwritable(followed(path).parent)):
        raise ValueError(f"cannot write {path}: {cause}")
    return path


def new_folder(text: str) -> Path:
    if cause := why_unwritable(path := folder(text)):
        raise ValueError(f"cannot write {path}: {cause}")
    return path


def _input_data(text: str) -> Path:
    import zipfile

    path = existing(Path)(text)
    if path.is_dir() and not any(path.glob("input_*.pb")):
        inner = min(path.glob("test_data_set_*"), default="a folder that has some")
        raise ValueError(f"{path} has no input_N.pb files; name {inner}")
    if not path.is_dir() and not (path.is_file() and zipfile.is_zipfile(path)):
        raise ValueError(f"{path} is not an .npz; save the arrays with numpy.savez, by input name")
    return path


def backend_names() -> list[str]:
    from onnxcov.profiles.loading import builtin_names

    return builtin_names()


def operator_names() -> list[str]:
    from onnxcov.operators.resolver import KNOWN

    return sorted(KNOWN)


def timeout_for(what: str) -> Option:
    return Option(f"The limit for {what}.", "SECONDS", seconds)


def memory_for(what: str) -> Option:
    return Option(f"The limit for {what}.", "SIZE", memory, shown_default="half of all memory")


Jobs = Annotated[int | None, Option("How many to work on at once.", "N", whole_number(1, 256), "-j --jobs")]
Dims = Annotated[
    Mapping[str, int],
    Option("Fix a free dimension, by its name or as INPUT:AXIS.", "NAME=N", parse_dims, "--dim"),
]
Inputs = Annotated[Path | None, Option("A test_data_set folder or an .npz.", "PATH", _input_data, reads=True)]
SeedWeights = Annotated[
    bool, Option("Give seeded weights to models that lack theirs, and to remote ones, with no download.")
]
OutputFolder = Annotated[Path, Option("The folder to write to.", "DIR", new_folder, "-o --output")]
Fold = Annotated[
    FoldMode | None,
    Option(
        "Leave out what can be computed before run time; with static, once input sizes are fixed.",
        "[static]",
        bare="constant",
    ),
]
Lower = Annotated[bool, Option("Fold, and rewrite operators in terms of others.")]
Strict = Annotated[bool, Option("Take what has a restriction in words as unsupported.")]

Sources = Annotated[tuple[str, ...], Option(metavar="SOURCE...", flags=ARGUMENT, reads=True)]
Manifest = Annotated[
    Path | None,
    Option("A list of models: all of them, or those that zoo:GLOB picks from it.", "FILE", file, reads=True),
]
ServerTimeout = Annotated[float, timeout_for("a server's silence, after which it is asked again")]

_BACKEND = (
    "A built-in backend, a profile, a list of operators or a published table (FILE#NAME picks one in it)."
)
BACKEND = Option(_BACKEND, "B", flags="-b --backend", reads=True, names=backend_names)
Backends = Annotated[
    tuple[str, ...],
    Option(f"{_BACKEND} Repeat it to compare.", "B", flags="-b --backend", reads=True, names=backend_names),
]

PerUse = Annotated[
    int,
    Option("The most cases for one version, type and set of attributes.", "N", whole_number(1, 1_000_000)),
]
CaseSize = Annotated[int, Option("Shrink cases that are larger.", "SIZE", parse_size, shown_default="256kB")]


Device = Annotated[str, Option("For OpenVINO and onnx.backend modules.", "NAME", needs="on")]
ShowOutput = Annotated[bool, Option("Let what the runtimes print through to standard error.", needs="on")]
