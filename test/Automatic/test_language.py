"""The features of the automatic level against NumPy, on small integers and so exactly."""

import re
import textwrap
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import support

DTYPES = {
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
OPTIONS = [{}, {"no_pipeline": True}, {"no_warp_specialize": True}, {"cluster": 2, "stages": 2}]
with_options = pytest.mark.parametrize("options", OPTIONS, ids=lambda each: "+".join(each))


def random_values(random, dtype, shape):
    values = random.integers(0 if dtype[0] == "u" else -3, 4, shape)
    if dtype == "bool":
        return values > 0
    return values.astype(np.float32 if "float" in dtype else dtype)


class Kernels:
    """Parameters are written `A: f16[8, 8]; n: i32`. `D` is the result."""

    def __init__(self, arch, folder):
        self.arch = arch
        self.path = folder / "kernel.tirx"

    def write(self, parameters, body):
        random, inputs, declared = np.random.default_rng(0), {}, []
        for name, short, extents in re.findall(r"(\w+): (\w+)(?:\[(.*?)\])?", parameters):
            dtype, shape = DTYPES[short], tuple(map(int, re.findall(r"\d+", extents)))
            inputs[name] = random_values(random, dtype, shape)
            kind = f"Buffer({shape}, '{dtype}')" if shape else dtype
            declared.append(f"{name}: T.{kind}")
        self.path.write_text(
            f"from tirx import T, Tx\n@T.prim_func\ndef kernel({', '.join(declared)}):\n"
            + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
            + "\n"
        )
        return inputs

    def run(self, parameters, body, options=None, **given):
        """Returns the inputs, with what became of `D` as `out`."""
        inputs = self.write(parameters, body) | given
        ptx = self.path.with_suffix(".ptx")
        flags = support.flags(arch=self.arch, **(options or {}))
        support.tirxc(self.path, "-o", ptx, *flags, timeout=60)
        out = support.run(ptx, inputs, ["D"], sms=2)["D"]
        assert support.check(ptx, inputs, schedules=2, sms=2) == []
        return SimpleNamespace(out=out, **inputs)

    def refuse(self, parameters, body, message):
        self.write(parameters, body)
        arguments = ["--emit", "ptx", "-o", "-", "--arch", self.arch]
        stderr = support.tirxc(self.path, *arguments, status=1, timeout=60).stderr
        assert re.search(rf"kernel.tirx:\d+:\d+: error: .*{message}", stderr), stderr


@pytest.fixture(params=["sm_90a", "sm_100a"])
def kernels(request, tmp_path):
    return Kernels(request.param, tmp_path)


@pytest.fixture
def plain(tmp_path):
    """For kernels without products, which both targets compile alike."""
    return Kernels("sm_100a", tmp_path)


def window(array, at, shape):
    """The part of `array` at `at`, with zeros past its edges."""
    margin = 256
    starts = [start + margin for start in at]
    return np.pad(array, margin)[tuple(slice(a, a + n) for a, n in zip(starts, shape, strict=True))]


# Elements and shapes


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("space", [None, "shared"])
def test_each_dtype_is_moved_transposed_and_reduced(dtype, space, plain):
    t = plain.run(
        f"A: {dtype}[30, 32]; D: {dtype}[3, 32, 32]",
        f"""
        a = Tx.load(A, (0, 0), (32, 32), space={space!r})
        Tx.store(D[0, :, :], a)
        Tx.store(D[1, :, :], Tx.where(Tx.rows(32) < Tx.columns(32), a.T, a))
        Tx.store(D[2, :, :], T.min(a.max(axis=0), a.max(axis=1)))
        """,
    )
    a = window(t.A, (0, 0), (32, 32))
    upper = np.arange(32)[:, None] < np.arange(32)
    assert_equal(t.out, [a, np.where(upper, a.T, a), np.minimum(a.max(0), a.max(1)[:, None])])


@pytest.mark.parametrize("dtype", ["u8", "u32", "u64"])
def test_unsigned_elements(dtype, plain):
    a = (np.arange(-64, 64) * 3).astype(DTYPES[dtype]).reshape(8, 16)
    t = plain.run(
        f"A: {dtype}[8, 16]; D: {dtype}[8, 16]",
        "a = Tx.load(A[:, :])\nTx.store(D[:, :], (a.max(axis=0) >> 1) // 3 + a % 5)",
        A=a,
    )
    assert_equal(t.out, (a.max(0) >> 1) // 3 + a % 5)


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (1, 129), (257, 1), (24, 40), (6, 250)])
def test_odd_shapes(shape, plain):
    t = plain.run(
        f"A: f32{list(shape)}; D: f32{list(shape)}",
        """
        a = Tx.load(A[:, :])
        Tx.store(D[:, :], a.sum(axis=0) * a + (a > 0).sum(axis=1) + a.T.sum().item())
        """,
    )
    assert_equal(t.out, t.A.sum(0) * t.A + (t.A > 0).sum(1)[:, None] + t.A.sum())


