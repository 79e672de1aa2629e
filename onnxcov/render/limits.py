"""A profile's limits and front end in words."""

from collections.abc import Iterable, Iterator

from onnxcov.base.yaml_files import inline_yaml
from onnxcov.profiles.constraints.allowed import Allowed
from onnxcov.profiles.constraints.base import Constraint
from onnxcov.profiles.constraints.graph import Absent, ConstantInputs, OnlyAfter, OnlyBefore, OnlyIn
from onnxcov.profiles.constraints.shapes import DATA, Axis, Broadcasts, Ranks, Sizes, StaticShapes
from onnxcov.profiles.constraints.values import Attributes, Values
from onnxcov.profiles.front_end import FrontEnd
from onnxcov.profiles.spans import spans_text


def limit_words(constraints: Iterable[Constraint]) -> str:
    return "; ".join(words for constraint in constraints for words in _words(constraint))


def _words(limit: Constraint) -> Iterator[str]:
    match limit:
        case Ranks():
            yield from (f"rank{_of(name)} {spans_text(spans)}" for name, spans in limit.allowed.items())
        case StaticShapes():
            yield "static shapes" if limit.required else "any shapes"
        case ConstantInputs():
            yield f"constant {', '.join(limit.names)}"
        case Absent():
            yield f"without {', '.join(limit.names)}"
        case OnlyAfter() | OnlyBefore() | OnlyIn():
            yield f"{limit.key.replace('_', ' ')} {' or '.join(limit.names)}"
        case Attributes():
            yield from (f"{name}: {_values(allowed)}" for name, allowed in limit.allowed.items())
        case Values():
            yield from (f"constant {name}: {allowed.words}" for name, allowed in limit.allowed.items())
        case Axis():
            yield f"axis {limit.allowed.words}"
        case Sizes():
            for operand, axis, spans, step in limit.limits:
                bounds = " and ".join(filter(None, (spans_text(spans), f"a multiple of {step}" * (step > 1))))
                yield f"{'each size' if axis is None else f'size of axis {axis}'}{_of(operand)}: {bounds}"
        case Broadcasts():
            yield "no broadcasting" if limit.most == "none" else f"{limit.most} broadcasting at most"
        case _:
            yield f"{limit.key}: {inline_yaml(limit.data())}"


def _values(allowed: Allowed) -> str:
    return " or ".join(filter(None, (allowed.words, "" if allowed.mode else "its default")))


def _of(operand: str) -> str:
    return "" if operand == DATA else f" of {operand}"


def front_end_lines(front_end: FrontEnd) -> Iterator[str]:
    if front_end.folds:
        what = "what is constant" + " once the inputs' sizes are fixed" * (front_end.folds == "static")
        yield f"Its loader folds {what}" + f", except {', '.join(front_end.never_folds)}" * bool(
            front_end.never_folds
        )
    if front_end.drops:
        yield f"Its loader drops, where they change nothing: {', '.join(front_end.drops)}"
    if front_end.expands:
        yield "Its loader runs the function body of an operator that has no kernel"
    fused = [
        f"{op} ({limit_words(variant.constraints) or 'always'})"
        for op, variants in front_end.fuses.items()
        for variant in variants
    ]
    if fused := [*(f"the nodes that compute {name}" for name in front_end.patterns), *fused]:
        yield f"Its loader fuses {', '.join(fused)}"
    if front_end.casts:
        casts = ", ".join(f"{name} in {to}" for name, to in front_end.casts.items())
        yield f"For want of a kernel, it computes {casts}"
