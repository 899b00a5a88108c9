"""Products, and the loops around them, against NumPy: on small integers and so exactly."""

import textwrap

import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import support
from small_kernels import DTYPES, run_kernel

OPTIONS = [{}, {"no_pipeline": True}, {"no_warp_specialize": True}, {"cluster": 2, "stages": 2}]
with_options = pytest.mark.parametrize("options", OPTIONS, ids=lambda each: "+".join(each))
GEMM = "A: f16[192, 128]; B: f16[64, 128]; D: f32[192, 64]"
A_K = "Tx.load(A, (m * 64, k * 32), (64, 32))"
B_K = "Tx.load(B, (0, k * 32), (64, 32))"


def partial_product(t, steps):
    return sum(t.A[:, k * 32 : k * 32 + 32] @ t.B[:, k * 32 : k * 32 + 32].T for k in steps)


@pytest.mark.parametrize("dtype", ["bf16", "f32", "e4m3", "e5m2"])
@pytest.mark.parametrize("transposed", [False, True])
def test_products_of_each_dtype(dtype, transposed, kernels):
    t = kernels.run(
        f"A: {dtype}[64, 64]; B: {dtype}[64, 64]; D: f32[64, 64]",
        f"Tx.store(D[:, :], Tx.dot(Tx.load(A[:, :]), Tx.load(B[:, :]), *[{transposed}] * 2))",
    )
    assert_equal(t.out, t.A.T @ t.B if transposed else t.A @ t.B.T)


@pytest.mark.parametrize(
    ("m", "n", "k"), [(64, 8, 16), (128, 24, 48), (192, 40, 80), (320, 16, 16), (64, 264, 16)]
)
@pytest.mark.parametrize("transposed", [False, True])
def test_shapes_of_products(m, n, k, transposed, kernels):
    order = -1 if transposed else 1
    t = kernels.run(
        f"A: f16{[m, k][::order]}; B: f16{[n, k][::order]}; D: f16[{m}, {n}]",
        f"Tx.store(D[:, :], Tx.dot(Tx.load(A[:, :]), Tx.load(B[:, :]), *[{transposed}] * 2))",
    )
    assert_equal(t.out, t.A.T @ t.B if transposed else t.A @ t.B.T)


def test_one_tile_as_both_operands_and_as_elements(kernels):
    t = kernels.run(
        "A: f16[64, 64]; D: f32[64, 64]",
        """
        a = Tx.load(A[:, :])
        s = Tx.dot(a, a) + Tx.dot(a.T, a.T)
        Tx.store(D[:, :], s - s.T * 2 + a + s.sum(axis=0) + s.max(axis=1).T)
        """,
    )
    s = t.A @ t.A.T + t.A.T @ t.A
    assert_equal(t.out, -s + t.A + s.sum(0) + s.max(1))


@with_options
def test_rows_from_several_dimensions(options, kernels):
    t = kernels.run(
        "A: f16[30, 6, 32]; B: f16[32, 32]; D: f16[30, 6, 32]",
        """
        b = Tx.load(B[:, :])
        for m, h in T.tiles(2, 2):
            a = Tx.load(A[m * 16 : m * 16 + 16, h * 4 : h * 4 + 4, :])
            Tx.store(D[m * 16 : m * 16 + 16, h * 4 : h * 4 + 4, :], Tx.dot(a, b))
        """,
        options,
    )
    assert_equal(t.out, t.A @ t.B.T)


@with_options
@pytest.mark.parametrize(
    ("loop", "statement", "steps"),
    [
        ("T.pipelined(3, -1, step=-2)", "pass", [3, 1]),
        ("T.pipelined(-2, 3)", "pass", [0, 1, 2]),
        ("T.pipelined(4)", "if k == n: break", [0, 1]),
        ("T.pipelined(4)", "if k == n: continue", [0, 1, 3]),
        ("T.pipelined(4)", "if acc.max().item() > 0: break", [0]),
    ],
)
def test_loops_of_products(loop, statement, steps, options, kernels):
    t = kernels.run(
        GEMM + "; n: i32",
        f"""
        for m in T.tiles(3):
            acc = T.tile((64, 64))
            for k in {loop}:
                {statement}
                Tx.matmul(acc, {A_K}, {B_K})
            Tx.store(D, (m * 64, 0), acc)
        """,
        options,
        n=2,
    )
    assert_equal(t.out, partial_product(t, steps))


