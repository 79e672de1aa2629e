"""Telling sources apart by their spelling, without importing what remote ones need."""

import re
from pathlib import Path

YAML_SUFFIXES = (".yaml", ".yml")
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".list")


def is_remote(source: str) -> bool:
    return bool(re.match(r"zoo:|hf:|[a-z][a-z0-9+]+://", source, re.IGNORECASE))


def without_secrets(source: str) -> str:
    """For text that may be published: an address loses its password, and its query, which may sign it."""
    found = re.match(r"(https?://)(?:[^/?#]*@)?([^?#]*)", source, re.IGNORECASE)
    return found[1] + found[2] if found else source


def is_manifest(source: str) -> bool:
    named = source.lower().endswith(YAML_SUFFIXES + SHEET_SUFFIXES) and ".onnx." not in Path(source).name
    return named and not is_remote(source) and not Path(source).is_dir()
