"""Runs kernels in the spellings of apache-tvm 0.27."""

import json
from pathlib import Path

import numpy as np

import support

KERNELS = Path(__file__).parent / "kernels" / "tvm_0_27.tirx"


def test_intrinsics(device):
    x = np.random.default_rng(1).integers(-100, 100, (32, 2), dtype=np.int32)
    out = support.run(KERNELS, {"X": x, "n": 5}, ["Out"], device, entry="intrinsics")["Out"]
    a, b = x.T
    expected = [
        a * b + 7,
        b[np.arange(32) ^ 1],
        np.trunc(a / 7) * 100 + np.fmod(a, 7),
        [(value & -value).bit_length() for value in a.tolist()],
        np.full(32, abs(a).sum()),
        np.maximum(a, b),
        np.maximum(b, -9) + 1000,
        a // 4,
        a < b,
        10 * a,
    ]
    np.testing.assert_array_equal(out, expected)


def test_a_loop_that_cannot_be_unrolled_gives_a_warning():
    result = support.tirxc(KERNELS, "--entry", "intrinsics", "--emit", "ptx", "-o", "-")
    assert "warning: `unroll=True` has no effect" in result.stderr


def test_views(device):
    x = support.random_array((8, 24), "float32", seed=1)
    out = support.run(KERNELS, {"X": x, "n": 3}, ["Out"], device, entry="views")["Out"]
    expected = [x[3, 16:], x[3].reshape(4, 3, 2)[:, 1].ravel(), x.ravel()[5:29:3]]
    np.testing.assert_array_equal(out, expected)


def test_attributes_reach_the_launch(tmp_path):
    options = support.flags(entry="launched", emit="ptx", manifest=tmp_path / "k.json")
    support.tirxc(KERNELS, *options, "-o", tmp_path / "k.ptx")
    assert ".maxnreg 40" in (tmp_path / "k.ptx").read_text()
    (variant,) = json.loads((tmp_path / "k.json").read_text())["variants"]
    assert variant["attributes"] == {"programmatic_dependent_launch": True, "cooperative": True}
