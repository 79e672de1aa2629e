"""The API's keywords. scripts/build_api_options.py writes this file from the requests."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Literal, TypedDict

StrPath = str | PathLike[str]


class FetchOptions(TypedDict, total=False):
    test_data: bool | None
    dry_run: bool | None
    max_size: int | str | None
    manifest: StrPath | None
    jobs: int | str | None
    timeout: float | str | None
    select: str | Iterable[str] | None
    skip: str | Iterable[str] | None


class ScanOptions(TypedDict, total=False):
    append: bool | None
    strict: bool | None
    deep: bool | None
    dims: Mapping[str, str | int] | Iterable[str] | None
    manifest: StrPath | None
    jobs: int | str | None
    timeout: float | str | None
    select: str | Iterable[str] | None
    skip: str | Iterable[str] | None


class HistOptions(TypedDict, total=False):
    by: Literal["models", "nodes", "flops", "bytes"] | None
    failed: bool | None
    fold: Literal["constant", "static"] | None
    select: str | Iterable[str] | None
    skip: str | Iterable[str] | None


class PlanOptions(TypedDict, total=False):
    frontier: bool | None
    aim: Literal["models", "flops"] | None
    backend: StrPath | None
    target: float | str | None
    budget: float | str | None
    expect: float | str | None
    strategy: Literal["optimal", "greedy", "frequency"] | None
    time_limit: float | str | None
    have: StrPath | Iterable[StrPath] | None
    never: StrPath | Iterable[StrPath] | None
    require: str | Iterable[str] | None
    costs: StrPath | None
    weights: StrPath | None
    weight_by: Literal["family", "group", "corpus"] | None
    by: Literal["op", "version", "dtype"] | None
    strict: bool | None
    fold: Literal["constant", "static"] | None
    lower: bool | None
    select: str | Iterable[str] | None
    skip: str | Iterable[str] | None


class RoadmapOptions(TypedDict, total=False):
    kit: StrPath | None
    per_use: int | str | None
    case_size: int | str | None
    dims: Mapping[str, str | int] | Iterable[str] | None
    seed_weights: bool | None
    timeout: float | str | None
    memory: int | str | None
    jobs: int | str | None
    backend: StrPath | None
    target: float | str | None
    budget: float | str | None
    expect: float | str | None
    strategy: Literal["optimal", "greedy", "frequency"] | None
    time_limit: float | str | None
    have: StrPath | Iterable[StrPath] | None
    never: StrPath | Iterable[StrPath] | None
    require: str | Iterable[str] | None
    costs: StrPath | None
    weights: StrPath | None
    weight_by: Literal["family", "group", "corpus"] | None
    by: Literal["op", "version", "dtype"] | None
    strict: bool | None
    fold: Literal["constant", "static"] | None
    lower: bool | None
    select: str | Iterable[str] | None
    skip: str | Iterable[str] | None


class VerifyOptions(TypedDict, total=False):
    on: str | None
    device: str | None
    show_output: bool | None
    precision: str | None
    failures: StrPath | None
    dims: Mapping[str, str | int] | Iterable[str] | None
    inputs: StrPath | None
    seed_weights: bool | None
    each_node: bool | None
    fail_under: float | str | None
    timeout: float | str | None
    memory: int | str | None
    jobs: int | str | None
    download: bool | None
    manifest: StrPath | None
    reuse: bool | None
    scheduler: str | None
    backend: StrPath | None
    target: float | str | None
    budget: float | str | None
    expect: float | str | None
    strategy: Literal["optimal", "greedy", "frequency"] | None
    time_limit: float | str | None
    have: StrPath | Iterable[StrPath] | None
    never: StrPath | Iterable[StrPath] | None
    require: str | Iterable[str] | None
    costs: StrPath | None
    weights: StrPath | None
    weight_by: Literal["family", "group", "corpus"] | None
    by: Literal["op", "version", "dtype"] | None
    strict: bool | None
    fold: Literal["constant", "static"] | None
    lower: bool | None
    select: str | Iterable[str] | None
    skip: str | Iterable[str] | None


class BackendOptions(TypedDict, total=False):
    table: str | None
    columns: Mapping[str, str | int] | Iterable[str] | None
    marks: Mapping[str, str | int] | Iterable[str] | None
    versions: Literal["schema", "opset", "since"] | None
    min_opset: int | str | None
    max_opset: int | str | None
    name: str | None
    keep_words: bool | None
    falls_back: bool | None


class CheckOptions(TypedDict, total=False):
    models: StrPath | Iterable[StrPath] | None
    on: str | Iterable[str] | None
    strict: bool | None
    fail_under: float | str | None
    baseline: StrPath | None
    allow_missing: bool | None
    fold: Literal["constant", "static"] | None
    lower: bool | None
    dims: Mapping[str, str | int] | Iterable[str] | None
    jobs: int | str | None
    select: str | Iterable[str] | None
    skip: str | Iterable[str] | None


class ConformOptions(TypedDict, total=False):
    cases: StrPath | Iterable[StrPath] | None
    ops: str | Iterable[str] | None
    per_use: int | str | None
    case_size: int | str | None
    vary: bool | None
    dims: Mapping[str, str | int] | Iterable[str] | None
    seed_weights: bool | None
    device: str | None
    timeout: float | str | None
    memory: int | str | None
    jobs: int | str | None
    failures: StrPath | None
    save_cases: StrPath | None
    save_profile: StrPath | None
    probe: bool | None
    baseline: StrPath | None
    fail_under: float | str | None
    show_output: bool | None
    select: str | Iterable[str] | None
    skip: str | Iterable[str] | None


class LowerOptions(TypedDict, total=False):
    fold: Literal["constant", "static"] | None
    dims: Mapping[str, str | int] | Iterable[str] | None
    strict: bool | None
    inputs: StrPath | None
    no_compare: bool | None
    timeout: float | str | None
    memory: int | str | None


class OpsOptions(TypedDict, total=False):
    opset: int | str | None
    backends: StrPath | Iterable[StrPath] | None
    census: Iterable[int] | str | Iterable[Iterable[int] | str] | None
    select: str | Iterable[str] | None
    skip: str | Iterable[str] | None


class ComponentOptions(TypedDict, total=False):
    all: bool | None
    list: bool | None
    opset: int | str | None
    dtype: str | None
    attributes: str | Iterable[str] | None
    shape: Iterable[int] | str | None
    before: StrPath | None
    after: StrPath | None
    connections: Iterable[int] | str | Iterable[Iterable[int] | str] | None
    dims: Mapping[str, str | int] | Iterable[str] | None
    inputs: StrPath | None
    backend: StrPath | None
    strict: bool | None
    timeout: float | str | None
    memory: int | str | None


class ReportOptions(TypedDict, total=False):
    backends: StrPath | Iterable[StrPath] | None
    from_scratch: bool | None
    partitions: bool | None
    conformance: StrPath | None
    history: StrPath | None
    label: str | None
    target: float | str | None
    budget: float | str | None
    expect: float | str | None
    strategy: Literal["optimal", "greedy", "frequency"] | None
    time_limit: float | str | None
    have: StrPath | Iterable[StrPath] | None
    never: StrPath | Iterable[StrPath] | None
    require: str | Iterable[str] | None
    costs: StrPath | None
    weights: StrPath | None
    weight_by: Literal["family", "group", "corpus"] | None
    by: Literal["op", "version", "dtype"] | None
    strict: bool | None
    fold: Literal["constant", "static"] | None
    lower: bool | None
    select: str | Iterable[str] | None
    skip: str | Iterable[str] | None