@pytest.mark.parametrize("shape", [(40,), (3, 5, 8), (2, 4, 8, 16), (2, 3, 2, 4, 8), (4, 8, 1)])
@pytest.mark.parametrize("space", [None, "shared"])
def test_ranks(shape, space, plain):
    at, zeros = (1,) * (len(shape) - 1) + (0,), (0,) * len(shape)
    t = plain.run(
        f"A: f16{list(shape)}; D: f32{list(shape)}",
        f"""
        a = Tx.load(A, {at}, {shape}, space={space!r})
        Tx.store(D[{", ".join(":" for _ in zeros)}], a * 2)
        """,
    )
    a = np.pad(t.A, [(0, start) for start in at])[tuple(slice(start, None) for start in at)]
    assert_equal(t.out, a * 2)


def test_tiles_are_values(plain):
    t = plain.run(
        "A: f32[8, 8]; B: f32[8, 8]; n: i32; D: f32[3, 8, 8]",
        """
        a = Tx.load(A[:, :])
        b = Tx.load(B[:, :])
        first = a
        for i in range(n):
            a, b = b, a + b
        for i in range(n):
            a, b = b, a
        Tx.store(D[0, :, :], a)
        Tx.store(D[1, :, :], b)
        Tx.store(D[2, :, :], first)
        """,
        n=3,
    )
    assert_equal(t.out, [2 * t.A + 3 * t.B, t.A + 2 * t.B, t.A])


def test_gather(plain):
    t = plain.run(
        "A: f32[7, 16]; I: i32[32]; scale: f32; D: f32[32, 16]",
        """
        for m in T.tiles(2):
            rows = Tx.load(I, (m * 16,), (16,)).T
            Tx.store(D, (m * 16, 0), rows.map(lambda i, j: A[i + 3, j] * scale, Tx.columns(16)))
        """,
        scale=2.0,
    )
    assert_equal(t.out, t.A[t.I + 3] * 2)


def test_scalar_loads_and_stores(plain):
    t = plain.run(
        "A: f32[4, 256]; D: f32[4, 2]",
        """
        for m in T.tiles(4):
            D[m, 0] = Tx.load(A[m, :]).sum().item()
            for i in range(3):
                D[m, 1] += D[m, 0]
        """,
    )
    assert_equal(t.out, np.stack([t.A.sum(1), t.D[:, 1] + 3 * t.A.sum(1)], 1))


def test_views_with_strides_and_offsets(plain):
    t = plain.run(
        "A: f16[4096]; n: i32; D: f16[16, 16]",
        """
        V = T.decl_buffer((16, 16), "float16", data=A.data, strides=(64, 2), elem_offset=3)
        W = T.decl_buffer((16, 16), "float16", data=A.data, strides=(32, 1), elem_offset=n * 16)
        X = T.decl_buffer((16, 16), "float16", data=A.data, strides=(0, 1))
        Y = T.decl_buffer((16, 16), "float16", data=A.data, strides=(8, 1), elem_offset=16)
        v, w = Tx.load(V[:, :], space="shared"), Tx.load(W[:, :], space="shared")
        x, y = Tx.load(X[:, :], space="shared"), Tx.load(Y[:, :], space="shared")
        Tx.store(D[:, :], v + w + x + y)
        """,
        n=5,
    )
    i, j = np.ogrid[:16, :16]
    assert_equal(
        t.out, t.A[3 + 64 * i + 2 * j] + t.A[80 + 32 * i + j] + t.A[j] + t.A[16 + 8 * i + j]
    )


