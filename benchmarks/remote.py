"""Scans of Hub models by range requests, against scans of their downloads.

Each model is read from the Hub, where the client counts; and from a mirror on loopback that redirects to
a second host as the Hub does, where the servers count. Requests include the listing and redirects.
"""

import os
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from benchmarks.corpus import HUB_FILES, hub_models
from onnxcov.census.records import Model
from onnxcov.census.scanning import Scan, ScanOptions, scan
from onnxcov.sources.catalogue import list_models
from onnxcov.sources.http import Client
from onnxcov.sources.listing import find_models
from onnxcov.sources.records import Access
from tests.sources.server import Server

MOST_SHARE, MOST_REQUESTS = 0.03, 8


def scanned(source: str, *, deep: bool = False) -> Scan:
    options = ScanOptions(access=Access(deep))
    result = scan(find_models([source], None, options.wants, options.access), options)
    if result.failed:
        raise SystemExit(f"{source}: {result.failed[0].reason}")
    return result


def counts(model: Model) -> Counter[tuple[str, int | None, int | None]]:
    nodes: Counter[tuple[str, int | None, int | None]] = Counter()
    for use, number, *_ in model.occurrences:
        nodes[use.op, use.opset, use.version] += number
    return nodes


def from_hub(source: str, *, deep: bool) -> tuple[Model, int, int]:
    """The model, and the requests and bytes that it took."""
    list_models(listing := Client(), [source])
    result = scanned(source, deep=deep)
    requests, received = result.traffic[0]
    return result.census.models[0], listing.requests + requests, listing.received + received


def from_mirror(source: str, path: Path) -> tuple[Model, int, int]:
    _, repository, name = source.split(":")
    with Server() as hub, Server() as hub.cdn, patch.dict(os.environ, HF_ENDPOINT=hub.url, HF_TOKEN=""):
        hub.publish(repository, {name: path.read_bytes()})
        model = scanned(source).census.models[0]
        return model, len(hub.requests + hub.cdn.requests), hub.sent + hub.cdn.sent


def main() -> None:
    print(f"{'':30}{'the Hub':>24}{'a redirecting mirror':>24}{'the Hub, --deep':>24}")
    print(f"{'model':23}{'MB':>7}" + f"{'requests':>10}{'bytes':>7}{'same':>7}" * 3)
    met = True
    for (name, (repository, file)), path in zip(HUB_FILES.items(), hub_models(), strict=True):
        source, size = f"hf:{repository}:{file}", path.stat().st_size
        local = scanned(str(path)).census.models[0]
        line = f"{name:23}{size / 1e6:7.1f}"
        runs = (from_hub(source, deep=False), from_mirror(source, path), from_hub(source, deep=True))
        for (model, requests, received), deep in zip(runs, (False, False, True), strict=True):
            same = model.occurrences == local.occurrences if deep else counts(model) == counts(local)
            met &= same and (deep or (requests <= MOST_REQUESTS and received < MOST_SHARE * size))
            line += f"{requests:10}{received / size:7.1%}{'yes' if same else 'NO':>7}"
        print(line, flush=True)
    print("same: in operators, versions and counts; with --deep, in every use")
    if not met:
        raise SystemExit(f"missed: the same census from under {MOST_SHARE:.0%} in {MOST_REQUESTS} requests")


if __name__ == "__main__":
    main()
