"""The NVFP4 GEMM, against matrices decoded with NumPy."""

import pytest

import block_scaling
import support

SAMPLE = support.SAMPLES / "gemm" / "blackwell" / "nvfp4.tirx"
NVFP4 = ("float4_e2m1fn", "float8_e4m3fn", 16)
ALPHA = 0.375
# N and K end inside a tile. On two SMs, each CTA takes several tiles and laps its ring.
RAGGED = {"M": 384, "N": 384, "K": 832}

pytestmark = pytest.mark.arch("sm_100a")


def problem(sizes):
    a, sa, a_values = block_scaling.random_matrix(sizes["M"], sizes["K"] // 2, *NVFP4, seed=1)
    b, sb, b_values = block_scaling.random_matrix(sizes["N"], sizes["K"] // 2, *NVFP4, seed=2)
    return {"A": a, "B": b, "SA": sa, "SB": sb, "alpha": ALPHA}, ALPHA * a_values @ b_values.T


def test_machine_code():
    opcodes = support.sass_opcodes(SAMPLE, defines={"M": 4096, "N": 4096, "K": 4096})
    names = {opcode.split(".")[0] for opcode in opcodes}
    assert {"UTCOMMA", "UTCCP"} <= names
    assert not names & {"LDL", "STL"}, "spills"


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("sizes", [RAGGED, {"M": 128, "N": 128, "K": 64}])
def test_right(sizes, dtype, device):
    inputs, expected = problem(sizes)
    options = {"defines": {**sizes, "dtype": dtype}, "sms": 2 if device == "sim" else None}
    d = support.run(SAMPLE, inputs, ["D"], device, **options)["D"]
    support.assert_right(d, expected, support.GEMM_TOLERANCE[dtype])


def test_clean():
    assert support.check(SAMPLE, problem(RAGGED)[0], defines=RAGGED, sms=2) == []


@pytest.mark.parametrize("wrong", ["M", "N", "K"])
def test_refuses_partial_blocks_of_scales(wrong):
    flags = support.flags({**RAGGED, wrong: 160}, emit="ptx")
    result = support.tirxc(SAMPLE, *flags, "-o", "-", status=1)
    assert f"{wrong} must be a multiple of" in result.stderr
