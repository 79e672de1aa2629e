"""What `--attr`, `--opset` and `--dtype` mean for each operator, or why they cannot be met."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from onnx.defs import OpSchema

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.wording import did_you_mean
from onnxcov.operators.catalogue import element_types, kind_of, newest_opset, working_parameter
from onnxcov.operators.names import split_operator
from onnxcov.operators.resolver import require
from onnxcov.operators.schemas import all_schemas, find_schema
from onnxcov.operators.types import parse_element_type, type_number
from onnxcov.profiles.spans import Span, merged, spans_text
from onnxcov.testcases.components.records import Impossible, Request, Setting

_NAMES_A_TYPE = re.compile(r"to|.*(dtype|datatype|_type|precision)")
_FREE_TEXT = re.compile(r"equation|pattern|delimiter|locale|\w+_string|to|format")
# Where the prose marks too few words or too many. Each version takes those that its description mentions.
_UNMARKED = {
    "auto_pad": "NOTSET SAME_UPPER SAME_LOWER VALID",
    "direction": "forward reverse bidirectional",
    "Pad.mode": "constant reflect edge wrap",
    "Resize.mode": "nearest linear cubic",
    "Upsample.mode": "nearest linear",
    "TensorScatter.mode": "linear circular",
    "nearest_mode": "round_prefer_floor round_prefer_ceil floor ceil",
    "keep_aspect_ratio_policy": "stretch not_larger not_smaller",
    "Resize.coordinate_transformation_mode": """half_pixel half_pixel_symmetric pytorch_half_pixel
        align_corners asymmetric tf_half_pixel_for_nn tf_crop_and_resize""",
}
_FLAGS = {"true": "1", "false": "0"}
USUAL_OPSET = 17
"""With IR version 8, which nearly every runtime loads."""

Opsets = dict[str, int]


def parse_settings(texts: Iterable[str]) -> tuple[Setting, ...]:
    settings: dict[tuple[str, str], Setting] = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        op, _, name = key.replace(":", ".").rpartition(".")
        if not equals or not name:
            raise OnnxcovError(f"--attr {text}: write it as NAME=VALUE, such as axis=1 or strides=2,2")
        setting = Setting(require(op.rstrip(".")) if op else "", name, value)
        if settings.setdefault((setting.op, name.lower()), setting) != setting:
            raise OnnxcovError(f"--attr {key} is given twice; keep one, and write a list as {name}=1,2")
    return tuple(settings.values())


def settable(schema: OpSchema) -> dict[str, str]:
    """What `--attr` takes, by lower case: attributes, and inputs that once were or act as one."""
    former = {name for old in all_schemas().get(schema.name, ()) for name in old.attributes}
    inputs = [
        formal.name
        for index, formal in enumerate(schema.inputs)
        if formal.name.lower() in former
        or formal.name in ("scales", "sizes", "constant_value", "depth", "training_mode")
        or (index and formal.types <= {"tensor(int32)", "tensor(int64)"})
    ]
    names = (*inputs, *sorted(schema.attributes.keys() - {"consumed_inputs"}))
    return {name.lower(): name for name in names}


def is_for(setting: Setting, op: str) -> bool:
    """Whether the setting names the operator, or names none and some version of this one has it."""
    if setting.op:
        return setting.op == op
    return any(setting.name.lower() in settable(schema) for schema in all_schemas()[op])


def given_values(settings: Iterable[Setting], op: str, schema: OpSchema) -> dict[str, Any]:
    """The values for one node. A setting that names its operator wins over one that does not."""
    names, given = settable(schema), {}
    for setting in sorted((s for s in settings if is_for(s, op)), key=lambda s: bool(s.op)):
        label = f"{op}-{schema.since_version}"
        if (name := names.get(setting.name.lower())) is None:
            raise Impossible(f"{label} has no attribute {setting.name}")
        try:
            given[name] = _value(setting.text, name, schema)
        except ValueError as error:
            raise Impossible(f"{name} of {label} takes {error}, not {setting.text!r}") from None
    return given


def _value(text: str, name: str, schema: OpSchema) -> Any:
    kind = kind_of(schema.attributes[name]) if name in schema.attributes else "INPUT"
    if kind == "STRING":
        return _word(text.strip("'\""), name, schema)
    items = [item.strip("'\"") for item in re.split(r"[,;\s]+|(?<=\d)x(?=\d)", text.strip("[]() ")) if item]
    if kind == "STRINGS":
        return items
    if kind == "INT" and _NAMES_A_TYPE.fullmatch(name) and not text.isdecimal():
        if element := parse_element_type(text):
            return type_number(element)
        raise ValueError("a type such as float16 or int32")
    if kind not in ("INT", "INTS", "FLOAT", "FLOATS", "TENSOR", "INPUT"):
        raise ValueError(f"a {kind.lower().replace('_', ' ')}, which cannot be typed")
    return _numbers(items, kind)


def _numbers(items: list[str], kind: str) -> Any:
    whole, single = kind.startswith("INT"), kind in ("INT", "FLOAT")
    noun = "whole number" if whole else "number"
    wanted = ValueError(f"one {noun}" if single else f"{noun}s with commas between")
    if not items or (single and len(items) > 1):
        raise wanted
    try:
        texts = [_FLAGS.get(item.lower(), item) for item in items]
        numbers = [int(t) if whole or re.fullmatch(r"-?\d{1,19}", t) else float(t) for t in texts]
    except ValueError:
        raise wanted from None
    if any(isinstance(number, int) and not -(2**63) <= number < 2**63 for number in numbers):
        raise ValueError("numbers that fit 64 bits")
    return numbers[0] if single else numbers


def _word(text: str, name: str, schema: OpSchema) -> str:
    allowed = words_for(name, schema)
    if allowed is None or text in allowed:
        return text
    if found := [word for word in allowed if word.lower() == text.lower()]:
        return found[0]
    raise ValueError(", ".join(choices_of(name, schema)) or "a name from the operator's specification")


def words_for(name: str, schema: OpSchema) -> list[str] | None:
    """None for free text. Schemas list a mode's values in prose alone, and the checker lets wrong ones by."""
    description = schema.attributes[name].description
    if _FREE_TEXT.fullmatch(name) or not description:
        return None
    return choices_of(name, schema) or re.findall(r"\w+", f"{description} {schema.doc}")


