"""Matrix products and normalisation against ONNX Runtime."""

from itertools import product

import numpy as np
import pytest

from onnxcov.executor.errors import UnsupportedError
from tests.executor.running import agrees_with_runtime, assert_same, floats, run_op, versions, whole

IMAGE, TOKENS = floats(2, 6, 4, 5), floats(2, 3, 8)
STATISTICS = floats(6), floats(6) + 1, floats(6) / 2, floats(6) ** 2


@pytest.mark.parametrize("opset", versions("MatMul"))
def test_matmul_broadcasts_and_takes_vectors(opset):
    for a, b in product([(4,), (3, 4), (2, 1, 3, 4), (0, 4)], [(4,), (4, 5), (3, 4, 5)]):
        assert agrees_with_runtime("MatMul", floats(*a), floats(*b), opset=opset)


def test_matmul_of_integers_is_exact():
    assert agrees_with_runtime("MatMul", whole(np.int64, 3, 4, most=2**29), whole(np.int64, 4, 2, most=2**29))


@pytest.mark.parametrize("opset", versions("Gemm"))
def test_gemm(opset):
    for trans_a, trans_b, c in product((0, 1), (0, 1), [(), (5,), (3, 1), (3, 5)]):
        a, b = floats(4, 3) if trans_a else floats(3, 4), floats(5, 4) if trans_b else floats(4, 5)
        flags = {"transA": trans_a, "transB": trans_b, "alpha": 0.5, "beta": 2.0}
        assert agrees_with_runtime("Gemm", a, b, floats(*c), opset=opset, **flags)


@pytest.mark.parametrize("opset", [1, 6])
def test_gemm_with_its_broadcast_flag(opset):
    a, b, c = floats(3, 4), floats(4, 5), floats(5)
    assert_same(run_op("Gemm", a, b, c, opset=opset, broadcast=1), a @ b + c, atol=1e-6)


@pytest.mark.parametrize("equation", ["bij,bkj->bik", "...ij, ...kj", "bij,bij->", "Bij,BiJ->jJ"])
def test_einsum(equation):
    assert agrees_with_runtime("Einsum", TOKENS, TOKENS + 1, opset=12, equation=equation)


def test_fused_products():
    for a, b, batch_a, batch_b in product((0, 1), repeat=4):
        flags = {"transA": a, "transB": b, "transBatchA": batch_a, "transBatchB": batch_b}
        cube = floats(3, 3, 3, 3)
        assert agrees_with_runtime("com.microsoft.FusedMatMul", cube, cube + 1, alpha=0.5, **flags)
    leaky = {"activation": "LeakyRelu", "activation_alpha": 0.2, "transB": 1}
    assert agrees_with_runtime("com.microsoft.FusedGemm", floats(3, 4), floats(5, 4), floats(5), **leaky)


@pytest.mark.parametrize("opset", versions("BatchNormalization"))
def test_batch_normalization_uses_the_stored_statistics(opset):
    for x in (IMAGE, floats(3, 6)):
        assert agrees_with_runtime(
            "BatchNormalization", x, *STATISTICS, opset=opset, epsilon=0.1, momentum=0.5
        )


def test_batch_normalization_for_each_cell_and_in_training():
    per_cell = [floats(6, 4, 5) ** 2 + shift for shift in range(4)]
    assert agrees_with_runtime("BatchNormalization", IMAGE, *per_cell, opset=7, spatial=0)
    assert agrees_with_runtime("BatchNormalization", IMAGE, *STATISTICS, opset=15, outputs=3, training_mode=1)
    with pytest.raises(UnsupportedError, match="training mode"):
        run_op("BatchNormalization", IMAGE, *STATISTICS, opset=9, outputs=5)


@pytest.mark.parametrize("opset", versions("InstanceNormalization"))
def test_instance_normalization(opset):
    for x in (IMAGE, floats(2, 6, 7)):
        assert agrees_with_runtime("InstanceNormalization", x, *STATISTICS[:2], opset=opset, epsilon=0.01)


def test_instance_normalization_of_a_large_flat_image_stays_exact():
    x = 30 + floats(1, 1, 800, 800)
    exact = (x - x.mean(dtype=np.float64)) / x.std(dtype=np.float64)
    y = run_op("InstanceNormalization", x, np.float32([1]), np.float32([0]), epsilon=0.0)
    assert_same(y, exact.astype(np.float32), atol=1e-5)


def test_group_normalization_scaled_groups_before_it_scaled_channels():
    assert agrees_with_runtime("GroupNormalization", IMAGE, *STATISTICS[:2], opset=21, num_groups=3)
    by_group = floats(3), floats(3) + 1
    expected = run_op("GroupNormalization", IMAGE, *np.repeat(by_group, 2, axis=1), opset=21, num_groups=3)
    assert_same(run_op("GroupNormalization", IMAGE, *by_group, opset=18, num_groups=3), expected)


@pytest.mark.parametrize("axis", [-1, 1])
def test_layer_normalizations(axis):
    scale = floats(*TOKENS.shape[axis:])
    for opset in (11, 17):  # ONNX Runtime had it in the default domain before the standard did
        assert agrees_with_runtime(
            "LayerNormalization", TOKENS, scale, scale, opset=opset, outputs=3, axis=axis
        )
    assert agrees_with_runtime("SimplifiedLayerNormalization", TOKENS, scale, axis=axis, epsilon=0.1)
    assert agrees_with_runtime("RMSNormalization", TOKENS, scale, opset=23, axis=axis)


@pytest.mark.parametrize("opset", versions("LRN"))
def test_lrn(opset):
    for size in (1, 3, 5, 9):
        assert agrees_with_runtime("LRN", IMAGE, opset=opset, size=size, alpha=0.5, beta=0.6, bias=2.0)


def test_lp_and_mean_variance_normalization():
    for p, axis in product((1, 2), (0, -1)):
        assert agrees_with_runtime("LpNormalization", np.maximum(IMAGE, 0), opset=7, p=p, axis=axis)
    for opset in (9, 13):
        assert agrees_with_runtime("MeanVarianceNormalization", IMAGE, opset=opset, axes=[2, 3])


@pytest.mark.parametrize("skip", [TOKENS[::-1], TOKENS[:1], TOKENS[0]], ids=lambda skip: str(skip.shape))
def test_skip_layer_normalizations(skip):
    gamma, beta, bias = floats(3, 8)
    assert agrees_with_runtime("com.microsoft.SkipLayerNormalization", TOKENS, skip, gamma, beta, bias)
    assert agrees_with_runtime("com.microsoft.SkipSimplifiedLayerNormalization", TOKENS, skip, gamma, bias)


def test_embed_layer_normalization():
    ids, segments, mask = np.int32([[[4, 0, 2]], [[0, 1, 1]], [[1, 1, 0]]])
    tables = floats(5, 8), floats(4, 8), floats(2, 8)
    op = "com.microsoft.EmbedLayerNormalization"
    assert agrees_with_runtime(op, ids, segments, *tables, *floats(2, 8), mask, outputs=3)
    assert agrees_with_runtime(op, ids, None, *tables[:2], None, *floats(2, 8), None, mask, outputs=2)


@pytest.mark.parametrize(("op", "count"), [("Gelu", 1), ("BiasGelu", 2), ("FastGelu", 2), ("QuickGelu", 1)])
def test_contributed_activations(op, count):
    assert agrees_with_runtime(f"com.microsoft.{op}", *(3 * TOKENS, floats(8))[:count])
