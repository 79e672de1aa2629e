"""The built-in profile of the installed ONNX Runtime, from its own kernel registry."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from onnx import FunctionProto, TensorProto, helper

from onnxcov.base.errors import OnnxcovError
from onnxcov.base.optional import import_onnxruntime
from onnxcov.graph.building import build_model
from onnxcov.operators.names import operator_name, split_operator
from onnxcov.operators.schemas import all_schemas
from onnxcov.operators.types import from_specification
from onnxcov.profiles.bodies import body_opsets
from onnxcov.profiles.constraints.values import OperandTypes
from onnxcov.profiles.front_end import NO_FRONT_END
from onnxcov.profiles.profile import FULL, Profile, Support
from onnxcov.profiles.reader import builtin_front_end
from onnxcov.profiles.spans import Span, merged
from onnxcov.profiles.variant import Variant

CPU = "CPUExecutionProvider"
_SUFFIX = "ExecutionProvider"
_NO_END = 2**31 - 1
_PROBED_DOMAINS = ("", "ai.onnx.ml")
_BUILT_IN = {
    **{name: name for name in ("coreml", "cuda", "migraphx", "nnapi", "openvino", "tensorrt", "webnn")},
    "dml": "directml",
    "directml": "directml",
    "js": "webgpu",
    "webgpu": "webgpu-native",
}
"""The profile for a provider."""

Schemas = dict[str, dict[int, Any]]
"""The runtime's own schemas, by operator and version."""


@cache
def onnxruntime_profile(provider: str = "") -> Profile:
    """The provider may be written `CUDAExecutionProvider` or `cuda`; by default it is the CPU."""
    runtime = import_onnxruntime()
    kernels, schemas = _registry(runtime)
    # A provider that compiles its part of a graph registers only the copies to and from its device.
    kernels = [kernel for kernel in kernels if not kernel.op_name.startswith("Memcpy")]
    provider = _provider(provider or CPU, sorted({kernel.provider for kernel in kernels}))
    variants: defaultdict[str, list[Variant]] = defaultdict(list)
    for kernel in kernels:
        if kernel.provider == provider:
            op = operator_name(kernel.domain, kernel.op_name)
            variants[op] += _kernel_variants(op, kernel, schemas.get(op, {}))
    # What another provider lacks goes to the CPU's kernel before any body is tried.
    on_cpu = {operator_name(k.domain, k.op_name) for k in kernels if k.provider == CPU and provider != CPU}
    # Softplus has no kernel for double, and its body, written for opset 18, has an operator that 19 changed.
    bodies_expire = not _loads(runtime, "Softplus", TensorProto.DOUBLE, {"": 19})
    for op in all_schemas().keys() - on_cpu:
        variants[op] += _body_variants(op, schemas.get(op, {}), bodies_expire)
    ops = {op: Support(_compact(found)) for op, found in sorted(variants.items()) if found}
    return Profile(
        "onnxruntime" if provider == CPU else f"onnxruntime#{provider}",
        ops | {"Constant": FULL},  # the loader makes it an initializer
        title=f"ONNX Runtime {runtime.__version__}, {provider.removesuffix(_SUFFIX)}",
        source="the installed runtime's kernel registry",
        opsets={domain: Span(1, _newest_opset(runtime, domain, schemas)) for domain in _PROBED_DOMAINS},
        falls_back=provider != CPU,
        # Folding runs the CPU's kernels, so it spares that provider none.
        front_end=NO_FRONT_END if provider == CPU else builtin_front_end("onnxruntime"),
        asks_runtime=provider == CPU,
    )


def _registry(runtime: Any) -> tuple[list[Any], Schemas]:
    state = runtime.capi._pybind_state
    if not hasattr(state, "get_all_opkernel_def") or not hasattr(state, "get_all_operator_schema"):
        raise OnnxcovError(
            "this build of onnxruntime does not list its kernels; pass its OperatorKernels.md as the backend"
        )
    schemas: Schemas = defaultdict(dict)
    for schema in state.get_all_operator_schema():
        schemas[operator_name(schema.domain, schema.name)][schema.since_version] = schema
    return state.get_all_opkernel_def(), schemas


def _provider(wanted: str, providers: Sequence[str]) -> str:
    for provider in providers:
        if wanted.lower() in (provider.lower(), provider.removesuffix(_SUFFIX).lower()):
            return provider
    short = wanted.lower().removesuffix(_SUFFIX.lower())
    fix = f"measure it with `check --on onnxruntime:provider={short}`"
    if short in _BUILT_IN:
        fix = f"use --backend {_BUILT_IN[short]}, or {fix}"
    raise OnnxcovError(
        f"onnxruntime#{wanted}: the installed runtime lists kernels only for {', '.join(providers)}; {fix}"
    )


