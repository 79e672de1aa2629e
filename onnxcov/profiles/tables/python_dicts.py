"""Python dictionaries as onnx-tf keeps them: versions by operator, and restrictions by operator.

The file is parsed and never executed.
"""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from onnxcov.base.errors import OnnxcovError
from onnxcov.profiles.spans import Span
from onnxcov.profiles.tables.claims import Claim, Log, Table
from onnxcov.profiles.tables.documents import one_line
from onnxcov.profiles.tables.names import is_known, read_names
from onnxcov.profiles.tables.source import Source

MAX_CHARACTERS = 512 << 10

_ASSIGNMENT = re.compile(r"^\w+ *(?::[^=\n]*)?= *\{", re.MULTILINE)


def find_python_dicts(source: Source) -> list[Table]:
    if not (_ASSIGNMENT.search(source.text) or source.path.suffix == ".py") or source.is_document:
        return []
    module = _parse(source.text)
    versions: dict[str, dict[str, list[int]]] = {}
    words: dict[str, dict[str, str]] = {}
    for name, entries in _dictionaries(module):
        if not any(map(is_known, entries)):
            continue
        if len(numbers := {op: v for op, v in entries.items() if _is_versions(v)}) == len(entries):
            versions[name] = numbers
        elif len(texts := {op: v for op, v in entries.items() if isinstance(v, str)}) == len(entries):
            words[_family(name)] = texts
    if not versions:
        keys = [key for node in ast.walk(module) if isinstance(node, ast.Dict) for key in _converted(node)]
        return [Table("", "a Python dictionary of converters", partial(_read_keys, keys))] if keys else []
    only_words = next(iter(words.values())) if len(words) == len(versions) == 1 else {}
    return [
        Table(
            name,
            "Python dictionaries",
            partial(_read, entries, words.get(_family(name), only_words)),
            aside=_family(name) == "frontend",  # what it exports to ONNX, not what it runs
        )
        for name, entries in versions.items()
    ]


def _family(name: str) -> str:
    """`backend` for both `backend_opset_version` and `backend_partial_support`."""
    return name.lower().partition("_")[0]


def _is_versions(value: object) -> bool:
    return isinstance(value, list | tuple) and all(type(v) is int and 0 < v < 10_000 for v in value)


def _parse(text: str) -> ast.Module:
    if len(text) > MAX_CHARACTERS:
        raise OnnxcovError(f"larger than the limit of {MAX_CHARACTERS >> 10} kB for Python source")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def _converted(table: ast.Dict) -> list[str]:
    """The keys, if most are operators and every value is code, such as a function or a class."""
    keys = [key.value for key in table.keys if isinstance(key, ast.Constant) and isinstance(key.value, str)]
    is_code = all(isinstance(v, ast.Name | ast.Attribute | ast.Call | ast.Lambda) for v in table.values)
    return keys if is_code and len(keys) > 2 and 2 * sum(map(is_known, keys)) > len(keys) else []


def _read_keys(keys: list[str], log: Log) -> list[Claim]:
    return [Claim(name.op) for key in keys for name in read_names(key, "", log)]


def _dictionaries(module: ast.Module) -> Iterator[tuple[str, dict[str, Any]]]:
    """The literal dictionaries with text keys that the module assigns to names."""
    for statement in module.body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(name)], value=ast.Dict() as value)
                | ast.AnnAssign(target=ast.Name(name), value=ast.Dict() as value)
            ):
                keys = [key.value if isinstance(key, ast.Constant) else None for key in value.keys]
                if all(isinstance(key, str) for key in keys) and not _converted(value):
                    try:
                        yield name, ast.literal_eval(value)
                    except (ValueError, TypeError, RecursionError):
                        if any(is_known(str(key)) for key in keys):
                            raise OnnxcovError(
                                f"line {value.lineno}: {name} holds code, which is never run; give plain data"
                            ) from None


def _read(versions: Mapping[str, list[int]], restrictions: Mapping[str, str], log: Log) -> list[Claim]:
    claims = []
    for key, numbers in versions.items():
        words = one_line(restrictions.get(key, ""))
        spans = tuple(Span(number, number) for number in numbers)
        for name in read_names(key, "", log):
            supported = Claim(name.op, "partial" if words else "full", spans, restriction=words)
            claims.append(supported if spans else Claim(name.op, "no"))
    return claims
