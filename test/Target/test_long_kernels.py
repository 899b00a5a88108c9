"""Runs kernels that are compiled differently for their length, and compares them with NumPy."""

from pathlib import Path

import numpy as np

import support

KERNELS = Path(__file__).parent / "kernels" / "long.tirx"


def run(entry, x, device, **defines):
    return support.run(KERNELS, {"X": x}, ["Y"], device, entry=entry, defines=defines)["Y"]


def to_ptx(entry, **defines):
    return support.tirxc(KERNELS, *support.flags(defines, entry=entry, emit="ptx")).stdout


def random_words(*shape):
    return np.random.default_rng(0).integers(0, 2**32, shape, np.uint32)


def test_accesses_keep_their_order_across_cuts(device):
    x = np.random.default_rng(0).integers(-1000, 1000, (200, 32, 4), np.int32)
    y = x.copy()
    for i in range(1, len(x)):
        y[i] += y[i - 1, :, ::-1]
    np.testing.assert_array_equal(run("accesses", x, device, rows=len(x)), y)
    assert "$L__tmp" in to_ptx("accesses", rows=len(x))


def test_values_live_across_cuts(device):
    x = y = random_words(32)
    for i in range(2500):
        y = (y ^ (y >> 7)) * np.uint32(2654435761) + np.uint32(i)
    np.testing.assert_array_equal(run("arithmetic", x, device, steps=2500), y)


def test_many_loops(device):
    x = random_words(8, 32)
    y = x[0]
    for k in range(120):
        for i in range(8):
            y = np.where(i < (np.arange(32) + k) % 9, y * np.uint32(3) + x[i], y)
        y = (y + x[0]) ^ ((y + x[3]) * (y + x[1]))
    np.testing.assert_array_equal(run("loops", x, device, count=120), y)
    assert ".local" not in to_ptx("loops", count=120)


def test_a_chain_of_tile_operations_fused_in_pieces(device):
    x = y = np.random.default_rng(0).integers(0, 1009, (64, 8), np.int32)
    for i in range(100):
        y = (y * 5 + x + i) % 1009
    np.testing.assert_array_equal(run("tile_chain", x, device, steps=100), y)