def _kernel_variants(op: str, kernel: Any, schemas: dict[int, Any]) -> Iterator[Variant]:
    low, high = kernel.version_range
    # A range with no end matches its first version only.
    versions = Span(low, low if high == _NO_END else high)
    types = {name: _types(kernel, listed) for name, listed in sorted(kernel.type_constraints.items())}
    standard = {schema.since_version for schema in all_schemas().get(op, ())}
    own = sorted(version for version in schemas if versions.holds(version) and version not in standard)
    if any(map(versions.holds, standard)):
        # Before the standard's first version, the name may belong to one of the runtime's own operators.
        yield Variant(
            versions=(Span(max(low, min(standard)), versions.high),), constraints=(OperandTypes(types),)
        )
    # onnx cannot resolve the runtime's own schemas, so they go by opset and their operands by position.
    for version in own:
        last = min((later - 1 for later in schemas if later > version), default=None)
        yield Variant(
            opsets=(Span(version, last),),
            constraints=(OperandTypes(dict(_by_position(schemas[version], types))),),
        )


def _types(kernel: Any, listed: Iterable[str]) -> tuple[str, ...]:
    types = {from_specification(name) for name in listed}
    if kernel.provider == CPU and "float" in types:  # it casts float16 around the float kernel
        types.add("float16")
    return tuple(sorted(types))


def _by_position(schema: Any, types: dict[str, tuple[str, ...]]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """As the runtime does, each type parameter is compared with its first operand."""
    formals = [
        (f"{side} {index}", formal)
        for side, listed in (("input", schema.inputs), ("output", schema.outputs))
        for index, formal in enumerate(listed)
    ]
    for name, allowed in types.items():
        if position := next((at for at, formal in formals if name in (formal.typeStr, formal.name)), None):
            yield position, allowed


def _body_variants(op: str, known: dict[int, Any], expire: bool) -> Iterator[Variant]:
    for schema in all_schemas()[op]:
        version = schema.since_version
        if (opsets := body_opsets(schema)) and version in known and not known[version].deprecated:
            later = (Span(opsets[0]),) if opsets[0] > version else ()
            spans = (_unexpired(schema) if expire else ()) or later
            yield Variant(versions=(Span(version, version),), opsets=spans, through_body=True)


def _unexpired(schema: Any) -> tuple[Span, ...]:
    """The opsets in which a fixed body's operators still have the versions that it was written for."""
    if schema.has_context_dependent_function or schema.domain:
        return ()
    spans = []
    for opset in schema.function_opset_versions:
        body = FunctionProto.FromString(schema.get_function_with_opset_version(opset))
        history = (other for node in body.node for other in all_schemas().get(node.op_type, ()))
        last = min(
            (other.since_version - 1 for other in history if other.since_version > opset), default=None
        )
        spans.append(Span(opset, last))
    return merged(spans)


def _compact(variants: Iterable[Variant]) -> tuple[Variant, ...]:
    """The registry has a kernel for each type; those that differ in one operand alone become one variant."""
    kept: list[Variant] = []
    for variant in sorted(variants, key=lambda v: (v.through_body, (v.versions or v.opsets)[0].low, repr(v))):
        for index, other in enumerate(kept):
            if both := _union(other, variant):
                kept[index] = both
                break
        else:
            kept.append(variant)
    return tuple(kept)


def _union(first: Variant, second: Variant) -> Variant | None:
    ours, theirs = ((variant.get(OperandTypes) or OperandTypes({})).allowed for variant in (first, second))
    if ours.keys() != theirs.keys() or first.limited(OperandTypes(theirs)) != second:
        return None
    if sum(ours[name] != theirs[name] for name in ours) > 1:
        return None
    return first.limited(OperandTypes({name: tuple(sorted({*ours[name], *theirs[name]})) for name in ours}))


def _newest_opset(runtime: Any, domain: str, schemas: Schemas) -> int:
    """Found by trial, as the runtime has schemas for opsets that it refuses as not yet released."""
    newest = max(max(versions) for op, versions in schemas.items() if split_operator(op)[0] == domain)
    opsets = range(newest + 1, 1, -1)
    return next(
        (n for n in opsets if _loads(runtime, "Identity", TensorProto.FLOAT, {"": 13, domain: n})), newest
    )


def _loads(runtime: Any, op: str, element: int, opsets: dict[str, int]) -> bool:
    tensor = helper.make_tensor_type_proto(element, [1])
    model = build_model([helper.make_node(op, ["x"], ["y"])], {"x": tensor}, {"y": tensor}, {})
    # Added afterwards, so that an unused domain is tried too and the IR version stays low.
    model.opset_import.extend(helper.make_opsetid(*entry) for entry in opsets.items())
    options = runtime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    try:
        runtime.InferenceSession(model.SerializeToString(), options, providers=[CPU])
    except Exception:  # its errors have no common base
        return False
    return True
