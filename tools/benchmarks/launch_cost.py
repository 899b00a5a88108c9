"""Times the host's part of a launch, from C and from Python; see docs/benchmarks.md."""

import argparse
import ctypes
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
import triton
import triton.language as tl

from contest import build, describe_machine
from tirxc import _gpu, _tool

#: Few enough to fit in a stream's queue, so that the host never waits for the GPU.
BURST = 200
TURNS = 100
SIZE = 128


@triton.jit
def add_one_element(a: tl.tensor, b: tl.tensor, d: tl.tensor) -> None:
    tl.store(d, tl.load(a) + tl.load(b))


def build_c_side() -> ctypes.CDLL:
    source = Path(__file__).resolve().with_suffix(".c")
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    ctypes.CDLL(_tool.library())
    with tempfile.TemporaryDirectory() as folder:
        options = [f"-I{source.parents[2]}/include", f"-I{toolkit}/include", "-O2", "-fPIC"]
        libraries = [_tool.library(), f"-L{toolkit}/lib64/stubs", "-lcuda"]
        command = ["cc", "-shared", *options, str(source), *libraries, "-o", f"{folder}/c.so"]
        subprocess.run(command, check=True)
        return ctypes.CDLL(f"{folder}/c.so")


def time_in_turns(bursts: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The median microseconds per launch of each."""
    times: dict[str, list[float]] = {name: [] for name in bursts}
    for _ in range(TURNS):
        for name, burst in bursts.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            burst()
            times[name].append((time.perf_counter() - start) / BURST * 1e6)
    return {name: statistics.median(samples) for name, samples in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/dev bench-launch", description=__doc__)
    parser.add_argument("candidate", nargs="?", default="gemm/auto.tirx", help="a GEMM")
    sizes = {"M": SIZE, "N": SIZE, "K": SIZE, "dtype": "bfloat16"}
    kernel = build(parser.parse_args().candidate, sizes)
    a, b, d = (torch.randn(SIZE, SIZE, dtype=torch.bfloat16, device="cuda") for _ in range(3))
    stream = torch.cuda.Stream()
    torch.cuda.set_stream(stream)

    c_side = build_c_side()
    capsules = [torch.utils.dlpack.to_dlpack(tensor) for tensor in (a, b, d)]
    tensors = (ctypes.c_void_p * 3)(*(_gpu.capsule_pointer(c, b"dltensor") for c in capsules))
    size = ctypes.c_size_t(len(kernel.image))
    c_side.prepare(kernel.image, size, tensors, ctypes.c_void_p(stream.cuda_stream))

    def launch_from_triton() -> None:
        for _ in range(BURST):
            add_one_element[(1,)](a, b, d)

    def launch_from_python() -> None:
        for _ in range(BURST):
            kernel(a, b, d)

    times = time_in_turns(
        {
            "cuLaunchKernelEx": lambda: c_side.launch_bare(BURST),
            "tirx_launch": lambda: c_side.launch_through_library(BURST),
            "Triton": launch_from_triton,
            "tirxc.Kernel": launch_from_python,
        }
    )
    print(f"{describe_machine()}\n\n| Launch | µs | Peer | µs | Ratio |\n|---|---|---|---|---|")
    for ours, peer in (("tirx_launch", "cuLaunchKernelEx"), ("tirxc.Kernel", "Triton")):
        ratio = times[ours] / times[peer]
        print(f"| {ours} | {times[ours]:.2f} | {peer} | {times[peer]:.2f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
