"""Tiles as values, of each dtype and shape, against NumPy: on small integers and so exactly."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

from small_kernels import DTYPES, window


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


@pytest.mark.parametrize("dtype", ["f16", "i32"])
def test_mean(dtype, plain):
    t = plain.run(
        f"A: {dtype}[8, 32]; D: f32[8, 32]",
        "a = Tx.load(A[:, :])\nTx.store(D[:, :], a.mean(0) + 2 * a.mean(axis=1) + 4 * a.mean())",
    )
    assert_equal(t.out, t.A.mean(0) + 2 * t.A.mean(1, keepdims=True) + 4 * t.A.mean())
