"""`tirxc bench --roofline`, and the kernels that measure the roofs."""

import re

import numpy as np
import pytest

from support import GEMM_TOLERANCE, ROOT, SAMPLES, assert_right, flags, random_array, run, tirxc

PROBES = ROOT / "stdlib" / "tirx" / "_roofline.tirx"


def test_copy_moves_every_word():
    x = np.arange(4096, dtype=np.int32)
    y = run(PROBES, {"X": x}, ["Y"], entry="copy", defines={"words": 4096})["Y"]
    np.testing.assert_array_equal(y, x)


@pytest.mark.parametrize("arch", ["sm_90a", "sm_100a"])
def test_multiply_does_every_step(arch):
    a, b = random_array((128, 128), "float16", seed=1), random_array((256, 128), "float16", seed=2)
    defines = {"ctas": 2, "steps": 3, "M": 128, "N": 256, "K": 128, "dtype": "float16"}
    d = run(PROBES, {"A": a, "B": b}, ["D"], entry="multiply", defines=defines, arch=arch)["D"]
    assert_right(d, np.tile(3 * a @ b.T, (2, 1)), GEMM_TOLERANCE["bfloat16"])


@pytest.mark.parametrize("flops", ["0", "2*", "-1*-1", "2x4", "1e300*1e300"])
def test_wrong_flops(flops):
    result = tirxc("bench", PROBES, "--roofline", f"--flops={flops}", status=2)
    assert "takes a positive number" in result.stderr


@pytest.mark.gpu
def test_rates_follow_from_the_time():
    options = flags({"M": 1024, "N": 1024, "K": 1024}, roofline=True, flops="2*1024*1024*1024")
    report = tirxc("bench", SAMPLES / "gemm" / "auto.tirx", *options).stdout
    microseconds, gigabytes, teraflops = (
        float(re.findall(label + r" +([\d.]+)", report)[0])
        for label in ("median", "memory:", "compute:")
    )
    assert gigabytes == pytest.approx(3 * 2 * 1024**2 / microseconds / 1e3, rel=0.01)
    assert teraflops == pytest.approx(2 * 1024**3 / microseconds / 1e6, rel=0.01)
