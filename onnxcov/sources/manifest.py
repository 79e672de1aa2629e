"""Reading a manifest: YAML, a spreadsheet's CSV or a plain list. Asks no server."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from onnxcov.base.errors import ModelError, OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.base.parsing import is_remote
from onnxcov.base.privacy import typed_without_secrets, without_secrets
from onnxcov.base.sheets import MANIFEST_COLUMNS, Row, decimal_point_in, read_sheet
from onnxcov.base.yaml_files import Node, read_yaml
from onnxcov.sources.http import is_url
from onnxcov.sources.local import YAML_SUFFIXES
from onnxcov.sources.records import safe_name

FORMAT_VERSION = 1
MIRROR_FIELDS = ("hub", "path", "file", "stem")

_PACKAGE = Path(__file__).parent.parent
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
    error: Callable[[str], OnnxcovError]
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
    manifest = _from_yaml(path) if path.suffix.lower() in (*YAML_SUFFIXES, ".json") else _from_sheet(path)
    if not manifest.entries:
        raise OnnxcovError(f"{path}: the manifest lists no model")
    first: dict[object, Entry] = {}
    for given in manifest.entries:
        entry = replace(given, sources=tuple(map(without_secrets, given.sources)))
        if entry.name and first.setdefault(entry.name, entry).sources != entry.sources:
            raise entry.error(f"the name {entry.name} is taken by an earlier entry; choose another")
        earlier = first.setdefault(entry.sources, entry)
        if earlier is not entry and replace(earlier, error=entry.error) != entry:
            raise entry.error(f"{entry.sources[0]} is listed twice with different values; keep one")
    return manifest


def _from_yaml(path: Path) -> Manifest:
    root = read_yaml(path)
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
    for field in re.findall(r"{(.*?)}", template):
        if field not in MIRROR_FIELDS:
            raise node.error(f"a mirror has no {{{field}}}; it may have {', '.join(MIRROR_FIELDS)}")
    if not template.startswith("{hub}/") and not is_url(template):
        raise node.error(
            f"the mirror {typed_without_secrets(template)} must start with http://, https:// or {{hub}}/"
        )
    return template if re.search("{(path|file|stem)}", template) else template.rstrip("/") + "/{path}"


def _yaml_entries(nodes: Sequence[Node]) -> tuple[Entry, ...]:
    point = decimal_point_in([_text(node.fields(_MODEL_KEYS), "weight") for node in nodes if node.is_mapping])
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
        texts = ["hf:" + text.removeprefix("hf:") for text in texts]
    if given == ["url"] and not all(map(is_remote, texts)):
        raise where.error("a url must start with http:// or https://")
    return Entry(
        _sources(texts, where.error),
        node.error,
        fields["size"].whole("size") if "size" in fields else None,
        _sha256(_text(fields, "sha256"), fields.get("sha256", node).error),
        _name(_text(fields, "name"), fields.get("name", node).error),
        _text(fields, "group"),
        _text(fields, "family"),
        _weight(fields["weight"], decimal_point) if "weight" in fields else None,
        _yaml_entry(fields["test_data"], _FILE_KEYS) if "test_data" in fields else None,
    )


def _text(fields: Mapping[str, Node], key: str) -> str:
    return fields[key].text(key) if key in fields else ""


def _weight(node: Node, decimal_point: bool) -> float:
    cells = {"weight": node.text("weight")}
    return Row(node.path, node.line, cells, has_decimal_point=lambda _column: decimal_point).amount("weight")


def _from_sheet(path: Path) -> Manifest:
    return Manifest(path, tuple(map(_row_entry, _rows(path, read_text(path)))))


def _rows(path: Path, text: str) -> Iterable[Row]:
    with suppress(OnnxcovError):
        return read_sheet(path, text, MANIFEST_COLUMNS, {**_OTHER_COLUMNS, "name": ("model",)})
    columns = {
        "source": (*MANIFEST_COLUMNS["source"], "model", "models")
    }  # alone, a column called model is the source
    if path.suffix.lower() in (".csv", ".tsv"):
        return read_sheet(path, text, columns, _OTHER_COLUMNS, needs_header=False)
    with suppress(OnnxcovError):
        return read_sheet(path, text, columns, _OTHER_COLUMNS)
    # A plain list has no cells: a comma or a semicolon is part of an address or a comment.
    lines = (re.split(r"(?:^|\s)#", line)[0].strip() for line in text.split("\n"))
    return [Row(path, number, {"source": line}) for number, line in enumerate(lines, 1) if line]


def _row_entry(row: Row) -> Entry:
    return Entry(
        _sources([row.text("source")], row.error),
        row.error,
        row.whole("size") if row.text("size") else None,
        _sha256(row.text("sha256"), row.error),
        _name(row.text("name"), row.error),
        row.text("group"),
        row.text("family"),
        row.amount("weight") if row.text("weight") else None,
        Entry(_sources([archive], row.error), row.error) if (archive := row.text("test_data")) else None,
    )


def _sources(texts: list[str], error: Callable[[str], OnnxcovError]) -> tuple[str, ...]:
    if not texts or not all(texts):
        raise error("the source is empty; give a URL, hf:OWNER/REPO, zoo:GLOB or a path")
    if len(texts) > 1 and not all(map(is_url, texts)):
        raise error("only URLs can be listed as mirrors of one file")
    if is_remote(texts[0]):
        return tuple(texts)
    if (shown := typed_without_secrets(texts[0])) != texts[0] and "/" in shown:
        raise error(f"{shown} looks like an address; start it with http:// or https://")
    try:
        return (safe_name(texts[0]),)
    except ModelError as cause:
        raise error(f"{cause}; a manifest's paths are relative, and lie in its folder") from None


def _sha256(text: str, error: Callable[[str], OnnxcovError]) -> str:
    digest = text.lower().removeprefix("sha256:")
    if digest and not re.fullmatch("[0-9a-f]{64}", digest):
        raise error(f"sha256 must be 64 hexadecimal digits, not {without_secrets(text)[:80]!r}")
    return digest


def _name(text: str, error: Callable[[str], OnnxcovError]) -> str:
    try:
        return text and safe_name(without_secrets(text))
    except ModelError as cause:
        raise error(f"{cause}; a name is a relative path") from None
