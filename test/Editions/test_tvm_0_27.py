"""Runs kernels in the spellings of apache-tvm 0.27."""

import json
from pathlib import Path

import numpy as np
import pytest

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


@pytest.mark.parametrize(
    ("entry", "warning"),
    [("intrinsics", "`unroll=True` has no effect"), ("views", "`dst` is private to each thread")],
)
def test_warning(entry, warning):
    result = support.tirxc(KERNELS, "--entry", entry, "--emit", "ptx", "-o", "-")
    assert f"warning: {warning}" in result.stderr


def test_views(device):
    x = support.random_array((8, 24), "float32", seed=1)
    out = support.run(KERNELS, {"X": x, "n": 3}, ["Out"], device, entry="views")["Out"]
    expected = [x[3, 16:], x[3].reshape(4, 3, 2)[:, 1].ravel(), x.ravel()[5:29:3], x[2, 5:21:2]]
    np.testing.assert_array_equal(out, expected)


def test_attributes_reach_the_launch(tmp_path):
    support.tirxc(KERNELS, "--entry", "launched", "-o", tmp_path / "k.ptx")
    assert ".maxnreg 40" in (tmp_path / "k.ptx").read_text()
    (variant,) = json.loads(support.tirxc(tmp_path / "k.ptx", "--emit=manifest").stdout)["variants"]
    assert variant["attributes"] == {"programmatic_dependent_launch": True, "cooperative": True}


@pytest.mark.parametrize("given", [{}, {"by": 3}])
def test_optional_parameter(given):
    x = np.random.default_rng(1).integers(-100, 100, 8, dtype=np.int32)
    options = {"entry": "shift", "defines": {"is_given": bool(given)}}
    y = support.run(KERNELS, {"X": x, **given}, ["Y"], **options)["Y"]
    np.testing.assert_array_equal(y, x + given.get("by", 100))
