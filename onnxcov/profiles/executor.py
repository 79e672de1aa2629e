"""The built-in profile of onnxcov's own executor."""

from functools import cache

from onnxcov.executor.registry import all_kernels, body_versions
from onnxcov.profiles.profile import Profile, Support, Variant
from onnxcov.profiles.spans import Span, merged


@cache
def executor_profile() -> Profile:
    ops = {}
    for op in sorted({*all_kernels(), *body_versions()}):
        kernels = merged(Span(kernel.since, kernel.until) for kernel in all_kernels().get(op, ()))
        bodies = merged(Span(version, version) for version in body_versions().get(op, ()))
        variants = (Variant(versions=kernels), Variant(versions=bodies, through_body=True))
        ops[op] = Support(tuple(variant for variant in variants if variant.versions))
    return Profile("executor", ops, title="onnxcov's NumPy executor", source="its kernel registry")
