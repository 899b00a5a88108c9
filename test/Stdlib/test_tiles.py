"""Tile operations against NumPy."""

from pathlib import Path

import numpy as np
import pytest

import block_scaling
import support

KERNELS = Path(__file__).parent / "kernels" / "tiles.tirx"
SHAPE = (128, 16)
ROW, COLUMN = np.indices(SHAPE)

ELEMENTWISE = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: 2 - b,
    "mul": lambda a, b: a / 2,
    "fma": lambda a, b: a * b + 3,
    "fdiv": lambda a, b: a / b,
    "maximum": np.maximum,
    "minimum": lambda a, b: np.minimum(a, 1),
    "fill": lambda a, b: np.full(SHAPE, 7),
    "zero": lambda a, b: np.zeros(SHAPE),
    "exp": lambda a, b: np.exp(b - 2 * a),
    "exp2": lambda a, b: np.exp2(a * b),
    "log2": lambda a, b: np.log2(a + 2),
    "sqrt": lambda a, b: np.sqrt(a),
    "reciprocal": lambda a, b: 1 / a,
    "silu": lambda a, b: a / (1 + np.exp(-a)),
    "select": lambda a, b: np.where(ROW % 16 >= COLUMN, a, -1),
    "map": lambda a, b: a * ROW - b * COLUMN,
}


def positive(seed, shape=SHAPE):
    return np.random.default_rng(seed).uniform(0.25, 2, shape).astype(np.float32)


@pytest.mark.parametrize("place", ["memory", "registers"])
@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise(device, name, place):
    a, b = positive(1), positive(2)
    defines = {"name": name, "place": place}
    out = support.run(
        KERNELS, {"A": a, "B": b}, ["Y"], device, entry="elementwise", defines=defines
    )
    support.assert_right(out["Y"], ELEMENTWISE[name](a.astype(float), b.astype(float)), 1e-6)


def test_inputs_are_broadcast(device):
    inputs = {"A": positive(1), "Row": positive(2, 16), "Column": positive(3, (128, 1))}
    y = support.run(KERNELS, inputs, ["Y"], device, entry="broadcast")["Y"]
    support.assert_right(y, inputs["A"] * inputs["Row"] + inputs["Column"], 1e-6)


@pytest.mark.parametrize("arch", support.ARCHS)
@pytest.mark.parametrize("mode", [None, "rn", "rz", "rm", "rp"])
def test_rounding_modes(arch, mode):
    a, b = positive(1) * np.float32(-1) ** ROW.astype(np.float32), positive(2) / 8
    exact = a.astype(float) + b
    nearest = exact.astype(np.float32)
    down = np.where(nearest > exact, np.nextafter(nearest, np.float32(-9)), nearest)
    up = np.where(nearest < exact, np.nextafter(nearest, np.float32(9)), nearest)
    expected = {"rn": nearest, "rm": down, "rp": up, "rz": np.where(exact > 0, down, up)}
    options = {"entry": "rounded_sum", "arch": arch, "defines": {"mode": mode}}
    y = support.run(KERNELS, {"A": a, "B": b}, ["Y"], **options)["Y"]
    assert (y == expected[mode or "rn"]).all()


@pytest.mark.parametrize("dtype", ["int32", "uint32", "float32"])
@pytest.mark.parametrize("name", ["sum", "max", "min"])
def test_reductions(device, name, dtype):
    a = np.random.default_rng(1).integers(-1000, 1000, SHAPE).astype(dtype)
    defines = {"name": name, "dtype": dtype}
    y = support.run(KERNELS, {"A": a}, ["Y"], device, entry="reduction", defines=defines)["Y"]
    assert (y == getattr(np, name)(a, 1).astype(dtype)).all()


@pytest.mark.parametrize(
    ("dtype", "scale_dtype", "block", "n"),
    [
        ("float4_e2m1fn", "float8_e4m3fn", 16, 256),
        ("float4_e2m1fn", "float8_e8m0fnu", 16, 128),
        ("float4_e2m1fn", "float8_e8m0fnu", 32, 256),
        ("float8_e4m3fn", "float8_e8m0fnu", 32, 128),
        ("float8_e5m2", "float8_e8m0fnu", 32, 256),
    ],
)
def test_block_scaled_product(dtype, scale_dtype, block, n):
    a, a_scales, a_values = block_scaling.random_matrix(128, 128, dtype, scale_dtype, block, seed=1)
    b, b_scales, b_values = block_scaling.random_matrix(n, 128, dtype, scale_dtype, block, seed=2)
    inputs = {"A": a, "B": b, "SA": a_scales, "SB": b_scales}
    options = {"entry": "block_scaled"}
    options["defines"] = {"dtype": dtype, "scale_dtype": scale_dtype, "block": block, "N": n}
    d = support.run(KERNELS, inputs, ["D"], **options)["D"]
    support.assert_right(d, a_values @ b_values.T, 1e-5)
    assert support.check(KERNELS, inputs, **options) == []
    assert "UTCCP" in " ".join(support.sass_opcodes(KERNELS, **options))


def test_a_scale_is_picked_at_run_time():
    dtypes = {"dtype": "float8_e4m3fn", "scale_dtype": "float8_e8m0fnu"}
    a, b = np.random.default_rng(1).integers(0, 64, (2, 128, 128), np.uint8)
    a[0, 0] = 2
    sa, sb = np.random.default_rng(2).integers(124, 131, (2, 128, 4), np.uint8)
    inputs = {"A": a, "B": b, "SA": block_scaling.in_blocks(sa), "SB": block_scaling.in_blocks(sb)}
    defines = {**dtypes, "block": 32, "N": 128, "one_scale": True}
    d = support.run(KERNELS, inputs, ["D"], entry="block_scaled", defines=defines)["D"]
    left, right = (
        block_scaling.decode(x, dtypes["dtype"]) * 2.0 ** (scales[:, 2:3] - 127.0)
        for x, scales in ((a, sa), (b, sb))
    )
    support.assert_right(d, left @ right.T, 1e-5)
