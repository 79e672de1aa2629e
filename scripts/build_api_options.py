"""Rebuild onnxcov/api_options.py, the types of the Python API's keywords, from the verbs' requests.

Usage: python scripts/build_api_options.py
"""

import ast
import importlib
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path

from onnxcov.commands.request import Parameter, Request

PACKAGE = Path(__file__).parent.parent / "onnxcov"
TARGET = PACKAGE / "api_options.py"
_HEAD = '''"""The API's keywords. scripts/build_api_options.py writes this file from the requests."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Literal, TypedDict

StrPath = str | PathLike[str]
'''


def source() -> str:
    return _HEAD + "".join(_classes())


def _classes() -> Iterator[str]:
    """One for each function of api.py that takes options, without those that it names itself."""
    for function in ast.parse((PACKAGE / "api.py").read_text()).body:
        if isinstance(function, ast.FunctionDef) and function.args.kwarg:
            module = "backends" if function.name == "backend" else function.name
            title = "Import" if function.name == "backend" else function.name.title()
            request: type[Request] = getattr(
                importlib.import_module(f"onnxcov.commands.{module}"), f"{title}Request"
            )
            calls = (
                n
                for n in ast.walk(function)
                if isinstance(n, ast.Call) and ast.unparse(n.func).endswith("from_python")
            )
            named = {keyword.arg for call in calls for keyword in call.keywords}
            yield f"\n\nclass {function.name.title()}Options(TypedDict, total=False):\n"
            yield from (
                f"    {p.name}: {_type(p)} | None\n" for p in request.parameters() if p.name not in named
            )


def _type(parameter: Parameter) -> str:
    """What a value may be given as: its own type, or as it is typed."""
    if parameter.container is Mapping:
        return "Mapping[str, str | int] | Iterable[str]"
    if parameter.choices:
        one = f"Literal[{', '.join(f'{chr(34)}{choice}{chr(34)}' for choice in parameter.choices)}]"
    elif parameter.kind is Path or parameter.option.reads:
        one = "StrPath"
    else:
        numbers = {bool: "bool", str: "str", int: "int | str", float: "float | str", Fraction: "float | str"}
        one = numbers.get(parameter.kind, "Iterable[int] | str")
    return f"{one} | Iterable[{one}]" if parameter.container else one


if __name__ == "__main__":
    TARGET.write_text(source())
