"""A unit: one piece of work that a plan can order. Its name is for people, and nothing is read from it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from onnxcov.census.records import AttributeValue
from onnxcov.operators.types import parse_element_type


def parse_value(text: str) -> AttributeValue:
    """`2`, `0.5`, `wrap` or `[2,2]`."""
    if text[:1] in "[(" and text[-1:] in "])":
        return tuple(parse_scalar(part.strip()) for part in text[1:-1].split(",") if part.strip())
    return parse_scalar(text)


def parse_scalar(text: str) -> int | float | str:
    if re.fullmatch(r"[-+]?\d{1,20}", text):
        return int(text)
    return float(text) if re.fullmatch(r"[-+]?(\d{1,40}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?", text) else text


def parse_whole(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else None


def value_text(value: AttributeValue | None) -> str:
    return f"[{','.join(map(str, value))}]" if isinstance(value, tuple | list) else str(value)


@dataclass(frozen=True, order=True)
class Kind:
    """What a unit adds to a backend."""

    name: str
    """As results give it."""
    template: str = field(compare=False)
    """Of a unit's name, with any of `{op}`, `{subject}` and `{value}`."""
    plural: str = field(default="", compare=False)
    """For a sentence on what was not checked."""
    parse: Callable[[str], AttributeValue | None] = field(default=parse_value, compare=False)
    """Of the value in a typed name; None where it is none."""

    def read(self, text: str) -> "Unit | None":
        """The unit that someone typed, with its operator as it is spelt."""
        if not (found := self._pattern.fullmatch(text)):
            return None
        parts = found.groupdict("")
        value = self.parse(parts["value"]) if "value" in parts else ""
        return None if value is None else Unit(parts.get("op", ""), self, parts.get("subject", ""), value)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        parts = {
            "op": r"(?P<op>\S+?)",
            "subject": r"(?P<subject>[\w.]+(?: \d+|\[-?\d+\])?)",
            "value": r"(?P<value>\S+|[\[(<][^\])>]*.)",
        }
        if self.template.startswith("{subject} "):  # a domain, which the default one leaves out
            return re.compile(f"(?:(?P<subject>[a-z.]+) )?{self.template.partition(' ')[2].format(**parts)}")
        return re.compile(self.template.format(**parts))


OPERATOR = Kind("operator", "{op}")
VERSION = Kind("version", "{op}-{value}", "versions", parse_whole)
OPSET = Kind("opset", "{subject} opset {value}", parse=parse_whole)
TYPE = Kind("type", "{op} {value}", "types", parse_element_type)
ANY = Kind("limit", "{op} any {subject}")
"""Does away with all the limits of one key."""
RESTRICTION = Kind("restriction", "{op} restriction")


@dataclass(frozen=True, order=True)
class Unit:
    """`Erf`, `Conv-22`, `Relu int64`, `Pad mode=wrap` or `opset 21`. Units of one name are equal."""

    op: str = field(compare=False)
    """Empty for an opset that the backend does not load."""
    kind: Kind = field(default=OPERATOR, compare=False)
    subject: str = field(default="", compare=False)
    """The attribute or operand that it is about, or an opset's domain."""
    value: AttributeValue = field(default="", compare=False)
    name: str = field(init=False)

    def __post_init__(self) -> None:
        name = self.kind.template.format(op=self.op, subject=self.subject, value=value_text(self.value))
        object.__setattr__(self, "name", name.lstrip() if self.kind == OPSET else name)

    def value_if(self, kind: Kind) -> AttributeValue | None:
        return self.value if self.kind == kind else None
