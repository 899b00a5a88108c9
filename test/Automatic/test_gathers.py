"""Loads, stores and atomics through index tiles and masks, against NumPy."""

import re

import numpy as np
import pytest
from numpy.testing import assert_equal

import support
from small_kernels import AWKWARD_SHAPES, assert_formulas, run_kernel

SHAPES = [*AWKWARD_SHAPES, (64, 128)]
RANDOM = np.random.default_rng


def picked(array, indices, fill=0):
    inside = (indices >= 0) & (indices < len(array))
    inside = inside.reshape(inside.shape + (1,) * (array.ndim - 1))
    return np.where(inside, array[indices.clip(0, len(array) - 1)], array.dtype.type(fill))


@pytest.mark.parametrize("index", ["int16", "int64"])
@pytest.mark.parametrize("shape", SHAPES)
def test_gathers(shape, index, target, tmp_path):
    rows, columns = shape
    a = RANDOM(0).integers(1, 99, (20, 3, columns + 8)).astype("float16")
    i = RANDOM(1).integers(-2, 23, rows).astype(index)
    i[-1] = np.iinfo(index).max if rows > 1 else 3
    j = np.arange(columns)
    part = a[:, 1, 8:]
    by_two = a.reshape(60, -1)[:, :columns]
    expected = {
        "Tx.load(A[i, 1, 8:])": picked(part, i),
        "Tx.load(A[i, n, 8:], fill=-7, limit=(15, None, None))": picked(part[:15], i, -7),
        "Tx.load(A[i, 1, 8:], mask=i % 2 == 0)": picked(part, np.where(i % 2, -1, i)),
        "Tx.load(A[i, 1, 8:], mask=j % 3 == 0, fill=5)": np.where(j % 3, 5, picked(part, i, 5)),
        f"Tx.load(A[i // 3, i % 3, :{columns}])": picked(by_two, i),
        "Tx.load(A[i, 1, j * 2], fill=-1)": picked(picked(a[:, 1].T, j * 2, -1).T, i, -1),
    }
    setup = f"i, j = Tx.load(I).T, Tx.columns({columns})"
    assert_formulas(tmp_path, target, {"A": a, "I": i, "n": 1}, expected, setup)


def test_an_index_that_wraps_stays_inside(target, tmp_path):
    a = RANDOM(0).integers(1, 99, (64, 64)).astype("float16")
    pages = np.int32([2**28, -(2**28) + 1, 2**27, 2])
    body = """
        total = T.tile((16, 64))
        for page in T.pipelined(4):
            total += Tx.load(A[Pages[page] * 16 + Tx.rows(16), :])
        Tx.store(Y, total)
    """
    expected = np.float32(a[:16] + a[16:32] + a[32:48])
    out = run_kernel(tmp_path, target, {"A": a, "Pages": pages}, body, {"Y": expected})
    assert_equal(out["Y"], expected)


@pytest.mark.parametrize("depth", [64, 50])
def test_gathered_operands_are_fetched_ahead(depth, target, tmp_path):
    cache = RANDOM(0).integers(-2, 3, (12, 16, depth)).astype("float16")
    q = RANDOM(1).integers(-2, 3, (128, depth)).astype("float16")
    table = np.int32([*RANDOM(2).permutation(11), 11, 2**30, -5, 11, 11])
    cache[11] = np.nan
    body = """
        q = Tx.load(Q)
        total = T.tile(Y.shape)
        for start in T.pipelined(0, n, step=64):
            at = start + Tx.rows(64)
            k = Tx.load(K[Tx.load(Table[at // 16]), at % 16, :], mask=at < n)
            Tx.matmul(total, (Tx.dot(q, k) % 5).astype("float16"), k, trans_b=True)
        Tx.store(Y, total)
    """
    k = np.float32(cache[table[:11]]).reshape(-1, depth)[:170]
    expected = (q @ k.T) % 5 @ k
    tensors = {"Q": q, "K": cache, "Table": table, "n": 170}
    assert_equal(run_kernel(tmp_path, target, tensors, body, {"Y": expected})["Y"], expected)
    ptx = (tmp_path / "kernel.ptx").read_text()
    assert "cp.async.mbarrier.arrive" in ptx
    assert ("cp.async.cg" in ptx) == (depth == 64)


