"""A variant's restriction, clause by clause: limits for what is understood, and words for the rest."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.yaml_files import Node, inline_yaml, parse_yaml
from onnxcov.profiles.constraints import CONSTRAINTS
from onnxcov.profiles.constraints.base import Constraint
from onnxcov.profiles.constraints.values import Types
from onnxcov.profiles.profile import Support
from onnxcov.profiles.tables.entries import one_line
from onnxcov.profiles.tables.limits.facts import Limits
from onnxcov.profiles.tables.limits.nouns import Vocabulary, vocabulary
from onnxcov.profiles.tables.limits.sentences import Alternatives, all_of, read_clause
from onnxcov.profiles.tables.marks import says_unlimited
from onnxcov.profiles.tables.phrases import clauses, plain
from onnxcov.profiles.variant import Variant

MAX_CLAUSES = 3_000
"""Of one table. Those beyond stay words."""

_GOES_ON = re.compile(r"(?:or|otherwise|else|unless|except|but|however|also|alternatively)\b|否则|除非")


@dataclass(frozen=True)
class Clause:
    op: str
    words: str
    limit: str = ""
    """As a profile writes it. Empty where the words are carried as they are."""


def with_limits(
    ops: Mapping[str, Support], keep_words: bool
) -> tuple[dict[str, Support], tuple[Clause, ...]]:
    seen: list[Clause] = []
    limited = {}
    for op, support in ops.items():
        variants: list[Variant] = []
        for variant in support.variants:
            is_read = variant.restriction and not keep_words and len(seen) < MAX_CLAUSES
            if is_read and (words := vocabulary(op)):
                read, its_clauses = _read(variant, words)
            else:
                read, its_clauses = [_as_words(variant)], [Clause(op, one_line(variant.restriction or ""))]
            variants += read
            seen += its_clauses if variant.restriction else []
        limited[op] = replace(support, variants=tuple(variants))
    return limited, tuple(dict.fromkeys(seen))


def _as_words(variant: Variant) -> Variant:
    return replace(variant, restriction=variant.restriction and one_line(variant.restriction))


def _read(variant: Variant, words: Vocabulary) -> tuple[list[Variant], list[Clause]]:
    written = [clause for clause in clauses(variant.restriction or "") if not says_unlimited(clause)]
    unread = [_as_words(variant)], [Clause(words.op, one_line(clause)) for clause in written]
    if any(_GOES_ON.match(plain(clause)) for clause in written):
        return unread
    found, kept = [], []
    is_under_label = False
    for clause in written:
        alternatives = [] if is_under_label else _alternatives(clause, variant, words)
        limit = " or ".join(inline_yaml(_data(limits, variant, words, brief=True)) for limits in alternatives)
        found.append(Clause(words.op, one_line(clause), limit))
        kept += [alternatives] if alternatives else []
        # What follows "Not supported:" or "For opset 11:" is said under that label.
        label, colon, _ = plain(clause[:200]).partition(":")
        is_label = colon and not words.nouns(label) and (not alternatives or "unsupported" in label)
        is_under_label = is_under_label or bool(is_label)
    together: Alternatives = [{}]
    for alternatives in kept:
        together = all_of(together, alternatives)
    constraints = [_constraints(limits, variant, words) for limits in together]
    if not kept or not constraints or not all(constraints):
        return unread
    rest = " ".join(clause.words for clause in found if not clause.limit) or None
    return [replace(variant.limited(*each), restriction=rest) for each in constraints], found


def _alternatives(clause: str, variant: Variant, words: Vocabulary) -> Alternatives:
    """A clause of several lines may also be a clause on each."""
    alternatives = read_clause(plain(clause), words.op)
    if not alternatives and 0 < clause.count("\n") < 6 and ":" not in plain(clause):
        alternatives = all_of(*(read_clause(plain(line), words.op) for line in clause.split("\n")))
    return alternatives if all(_constraints(limits, variant, words) for limits in alternatives) else []


def _data(limits: Limits, variant: Variant, words: Vocabulary, brief: bool = False) -> dict[str, Any]:
    """With `brief`, types stay as the clause gives them; else they narrow those that the variant has."""
    data: dict[str, Any] = {}
    for path, value in limits.items():
        if value is None:
            data.setdefault(path[0], []).append(path[1])
            continue
        place = data
        for key in path[:-1]:
            place = place.setdefault(key, {})
        place[path[-1]] = value
    if brief:
        own = {each.key: each.data() for each in _constraints(limits, variant, words)}
        return {key: data[key] if key in (Types.key, "sizes") else own[key] for key in data}
    if types := data.get(Types.key):
        has = set(column.allowed) if (column := variant.get(Types)) else None
        if isinstance(types, dict):
            data[Types.key] = sorted((has or words.types) - set(types["not"]))
        else:
            data[Types.key] = sorted(has.intersection(types) if has else types)
    return data


def _constraints(limits: Limits, variant: Variant, words: Vocabulary) -> list[Constraint]:
    """Through the reader of profiles, so none unless all are valid for the operator's schema."""

    def refuse(node: Node, cause: str) -> None:
        raise node.error(cause)

    try:
        fields = parse_yaml(Path(), inline_yaml(_data(limits, variant, words))).fields(CONSTRAINTS)
        return [CONSTRAINTS[key].read(node, words.op, refuse) for key, node in fields.items()]
    except OnnxcovError:
        return []
