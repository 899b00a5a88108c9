"""`tirxc run --trace` records what each warp did, and leaves the results alone."""

import json
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from support import SAMPLES, assert_gemm_right, flags, random_array, run, tirxc

KERNELS = Path(__file__).parent / "kernels" / "inspected.tirx"
MARK = '<"done" & $1 é>'


def read_warps(path):
    """The events of each (CTA, warp), with `start` and `end` in ticks."""
    names, warps = {}, {}
    for event in json.loads(path.read_text())["traceEvents"]:
        if event["name"] == "thread_name":
            names[event["tid"]] = event["args"]["name"]
        elif event["ph"] != "M":
            event["start"] = round(event["ts"] * 1000)
            event["end"] = event["start"] + round(event.get("dur", 0) * 1000)
            warps.setdefault((event["pid"] - 1, names[event["tid"]]), []).append(event)
    return warps


def named(events, name):
    return sorted((each for each in events if each["name"] == name), key=lambda each: each["start"])


def test_ranges_marks_and_waits(device, tmp_path):
    x = random_array((3, 64), "float32", seed=0)
    y = run(KERNELS, {"X": x}, ["Y"], device, entry="ranges", trace=tmp_path / "t.json")["Y"]
    np.testing.assert_array_equal(y, [x[0] + x[1] + x[2]] * 3)

    warps = read_warps(tmp_path / "t.json")
    assert set(warps) == {(cta, f"warp {warp}") for cta in range(2) for warp in range(2)}
    for (cta, warp), events in warps.items():
        steps, waits = named(events, "step"), named(events, "wait: cta barrier")
        assert [step["args"]["payload"] for step in steps] == [0, 1, 2]
        for step, wait in zip(steps, waits, strict=True):
            assert step["start"] < wait["start"] < wait["end"] < step["end"]
        (mark,) = named(events, MARK)
        assert mark["args"]["payload"] == 0.5
        assert mark["start"] > steps[-1]["end"]

        if warp == "warp 1":
            assert not named(events, "early")
            continue
        (early,) = named(events, "early")
        assert early["args"]["payload"] == cta
        assert early["start"] < steps[0]["start"]
        assert steps[1]["start"] < early["end"] < steps[1]["end"]
        # Ranges that cross cannot share a track.
        assert early["tid"] != steps[1]["tid"]


@pytest.mark.arch("sm_90a")
def test_hopper_gemm(device, tmp_path):
    options = {"defines": {"tiling": (128, 64)}, "arch": "sm_90a", "sms": 1, "device": device}
    path = tmp_path / "t.json"
    assert_gemm_right(SAMPLES / "gemm" / "hopper.tirx", 256, 64, 192, trace=path, **options)
    warps = read_warps(path)
    producer = Counter(event["name"] for event in warps[0, "warp 8: TMA loads"])
    consumer = Counter(event["name"] for event in warps[0, "warp 1: MMA"])
    assert (producer["load tile"], producer["wait: ring.empty"]) == (2, 6)
    assert (consumer["multiply tile"], consumer["wait: ring.full"]) == (2, 6)


@pytest.mark.parametrize("arch", ["sm_90a", "sm_100a"])
def test_tile_program_shows_its_rings(arch, tmp_path):
    path = tmp_path / "t.json"
    options = {"defines": {"BK": 64}, "arch": arch, "trace": path, "trace_ctas": 1}
    assert_gemm_right(SAMPLES / "gemm" / "auto.tirx", 64, 64, 192, **options)
    multipliers = [events for (_, name), events in read_warps(path).items() if "MMA" in name]
    assert multipliers
    for events in multipliers:
        assert [wait["args"]["index"] for wait in named(events, "wait: A_B_full")] == [0, 1, 2]


def test_marks_cost_nothing_without_the_option():
    def instructions(marked):
        options = flags({"marked": marked}, entry="ranges", emit="ptx")
        lines = [line.strip() for line in tirxc(KERNELS, *options, "-o-").stdout.splitlines()]
        return [line for line in lines if line.endswith(";") and not line.startswith(".")]

    assert instructions(marked=True) == instructions(marked=False)


def test_random_inputs_stay_the_same(tmp_path):
    plain = run(KERNELS, {}, ["Y"], entry="ranges", seed=3)["Y"]
    traced = run(KERNELS, {}, ["Y"], entry="ranges", seed=3, trace=tmp_path / "t.json")["Y"]
    np.testing.assert_array_equal(plain, traced)


def test_svg_keeps_names_as_text(tmp_path):
    run(KERNELS, {}, [], entry="ranges", trace=tmp_path / "t.svg")
    texts = {text.text for text in ElementTree.parse(tmp_path / "t.svg").iterfind("{*}text")}
    assert {MARK, "step", "CTA 1, warp 1", "simulator steps"} <= texts


def test_what_is_left_out_is_reported(tmp_path):
    command = ["run", KERNELS, "--device=sim", "--trace", tmp_path / "t.json"]
    assert "ends early" in tirxc(*command, "--entry=ranges", "--trace-events=4").stderr
    assert "ends early" not in tirxc(*command, "--entry=ranges").stderr
    assert "follows lane 0" in tirxc(*command, "--entry=other_lane").stderr


def test_wrong_usage(tmp_path):
    path = tmp_path / "t.json"
    assert "needs a source" in tirxc("run", "a.ptx", "--trace", path, status=2).stderr
    assert (
        "of its own" in tirxc("run", KERNELS, "--trace", path, f"--out=Y={path}", status=2).stderr
    )
    assert "requires --trace" in tirxc("run", KERNELS, "--trace-ctas=1", status=2).stderr
