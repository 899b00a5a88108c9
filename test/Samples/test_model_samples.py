"""The quantized products and the mixture of experts, against float64."""

import ml_dtypes  # noqa: F401
import numpy as np
import pytest

import support
from support import random_array

SHAPES = [(1, 136, 256), (16, 200, 400), (300, 264, 384), (3, 50, 130)]


def run_and_check(sample, defines, inputs, output, target):
    path = support.SAMPLES / sample
    result = support.run(path, inputs, [output], defines=defines, **target)[output]
    if target["device"] == "sim":
        machine = {"arch": target["arch"], "sms": target["sms"], "schedules": 3}
        assert support.check(path, inputs, defines=defines, **machine) == []
    return result


def stretched(scales, blocks, shape):
    return np.kron(np.float64(scales), np.ones(blocks))[: shape[0], : shape[1]]


@pytest.mark.parametrize(("m", "n", "k"), SHAPES)
def test_int8(m, n, k, target):
    a, b = (np.random.default_rng(rows).integers(-128, 128, (rows, k), np.int8) for rows in (m, n))
    d = run_and_check("gemm/int8.tirx", {"M": m, "N": n, "K": k}, {"A": a, "B": b}, "D", target)
    np.testing.assert_array_equal(d, np.int64(a) @ np.int64(b).T)


@pytest.mark.parametrize(("m", "n", "k"), SHAPES)
def test_fp8_blockwise(m, n, k, target):
    a, b = (random_array((rows, k), "float8_e4m3fn", rows) for rows in (m, n))
    steps = -(-k // 128)
    sa, sb = (random_array(size, "float32", 3) for size in ((steps, m), (-(-n // 128), steps)))
    expected = a * stretched(sa.T, (1, 128), a.shape) @ (b * stretched(sb, (128, 128), b.shape)).T
    inputs = {"A": a, "B": b, "SA": sa, "SB": sb}
    d = run_and_check("gemm/fp8_blockwise.tirx", {"M": m, "N": n, "K": k}, inputs, "D", target)
    support.assert_right(d, expected, support.GEMM_TOLERANCE["bfloat16"])


@pytest.mark.parametrize(
    ("dtype", "group"), [("float16", 128), pytest.param("bfloat16", 32, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize(
    ("m", "n", "k"), [*SHAPES, pytest.param(600, 130, 256, marks=pytest.mark.slow)]
)
def test_w4a16(m, n, k, dtype, group, target):
    a, scales = random_array((m, k), dtype, 1), random_array((n, -(-k // group)), dtype, 2)
    packed = np.random.default_rng(3).integers(0, 256, (n, k // 2), np.uint8)
    nibbles = np.stack([packed % 16, packed // 16], -1).reshape(n, k)
    weights = support.rounded((nibbles - 8.0) * stretched(scales, (1, group), (n, k)), dtype)
    defines = {"M": m, "N": n, "K": k, "group": group, "dtype": dtype}
    inputs = {"A": a, "W": packed, "Scales": scales}
    d = run_and_check("gemm/w4a16.tirx", defines, inputs, "D", target)
    support.assert_right(d, np.float64(a) @ weights.T, support.GEMM_TOLERANCE[dtype])


def mix(x, logits, up, down, top_k):
    result = np.zeros(x.shape)
    for token, row in enumerate(np.float64(x)):
        chosen = np.argsort(-logits[token], kind="stable")[:top_k]
        weights = np.exp(np.float64(logits[token, chosen]) - logits[token].max())
        for expert, weight in zip(chosen, weights / weights.sum(), strict=True):
            gate, inner = np.split(up[expert] @ row, 2)
            result[token] += weight * (down[expert] @ (gate / (1 + np.exp(-gate)) * inner))
    return result


@pytest.mark.parametrize(
    ("tokens", "hidden", "inner", "experts", "top_k", "favourites", "dtype"),
    [
        (100, 136, 72, 6, 2, 6, "float16"),
        pytest.param(1, 50, 130, 9, 3, 9, "bfloat16", marks=pytest.mark.slow),
        (300, 264, 64, 5, 1, 1, "float16"),
        (128, 64, 64, 7, 2, 2, "bfloat16"),
    ],
)
def test_experts(tokens, hidden, inner, experts, top_k, favourites, dtype, target):
    """Only the last `favourites` experts get tokens."""
    x, logits = (
        random_array((tokens, hidden), dtype, 1),
        random_array((tokens, experts), "float32", 2),
    )
    logits[:, : experts - favourites] -= 100
    up = random_array((experts, 2 * inner, hidden), dtype, 3) / 8
    down = random_array((experts, hidden, inner), dtype, 4) / 8
    sizes = {"tokens": tokens, "hidden": hidden, "inner": inner, "experts": experts, "top_k": top_k}
    inputs = {"X": x, "Logits": logits, "Up": up, "Down": down}
    y = run_and_check("moe.tirx", sizes | {"dtype": dtype}, inputs, "Y", target)
    expected = mix(x, logits, up, down, top_k)
    support.assert_right(y, expected, support.ATTENTION_TOLERANCE[dtype], by_row=True)
