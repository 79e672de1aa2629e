"""YAML that people write: read within limits, with a line number for every value.

Scalars stay text until the reader says what it expects, so `no`, `1.10` and `1e5` mean what they say.
"""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.files import read_text
from onnxcov.base.messages import at_line
from onnxcov.base.wording import did_you_mean, printable

MAX_DEPTH = 32
MAX_VALUES = 1_000_000
"""With every alias counted as all that it stands for, and long text as several values."""
_CHARACTERS_PER_VALUE = 64
_VALUES_OF_ANY_FILE, _VALUES_PER_CHARACTER = 100_000, 10
"""A short file has a lower limit, so that its aliases cannot make it cost what the longest does."""

_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NOTHING = ("", "~", "null", "Null", "NULL")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_MERGE_KEY = "<<"
_ESCAPE = re.compile(r"\\\\|(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})")


@dataclass(frozen=True, slots=True)
class Node:
    path: Path
    line: int
    value: "str | tuple[Node, ...] | None"
    """A mapping's keys and values alternate."""
    is_mapping: bool = False
    size: int = 1
    depth: int = 0

    @property
    def is_list(self) -> bool:
        return isinstance(self.value, tuple) and not self.is_mapping

    @property
    def is_empty(self) -> bool:
        return self.value is None

    def says(self, words: str) -> str:
        return at_line(self.path, self.line, words)

    def error(self, cause: str) -> OnnxcovError:
        return OnnxcovError(self.says(cause))

    def text(self, what: str) -> str:
        if isinstance(self.value, tuple):
            raise self.error(f"{what} must be one value, not a {'mapping' if self.is_mapping else 'list'}")
        return (self.value or "").strip()

    def flag(self, what: str) -> bool:
        if (text := self.text(what).lower()) not in _FLAGS:
            raise self.error(f"{what} must be true or false, not {text[:40]!r}")
        return _FLAGS[text]

    def whole(self, what: str) -> int:
        if not (text := self.text(what)).isdecimal() or len(text) > 18:
            raise self.error(f"{what} must be a whole number in plain digits, not {text[:40]!r}")
        return int(text)

    def items(self) -> tuple["Node", ...]:
        """A list's entries. Any other value counts as a list of one, and nothing as an empty list."""
        if isinstance(self.value, tuple) and self.is_list:
            return self.value
        return () if self.is_empty else (self,)

    def pairs(self) -> list[tuple["Node", "Node"]]:
        """A mapping's keys and values, repeats included, then those that `<<` merges into it."""
        if self.is_empty:
            return []
        if not isinstance(self.value, tuple) or not self.is_mapping:
            raise self.error("expected `key: value` lines here")
        written = list(zip(self.value[::2], self.value[1::2], strict=True))
        pairs = [pair for pair in written if pair[0].value != _MERGE_KEY]
        taken = {key.text("a key") for key, _ in pairs}
        for other in (item for key, value in written if key.value == _MERGE_KEY for item in value.items()):
            new = [pair for pair in other.pairs() if pair[0].text("a key") not in taken]
            taken.update(key.text("a key") for key, _ in new)
            pairs += new
        return pairs

    def fields(self, known: Collection[str]) -> dict[str, "Node"]:
        """A mapping's values by key, which may be in any case. Unknown and repeated keys are refused."""
        found: dict[str, Node] = {}
        for key, value in self.pairs():
            name = key.text("a key").lower().replace("-", "_").replace(" ", "_")
            if name not in known:
                hint = did_you_mean(name, known) or f"; the keys here are {', '.join(known)}"
                raise key.error(f"unknown key {key.text('a key')[:60]!r}{hint}")
            if name in found:
                raise key.error(f"{name} is given twice; keep one")
            found[name] = value
        return found


def read_yaml(path: Path) -> Node:
    return parse_yaml(path, read_text(path))


def parse_yaml(path: Path, text: str, first_line: int = 1) -> Node:
    """The one document in the text. Tags are ignored, so nothing is ever constructed or run."""
    try:
        documents = [node for node in _documents(path, _from_json(text), first_line) if not node.is_empty]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        has_tab = "\t" in "".join(text.split("\n")[line : line + 1])
        hint = "indent with spaces, not tabs" if has_tab else "check the indentation and quotes"
        raise Node(path, first_line + line, None).error(f"not valid YAML ({error.problem}); {hint}") from None
    except yaml.YAMLError as error:
        raise OnnxcovError(f"{path}: not valid YAML ({str(error).splitlines()[0]})") from None
    if len(documents) > 1:
        raise documents[1].error("a second YAML document starts here; keep one")
    return documents[0] if documents else Node(path, first_line, None)


def _from_json(text: str) -> str:
    """JSON is YAML, but for the two escapes in which it writes a character such as an emoji."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    return _ESCAPE.sub(lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], text)


def inline_yaml(data: object) -> str:
    """One value on one line, to stand after a key or a dash."""
    text = yaml.dump(
        [data], Dumper=_Dumper, sort_keys=False, default_flow_style=True, allow_unicode=True, width=1 << 30
    )
    return printable(text.strip()[1:-1])  # its escapes are YAML's too, between double quotes


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')


def _documents(path: Path, text: str, first_line: int) -> Iterator[Node]:
    """Built from the parser's events, so that the limits hold before anything large or deep exists."""
    anchors: dict[str | None, Node] = {}
    unfinished: list[tuple[yaml.CollectionStartEvent, int, list[Node]]] = []
    values, most = 0, min(MAX_VALUES, _VALUES_OF_ANY_FILE + _VALUES_PER_CHARACTER * len(text))
    for event in yaml.parse(text, _PARSER):
        line = first_line + (event.start_mark.line if event.start_mark else 0)
        if isinstance(event, yaml.CollectionStartEvent):
            unfinished.append((event, line, []))
            _keep_limits(Node(path, line, None), len(unfinished), values, most)
            continue
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NOTHING else event.value
            node = anchors[event.anchor] = Node(
                path, line, value, size=1 + len(value or "") // _CHARACTERS_PER_VALUE
            )
        elif isinstance(event, yaml.CollectionEndEvent):
            start, line, inner = unfinished.pop()
            size, depth = sum(n.size for n in inner), max((n.depth for n in inner), default=0)
            is_mapping = isinstance(start, yaml.MappingStartEvent)
            node = anchors[start.anchor] = Node(path, line, tuple(inner), is_mapping, size + 1, depth + 1)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise Node(path, line, None).error(f"*{event.anchor} names no anchor; put it in quotes")
            node = anchors[event.anchor]
            values += node.size - 1
        else:
            continue
        values += 1
        _keep_limits(node, len(unfinished) + node.depth, values, most)
        if unfinished:
            unfinished[-1][2].append(node)
        else:
            yield node


def _keep_limits(node: Node, depth: int, values: int, most: int) -> None:
    if depth > MAX_DEPTH:
        raise node.error(f"nested deeper than the limit of {MAX_DEPTH} levels")
    if values > most:
        raise node.error(f"more than the limit of {most:,} values, with aliases counted in full")
