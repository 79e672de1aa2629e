"""The opsets at which a request can be met, or why there are none."""

from collections.abc import Iterable, Iterator

from onnx.defs import OpSchema

from onnxcov.base.wording import did_you_mean
from onnxcov.operators.catalogue import element_types, newest_opset, working_parameter
from onnxcov.operators.names import split_operator
from onnxcov.operators.schemas import all_schemas, find_schema
from onnxcov.profiles.spans import Span, merged, spans_text
from onnxcov.testcases.components.records import Impossible, Request
from onnxcov.testcases.components.settings import given_values, is_for, settable

USUAL_OPSET = 17
"""With IR version 8, which nearly every runtime loads."""

Opsets = dict[str, int]


def possible_opsets(request: Request) -> list[Opsets]:
    """The one that was asked for, or else one for each set of versions, from the usual opset outwards."""
    _check_names(request)
    domain = split_operator(request.ops[0])[0] if request.own_domain else ""
    newest = newest_opset(domain)
    usual = newest if domain else USUAL_OPSET
    order = [*range(usual, newest + 1), *range(usual - 1, 0, -1)]
    if request.opset is not None and request.opset > newest:
        known = f"{domain or 'the default domain'} has {_in_words(range(1, newest + 1))}"
        raise Impossible(f"--opset {request.opset}: in the installed onnx, {known}")
    if request.opset is not None and not domain and all("." in op for op in request.ops):
        raise Impossible(f"{request.ops[0]} is not of the default domain, which --opset is for here")
    choices = {number: _opsets(request, domain, number) for number in order}
    obstacles = {number: _obstacle(request, opsets) for number, opsets in choices.items()}
    free = [number for number in order if not obstacles[number]]
    if request.opset is not None and obstacles[request.opset] and free:
        raise Impossible(f"{obstacles[request.opset]}; this is possible at {_in_words(free)}")
    if not free:
        existing = [n for n in sorted(order, reverse=True) if not _absence(request, choices[n])]
        if not existing:
            raise Impossible(f"no opset has them all: {'; '.join(_lifetimes(request, choices))}")
        raise Impossible(obstacles[request.opset if request.opset in existing else existing[0]])
    by_versions: dict[tuple[int, ...], Opsets] = {}
    for number in [request.opset] if request.opset else free:
        versions = tuple(schema_of(op, choices[number]).since_version for op in request.ops)
        if domain or versions not in by_versions:  # the other domains take their lowest opset that will do
            by_versions[versions] = choices[number]
    return list(by_versions.values())


def schema_of(op: str, opsets: Opsets) -> OpSchema:
    opset = opsets[split_operator(op)[0]]
    schema = find_schema(op, opset)
    if schema is None:
        raise Impossible(f"{op} does not exist at opset {opset}")
    if schema.deprecated:
        raise Impossible(f"{op} is deprecated at opset {opset}, and onnx's checker refuses it")
    return schema


def head_types(op: str, schema: OpSchema) -> tuple[str, ...]:
    """What `--dtype` may be when the operator comes first. A quantiser also goes by the type it makes."""
    made = element_types(schema.outputs[0]) if op == "QuantizeLinear" else ()
    return tuple(dict.fromkeys((*element_types(working_parameter(schema)), *made)))


def _opsets(request: Request, domain: str, number: int) -> Opsets:
    opsets = {"": USUAL_OPSET}
    for op in request.ops:
        if own := split_operator(op)[0]:
            last = max(schema.since_version for schema in all_schemas()[op] if not schema.deprecated)
            opsets[own] = max(last, opsets.get(own, last))
    return opsets | {domain: number}


def _check_names(request: Request) -> None:
    if op := next((op for op in request.ops if op not in all_schemas()), None):
        raise Impossible(f"{op}: onnx has no schemas for the domain {split_operator(op)[0]}")
    for setting in request.settings:
        if setting.op and setting.op not in request.ops:
            raise Impossible(f"--attr {setting}: {setting.op} is not among the operators")
        ops = [setting.op] if setting.op else list(dict.fromkeys(request.ops))
        names = sorted({name for op in ops for s in all_schemas()[op] for name in settable(s).values()})
        if setting.name.lower() not in map(str.lower, names) or not any(is_for(setting, op) for op in ops):
            has = f"{'it has' if len(ops) == 1 else 'they have'} {', '.join(names) or 'none'}"
            raise Impossible(
                f"no attribute {setting.name} in {' or '.join(ops)}; {has}{did_you_mean(setting.name, names)}"
            )


def _absence(request: Request, opsets: Opsets) -> str:
    try:
        for op in request.ops:
            schema_of(op, opsets)
    except Impossible as error:
        return str(error)
    return ""


def _lifetimes(request: Request, choices: dict[int, Opsets]) -> Iterator[str]:
    for op in dict.fromkeys(request.ops):
        alive = [number for number, opsets in choices.items() if not _absence(Request((op,)), opsets)]
        if len(alive) < len(choices):
            yield f"{op} is in {_in_words(alive) if alive else 'none'}"


def _obstacle(request: Request, opsets: Opsets) -> str:
    return _absence(request, opsets) or next(_misfits(request, opsets), "")


def _misfits(request: Request, opsets: Opsets) -> Iterator[str]:
    head = request.ops[0]
    schema = schema_of(head, opsets)
    if request.dtype and request.dtype not in (types := head_types(head, schema)):
        yield f"{head}-{schema.since_version} takes {', '.join(types)}, not {request.dtype}"
    for op in request.ops:
        try:
            given_values(request.settings, op, schema_of(op, opsets))
        except Impossible as error:
            yield str(error)


def _in_words(opsets: Iterable[int]) -> str:
    spans = merged(Span(number, number) for number in opsets)
    return f"opset{'' if spans[0].low == spans[-1].high else 's'} {spans_text(spans)}"
