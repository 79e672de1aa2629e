"""`ops`: the catalogue of operators, or one in full."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from onnxcov.base.errors import OnnxcovError, UsageError
from onnxcov.base.optional import is_installed
from onnxcov.census.loading import DEFAULT_CENSUS
from onnxcov.census.records import Census
from onnxcov.commands.backends import load_backend, load_backends
from onnxcov.commands.corpus import Corpus
from onnxcov.commands.options import Backends, whole_number
from onnxcov.commands.request import ARGUMENT, Console, Option
from onnxcov.operators.names import split_operator
from onnxcov.operators.resolver import require
from onnxcov.profiles.profile import Profile

if TYPE_CHECKING:
    from onnxcov.operators.catalogue import Version


@dataclass(frozen=True, kw_only=True)
class OpsRequest(Corpus):
    name: Annotated[str | None, Option(metavar="[OP]", flags=ARGUMENT)] = None
    opset: Annotated[
        int | None, Option("Only what is in force at this opset.", "N", whole_number(1, 999))
    ] = None
    backends: Backends = ()


@dataclass(frozen=True)
class Entry:
    """One operator, with the versions to show, oldest first."""

    op: str
    versions: tuple["Version", ...]


@dataclass(frozen=True)
class OpsResult:
    entries: Sequence[Entry]
    profiles: Sequence[Profile]
    in_full: bool = False
    census: Census | None = None


def ops(request: OpsRequest, console: Console) -> OpsResult:
    from onnxcov.operators.schemas import all_schemas

    profiles, opset = load_backends(request.backends, console), request.opset
    if request.name is None:
        if request.names_models:
            raise UsageError("a census is shown for one operator; name it, or run `onnxcov hist`")
        names = [op for op in all_schemas() if opset is None or not split_operator(op)[0]]
        return OpsResult([entry for op in names if (entry := _entry(op, opset)).versions], profiles)
    census = request.load(console) if request.names_models or Path(DEFAULT_CENSUS).exists() else None
    profiles = profiles or _builtin_profiles(console)
    used = {found.use.op for model in census.models for found in model.occurrences} if census else ()
    listed = (op for profile in profiles for op in profile.ops if split_operator(op)[0])
    op = require(request.name, frozenset((*used, *listed)))
    entry = _entry(op, opset)
    if op in all_schemas() and not entry.versions:
        raise OnnxcovError(
            f"{op} does not exist at opset {opset}; it starts at {all_schemas()[op][0].since_version}"
        )
    return OpsResult([entry], profiles, True, census)


def _entry(op: str, opset: int | None) -> Entry:
    from onnxcov.operators.catalogue import newest_opset, versions_of

    versions = versions_of(op)
    if versions and opset and opset > (newest := newest_opset(split_operator(op)[0])):
        raise OnnxcovError(f"--opset {opset}: the installed onnx has opsets 1 to {newest}")
    return Entry(op, tuple(version for version in versions if opset is None or version.in_force(opset)))


def _builtin_profiles(console: Console) -> tuple[Profile, ...]:
    from onnxcov.profiles.loading import ONNXRUNTIME, builtin_names

    names = (name for name in builtin_names() if name != ONNXRUNTIME or is_installed(name))
    return tuple(load_backend(name, console) for name in names)
