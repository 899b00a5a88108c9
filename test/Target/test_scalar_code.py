"""Runs the scalar code that the back end generates, and compares it with NumPy."""

import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import support

KERNELS = Path(__file__).parent / "kernels" / "scalars.tirx"

#: The reference, the range of inputs, and the relative and absolute error allowed in float32.
FUNCTIONS = {
    "exp": (np.exp, -20, 20, 2e-6, 0),
    "exp2": (np.exp2, -100, 100, 4e-7, 0),
    "expm1": (np.expm1, -5, 5, 1e-6, 0),
    "log": (np.log, 1e-3, 100, 4e-7, 4e-7),
    "log2": (np.log2, 1e-3, 100, 4e-7, 4e-7),
    "log10": (np.log10, 1e-3, 100, 4e-7, 4e-7),
    "log1p": (np.log1p, -0.9, 10, 1e-6, 0),
    "sqrt": (np.sqrt, 0, 1000, 1e-7, 0),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 1e-3, 1000, 4e-7, 0),
    "sin": (np.sin, -1000, 1000, 0, 1e-6),
    "cos": (np.cos, -1000, 1000, 0, 1e-6),
    "tan": (np.tan, -1.2, 1.2, 4e-6, 1e-6),
    "sinh": (np.sinh, -10, 10, 2e-6, 0),
    "cosh": (np.cosh, -10, 10, 2e-6, 0),
    "tanh": (np.tanh, -10, 10, 1e-6, 0),
    "atan": (np.arctan, -10, 10, 4e-6, 0),
    "erf": (np.vectorize(math.erf), -5, 5, 1e-6, 0),
    "floor": (np.floor, -9, 9, 0, 0),
    "ceil": (np.ceil, -9, 9, 0, 0),
    "trunc": (np.trunc, -9, 9, 0, 0),
    "roundeven": (np.rint, -9, 9, 0, 0),
    "absf": (np.abs, -9, 9, 0, 0),
}


def run(entry, inputs, device, arch=None, dynamic=(), **defines):
    options = {"entry": entry, "defines": defines, "arch": arch, "dynamic": dynamic}
    return support.run(KERNELS, inputs, ["Y"], device, **options)["Y"]


@pytest.mark.parametrize(("dtype", "rounding"), [("float32", 0), ("bfloat16", 2**-8)])
def test_functions(device, dtype, rounding):
    rng = np.random.default_rng(0)
    rows = [rng.uniform(low, high, 1024) for _, low, high, _, _ in FUNCTIONS.values()]
    x = support.rounded(rows, dtype)
    y = run("functions", {"X": x}, device, n=1024, names=list(FUNCTIONS), dtype=dtype)
    for row, (name, (reference, _, _, relative, absolute)) in enumerate(FUNCTIONS.items()):
        exact = reference(x[row].astype(np.float64))
        np.testing.assert_allclose(y[row], exact, relative + rounding, absolute, err_msg=name)


def test_functions_at_special_values(device):
    names = ["exp", "exp2", "expm1", "log", "log2", "sqrt", "rsqrt", "sinh", "cosh", "tanh", "erf"]
    x = np.resize(np.float32([0, np.inf, -np.inf, np.nan, -1, 200, -200, 1]), (len(names), 128))
    y = run("functions", {"X": x}, device, n=128, names=names, dtype="float32")
    with np.errstate(all="ignore"):
        for row, name in enumerate(names):
            exact = FUNCTIONS[name][0](x[row].astype(np.float64)).astype(np.float32)
            np.testing.assert_allclose(y[row], exact, 1e-6, 1e-7, err_msg=name)


