"""Random tile programs against their sequential meaning.

Run as a script for a longer campaign: `test_random_programs.py ARCH FIRST_SEED COUNT [DEVICE]`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import sequential
import support
from form_generator import FormGenerator
from generator import Generator
from loop_generator import LoopGenerator, SplitGenerator

ARCHS = ["sm_90a", "sm_100a"]
#: The seeds from each multiple of this on are for the next generator.
SEEDS = 100_000
GENERATORS = [Generator, FormGenerator, LoopGenerator, SplitGenerator]
FIRSTS = range(0, len(GENERATORS) * SEEDS, SEEDS)


def try_program(seed, arch, folder, device="sim"):
    """Returns False if the program needs more memory than the target has."""
    program = GENERATORS[seed // SEEDS](seed)
    path = Path(folder) / f"program_{seed}.tirx"
    path.write_text(program.source())
    options = {"arch": arch, **program.options()}
    ptx = path.with_suffix(".ptx")
    compiled = support.tirxc(path, "-o", ptx, *support.flags(**options), status=None)
    if compiled.returncode == 1 and "error: the kernel needs" in compiled.stderr:
        return False
    assert compiled.returncode == 0, f"{options}\n{compiled.stderr}"

    inputs = {name: tensor.values.astype("float32" if tensor.dtype != "int32" else "int32")
              for name, tensor in program.tensors.items()}  # fmt: skip
    machine = {"sms": 2 + seed % 3} if device == "sim" else {}
    outputs = program.outputs + program.step_outputs
    results = support.run(ptx, inputs, outputs, device, **machine)
    sequential.execute(program.body, program.tensors, program.sizes)
    for name in outputs:
        np.testing.assert_array_equal(results[name], program.tensors[name].values, str(options))
    if device == "sim":
        findings = support.check(ptx, inputs, schedules=3, seed=seed, **machine)
        assert not findings, f"{options}\n{findings}"
    return True


def campaign(arch, seeds, folder, device="sim"):
    ran = sum(try_program(seed, arch, folder, device) for seed in seeds)
    assert ran >= len(seeds) * 0.75


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("first", [*FIRSTS, *support.slow_cases(10, 20, SEEDS + 10)])
def test_quick_set(arch, first, tmp_path):
    campaign(arch, range(first, first + 10), tmp_path)


@pytest.mark.parametrize("arch", ["sm_80", "sm_120a"])
@pytest.mark.parametrize("first", FIRSTS)
def test_targets_that_multiply_by_warps(arch, first, tmp_path):
    campaign(arch, range(first, first + 4), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("first", [first + n for first in FIRSTS for n in (30, 50, 70)])
def test_longer_set(arch, first, tmp_path):
    campaign(arch, range(first, first + 20), tmp_path)


@pytest.mark.gpu
def test_on_the_gpu(tmp_path):
    seeds = [first + n for first in FIRSTS for n in range(20)]
    campaign(support.gpu_arch(), seeds, tmp_path, "gpu")


def main(arch, first, count, device="sim"):
    outcomes = {"passed": 0, "too large": 0, "failed": 0}
    for seed in range(int(first), int(first) + int(count)):
        with tempfile.TemporaryDirectory() as folder:
            try:
                outcomes["passed" if try_program(seed, arch, folder, device) else "too large"] += 1
            except AssertionError as error:
                outcomes["failed"] += 1
                print(f"seed {seed}: {str(error)[:1500]}", flush=True)
    print(arch, outcomes)
    return outcomes["failed"] != 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
