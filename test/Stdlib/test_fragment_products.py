"""Products and reductions of fragments, and the rarer forms of `tcgen05.mma`."""

from pathlib import Path

import numpy as np
import pytest

import support

KERNELS = Path(__file__).parent / "kernels" / "products.tirx"


@pytest.mark.parametrize(("k", "dtype", "beta"), [(32, "float16", 1), (24, "bfloat16", 0)])
def test_product_by_a_warp(device, k, dtype, beta):
    a, b = (support.random_array((rows, k), dtype, seed=rows) for rows in (32, 16))
    c = support.random_array((32, 16), "float32", seed=1)
    options = {"entry": "by_a_warp", "defines": {"K": k, "dtype": dtype, "beta": beta}}
    d = support.run(KERNELS, {"A": a, "B": b, "D": c}, ["D"], device, **options)["D"]
    support.assert_right(d, a @ b.T + beta * c, 1e-5)


def test_partial_sums(device):
    x = support.random_array((16, 24), "float32", seed=1)
    y = support.run(KERNELS, {"X": x}, ["Y"], device, entry="partial_sums")["Y"]
    of_lanes = x.reshape(16, 3, 4, 2).sum((1, 3))
    support.assert_right(y, np.stack([of_lanes, of_lanes + x.sum(1, keepdims=True)]), 1e-6)


@pytest.mark.parametrize(
    ("form", "rows", "in_lanes", "instruction", "count"),
    [
        ("functions", 128, np.negative, "tcgen05.mma.cta_group", 4),
        ("narrow", 128, np.positive, "tcgen05.mma.cta_group", 16),
        ("weight_stationary", 64, lambda d: np.vstack(np.hsplit(d, 2)), "tcgen05.mma.ws", 4),
    ],
)
def test_forms_of_tcgen05(form, rows, in_lanes, instruction, count):
    a, b = (
        support.random_array((rows, 64), "float16", 1),
        support.random_array((64, 64), "float16", 2),
    )
    options = {"entry": "by_tcgen05", "defines": {"form": form}}
    d = support.run(KERNELS, {"A": a, "B": b}, ["D"], **options)["D"]
    support.assert_right(d, in_lanes(a @ b.T), 1e-5)
    ptx = support.tirxc(KERNELS, *support.flags(emit="ptx", **options), "-o", "-").stdout
    assert ptx.count(instruction) == count


def test_upper_half_of_tmem():
    a, b = (support.random_array((64, 64), "float16", seed) for seed in (1, 2))
    d = support.run(KERNELS, {"A": a, "B": b}, ["D"], entry="upper_half")["D"]
    support.assert_right(d, a @ b.T, 1e-5)
    result = support.tirxc(KERNELS, "--entry", "upper_half", "--emit", "mlir", "-o", "-")
    assert result.stderr.count("warning: this reaches the first 16 of each 32 lanes") == 2
