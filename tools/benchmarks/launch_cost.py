"""Times the host's part of a launch, from C and from Python; see docs/benchmarks.md."""

import argparse
import ctypes
import functools
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import triton
import triton.language as tl

import tirxc
from contest import build, describe_machine
from tirx import T, Tx
from tirxc import _installation

#: Few enough to fit in a stream's queue, so that the host never waits for the GPU.
BURST = 200
TURNS = 100
SIZE = 128
#: Ours, and what each is compared with.
PAIRS = [
    ("tirx_launch", "cuLaunchKernelEx"),
    ("tirxc.Kernel", "Triton"),
    ("tirxc.jit, three tensors", "torch.mm with out="),
    ("tirxc.jit, three tensors", "torch.mm"),
    ("tirxc.jit, with T.empty", "torch.mm"),
]

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@triton.jit
def add_one_element(a: tl.tensor, b: tl.tensor, d: tl.tensor) -> None:
    tl.store(d, tl.load(a) + tl.load(b))


@tirxc.jit
def multiply(A: Any, B: Any, D: Any = None) -> Any:
    (M, K), N = A.shape, B.shape[0]
    Result = T.empty((M, N), A.dtype) if D is None else D
    for m, n in T.tiles(T.ceildiv(M, 64), T.ceildiv(N, 64)):
        acc = T.tile((64, 64), "float32", fill=0)
        for k in T.pipelined(T.ceildiv(K, 64)):
            a, b = Tx.load(A, (m * 64, k * 64), (64, 64)), Tx.load(B, (n * 64, k * 64), (64, 64))
            Tx.matmul(acc, a, b)
        Tx.store(Result, (m * 64, n * 64), acc)
    return Result


def build_c_side() -> ctypes.CDLL:
    source = Path(__file__).resolve().with_suffix(".c")
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    library = str(_installation.PROGRAM.parents[1] / "lib/libtirxrt.so.1")
    ctypes.CDLL(library)
    with tempfile.TemporaryDirectory() as folder:
        options = [f"-I{source.parents[2]}/include", f"-I{toolkit}/include", "-O2", "-fPIC"]
        libraries = [library, f"-L{toolkit}/lib64/stubs", "-lcuda"]
        command = ["cc", "-shared", *options, str(source), *libraries, "-o", f"{folder}/c.so"]
        subprocess.run(command, check=True)
        return ctypes.CDLL(f"{folder}/c.so")


def repeat(call: Callable[[], object]) -> None:
    for _ in range(BURST):
        call()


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
    tensors = (ctypes.c_void_p * 3)(*(capsule_pointer(c, b"dltensor") for c in capsules))
    size = ctypes.c_size_t(len(kernel.image))
    c_side.prepare(kernel.image, size, tensors, ctypes.c_void_p(stream.cuda_stream))

    transposed = b.T
    torch.testing.assert_close(multiply(a, b), torch.mm(a, transposed), rtol=1e-2, atol=1e-2)
    calls: dict[str, Callable[[], object]] = {
        "Triton": lambda: add_one_element[(1,)](a, b, d),
        "tirxc.Kernel": lambda: kernel(a, b, d),
        "tirxc.jit, three tensors": lambda: multiply(a, b, d),
        "tirxc.jit, with T.empty": lambda: multiply(a, b),
        "torch.mm with out=": lambda: torch.mm(a, transposed, out=d),
        "torch.mm": lambda: torch.mm(a, transposed),
    }
    times = time_in_turns(
        {
            "cuLaunchKernelEx": lambda: c_side.launch_bare(BURST),
            "tirx_launch": lambda: c_side.launch_through_library(BURST),
            **{name: functools.partial(repeat, call) for name, call in calls.items()},
        }
    )
    print(f"{describe_machine()}\n\n| Launch | µs | Peer | µs | Ratio |\n|---|---|---|---|---|")
    for ours, peer in PAIRS:
        ratio = times[ours] / times[peer]
        print(f"| {ours} | {times[ours]:.2f} | {peer} | {times[peer]:.2f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
