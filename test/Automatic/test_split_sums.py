"""A tile's loop of products, shared among the CTAs of a cluster."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import support
from small_kernels import run_kernel

GEMM = support.SAMPLES / "gemm/auto.tirx"
LOOP = """
for n in T.tiles(2, split={split}):
    acc = T.tile(({rows}, 64), "{sums}", fill={fill})
    for k in T.pipelined(0, end, step=32):
        a, b = Tx.load(A, (0, k), ({rows}, 32)), Tx.load(B, (n * 64, k), (64, 32))
        {step}
    Tx.store(D, (0, n * 64), {result})
"""
DEFAULTS = {"split": 4, "rows": 128, "sums": "float32", "fill": 0, "result": "acc"}


def run_loop(folder, target, end=288, dtype="float16", step="Tx.matmul(acc, a, b)", **fields):
    """Gives D, the exact product and the decisions."""
    fields = DEFAULTS | fields
    random = np.random.default_rng(0)
    a, b = (random.integers(-3, 4, (n, 288)).astype(dtype) for n in (fields["rows"], 128))
    exact = (np.int64(a[:, :end]) @ np.int64(b[:, :end]).T).astype(fields["sums"])
    body = LOOP.format(step=step, **fields)
    d = run_kernel(folder, target, {"A": a, "B": b, "end": end}, body, {"D": exact})["D"]
    decisions = support.tirxc("explain", folder / "kernel.tirx", "--arch", target["arch"]).stdout
    return d, exact, decisions


@pytest.mark.parametrize(
    ("split", "rows", "end"), [(2, 128, 288), (3, 16, 288), (8, 64, 96), (4, 128, 0)]
)
def test_any_share_of_the_steps(split, rows, end, target, tmp_path):
    d, exact, decisions = run_loop(tmp_path, target, end, split=split, rows=rows)
    assert_equal(d, exact)
    assert f"{split} CTAs share the steps" in decisions


def test_integers(target, tmp_path):
    d, exact, _ = run_loop(tmp_path, target, dtype="int8", sums="int32")
    assert_equal(d, exact)


def test_scaled_parts_and_a_reduction_across_warps(target, tmp_path):
    step = "acc = acc + Tx.dot(a, b) * 2.0"
    d, exact, decisions = run_loop(tmp_path, target, step=step, result="acc - acc.max(0)")
    assert_equal(d, 2 * (exact - exact.max(0)))
    assert "4 CTAs share the steps" in decisions


def test_a_loop_that_does_more_than_add_is_not_split(target, tmp_path):
    step = "acc = Tx.dot(a, b) - acc * 0.0 + acc"
    d, exact, decisions = run_loop(tmp_path, target, step=step)
    assert_equal(d, exact)
    assert "stays with one CTA: the loop does more than add" in decisions


@pytest.mark.parametrize(
    ("sizes", "options", "is_split"),
    [
        ((16, 896, 4864), [], True),
        ((16, 896, 4864), ["-Dsplit=1"], False),
        ((16, 896, 4864), ["--cluster", "1"], False),
        ((16, 896, 256), [], False),
        ((4096, 4096, 4096), [], False),
    ],
)
def test_the_compiler_splits_few_tiles_with_a_long_loop(sizes, options, is_split):
    defines = support.flags(dict(zip("MNK", sizes, strict=True)), arch="sm_90a")
    decisions = support.tirxc("explain", GEMM, *defines, *options).stdout
    assert ("CTAs share the steps" in decisions) == is_split


def test_two_runs_give_the_same_bits(target):
    a, b = (support.random_array((n, 2048), "float16", n) for n in (100, 128))
    defines = {"M": 100, "N": 128, "K": 2048, "tile": (64, 64), "split": 8}
    runs = [
        support.run(GEMM, {"A": a, "B": b}, ["D"], defines=defines, **target)["D"] for _ in range(2)
    ]
    support.assert_right(runs[0], np.float64(a) @ b.T, 1e-3)
    assert_equal(*runs)


def test_a_split_has_a_limit(plain):
    body = "for n in T.tiles(2, split=65): Tx.store(D, Tx.load(D))"
    plain.refuse("D: f32[8]", body, "`split` must be from 1 to 64")


@pytest.mark.parametrize(
    ("fields", "expect"),
    [
        ({"split": 9}, lambda x: x),
        ({"split": 12, "rows": 50, "end": 96}, lambda x: x),
        ({"split": 9, "dtype": "int8", "sums": "int32"}, lambda x: x),
        ({"split": 9, "result": "acc - acc.max(1)"}, lambda x: x - maxima(x)),
        (
            {"split": 9, "result": "acc + Tx.rows(128) * 2 + Tx.load(A, (0, 5), (128, 1))"},
            lambda x: x + 2 * np.arange(128)[:, None] + operand(128)[:, 5:6],
        ),
    ],
    ids=["plain", "ragged", "integers", "reduced", "by position"],
)
def test_more_parts_than_a_cluster_has(fields, expect, target, tmp_path):
    d, exact, decisions = run_loop(tmp_path, target, **fields)
    assert_equal(d, expect(exact))
    assert "a second phase adds their sums" in decisions


def maxima(x):
    return x.reshape(len(x), 2, 64).max(2).repeat(64, 1)


def operand(rows):
    return np.random.default_rng(0).integers(-3, 4, (rows, 288))


def test_a_second_phase_needs_independent_rows(target, tmp_path):
    d, exact, decisions = run_loop(tmp_path, target, split=9, result="acc - acc.max(0)")
    assert_equal(d, exact - exact.max(0))
    assert "does not work row by row" in decisions


def test_a_second_phase_for_a_dynamic_grid(target):
    defines = {"tile": (64, 64), "split": 10}
    support.assert_gemm_right(GEMM, 130, 72, 1000, defines=defines, dynamic=["M"], **target)


def test_a_very_long_sum_gets_a_second_phase_but_can_be_traced(tmp_path):
    flags = support.flags({"M": 128, "N": 64, "K": 65536}, arch="sm_90a")
    assert "a second phase adds" in support.tirxc("explain", GEMM, *flags).stdout
    support.tirxc("run", GEMM, *flags, "--device", "sim", "--trace", tmp_path / "trace.json")


def test_an_epilogue_that_may_work_in_place(kernels):
    result = kernels.run(
        "A: f16[64, 256]; B: f16[32, 256]; Old: f32[64, 1]; D: f32[64, 1]; E: f32[64, 32]",
        """
        for n in T.tiles(1, split=4):
            acc, total = T.tile((64, 32)), T.tile((64, 1))
            for k in T.pipelined(0, 256, step=64):
                Tx.matmul(acc, Tx.load(A, (0, k), (64, 64)), Tx.load(B, (0, k), (32, 64)))
                total = total + Tx.load(A, (0, k), (64, 64)).astype("float32").sum(1)
            Tx.store(D, Tx.load(Old) + total)
            Tx.store(E, acc)
        """,
    )
    assert_equal(result.out, result.Old + result.A.sum(1, keepdims=True))


@pytest.mark.parametrize("bound", ["steps // n", "steps % n", "steps << (n - 1)"])
def test_ranking_the_splits_evaluates_nothing_that_the_kernel_skips(bound, kernels):
    result = kernels.run(
        "A: f16[64, 2048]; steps: i32; n: i32; D: f32[64, 64]",
        f"""
        for t in T.tiles(n):
            acc = T.tile((64, 64))
            for k in T.pipelined({bound}):
                a = Tx.load(A, (0, k * 64), (64, 64))
                Tx.matmul(acc, a, a)
            Tx.store(D, acc)
        """,
        steps=8,
        n=0,
    )
    assert_equal(result.out, result.D)


def test_parts_that_do_not_fit(kernels):
    body = """
        for n in T.tiles(1, split=8):
            acc = T.tile((128, 256))
            for k in T.pipelined(0, 512, step=64):
                Tx.matmul(acc, Tx.load(A, (0, k), (128, 64)), Tx.load(A, (0, k), (256, 64)))
            Tx.store(D, acc - acc.max(1))
    """
    kernels.refuse("A: f16[256, 512]; D: f32[128, 256]", body, "the parts of `split=8`")


def test_an_epilogue_with_tiles_from_before_the_loop(kernels):
    result = kernels.run(
        "A: f16[64, 1024]; S: f32[64, 1]; D: f32[64, 64]",
        """
        lower, s = Tx.rows(64) >= Tx.columns(64), Tx.load(S)
        for n in T.tiles(1, split=16):
            acc = T.tile((64, 64))
            for k in T.pipelined(0, 1024, step=64):
                a = Tx.load(A, (0, k), (64, 64))
                Tx.matmul(acc, a, a)
            Tx.store(D, Tx.where(lower, acc * s, 0))
        """,
    )
    assert_equal(result.out, np.tril(np.float64(result.A) @ result.A.T * result.S))


def test_rows_that_an_atomic_picks(target, tmp_path):
    a = np.random.default_rng(0).integers(-2, 3, (64, 1024)).astype("float16")
    order = np.random.default_rng(1).permutation(64).astype("int32")
    body = """
        for n in T.tiles(1, split=16):
            acc = T.tile((64, 64))
            rows = Tx.atomic_add(Order[0:64], Tx.rows(64))
            for k in T.pipelined(0, 1024, step=64):
                Tx.matmul(acc, Tx.load(A[rows, k : k + 64]), Tx.load(A, (0, k), (64, 64)))
            Tx.store(D, acc)
    """
    expected = np.float32(a[order]) @ a.T
    results = run_kernel(tmp_path, target, {"A": a, "Order": order}, body, {"D": expected})
    assert_equal(results["D"], expected)
