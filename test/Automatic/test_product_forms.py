"""Products of any extents, of integers, and with block scales, against NumPy."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import support
from small_kernels import assert_formulas, run_kernel

SIZES = [(1, 257, 50), (3, 1000, 3), (50, 1, 257), (257, 3, 1), (1, 1, 1000), (16, 128, 64)]


def numbers(shape, dtype, seed, low=-3, high=4):
    values = np.random.default_rng(seed).integers(low, high, shape)
    return values.astype(getattr(ml_dtypes, dtype, dtype))


@pytest.mark.parametrize("dtype", ["float16", "int8"])
@pytest.mark.parametrize(("m", "n", "k"), SIZES)
def test_any_extents(m, n, k, dtype, target, tmp_path):
    a, b = numbers((2, m, k), dtype, 0), numbers((2, n, k), dtype, 1)
    wide = "int32" if dtype == "int8" else "float32"
    body = f"""
        total = T.tile(({m}, {n}), "{wide}", fill=3)
        for step in T.pipelined(2):
            Tx.matmul(total, Tx.load(A[step]), Tx.load(B[step]))
        Tx.store(Y, total)
    """
    expected = (a.astype(wide) @ b.astype(wide).swapaxes(1, 2)).sum(0, wide) + 3
    assert_equal(
        run_kernel(tmp_path, target, {"A": a, "B": b}, body, {"Y": expected})["Y"], expected
    )


def test_few_rows_swap_the_operands(tmp_path):
    a, b = numbers((16, 64), "float16", 0), numbers((128, 64), "float16", 1)
    target = {"arch": "sm_90a", "device": "sim"}
    expected = {"Tx.dot(Tx.load(A), Tx.load(B))": np.float32(a) @ b.T}
    assert_formulas(tmp_path, target, {"A": a, "B": b}, expected, "")
    assert "m64n16k16" in (tmp_path / "kernel.ptx").read_text()


def assert_bytes_right(target, folder):
    u, s = numbers((64, 320), "uint8", 0, 200, 256), numbers((40, 320), "int8", 1, -128, -90)
    wide = {"u": np.int32(u), "s": np.int32(s)}
    expected = {f"Tx.dot({a}, {b})": wide[a] @ wide[b].T for a, b in ("us", "su", "uu", "ss")}
    expected["Tx.dot(u[:40, :64], s[:, :8], True, True)"] = wide["u"][:40, :64].T @ wide["s"][:, :8]
    assert_formulas(folder, target, {"U": u, "S": s}, expected, "u, s = Tx.load(U), Tx.load(S)")


def test_bytes_of_either_sign(target, tmp_path):
    assert_bytes_right(target, tmp_path)


def test_bytes_without_integer_tensor_cores(tmp_path):
    assert_bytes_right({"arch": "sm_103a", "device": "sim"}, tmp_path)


def scaled(x, scale):
    blocks = [n // m for n, m in zip(x.shape, scale.shape, strict=True)]
    return np.float32(x) * np.kron(np.float32(scale), np.ones(blocks, np.float32))


@pytest.mark.parametrize(
    ("sizes", "blocks_a", "blocks_b", "dtype", "scale_dtype"),
    [
        ((128, 128, 128), (128, 1), (1, 1), "float8_e4m3fn", "float32"),
        ((50, 257, 96), (50, 3), (257, 3), "float8_e4m3fn", "float8_e8m0fnu"),
        ((3, 1000, 50), (1, 2), (50, 1), "float16", "float16"),
        ((1, 50, 128), (1, 2), (2, 4), "int8", "float32"),
    ],
)
def test_block_scales(sizes, blocks_a, blocks_b, dtype, scale_dtype, target, tmp_path):
    m, n, k = sizes
    a, b = numbers((m, k), dtype, 0), numbers((n, k), dtype, 1)
    sa, sb = (
        (2.0 ** numbers(blocks, "int32", 2)).astype(getattr(ml_dtypes, scale_dtype, scale_dtype))
        for blocks in (blocks_a, blocks_b)
    )
    setup = "a, b, sa, sb = Tx.load(A), Tx.load(B), Tx.load(SA), Tx.load(SB)"
    expected = {
        "Tx.dot(a, b, scale_a=sa, scale_b=sb)": scaled(a, sa) @ scaled(b, sb).T,
        "Tx.dot(a.T, b, trans_a=True, scale_a=sa.T)": scaled(a, sa) @ np.float32(b).T,
    }
    assert_formulas(tmp_path, target, {"A": a, "B": b, "SA": sa, "SB": sb}, expected, setup)


def test_four_bit_weights(target, tmp_path):
    x, packed = numbers((16, 256), "float16", 0), numbers((128, 128), "uint8", 1, 0, 256)
    scales = numbers((128, 2), "float16", 2)
    body = """
        total = T.tile((16, 128))
        for k in T.pipelined(2):
            w = Tx.load(W, (0, k * 64), (128, 64)).view("int4").astype("float16")
            w = w * Tx.load(Scales, (0, k), (128, 1))
            Tx.matmul(total, Tx.load(X, (0, k * 128), (16, 128)), w)
        Tx.store(Y, total)
    """
    weights = np.int8(np.stack([packed & 15, packed >> 4], -1).reshape(128, 256) ^ 8) - 8
    expected = np.float32(x) @ scaled(weights, scales).T
    out = run_kernel(
        tmp_path, target, {"X": x, "W": packed, "Scales": scales}, body, {"Y": expected}
    )
    assert_equal(out["Y"], expected)
    report = support.tirxc("explain", tmp_path / "kernel.tirx", "--arch", "sm_90a").stdout
    assert "ring `operand`" not in report
    assert "pass through shared memory" not in report
    assert not any(op.startswith("I2F") for op in support.sass_opcodes(tmp_path / "kernel.tirx"))


@pytest.mark.parametrize("steps", [0, 1, 5])
def test_small_loads_come_a_step_ahead(steps, target, tmp_path):
    a, scales = numbers((5, 64, 64), "float16", 0), numbers((64, 5), "float32", 1)
    body = """
        total = T.tile((64, 64))
        for k in T.pipelined(n):
            a = Tx.load(A[k])
            Tx.matmul(total, a, a, scale_a=Tx.load(Scales, (0, k), (64, 1)))
        Tx.store(Y, total)
    """
    wide = np.float32(a[:steps])
    expected = (wide @ wide.swapaxes(1, 2) * scales.T[:steps, :, None]).sum(0)
    tensors = {"A": a, "Scales": scales, "n": steps}
    assert_equal(run_kernel(tmp_path, target, tensors, body, {"Y": expected})["Y"], expected)
    report = support.tirxc("explain", tmp_path / "kernel.tirx", "--arch", target["arch"])
    assert "loaded into registers one step ahead" in report.stdout
    assert "remark" not in report.stderr


@pytest.mark.parametrize("cluster", [1, 2])
def test_scales_are_fetched_and_fenced_while_products_run(cluster, target, tmp_path):
    a, b = numbers((512, 576), "float16", 0), numbers((128, 576), "float16", 1)
    rows, whole = numbers((9, 512), "float32", 2), numbers((1, 9), "float32", 3)
    body = f"""
        for m in T.tiles(2, cluster={cluster}):
            total = T.tile((256, 128))
            for k in T.pipelined(9):
                a = Tx.load(A, (m * 256, k * 64), (256, 64))
                scale = Tx.load(Rows, (k, m * 256), (1, 256)).T * Tx.load(Whole, (0, k), (1, 1))
                Tx.matmul(total, a, Tx.load(B, (0, k * 64), (128, 64)), scale_a=scale)
            Tx.store(Y, (m * 256, 0), total)
    """
    scaled = np.float32(a) * np.repeat(rows.T * whole, 64, axis=1)
    expected = scaled @ np.float32(b).T
    tensors = {"A": a, "B": b, "Rows": rows, "Whole": whole}
    assert_equal(run_kernel(tmp_path, target, tensors, body, {"Y": expected})["Y"], expected)
    if target["arch"] == "sm_90a":
        ptx = (tmp_path / "kernel.ptx").read_text()
        step = ptx[ptx.index("ld.shared") : ptx.rindex("wgmma.wait_group")]
        assert step.index("ld.global") < step.index("wgmma.commit")
        assert step.rindex("wgmma.commit") < step.index("fence.proxy")


def test_a_computed_second_operand_stays_in_registers(tmp_path):
    a, b = numbers((2, 128, 64), "float16", 0), numbers((2, 64, 64), "float16", 1)
    body = """
        total = T.tile((128, 64))
        for k in T.pipelined(2):
            Tx.matmul(total, Tx.load(A[k]), -Tx.load(B[k]))
        Tx.store(Y, total)
    """
    expected = -(a @ b.swapaxes(1, 2)).sum(0)
    target = {"arch": "sm_90a", "device": "sim"}
    out = run_kernel(tmp_path, target, {"A": a, "B": b}, body, {"Y": expected})
    assert_equal(out["Y"], expected)
    report = support.tirxc("explain", tmp_path / "kernel.tirx", "--arch", "sm_90a").stdout
    assert "operands are swapped" in report
    assert "ring `operand`" not in report


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("Tx.matmul(acc, a, a, scale_a=T.tile((64, 3)))", r"\(64, 3\), which does not divide"),
        ("Tx.matmul(acc, a.astype('int8'), a.astype('int8'))", "8-bit integers and sum in int32"),
        ("Tx.matmul(acc, a.astype('int8'), a)", "cannot multiply"),
    ],
)
def test_mistakes(statement, message, plain):
    body = f"a, acc = Tx.load(A), T.tile((64, 64))\n{statement}\nTx.store(D, acc)"
    plain.refuse("A: f16[64, 32]; D: f32[64, 64]", body, message)


@pytest.mark.parametrize("dtype", ["float16", "float8_e4m3fn"])
def test_a_scaled_product_too_large_for_two_copies(dtype, target, tmp_path):
    a, b = numbers((2, 256, 128), dtype, 0), numbers((2, 128, 128), dtype, 1)
    scales = numbers((2, 256), "float32", 2)
    body = """
        total = T.tile((256, 128))
        for k in T.pipelined(2):
            Tx.matmul(total, Tx.load(A[k]), Tx.load(B[k]), scale_a=Tx.load(S[k, :]).T)
        Tx.store(Y, total)
    """
    expected = (np.float32(a) @ np.float32(b).swapaxes(1, 2) * scales[..., None]).sum(0)
    tensors = {"A": a, "B": b, "S": scales}
    assert_equal(run_kernel(tmp_path, target, tensors, body, {"Y": expected})["Y"], expected)


@pytest.mark.parametrize("first", [-70, -11, 3])
def test_a_ragged_store_may_start_before_its_tensor(first, target, tmp_path):
    a, d = numbers((64, 16), "float16", 0), np.full((64, 64), 99, np.float32)
    body = "a = Tx.load(A)\nTx.store(D, (At[0], 0), Tx.dot(a, a), limit=(At[1], None))"
    tensors = {"A": a, "At": np.int32([first, 37]), "D": d}
    result = run_kernel(tmp_path, target, tensors, body, {"D": d})["D"]
    rows = np.arange(max(first, 0), min(first + 64, 37))
    d[rows] = (np.float32(a) @ a.T)[rows - first]
    assert_equal(result, d)
    assert "cp.async.bulk.tensor.2d.global" in (tmp_path / "kernel.ptx").read_text()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("kind", ["uint4", "int4"])
@pytest.mark.parametrize("offset", [8, 0.5, 300])
def test_both_nibbles_of_each_byte(dtype, kind, offset, device, tmp_path):
    w = np.arange(256, dtype=np.uint8).reshape(16, 16)
    nibbles = np.stack([w & 15, w >> 4], -1).reshape(16, 32).astype(int)
    nibbles = nibbles if kind == "uint4" else (nibbles + 8) % 16 - 8
    expected = np.float32(support.rounded(nibbles - float(offset), dtype))
    body = f"Tx.store(Y, Tx.load(W).view('{kind}').astype('{dtype}') - T.cast({offset}, '{dtype}'))"
    target = {"arch": support.gpu_arch() if device == "gpu" else "sm_90a", "device": device}
    assert_equal(run_kernel(tmp_path, target, {"W": w}, body, {"Y": expected})["Y"], expected)
