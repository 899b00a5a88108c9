"""Where a load or a store lands, and its order with the others."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import support
from small_kernels import write_kernel

CUBES = "A: f32[4, 8, 16]; D: f32[4, 8, 16]"
HEADS = "A: f16[64, 4, 16]; D: f16[64, 4, 16]"
SUMS = "Tx.load(A, (b, 0, 0), (8, 16)).sum(axis=1)"
BLOCK = "Tx.load(A, (i * 2, 0, 0), (2, 4, 16))"
BY_HEAD = "for s, h in T.tiles(2, 4):\n  at = T.meta_var((s * 32, h, 0))\n  "


@pytest.mark.parametrize(
    ("parameters", "body"),
    [
        (CUBES, "Tx.store(D, (0, 0, 0), Tx.load(A[:, :, :]) * 2)"),
        (CUBES, f"for i in T.tiles(2): Tx.store(D, (i * 2, 0, 0), {BLOCK})"),
        (HEADS, "Tx.store(D, (0, 1, 0), Tx.load(A[:, 1, :]))"),
        (HEADS, BY_HEAD + "Tx.store(D, at, Tx.load(A, at, (32, 1, 16)))"),
        (HEADS, BY_HEAD + "Tx.store(D[s * 32 : s * 32 + 32, h, :], Tx.load(A, at, (32, 16)))"),
        ("A: f32[4, 8, 16]; D: f32[4, 8]", f"for b in T.tiles(4): Tx.store(D, (b, 0), {SUMS})"),
        ("A: f32[1, 8, 16]; D: f32[1, 8]", f"for b in [0]: Tx.store(D, (b, 0), {SUMS})"),
        (
            "A: f32[12, 8, 16]; D: f32[3, 4, 8]",
            f"for b in T.tiles(12): Tx.store(D, (b // 4, b % 4, 0), {SUMS})",
        ),
        (
            "A: f32[32]; D: f32[32, 1]",
            "for i in T.tiles(4): Tx.store(D, (i * 8, 0), Tx.load(A, (i * 8,), (8,)))",
        ),
    ],
)
def test_a_tile_is_not_laid_along_another_dimension(parameters, body, plain):
    plain.refuse(parameters, body, "say which dimensions it fills with a region")


def test_starts_that_mean_what_they_say(plain):
    t = plain.run(
        "A: f32[16, 2, 8]; Sums: f32[5, 2]; D: f32[2, 16, 8]",
        """
        for s, h in T.tiles(2, 2):
            x = Tx.load(A, (s * 8, h, 0), (8, 1, 8))
            Tx.store(D, (h, s * 8, 0), x)
            Tx.store(Sums, (s * 8, h), x.sum(axis=1))
        """,
    )
    assert_equal(t.out, t.A.swapaxes(0, 1))


@pytest.mark.parametrize("space", [None, "shared"])
@pytest.mark.parametrize("channels", [1, 2])
def test_the_last_dimension_gives_the_columns(channels, space, plain):
    t = plain.run(
        f"A: f32[4, 8, {channels}]; D: f32[4, 8, 1]",
        f"""
        pixels = Tx.load(A[:, :, :], space={space!r})
        Tx.store(D[:, :, :], pixels.sum(axis=1) + Tx.rows(32))
        """,
    )
    assert_equal(t.out, t.A.sum(2, keepdims=True) + np.arange(32).reshape(4, 8, 1))


@pytest.mark.parametrize(
    "address", ["A.ptr_to([0, 5])", "T.reinterpret('uint64', A.ptr_to([0, 5]))"]
)
def test_an_instruction_keeps_its_order_with_loads(address, kernels):
    t = kernels.run(
        "A: f32[8, 64]; D: f32[8, 64]",
        f"""
        total = T.tile((8, 64))
        for k in T.pipelined(4):
            T.ptx.inline("red.global.add.f32 [$0], $1;", {address}, T.float32(1))
            total = total + Tx.load(A[:, :])
        Tx.store(D[:, :], total)
        """,
    )
    assert_equal(t.out, 4 * t.A + 10 * (np.arange(512) == 5).reshape(8, 64))


def explain(kernels):
    return support.tirxc("explain", kernels.path, "--arch", kernels.arch).stdout


@pytest.mark.parametrize(
    ("rows", "is_disjoint"),
    [("k * 64", True), ("192 - k * 64", True), ("k * 32", False), ("k // 2 * 64", False)],
)
def test_stores_in_a_loop(rows, is_disjoint, kernels):
    t = kernels.run(
        "A: f16[256, 64]; D: f32[256, 64]",
        f"""
        for k in T.pipelined(4):
            a = Tx.load(A, (k * 64, 0), (64, 64))
            Tx.store(D, ({rows}, 0), Tx.dot(a, a))
        """,
    )
    for k, a in enumerate(t.A.reshape(4, 64, 64)):
        t.D[eval(rows, {"k": k}) :][:64] = a @ a.T
    assert_equal(t.out, t.D)
    assert ("must keep its order" not in explain(kernels)) == is_disjoint


@pytest.mark.parametrize(("second", "is_disjoint"), [(64, True), (56, False)])
def test_two_stores_to_one_tensor(second, is_disjoint, kernels):
    t = kernels.run(
        "A: f16[128, 64]; D: f32[128, 128]",
        f"""
        for m in T.tiles(2):
            a = Tx.load(A, (m * 64, 0), (64, 64))
            s = Tx.dot(a, a)
            Tx.store(D, (m * 64, 0), s)
            Tx.store(D, (m * 64, {second}), -s)
        """,
    )
    s = np.concatenate([a @ a.T for a in t.A.reshape(2, 64, 64)])
    t.D[:, :64], t.D[:, second : second + 64] = s, -s
    assert_equal(t.out, t.D)
    assert ("must keep its order" not in explain(kernels)) == is_disjoint


@pytest.mark.parametrize("limit", ["Ends[0]", *support.slow_cases("n")])
@pytest.mark.parametrize("options", [{}, {"cluster": 2}, {"no_warp_specialize": True}], ids=str)
def test_limits_on_rows_keep_tma(limit, options, target, tmp_path):
    path = write_kernel(
        tmp_path,
        "A: T.Buffer((250, 128), 'float16'), B: T.Buffer((64, 128), 'float16'), n: T.int32, "
        "Ends: T.Buffer((1,), 'int32'), D: T.Buffer((250, 64), 'float32')",
        f"""
        for m in T.tiles(2):
            acc = T.tile((128, 64))
            for k in T.pipelined(2):
                a = Tx.load(A, (m * 128, k * 64), (128, 64), limit=({limit}, None))
                Tx.matmul(acc, a, Tx.load(B, (0, k * 64), (64, 64), limit=({limit} // 3, None)))
            Tx.store(D, (m * 128, 0), acc + 1.0, limit=({limit} + 3, None))
        """,
    )
    told = support.tirxc("explain", path, "--arch", target["arch"]).stdout
    assert "stored by TMA" in told
    assert "filled by threads" not in told
    ptx = path.with_suffix(".ptx")
    support.tirxc(path, "-o", ptx, *support.flags(arch=target["arch"], **options))
    for n in (-7, 0, 13, 128, 168, 1000):
        a, b = (
            np.random.default_rng(rows).integers(-3, 4, (rows, 128)) * 1.0 for rows in (250, 64)
        )
        a[max(n, 0) :] = b[max(n // 3, 0) :] = np.nan
        inputs = {"A": a, "B": b, "n": n, "Ends": np.array([n], np.int32)}
        expected = np.nan_to_num(a) @ np.nan_to_num(b).T + 1
        expected[max(n + 3, 0) :] = np.nan
        assert_equal(support.run(ptx, inputs, ["D"], target["device"])["D"], expected)
        if target["device"] == "sim" and n == 13:
            assert support.check(ptx, inputs, schedules=2) == []
