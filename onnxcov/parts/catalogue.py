"""All the parts, by name, and the values that `--attr` gives their options."""

import re
from collections.abc import Sequence
from typing import Any

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.wording import did_you_mean
from onnxcov.operators.resolver import lookup
from onnxcov.parts import detectors, images, maths, suppression
from onnxcov.parts.definition import Part

PARTS = {part.name: part for module in (images, suppression, detectors, maths) for part in module.PARTS}


def _folded(name: str) -> str:
    return re.sub(r"[-_]", "", name.strip().lower())


def find_part(text: str) -> Part | None:
    """Letter case, `-` and `_` do not matter, but `AffineGrid` is the operator."""
    if text.lower() not in PARTS and lookup(text):
        return None
    return next((part for name, part in PARTS.items() if _folded(name) == _folded(text)), None)


def option_values(parts: Sequence[Part], texts: Sequence[str]) -> dict[str, dict[str, Any]]:
    """By part and option. `PART.NAME=VALUE` is for one part, and comes before `NAME=VALUE`, for all."""
    given: dict[tuple[str, str], str] = {}
    for text in texts:
        key, equals, value = (each.strip() for each in text.partition("="))
        owner, _, name = key.lower().rpartition(".")
        if not equals or not name:
            raise OnnxcovError(f"--attr {text}: write it as NAME=VALUE, such as iou_threshold=0.5")
        if given.setdefault((_folded(owner), name.replace("-", "_")), value) != value:
            raise OnnxcovError(f"--attr {key} is given twice; keep one")
    values: dict[str, dict[str, Any]] = {part.name: {} for part in parts}
    for (owner, name), value in sorted(given.items()):
        owners = [part for part in parts if owner in ("", _folded(part.name))]
        if not owners:
            raise OnnxcovError(f"--attr {name} is for a part that is not among those named")
        found = [(part, option) for part in owners for option in part.options if option.name == name]
        if not found:
            fix = did_you_mean(name, [option.name for part in owners for option in part.options])
            fix = fix or f"; `onnxcov component --list {owners[0].name}` shows its options"
            raise OnnxcovError(f"{' and '.join(part.name for part in owners)}: no option {name}{fix}")
        for part, option in found:
            try:
                values[part.name][name] = option.parse(value)
            except ValueError as error:
                raise OnnxcovError(f"{name} of {part.name} takes {error}, not {value!r}") from None
    return values
