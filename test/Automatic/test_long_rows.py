"""Rows that a cluster holds, and rows of odd length, against NumPy."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import support
from small_kernels import run_kernel


def run_rows(folder, target, x, body, outputs, is_spread=True, **more):
    results = run_kernel(folder, target, {"X": x, **more}, body, outputs)
    for name, expected in outputs.items():
        assert_equal(results[name], expected, name)
    decisions = support.tirxc("explain", folder / "kernel.tirx", "--arch", target["arch"]).stdout
    assert ("columns each of the widest tiles" in decisions) == is_spread


def numbers(shape, dtype):
    return np.random.default_rng(0).integers(-100, 100, shape).astype(dtype)


@pytest.mark.parametrize(
    ("height", "width", "dtype"), [(1, 40000, "float16"), (1, 16385, "int8"), (3, 9001, "int64")]
)
def test_reductions_cross_the_cluster(height, width, dtype, target, tmp_path):
    x = numbers((2 * height, width), dtype)
    body = f"""
        for block in T.tiles(2):
            rows = slice(block * {height}, (block + 1) * {height})
            x = Tx.load(X[rows, :])
            Tx.store(Y[rows, :], Tx.where(Tx.columns({width}) % 7 == 0, x.min(1), x))
            Tx.store(Sums[rows], x.astype("int32").sum(1).astype("int64"))
            Tx.store(Places[rows], x.argmax(1))
            Tx.store(Flags[rows], (x == 99).any(1))
    """
    outputs = {
        "Y": np.where(np.arange(width) % 7 == 0, x.min(1, keepdims=True), x),
        "Sums": np.int64(x).sum(1),
        "Places": np.int32(x.argmax(1)),
        "Flags": (x == 99).any(1),
    }
    run_rows(tmp_path, target, x, body, outputs)


@pytest.mark.parametrize("loop", ["range", "T.pipelined"])
def test_reductions_in_a_loop(loop, target, tmp_path):
    x = numbers((2, 5, 32768), "float32")
    body = f"""
        for b in T.tiles(2):
            total = T.tile((1, 32768))
            for row in {loop}(5):
                x = Tx.load(X[b, row, :])
                total += x - x.max(1)
            Tx.store(Y[b, :], total)
    """
    run_rows(tmp_path, target, x, body, {"Y": (x - x.max(2, keepdims=True)).sum(1)})


def test_narrow_effects_happen_once(target, tmp_path):
    x, count = numbers((3, 20000), "int32"), np.zeros(2, np.int32)
    body = """
        for row in T.tiles(3):
            x = Tx.load(X[Tx.rows(1) + row, :])
            Tx.atomic_add(Count[0:1], x.max(1))
            if x.min(1).item() < 0:
                Tx.atomic_add(Count[1:2], 1)
    """
    run_rows(tmp_path, target, x, body, {"Count": np.int32([x.max(1).sum(), 3])}, Count=count)


@pytest.mark.parametrize(
    ("statement", "expect"),
    [
        ("Tx.store(Y[row, :], x.cumsum(1))", lambda x: x.cumsum(1)),
        (
            "Tx.store(Y[row, :], x); Tx.store(Y[row, 19999:], 7)",
            lambda x: np.where(np.arange(20000) == 19999, 7, x),
        ),
    ],
    ids=["scan", "ordered stores"],
)
def test_what_needs_the_whole_row_stays_in_one_cta(statement, expect, target, tmp_path):
    x = numbers((2, 20000), "float32")
    body = f"for row in T.tiles(2):\n    x = Tx.load(X[row, :])\n    {statement}"
    run_rows(tmp_path, target, x, body, {"Y": expect(x)}, is_spread=False)


@pytest.mark.parametrize(
    ("width", "dtype"), [(1027, "int8"), (1501, "float16"), (2054, "float16"), (20003, "float32")]
)
def test_rows_of_odd_length_move_as_vectors(width, dtype, target, tmp_path):
    """Every alignment occurs, and the last two tiles are past the end."""
    x = numbers((17, width), dtype)
    body = f"""
        for row in T.tiles(19):
            x = Tx.load(X[row, :])
            Tx.store(Y[row, :], x + Tx.columns({width}) + Tx.load(X[0, Tx.columns({width}) // 2]))
            Tx.store(Places[row : row + 1], x.argmin(1))
    """
    outputs = {
        "Y": np.float32(x + np.arange(width) + x[0, np.arange(width) // 2]),
        "Places": np.int32([*x.argmin(1), 0, 0]),
    }
    run_rows(tmp_path, target, x, body, outputs, is_spread=width > 16384)
    assert re.search(r"st\.global\.v(4\.b32|2\.b64)", (tmp_path / "kernel.ptx").read_text())


def test_rows_that_start_differently_keep_their_order(target, tmp_path):
    x = numbers((6, 1101), "float32")
    body = """
        for _ in T.tiles(1):
            total = T.tile((1, 1101))
            for row in range(5):
                total += Tx.load(X[row, :])
                Tx.store(Y[row, :], total)
    """
    run_rows(tmp_path, target, x, body, {"Y": x[:5].cumsum(0)}, is_spread=False)


def test_a_narrower_tile_that_padding_makes_the_largest(target, tmp_path):
    x, p = numbers((1, 20480), "float32"), numbers((3, 6800), "float32")
    body = """
        for r in T.tiles(200):
            if r == 0:
                Tx.store(Y, (0, 0), Tx.load(X).sum(1))
                Tx.store(Q, (0, 0), Tx.load(P).cumsum(1))
    """
    run_rows(tmp_path, target, x, body, {"Y": x.sum(1, keepdims=True), "Q": p.cumsum(1)}, P=p)


def test_parts_that_several_warps_send_in_a_loop(target, tmp_path):
    x = numbers((48, 1040), "float16")
    body = """
        for r in T.tiles(1):
            total = T.tile((16, 1))
            for i in T.serial(3):
                total = total + Tx.load(X, (i * 16, 0), (16, 1040)).sum(1)
            Tx.store(Y, (0, 0), total)
    """
    run_rows(
        tmp_path, target, x, body, {"Y": np.float32(x).reshape(3, 16, -1).sum((0, 2))[:, None]}
    )
