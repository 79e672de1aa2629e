"""ONNX Runtime's execution providers: choosing one, and learning which nodes it took."""

import importlib
from collections.abc import Mapping, Sequence, Set
from pathlib import Path
from typing import Any

from onnxcov.base.errors import OnnxcovError, cause_of
from onnxcov.graph.walker import needed_names
from onnxcov.operators.names import operator_name
from onnxcov.runtimes.interface import ModelSource
from onnxcov.runtimes.targets import Placement

CPU = "CPUExecutionProvider"
_SUFFIX = "executionprovider"


def chosen_provider(ort: Any, options: Mapping[str, str]) -> str:
    """Its full name. Registers the plugin, if one is named."""
    names: Sequence[str] = ort.get_available_providers()
    if plugin := options.get("plugin"):
        names = _registered(ort, plugin)
    wanted = options.get("provider", names[0] if plugin else CPU)
    for name in names:
        if name.lower().removesuffix(_SUFFIX) == wanted.lower().removesuffix(_SUFFIX):
            return name
    short = ", ".join(name.lower().removesuffix(_SUFFIX) for name in names)
    raise OnnxcovError(f"it has no provider {wanted}, only {short}; install a build with it, or give plugin=")


def _registered(ort: Any, plugin: str) -> list[str]:
    """The providers that a library adds. It is a file, or a package with `get_library_path()`."""
    before = {device.ep_name for device in ort.get_ep_devices()}
    try:
        path = plugin if Path(plugin).is_file() else importlib.import_module(plugin).get_library_path()
        ort.register_execution_provider_library(Path(plugin).stem, str(Path(path).absolute()))
    except Exception as error:
        raise OnnxcovError(
            f"the plugin cannot be loaded ({cause_of(error)}); give its file or package"
        ) from None
    if added := sorted({device.ep_name for device in ort.get_ep_devices()} - before):
        return added
    raise OnnxcovError("the plugin finds no device on this machine")


def placement_of(session: Any, provider: str, model: ModelSource) -> Placement | None:
    """None for a release that does not record it."""
    if not hasattr(session, "get_provider_graph_assignment_info"):
        return None
    own, others = [], []
    for part in session.get_provider_graph_assignment_info():
        if part.ep_name == provider:
            own.append(part.get_nodes())
        else:
            others += part.get_nodes()
    fallback = tuple((node.name, operator_name(node.domain, node.op_type)) for node in others)
    offloaded = sum(map(len, own))
    # A provider that compiles reports its partitions, but one that has kernels reports each node alone.
    partitions = len(own) if offloaded > len(own) else min(offloaded, _stages(model, set(fallback)))
    return Placement(offloaded, partitions, fallback)


def _stages(model: ModelSource, on_cpu: Set[tuple[str, str]]) -> int:
    """The fewest runs of the provider's nodes, with the CPU's between them."""
    made: dict[str, tuple[int, bool]] = {}
    most = 1
    for node in model.proto.graph.node:
        if node.op_type != "Constant":
            is_own = (node.name, operator_name(node.domain, node.op_type)) not in on_cpu
            before = [made[name] for name in needed_names(node) if name in made]
            stage = max((at + (is_own and not own) for at, own in before), default=int(is_own))
            made.update(dict.fromkeys(node.output, (stage, is_own)))
            most = max(most, stage)
    return most
