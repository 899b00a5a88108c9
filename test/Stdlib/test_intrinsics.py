"""`T.cuda`, `T.ptx` and the scalar functions against NumPy."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import support

KERNELS = Path(__file__).parent / "kernels" / "intrinsics.tirx"
AT = np.arange(96)


def integers(shape, dtype="int32"):
    return np.random.default_rng(1).integers(-100, 100, shape).astype(dtype)


def over_groups(function, width):
    return lambda x: np.repeat(function(x.reshape(-1, width), axis=1), width)


FUNCTIONS = {
    "xor": lambda x: x[AT ^ 5],
    "index": lambda x: x[AT // 8 * 8 + 3],
    "up": lambda x: x[np.where(AT % 16 >= 2, AT - 2, AT)],
    "down": lambda x: x[np.where(AT % 16 < 14, AT + 2, AT)],
    "warp_sum": over_groups(np.sum, 8),
    "warp_max": over_groups(np.max, 32),
    "cta_sum": over_groups(np.sum, 96),
    "cta_min": over_groups(np.min, 96),
    "any": lambda x: AT // 32 == 1,
    "ballot": lambda x: over_groups(np.sum, 32)(x > 0),
    "or": np.ones_like,
    "select": lambda x: np.where((x > 0) & (AT != 3), abs(x - 50), np.maximum(x, -9)),
    "ldg": np.flip,
    "inline": lambda x: 3 * x + AT,
    "template": lambda x: np.minimum(x, x[7]),
    "assembly": lambda x: np.where(AT < 32, x << AT % 32, 0).astype(np.int32),
    "packed": lambda x: 2 * x + AT,
}
APPROXIMATIONS = {
    "exp2": lambda x: 2 ** (x / 32),
    "rcp": lambda x: 1 / (x + 0.5),
    "rsqrt": lambda x: (abs(x) + 1) ** -0.5,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x / 32)),
}


def apply(device, name, x):
    defines = {"name": name, "dtype": x.dtype.name}
    return support.run(KERNELS, {"X": x}, ["Y"], device, entry="function", defines=defines)["Y"]


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, "int32") for name in FUNCTIONS]
    + [("xor", dtype) for dtype in ("int8", "float16", "int64", "float64")]
    + [(name, "float32") for name in ("cta_sum", "warp_max", "select", "ldg")]
    + [("template", "float16"), ("template", "int64")],
)
def test_function(device, name, dtype):
    if name in ("template", "assembly") and not support.HAS_CLANG:
        pytest.skip("needs clang")
    x = integers(96, dtype)
    assert (apply(device, name, x) == FUNCTIONS[name](x)).all()


@pytest.mark.skipif(not support.HAS_CLANG, reason="needs clang")
def test_vectors_in_a_called_function():
    x = integers(96, "float32")
    assert (apply("sim", "pairs", x) == 4 * x - 3 * AT + (AT == 0)).all()


@pytest.mark.parametrize("name", APPROXIMATIONS)
def test_approximation(device, name):
    x = integers(96, "float32")
    support.assert_right(apply(device, name, x), APPROXIMATIONS[name](x.astype(float)), 1e-6)


def test_a_sum_over_the_cta_is_free_of_races():
    defines = {"name": "cta_sum", "dtype": "float32"}
    assert support.check(KERNELS, entry="function", defines=defines) == []


def test_func_call_says_what_to_install(tmp_path):
    options = support.flags({"name": "assembly", "dtype": "int32"}, entry="function")
    environment = {**os.environ, "TIRX_CLANG": str(tmp_path / "clang")}
    result = support.tirxc(KERNELS, *options, "-o", tmp_path / "k.ptx", status=3, env=environment)
    assert "intrinsics.tirx" in result.stderr
    assert "install clang-22" in result.stderr


def test_atomics(device):
    x = integers(64)
    inputs = {"X": x, "Totals": np.zeros(4, np.int32), "Sum": np.zeros(1, np.float32)}
    out = support.run(KERNELS, inputs, ["Totals", "Sum"], device, entry="atomics")
    assert out["Totals"].tolist() == [x.max(), np.bitwise_xor.reduce(x), 77, 1]
    assert out["Sum"][0] == x.sum()


@pytest.mark.parametrize(
    ("how", "skipped"), [("bulk", None), ("vector", None), ("predicated", -1), ("zero_fill", 0)]
)
def test_copies(device, how, skipped):
    x = integers((32, 4))
    y = support.run(KERNELS, {"X": x}, ["Y"], device, entry="copy", defines={"how": how})["Y"]
    if skipped is not None:
        x[1::2] = skipped
    assert (y == x).all()


def test_a_warp_multiplies(device):
    a, b = support.random_array((16, 16), "float16", 1), support.random_array((16, 8), "float16", 2)
    d = support.run(KERNELS, {"A": a, "B": b}, ["D"], device, entry="warp_product")["D"]
    support.assert_right(d, 2 * a @ b, 1e-3)


@pytest.mark.arch("sm_90a")
@pytest.mark.parametrize("how", ["tile", "ss", "rs"])
def test_a_warpgroup_multiplies(device, how):
    a, b = (
        support.random_array((64, 16), "float16", 1),
        support.random_array((16, 16), "float16", 2),
    )
    options = {"entry": "warpgroup_product", "arch": "sm_90a", "defines": {"how": how}}
    d = support.run(KERNELS, {"A": a, "B": b}, ["D"], device, **options)["D"]
    support.assert_right(d, a @ b.T, 1e-5)


def test_printf(device, tmp_path):
    np.save(tmp_path / "x.npy", np.array([0, 1.5], np.float16))
    options = ["--entry", "printing", "--device", device, "--in", f"X={tmp_path}/x.npy"]
    assert support.tirxc("run", KERNELS, *options).stdout == f"lane 1: 1.50% of {2**40}, 200\n"


def test_waiting_for_the_previous_grid_allows_an_early_launch(device):
    def attributes(entry):
        text = support.tirxc(KERNELS, "--entry", entry, "--emit", "manifest", "-o", "-").stdout
        return json.loads(text)["variants"][0].get("attributes", {})

    assert attributes("dependent")["programmatic_dependent_launch"]
    assert not attributes("atomics").get("programmatic_dependent_launch")
    x = abs(integers(32))
    assert (support.run(KERNELS, {"X": x}, ["X"], device, entry="dependent")["X"] == x + 1).all()


def test_a_failed_assertion_traps():
    (finding,) = support.check(KERNELS, {"X": -np.eye(32, dtype=np.int32)[5]}, entry="dependent")
    assert finding["kind"] == "trap"


def test_a_warp_that_arrives_and_then_waits_counts_twice(device):
    x = integers(64)
    assert (
        support.run(KERNELS, {"X": x}, ["Y"], device, entry="counted_twice")["Y"] == x[::-1]
    ).all()
    (finding,) = support.check(KERNELS, entry="counted_twice")
    assert "again before that has completed" in finding["message"]
