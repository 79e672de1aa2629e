"""A Markdown task list: `- [x] Conv` is supported, `- [ ] Relu` is not."""

import re

from onnxcov.profiles.tables.claims import Claim, Log, Table
from onnxcov.profiles.tables.names import is_known, parse_names
from onnxcov.profiles.tables.prose_lists import Item, item_claims, parse_item
from onnxcov.profiles.tables.source import Source

_TASK = re.compile(r"^ *(?:[-*+]|\d+[.)]) \[([ xX])\] +(?:\d+\. )?(.+)", re.MULTILINE)


def find_checklist(source: Source) -> list[Table]:
    tasks = [(tick, _item(text)) for tick, text in _TASK.findall(source.text)]

    def read(log: Log) -> list[Claim]:
        return [claim for tick, item in tasks for claim in item_claims(item, tick == " ", log)]

    is_of_operators = 2 * sum(is_known(item.names) for _, item in tasks) > len(tasks)
    return [Table("", "a task list", read)] if is_of_operators and not source.is_document else []


def _item(text: str) -> Item:
    """A name may be followed by any words, such as who took the task."""
    item = parse_item(text)
    return item if parse_names(item.names) else Item(item.names.partition(" ")[0].rstrip(",."))
