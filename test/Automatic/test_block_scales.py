"""Block scales that Blackwell's tensor cores apply, against NumPy."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import support
from small_kernels import run_kernel

E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
NATIVE = ["sm_100a", "sm_120a"]
#: The dtypes of the codes and of the scales, and the elements for each scale.
FORMATS = {
    "mxfp8": ("float8_e4m3fn", "float8_e8m0fnu", 32),
    "mxfp4": ("uint8", "float8_e8m0fnu", 32),
    "nvfp4": ("uint8", "float8_e4m3fn", 16),
}


def operand(rows, depth, name, seed):
    """The codes, the scales and the exact values. Scales that can be negative often are."""
    codes, scales, block = FORMATS[name]
    random = np.random.default_rng(seed)
    if codes == "uint8":
        x = random.integers(0, 256, (rows, depth // 2), np.uint8)
        values = E2M1[np.stack([x & 15, x >> 4], -1).reshape(rows, depth)]
    else:
        values = random.integers(-3, 4, (rows, depth))
        x = values.astype(getattr(ml_dtypes, codes))
    choices = [0.5, 1, 2] if scales == "float8_e8m0fnu" else [-2, -0.5, 0, 1, 1.5, 3]
    factors = random.choice(choices, (rows, -(-depth // block)))
    exact = values * factors.repeat(block, 1)[:, :depth]
    return x, factors.astype(getattr(ml_dtypes, scales)), exact


def multiply(folder, target, name, rows, columns, body):
    """Gives the result, the operands' values and the decisions."""
    (a, sa, x), (b, sb, y) = operand(rows, 512, name, 1), operand(columns, 512, name, 2)
    tensors = {"A": a, "B": b, "SA": sa, "SB": sb}
    like = np.zeros((rows, columns), np.float32)
    d = run_kernel(folder, target, tensors, body, {"D": like})["D"]
    return (
        d,
        x,
        y,
        support.tirxc("explain", folder / "kernel.tirx", "--arch", target["arch"]).stdout,
    )


@pytest.mark.parametrize(("m", "n", "k"), [(130, 300, 640), (3, 50, 72)])
@pytest.mark.parametrize("name", FORMATS)
def test_the_sample(name, m, n, k, target, tmp_path):
    (a, sa, x), (b, sb, y) = operand(m, k, name, 1), operand(n, k, name, 2)
    tensors = {"A": a, "B": b, "SA": sa, "SB": sb}
    inputs = {key: t if t.dtype == np.uint8 else np.float32(t) for key, t in tensors.items()}
    options, ptx = dict(target), tmp_path / "kernel.ptx"
    flags = support.flags({"M": m, "N": n, "K": k, "format": name}, arch=options.pop("arch"))
    support.tirxc(support.SAMPLES / "gemm/block_scaled.tirx", *flags, "-o", ptx)
    assert ("block_scale." in ptx.read_text()) == (target["arch"] in NATIVE)
    assert_equal(
        support.run(ptx, inputs, ["D"], **options)["D"], support.rounded(x @ y.T, "bfloat16")
    )
    if target["device"] == "sim":
        assert support.check(ptx, inputs, schedules=3, sms=2) == []


@pytest.fixture(params=NATIVE)
def blackwell(request):
    return {"device": "sim", "arch": request.param, "sms": 2}


def test_an_operand_that_is_used_again_keeps_its_signs(blackwell, tmp_path):
    body = """
        a, sa = Tx.load(A[:, :64]).view("float4_e2m1fn"), Tx.load(SA[:, :8])
        total = T.tile((256, 128))
        for k in T.pipelined(4):
            b = Tx.load(B, (0, k * 64), (128, 64)).view("float4_e2m1fn")
            Tx.matmul(total, a, b, scale_a=sa, scale_b=Tx.load(SB, (0, k * 8), (128, 8)))
        Tx.store(D, total)
    """
    d, x, y, decisions = multiply(tmp_path, blackwell, "nvfp4", 256, 128, body)
    assert_equal(d, x[:, :128] @ y.reshape(128, 4, 128).sum(1).T)
    assert "the tensor cores apply the block scales" in decisions


def test_computed_scales(blackwell, tmp_path):
    body = """
        sa = (Tx.load(SA[:, :8]).astype("float32") * 4).astype("float8_e8m0fnu")
        a, b = Tx.load(A[:, :256]), Tx.load(B[:, :256])
        Tx.store(D, Tx.dot(a, b, scale_a=sa, scale_b=Tx.load(SB[:, :8])))
    """
    d, x, y, decisions = multiply(tmp_path, blackwell, "mxfp8", 128, 128, body)
    assert_equal(d, 4 * x[:, :256] @ y[:, :256].T)
    assert "the tensor cores apply the block scales" in decisions


def test_another_shape_is_scaled_in_bfloat16(blackwell, tmp_path):
    body = "Tx.store(D, Tx.dot(Tx.load(A), Tx.load(B), scale_a=Tx.load(SA), scale_b=Tx.load(SB)))"
    d, x, y, decisions = multiply(tmp_path, blackwell, "mxfp8", 64, 16, body)
    assert_equal(d, x @ y.T)
    assert "not by the tensor cores: M must be a multiple of 128" in decisions


@pytest.mark.parametrize("pinned", ["a", "sa"])
def test_a_pin_to_registers_is_kept(pinned, blackwell, tmp_path):
    body = f"""
        a, sa = Tx.load(A[:, :128]), Tx.load(SA[:, :4])
        Tx.pin({pinned}, space="registers")
        Tx.store(D, Tx.dot(a, Tx.load(B[:, :128]), scale_a=sa, scale_b=Tx.load(SB[:, :4])))
    """
    d, x, y, decisions = multiply(tmp_path, blackwell, "mxfp8", 128, 128, body)
    assert_equal(d, x[:, :128] @ y[:, :128].T)
    assert "are pinned" in decisions
