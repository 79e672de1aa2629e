"""Reading a manifest: YAML, a spreadsheet or a plain list. Asks no server."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from onnxcov.base.errors import ModelError, OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.base.parsing import is_remote
from onnxcov.base.privacy import typed_without_secrets, without_secrets
from onnxcov.base.sheets import MANIFEST_COLUMNS, SHEET_SUFFIXES, Row, decimal_point_in, read_sheet
from onnxcov.base.yaml_files import Node, parse_yaml
from onnxcov.sources.http import is_url
from onnxcov.sources.local import YAML_SUFFIXES
from onnxcov.sources.records import safe_name

FORMAT_VERSION = 1
MAX_SOURCE_CHARACTERS = 16_000
MIRROR_FIELDS = ("hub", "path", "file", "stem")

_PACKAGE = Path(__file__).parent.parent
_MARKDOWN_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_SOURCE_KEYS = ("source", "url", "hf", "path")
_FILE_KEYS = (*_SOURCE_KEYS, "size", "sha256")
_MODEL_KEYS = (*_FILE_KEYS, "name", "group", "family", "weight", "test_data")
_OTHER_COLUMNS = {
    "size": ("bytes",),
    "sha256": ("checksum", "sha256sum"),
    "name": (),
    "group": (),
    "family": (),
    "weight": (),
    "test_data": (),
}


@dataclass(frozen=True, slots=True)
class Entry:
    sources: tuple[str, ...]
    """One source or relative path, or several URLs of the same file."""
    error: Callable[[str], OnnxcovError] = field(compare=False)
    """Makes an error that names the entry's place."""
    size: int | None = None
    sha256: str = ""
    name: str = ""
    group: str = ""
    family: str = ""
    weight: float | None = None
    test_data: "Entry | None" = None


@dataclass(frozen=True)
class Manifest:
    path: Path
    entries: tuple[Entry, ...]
    mirrors: tuple[str, ...] = ()
    """With these, a relative path names a file on the mirrors and not one beside the manifest."""
    unavailable: tuple[str, ...] = ()


def zoo_manifest_path() -> Path:
    """A wheel holds it in the package; a checkout, at its root."""
    packaged = _PACKAGE / "data" / "zoo_manifest.yaml"
    return packaged if packaged.exists() else _PACKAGE.parent / packaged.name


def read_manifest(path: Path) -> Manifest:
    read = _from_yaml if path.suffix.lower() in (*YAML_SUFFIXES, ".json") else _from_sheet
    manifest = read(path, _MARKDOWN_FENCE.sub("", read_text(path)))
    if not manifest.entries:
        raise OnnxcovError(f"{path}: the manifest lists no model")
    first: dict[object, Entry] = {}
    for given in manifest.entries:
        entry = replace(given, sources=tuple(map(without_secrets, given.sources)))
        if entry.name and first.setdefault(entry.name, entry).sources != entry.sources:
            raise entry.error(f"the name {entry.name} is taken by an earlier entry; choose another")
        if first.setdefault(entry.sources, entry) != entry:
            raise entry.error(f"{entry.sources[0]} is listed twice with different values; keep one")
    return manifest


def _from_yaml(path: Path, text: str) -> Manifest:
    root = parse_yaml(path, text)
    if not root.is_mapping:
        return Manifest(path, _yaml_entries(root.items()))
    for key, value in root.pairs():  # first, as a newer format may have keys that this one lacks
        if key.text("a key").lower() == "version" and value.whole("version") != FORMAT_VERSION:
            raise value.error(f"this onnxcov reads manifests of version {FORMAT_VERSION}; upgrade onnxcov")
    fields = root.fields(("version", "mirrors", "models", "unavailable"))
    lists = {key: value.items() for key, value in fields.items()}
    return Manifest(
        path,
        _yaml_entries(lists.get("models", ())),
        tuple(map(_mirror, lists.get("mirrors", ()))),
        tuple(node.text("a path") for node in lists.get("unavailable", ())),
    )


def _mirror(node: Node) -> str:
    template = node.text("a mirror")
    for name in re.findall(r"{([^{}]*)}", template):
        if name not in MIRROR_FIELDS:
            raise node.error(f"a mirror has no {{{name}}}; it may have {', '.join(MIRROR_FIELDS)}")
    if not template.startswith("{hub}/") and not is_url(template):
        raise node.error(
            f"the mirror {typed_without_secrets(template)} must start with http://, https:// or {{hub}}/"
        )
    return template if re.search("{(path|file|stem)}", template) else template.rstrip("/") + "/{path}"


def _yaml_entries(nodes: Sequence[Node]) -> tuple[Entry, ...]:
    weights = (node.fields(_MODEL_KEYS).get("weight") for node in nodes if node.is_mapping)
    point = decimal_point_in([weight.text("weight") for weight in weights if weight])
    return tuple(_yaml_entry(node, _MODEL_KEYS, point) for node in nodes)


