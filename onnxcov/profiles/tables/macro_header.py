"""A C header that lists operators in X-macros: `#define OPS(X) X(Add) X(Mul)`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from onnxcov.profiles.tables.claims import Claim, Log, Table
from onnxcov.profiles.tables.names import is_known, parse_names, read_names
from onnxcov.profiles.tables.source import Source

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|/\*.*?(?:\*/|\Z)|//[^\n]*', re.DOTALL)
_CONDITIONAL = re.compile(r"[ \t]*+#[ \t]*+(if|el|endif)([ \t]++0[ \t]*+$)?")
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\(([^()\n]*)\))?(.*)", re.MULTILINE)
_CALL = re.compile(r"\b(\w+) *\(([^()]*)\)")
_LONE_CALL = re.compile(r"^[ \t]*+([A-Z][A-Z\d_]*+ ?\([^()\n]*+\))", re.MULTILINE)
_DOMAIN = re.compile(r'"(|[a-z]\w*(?:\.[a-z]\w*)+)"')


def find_macro_lists(source: Source) -> list[Table]:
    if not (_DEFINE.search(source.text) or _LONE_CALL.search(source.text)) or source.is_document:
        return []
    code = _STRING_OR_COMMENT.sub(lambda found: found[1] or " ", source.text.replace("\\\n", " "))
    code = "\n".join(_live_lines(code))
    # The list stands in a macro's body, or in a file of its own that is included for each use.
    listed = _listed(_DEFINE.findall(code)) or _listed([("", "", call) for call in _LONE_CALL.findall(code)])
    return [Table("", "X-macros in a C header", partial(_read, listed))] if listed else []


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


def _read(listed: Iterable[tuple[str, str]], log: Log) -> list[Claim]:
    return [Claim(name.op) for domain, text in listed for name in read_names(text, domain, log)]
