"""A folder for each failure, which one command runs again."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from onnxcov.base.privacy import public_path, public_text
from onnxcov.base.wording import printable
from onnxcov.conformance.measuring import Measurement
from onnxcov.conformance.records import FAULTS
from onnxcov.runtimes.targets import Target
from onnxcov.testcases.folders import Files, clear_folders, files_in, free_names, write_folders
from onnxcov.testcases.records import Case

ACTUAL = "actual"
ACCOUNT = "failure.txt"


def keep_failures(
    root: Path | None, cases: Sequence[Case], measured: Measurement, options: str
) -> dict[int, str]:
    """The folder of each failed, crashed or hung case, by its number.

    They replace the last run's. With no `root`, the cases' own folders serve.
    """
    numbers = [number for number, mark in enumerate(measured.marks) if mark.status in FAULTS]
    if not root:
        return {number: public_path(cases[number].folder) for number in numbers}
    home = root / measured.target.name
    names = [cases[number].folder.resolve().name for number in numbers]
    clear_folders(home)
    folders, kept = {}, {}
    for number, name in zip(numbers, free_names(home, names), strict=True):
        kept[number] = public_path(home / name, keep=3)
        folders[name] = _files(cases[number], measured, number, rerun(measured.target, kept[number], options))
    write_folders(home, folders)
    return kept


def rerun(target: Target, folder: str, options: str = "") -> str:
    words = ["onnxcov", "conform", "--on", target.shown or "RUNTIME", "--cases", folder]
    return shlex.join(words + ["--device", target.device] * (target.device != "CPU")) + options


def _files(case: Case, measured: Measurement, number: int, command: str) -> Files:
    status, reason, _, _, wrong = measured.marks[number]
    lines = [
        f"{status} on {measured.target.name} {measured.version}".rstrip(),
        reason,
        f"Expected values: {case.expected}{f' ({public_text(case.note)})' if case.note else ''}",
        *([f"Cut from {public_text(case.origin)}"] if case.origin else []),
        f"Run it again: {command}",
    ]
    own = {name: path for name, path in files_in(case.folder).items() if not name.startswith(f"{ACTUAL}/")}
    actual = {f"{ACTUAL}/{name}": path for name, path in files_in(wrong).items()} if wrong else {}
    return {**own, **actual, ACCOUNT: "".join(f"{printable(line)}\n" for line in lines).encode()}
