"""Our own lowering rules, one function each. Every module here is read."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache

from onnxcov.rewriting.registry import REGISTERED, Rule


@cache
def all_rules() -> Mapping[str, tuple[Rule, ...]]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return {op: tuple(found) for op, found in sorted(REGISTERED.items())}