# Products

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


@pytest.mark.parametrize("space", [None, "shared"])
@pytest.mark.parametrize("n", [2**32 + 1, 1 - 2**32, 1])
def test_starts_past_32_bits(space, n, plain):
    t = plain.run(
        "A: f32[8, 8]; n: i64; D: f32[8, 8]",
        f"""
        a = Tx.load(A, (n, 0), (8, 8), space={space!r})
        Tx.store(D[:, :], a + Tx.load(A, (0, n * 8), (8, 8), space={space!r}))
        """,
        n=n,
    )
    assert_equal(t.out, window(t.A, (1 if n == 1 else 8, 0), (8, 8)))


def test_lists_and_tuple_targets_hold_copies(plain):
    t = plain.run(
        "A: f32[8, 8]; n: i32; D: f32[3, 8, 8]",
        """
        a = Tx.load(A[:, :])
        pair = [a, a + 1]
        for i in range(n):
            pair[0], pair[1] = pair[1], pair[0]
            pair[0] *= 2
            a, _ = a + 1, a
        Tx.store(D[0, :, :], pair[0])
        Tx.store(D[1, :, :], pair[1])
        Tx.store(D[2, :, :], a)
        """,
        n=3,
    )
    assert_equal(t.out, [(t.A + 1) * 4, t.A * 2, t.A + 3])


HOLDERS = """
from collections import namedtuple
from dataclasses import dataclass
@dataclass
class Box:
    item: object
class Stack:
    def __init__(self, first=None):
        self.first = first
        self.items = []
    def push(self, item):
        self.items.append(item)
    def put(self, item):
        self.first = item
"""


@pytest.mark.parametrize(
    ("keep", "kept"),
    [
        ("xs = []; xs.append(a)", "xs[0]"),
        ("xs = []; xs.insert(0, a)", "xs[0]"),
        ("xs = []; xs.extend(x for x in [a])", "xs[0]"),
        ("xs = []; xs += [a]", "xs[0]"),
        ("xs = []; xs[:] = [a]", "xs[0]"),
        ("xs = []; xs.append((1, a))", "xs[0][1]"),
        ("xs = [(a, [a])]", "xs[0][1][0]"),
        ("ys = [a]; xs = []; xs.extend(ys); ys[0] = 0", "xs[0]"),
        ("xs = [a * 0.0]; ys = xs; ys[0] = a", "xs[0]"),
        ("xs = {'k': a}", "xs['k']"),
        ("xs = {}; xs['k'] = [a]", "xs['k'][0]"),
        ("xs = {}; xs.update(k=a)", "xs['k']"),
        ("xs = {}; xs.setdefault('k', a)", "xs['k']"),
        ("xs = Box(a)", "xs.item"),
        ("xs = namedtuple('Pair', 'left right')(1, right=a)", "xs.right"),
        ("xs = Stack(a)", "xs.first"),
        ("xs = Stack(); xs.first = a", "xs.first"),
        ("xs = Stack(); xs.put(a)", "xs.first"),
        ("xs = Stack(); xs.push(a)", "xs.items[0]"),
    ],
)
def test_a_kept_tile_does_not_follow_its_name(keep, kept, plain):
    lines = [
        "a = Tx.load(A[:, :])",
        keep,
        "for i in range(n):",
        f"    a = a + {kept}",
        "Tx.store(D[:, :], a)",
    ]
    t = plain.run("A: f32[8, 8]; n: i32; D: f32[8, 8]", HOLDERS + "\n".join(lines), n=3)
    assert_equal(t.out, 4 * t.A)


