"""Copies whose instructions, or whose tensor maps, the author chooses."""

from pathlib import Path

import numpy as np
import pytest

import support

KERNELS = Path(__file__).parent / "kernels" / "copies.tirx"
X, Z = (support.random_array((32, 32), "float32", seed) for seed in (1, 2))
LANES = np.arange(128)


def assert_gives(expected, entry, inputs, device="sim", **defines):
    y = support.run(KERNELS, inputs, ["Y"], device, entry=entry, defines=defines)["Y"]
    np.testing.assert_array_equal(y, expected)


def test_vectors(device):
    assert_gives(np.roll(X, 16, axis=1), "vectors", {"X": X}, device)


def test_vectors_have_their_widths_and_hints():
    ptx = support.tirxc(KERNELS, "--entry", "vectors", "--emit", "ptx", "-o", "-").stdout
    for text, count in [
        ("ld.global.nc.L1::no_allocate.v4", 4),
        ("L2::128B", 9),
        ("ld.global.v2", 1),
    ]:
        assert ptx.count(text) == count


def test_cp_async_and_permute_layout(device):
    assert_gives(X.T, "cp_async_and_permute", {"X": X}, device)
    assert support.check(KERNELS, entry="cp_async_and_permute") == []


def test_between_ctas(device):
    x = X[:8].reshape(2, 8, 16)
    assert_gives(x[::-1], "between_ctas", {"X": x}, device)


@pytest.mark.parametrize(
    ("n", "expected"), [(3, X[3:11]), (27, np.vstack([Z[27:], np.full((3, 32), np.nan)]))]
)
def test_selected_source_and_fill(device, n, expected):
    assert_gives(expected, "selected", {"X": X, "Z": Z, "n": n}, device)


def test_gather():
    assert_gives(X[np.arange(8) * 7 % 32], "gathered", {"X": X, "Z": Z, "n": 7})


@pytest.mark.parametrize("spelling", ["functions", "literal"])
def test_encoded_map(device, spelling):
    expected = np.pad(X, 4)[31:39, 8:]
    assert_gives(expected, "encoded", {"X": X, "Z": Z, "n": 27}, device, spelling=spelling)


def test_map_as_parameter():
    """The simulator gives X the same address in both runs. Only the first 64 bytes matter."""
    words = support.run(KERNELS, {"X": X}, ["Words"], entry="words_of_a_map")["Words"]
    inputs = {f"rows_{at}": word for at, word in enumerate(words.tolist()[:8] + [12345] * 8)}
    assert_gives(np.pad(X[3:], [(0, 3), (0, 0)]), "map_as_parameter", {"X": X, **inputs})


@pytest.mark.parametrize(
    ("shape", "swizzle", "row_in_lane"),
    [
        ("128x256b", 2, LANES),
        ("128x128b", 0, LANES),
        ("64x128b", 1, LANES // 64 * 32 + LANES % 32),
        ("32x128b", 2, LANES % 32),
        ("4x256b", 0, LANES % 32 * 4 + LANES // 32),
    ],
)
def test_into_tmem(shape, swizzle, row_in_lane):
    x = support.random_array((row_in_lane.max() + 1, 16), "float32", seed=1)
    assert_gives(x[row_in_lane], "into_tmem", {"X": x}, shape=shape, swizzle=swizzle)
