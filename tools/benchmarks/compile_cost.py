"""Times whole compiles against ptxas alone on the same PTX; see docs/back-end.md."""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import builds
import support


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    builds.add_kernel_arguments(parser)
    parser.add_argument("--turns", type=int, default=15, help="the median turn counts")
    parser.add_argument("--triton", action="store_true", help="also build a GEMM with Triton")
    kernel = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        ptx, cubin = Path(folder, "kernel.ptx"), Path(folder, "kernel.cubin")
        ptxas = [support.cuda_tool("ptxas"), "--gpu-name", kernel.arch, ptx, "-o", cubin]
        steps: dict[str, Callable[[], builds.Cost]] = {
            "source to PTX": lambda: builds.with_tirxc(kernel, ptx),
            "ptxas": lambda: builds.measure(*ptxas),
            "source to cubin": lambda: builds.with_tirxc(kernel, cubin),
        }
        if kernel.tvm:
            steps["apache-tvm to cubin"] = lambda: builds.with_tvm(kernel, cubin)
        if kernel.triton:
            steps["Triton GEMM to cubin"] = lambda: builds.with_triton(kernel.arch, cubin)
        turns = [{name: step() for name, step in steps.items()} for _ in range(kernel.turns)]

    costs = {name: [turn[name] for turn in turns] for name in steps}
    print(f"{'':20}{'seconds':>9}{'/ ptxas':>9}{'/ tirxc':>9}{'peak MB':>9}")
    for name, step in costs.items():
        print(
            f"{name:20}{statistics.median(cost.seconds for cost in step):9.3f}"
            f"{builds.median_ratio(step, costs['ptxas']):9.2f}"
            f"{builds.median_ratio(step, costs['source to cubin']):9.2f}"
            f"{max(cost.peak_megabytes for cost in step):9.0f}"
        )


if __name__ == "__main__":
    main()
