"""One thing that a clause asks for or rules out, such as `4d input` or `stride <= 4`, as a profile says it.

Each function gives None for words that it does not wholly understand, or that could mean two things.
"""

import re
from collections.abc import Iterable
from itertools import product
from typing import Any

from onnxcov.operators.families import family_of
from onnxcov.operators.roles import is_elementwise
from onnxcov.profiles.constraints.allowed import Allowed, Range
from onnxcov.profiles.tables.cells import parse_type
from onnxcov.profiles.tables.limits.nouns import Noun, Vocabulary
from onnxcov.profiles.tables.phrases import listed

Limits = dict[tuple[str, ...], Any]
"""Values by their path in a variant's YAML. A list of names has a path for each, with the value None."""

_VERB = re.compile(
    r":? ?(?:(?P<no>!=|unsupported|not|anything but|except)"
    r"|(?:must be|is|are|=|only supports|supports|only|of)"
    r"(?: (?:is|=|only|one of))?)?:? ?(?P<rest>.*?)(?: only)?"
)
_N = r"-?\d{1,9}(?:\.\d{1,9})?"
_BETWEEN = re.compile(
    rf"(?:range |from )?({_N}) ?(?:-|to|\.\.) ?({_N})|between ({_N}) and ({_N})|range \[({_N}), ({_N})\]"
    rf"|>= ({_N}),? (?:and )?<= ({_N})"
)
_NUMBER_WORDS = {"zero": "0", "false": "0", "one": "1", "true": "1", "all ones": "1", "all zeros": "0"}
_NUMBER_WORDS |= {"empty or all ones": "1", "non-negative": ">= 0", "positive": "> 0"}
_NEUTRAL = {"dilations": 1, "strides": 1, "pads": 0, "output_padding": 0}
_POSITIVE = ("kernel_shape", "strides", "dilations", "group", "blocksize", "size", "hidden_size", "K", "k")
_RANKS = re.compile(r"(<= )?((?:\dd?(?:,? or |,? and |, | ?/ ?| ?- ?| to ))*\d)d(?: (.+))?")
_SPATIAL = re.compile(r"(?:de)?conv(?:olution)?s?|pool(?:ing)?|spatial(?: dimensions)?|kernel(?:_shape)?")
_AXES = {"last": -1, "innermost": -1, "first": 0, "batch": 0, "channel": 1, "channels": 1}
_AXIS = re.compile(rf"(?:(?:along|on|over) )?({'|'.join(_AXES)})( axis| dim| dimension)?")
_SHAPES = r"(?: input| tensor)? (?:shapes?|dimensions|dims|sizes)"
_HIGHEST_RANK = 9


def both(parts: Iterable[Limits | None]) -> Limits | None:
    """All at once. Two different limits on one thing may be alternatives, and are not understood."""
    merged: Limits = {}
    for part in parts:
        if part is None:
            return None
        for path, value in part.items():
            earlier = merged.setdefault(path, value)
            if isinstance(earlier, dict) and isinstance(value, dict) and "not" in earlier.keys() & value:
                merged[path] = {
                    "not": [*earlier["not"], *(v for v in value["not"] if v not in earlier["not"])]
                }
            elif earlier != value:
                return None
    return merged or None


def fact(text: str, words: Vocabulary, denied: bool = False) -> Limits | None:
    """The limits under which it holds; with `denied`, under which it does not."""
    readers = (_rank_phrase, _shape_phrase, _broadcasting, _names, _modes, _types, _predicate)
    return next(filter(None, (read(text, words, denied) for read in readers)), None)


def _predicate(text: str, words: Vocabulary, denied: bool) -> Limits | None:
    """`strides and dilations must be 1`."""
    if found := re.fullmatch(rf"({_N}) <= (.+) <= ({_N})", text):
        text = f"{found[2]} {found[1]} to {found[3]}"
    elif found := re.fullmatch(r"(<= \d+) (channels)", text):
        text = f"{found[2]} {found[1]}"
    for gap in reversed(list(re.finditer("[ :]", text))):
        subject, verb = text[: gap.start()], _VERB.fullmatch(text[gap.start() :].strip())
        if verb and " or " not in subject and (nouns := words.nouns(subject)):
            if denied and len(nouns) > 1:
                return None
            is_denied = denied != bool(verb["no"])
            if not verb["rest"] and verb["no"] == "unsupported":
                return _names(subject, words, is_denied)
            if limits := both(_said_of(noun, verb["rest"], words, is_denied) for noun in nouns):
                return limits
    return None


