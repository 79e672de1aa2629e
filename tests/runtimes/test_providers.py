"""Which nodes a provider took, and in how many partitions."""

from types import SimpleNamespace

import pytest

from onnxcov.runtimes.interface import ModelSource
from onnxcov.runtimes.providers import CPU, placement_of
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