def test_power(device):
    bases = np.float32([0, 1, -1, 2.5, -2.5, 0.3, np.inf, np.nan])
    exponents = np.float32([0, 1, 2, 3, -1, -2, 0.5, 7.25])
    x, e = (grid.ravel() for grid in np.meshgrid(bases, exponents))
    with np.errstate(all="ignore"):
        exact = x.astype(np.float64) ** e
    np.testing.assert_allclose(run("power", {"X": x, "E": e}, device, n=64), exact, 4e-6)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_division_rounds_down(device, dtype):
    rng = np.random.default_rng(1)
    limit = np.iinfo(dtype).max
    a = np.concatenate([rng.integers(-limit, limit, 128), np.arange(-64, 64)]).astype(dtype)
    b = (rng.integers(1, 9, 256) * rng.choice([-1, 1], 256)).astype(dtype)
    i = np.arange(256)
    expected = [a // b, a % b, -(-a // b), a // 8, a % 8, a // 7, a % 7, a // -4, a % -4]
    expected += [i // 7, (i - 50) // 7, (i - 50) % (i + 1)]
    y = run("division", {"A": a, "B": b}, device, n=256, dtype=dtype)
    np.testing.assert_array_equal(y, expected)


def magnitudes(exponent_bits, mantissa_bits, count):
    """The first `count` non-negative values of a float format, in the order of their codes."""
    exponent, mantissa = np.divmod(np.arange(count), 2**mantissa_bits)
    scale = 2.0 ** (np.maximum(exponent, 1) - (2 ** (exponent_bits - 1) - 1))
    return ((exponent > 0) + mantissa / 2**mantissa_bits) * scale


NARROW = {
    "float8_e4m3fn": magnitudes(4, 3, 127),
    "float8_e5m2": magnitudes(5, 2, 124),
    "float4_e2m1fn": magnitudes(2, 1, 8),
}
NARROW_CASES = [(dtype, lanes) for dtype in NARROW for lanes in (1, 2, 8)]
NARROW_CASES.remove(("float4_e2m1fn", 1))


@pytest.mark.parametrize(("dtype", "lanes"), NARROW_CASES)
def test_widening_narrow_floats(device, dtype, lanes):
    x = np.resize(np.float32([*NARROW[dtype], *-NARROW[dtype]]), 256)
    y = run("convert", {"X": x}, device, n=256, source=dtype, target="float32", lanes=lanes)
    np.testing.assert_array_equal(y, x)


@pytest.mark.parametrize(("dtype", "lanes"), NARROW_CASES)
def test_rounding_to_narrow_floats(device, dtype, lanes):
    if device == "gpu" and dtype == "float4_e2m1fn" and support.gpu_arch() == "sm_90a":
        pytest.skip("needs a Blackwell GPU")
    values = NARROW[dtype]
    rng = np.random.default_rng(2)
    near = rng.choice(values, 384) * rng.uniform(0.8, 1.5, 384)
    ties = np.resize((values[1:] + values[:-1]) / 2, 128)
    x = np.float32([*near, *ties] * rng.choice([-1, 1], 512))
    # Of two codes that are equally near, the even one wins.
    codes = np.argsort(np.arange(len(values)) % 2, kind="stable")
    nearest = codes[np.abs(np.abs(x)[:, None] - values[codes]).argmin(axis=1)]
    y = run("convert", {"X": x}, device, n=512, source="float32", target=dtype, lanes=lanes)
    np.testing.assert_array_equal(y, np.copysign(values[nearest], x))


def test_powers_of_two(device):
    powers = np.float32(np.resize(2.0 ** np.arange(-127, 128), 256))
    scale, wide = "float8_e8m0fnu", "float32"
    y = run("convert", {"X": powers}, device, n=256, source=scale, target=wide, lanes=2)
    np.testing.assert_array_equal(y, powers)
    x = powers * np.random.default_rng(3).uniform(0.76, 1.49, 256).astype(np.float32)
    y = run("convert", {"X": x}, device, n=256, source=wide, target=scale, lanes=2)
    np.testing.assert_array_equal(y, powers)


def round_towards(exact, direction):
    """The float32 next to the Fraction `exact` on the side of `direction`."""
    nearest = np.float32(exact)
    if (Fraction(float(nearest)) - exact) * direction < 0:
        return np.nextafter(nearest, np.float32(direction * np.inf))
    return nearest


def test_rounding_modes(device):
    a, b = (support.random_array((256,), "float32", seed) for seed in (4, 5))
    pairs = [(Fraction(float(x)), Fraction(float(y))) for x, y in zip(a, b, strict=True)]
    expected = [
        a * b,
        [round_towards(x + y, -1 if x + y > 0 else 1) for x, y in pairs],
        [round_towards(x - y, -1) for x, y in pairs],
        [round_towards(x * y + x, 1) for x, y in pairs],
    ]
    for arch in [None] if device == "gpu" else ["sm_90a", "sm_100a"]:
        y = run("rounded", {"A": a, "B": b}, device, arch, n=256)
        np.testing.assert_array_equal(y, expected)


def test_ids(device):
    by, bx, t = np.indices((2, 4, 256))
    expected = [t % 32, t // 32, t // 32 % 4, t // 128, t % 128, bx % 2, bx, by]
    np.testing.assert_array_equal(run("ids", {}, device), np.stack(expected, axis=-1))


def test_scalar_parameters(device):
    inputs = {"flag": 1, "small": -7, "half": 0.375, "wide": -(2**40), "real": 0.1}
    assert run("parameters", inputs, device).tolist() == [3, -7, 0.375, -(2**40), 0.1]


def test_dynamic_extent_and_early_exit(device):
    x = support.random_array((200, 64), "float32", seed=6)
    y = run("reverse_rows", {"X": x}, device, dynamic=["rows"])
    np.testing.assert_array_equal(y, x[:, ::-1])


def test_a_local_array_in_short_loops_stays_in_registers():
    ptx = support.tirxc(KERNELS, "--entry=reverse_rows", "-Drows=256", "--emit=ptx").stdout
    assert "ld.global" in ptx
    assert ".local" not in ptx


def test_inline_ptx(device):
    x = np.random.default_rng(7).integers(-128, 128, 64).astype(np.int8)
    i = np.arange(64)
    expected = [np.where(i % 2, i, -1), ~x, i + 5, i % 32]
    np.testing.assert_array_equal(run("inline_ptx", {"X": x}, device), expected)


@pytest.mark.parametrize("columns", [3, 4, 6, 128])
def test_sum_in_pairs(device, columns):
    x = np.random.default_rng(8).integers(-99, 99, (32, columns)).astype(np.float32)
    np.testing.assert_array_equal(run("row_sums", {"X": x}, device, columns=columns), x.sum(1))


FORMULAS = {
    "floor": lambda a, b: a // b * 100 + a % b,
    "truncated": lambda a, b: int(a / b) * 100 + int(math.fmod(a, b)),
    "unsigned": lambda a, b: (a % 2**32 >> 28) + (a % 2**32 < b % 2**32),
    "narrow": lambda a, b: (a * 37 + 128) % 256 - 128 + b % 256,
    "choice": lambda a, b: max(a, 3) if a > b or b == 5 else (a ^ b) >> 1,
}


@pytest.mark.parametrize("formula", FORMULAS)
def test_the_launcher_computes_as_the_kernel_does(formula):
    for a, b in [(17, 5), (-17, 5), (17, -5), (-17, -5)]:
        expected = FORMULAS[formula](a, b)
        inputs = {"a": a, "b": b, "expected": expected}
        assert run("launch_values", inputs, "sim", formula=formula) == expected
    with pytest.raises(AssertionError, match="the launcher disagrees"):
        run("launch_values", inputs | {"expected": expected + 1}, "sim", formula=formula)
