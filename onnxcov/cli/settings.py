"""Options that a team always gives: in `[tool.onnxcov]` of pyproject.toml, or as `ONNXCOV_*` variables."""

import os
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.base.wording import did_you_mean

PREFIX = "ONNXCOV_"
_NOT_SETTINGS = ("ONNXCOV_SOURCE", "ONNXCOV_BENCH_CACHE")
"""Of the CI recipe in the docs, and of the benchmarks."""
Keys = Mapping[str, Collection[str]]
"""The long options of each verb, without their dashes."""


class Setting(NamedTuple):
    key: str
    value: Any
    where: str
    verb: str = ""
    """Empty for every verb that has the option."""
    folder: Path | None = None
    """That of the file, to which its paths are relative."""

    def words(self, repeats: bool) -> list[str]:
        """As they would be typed. A variable gives several between spaces."""
        if isinstance(self.value, dict):
            return [f"{name}={value}" for name, value in self.value.items()]
        if repeats and not self.folder:
            return shlex.split(self.value)
        return [str(value) for value in (self.value if isinstance(self.value, list) else [self.value])]


def settings_for(verb: str, keys: Collection[str], all_keys: Callable[[], Keys]) -> list[Setting]:
    """The later beats the earlier. `all_keys` is slow, so only other verbs' settings need it."""
    found = [*sorted(_in_file(), key=lambda setting: bool(setting.verb)), *_in_environment()]
    own = [setting for setting in found if setting.verb in ("", verb) and setting.key in keys]
    for setting in found:
        if setting not in own:
            _refuse_unknown(setting, all_keys())
    return own


def _refuse_unknown(setting: Setting, keys: Keys) -> None:
    if setting.verb and setting.verb not in keys:
        raise OnnxcovError(
            f"{setting.where}: no such command: {setting.verb}{did_you_mean(setting.verb, keys)}"
        )
    known = keys[setting.verb] if setting.verb else {key for its in keys.values() for key in its}
    if setting.key not in known:
        whose = f"{setting.verb} has no" if setting.verb else "no command has an"
        raise OnnxcovError(
            f"{setting.where}: {whose} option --{setting.key}{did_you_mean(setting.key, known)}"
        )


def _in_environment() -> Iterator[Setting]:
    for name, value in sorted(os.environ.items()):
        if name.startswith(PREFIX) and value and name not in _NOT_SETTINGS:
            yield Setting(_key(name.removeprefix(PREFIX)), value, name)


def _in_file() -> Iterator[Setting]:
    """In the nearest pyproject.toml that has any, up to the root of the repository."""
    folder = Path()
    for absolute in (Path.cwd(), *Path.cwd().parents):
        if table := _table(path := folder / "pyproject.toml"):
            for key, value in table.items():
                if isinstance(value, dict) and key not in _TABLES:
                    yield from (
                        Setting(_key(k), v, f"{path}, [tool.onnxcov.{key}] {k}", key, folder)
                        for k, v in value.items()
                    )
                else:
                    yield Setting(_key(key), value, f"{path}, [tool.onnxcov] {key}", "", folder)
        if table or (absolute / ".git").exists():
            return
        folder /= ".."


_TABLES = ("dim", "column", "mark")
"""Options whose value is a table. Any other table holds one verb's settings."""


def _table(path: Path) -> dict[str, Any]:
    try:
        if not path.is_file() or b"onnxcov" not in (content := path.read_bytes()):
            return {}
        import tomllib

        table = tomllib.loads(content.decode("utf-8-sig")).get("tool", {}).get("onnxcov", {})
    except (OSError, ValueError, AttributeError, RecursionError) as error:
        raise OnnxcovError(f"{path}: {cause_of(error)}") from None
    if not isinstance(table, dict):
        raise OnnxcovError(f"{path}: write the settings under [tool.onnxcov]")
    return table


def _key(name: str) -> str:
    return name.lower().replace("_", "-")
