"""The Blackwell GEMM with cluster launch control."""

import pytest

import support

SAMPLE = support.SAMPLES / "gemm" / "blackwell" / "clc.tirx"
# Fifteen tiles, of which four SMs start only two.
RAGGED = {"M": 1100, "N": 520, "K": 296}

pytestmark = pytest.mark.arch("sm_100a")


def test_machine_code():
    opcodes = support.sass_opcodes(SAMPLE, defines={"M": 4096, "N": 4096, "K": 4096})
    names = {opcode.split(".")[0] for opcode in opcodes}
    assert {"UGETNEXTWORKID", "UTCHMMA"} <= names
    assert not names & {"LDL", "STL"}, "spills"


@pytest.mark.parametrize("dynamic", [[], ["M", "N%8", "K%8"]], ids=["static", "dynamic"])
@pytest.mark.parametrize(
    ("sizes", "dtype"),
    [(RAGGED.values(), "float16"), ((2500, 264, 8), "bfloat16"), ((3, 8, 8), "float16")],
)
def test_right(sizes, dtype, dynamic, device):
    sms = 4 if device == "sim" else None
    support.assert_gemm_right(SAMPLE, *sizes, dtype, device=device, sms=sms, dynamic=dynamic)


def test_clean():
    assert support.check(SAMPLE, defines=RAGGED, sms=4) == []
