"""Named tuples stored field by field: each distinct value once, and which of them each record has."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, repeat
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

Record = TypeVar("Record", bound=NamedTuple)
Packed = tuple[str, str, str]
"""A field's name, then as JSON its distinct values and each record's place among them."""

_MIXED_NUMBERS = ("attributes", "values")
"""In these fields 1 and 1.0 differ, though they are equal."""


def packed(records: Sequence[NamedTuple], first: int) -> Iterator[Packed]:
    """The fields from place `first` on, except those that no record knows."""
    from msgspec.json import encode  # which the verbs that only read need not load

    for at, name in enumerate(records[0]._fields[first:] if records else (), first):
        column = list(map(itemgetter(at), records))
        places = defaultdict[Any, int](count().__next__)
        picks = list(map(places.__getitem__, map(repr, column) if name in _MIXED_NUMBERS else column))
        choices = list(dict(zip(picks, column, strict=True)).values())
        if choices != [None]:
            yield name, json.dumps(choices, separators=(",", ":")), encode(picks).decode()


def records_from(kind: type[Record], first: Sequence[Sequence[Any]], later: Iterable[Packed]) -> list[Record]:
    """`first` holds the leading fields as columns. A later field that is not stored is None."""
    columns: dict[str, Iterable[Any]] = {name: repeat(None, len(first[0])) for name in kind._fields}
    columns.update(zip(kind._fields, first, strict=False))
    for name, choices, picks in later:
        if name in columns:
            columns[name] = map(as_tuples(json.loads(choices)).__getitem__, json.loads(picks))
    rows = zip(*columns.values(), strict=True)
    return list(map(tuple.__new__, repeat(kind), rows))  # a named tuple's own constructor is far slower


def as_tuples(value: Any) -> Any:
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value
