"""Scans, sorts and top-k of tiles, against NumPy."""

import ml_dtypes
import numpy as np
import pytest

from small_kernels import AWKWARD_CASES, assert_formulas, run_kernel
from support import slow_cases

SHAPES = [*AWKWARD_CASES, (16, 256)]
LAST_SET = "lambda a, b: T.Select(b == 0, a, b)"


def last_set(x, axis):
    places = np.maximum.accumulate(np.indices(x.shape)[axis] * (x != 0), axis)
    return np.take_along_axis(x, places, axis)


@pytest.mark.parametrize("dtype", ["float32", *slow_cases("int64")])
@pytest.mark.parametrize("shape", SHAPES)
def test_scans(shape, dtype, target, tmp_path):
    x = np.random.default_rng(0).integers(-30, 9, shape).clip(0).astype(dtype)
    expected = {}
    for axis in (0, 1):
        back = np.flip(x, axis)
        expected |= {
            f"x.cumsum({axis})": x.cumsum(axis),
            f"x.scan({LAST_SET}, {axis})": last_set(x, axis),
            f"x.scan({LAST_SET}, {axis}, reverse=True)": np.flip(last_set(back, axis), axis),
            f"x.scan(lambda a, b: a + b, {axis}, True)": np.flip(back.cumsum(axis), axis),
        }
    assert_formulas(tmp_path, target, {"X": x}, expected)


def stable_order(x, axis, descending):
    """NaN counts as the greatest."""
    ranks = np.unique(np.float64(x), return_inverse=True)[1].reshape(x.shape)
    return np.int32(np.argsort(-ranks if descending else ranks, axis, kind="stable"))


def expect_sorts(x, axis):
    up, down = (stable_order(x, axis, descending) for descending in (False, True))
    k = min(5, x.shape[axis])
    top = down.take(range(k), axis)
    return {
        f"x.sort({axis})": np.take_along_axis(x, up, axis),
        f"x.argsort({axis}, descending=True)": down,
        f"x.topk({k}, {axis})[0]": np.take_along_axis(x, top, axis),
        f"x.topk({k}, {axis})[1]": top,
    }


@pytest.mark.parametrize("axis", [1, *slow_cases(0)])
@pytest.mark.parametrize("shape", SHAPES)
def test_sorts(shape, axis, target, tmp_path):
    x = np.random.default_rng(0).integers(-40, 40, shape).astype("float32")
    x.flat[:6] = [np.nan, 0, -0.0, -np.nan, -np.inf, 0]
    assert_formulas(tmp_path, target, {"X": x}, expect_sorts(x, axis))


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint32", "int64", "float16", "bfloat16", "float8_e4m3fn", "float64"]
)
def test_sorts_of_each_dtype(dtype, target, tmp_path):
    x = np.random.default_rng(0).integers(-9, 9, (3, 50)).astype(getattr(ml_dtypes, dtype, dtype))
    expected = expect_sorts(x, 1) | {"x.sort(descending=True)": np.sort(x)[:, ::-1]}
    assert_formulas(
        tmp_path, target, {"X": x}, expected | {"x.argsort()": stable_order(x, 1, False)}
    )


def test_top_k_keeps_the_sign_of_zero(target, tmp_path):
    x = np.float32([[-1, -0.0, 0, -0.0]])
    assert_formulas(
        tmp_path, target, {"X": x}, {"x.topk(3)[0].view('int32')": x[:, 1:].view("int32")}
    )


def test_on_products_in_a_loop(target, tmp_path):
    a = np.random.default_rng(0).integers(-3, 4, (3, 64, 32)).astype("float16")
    body = """
        total = T.tile((64, 64))
        for k in T.pipelined(3):
            a = Tx.load(A[k])
            s = Tx.dot(a, a)
            total += s.cumsum(0) + s.cumsum(1) + s.sort(1) + s.topk(2, 0)[0][1]
        Tx.store(Y, total)
    """
    s = np.float32(a) @ a.swapaxes(1, 2)
    expected = (s.cumsum(1) + s.cumsum(2) + np.sort(s) + np.sort(s, 1)[:, -2:-1]).sum(0)
    out = run_kernel(tmp_path, target, {"A": a}, body, {"Y": expected})
    np.testing.assert_array_equal(out["Y"], expected)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("x.topk(9)[0]", "`k` is 9, but the tile has only 8"),
        ("x.cumsum(2)", "no axis 2"),
        (
            "(Tx.columns(2**18) + x[:1, :1]).sort()[:, :8] + x",
            "take 1048576 bytes, but the limit is 262144",
        ),
    ],
)
def test_mistakes(value, message, plain):
    plain.refuse("D: f32[4, 8]", f"x = Tx.load(D)\nTx.store(D, {value})", message)


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e8m0fnu"])
@pytest.mark.parametrize("shape", [(2, 37), *slow_cases((257, 50))])
def test_extremes_of_floats_without_an_infinity(shape, dtype, target, tmp_path):
    x = np.float32(2.0 ** np.random.default_rng(0).integers(-5, 8, shape))
    expected = {
        "x.max(1) * 1.0": x.max(1, keepdims=True),
        "x.min() * 1.0": x.min(keepdims=True),
        "x.argmax(1)": np.int32(x.argmax(1, keepdims=True)),
        "x.scan(T.minimum, 1, reverse=True) * 1.0": np.minimum.accumulate(x[:, ::-1], 1)[:, ::-1],
    }
    assert_formulas(tmp_path, target, {"X": x}, expected, f"x = Tx.load(X).astype('{dtype}')")
