"""Whether a provider starts, which nodes it took, and in how many partitions."""

from types import SimpleNamespace

import pytest

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.optional import import_onnxruntime
from onnxcov.runtimes.interface import ModelSource
from onnxcov.runtimes.onnxruntime import OnnxRuntime
from onnxcov.runtimes.providers import CPU, placement_of
from onnxcov.runtimes.targets import one_target
from tests.models import chain


def part(provider, *ops):
    nodes = [SimpleNamespace(name="", domain="", op_type=op) for op in ops]
    return SimpleNamespace(ep_name=provider, get_nodes=lambda: nodes)


@pytest.mark.parametrize(
    "own",
    [[part("Npu", "Relu", "Neg"), part("Npu", "Abs")], [part("Npu", op) for op in ("Relu", "Neg", "Abs")]],
    ids=["compiled", "kernels"],
)
def test_a_node_on_the_cpu_splits_the_provider_s_nodes(own):
    model = chain("Relu", "Neg", "Erf", "Abs")
    for node in model.graph.node:
        node.name = ""
    session = SimpleNamespace(get_provider_graph_assignment_info=lambda: [*own, part(CPU, "Erf")])
    placement = placement_of(session, "Npu", ModelSource(model, None, None))
    assert placement.words == "1 of 4 nodes fell back to the CPU (Erf), leaving 2 partitions"


def test_a_provider_that_cannot_start_is_refused_before_any_model(monkeypatch):
    def no_driver(*_, **__):
        raise RuntimeError("no adapter")

    monkeypatch.setattr(ort := import_onnxruntime(), "get_available_providers", lambda: ["Npu", CPU])
    monkeypatch.setattr(ort, "InferenceSession", no_driver)
    with pytest.raises(OnnxcovError, match="Npu cannot load even an empty model: no adapter"):
        OnnxRuntime(one_target("onnxruntime:provider=npu"))
