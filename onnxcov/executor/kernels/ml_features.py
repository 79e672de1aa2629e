"""The preparation of features, and the maps that classical models take and give."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from onnxcov.executor.errors import InvalidError
from onnxcov.executor.kernels._arrays import choose
from onnxcov.executor.kernels._scores import class_labels
from onnxcov.executor.registry import kernel
from onnxcov.executor.values import Array

Floats = Sequence[float]
Ints = Sequence[int]
Strings = Sequence[str]


@kernel("ai.onnx.ml.ArrayFeatureExtractor")
def array_feature_extractor(x: Array, indices: Array) -> Array:
    if ((indices < 0) | (indices >= x.shape[-1])).any():
        raise InvalidError(f"an index lies outside the {x.shape[-1]} features")
    return np.atleast_2d(x).take(indices.ravel(), axis=-1)


@kernel("ai.onnx.ml.Binarizer")
def binarizer(x: Array, *, threshold: float = 0.0) -> Array:
    return (x > threshold).astype(x.dtype)


@kernel("ai.onnx.ml.Scaler")
def scaler(x: Array, *, offset: Floats = (0.0,), scale: Floats = (1.0,)) -> Array:
    return ((x - _per_feature(offset, np.float32, x)) * _per_feature(scale, np.float32, x)).astype(np.float32)


def _per_feature(values: Floats, dtype: DTypeLike, x: Array) -> Array:
    if len(values) == 1:
        return np.array(values[0], dtype)
    if (len(values),) != x.shape[-1:]:
        raise InvalidError(f"{len(values)} values do not fit the features of an input of shape {x.shape}")
    return np.array(values, dtype)


@kernel("ai.onnx.ml.Imputer")
def imputer(
    x: Array,
    *,
    imputed_value_floats: Floats = (),
    imputed_value_int64s: Ints = (),
    replaced_value_float: float = 0.0,
    replaced_value_int64: int = 0,
) -> Array:
    is_float = x.dtype.kind == "f"
    replaced = replaced_value_float if is_float else replaced_value_int64
    imputed = _per_feature(imputed_value_floats if is_float else imputed_value_int64s, x.dtype, x)
    return np.where(np.isnan(x) if math.isnan(replaced) else x == replaced, imputed, x)


@kernel("ai.onnx.ml.Normalizer")
def normalizer(x: Array, *, norm: str = "MAX") -> Array:
    x = x.astype(np.float32)
    norms = {"MAX": np.max, "L1": partial(np.linalg.norm, ord=1), "L2": np.linalg.norm}
    divisor = choose("norm", norm, norms)(x, axis=-1, keepdims=True)
    return x / np.where(divisor == 0, 1, divisor)


@kernel("ai.onnx.ml.FeatureVectorizer")
def feature_vectorizer(*inputs: Array, inputdimensions: Ints) -> Array:
    """Each input is cut, or padded with zeros, to its stated width."""
    parts = []
    for x, width in zip(inputs, inputdimensions, strict=True):
        rows = x.reshape(len(x), math.prod(x.shape[1:])) if x.ndim > 1 else x.reshape(1, -1)
        parts.append(np.pad(rows[:, :width].astype(np.float32), [(0, 0), (0, max(width - rows.shape[1], 0))]))
    return np.hstack(parts)


def _looked_up(x: Array, keys: Sequence[Any], values: Array, default: Any) -> Array:
    if len(keys) != len(values):
        raise InvalidError(f"there are {len(keys)} keys but {len(values)} values")
    table = {_hashable(key): value for key, value in zip(keys, values.tolist(), strict=True)}
    found = [table.get(_hashable(key), default) for key in x.ravel().tolist()]
    return np.array(found, values.dtype).reshape(x.shape)


def _hashable(key: Any) -> Any:
    """NaN is a key like any other, though it does not equal itself."""
    return key if key == key else None


@kernel("ai.onnx.ml.OneHotEncoder")
def one_hot_encoder(x: Array, *, cats_int64s: Ints = (), cats_strings: Strings = (), zeros: int = 1) -> Array:
    categories = class_labels(cats_int64s, cats_strings).tolist()
    columns = np.arange(len(categories))
    places = _looked_up(x if cats_strings else x.astype(np.int64), categories, columns, -1)
    if not zeros and (places < 0).any():
        raise InvalidError(f"{x[places < 0].tolist()[0]!r} is not among the categories")
    return (places[..., None] == columns).astype(np.float32)


@kernel("ai.onnx.ml.CategoryMapper")
def category_mapper(
    x: Array,
    *,
    cats_int64s: Ints,
    cats_strings: Strings,
    default_int64: int = -1,
    default_string: str = "_Unused",
) -> Array:
    if x.dtype == object:
        return _looked_up(x, cats_strings, np.array(cats_int64s, np.int64), default_int64)
    return _looked_up(x, cats_int64s, np.array(cats_strings, object), default_string)


@kernel("ai.onnx.ml.LabelEncoder", until=1)
def label_encoder_by_position(
    x: Array, *, classes_strings: Strings, default_int64: int = -1, default_string: str = "_Unused"
) -> Array:
    return category_mapper(
        x,
        cats_int64s=range(len(classes_strings)),
        cats_strings=classes_strings,
        default_int64=default_int64,
        default_string=default_string,
    )


@kernel("ai.onnx.ml.LabelEncoder", since=2)
def label_encoder(
    x: Array,
    *,
    default_float: float = -0.0,
    default_int64: int = -1,
    default_string: str = "_Unused",
    default_tensor: Array | None = None,
    keys_floats: Floats = (),
    keys_int64s: Ints = (),
    keys_strings: Strings = (),
    keys_tensor: Array | None = None,
    values_floats: Floats = (),
    values_int64s: Ints = (),
    values_strings: Strings = (),
    values_tensor: Array | None = None,
) -> Array:
    keys = (keys_floats or keys_int64s or keys_strings) if keys_tensor is None else keys_tensor.tolist()
    if values_tensor is not None:
        values = values_tensor
    else:
        values = (
            np.array(values_floats, np.float32)
            if values_floats
            else class_labels(values_int64s, values_strings)
        )
    defaults = {"f": default_float, "i": default_int64, "O": default_string}
    return _looked_up(
        x, keys, values, defaults[values.dtype.kind] if default_tensor is None else default_tensor.item()
    )


@kernel("ai.onnx.ml.ZipMap")
def zip_map(
    x: Array, *, classlabels_int64s: Ints = (), classlabels_strings: Strings = ()
) -> list[dict[Any, float]]:
    labels = class_labels(classlabels_int64s, classlabels_strings).tolist()
    if x.ndim not in (1, 2) or x.shape[-1] != len(labels):
        raise InvalidError(f"{len(labels)} labels do not fit an input of shape {x.shape}")
    return [dict(zip(labels, row, strict=True)) for row in np.atleast_2d(x).tolist()]


@kernel("ai.onnx.ml.DictVectorizer")
def dict_vectorizer(
    x: Mapping[Any, Any], *, int64_vocabulary: Ints = (), string_vocabulary: Strings = ()
) -> Array:
    """A map does not carry its type: Python's floats count as float32, and NumPy's as what they are."""
    sample = next(iter(x.values()), 0.0)
    dtype = (
        object
        if isinstance(sample, str)
        else np.float32
        if type(sample) is float
        else np.asarray(sample).dtype
    )
    absent = "" if isinstance(sample, str) else 0
    return np.array([[x.get(key, absent) for key in string_vocabulary or int64_vocabulary]], dtype)


@kernel("ai.onnx.ml.CastMap")
def cast_map(
    x: Mapping[int, Any], *, cast_to: str = "TO_FLOAT", map_form: str = "DENSE", max_map: int = 1
) -> Array:
    keys = choose("map_form", map_form, {"DENSE": sorted(x), "SPARSE": range(max_map)})
    dtype = choose("cast_to", cast_to, {"TO_FLOAT": np.float32, "TO_INT64": np.int64, "TO_STRING": object})
    values = [x.get(key, "0") for key in keys]
    if dtype is object:
        return np.array([[value if isinstance(value, str) else f"{value:f}" for value in values]], object)
    return np.array([[float(value) for value in values]]).astype(dtype)
