"""A roadmap's operators as inputs to a build: a C header, and ONNX Runtime's reduced-build config."""

import re
from collections import defaultdict
from collections.abc import Iterable

from onnxcov.operators.families import FAMILIES
from onnxcov.operators.names import split_operator
from onnxcov.planning.roadmap import Roadmap
from onnxcov.render.plan import headline

_HEADER = """\
/* Made by onnxcov roadmap. {about}
 *
 * Each list calls X(identifier, "operator") once for each operator:
 *
 *     #define AS_ENUM(id, name) OP_##id,
 *     enum op {{ ONNXCOV_ALL_OPS(AS_ENUM) OP_COUNT }};
 */
#ifndef ONNXCOV_OPS_H
#define ONNXCOV_OPS_H

#define ONNXCOV_OP_COUNT {count}

{lists}

#endif
"""


def c_header(roadmap: Roadmap) -> str:
    """The existing and the planned operators, by family."""
    family_of = {item.unit.op: item.family for item in roadmap.items if item.unit.op}
    calls = defaultdict(list)
    for op, identifier in _identifiers(sorted(family_of)).items():
        calls[f"ONNXCOV_{family_of[op].upper()}_OPS(X)"].append(f"X({identifier}, {_c_string(op)})")
    lists = [_macro(name, calls[name]) for name in sorted(calls)] + [
        _macro("ONNXCOV_ALL_OPS(X)", sorted(calls))
    ]
    return _HEADER.format(about=_about(roadmap), count=len(family_of), lists="\n\n".join(lists))


def runtime_config(roadmap: Roadmap) -> str:
    """Every kernel that the runtime may call for the covered models, whether planned or there already."""
    names: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
    unwritable = set()
    for op, version in roadmap.runtime_kernels:
        domain, name = split_operator(op)
        if re.fullmatch(r"\w[\w.-]*", op, re.ASCII) and name:
            names[domain or "ai.onnx", version].add(name)
        else:
            unwritable.add(op)
    flags = roadmap.work.settings.rewriting.flags
    lines = [
        f"# Made by onnxcov roadmap. {_about(roadmap)}",
        *([f"# For the models as {flags} rewrites them, not for their files as they are."] if flags else []),
        *(f"# Left out, as this format cannot spell it: {_comment_safe(op)}" for op in sorted(unwritable)),
        *(f"{domain};{version};{','.join(sorted(ops))}" for (domain, version), ops in sorted(names.items())),
    ]
    return "\n".join(lines) + "\n"


def _about(roadmap: Roadmap) -> str:
    return _comment_safe(f"{headline(roadmap.work)}: {roadmap.work.census.title}".removesuffix(": "))


def _comment_safe(text: str) -> str:
    """Text that cannot end a comment, in C or in a config."""
    return re.sub(r"[^\w .,:;()%/+-]", "_", text, flags=re.ASCII)


def _macro(name: str, lines: list[str]) -> str:
    return " \\\n    ".join([f"#define {name}", *lines])


def _identifiers(ops: Iterable[str]) -> dict[str, str]:
    identifiers: dict[str, str] = {}
    taken: set[str] = set()
    for op in sorted(ops, key=lambda op: op not in FAMILIES):
        stem = re.sub(r"[^A-Za-z0-9]+", "_", op).strip("_")
        # Keywords and predefined macros are in one letter case, so a name in both cannot be one.
        if op not in FAMILIES and not (stem[:1].isalpha() and stem.lower() != stem != stem.upper()):
            stem = f"op_{stem}"
        identifier, number = stem, 1
        while identifier in taken:
            number += 1
            identifier = f"{stem}_{number}"
        taken.add(identifier)
        identifiers[op] = identifier
    return identifiers


def _c_string(text: str) -> str:
    escaped = re.sub(rb"[^\w .:-]", lambda found: b"\\%03o" % found[0][0], text.encode(errors="replace"))
    return f'"{escaped.decode()}"'
