"""Reasons are stored and published, so they name files but not where those lie."""

import os
import re
from pathlib import Path


def without_folders(text: str, *folders: Path) -> str:
    """Only known folders are taken out, since the name of a node may look like a path: `/encoder/Add`."""
    spellings = {spell(folder) for folder in folders for spell in (os.path.abspath, os.path.realpath)}
    for folder in sorted(spellings, key=len, reverse=True):
        if Path(folder).name:
            pattern = rf"(?<![\w./\\-]){re.escape(folder)}(?:([/\\])|(?![\w-]))"
            text = re.sub(pattern, lambda found: "" if found[1] else ".", text)
    return text
