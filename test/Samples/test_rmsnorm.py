"""The RMSNorm sample: its machine code, its results and its refusals."""

import numpy as np
import pytest

import support

SAMPLE = support.SAMPLES / "rmsnorm.tirx"
# Vectors of 1, 2, 4 and 8 elements; rows that end inside a warp; one that outgrows the registers.
HIDDEN = [1, 499, 1002, 100, 8192, 5128, 40000]


def assert_right(rows, hidden, dtype="float16", dynamic=(), **options):
    x = support.random_array((rows, hidden), dtype, seed=1)
    # Epsilon matters in the first row, and squares overflow float16 in the second.
    x[:2] = support.rounded(x[:2] * [[1e-3], [1e3]], dtype)
    w = support.random_array((hidden,), dtype, seed=2)
    defines = {"dtype": dtype} | ({} if dynamic else {"rows": rows, "hidden": hidden})
    y = support.run(SAMPLE, {"X": x, "W": w}, ["Y"], defines=defines, dynamic=dynamic, **options)
    exact = x.astype(np.float64)
    reference = exact / np.sqrt(np.mean(exact**2, axis=1, keepdims=True) + 1e-6) * w
    support.assert_right(y["Y"], reference, support.GEMM_TOLERANCE[dtype])


@pytest.mark.parametrize("arch", support.ARCHS)
def test_moves_each_byte_once_in_whole_vectors(arch):
    opcodes = support.sass_opcodes(SAMPLE, defines={"rows": 16384, "hidden": 8192}, arch=arch)
    accesses = [opcode for opcode in opcodes if opcode[:3] in ("LDG", "STG", "LDL", "STL")]
    assert all(".128" in opcode for opcode in accesses)
    assert sorted(opcode[:3] for opcode in accesses) == ["LDG"] * 8 + ["STG"] * 4


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("hidden", HIDDEN)
def test_right(hidden, dtype, device):
    assert_right(5, hidden, dtype, device=device)


@pytest.mark.parametrize(("promise", "hidden"), [("%8", 8), ("%8", 20008), ("", 1501)])
def test_dynamic_sizes(promise, hidden, device):
    assert_right(3, hidden, dynamic=["rows", "hidden" + promise], device=device)


@pytest.mark.parametrize("arch", support.ARCHS)
@pytest.mark.parametrize("hidden", [499, 40000])
def test_clean(hidden, arch):
    assert support.check(SAMPLE, defines={"rows": 3, "hidden": hidden}, arch=arch) == []


def test_refuses_other_dtypes():
    flags = support.flags({"rows": 1, "hidden": 8, "dtype": "int8"}, emit="ptx")
    result = support.tirxc(SAMPLE, *flags, "-o", "-", status=1)
    assert "must be float16 or bfloat16" in result.stderr.splitlines()[0]
