"""Fuzzes the reader of manifests, and the names that their entries give. No server is asked."""

import json
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import fields
from pathlib import PurePosixPath, PureWindowsPath

from fuzz.driver import Harness, main
from fuzz.mutation import Mutator, stretch
from fuzz.oracles import refusable
from fuzz.samples import ROOT, as_file, examples_in, excerpts, sample, strings_in, workbook_sample
from onnxcov.base.errors import ModelError, OnnxcovError
from onnxcov.base.parsing import is_remote
from onnxcov.base.yaml_files import inline_yaml
from onnxcov.sources.catalogue import _url_model
from onnxcov.sources.http import is_url
from onnxcov.sources.hub_addresses import parse_hub_source
from onnxcov.sources.manifest import Entry, Manifest, read_manifest

SHEET = f"""url,name,size,sha256,weight,group,test_data
https://example.com/a/m.onnx?id=1,a/b,1200,{"ab" * 32},"2,5",g,data.tar.gz
hf:acme/net@v1:*.onnx,,,,3,,
Total,,,,,,
"""
LIST = "# ours\n- models/a.onnx\nzoo:*resnet*  # all\nhttps://user:word@example.com:80/%41/b.onnx?sig=1#x\nhf://a/b@c/d\n"


def check(data: bytes) -> bool:
    """Whether it was read."""
    manifest = None
    with as_file(data) as path:
        with refusable(path):
            manifest = read_manifest(path)
        if not manifest:
            return False
        for name in (name for entry in manifest.entries for name in _names(entry)):
            for place in (PurePosixPath(name), PureWindowsPath(name)):
                assert place.parts and not place.anchor and ".." not in place.parts and "\0" not in name, name
        written = _data(manifest)
        (copy := path.with_name("written.yaml")).write_text(inline_yaml(written), "utf-8")
        # The slashes that keep a path's outer spaces can make it look like an address.
        with refusable(copy) if '"./' in json.dumps(written) else nullcontext():
            assert (again := _data(read_manifest(copy))) == written, (json.dumps(written), json.dumps(again))
    return True


def _names(entry: Entry) -> Iterator[str]:
    """Each path that the entry can take below the download folder."""
    source = entry.sources[0]
    if entry.name:
        yield entry.name
    if not is_remote(source):
        yield source
    elif is_url(source):
        with suppress(ModelError):
            model = _url_model(entry.sources)
            yield from (model.name, *model.above)
    elif source.lower().startswith("hf:"):
        with suppress(OnnxcovError):
            yield parse_hub_source(source).folder
    if entry.test_data:
        yield from _names(entry.test_data)


def _data(manifest: Manifest) -> dict[str, object]:
    models = [*map(_entry_data, manifest.entries)]
    return {"mirrors": [*manifest.mirrors], "unavailable": [*manifest.unavailable], "models": models}


def _entry_data(entry: Entry) -> dict[str, object]:
    data = {field.name: getattr(entry, field.name) for field in fields(entry) if field.name != "error"}
    data["source"] = [*map(_unstripped, data.pop("sources"))]
    data["name"] = _unstripped(entry.name)
    data["weight"] = None if entry.weight is None else f"{entry.weight:.17e}"  # 1.125 might be ambiguous
    data["test_data"] = entry.test_data and _entry_data(entry.test_data)
    return {key: value for key, value in data.items() if value not in (None, "")}


def _unstripped(path: str) -> str:
    """A folder's name may start or end in a space, which a bare value loses."""
    return path if path == path.strip() else f"./{path}/"


def seeds() -> Iterator[bytes]:
    yield from (sample(".csv", SHEET), workbook_sample(SHEET), sample(".txt", LIST))
    yield sample(".tsv", SHEET.replace(",", "\t"))
    for path in (ROOT / "zoo_manifest.yaml", *sorted(ROOT.glob("tests/fixtures/*/manifest.yaml"))):
        yield from (sample(".yaml", text) for text in excerpts(path.read_text("utf-8"), "^models:"))
    texts = strings_in("tests/sources/test_manifest.py", "tests/sources/test_secrets.py")
    for text in (*examples_in("manifests.md", "(?:yaml|csv)"), *texts):
        if "\n" in text or ":" in text:
            yield sample(".yaml" if ": " in text else ".csv" if "," in text or ";" in text else ".txt", text)


HARNESS = Harness(
    check,
    seeds,
    (
        *(f"onnxcov.sources.{name}" for name in ("manifest", "records", "hub_addresses", "catalogue")),
        *(
            f"onnxcov.base.{name}"
            for name in ("yaml_files", "sheets", "workbooks", "parsing", "privacy", "files")
        ),
    ),
    Mutator(
        seeds, "onnxcov/sources/manifest.py", "onnxcov/sources/hub_addresses.py", "onnxcov/base/[ps]*.py"
    ),
    stretch,
)

if __name__ == "__main__":
    main(HARNESS)
