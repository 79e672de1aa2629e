"""What `--backend B` means: a built-in name, a profile, a list of operators or a published table."""

import re
from functools import cache
from pathlib import Path

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.base.privacy import typed_without_secrets
from onnxcov.base.wording import did_you_mean
from onnxcov.profiles.lists import YAML_SUFFIXES, Warn, read_operator_list
from onnxcov.profiles.profile import Profile, Support
from onnxcov.profiles.reader import MAX_PROFILE_BYTES, parse_profile, read_builtin_profile
from onnxcov.profiles.sheet import is_profile_sheet, read_profile_sheet
from onnxcov.profiles.spans import Span, merged
from onnxcov.profiles.variant import Variant

PROFILES = Path(__file__).parent.parent / "data" / "profiles"
_PROFILE_START = re.compile(r"(?:\s|#.*+|---)*+(format|name|ops|operators):")
ONNXRUNTIME, EXECUTOR = "onnxruntime", "executor"


def builtin_names() -> list[str]:
    return [ONNXRUNTIME, EXECUTOR, *sorted(path.stem for path in PROFILES.glob("*.yaml"))]


def resolve_backend(backend: str, warn: Warn = lambda _warning: None) -> Profile:
    """A built-in name wins over a file of that name; `./NAME` is the file."""
    head, part = split_table_name(backend)
    if head.lower() in builtin_names():
        return _builtin(head.lower(), part)
    path = Path(head)
    if not head or not path.exists():
        hint = did_you_mean(head, builtin_names()) if not path.suffix else ""
        raise OnnxcovError(
            f"{typed_without_secrets(head) or repr(backend)}: no such file or built-in backend"
            f"{hint or '; `onnxcov backends list` shows the built-in ones'}"
        )
    return parse_backend(path, read_text(path, MAX_PROFILE_BYTES), part, warn)


def split_table_name(backend: str) -> tuple[str, str]:
    """`FILE#NAME` as its two parts, unless a file has that whole name."""
    head, mark, part = backend.rpartition("#")
    is_split = mark and (head.lower() in builtin_names() or not Path(backend).exists())
    return (head, part) if is_split else (backend, "")


def parse_backend(path: Path, text: str, part: str, warn: Warn) -> Profile:
    if not is_profile(path, text):
        return _table_or_list(path, text, part, warn)
    _refuse_part(str(path), part)
    return (read_profile_sheet if is_profile_sheet(text) else parse_profile)(path, text, warn)


def is_profile(path: Path, text: str) -> bool:
    """Whether the file is in one of our own forms, and so leaves nothing to infer."""
    return path.suffix.lower() in YAML_SUFFIXES or bool(_PROFILE_START.match(text)) or is_profile_sheet(text)


def _builtin(name: str, part: str) -> Profile:
    if name == ONNXRUNTIME:
        from onnxcov.profiles.onnxruntime import onnxruntime_profile

        return onnxruntime_profile(part)
    _refuse_part(name, part)
    return _executor_profile() if name == EXECUTOR else read_builtin_profile(PROFILES / f"{name}.yaml")


@cache
def _executor_profile() -> Profile:
    from onnxcov.executor.kernels import all_kernels, body_versions

    ops = {}
    for op in sorted({*all_kernels(), *body_versions()}):
        kernels = merged(Span(kernel.since, kernel.until) for kernel in all_kernels().get(op, ()))
        bodies = merged(Span(version, version) for version in body_versions().get(op, ()))
        variants = (Variant(versions=kernels), Variant(versions=bodies, through_body=True))
        ops[op] = Support(tuple(variant for variant in variants if variant.versions))
    return Profile("executor", ops, title="onnxcov's NumPy executor", source="its kernel registry")


def _table_or_list(path: Path, text: str, part: str, warn: Warn) -> Profile:
    from onnxcov.profiles.tables import NoTableError, parse_table

    try:
        reading = parse_table(path, text, part or None)
    except NoTableError:
        _refuse_part(str(path), part)
        return read_operator_list(path, text, warn)
    for warning in reading.warnings:
        warn(warning)
    return reading.profile


def _refuse_part(name: str, part: str) -> None:
    if part:
        raise OnnxcovError(f"{name} holds one backend; leave out #{part}")