@pytest.mark.parametrize("shape", SHAPES)
def test_scatters_and_masks(shape, target, tmp_path):
    rows, columns = shape
    x = RANDOM(0).integers(1, 99, shape).astype("float32")
    i = np.int32(RANDOM(1).permutation(rows + 4)[:rows] - 2)
    body = f"""
        x, i, j = Tx.load(X), Tx.load(I).T, Tx.columns({columns})
        Tx.store(A[i, :], x)
        Tx.store(B[i, {columns - 1} - j], x, mask=x > 50)
        Tx.store(C, (0, 0), x, mask=x > 9, limit=(None, {columns // 2 + 1}))
        Tx.store(D[i, :], 3, mask=i % 2 == 0)
    """
    outputs = {name: np.full(shape, -1, np.float32) for name in "ABCD"}
    out = run_kernel(tmp_path, target, {"X": x, "I": i} | outputs, body, outputs)
    a, b, c, d = outputs.values()
    inside = (i >= 0) & (i < rows)
    a[i[inside]] = x[inside]
    b[i[inside], ::-1] = np.where(x > 50, x, -1)[inside]
    c[:, : columns // 2 + 1] = np.where(x > 9, x, -1)[:, : columns // 2 + 1]
    d[i[inside & (i % 2 == 0)]] = 3
    assert_equal(out, outputs)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        *zip(SHAPES, ["float32", "int32", "float64", "int64", "uint32", "float16"], strict=True),
        *(((3, 64), dtype) for dtype in ("float32", "int16", "uint16", "uint64")),
    ],
)
def test_atomics(shape, dtype, target, tmp_path):
    x = RANDOM(0).integers(-9, 9, (3, *shape)).astype(dtype)
    i = RANDOM(1).integers(-1, 5, shape[0], np.int32)
    body = """
        for t in T.tiles(3):
            x = Tx.load(X[t])
            Tx.atomic_add(Sum, x)
            Tx.atomic_max(Most[Tx.load(I).T, :], x)
            Tx.atomic_min(Least, (0, 0), x, mask=x != 3)
            Tx.atomic_add(Counts[x.astype("int32")], 1)
    """
    outputs = {name: np.ones(shape, dtype) for name in ("Sum", "Least")}
    outputs |= {"Most": np.zeros((4, shape[1]), dtype), "Counts": np.zeros(5, np.int32)}
    out = run_kernel(tmp_path, target, {"X": x, "I": i} | outputs, body, outputs)
    inside = (i >= 0) & (i < 4)
    np.maximum.at(outputs["Most"], i[inside], x.max(0)[inside])
    assert_equal(out["Most"], outputs["Most"])
    assert_equal(out["Sum"], x.sum(0, dtype) + 1)
    assert_equal(out["Least"], np.minimum(x.min(0), 1))
    assert list(out["Counts"]) == [np.sum(x == value) for value in range(5)]


def test_halves_are_added_in_pairs_before_hopper(tmp_path):
    x, total = RANDOM(0).integers(-9, 9, (2, 64, 64)).astype("float16")
    body = "Tx.atomic_add(Sum, Tx.load(X))"
    target = {"arch": "sm_80", "device": "sim"}
    out = run_kernel(tmp_path, target, {"X": x, "Sum": total}, body, {"Sum": total})
    assert_equal(out["Sum"], total + x)
    assert set(re.findall(r"red\.\S+\.(\w+) ", (tmp_path / "kernel.ptx").read_text())) == {"f16x2"}


