"""What a scan found."""

from collections.abc import Iterator, Sequence

from onnxcov.base.wording import byte_size, counted
from onnxcov.census.records import Census, Failure, Model
from onnxcov.operators.names import split_operator
from onnxcov.render.tables import as_json, as_lines, table


def render_scan(census: Census, output_format: str) -> str:
    if output_format == "json":
        models = [{"name": m.name, "ops": m.ops, "size": m.size, "detail": m.detail} for m in census.models]
        return as_json({"models": models, "failed": failures_data(census.failed)})
    if output_format == "csv":  # which reads back as a census
        rows = (
            (model.name, op, nodes, _default_opset(model), model.family, model.group)
            for model in census.models
            for op, nodes in model.ops.items()
        )
        return table("csv", ("model", "op", "count", "opset", "family", "group"), rows)
    if output_format == "markdown":
        counts = ((model.name, len(model.ops), model.ops.total()) for model in census.models)
        left_out = "\n" + render_failures(census.failed, "markdown") if census.failed else ""
        return table("markdown", ("model", "operators", "nodes"), counts) + left_out
    return render_failures(census.failed, "text") + as_lines([_summary(census)])


def render_failures(failed: Sequence[Failure], output_format: str) -> str:
    if output_format == "json":
        return as_json({"failed": failures_data(failed)})
    if output_format == "text":
        return as_lines(f"left out {failure.name}: {failure.reason}" for failure in failed)
    return table(output_format, ("left out", "reason"), ((f.name, f.reason) for f in failed))


def remote_notes(census: Census, traffic: Sequence[tuple[int, int]]) -> Iterator[str]:
    """`traffic` has the requests and the bytes of each remote file that was read."""
    if traffic:
        requests, received = map(sum, zip(*traffic, strict=True))
        files = counted(len(traffic), "remote file")
        yield f"Read {byte_size(received)} of {files} in {counted(requests, 'request')}."
    if untyped := sum(model.detail == "nodes" for model in census.models):
        yield f"Types are unknown for {counted(untyped, 'remote model')}; scan --deep reads them."


def failures_data(failed: Sequence[Failure]) -> list[dict[str, str]]:
    return [{"name": failure.name, "reason": failure.reason} for failure in failed]


def _default_opset(model: Model) -> int | None:
    return next((use.opset for use, *_ in model.occurrences if not split_operator(use.op)[0]), None)


def _summary(census: Census) -> str:
    occurrences = [occurrence for model in census.models for occurrence in model.occurrences]
    operators = counted(len({occurrence.use.op for occurrence in occurrences}), "operator")
    nodes = counted(sum(occurrence.nodes for occurrence in occurrences), "node")
    size = byte_size(sum(model.size or 0 for model in census.models))
    left_out = f"; {counted(len(census.failed), 'file')} left out" if census.failed else ""
    return f"{counted(len(census.models), 'model')} ({size}): {operators} in {nodes}{left_out}"
