"""One file of kernels for each family, and finding them. Modules that start with `_` hold shared helpers."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache

from onnxcov.executor.registry import REGISTERED, Kernel
from onnxcov.operators.schemas import all_schemas, has_body, schema_version


@cache
def all_kernels() -> Mapping[str, tuple[Kernel, ...]]:
    """Every operator that has kernels, with them, oldest first."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return {op: tuple(sorted(found, key=lambda k: k.since)) for op, found in sorted(REGISTERED.items())}


@cache
def find_kernel(op: str, opset: int | None) -> Kernel | None:
    """The kernel for the version of the operator that an opset resolves to."""
    version = schema_version(op, opset) or 1
    return next((k for k in all_kernels().get(op, ()) if k.since <= version <= k.until), None)


@cache
def body_versions() -> Mapping[str, tuple[int, ...]]:
    """The schema versions that have no kernel and run through their function body, by operator."""
    found = {
        op: tuple(s.since_version for s in schemas if has_body(s) and not find_kernel(op, s.since_version))
        for op, schemas in all_schemas().items()
    }
    return {op: versions for op, versions in found.items() if versions}
