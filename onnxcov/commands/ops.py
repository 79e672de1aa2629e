"""`ops`: the catalogue of operators, or one in full."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from onnxcov.base.errors import OnnxcovError, UsageError
from onnxcov.base.optional import is_installed
from onnxcov.census.loading import DEFAULT_CENSUS
from onnxcov.census.records import Census, Use
from onnxcov.commands.backends import load_backend, load_backends
from onnxcov.commands.corpus import CorpusOptions
from onnxcov.commands.options import Backends, operator_names, whole_number
from onnxcov.commands.request import ARGUMENT, Console, Option
from onnxcov.coverage.support import UNSPECIFIED, Blocker, is_assumed, judge
from onnxcov.operators.names import split_operator
from onnxcov.operators.resolver import require
from onnxcov.profiles.profile import UNSUPPORTED, Profile
from onnxcov.profiles.units import OPERATOR

if TYPE_CHECKING:
    from onnxcov.operators.catalogue import Version
    from onnxcov.planning.usage import Usage


class OpsRequest(CorpusOptions):
    name: Annotated[str | None, Option(metavar="[OP]", flags=ARGUMENT, names=operator_names)] = None
    opset: Annotated[
        int | None, Option("Only what is in force at this opset.", "N", whole_number(1, 999))
    ] = None
    backends: Backends = ()

    @classmethod
    def settings_ignored(cls, typed: Collection[str]) -> set[str]:
        return set() if "name" in typed else {"census", "select", "skip"}


@dataclass(frozen=True)
class BackendSupport:
    """What one backend has of one operator."""

    profile: Profile
    op: str
    shown: tuple["Version", ...]
    uses: Mapping[Use, int]
    """Those of the census, with their nodes."""

    @cached_property
    def versions(self) -> list[int]:
        """Those that the backend takes in some opset, with types and attributes left aside."""
        from onnx.defs import onnx_opset_version

        def is_taken(v: "Version") -> bool:
            opsets = range(v.version, (v.until or max(v.version, onnx_opset_version())) + 1)
            return any(not judge(self.profile, Use(v.op, opset, v.version)).blockers for opset in opsets)

        return [version.version for version in self.shown if is_taken(version)]

    def status(self, version: int | None = None) -> str:
        """The profile's word for the operator, unless it lacks this version, or all that are shown."""
        profile, op = self.profile, self.op
        status = "full" if is_assumed(profile, op) else profile.ops.get(op, UNSUPPORTED).status
        if profile.supports(op) and (not self.shown or any(version in (None, v) for v in self.versions)):
            return status
        return "untested" if status == "untested" or (profile.measured and op not in profile.ops) else "no"

    @property
    def restriction(self) -> str:
        support = self.profile.ops.get(self.op, UNSUPPORTED)
        return support.restriction or (UNSPECIFIED if support.status == "partial" else "")

    @property
    def nodes(self) -> int | None:
        """Those of the census that it supports."""
        supported = (n for use, n in self.uses.items() if not self._blockers[use])
        return sum(supported) if any(self.uses.values()) else None

    @property
    def lacks(self) -> list[str]:
        """The versions, types and other limits that block some of those nodes."""
        return sorted(
            {b.unit.name for its in self._blockers.values() for b in its if b.unit.kind != OPERATOR}
        )

    @cached_property
    def _blockers(self) -> dict[Use, tuple[Blocker, ...]]:
        return {use: judge(self.profile, use).blockers for use in self.uses}


@dataclass(frozen=True)
class Entry:
    """One operator, with the versions to show, oldest first."""

    op: str
    versions: tuple["Version", ...]
    backends: Sequence[BackendSupport]


@dataclass(frozen=True)
class CensusUsage:
    census: Census
    models: int
    nodes: int
    usage: "Usage"


@dataclass(frozen=True)
class OpsResult:
    entries: Sequence[Entry]
    backends: Sequence[str]
    in_full: bool = False
    used: CensusUsage | None = None


def ops(request: OpsRequest, console: Console) -> OpsResult:
    from onnxcov.operators.schemas import all_schemas
    from onnxcov.planning.usage import usage_of

    profiles, opset = load_backends(request.backends, console), request.opset
    if request.name is None:
        if request.names_models:
            raise UsageError("a census is shown for one operator; name it, or run `onnxcov hist`")
        names = [op for op in all_schemas() if opset is None or not split_operator(op)[0]]
        entries = [entry for op in names if (entry := _entry(op, opset, profiles, {})).versions]
        return OpsResult(entries, [profile.name for profile in profiles])
    census = request.load(console) if request.names_models or Path(DEFAULT_CENSUS).exists() else None
    profiles = profiles or _builtin_profiles(console)
    used = {found.use.op for model in census.models for found in model.occurrences} if census else ()
    listed = (op for profile in profiles for op in profile.ops if split_operator(op)[0])
    op = require(request.name, frozenset((*used, *listed)))
    uses, users = Counter[Use](), set()
    for model in census.models if census else ():
        for found in (found for found in model.occurrences if found.use.op == op):
            uses[found.use] += found.nodes
            users.add(model.name)
    entry = _entry(op, opset, profiles, uses)
    if op in all_schemas() and not entry.versions:
        raise OnnxcovError(
            f"{op} does not exist at opset {opset}; it starts at {all_schemas()[op][0].since_version}"
        )
    usage = CensusUsage(census, len(users), uses.total(), usage_of(uses)) if census else None
    return OpsResult([entry], [profile.name for profile in profiles], True, usage)


def _entry(op: str, opset: int | None, profiles: Sequence[Profile], uses: Mapping[Use, int]) -> Entry:
    from onnxcov.operators.catalogue import newest_opset, versions_of

    versions = versions_of(op)
    if versions and opset and opset > (newest := newest_opset(split_operator(op)[0])):
        raise OnnxcovError(f"--opset {opset}: the installed onnx has opsets 1 to {newest}")
    shown = tuple(version for version in versions if opset is None or version.in_force(opset))
    return Entry(op, shown, [BackendSupport(profile, op, shown, uses) for profile in profiles])


def _builtin_profiles(console: Console) -> tuple[Profile, ...]:
    from onnxcov.profiles.loading import ONNXRUNTIME, builtin_names

    names = (name for name in builtin_names() if name != ONNXRUNTIME or is_installed(name))
    return tuple(load_backend(name, console) for name in names)