def _yaml_entry(node: Node, keys: tuple[str, ...], decimal_point: bool = True) -> Entry:
    if not node.is_mapping:
        return Entry(_sources([node.text("a model")], node.error), node.error)
    fields = {key: value for key, value in node.fields(keys).items() if not value.is_empty}
    given = [key for key in _SOURCE_KEYS if key in fields]
    if len(given) != 1:
        raise node.error(f"an entry needs exactly one of {', '.join(_SOURCE_KEYS)}")
    where = fields[given[0]]
    texts = [item.text(given[0]) for item in where.items()]
    if given == ["hf"]:
        texts = [text if is_remote(text) else f"hf:{text}" for text in texts]
    if given == ["url"] and not all(map(is_remote, texts)):
        raise where.error("a url must start with http:// or https://")
    cells = {key: fields[key].text(key) for key in _OTHER_COLUMNS if key in fields and key != "test_data"}
    lines = {key: value.line for key, value in fields.items()}
    row = Row(node.path, node.line, cells, (), lambda _column: decimal_point, lines)
    archive = _yaml_entry(fields["test_data"], _FILE_KEYS) if "test_data" in fields else None
    return _entry(row, _sources(texts, where.error), archive)


def _from_sheet(path: Path, text: str) -> Manifest:
    rows = list(_rows(path, text))
    if len(rows) > 1 and _is_total(rows[-1]):
        rows.pop()
    return Manifest(path, tuple(map(_row_entry, rows)))


def _is_total(row: Row) -> bool:
    """A sheet's sum, whose label may stand in any column. A folder of that name is a source."""
    if source := row.text("source"):
        return bool(_TOTAL.fullmatch(source)) and not (row.path.parent / source).exists()
    return any(map(_TOTAL.fullmatch, (*row.cells.values(), *row.others)))


def _rows(path: Path, text: str) -> Iterable[Row]:
    with suppress(OnnxcovError):
        return read_sheet(path, text, MANIFEST_COLUMNS, {**_OTHER_COLUMNS, "name": ("model",)})
    columns = {
        "source": (*MANIFEST_COLUMNS["source"], "model", "models")
    }  # alone, a column called model is the source
    if path.suffix.lower() in set(SHEET_SUFFIXES) - {".txt"}:
        return read_sheet(path, text, columns, _OTHER_COLUMNS, needs_header=False)
    with suppress(OnnxcovError):
        return read_sheet(path, text, columns, _OTHER_COLUMNS)
    # A plain list has no cells: a comma or a semicolon is part of an address or a comment.
    lines = (re.split(r"(?:^|\s)#", line)[0].strip() for line in text.split("\n"))
    sources = (re.sub(r"^[-*] +", "", line) for line in lines)  # Markdown's bullets
    return [Row(path, number, {"source": source}) for number, source in enumerate(sources, 1) if source]


def _row_entry(row: Row) -> Entry:
    archive = Entry(_sources([text], row.error), row.error) if (text := row.text("test_data")) else None
    return _entry(row, _sources([row.text("source")], row.error), archive)


def _entry(row: Row, sources: tuple[str, ...], test_data: Entry | None) -> Entry:
    sha256 = row.text("sha256").lower().removeprefix("sha256:")
    if sha256 and not re.fullmatch("[0-9a-f]{64}", sha256):
        shown = without_secrets(row.text("sha256"))[:80]
        raise row.error(f"sha256 must be 64 hexadecimal digits, not {shown!r}", "sha256")
    try:
        name = row.text("name") and safe_name(without_secrets(row.text("name")))
    except ModelError as cause:
        raise row.error(f"{cause}; a name is a relative path", "name") from None
    size = row.whole("size") if row.text("size") else None
    weight = row.amount("weight") if row.text("weight") else None
    return Entry(
        sources, row.error, size, sha256, name, row.text("group"), row.text("family"), weight, test_data
    )


def _sources(texts: list[str], error: Callable[[str], OnnxcovError]) -> tuple[str, ...]:
    if not texts or not all(texts):
        raise error("the source is empty; give a URL, hf:OWNER/REPO, zoo:GLOB or a path")
    if max(map(len, texts)) > MAX_SOURCE_CHARACTERS:
        raise error(f"the source is longer than the limit of {MAX_SOURCE_CHARACTERS:,} characters")
    if len(texts) > 1 and not all(map(is_url, texts)):
        raise error("only URLs can be listed as mirrors of one file")
    if is_remote(texts[0]):
        return tuple(texts)
    _refuse_address(texts[0], error)
    try:
        path = safe_name(texts[0])
    except ModelError as cause:
        raise error(f"{cause}; a manifest's paths are relative, and lie in its folder") from None
    _refuse_address(path, error)  # without its dot, ./hf:owner would be looked for on the Hub
    return (path,)


def _refuse_address(path: str, error: Callable[[str], OnnxcovError]) -> None:
    shown = typed_without_secrets(path)
    if is_remote(path):
        raise error(f"the path {shown} reads as a remote source; write it as one, or rename the file")
    if shown != path and "/" in shown:
        raise error(f"{shown} looks like an address; start it with http:// or https://")
