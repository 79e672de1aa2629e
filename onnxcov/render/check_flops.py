"""A check's FLOPs offloaded, partitions and crossing bytes, in words and cells."""

from onnxcov.base.wording import byte_size, counted, share, some_of
from onnxcov.census.counting import flop_count
from onnxcov.commands.check import CheckResult
from onnxcov.coverage.checking import Check, ModelCheck
from onnxcov.render.tables import Cell

OFFLOAD_HEADER = ("FLOPs offloaded", "partitions", "crossing")


def mean_offloaded(check: Check) -> str:
    if check.flops_offloaded is None:
        return "FLOPs offloaded: unknown in every model. A scan of local files counts them."
    models = f"the {counted(check.with_flops, 'model')} whose cost is known"
    over = "the models" if check.with_flops == check.total else models
    return f"FLOPs offloaded: {share(check.flops_offloaded, 1)}, as the mean over {over}."


def flops_in_full(model: ModelCheck) -> str:
    if not (flops := model.flops):
        return "unknown"
    known = f"{share(flops.offloaded, flops.known)} of {flop_count(flops.known)}"
    if not flops.unknown_nodes:
        return known if flops.known else "it has no arithmetic"
    unknown = f"unknown, as the cost of {counted(flops.unknown_nodes, 'node')} is"
    those = "it" if flops.unknown_nodes == 1 else "them"
    return f"{unknown}; without {those}, {known}" if flops.known else unknown


def offload_cells(model: ModelCheck) -> tuple[Cell, ...]:
    flops, partitions = model.flops, model.partitions
    known = share(flops.offloaded, flops.known) if flops and flops.known else ""
    if flops and not flops.unknown_nodes:
        offloaded = known or "-"
    else:
        offloaded = f"unknown ({known} of what is known)" if known else "unknown"
    return (offloaded, partitions.number, crossing_size(model)) if partitions else (offloaded, None, None)


def crossing_size(model: ModelCheck) -> str:
    size = model.partitions and model.partitions.crossing_bytes
    return "unknown" if size is None else byte_size(size)


def at_sizes(result: CheckResult) -> str:
    dims = [f"{name}={size}" for name, size in result.census.models[0].dims]
    return f" Counted at {some_of(dims)}." if dims else ""
