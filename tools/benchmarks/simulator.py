"""Times the simulator against NumPy's float32 product; see docs/simulator.md."""

import argparse
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import support

SAMPLES = {"gemm/blackwell/09_two_consumers.tirx": "sm_100a", "gemm/hopper.tirx": "sm_90a"}


@dataclass
class Cost:
    wall: float
    #: Summed over threads. Other work on the machine disturbs it much less.
    processor: float
    #: An upper bound: a child starts with the size of this process.
    megabytes: float = 0

    def over(self, other: "Cost") -> str:
        return f"{self.processor / other.processor:.1f}x ({self.wall / other.wall:.1f}x)"


def least(costs: list[Cost]) -> Cost:
    return min(costs, key=lambda cost: cost.processor)


def time_numpy(a: support.Array, b: support.Array) -> Cost:
    wall, processor = time.perf_counter(), time.process_time()
    a @ b.T
    return Cost(time.perf_counter() - wall, time.process_time() - processor)


def time_tirxc(*arguments: object) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen([support.TIRXC, *map(str, arguments)], stderr=subprocess.PIPE)
    assert process.stderr
    messages = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(messages)
    seconds = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - start, seconds, usage.ru_maxrss / 1024)


def prepare(
    folder: Path, sample: str, a: support.Array, b: support.Array, copies: int
) -> list[str]:
    """Compiles for `copies` of A, one below the other. Returns the arguments of a launch."""
    sizes = {"M": copies * len(a), "N": len(b), "K": b.shape[1]}
    flags = support.flags(sizes, arch=SAMPLES[sample])
    support.tirxc(support.SAMPLES / sample, *flags, "-o", folder / "kernel.ptx")
    np.save(folder / "a.npy", np.tile(a.astype(np.float16), (copies, 1)))
    np.save(folder / "b.npy", b.astype(np.float16))
    return [f"{folder}/kernel.ptx", "--in", f"A={folder}/a.npy", "--in", f"B={folder}/b.npy"]


def measure(folder: Path, sample: str, size: int, turns: int) -> list[str]:
    a, b = (support.random_array((size, size), "float16", seed) for seed in (1, 2))
    simulate = ["--device", "sim", "--out", f"D={folder}/d.npy"]
    launch = prepare(folder, sample, a, b, copies=1)
    products, runs, checks = [], [], []
    for _ in range(turns):
        products.append(time_numpy(a, b))
        runs.append(time_tirxc("run", *launch, *simulate))
        checks.append(time_tirxc("check", *launch, "--schedules", 1))
    support.assert_right(np.load(folder / "d.npy"), a @ b.T, support.GEMM_TOLERANCE["float16"])
    tenfold = time_tirxc("run", *prepare(folder, sample, a, b, copies=10), *simulate)
    run, check = least(runs), least(checks)
    memory = f"{max(run.megabytes, check.megabytes):.0f} MB"
    return [f"`{sample}`", run.over(least(products)), check.over(run), tenfold.over(run), memory]


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/dev bench-sim", description=__doc__)
    parser.add_argument("--size", type=int, default=2048, help="M, N and K")
    parser.add_argument("--turns", type=int, default=3, help="the best of how many")
    options = parser.parse_args()
    print("Ratios of processor time, and of elapsed time in brackets.\n")
    print("| Sample | `run` / NumPy | One schedule / `run` | Ten times M / `run` | Memory |")
    print("|---|---|---|---|---|", flush=True)
    for sample in SAMPLES:
        with tempfile.TemporaryDirectory() as folder:
            cells = measure(Path(folder), sample, options.size, options.turns)
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
