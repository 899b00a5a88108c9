"""Division, tanh and sigmoid, where their cheap forms are allowed or asked for."""

import math
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

import support
from small_kernels import write_kernel

EDGES = [0, 1e-45, 1e-39, 1e-30, 1e-5, 0.39, 0.41, 1, 3, 20, 1e30, 3e38, np.inf, np.nan]


def evaluate(formula, dtype, device, folder):
    """The formula of a column `x` and a row `y`, with their values in float64."""
    values = np.concatenate([EDGES, 4 * np.random.default_rng(0).random(32 - len(EDGES))])
    values = np.concatenate([values, -values]).astype(np.float32)
    path = write_kernel(
        folder,
        f"X: T.Buffer((64,), 'float32'), D: T.Buffer((64, 64), '{dtype}')",
        f"y = Tx.load(X[:])\nx = y.T.broadcast_to((64, 64))\nTx.store(D[:, :], {formula})",
    )
    ptx = support.tirxc(path, "--emit", "ptx", "-o", "-").stdout
    out = support.run(path, {"X": values}, ["D"], device)["D"]
    x, y = np.broadcast_arrays(values[:, None].astype(np.float64), values.astype(np.float64))
    return out, x, y, ptx


def assert_within(out, exact, dtype, error):
    kind = getattr(ml_dtypes, dtype, dtype)
    info = ml_dtypes.finfo(kind)
    exact = np.where(np.isinf(exact.astype(kind)), exact * np.inf, exact)
    np.testing.assert_allclose(out, exact, rtol=error, atol=float(info.smallest_subnormal))


@pytest.mark.parametrize(
    ("formula", "dtype", "error", "reference"),
    [
        ("x / y", "bfloat16", 2**-7, lambda x, y: x / y),
        ("x / y", "float16", 2**-10, lambda x, y: x / y),
        ("T.divide(x, y, precision='fast')", "float32", 2**-22, lambda x, y: x / y),
        ("T.tanh(x)", "float32", 1e-6, lambda x, y: np.tanh(x)),
        ("T.tanh(x)", "bfloat16", 2**-7, lambda x, y: np.tanh(x)),
        ("T.tanh(x, precision='fast')", "float32", 2**-11, lambda x, y: np.tanh(x)),
        ("T.sigmoid(x)", "float16", 2**-10, lambda x, y: 1 / (1 + np.exp(-x))),
        ("T.sigmoid(x, precision='fast')", "float32", 2e-6, lambda x, y: 1 / (1 + np.exp(-x))),
    ],
)
def test_cheap_forms(formula, dtype, error, reference, device, tmp_path):
    out, x, y, ptx = evaluate(formula, dtype, device, tmp_path)
    assert "div.rn" not in ptx
    assert ("tanh.approx" in ptx) == ("tanh" in formula and error > 2**-12)
    with np.errstate(all="ignore"):
        assert_within(out, reference(x, y), dtype, error)


@pytest.mark.parametrize(("formula", "dtype"), [("x / y", "float32"), ("x / y - 1.0", "float16")])
def test_quotient_stays_exact_where_its_error_would_show(formula, dtype, device, tmp_path):
    out, x, y, _ = evaluate(formula, dtype, device, tmp_path)
    with np.errstate(all="ignore"):
        exact = eval(formula, {"x": x.astype(np.float32), "y": y.astype(np.float32)})
        np.testing.assert_array_equal(out, exact.astype(dtype))


def test_erf_as_a_term_of_a_sum(device, tmp_path):
    out, x, y, _ = evaluate("1.0 + T.erf(x + y)", "float32", device, tmp_path)
    with np.errstate(invalid="ignore", over="ignore"):
        exact = 1 + np.vectorize(math.erf)(np.float64(np.float32(x + y)))
    np.testing.assert_allclose(out, exact, rtol=1e-7, atol=2e-7)


@pytest.mark.parametrize(
    ("formula", "dtype", "is_short"),
    [
        ("0.5 * x * (1.0 + T.erf(x * 0.5**0.5))", "float16", True),
        ("(T.erf(x / 2**0.5) + 1.0) * x / 2.0", "bfloat16", True),
        ("y * (x * (0.5 * (1.0 + T.erf(0.5**0.5 * x))))", "bfloat16", True),
        ("0.5 * x * (1.0 + T.erf(x * 0.5**0.5))", "float32", False),
        ("0.5 * y * (1.0 + T.erf(x * 0.5**0.5))", "float16", False),
        ("0.5 * x * (1.0 + T.erf(x * 0.7))", "float16", False),
    ],
)
def test_gelu(formula, dtype, is_short, device, tmp_path):
    path = write_kernel(
        tmp_path,
        ", ".join(f"{name}: T.Buffer((64, 256), 'float32')" for name in "XY")
        + f", D: T.Buffer((64, 256), '{dtype}')",
        f"x, y = Tx.load(X[:, :]), Tx.load(Y[:, :])\nTx.store(D[:, :], {formula})",
    )
    assert ("formula for GELU" in support.tirxc("explain", path).stdout) == is_short
    random = np.random.default_rng(0)
    x, y = (random.uniform(-most, most, (64, 256)).astype(np.float32) for most in (7, 1))
    x[0, :9] = [0, 1e-30, -1e-30, 17, -17, 6e4, -1e30, np.inf, np.nan]
    out = support.run(path, {"X": x, "Y": y}, ["D"], device)["D"].astype(np.float64)
    names = {"T": SimpleNamespace(erf=np.vectorize(math.erf)), "x": np.float64(x), "y": y}
    exact = eval(formula, names)
    finite = np.isfinite(exact)
    np.testing.assert_array_equal(out[~finite], exact[~finite])
    info = ml_dtypes.finfo(getattr(ml_dtypes, dtype, dtype))
    rounding = (float(info.eps) / 2 + 2**-14) * abs(exact) + float(info.smallest_subnormal)
    cancelled = (3e-8 if is_short else 1e-7) * np.clip(abs(x), 1, 17)
    assert (abs(out[finite] - exact[finite]) <= (rounding + cancelled)[finite]).all()
