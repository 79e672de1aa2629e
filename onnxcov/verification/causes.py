"""The findings of all models by cause, each with a folder that one command runs again."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from onnxcov.base.privacy import public_path
from onnxcov.base.wording import printable, some_of
from onnxcov.runtimes.targets import Target
from onnxcov.testcases.folders import Files, clear_folders, files_in, free_names, write_folders
from onnxcov.verification.records import Finding, Outcome

FAILURE_FILE, TRACEBACK_FILE = "failure.txt", "traceback.txt"


@dataclass(frozen=True)
class Cause:
    finding: Finding
    """The smallest of its kind."""
    origin: str
    """The model that it was cut from."""
    models: Sequence[str]
    unblocks: Sequence[str]
    """The models in which no other cause was found."""
    folder: str = ""
    command: str = ""


def causes_of(outcomes: Mapping[str, Outcome]) -> list[Cause]:
    """Those that unblock the most models first."""
    found = defaultdict(list)
    for name, outcome in sorted(outcomes.items()):
        for finding in outcome.findings:
            found[finding.cause].append((name, finding))
    causes = []
    for members in found.values():
        origin, finding = min(members, key=lambda pair: evidence_bytes(pair[1].folder))
        models = list(dict.fromkeys(name for name, _ in members))
        alone = [name for name in models if len({each.cause for each in outcomes[name].findings}) == 1]
        causes.append(Cause(finding, origin, models, alone))
    return sorted(causes, key=lambda cause: (-len(cause.unblocks), -len(cause.models), cause.finding.cause))


def keep_causes(root: Path, causes: Sequence[Cause], target: Target, options: str) -> list[Cause]:
    """Each with its folder. They replace the last run's. `options` are added to the command."""
    home = root / target.name
    clear_folders(home)
    names = ["-".join([each.finding.status, *each.finding.ops[:3]]) for each in causes]
    safe = ["".join(c if c.isalnum() or c in "-." else "_" for c in name)[:80] for name in names]
    kept, folders = [], {}
    for cause, name in zip(causes, free_names(home, safe), strict=True):
        folder = public_path(home / name, keep=3)
        command = target.rerun(folder) + options if cause.finding.folder else ""
        kept.append(replace(cause, folder=folder, command=command))
        folders[name] = _files(kept[-1], target)
    write_folders(home, folders)
    return kept


def _files(cause: Cause, target: Target) -> Files:
    finding = cause.finding
    lines = [
        f"{finding.status} on {target.name}: {finding.title}",
        finding.reason,
        f"Cut from {cause.origin}, at {finding.node}" if finding.node else f"All of {cause.origin}",
        f"Found in {some_of(cause.models)}",
        *([f"Run it again: {cause.command}"] if cause.command else []),
    ]
    texts = {FAILURE_FILE: lines, TRACEBACK_FILE: finding.details.splitlines()}
    files = {
        name: "".join(f"{printable(line)}\n" for line in text).encode()
        for name, text in texts.items()
        if text
    }
    return {**(files_in(finding.folder) if finding.folder else {}), **files}


def evidence_bytes(folder: Path | None) -> float:
    """Infinite where there is none, or no more, as a smaller subgraph has shown the same cause."""
    if not folder or not folder.exists():
        return math.inf
    return sum(path.stat().st_size for path in files_in(folder).values())