def _said_of(noun: Noun, text: str, words: Vocabulary, denied: bool) -> Limits | None:
    if noun.kind == "types":
        return _types(text, words, denied)
    if noun.kind == "size":
        return None if denied else _size(noun, text)
    if noun.kind == "rank":
        return _rank_limit(_whole_numbers(text), words, denied)
    if noun.kind in ("shape", "data"):
        if found := re.fullmatch(rf"(static|fixed|dynamic)(?:{_SHAPES})?", text):
            follows = words.keeps_rank or noun.kind == "shape"  # the outputs' sizes are then static too
            return _shape_phrase(f"{found[1]} shapes", words, denied) if follows else None
        if text.startswith("rank "):
            return _rank_limit(_whole_numbers(text[5:]), words, denied)
        return _rank_phrase(text if " " in text.rpartition("d")[2] else f"{text} input", words, denied)
    name = noun.name
    if re.fullmatch("constant(?: tensors?| inputs?)?", text) and (formal := words.as_input(name)):
        return None if denied else {("constant_inputs", formal): None}
    if re.fullmatch(r"\dd", text) and name in words.inputs[1:] and name not in words.attributes:
        return None if denied or words.is_spatial else {("ranks", name): text[0]}
    if re.fullmatch("default(?: values?)?", text) and name in words.attributes:
        return None if denied else _left_out(name, words)
    return _axis(text, denied) if name in ("axis", "axes") else _values(name, text, words, denied)


def _axis(text: str, denied: bool) -> Limits | None:
    axes: list[int] = []
    for item in listed(text):
        if not (found := _AXIS.fullmatch(item)) and not re.fullmatch(r"-?\d", item):
            return None
        axes.append(_AXES[found[1]] if found else int(item))
    return {("axis",): {"not": axes} if denied else axes}


def _values(name: str, text: str, words: Vocabulary, denied: bool) -> Limits | None:
    kind = words.attributes.get(name, "")
    if kind == "STRING":
        each = [words.choices(name, item) for item in listed(re.sub(" modes?$", "", text))]
        entries: list[Any] = list(dict.fromkeys(v for values in each for v in values)) if all(each) else []
    elif kind.startswith(("INT", "FLOAT")) or (not kind and name in words.inputs[1:]):
        is_whole = kind.startswith("INT") or name in _POSITIVE
        lowest = 1 if name in _POSITIVE else 0 if name in _NEUTRAL and words.is_spatial else None
        entries = _numbers(text, is_whole, lowest)
    else:
        return None
    if not entries or (not kind and (is_elementwise(words.op) and words.op != "Pow")):
        return None
    written = Allowed(tuple(entries)).data()
    if denied:
        return {("attributes" if kind else "values", name): {"not": written}}
    if not kind:
        return {("values", name): written}
    defaults: list[Any] = [*words.defaults[name], *([_NEUTRAL[name]] if name in _NEUTRAL else [])]
    has_default = all(Allowed(tuple(entries)).holds(default) for default in defaults)
    return {("attributes", name): written if has_default else {"only": written}}


def _numbers(text: str, is_whole: bool, lowest: int | None) -> list[Any]:
    """`1, 3 or 5`, `1 to 7`, `<= 4` or `3x3`. A bare `[1, 7]` may be a list or a range, and is neither."""

    def number(written: str) -> int | float:
        return float(written) if "." in written else int(written)

    text = re.sub(r"^(?:in )?\{(.*)\}$", r"\1", _NUMBER_WORDS.get(text, text))
    if found := _BETWEEN.fullmatch(text):
        low, high = map(number, filter(None, found.groups()))
        return [Range(low, high)] if low <= high else []
    if found := re.fullmatch(rf"([<>])(=?) ({_N})(?:x\3)?", text):
        bound, step = number(found[3]), int(not found[2])
        if step and not is_whole:
            return []
        if found[1] == ">":
            return [Range(bound + step)]
        return [Range(lowest, bound - step)] if lowest is not None and lowest <= bound - step else []
    items = listed(text)
    if all(re.fullmatch(r"\d{1,4}(?:x\d{1,4}){1,2}", item) for item in items):
        return [tuple(map(int, item.split("x"))) for item in items]
    is_fraction = "/" in text and not is_whole
    return [*map(number, items)] if all(re.fullmatch(_N, i) for i in items) and not is_fraction else []


def _size(noun: Noun, text: str) -> Limits | None:
    path = ("sizes", noun.operand, noun.name)
    if found := re.fullmatch(r"multiple of ([1-9]\d{,5})", text):
        return {(*path, "multiple_of"): int(found[1])}
    sizes = _numbers(text, True, 1)
    return {(*path, "range"): Allowed(tuple(sizes)).data()} if sizes else None


def _whole_numbers(text: str) -> set[int]:
    allowed = Allowed(tuple(_numbers(re.sub(r"(?<=\d)d", "", text), True, 0)))
    return set(filter(allowed.holds, range(_HIGHEST_RANK + 1)))