def test_functions_and_casts_of_elements(plain):
    formulas = {
        "a**2": lambda a, i: a**2,
        "a**5": lambda a, i: a**5,
        "a**0": lambda a, i: a**0,
        "i**3": lambda a, i: i**3,
        "(a * a) ** 0.5": lambda a, i: abs(a),
        "T.float32(1 << abs(i)) ** -2.0": lambda a, i: 0.25 ** abs(i),
        "T.nearbyint(2**a * 8)": lambda a, i: 2**a * 8,
        "T.nearbyint(a ** abs(i))": lambda a, i: a ** abs(i),
        "T.float32(i) / 2": lambda a, i: i / 2,
        "T.int32(a * 0.75)": lambda a, i: np.trunc(a * 0.75),
        "T.f16(a + 2048.0)": lambda a, i: (a + 2048).astype(np.float16),
        "T.bool(+a)": lambda a, i: a != 0,
        "T.cast(x=a * 0.5, dtype=T.int32)": lambda a, i: np.trunc(a * 0.5),
        "T.reinterpret('int32', a) >> 23": lambda a, i: a.view(np.int32) >> 23,
        "T.if_then_else(a > 0, a, i)": lambda a, i: np.where(a > 0, a, i),
        "T.if_then_else(T.Not(a > 0), 1, 2)": lambda a, i: np.where(a > 0, 2, 1),
        "T.if_then_else(n < 8, A[n, 0], a)": lambda a, i: a,
        "T.if_then_else(n > 8, a, A[n, 0])": lambda a, i: a,
        "T.popcount(T.bitwise_and(i, 3))": lambda a, i: (i & 1) + (i >> 1 & 1),
        "T.floormod(i, 3)": lambda a, i: i % 3,
        "(i * 2).map(lambda x: 100 // (x - 1))": lambda a, i: 100 // (i * 2 - 1),
    }
    lines = ["a = Tx.load(A[:, :])", "i = Tx.load(I[:, :])"]
    lines += [f"Tx.store(D[{row}, :, :], {text})" for row, text in enumerate(formulas)]
    parameters = f"A: f32[8, 8]; I: i32[8, 8]; n: i32; D: f32[{len(formulas)}, 8, 8]"
    t = plain.run(parameters, "\n".join(lines), n=1000)
    for out, (text, formula) in zip(t.out, formulas.items(), strict=True):
        assert_equal(out, formula(t.A, t.I), text)


@pytest.mark.parametrize("n", [1, 1000])
def test_conditional_expressions(n, plain):
    t = plain.run(
        "A: f32[8, 8]; H: f16[8, 8]; n: i32; D: f32[4, 8, 8]",
        """
        a = Tx.load(A[:, :])
        h = Tx.load(H[:, :])
        Tx.store(D[0, :, :], h if n < 8 else a)
        Tx.store(D[1, :, :], a.sum(axis=0) if n < 8 else a * 2)
        Tx.store(D[2, :, :], A[n, 0] if n < 8 else h)
        Tx.store(D[3, :, :], a + A[n, 0] if n < 8 else 0 if n < 16 else Tx.load(A[:, :]).T)
        """,
        n=n,
    )
    low = np.broadcast_arrays(t.H, t.A.sum(0), t.A[1, 0], t.A + t.A[1, 0])
    assert_equal(t.out, low if n < 8 else [t.A, t.A * 2, t.H, t.A.T])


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


# Mistakes

