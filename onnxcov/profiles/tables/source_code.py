"""Operators listed in code, which is parsed and never run: Python dictionaries, and X-macros in C."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from onnxcov.profiles.spans import Span
from onnxcov.profiles.tables.cells import is_known, parse_names, read_names
from onnxcov.profiles.tables.entries import ImportLog, Table, TableEntry, TableError, one_line
from onnxcov.profiles.tables.table_file import TableFile

MAX_PYTHON_CHARACTERS = 512 << 10

_ASSIGNMENT = re.compile(r"^\w+ *(?::[^=\n]*)?= *\{", re.MULTILINE)

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|/\*.*?(?:\*/|\Z)|//[^\n]*', re.DOTALL)
_CONDITIONAL = re.compile(r"[ \t]*+#[ \t]*+(if|el|endif)([ \t]++0[ \t]*+$)?")
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\(([^()\n]*)\))?(.*)", re.MULTILINE)
_CALL = re.compile(r"\b(\w+) *\(([^()]*)\)")
_LONE_CALL = re.compile(r"^[ \t]*+([A-Z][A-Z\d_]*+ ?\([^()\n]*+\))", re.MULTILINE)
_DOMAIN = re.compile(r'"(|[a-z]\w*(?:\.[a-z]\w*)+)"')


def find_python_dicts(file: TableFile) -> list[Table]:
    if not (_ASSIGNMENT.search(file.text) or file.path.suffix == ".py") or file.is_document:
        return []
    module = _parse_python(file.text)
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
        keys = [
            ("", key) for node in ast.walk(module) if isinstance(node, ast.Dict) for key in _converted(node)
        ]
        return [Table("", "a Python dictionary of converters", partial(_read_listed, keys))] if keys else []
    only_words = next(iter(words.values())) if len(words) == len(versions) == 1 else {}
    return [
        Table(
            name,
            "Python dictionaries",
            partial(_read_versions, entries, words.get(_family(name), only_words)),
            secondary=_family(name) == "frontend",  # what it exports to ONNX, not what it runs
        )
        for name, entries in versions.items()
    ]


def _family(name: str) -> str:
    """`backend` for both `backend_opset_version` and `backend_partial_support`."""
    return name.lower().partition("_")[0]


def _is_versions(value: object) -> bool:
    return isinstance(value, list | tuple) and all(type(v) is int and 0 < v < 10_000 for v in value)


def _parse_python(text: str) -> ast.Module:
    if len(text) > MAX_PYTHON_CHARACTERS:
        raise TableError(f"larger than the limit of {MAX_PYTHON_CHARACTERS >> 10} kB for Python source")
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
                            raise TableError(
                                f"line {value.lineno}: {name} holds code, which is never run; give plain data"
                            ) from None


def _read_versions(
    versions: Mapping[str, list[int]], restrictions: Mapping[str, str], log: ImportLog
) -> list[TableEntry]:
    found = []
    for key, numbers in versions.items():
        words = one_line(restrictions.get(key, "")).encode(errors="replace").decode()  # "\ud800" is no text
        spans = tuple(Span(number, number) for number in numbers)
        for name in read_names(key, "", log):
            supported = TableEntry(name.op, "partial" if words else "full", spans, restriction=words)
            found.append(supported if spans else TableEntry(name.op, "no"))
    return found


def find_macro_lists(file: TableFile) -> list[Table]:
    if not (_DEFINE.search(file.text) or _LONE_CALL.search(file.text)) or file.is_document:
        return []
    code = _STRING_OR_COMMENT.sub(lambda found: found[1] or " ", file.text.replace("\\\n", " "))
    code = "\n".join(_live_lines(code))
    # The list stands in a macro's body, or in a file of its own that is included for each use.
    listed = _listed(_DEFINE.findall(code)) or _listed([("", "", call) for call in _LONE_CALL.findall(code)])
    return [Table("", "X-macros in a C header", partial(_read_listed, listed))] if listed else []


def _live_lines(code: str) -> Iterator[str]:
    """Without those under `#if 0`. Any other condition may hold in some build."""
    depth = 0
    for line in code.split("\n"):
        found = _CONDITIONAL.match(line)
        if found and found[1] == "if" and (depth or found[2]):
            depth += 1
        elif found and depth and (found[1] == "endif" or depth == 1):
            depth -= 1
        elif not depth:
            yield line


def _listed(definitions: Iterable[tuple[str, str, str]]) -> list[tuple[str, str]]:
    calls: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for _, parameters, body in definitions:
        own = {parameter.strip() for parameter in parameters.split(",")}
        for macro, arguments in _CALL.findall(body):
            named = [a for argument in arguments.split(",") if (a := argument.strip()) not in own]
            if operator := _operator(named):
                calls[macro].append(operator)
    # Other macros and functions are called too: one lists operators if some call of it plainly names one.
    return [
        operator
        for operators in calls.values()
        if any(is_known(name) or domain or "." in name for domain, name in operators)
        for operator in operators
    ]


def _operator(arguments: Sequence[str]) -> tuple[str, str] | None:
    """The domain and the name among a call's arguments: a known name, else a quoted one, else the first."""
    domain = next((found[1] for found in map(_DOMAIN.fullmatch, arguments) if found), "")
    names = [a for a in arguments if not _DOMAIN.fullmatch(a) and parse_names(a.strip('"'))]
    ranked = sorted(
        names, key=lambda a: (a[0] != '"' or "." not in a, not is_known(a.strip('"')), a[0] != '"')
    )
    return (domain, ranked[0].strip('"')) if ranked else None


def _read_listed(listed: Iterable[tuple[str, str]], log: ImportLog) -> list[TableEntry]:
    return [TableEntry(name.op) for domain, text in listed for name in read_names(text, domain, log)]
