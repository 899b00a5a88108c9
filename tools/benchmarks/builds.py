"""Builds one kernel with tirxc, apache-tvm or Triton, each in a process of its own."""

import argparse
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import support


@dataclass
class Cost:
    #: Of processor time, its children included.
    seconds: float
    peak_megabytes: float


def median_ratio(costs: Sequence[Cost], bases: Sequence[Cost]) -> float:
    """Compares times turn by turn. The best of each would favour the shorter step when the
    machine's speed drifts, as that one more often fits into a fast spell."""
    pairs = zip(costs, bases, strict=True)
    return statistics.median(cost.seconds / base.seconds for cost, base in pairs)


def add_kernel_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path)
    parser.add_argument("--entry")
    parser.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--arch", default="sm_100a")
    parser.add_argument("--tvm", action="store_true", help="also build with apache-tvm and nvcc")


def measure(*command: object) -> Cost:
    """Runs a command that must succeed."""
    pipe = subprocess.PIPE
    with subprocess.Popen(list(map(str, command)), stdout=pipe, stderr=subprocess.STDOUT) as child:
        assert child.stdout
        printed = child.stdout.read().decode(errors="replace")
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{printed}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def with_tirxc(kernel: argparse.Namespace, output: Path) -> Cost:
    options = support.flags(entry=kernel.entry, arch=kernel.arch)
    defines = [f"-D{define}" for define in kernel.defines]
    return measure(support.TIRXC, kernel.source, *options, *defines, "-o", output)


def with_tvm(kernel: argparse.Namespace, cubin: Path) -> Cost:
    if not kernel.entry:
        sys.exit("--tvm needs --entry, the name of a function that returns the kernel")
    script = Path(__file__).with_name("tvm_build.py")
    arguments = [kernel.source, kernel.entry, kernel.arch, cubin, *kernel.defines]
    return measure(sys.executable, script, *arguments)


def with_triton(arch: str, cubin: Path) -> Cost:
    """Triton reads no TIRx, so this builds a GEMM of its own."""
    script = Path(__file__).with_name("triton_build.py")
    return measure(sys.executable, script, arch.removeprefix("sm_").rstrip("af"), cubin)
