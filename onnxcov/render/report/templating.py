"""Filling the templates. Whatever they are given is escaped."""

from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from onnxcov.base.wording import counted, printable, share, some_of

_PACKAGE = "onnxcov.render.report"


def fill(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(number="{:,}".format, counted=counted, share=share, some_of=some_of)
    environment.globals["inline"] = _inline
    return environment


def _inline(name: str) -> Markup:
    """One of our own style sheets or scripts, as it is."""
    return Markup((files(_PACKAGE) / "static" / name).read_text(encoding="utf-8"))
