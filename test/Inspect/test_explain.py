"""`tirxc explain` agrees with the manifest, and counts bank conflicts."""

import json
import re
from pathlib import Path

import pytest

from support import SAMPLES, flags, tirxc

KERNELS = Path(__file__).parent / "kernels" / "inspected.tirx"
AUTO = SAMPLES / "gemm" / "auto.tirx"


def sections(text):
    """The lines under each heading, by the heading's words before any colon."""
    blocks = [block.splitlines() for block in text.split("\n\n")]
    return {lines[0].partition(":")[0]: lines for lines in blocks}


@pytest.mark.parametrize("arch", ["sm_90a", "sm_100a"])
def test_tile_program(arch):
    options = flags({"M": 512, "N": 512, "K": 512}, arch=arch, stages=3)
    report = sections(tirxc("explain", AUTO, *options).stdout)
    assert {"schedule", "layouts", "pipeline", "roles", "barriers", "registers"} <= set(report)
    assert ("TMEM" in report) == (arch == "sm_100a")

    source = AUTO.read_text().splitlines()
    (line,) = re.findall(r"auto.tirx:(\d+) +ring `A_B`: 3 x", "\n".join(report["pipeline"]))
    assert "Tx.load(A" in source[int(line) - 1]

    (variant,) = json.loads(tirxc(AUTO, *options, "--emit=manifest", "-o-").stdout)["variants"]
    heading, _, *rows = report["shared memory"]
    assert f" {variant['shared_bytes']} of " in heading
    assert {tuple(row.split()[:3]) for row in rows} == {
        (str(each["offset"]), str(each["size"]), each["name"])
        for each in variant["debug"]["shared"]
    }


def test_each_variant_has_its_registers():
    options = flags({"M": 128, "N": 128, "split": 1}, dynamic="K", arch="sm_90a", pick="0,0")
    reports = tirxc("explain", AUTO, *options).stdout.split("== gemm")[1:]
    assert ["TMA loads" in report for report in reports] == [True, False]
    assert all(re.search(r"registers\n +\d+ for each thread", report) for report in reports)


def test_explicit_kernel():
    options = flags({"M": 4096, "N": 4096, "K": 4096}, arch="sm_90a")
    report = sections(tirxc("explain", SAMPLES / "gemm" / "hopper.tirx", *options).stdout)
    assert "pipeline" not in report
    assert report["launch"][1].strip() == "block (384, 1, 1), cluster (2, 1, 1)"
    assert report["warps"][-1].split() == ["8", "TMA", "loads"]
    barriers = [row.split()[2] for row in report["shared memory"] if row.endswith("mbarriers")]
    assert barriers == ["ring.full", "ring.empty"]


@pytest.mark.parametrize(("pitch", "conflicts"), [(32, 32 * 31), (33, 0)])
def test_bank_conflicts(pitch, conflicts):
    options = flags({"pitch": pitch}, entry="transpose", stats=True)
    _, _, store, load = sections(tirxc("explain", KERNELS, *options).stdout)["bank conflicts"]
    assert (int(store.split()[2]), int(load.split()[2])) == (0, conflicts)


def test_wrong_usage():
    assert "needs a source file" in tirxc("explain", "kernel.ptx", status=2).stderr
    assert "--stats" in tirxc("explain", KERNELS, "--sms=2", status=2).stderr
