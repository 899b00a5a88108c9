"""`T.choice`: what is picked, and that every pick is right."""

import json
import re

import numpy as np
import pytest

import support

GEMM = support.SAMPLES / "gemm/auto.tirx"
SCALE = """
from tirx import T, Tx

def scale(rows, heights):
    BM = T.choice(*heights)
    assert BM != 3

    @T.prim_func
    def kernel(X: T.Buffer((rows, 1024), "float32"), Y: T.Buffer((rows, 1024), "float32")):
        BN, sign = T.choice((256, 1), (1024, -1))
        T.require(rows % BM == 0, "whole tiles")
        for m, n in T.tiles(rows // BM, 1024 // BN):
            x = Tx.load(X, (m * BM, n * BN), (BM, BN))
            Tx.store(Y, (m * BM, n * BN), x * sign * (2.0 * sign))

    return kernel
"""


@pytest.fixture
def scale(tmp_path):
    path = tmp_path / "scale.tirx"
    path.write_text(SCALE)
    return path


def picked(path, defines, **options):
    told = support.tirxc("explain", path, *support.flags(defines, **options)).stdout
    return re.findall(r"  (\S.*), value \d+ of", re.sub(r"\S+\.tirx:\d+ +", "", told))


@pytest.mark.parametrize("arch", support.ARCHS)
def test_tile_suits_the_size(arch):
    def choose(size):
        return eval(picked(GEMM, dict.fromkeys("MNK", size), arch=arch)[0])

    assert 64 <= 512 * 512 // np.prod(choose(512)) <= 132
    assert np.prod(choose(8192)) > 128 * 192


@pytest.mark.parametrize(("rows", "columns"), [(7057, 824), (3975, 304), (2097, 432)])
def test_last_tiles_are_not_mostly_empty(rows, columns):
    _, width = eval(picked(GEMM, {"M": rows, "N": columns, "K": 8192}, arch="sm_90a")[0])
    assert -columns % width < width // 2


def test_what_fails_or_does_not_fit_is_passed_over(scale):
    assert picked(scale, {"rows": 4104, "heights": (3, 16, 4104, 8)})[0] == "8"


def test_first_failure_is_told_if_all_fail(scale):
    flags = support.flags({"rows": 20, "heights": (8, 16)}, emit="ptx")
    assert "whole tiles" in support.tirxc(scale, *flags, "-o", "-", status=1).stderr


@pytest.mark.parametrize("pick", ["0,0", "1,1", "1"])
def test_picks(pick, scale, device):
    defines, x = {"rows": 16, "heights": (2, 8)}, support.random_array((16, 1024), "float32", 0)
    y = support.run(scale, {"X": x}, ["Y"], device, defines=defines, pick=pick)["Y"]
    np.testing.assert_array_equal(y, 2 * x)
    told = support.tirxc("explain", scale, *support.flags(defines, pick=pick)).stdout
    assert f"{defines['heights'][int(pick[0])]} x " in told


@pytest.mark.parametrize(
    ("heights", "pick", "message"),
    [
        ((2, 8), "2", "asks for value 2, but these 2"),
        ((2, 8), "0,0,0", "more values than the program has calls"),
        ((2, 8), "x", "not a position"),
        ((), None, "needs at least one value"),
        (tuple(range(1, 300)), None, "299 combinations, and the limit is 256"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_mistakes(heights, pick, message, scale):
    flags = support.flags({"rows": 16, "heights": heights}, pick=pick, emit="ptx")
    result = support.tirxc(scale, *flags, "-o", "-", status=None)
    assert result.returncode != 0
    assert message in result.stderr


def test_a_variant_is_not_chosen_where_it_would_refuse(scale, device):
    for rows in (7, 64):
        x = support.random_array((rows, 1024), "float32", 0)
        options = {"defines": {"heights": (16, 1)}, "dynamic": "rows"}
        y = support.run(scale, {"X": x}, ["Y"], device, **options)["Y"]
        np.testing.assert_array_equal(y, 2 * x)


def test_a_middling_batch_has_a_variant_that_fills_the_sms():
    tiles = picked(GEMM, {"N": 4096, "K": 14336}, dynamic="M", arch="sm_90a")[::2]
    assert "(128, 128)" in tiles


def test_dynamic_extent_keeps_several_tiles(target, tmp_path):
    ptx = tmp_path / "gemm.ptx"
    flags = support.flags({"N": 2048, "K": 64}, dynamic="M", arch=target["arch"])
    variants = json.loads(support.tirxc(GEMM, *flags, "--emit", "manifest", "-o", "-").stdout)
    assert 2 <= len(variants["variants"]) <= 8
    support.tirxc(GEMM, *flags, "-o", ptx)
    b = support.random_array((2048, 64), "float16", 2)
    for m in (1, 300, 2000):
        a = support.random_array((m, 64), "float16", 1)
        d = support.run(ptx, {"A": a, "B": b}, ["D"], target["device"])["D"]
        support.assert_right(d, a @ b.T, support.GEMM_TOLERANCE["float16"])
