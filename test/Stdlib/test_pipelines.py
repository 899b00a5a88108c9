"""Barriers, rings and pools."""

import json
from pathlib import Path

import numpy as np
import pytest

import support

KERNELS = Path(__file__).parent / "kernels" / "pipelines.tirx"


def integers(*shape):
    return np.random.default_rng(1).integers(-1000, 1000, shape, np.int32)


@pytest.mark.parametrize(("stages", "offset"), [(1, 0), (3, 0), (4, 1)])
def test_a_ring_delivers_each_row_in_order(device, stages, offset):
    x = integers(11, 128)
    options = {"entry": "ring", "defines": {"stages": stages, "offset": offset}}
    y = support.run(KERNELS, {"X": x}, ["Y"], device, **options)["Y"]
    assert (y == np.arange(1, 12) @ x).all()
    assert support.check(KERNELS, **options) == []


@pytest.mark.parametrize(("depth", "phase"), [(1, 0), (2, 1), (3, 0)])
def test_the_phase_flips_once_a_lap(depth, phase):
    defines = {"depth": depth, "phase": phase}
    y = support.run(KERNELS, {}, ["Y"], entry="positions", defines=defines)["Y"]
    assert y.tolist() == [[step % depth, (phase + step // depth) % 2] for step in range(11)]


def test_local_arrivals_honour_pred_and_count(device):
    out = support.run(KERNELS, {}, ["Passed"], device, entry="counted_arrivals")
    assert out["Passed"].tolist() == [0, 0, 1]


@pytest.mark.parametrize("how", ["view", "address"])
def test_ctas_exchange_through_shared_memory(device, how):
    x = integers(4, 32)
    options = {"entry": "exchange", "defines": {"how": how}}
    assert (support.run(KERNELS, {"X": x}, ["Y"], device, **options)["Y"] == np.roll(x, 1, 0)).all()
    assert support.check(KERNELS, **options) == []


def test_the_shared_pool_aligns_and_rewinds(device):
    out = support.run(KERNELS, {}, ["Offsets"], device, entry="shared_pool")
    assert out["Offsets"].tolist() == [0, 8, 128, 512, 1024, 16]


def test_the_shared_pool_reserves_its_highest_offset():
    text = support.tirxc(KERNELS, "--entry", "shared_pool", "--emit", "manifest", "-o", "-").stdout
    assert json.loads(text)["variants"][0]["shared_bytes"] == 2048


@pytest.mark.parametrize("shape", ["32x32b", "16x64b", "16x128b", "16x256b"])
def test_tensor_memory_keeps_buffers_apart(shape):
    x = support.random_array((3, 128, 32), "float32", seed=1)
    options = {"entry": "tensor_pool", "defines": {"shape": shape}}
    assert (support.run(KERNELS, {"X": x}, ["Y"], **options)["Y"] == x).all()
    ptx = support.tirxc(KERNELS, *support.flags(emit="ptx", **options), "-o", "-").stdout
    assert f"tcgen05.st.sync.aligned.{shape}" in ptx
    assert support.check(KERNELS, **options) == []
