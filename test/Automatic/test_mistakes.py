"""What a mistake in a tile program is told: an error, a warning, a remark or a finding."""

import pytest

import support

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
        ("Tx.store(D, (0, 0), Tx.load(A, (0, 0), (1001, 1001)))", "use smaller tiles"),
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
        ("a = Tx.cast(Tx.load(A[:, :]), 'float16')", "write `x.astype"),
    ],
)
def test_mistakes(body, message, plain):
    plain.refuse("A: f32[8, 8]; n: i32; D: f32[8, 8]", body, message)


def test_discarded_tile_is_a_warning(plain):
    plain.write("A: f32[8, 8]; D: f32[8, 8]", "a = Tx.load(A[:, :])\na + 1.0\nTx.store(D[:, :], a)")
    stderr = support.tirxc(plain.path, "--emit", "ptx", "-o", "-").stderr
    assert "kernel.tirx:5:5: warning: the value of this expression is not used" in stderr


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