def choices_of(name: str, schema: OpSchema) -> list[str]:
    """The description's quoted words, or those in capitals, where it marks them so."""
    description = schema.attributes[name].description
    listed = _UNMARKED.get(f"{schema.name}.{name}") or _UNMARKED.get(name, "")
    if (schema.name, name, schema.since_version) == ("GridSample", "mode", 16):
        listed = "bilinear nearest bicubic"
    if len(found := [word for word in listed.split() if re.search(rf"\b{word}\b", description)]) > 1:
        return found
    for pattern in (r"""(?<!\w)["'`]+(\w+)[,.]?["'`]""", r"\b[A-Z][A-Z_]{2,}\d?\b"):
        if len(found := list(dict.fromkeys(re.findall(pattern, description)))) > 1:
            return found
    return []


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
    reasons = {number: _why_impossible(request, opsets) for number, opsets in choices.items()}
    free = [number for number in order if not reasons[number]]
    if request.opset is not None and reasons[request.opset] and free:
        raise Impossible(f"{reasons[request.opset]}; this is possible at {_in_words(free)}")
    if not free:
        existing = [n for n in sorted(order, reverse=True) if not _absence(request, choices[n])]
        if not existing:
            raise Impossible(f"no opset has them all: {'; '.join(_opsets_of_each(request, choices))}")
        raise Impossible(reasons[request.opset if request.opset in existing else existing[0]])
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


def _opsets_of_each(request: Request, choices: dict[int, Opsets]) -> Iterator[str]:
    for op in dict.fromkeys(request.ops):
        alive = [number for number, opsets in choices.items() if not _absence(Request((op,)), opsets)]
        if len(alive) < len(choices):
            yield f"{op} is in {_in_words(alive) if alive else 'none'}"


def _why_impossible(request: Request, opsets: Opsets) -> str:
    return _absence(request, opsets) or next(_refused_options(request, opsets), "")


def _refused_options(request: Request, opsets: Opsets) -> Iterator[str]:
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
