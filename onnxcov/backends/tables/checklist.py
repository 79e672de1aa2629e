"""A Markdown task list: `- [x] Conv` is supported, `- [ ] Relu` is not."""

import re

from onnxcov.backends.tables.claims import Claim, Log, Table
from onnxcov.backends.tables.names import is_known, read_names
from onnxcov.backends.tables.source import Source

_ITEM = re.compile(r"^ *(?:[-*+]|\d+[.)]) \[([ xX])\] +(?:\d+\. )?[*`\[]*([\w.:-]*\w)", re.MULTILINE)


def find_checklist(source: Source) -> list[Table]:
    items = _ITEM.findall(source.text)

    def read(log: Log) -> list[Claim]:
        return [
            Claim(name.op, "no" if tick == " " else "full", name.spans)
            for tick, text in items
            for name in read_names(text, "", log)
        ]

    is_of_operators = 2 * sum(is_known(text) for _, text in items) > len(items)
    return [Table("", "a task list", read)] if is_of_operators and not source.is_document else []
