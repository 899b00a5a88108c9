"""Runs kernels in tirx-lite."""

from pathlib import Path

import numpy as np
import pytest

import support

KERNELS = Path(__file__).parent / "kernels" / "lite.tirx"


def collatz_steps(x):
    return 0 if x == 1 else 1 + collatz_steps(3 * x + 1 if x % 2 else x // 2)


def test_control_flow(target):
    x = np.random.default_rng(1).integers(-8, 60, 64, dtype=np.int32)
    inputs = {"X": x, "Out": np.full((2, 64), -7, np.int32), "n": 64}
    out = support.run(KERNELS, inputs, ["Out"], entry="control_flow", **target)["Out"]
    for value, found in zip(x.tolist(), out.T.tolist(), strict=True):
        total = sum(2 * i + 1 for i in range(2, 50, 3) if i <= value and i % 4)
        assert found == ([collatz_steps(value), total] if value > 0 else [-7, -7])


def test_roles(target):
    x = support.random_array((5, 64), "float32", seed=1)
    y = support.run(KERNELS, {"X": x}, ["Y"], entry="roles", **target)["Y"]
    support.assert_right(y, x.reshape(5, 2, 32).cumsum(-1).reshape(5, 64), 1e-6)


@pytest.mark.parametrize(("b_major", "guard"), [("k", "pred"), ("mn", "branch")])
def test_product(b_major, guard):
    a, b = (support.random_array((128, n), "float16", seed=n) for n in (128, 64))
    inputs = {"A": a, "B": b.T.copy() if b_major == "k" else b}
    options = {"entry": "product", "defines": {"b_major": b_major, "guard": guard}}
    support.assert_right(support.run(KERNELS, inputs, ["D"], **options)["D"], a @ b, 1e-5)
    assert support.check(KERNELS, inputs, **options) == []


def test_the_rest_of_the_package_is_the_users(tmp_path):
    package = tmp_path / "tirx_kernels"
    (package / "tirx_lite").mkdir(parents=True)
    (package / "__init__.py").write_text("")
    (package / "tirx_lite" / "__init__.py").write_text("raise RuntimeError('needs TVM')")
    (package / "sizes.py").write_text("FACTOR = 6")
    (package / "scale.py").write_text(
        "from . import tirx_lite as txl\n"
        "from .sizes import FACTOR\n"
        "@txl.kernel(warps=1)\n"
        "def kernel(Y: txl.gptr[txl.i32, (32,)]):\n"
        "    Y[txl.lane_id()] = txl.lane_id() * FACTOR\n"
    )
    (tmp_path / "main.py").write_text("from tirx_kernels.scale import kernel")
    y = support.run(tmp_path / "main.py", {}, ["Y"], entry="kernel")["Y"]
    assert y.tolist() == list(range(0, 192, 6))
