"""The real tables against their model-labelled counts and spot facts."""

import json
from collections import Counter
from functools import cache

import pytest

from onnxcov.census.records import Use
from onnxcov.coverage.support import judge
from onnxcov.operators.names import parse_operator, split_operator
from onnxcov.operators.schemas import schema_version
from onnxcov.operators.types import from_specification, parse_element_type
from onnxcov.profiles.constraints.values import OperandTypes, Types
from onnxcov.profiles.spans import Span, merged
from onnxcov.profiles.tables import Overrides, read_table
from onnxcov.profiles.tables.cells import parse_type
from tests.places import SHARED

ANSWERS = SHARED / "tables/expected.json"
EXPECTED = json.loads(ANSWERS.read_text(encoding="utf-8")) if ANSWERS.exists() else {"absent": {}}
TABLES = [key for key in EXPECTED if not key.startswith("_")]

pytestmark = pytest.mark.usefixtures("shared")


@cache
def reading(key):
    file, _, name = key.partition("#")
    return read_table(SHARED / "tables" / file, name or None, Overrides(keep_words=True))


def published_status(support):
    """The answers have no status for an operator whose test failed."""
    return support.status if support.variants else "no"


@pytest.mark.parametrize("key", TABLES)
def test_counts(key):
    profile, expected = reading(key).profile, EXPECTED[key]
    statuses = Counter(published_status(support) for support in profile.ops.values())
    found = {
        "listed": len(profile.ops),
        "distinct_bare_names": len({split_operator(op)[1] for op in profile.ops}),
        "supported": statuses["full"] + statuses["partial"],
        **{status: statuses[status] for status in ("full", "partial", "no")},
        "by_domain": Counter(split_operator(op)[0] or "ai.onnx" for op in profile.ops),
    }
    shared_keys = found.keys() & expected.keys()
    assert {name: found[name] for name in shared_keys} == {name: expected[name] for name in shared_keys}
    low, high = expected.get("prose_opsets", (None, None))
    assert profile.opsets == ({"": Span(low or 1, high)} if high else {})
    for op in expected.get("unknown_default_domain_names", ()):
        assert parse_operator(op) in "".join(reading(key).warnings)


@pytest.mark.parametrize("key", [key for key in TABLES if "spot" in EXPECTED[key]])
def test_spot_facts(key):
    profile = reading(key).profile
    is_pinned = EXPECTED[key].get("open_range", "").startswith("pinned")
    for fact in EXPECTED[key]["spot"]:
        op = parse_operator(fact["op"])
        support = profile.ops.get(op)
        assert (published_status(support) if support else "absent") == fact["status"], op
        if "restriction" in fact:
            assert fact["restriction"] in support.restriction, op
        if "dtypes" in fact:
            written = [name.replace("INF64", "INT64") for name in fact["dtypes"]]
            assert set((support.variants[0].get(Types) or Types()).allowed) == {
                t for name in written for t in parse_type(name)
            }, op
        if "kernels" in fact:
            assert kernels_of(support) == kernels_in(fact), op
        elif "opsets" in fact:
            check_range(op, support, fact["opsets"], is_pinned)
        for version in fact.get("versions_listed", ()):
            assert not blocked_by_version(profile, op, version), (op, version)
        for version in fact.get("versions_refused", ()):
            assert blocked_by_version(profile, op, version), (op, version)
        for version, sides in fact.get("types_by_version", {}).items():
            [variant] = [v for v in support.variants if any(s.holds(int(version)) for s in v.versions)]
            assert variant.get(OperandTypes).allowed == {
                f"{side[:-1]} {index}": tuple(sorted(map(parse_element_type, names)))
                for side, operands in sides.items()
                for index, names in operands.items()
            }


def kernels_of(support):
    return {
        (version, tuple((variant.get(OperandTypes) or OperandTypes({})).allowed.items()))
        for variant in support.variants
        for span in variant.versions
        for version in range(span.low, span.high + 1)
    }


def kernels_in(fact):
    return {
        (
            version,
            tuple((name, tuple(sorted(map(from_specification, ts)))) for name, ts in k["types"].items()),
        )
        for k in fact["kernels"]
        for version in range(k["opsets"][0], (k["opsets"][1] or k["opsets"][0]) + 1)
    }


def check_range(op, support, written, is_pinned):
    [(low, high)] = written
    spans = merged(span for variant in support.variants for span in variant.versions or variant.opsets)
    if op.startswith("ai.onnx.ml") and low > 5:  # an opset of the default domain, which limits nothing here
        assert spans == ()
    elif is_pinned and high is None:
        assert spans[0].low == low and spans[-1].high is not None, op
    else:
        assert spans == (Span(low, high),), op


def blocked_by_version(profile, op, opset):
    return bool(judge(profile, Use(op, opset, schema_version(op, opset))).blockers)


def test_what_numbers_mean_changes_the_verdict():
    assert not blocked_by_version(reading("ort-kernels.md#CUDAExecutionProvider").profile, "Conv", 21)
    assert blocked_by_version(reading("ort-kernels.md#CUDAExecutionProvider").profile, "Conv", 22)
    assert not blocked_by_version(reading("openvino.md").profile, "Conv", 22)
    assert blocked_by_version(reading("onnx-mlir-cpu.md").profile, "Conv", 23)


def test_the_catalogue_is_not_taken_for_a_backend_in_silence():
    assert "catalogue" in reading("pinto-opsets.csv").warnings[0]


def test_the_nuphar_header_on_the_zoo(cli, shared):
    header = shared / "tables/nuphar-op-list.h"
    assert cli("check", "--census", "zoo", "--backend", header, "--format", "json").json["covered"] == 799
