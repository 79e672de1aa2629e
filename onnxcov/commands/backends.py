"""`backends list`, `show` and `import`, and what `--backend` means in every verb."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.base.wording import counted
from onnxcov.commands.options import backend_names, whole_number
from onnxcov.commands.request import ARGUMENT, Console, Option, Request
from onnxcov.profiles.profile import Profile, Status

if TYPE_CHECKING:
    from onnxcov.profiles.tables import ImportedProfile, Overrides

MOST_WARNINGS = 10
_ROLES = ("operator", "domain", "status", "versions", "types", "restriction", "ignore")
_STATUS_OF_WORD: Mapping[str, Status] = {"yes": "full", "partial": "partial", "no": "no"}


def load_backend(backend: str, console: Console) -> Profile:
    from onnxcov.profiles.loading import resolve_backend

    warnings: list[str] = []
    profile = resolve_backend(backend, warnings.append)
    for warning in warnings[:MOST_WARNINGS]:
        console.warn(warning)
    if len(warnings) > MOST_WARNINGS:
        console.warn(f"{backend}: {counted(len(warnings) - MOST_WARNINGS, 'more warning')} like these")
    return profile


def load_backends(backends: tuple[str, ...], console: Console) -> tuple[Profile, ...]:
    """Each once. Profiles that share a name go by what was typed, so that they differ in results."""
    profiles = {backend: load_backend(backend, console) for backend in dict.fromkeys(backends)}
    names = Counter(profile.name for profile in profiles.values())
    return tuple(
        profile if names[profile.name] == 1 else replace(profile, name=_distinct_name(backend, backends))
        for backend, profile in profiles.items()
    )


def _distinct_name(backend: str, backends: tuple[str, ...]) -> str:
    """Of an absolute path, only as much of the end as no other has."""
    parts = Path(backend).parts
    others = [Path(other).parts for other in backends if other != backend]
    for count in range(1, len(parts)) if Path(backend).is_absolute() else ():
        if count == len(parts) - 1 or all(other[-count:] != parts[-count:] for other in others):
            return "/".join(parts[-count:])
    return backend


def status_counts(profile: Profile) -> Counter[Status]:
    return Counter(support.status for support in profile.ops.values())


def supported_count(profile: Profile) -> int:
    return sum(bool(support.variants) for support in profile.ops.values())


def list_backends(_request: Request, _console: Console) -> list[Profile]:
    """One without operators is made from an installed program when it is used."""
    from onnxcov.profiles.loading import EXECUTOR, ONNXRUNTIME, builtin_names, resolve_backend

    live = {ONNXRUNTIME: "the installed ONNX Runtime, per provider", EXECUTOR: "onnxcov's NumPy executor"}
    return [
        Profile(name, {}, live[name], "its kernel registry", "live")
        if name in live
        else resolve_backend(name)
        for name in builtin_names()
    ]


class ShowRequest(Request):
    backend: Annotated[str, Option(metavar="B", flags=ARGUMENT, reads=True, names=backend_names)]


def show_backend(request: ShowRequest, console: Console) -> Profile:
    return load_backend(request.backend, console)


def _column(text: str) -> dict[str, str]:
    """A heading alone names the column that gives the status."""
    role, _, heading = text.partition("=") if "=" in text else ("status", "", text)
    if role.strip().lower() not in _ROLES or not heading.strip():
        raise ValueError(f"write {text!r} as ROLE=HEADING, with a role among {', '.join(_ROLES)}")
    return {heading.strip(): role.strip().lower()}


def _mark(text: str) -> dict[str, Status]:
    mark, equals, word = text.lower().rpartition("=")
    if not equals or word.strip() not in _STATUS_OF_WORD:
        raise ValueError("write it as MARK=yes, MARK=partial or MARK=no")
    return {mark.strip(): _STATUS_OF_WORD[word.strip()]}


class ImportRequest(Request):
    file: Annotated[str, Option(metavar="TABLE", flags=ARGUMENT, reads=True)]
    table: Annotated[
        str | None, Option("Which of several tables to read; the same as TABLE#NAME.", "NAME")
    ] = None
    columns: Annotated[
        Mapping[str, str],
        Option(
            f"Give a column, by heading or number, its role: {', '.join(_ROLES)}.",
            "ROLE=HEADING",
            _column,
            "--column",
        ),
    ] = field(default_factory=dict)
    marks: Annotated[
        Mapping[str, Status], Option("What a mark means.", "MARK=yes|partial|no", _mark, "--mark")
    ] = field(default_factory=dict)
    versions: Annotated[
        Literal["schema", "opset", "since"] | None,
        Option(
            "What numbers mean: versions of the operator's schema (11+ is version 11 alone), opsets of the "
            "model, or the opset since which it is supported."
        ),
    ] = None
    min_opset: Annotated[
        int | None, Option("The lowest opset that it loads; 0 for no bound.", "N", whole_number(0, 999))
    ] = None
    max_opset: Annotated[
        int | None, Option("The highest opset that it loads; 0 for no bound.", "N", whole_number(0, 999))
    ] = None
    name: Annotated[
        str | None, Option("The backend's name in results.", "NAME", shown_default="that of TABLE")
    ] = None
    keep_words: Annotated[bool, Option("Carry all restrictions as words, and read none as a limit.")] = False
    falls_back: Annotated[bool, Option("What the backend lacks runs on the CPU.")] = False


def import_table(request: ImportRequest, _console: Console) -> "ImportedProfile":
    from onnxcov.profiles.tables import Overrides

    stated = {
        name: getattr(request, name)
        for name in ("columns", "marks", "versions", "min_opset", "max_opset", "keep_words")
    }
    reading = _read(request.file, request.table, Overrides(**stated))
    name, falls_back = request.name or reading.profile.name, request.falls_back or reading.profile.falls_back
    return replace(reading, profile=replace(reading.profile, name=name, falls_back=falls_back))


def _read(file: str, table: str | None, overrides: "Overrides") -> "ImportedProfile":
    from onnxcov.profiles.loading import is_profile, parse_backend, split_table_name
    from onnxcov.profiles.tables import ImportedProfile, NoTableError, Overrides, parse_table

    file, table = (file, table) if table else split_table_name(file)
    path = Path(file)
    text = read_text(path)
    only_opsets = Overrides(
        min_opset=overrides.min_opset, max_opset=overrides.max_opset, keep_words=overrides.keep_words
    )
    if not is_profile(path, text):
        try:
            return parse_table(path, text, table, overrides)
        except NoTableError:
            if table or overrides != only_opsets:
                raise
    elif overrides != only_opsets:
        raise OnnxcovError(f"{path}: is a profile already, with nothing to infer; edit it instead")
    warnings: list[str] = []
    profile = parse_backend(path, text, table, warnings.append)
    opsets = {**profile.opsets, **overrides.opsets(*profile.opsets.get("", (None, None)))}
    form = "a profile" if is_profile(path, text) else "a bare list of operators"
    profile = replace(profile, source=profile.source or path.name, opsets=opsets)
    return ImportedProfile(profile, (f"format: {form}",), tuple(warnings))
