"""Runs kernels in the `tvm_tirx` spelling, and literal PTX instructions."""

from pathlib import Path

import numpy as np
import pytest

import support

KERNELS = Path(__file__).parent / "kernels"
GEMM = support.SAMPLES / "gemm" / "tvm_tirx_edition.tirx"


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("bindings", [3, 3, 13, 5]),
        ("constants", [30, 40, 50, 60]),
        ("indices", [227099, 733, 11, 364]),
    ],
)
def test_rule(entry, expected, device):
    out = support.run(KERNELS / "rules.tirx", {"n": 3}, ["Out"], device, entry=entry)["Out"]
    assert out.tolist() == expected


@pytest.mark.parametrize("layout", ["global", "plain", "swizzled"])
def test_parts_of_a_buffer(layout, device):
    x = support.random_array((2, 16, 64), "float32", seed=1)
    options = {"entry": "parts", "defines": {"layout": layout}}
    out = support.run(KERNELS / "rules.tirx", {"X": x, "n": 3}, ["Out"], device, **options)["Out"]
    expected = [x[1, 5, 40:48], x[1, 3, 41:49], x[0, 3:11, 33], x[1, 3, 24:32], x[1, 8:16, 3]]
    np.testing.assert_array_equal(out, expected)


def test_literal_instructions(device):
    x = np.random.default_rng(1).integers(2**31, 2**32, (32, 4), dtype=np.uint32)
    out = support.run(KERNELS / "instructions.tirx", {"X": x}, ["Out"], device, entry="mixed")
    a, b, c, d = x.T
    lanes = np.arange(32)
    counts = [value.bit_count() if lane < 16 else 5 for lane, value in enumerate(a.tolist())]
    expected = [
        a * b + 7,
        a ^ b ^ c,
        d[lanes ^ 1],
        np.full(32, ((a & 1).astype(np.int64) << lanes).sum()),
        counts[::-1],
        b << 16 | b >> 16,
        np.minimum(a, b),
        c >> 8 << 8,
    ]
    np.testing.assert_array_equal(out["Out"], expected)


def test_every_form_of_the_table_assembles(tmp_path):
    options = support.flags(entry="every_form", arch="sm_103a")
    support.tirxc(KERNELS / "instructions.tirx", *options, "-o", tmp_path / "k.cubin")


@pytest.mark.parametrize(("k", "dtype"), [(64, "bfloat16"), (576, "float16")])
def test_gemm_is_right(k, dtype):
    support.assert_gemm_right(GEMM, 256, 384, k, dtype)


def test_gemm_is_clean():
    assert support.check(GEMM, defines={"M": 128, "N": 256, "K": 384}) == []
