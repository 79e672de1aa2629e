"""The three shipped corpora side by side, as Markdown.

Usage: python scripts/compare_corpora.py > reports/corpora.md
"""

from collections import Counter
from collections.abc import Iterator

import onnxcov
from onnxcov.base.wording import share
from onnxcov.census.shipped import SHIPPED, ZOO, operator_sets
from onnxcov.render.tables import markdown_table

TARGET = "90%"


def sections() -> Iterator[str]:
    models = {name: [set(ops) for ops in operator_sets(name)] for name in SHIPPED}
    used = {name: Counter(op for ops in its for op in ops) for name, its in models.items()}
    today = [name for name in SHIPPED if name != ZOO]

    def covered(name: str, ops: set[str]) -> str:
        return share(sum(its <= ops for its in models[name]), len(models[name]))

    yield "# The three corpora\n"
    yield "[docs/corpora.md](../docs/corpora.md) says where each comes from, and what it doesn't know.\n"
    yield f"## What each one's {TARGET} plan covers of the others\n"
    rows = []
    for name in SHIPPED:
        plan = onnxcov.plan(name, target=TARGET, time_limit=300)
        ops = {step["op"] for step in plan["steps"]}
        size = f"{len(ops)}{'' if plan['proven'] else ' (not proven least)'}"
        rows.append(
            [name, len(models[name]), len(used[name]), size, *(covered(other, ops) for other in SHIPPED)]
        )
    yield markdown_table(["planned on", "models", "operators", "in the plan", *SHIPPED], rows)

    yield "## Operators that today's models need, and the zoo never shows\n"
    reach = " and ".join(f"{covered(name, set(used[ZOO]))} of `{name}`" for name in today)
    yield f"All the zoo's {len(used[ZOO])} operators cover {reach}."
    yield "Each cell is the share of models that use the operator.\n"
    new = {op for name in today for op in used[name]} - used[ZOO].keys()
    ranked = sorted(new, key=lambda op: (-sum(used[name][op] / len(models[name]) for name in today), op))
    cells = (
        [op, *(share(used[n][op], len(models[n])) if used[n][op] else "" for n in today)] for op in ranked
    )
    yield markdown_table(["operator", *today], cells)


if __name__ == "__main__":
    print("\n".join(sections()), end="")