def _rank_phrase(text: str, words: Vocabulary, denied: bool) -> Limits | None:
    """`4d input`, `2d or 3d pooling`, `conv3d`."""
    own = words.op.lower()
    if not (found := _RANKS.fullmatch(re.sub(rf"^({own}|conv|pool)(\dd)$", r"\2 \1", text))):
        return None
    ranks, noun = _whole_numbers((found[1] or "") + found[2]), found[3] or ""
    is_tensor = bool(re.fullmatch(r"(?:inputs?|tensors?|data)(?: tensors?| data)?", noun))
    is_spatial = words.is_spatial and (noun == own or bool(_SPATIAL.fullmatch(noun)))
    if not ranks or (noun and not is_tensor and not is_spatial and noun != own):
        return None
    if words.is_spatial and max(ranks) <= 3:
        if is_tensor or (not is_spatial and max(ranks) == 3 and (found[1] or len(ranks) == 1)):
            return None  # of the tensor, or of the window
        ranks = {rank + 2 for rank in ranks if rank}
    elif words.is_spatial and (is_spatial or (min(ranks) < 3 and not found[1])):
        return None
    elif max(ranks) <= 3 and not is_tensor and (family_of(words.op) == "normalization" or own == "pad"):
        return None  # frameworks' `BatchNorm2d` has rank 4
    return _rank_limit(ranks, words, denied)


def _rank_limit(ranks: set[int], words: Vocabulary, denied: bool) -> Limits | None:
    kept = "".join("x" if (rank in ranks) != denied else " " for rank in range(_HIGHEST_RANK + 1))
    spans = [
        f"{run.start()}+" if run.end() > _HIGHEST_RANK else f"{run.start()}-{run.end() - 1}"
        for run in re.finditer("x+", kept)
    ]
    if not ranks or not spans or family_of(words.op) in ("constant", "control", "sequence"):
        return None
    return {("ranks", "data" if words.keeps_rank else "input 0"): spans}


def _shape_phrase(text: str, words: Vocabulary, denied: bool) -> Limits | None:
    if re.fullmatch(("dynamic" if denied else "(?:static|fixed)") + _SHAPES, text):
        return {("static_shapes",): True}
    if (found := _AXIS.fullmatch(text)) and found[2]:
        return _axis(text, denied)
    if re.fullmatch("(?:one|single) output", text) and not denied:
        return {("absent", name): None for name in words.outputs[1:] if name in words.optional}
    return None


def _broadcasting(text: str, words: Vocabulary, denied: bool) -> Limits | None:
    if not is_elementwise(words.op) and words.op != "MatMul":
        return None
    if denied:
        return {("broadcasting",): "none"} if text == "broadcasting" else None
    if re.fullmatch("(?:both |all )?inputs must be (?:of )?same shape", text) and words.op != "MatMul":
        return {("broadcasting",): "none"}
    found = re.fullmatch("(scalar|unidirectional|multidirectional) broadcasting", text)
    return {("broadcasting",): found[1]} if found else None


def _names(text: str, words: Vocabulary, denied: bool) -> Limits | None:
    """`indices` or `dynamic k` that is ruled out, and `constant weights` that are asked for."""
    if found := re.fullmatch(("(?:dynamic|variable|non-constant)" if denied else "constant") + " (.+)", text):
        names = [words.as_input(noun.name) for noun in words.nouns(found[1])]
        is_clear = all(names) and found[1] not in ("padding", "pad")  # `constant padding` is a mode
        return {("constant_inputs", name): None for name in names if name} if is_clear else None
    nouns = words.nouns(text) if denied else []
    return both(_left_out(noun.name, words) if noun.kind == "name" else None for noun in nouns)


def _left_out(name: str, words: Vocabulary) -> Limits | None:
    if name in words.optional and name not in words.attributes:
        return {("absent", name): None}
    if name not in words.attributes or name in (*words.required, *words.inputs, "kernel_shape", "momentum"):
        return None
    if name != "group" and words.attributes[name] == "INT" and any(words.defaults[name]):
        return None  # `sorted` is on by default: to lack it may be never to sort, or always
    return {("attributes", name): [_NEUTRAL[name]] if name in _NEUTRAL else []}


def _modes(text: str, words: Vocabulary, denied: bool) -> Limits | None:
    """Values without their attribute's name, as in `nearest and linear modes`."""
    items = listed(re.sub(rf"(?: modes?| padding| interpolation)?(?: {words.op.lower()})?$", "", text))
    by_attribute: dict[str, list[str]] = {}
    for item, attribute in product(items, words.attributes):
        if words.choices(attribute, item) and item != "none":
            by_attribute.setdefault(attribute, []).append(item)
    if sum(map(len, by_attribute.values())) != len(items) or (len(by_attribute) > 1 and not denied):
        return None
    return both(_values(name, ", ".join(its), words, denied) for name, its in by_attribute.items())


def _types(text: str, words: Vocabulary, denied: bool) -> Limits | None:
    each = [parse_type(item) for item in listed(re.sub(" (?:data )?types?$", "", text))]
    types = sorted({name for names in each for name in names})
    if not all(each) or not words.types or (not denied and words.types.isdisjoint(types)):
        return None
    if family_of(words.op) in ("cast", "quantization"):
        return None  # of what it takes, or of what it makes
    return {("types",): {"not": types} if denied else types}
