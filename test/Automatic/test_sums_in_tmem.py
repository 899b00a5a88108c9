"""Blackwell's schedules for loops that work on their products, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import support
from small_kernels import Kernels, run_kernel

BLACKWELL = {"arch": "sm_100a", "device": "sim"}


@pytest.fixture
def blackwell(tmp_path):
    return Kernels("sm_100a", tmp_path)


def explain(kernels):
    return support.tirxc("explain", kernels.path).stdout


@pytest.mark.parametrize("rows", [64, 128, 256])
@pytest.mark.parametrize(
    ("update", "is_skipped"),
    [
        ("acc * Tx.where(f > 2, -2.0, 1.0)", True),
        ("Tx.where(f > 2, acc + f, acc)", True),
        ("Tx.where(f < 3, acc, 5.0)", True),
        ("Tx.where(acc > 9, f, acc)", False),
        ("f - acc", False),
    ],
)
@pytest.mark.parametrize("start", [0, 3])
def test_a_sum_is_changed_in_place(rows, update, is_skipped, start, blackwell):
    # Whole warps have no row to change.
    factors = np.float32(np.arange(3 * rows).reshape(3, rows) % 77 == 5) * 3
    result = blackwell.run(
        f"A: f16[3, {rows}, 16]; B: f16[3, 48, 16]; F: f32[3, {rows}]; D: f32[{rows}, 48]",
        f"""
        acc = T.tile(({rows}, 48), fill={start})
        for k in T.pipelined(3):
            f = Tx.load(F[k, :]).T
            acc = {update}
            Tx.matmul(acc, Tx.load(A[k]), Tx.load(B[k]))
        Tx.store(D, acc)
        """,
        F=factors,
    )
    acc = np.full((rows, 48), float(start))
    for a, b, f in zip(result.A, result.B, factors[..., None], strict=True):
        acc = eval(update, {"Tx": np, "acc": acc, "f": f}) + a @ b.T
    assert_equal(result.out, acc)
    decisions = explain(blackwell)
    assert "changed inside TMEM" in decisions
    assert ("not by a warp" in decisions) == is_skipped


@pytest.mark.parametrize(("width", "overlays"), [(64, False), (128, True)])
@pytest.mark.parametrize("steps", [0, 1, 3])
def test_sub_tiles(width, overlays, steps, blackwell):
    result = blackwell.run(
        f"Q: f16[256, 16]; K: f16[3, 128, 16]; V: f16[3, {width}, 128]; "
        f"n: i32; D: f32[256, {width}]",
        f"""
        q, acc = Tx.load(Q), T.tile((256, {width}))
        for k in T.pipelined(n):
            s = Tx.dot(q, Tx.load(K[k]))
            acc = acc * Tx.where(s.max(1) > 50, -1.0, 1.0)
            Tx.matmul(acc, s.astype("float16"), Tx.load(V[k]))
        Tx.store(D, acc)
        """,
        n=steps,
    )
    acc = np.zeros((256, width))
    for k in range(steps):
        s = result.Q @ result.K[k].T
        acc = acc * np.where(s.max(1, keepdims=True) > 50, -1, 1) + s @ result.V[k].T
    assert_equal(result.out, acc)
    decisions = explain(blackwell)
    assert "a sub-tile of the rows" in decisions
    assert "passes through TMEM" in decisions
    assert ("in the columns of a `sum`" in decisions) == overlays


def test_a_pin_keeps_an_operand_in_shared_memory(blackwell):
    result = blackwell.run(
        "A: f16[128, 16]; B: f16[16, 16]; D: f32[128, 16]",
        """
        b = Tx.load(B)
        p = Tx.pin(Tx.dot(Tx.load(A), b).astype("float16"), space="shared")
        Tx.store(D, Tx.dot(p, b))
        """,
    )
    assert_equal(result.out, result.A @ result.B.T @ result.B.T)
    assert "passes through TMEM" not in explain(blackwell)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_polynomial_is_as_good_as_the_instruction(tmp_path):
    edges = [0, 1, -1, -1e-9, 0.999999, -126, -126.01, -127, -1e30, 127.99, 128, 1e30]
    x = np.random.default_rng(0).uniform(-100, 100, 256).astype(np.float32)
    x[:15] = [*edges, np.inf, -np.inf, np.nan]
    zeros = np.zeros((256, 16), np.float16)
    body = """
        x, a = Tx.load(X[:]).T, Tx.load(A)
        for k in T.pipelined(n):
            s = Tx.dot(a, Tx.load(A, (k * 16, 0), (16, 16)))
            Tx.store(Y, T.exp2(s + x))
        Tx.store(Z, Tx.dot(a, Tx.load(A, (0, 0), (16, 16))))
    """
    outputs = {name: np.float32(zeros) for name in "YZ"}
    y = run_kernel(tmp_path, BLACKWELL, {"X": x, "A": zeros, "n": 1}, body, outputs)["Y"]
    assert "is a polynomial" in support.tirxc("explain", tmp_path / "kernel.tirx").stdout
    exact = np.where(x < -126, 0, np.where(x >= 128, np.inf, np.exp2(np.float64(x))))
    np.testing.assert_allclose(y, exact[:, None].repeat(16, 1), rtol=2.5e-7)