def test_atomic_extremes_keep_a_nan(target, tmp_path):
    x = np.float32([[np.nan, 1, -np.nan, 2, -3]])
    old = np.float32([[1, np.nan, -1, -np.nan, -2]])
    body = "Tx.atomic_max(A, Tx.load(X))\nTx.atomic_min(B, Tx.load(X))"
    out = run_kernel(tmp_path, target, {"X": x, "A": old, "B": old}, body, {"A": old, "B": old})
    assert_equal(out, {"A": np.maximum(old, x), "B": np.minimum(old, x)})


@pytest.mark.parametrize("count", [1, 3, 50, 257, 1000])
def test_old_values_hand_out_places(count, target, tmp_path):
    bins = RANDOM(0).integers(0, 4, (2, count), np.int32)
    body = f"""
        for t in T.tiles(2):
            place = Tx.atomic_add(Counts[Tx.load(Bins[t]).T], 1)
            Tx.store(Y[t], place.broadcast_to(({count}, 8)))
    """
    outputs = {"Y": np.zeros((2, count, 8), np.int32)}
    tensors = {"Bins": bins, "Counts": np.zeros(4, np.int32)}
    places = run_kernel(tmp_path, target, tensors, body, outputs)["Y"]
    assert np.all(places == places[..., :1])
    for value in range(4):
        assert_equal(np.sort(places[bins == value, 0]), np.arange(np.sum(bins == value)))


def test_accesses_to_one_tensor_keep_their_order(target, tmp_path):
    d = RANDOM(0).integers(0, 9, (50, 40)).astype("float32")
    body = """
        back = 49 - Tx.rows(50)
        for _ in T.pipelined(3):
            Tx.atomic_add(D[back, :], Tx.load(D[:, :]))
            Tx.store(D[back, :8], Tx.load(D[Tx.rows(50), 8:16]))
    """
    out = run_kernel(tmp_path, target, {"D": d}, body, {"D": d})
    for _ in range(3):
        d = d + d[::-1]
        d[::-1, :8] = d[:, 8:16]
    assert_equal(out["D"], d)


def test_accesses_are_wide(plain):
    plain.write(
        "A: f16[99, 128]; I: i32[64]; D: f16[99, 128]; S: f32[99, 128]",
        "i = Tx.load(I).T\nx = Tx.load(A[i, :])\nTx.store(D[i, :], x)\nTx.atomic_add(S[i, :], x)",
    )
    opcodes = support.sass_opcodes(plain.path, arch="sm_90a")
    assert {op for op in opcodes if op.startswith("STG")} == {"STG.E.128"}
    assert "LDG.E.128" in opcodes
    assert {"F32x4" in op for op in opcodes if op.startswith("RED")} == {True}


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("x = Tx.load(D[Tx.columns(4), :])", "an index tile is a column"),
        ("x = Tx.load(D[Tx.rows(4) * 1.0, :])", "an index tile holds integers"),
        ("x = Tx.load(D[1:3, :][Tx.rows(2), :])", "picks along a whole dimension"),
        ("x = Tx.load(D[Tx.rows(4), :], dispatch='tma')", 'only `dispatch="threads"`'),
        ("Tx.store(D[Tx.rows(4), :], T.tile((3, 8)))", "the region has shape"),
        ("Tx.store(D, T.tile((4, 8)), mask=Tx.rows(3) > 0)", "does not broadcast"),
        ("x = Tx.load(U, (0,), (8,), fill=-1)", "`uint8` cannot hold"),
        ("x = Tx.load(D, other=0)", "write `fill=`"),
        ("Tx.atomic_add(B[Tx.rows(4)], 1)", "16 bits or more"),
        (
            "for i in T.tiles(4):\n    Tx.store(D, (i, 0), T.tile((4, 1)), mask=i > 0)",
            "this puts 4",
        ),
    ],
)
def test_mistakes(statement, message, plain):
    plain.refuse("D: f32[4, 8]; B: i8[4]; U: u8[4]", statement, message)
