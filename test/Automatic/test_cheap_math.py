"""Division, tanh and sigmoid, where their cheap forms are allowed or asked for."""

import math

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
