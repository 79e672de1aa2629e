"""Changes to text that keep it nearly well formed, so that they reach past the parser."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any

import yaml

from fuzz.samples import ENDINGS, ending_of, strings_in
from onnxcov.base.errors import OnnxcovError
from onnxcov.base.yaml_files import Node, parse_yaml

ODD_WORDS = (
    *(
        "",
        " ",
        "0",
        "-1",
        "-0",
        "007",
        "1.0",
        "1,200",
        "1e400",
        "nan",
        ".inf",
        "0x1f",
        "1_0",
        "9" * 12,
        "9" * 20,
    ),
    *(
        "0-0",
        "9-1",
        "1-999999999",
        "0+",
        "1-*",
        "1048576",
        "XFD1048576",
        "2026-02-30",
        "null",
        "~",
        "true",
        "no",
    ),
    *("\N{SUPERSCRIPT TWO}", "\N{ARABIC-INDIC DIGIT THREE}", "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}"),
    *("\N{LATIN SMALL LETTER LONG S}", "\N{NO-BREAK SPACE}", "\N{LINE SEPARATOR}", "\N{GRINNING FACE}"),
    *("\ufeff", "\x85", "\x1b", "\x1f", "\x7f", "\t", "\n", "\\ud800", "\\0", "&#0;", "%2e%2e", "%2f", "%00"),
    *(
        "..",
        "../",
        "/",
        "\\",
        "C:",
        "~/",
        "=1",
        "<<",
        "&a ",
        "*a",
        "!!binary ",
        "? ",
        ": ",
        "- ",
        "---",
        "```",
    ),
    *"[]{}()<>|,;:#@'\"`*+-=.",
)
_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_CELL = re.compile(r"[^|,;\t\n<>\"]+")
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_MOST_VALUES = 2000


class Mutator:
    """It draws on the seeds, and on a dictionary of the words in the readers' own source."""

    def __init__(self, seeds: Callable[[], Iterable[bytes]], *sources: str) -> None:
        self._seeds, self._sources = seeds, sources

    def __call__(self, data: bytes, choice: Random) -> bytes | None:
        if choice.random() < 0.2 or not data or data[1:3] == b"PK":
            return None
        if choice.random() < 0.02:
            return bytes([choice.randrange(len(ENDINGS))]) + data[1:]
        text = data[1:].decode(errors="ignore")
        is_yaml = ending_of(data) in (".yaml", ".json", ".baseline")
        if is_yaml and choice.random() < 0.7 and (value := _values(text)):
            text = _dumped(self._changed_value(value, choice), choice)
        else:
            text = self._changed_text(text, choice)
        return data[:1] + text.encode(errors="ignore")

    @cached_property
    def _texts(self) -> list[str]:
        return [seed[1:].decode(errors="ignore") for seed in self._seeds() if seed[1:]]

    @cached_property
    def _words(self) -> list[str]:
        texts = strings_in(*self._sources)
        patterns = (re.sub(r"\\\w", "|", text) for text in texts if "|" in text)
        phrases = (phrase for text in patterns for phrase in re.findall(r"\w[\w ]+", text))
        return sorted({*(text for text in texts if len(text) < 24), *phrases})

    @cached_property
    def _pairs(self) -> list[list[tuple[str, Any]]]:
        """The seeds' keys and values, by key, so that a rare key is as likely as a common one."""
        by_key: dict[str, list[tuple[str, Any]]] = {}
        for mapping in (inner for text in self._texts for inner in _containers(_values(text))):
            for key, value in mapping.items() if isinstance(mapping, dict) else ():
                by_key.setdefault("Op" if key[:1].isupper() else key, []).append((key, value))
        return list(by_key.values())

    def _word(self, choice: Random) -> str:
        of_seed = _TOKEN.findall(choice.choice(self._texts))
        return choice.choice(choice.choice((ODD_WORDS, self._words, of_seed or ODD_WORDS)))

    def _changed_text(self, text: str, choice: Random) -> str:
        """One word, cell or line is replaced, removed, repeated or given a neighbour."""
        pattern = choice.choice((_TOKEN, _TOKEN, _CELL, re.compile(".*\n")))
        start, end = choice.choice([found.span() for found in pattern.finditer(text)] or [(0, 0)])
        donor = choice.choice((text, choice.choice(self._texts)))
        is_word = pattern is _TOKEN or choice.random() < 0.2
        old, new = (
            text[start:end],
            self._word(choice) if is_word else choice.choice(pattern.findall(donor) or [""]),
        )
        return text[:start] + choice.choice((new, new, old + new, f"{old} {new}", "", old * 2)) + text[end:]

    def _changed_value(self, root: Any, choice: Random) -> Any:
        top = [root]
        container = choice.choice([inner for inner in _containers(top) if inner])
        key = choice.choice(list(container) if isinstance(container, dict) else range(len(container)))
        old, (other_key, other) = container[key], choice.choice(choice.choice(self._pairs))
        action = choice.randrange(8)
        if action == 0 and container is not top:
            del container[key]
        elif action <= 2 and isinstance(container, dict):
            container[other_key] = other
        elif action <= 2 and container is not top:
            container.append(choice.choice((old, other, {other_key: other})))  # `old` again is an alias
        elif action == 3 and isinstance(container, dict):
            container[choice.choice((other_key, self._word(choice), key + self._word(choice)))] = (
                container.pop(key)
            )
        elif action <= 5 and isinstance(old, str):
            container[key] = self._changed_text(old, choice)
        else:
            wrapped = ([old], {other_key: old}, {str(old)[:30]: {other_key: other}})
            container[key] = choice.choice((other, self._word(choice), None, [], {}, *wrapped))
        return top[0]


def stretch(data: bytes, choice: Random, size: int) -> bytes:
    """One short piece, or a line, many times over: as it is, or numbered so that the copies differ."""
    text = data[1:].decode(errors="ignore")
    pieces = choice.choice((_TOKEN, _TOKEN, re.compile(".*\n"))).findall(text) or [""]
    start = choice.randrange(len(pieces))
    end = start + choice.choice((0, 1, 1, 2, 3, 5))
    piece = "".join(pieces[start:end]) or choice.choice(ODD_WORDS) or " "
    words = [*re.finditer(r"\w+", piece)]
    if words and choice.random() < 0.4:
        at = choice.choice(words).end()
        copies = "".join(f"{piece[:at]}{n:05}{piece[at:]}" for n in range(size // (len(piece) + 5)))
    else:
        copies = piece * (size // len(piece))
    return data[:1] + "".join((*pieces[:start], copies, *pieces[start:])).encode()


def _values(text: str) -> Any:
    def plain(node: Node) -> Any:
        if node.is_mapping:
            return {key.text("a key"): plain(value) for key, value in node.pairs()}
        return [*map(plain, node.items())] if node.is_list else node.value

    with suppress(OnnxcovError):
        root = parse_yaml(Path(), text)
        return plain(root) if root.size < _MOST_VALUES else None
    return None


def _containers(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        yield value
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _containers(inner)


def _dumped(value: Any, choice: Random) -> str:
    if choice.random() < 0.15:
        return json.dumps(value, ensure_ascii=False)
    with suppress(UnicodeError):
        style = choice.choice((None, False))
        return yaml.dump(value, Dumper=_DUMPER, sort_keys=False, allow_unicode=True, default_flow_style=style)
    return ""