@with_options
def test_loop_until_a_computed_value_is_small(options, kernels):
    t = kernels.run(
        GEMM,
        f"""
        for m in T.tiles(3):
            k = 0
            x = Tx.dot({A_K}, {B_K})
            while abs(x).max().item() > 1:
                x = x * 0.5
            Tx.store(D, (m * 64, 0), x)
        """,
        options,
    )
    x = partial_product(t, [0]).reshape(3, -1)
    assert_equal(t.out.reshape(3, -1), x / 2 ** np.ceil(np.log2(abs(x).max(1, keepdims=True))))


@with_options
def test_skipped_tiles(options, kernels):
    t = kernels.run(
        GEMM,
        f"""
        for m in T.tiles(3):
            if m == 1:
                continue
            k = 1
            Tx.store(D, (m * 64, 0), Tx.dot({A_K}, {B_K}))
        """,
        options,
    )
    assert_equal(t.out, np.where(np.arange(192)[:, None] // 64 == 1, t.D, partial_product(t, [1])))


@with_options
def test_product_outside_the_tile_loop(options, kernels):
    t = kernels.run(
        GEMM,
        f"""
        k = 0
        b = {B_K}
        gram = Tx.dot(b, b)
        for m in T.tiles(3):
            acc = gram
            Tx.matmul(acc, {A_K}, b)
            Tx.store(D, (m * 64, 0), acc)
        """,
        options,
    )
    assert_equal(t.out, partial_product(t, [0]) + np.tile(t.B[:, :32] @ t.B[:, :32].T, (3, 1)))


@with_options
@pytest.mark.parametrize("columns", [16, 48])
def test_pairs_with_transposes_jumps_and_scalar_stores(columns, options, kernels):
    t = kernels.run(
        "A: f16[2, 96, 304]; B: f16[2, 96, 40]; n: i32; D: f32[2, 304, 40]; Count: i32[2, 3]",
        f"""
        for b, m in T.tiles(2, 3):
            acc = T.tile((128, {columns}), fill=b)
            for k in T.pipelined(0, 96, step=16):
                if k > n:
                    break
                x = Tx.load(A, (b, k, m * 128), (16, 128))
                Tx.matmul(acc, x.T, Tx.load(B, (b, k, 0), (16, {columns})).T)
            Tx.store(D, (b, m * 128, 0), acc)
            Count[b, m] = m
        """,
        options,
        n=50,
    )
    product = t.A[:, :64].transpose(0, 2, 1) @ t.B[:, :64] + np.arange(2)[:, None, None]
    assert_equal(t.out, np.where(np.arange(40) < columns, product, t.D))


def test_grid_of_ctas(kernels):
    t = kernels.run(
        GEMM,
        f"""
        m, n = T.cta_id([3, 1])
        acc = T.tile((64, 64))
        for k in T.pipelined(4):
            Tx.matmul(acc, {A_K}, {B_K})
        Tx.store(D, (m * 64, 0), acc)
        """,
    )
    assert_equal(t.out, t.A @ t.B.T)


@pytest.mark.parametrize("extents", ["0, 2", "n, 2", "n - 1, n - 1", "n, 2, steal=True"])
def test_empty_grids(extents, kernels):
    t = kernels.run(
        GEMM + "; n: i32",
        f"for m, k in T.tiles({extents}):\n    Tx.store(D, (m * 64, 0), Tx.dot({A_K}, {B_K}))",
        n=0,
    )
    assert_equal(t.out, t.D)


@pytest.mark.parametrize("n", [-5, 0, 37, 500])
def test_limits_and_negative_starts(n, kernels):
    t = kernels.run(
        GEMM + "; n: i32",
        """
        a = Tx.load(A, (-3, -8), (64, 64), limit=(None, n))
        b = Tx.load(B, (-1, -8), (64, 64))
        Tx.store(D, (-3, -1), Tx.dot(a, b) + 1, limit=(n, None))
        """,
        n=n,
    )
    expected, rows = t.D.copy(), np.clip(n, 0, 61)
    expected[:rows, :63] = t.A[:rows, : min(rows, 56)] @ t.B[:63, : min(rows, 56)].T + 1
    assert_equal(t.out, expected)


@pytest.mark.parametrize("loop", ["for m in T.tiles(3):", "m = T.cta_id([3])\nif m >= 0:"])
def test_requirements_under_control_flow(loop, kernels):
    """One is in a loop that only the compute warps can end, and one binds only large `n`."""
    statements = f"""
        k = 0
        acc = Tx.dot({A_K}, {B_K})
        while True:
            T.require(n > 0, "n is positive")
            acc = acc + 1.0
            if acc.max().item() > 200:
                break
        if n > 100:
            T.require(n % 2 == 0, "a large n is even")
        Tx.store(D, (m * 64, 0), acc)
    """
    body = loop + textwrap.indent(textwrap.dedent(statements), "    ")
    t = kernels.run(f"{GEMM}; n: i32", body, n=7)
    blocks = (t.A[:, :32] @ t.B[:, :32].T).reshape(3, 64, 64)
    assert_equal(t.out.reshape(blocks.shape), blocks + 201 - blocks.max((1, 2), keepdims=True))
    for n, message in [(0, "n is positive"), (101, "a large n is even")]:
        arguments = ["run", kernels.path, "--device=sim", f"--arch={kernels.arch}", f"--in=n={n}"]
        assert message in support.tirxc(*arguments, status=1).stderr


def test_dead_tiles(kernels):
    t = kernels.run(
        GEMM,
        f"""
        for m in T.tiles(3):
            acc = T.tile((64, 64))
            for k in T.pipelined(4):
                Tx.matmul(acc, {A_K}, {B_K})
                a = Tx.pin({A_K}, space="shared")
                b = Tx.pin({B_K}, swizzle=32)
                c = Tx.pin(Tx.dot({A_K}, {B_K}), distribution="mma")
            Tx.store(D, (m * 64, 0), T.tile((64, 64), fill=m))
        """,
    )
    assert_equal(t.out, np.repeat([0, 1, 2], 64 * 64).reshape(192, 64))


@pytest.mark.parametrize(
    "pins",
    ["swizzle=16", "swizzle=32", "swizzle=64", "dispatch='threads'", "space='shared'"],
)
def test_pinned_operands(pins, kernels):
    t = kernels.run(
        GEMM,
        f"""
        a = Tx.load(A, (0, 0), (64, 64), {pins})
        b = Tx.load(B, (0, 0), (64, 64), {pins})
        Tx.store(D, (0, 0), Tx.dot(a, b.T) + Tx.dot(a.T, Tx.pin(b + b, swizzle=32)))
        """,
    )
    a, b = t.A[:64, :64], t.B[:, :64]
    assert_equal(t.out[:64], a @ b + 2 * a.T @ b.T)


@with_options
@pytest.mark.parametrize("dtype", ["i64", "u32", "u8"])
def test_indices_of_other_dtypes(dtype, options, kernels):
    t = kernels.run(
        GEMM + f"; I: {dtype}[4]",
        f"""
        for m in T.tiles(I[0]):
            acc = T.tile((64, 64))
            for k in T.pipelined(I[1], I[0]):
                Tx.matmul(acc, {A_K}, {B_K})
            Tx.store(D, (m * 64, I[2]), acc + Tx.load(A, (I[3], 0), (1, 64)))
        """,
        options,
        I=np.array([3, 1, 0, 130], DTYPES[dtype]),
    )
    assert_equal(t.out, partial_product(t, [1, 2]) + t.A[130, :64])


@with_options
def test_while_loop_that_carries_tiles(options, kernels):
    t = kernels.run(
        GEMM,
        f"""
        for m in T.tiles(3, steal=True):
            k = 0
            acc = T.tile((64, 64))
            last = acc
            while k < 4:
                last = acc
                Tx.matmul(acc, {A_K}, {B_K})
                k += 1
            Tx.store(D, (m * 64, 0), acc + last)
        """,
        options,
    )
    assert_equal(t.out, partial_product(t, [0, 1, 2, 3, 0, 1, 2]))


@with_options
def test_nested_pipelines(options, kernels):
    t = kernels.run(
        GEMM,
        f"""
        for m in T.tiles(3):
            acc = T.tile((64, 64))
            for k in T.pipelined(4):
                a = {A_K}
                for j in T.pipelined(k):
                    Tx.matmul(acc, a, {B_K})
            Tx.store(D, (m * 64, 0), acc)
        """,
        options,
    )
    assert_equal(t.out, partial_product(t, [1, 2, 2, 3, 3, 3]))


@with_options
def test_list_of_accumulators(options, kernels):
    t = kernels.run(
        GEMM,
        f"""
        for m in T.tiles(3):
            sums = [T.tile((64, 64)) for _ in range(2)]
            for k in T.pipelined(4):
                Tx.matmul(sums[0], {A_K}, {B_K})
                sums[1] += sums[0]
                sums[0] = sums[0] * 0.0
            Tx.store(D, (m * 64, 0), sums[1])
        """,
        options,
    )
    assert_equal(t.out, t.A @ t.B.T)


def test_conditional_operand_of_a_product(kernels):
    t = kernels.run(
        GEMM,
        f"""
        for m in T.tiles(3):
            acc = T.tile((64, 64))
            for k in T.pipelined(4):
                a = {A_K}
                Tx.matmul(acc, a if k % 2 == 0 else -a, {B_K})
            Tx.store(D, (m * 64, 0), acc if m > 0 else acc * 2)
        """,
    )
    product = partial_product(t, [0, 2]) - partial_product(t, [1, 3])
    assert_equal(t.out, product * np.repeat([2, 1, 1], 64)[:, None])


def test_dynamic_extent_of_zero(kernels):
    inputs = {"A": np.ones((0, 64), np.float32), "B": np.ones((64, 64), np.float32)}
    options = {"defines": {"N": 64, "K": 64}, "dynamic": "M", "arch": kernels.arch}
    out = support.run(support.SAMPLES / "gemm/auto.tirx", inputs, ["D"], **options)["D"]
    assert out.shape == (0, 64)


@pytest.mark.parametrize(("dtype", "columns"), [("float32", 128), ("float16", 64), ("float32", 70)])
def test_atomic_sums_of_products_leave_through_tma(dtype, columns, target, tmp_path):
    random = np.random.default_rng(0)
    a, b = (random.integers(-2, 3, (3, n, 16)).astype("float16") for n in (128, 128))
    d = random.integers(-9, 9, (100, columns)).astype(dtype)
    body = """
        for n in T.tiles(3):
            for _ in T.pipelined(2):
                Tx.atomic_add(D, (0, 0), Tx.dot(Tx.load(A[n]), Tx.load(B[n])))
    """
    result = run_kernel(tmp_path, target, {"A": a, "B": b, "D": d}, body, {"D": d})["D"]
    sums = (np.float32(a) @ b.swapaxes(1, 2)).sum(0)[:100, :columns]
    np.testing.assert_array_equal(result, d + 2 * sums)
    assert ("cp.reduce.async.bulk" in (tmp_path / "kernel.ptx").read_text()) == (columns != 70)