COPY = "Tx.store(D[:, :], Tx.load(A[:, :]))"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"for m, k in T.tiles(65536, 65536): {COPY}", "at most 2.30 tiles"),
        (f"for m in T.tiles(T.int64(1) << 32): {COPY}", "at most 2.30 tiles"),
        (f"for m in T.tiles(4):\n    if m == n: break\n    {COPY}", "cannot be left"),
        ("d = Tx.load(D[:, :])\nfor m in T.tiles(8): Tx.store(D[m, :], d.sum(0))", "every CTA"),
        (f"T.ptx.barrier.cluster.arrive()\n{COPY}", "explicit level"),
        (f"T.cuda.cta_sync()\n{COPY}", "explicit level"),
        (f"x = T.alloc_local((4,), 'float32')\nx[n] = 1.0\n{COPY}", "explicit level"),
        ("Tx.store(D[0, :], Tx.load(A[:, :]).reduce(lambda a, b: a + D[0, 0], 0))", "cannot read"),
        ("Tx.store(D[:, :], Tx.dot(Tx.load(A[:, :]), Tx.load(A[:, :])))", "multiples of 64"),
        ("Tx.store(D, (0, 0), Tx.load(A, (0, 0), (101, 101)))", "use smaller tiles"),
        ("a = Tx.load(A[:, :])\nb = a if a > 0 else -a", "no truth value; use `Tx.where`"),
        ("a = Tx.load(A[:, :]) if n > 0 else None", "cannot choose between a tile and `None`"),
        ("s = 0.0\nfor i in range(2):\n    s += Tx.load(A[:, :])", "cannot hold a tile"),
        ("s = 0.0\nif n > 0:\n    s = s + Tx.load(A[:, :])", "cannot hold a tile"),
        ("s = T.meta_var(0)\nwhile n > 0:\n    s = Tx.load(A[:, :])", "cannot hold a tile"),
        ("a = Tx.load(A[:, :])\nb = a @ a.T", "`Tx.dot\\(a, b\\)`"),
        ("a = Tx.load(A[:, :]) + D[:, :]", "`Tx.load` it first"),
        ("D[:, :] = Tx.load(A[:, :])", "`Tx.store` for a tile"),
        ("a = max(Tx.load(A[:, :]), 0)", "`T.max`"),
        ("a = Tx.rows(8) ** -1", "on integers needs a constant exponent"),
        ("a = 2 ** Tx.rows(8)", "on integers needs a constant exponent"),
        ("a = T.ptx.exp2(Tx.load(A[:, :]))", "`map` applies a function of scalars"),
        ("a = Tx.cast(Tx.load(A[:, :]), 'float16')", "methods such as `astype`"),
    ],
)
def test_mistakes(body, message, plain):
    plain.refuse("A: f32[8, 8]; n: i32; D: f32[8, 8]", body, message)


def test_discarded_tile_is_a_warning(plain):
    plain.write("A: f32[8, 8]; D: f32[8, 8]", "a = Tx.load(A[:, :])\na + 1.0\nTx.store(D[:, :], a)")
    stderr = support.tirxc(plain.path, "--emit", "ptx", "-o", "-").stderr
    assert "kernel.tirx:5:5: warning: the value of this expression is not used" in stderr


@pytest.mark.parametrize("dtype", ["f16", "i32"])
def test_mean(dtype, plain):
    t = plain.run(
        f"A: {dtype}[8, 32]; D: f32[8, 32]",
        "a = Tx.load(A[:, :])\nTx.store(D[:, :], a.mean(0) + 2 * a.mean(axis=1) + 4 * a.mean())",
    )
    assert_equal(t.out, t.A.mean(0) + 2 * t.A.mean(1, keepdims=True) + 4 * t.A.mean())


def test_stages_without_a_ring_give_a_remark(plain):
    plain.write("A: f32[8, 8]; D: f32[8, 8]", COPY)
    compiled = support.tirxc(plain.path, "--emit", "ptx", "-o", "-", "--stages", 3)
    assert "remark: `--stages` has no effect" in compiled.stderr


def test_tiles_that_write_one_element_are_a_race(plain):
    inputs = plain.write(
        "A: f32[16, 8]; D: f32[16, 8]",
        "for m in T.tiles(2): Tx.store(D, (m * 7, 0), Tx.load(A, (m * 8, 0), (8, 8)))",
    )
    assert {finding["kind"] for finding in support.check(plain.path, inputs)} == {"race"}


def test_dynamic_extent_of_zero(kernels):
    inputs = {"A": np.ones((0, 64), np.float32), "B": np.ones((64, 64), np.float32)}
    options = {"defines": {"N": 64, "K": 64}, "dynamic": "M", "arch": kernels.arch}
    out = support.run(support.SAMPLES / "gemm/auto.tirx", inputs, ["D"], **options)["D"]
    assert out.shape == (0, 64)
