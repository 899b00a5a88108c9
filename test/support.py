"""Drives tirxc from tests. Needs only NumPy, so that it works on any machine with a GPU."""

import ctypes
import functools
import json
import os
import re
import resource
import select
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

ROOT = Path(__file__).resolve().parents[1]
SAMPLES = ROOT / "samples"
BUILD = Path(os.environ.get("TIRX_BUILD_DIR", ROOT / "build")).resolve()
TIRXC = Path(shutil.which(os.environ.get("TIRXC", "")) or BUILD / "bin" / "tirxc").absolute()
if "TIRXC" in os.environ and not shutil.which(os.environ["TIRXC"]):
    raise FileNotFoundError(f"$TIRXC is not a program: {os.environ['TIRXC']}")

ARCHS = ["sm_90a", "sm_100a"]
HAS_CLANG = any(map(shutil.which, [os.environ.get("TIRX_CLANG", ""), "clang-22", "clang"]))

#: Holds a libcuda.so.1 that records launches and runs nothing.
FAKE_DRIVER = BUILD / "fake-driver"

#: The `tolerance` of `assert_right`, by dtype.
GEMM_TOLERANCE = {"float16": 1e-3, "bfloat16": 5e-3}
ATTENTION_TOLERANCE = {"float16": 2e-3, "bfloat16": 1e-2}

Array = NDArray[Any]
Inputs = Mapping[str, Array | int | float]


def tirxc(
    *arguments: object, status: int | None = 0, timeout: float = 600, **keywords: Any
) -> subprocess.CompletedProcess[str]:
    """Runs tirxc and asserts its exit status, unless that is None."""
    command = [str(TIRXC), *map(str, arguments)]
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=timeout, check=False, **keywords
    )
    assert status in (None, result.returncode), f"{' '.join(command)}\n{result.stderr}"
    return result


@functools.cache
def is_sanitized() -> bool:
    return b"libclang_rt.asan" in TIRXC.read_bytes()


def python_environment() -> dict[str, str]:
    """That in which another Python imports the packages of this checkout, with this build."""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tools/python"), "TIRXC": str(TIRXC)}
    if not is_sanitized():
        return environment
    # The native module needs the sanitizers' runtime from the start, and Python itself leaks.
    command = ["clang++-22", "-print-file-name=libclang_rt.asan-x86_64.so"]
    return environment | {
        "LD_PRELOAD": subprocess.check_output(command, text=True).strip(),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0",
    }


def caps() -> Callable[[], None] | None:
    """A `preexec_fn` that allows 2 GB and 20 seconds of processor time.

    None under AddressSanitizer, which reserves terabytes of addresses.
    """

    def apply() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    return None if is_sanitized() else apply


@functools.cache
def _batch() -> subprocess.Popen[str]:
    pipe = subprocess.PIPE
    return subprocess.Popen([TIRXC, "batch"], stdin=pipe, stdout=pipe, text=True)


def tirxc_in_batch(*arguments: object, timeout: float = 60) -> None:
    """Runs a command that must succeed, in a process that has already started CUDA."""
    batch = _batch()
    assert batch.stdin and batch.stdout
    command = list(map(str, arguments))
    print(json.dumps(command), file=batch.stdin, flush=True)
    line = batch.stdout.readline() if select.select([batch.stdout], [], [], timeout)[0] else ""
    reply = json.loads(line) if line else {"status": None, "stderr": "it hung or crashed"}
    if reply["status"] != 0:
        # A kernel's fault leaves CUDA unusable in that process.
        batch.kill()
        batch.communicate()
        _batch.cache_clear()
        raise AssertionError(f"tirxc {' '.join(command)}\n{reply['stderr']}")


def flags(defines: Mapping[str, object] | None = None, **options: object) -> list[str]:
    """`flags({"M": 8}, arch="sm_90a", no_pipeline=True, dynamic=["K", "N"])` as arguments.

    An option that is None or False is left out, and a list repeats its option.
    """
    arguments = [f"-D{name}={value}" for name, value in (defines or {}).items()]
    for name, value in options.items():
        option = "--" + name.replace("_", "-")
        if value is True:
            arguments.append(option)
        elif value is not None and value is not False:
            for item in value if isinstance(value, list | tuple) else [value]:
                arguments += [option, str(item)]
    return arguments


def _input_flags(inputs: Inputs | None, folder: str) -> list[str]:
    arguments = []
    for name, value in (inputs or {}).items():
        if isinstance(value, np.ndarray):
            np.save(f"{folder}/in_{name}.npy", value)
            arguments += ["--in", f"{name}={folder}/in_{name}.npy"]
        else:
            arguments += ["--in", f"{name}={value}"]
    return arguments


def run(
    path: Path | str, inputs: Inputs, outputs: Iterable[str], device: str = "sim", **options: Any
) -> dict[str, Array]:
    """Runs a kernel and returns the buffers named in `outputs`; `options` are those of `flags`.

    An output that is not also an input starts out poisoned.
    """
    with tempfile.TemporaryDirectory() as folder:
        files = {name: f"{folder}/out_{name}.npy" for name in outputs}
        saves = [f"{name}={file}" for name, file in files.items()]
        arguments = flags(device=device, out=saves, **options)
        execute = tirxc_in_batch if device == "gpu" else tirxc
        execute("run", Path(path).absolute(), *_input_flags(inputs, folder), *arguments)
        return {name: np.load(file) for name, file in files.items()}


def check(path: Path | str, inputs: Inputs | None = None, **options: Any) -> list[dict[str, Any]]:
    """The findings of `tirxc check`; none means that the kernel is clean."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = [*_input_flags(inputs, folder), *flags(json=True, **options)]
        result = tirxc("check", path, *arguments, status=None)
    assert result.stdout, result.stderr
    findings: list[dict[str, Any]] = json.loads(result.stdout)["findings"]
    assert result.returncode == any(finding["severity"] == "error" for finding in findings)
    return findings


def cuda_tool(name: str) -> str:
    """Finds ptxas, nvdisasm or cuobjdump, in the order in which tirxc looks for ptxas."""
    if name == "ptxas" and os.environ.get("TIRX_PTXAS"):
        return os.environ["TIRX_PTXAS"]
    toolkits = [os.environ.get("CUDA_HOME", "/usr/local/cuda"), "/usr/local/cuda"]
    folders = [str(TIRXC.parent), *os.get_exec_path(), *(f"{kit}/bin" for kit in toolkits)]
    tool = shutil.which(name, path=os.pathsep.join(folders))
    assert tool, f"found no {name}; `tools/dev test` installs it"
    return tool


def slow_cases(*cases: object) -> list[object]:
    """For `parametrize` over one name: cases that only `test-full` runs."""
    import pytest  # the benchmarks use this module without it

    return [pytest.param(case, marks=pytest.mark.slow) for case in cases]


def cuda_include() -> Path:
    """The folder that holds cuda.h."""
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include")
    return toolkit if (toolkit / "cuda.h").exists() else BUILD / "include"


def sass_opcodes(path: Path | str, **options: Any) -> list[str]:
    """Compiles a kernel, and lists the opcodes of its machine code with their modifiers."""
    with tempfile.TemporaryDirectory() as folder:
        cubin = f"{folder}/kernel.cubin"
        tirxc(path, "-o", cubin, *flags(**options))
        listing = subprocess.check_output([cuda_tool("nvdisasm"), "-c", cubin], text=True)
    return re.findall(r"/\*[0-9a-f]{4,}\*/\s+(?:@\S+\s+)?([A-Z][\w.]*)", listing)


@functools.cache
def gpu_arch() -> str | None:
    """The first GPU's architecture, such as "sm_90a", or None if there is none."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    major, minor = ctypes.c_int(), ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceComputeCapability(
        ctypes.byref(major), ctypes.byref(minor), 0
    ):
        return None
    return f"sm_{major.value}{minor.value}{'a' if major.value >= 9 else ''}"


def rounded(values: ArrayLike, dtype: str) -> NDArray[np.float32]:
    """Rounds finite values to the nearest of `dtype`, and holds them as float32."""
    if dtype != "bfloat16":
        return np.asarray(values).astype(dtype).astype(np.float32)
    bits = np.asarray(values, np.float32).view(np.uint32)
    return ((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16 << 16).astype(np.uint32).view(np.float32)


def random_array(shape: tuple[int, ...], dtype: str, seed: int) -> NDArray[np.float32]:
    """Normally distributed values that `dtype` holds exactly."""
    return rounded(np.random.default_rng(seed).standard_normal(shape, np.float32), dtype)


def assert_right(out: Array, reference: Array, tolerance: float, by_row: bool = False) -> float:
    """Asserts the project's meaning of "right", and returns the relative error.

    The norm of the error is at most `tolerance` times the reference's, and no element is off by
    more than 4 * tolerance * (|reference| + rms(reference)). With `by_row`, as for attention,
    the rms is that of the element's row. A NaN is never right.
    """
    assert out.shape == reference.shape
    exact = reference.astype(np.float64)
    error = np.abs(out.astype(np.float64) - exact)
    rms = np.sqrt(np.mean(exact**2, axis=-1 if by_row else None, keepdims=True))
    wrong = ~(error <= 4 * tolerance * (np.abs(exact) + rms))
    if count := int(wrong.sum()):
        first = tuple(np.argwhere(wrong)[0].tolist())
        raise AssertionError(
            f"{count} of {out.size} elements are wrong; "
            f"{first} is {out[first]}, not {reference[first]}"
        )
    relative = float(np.linalg.norm(error) / (np.linalg.norm(exact) or 1))
    assert relative <= tolerance
    return relative


def assert_gemm_right(
    path: Path | str, m: int, n: int, k: int, dtype: str = "float16", **options: Any
) -> float:
    """Runs a `gemm(M, N, K, dtype)` entry on random inputs, and compares it with NumPy.

    `options` are those of `run`. Returns the relative error.
    """
    a, b = random_array((m, k), dtype, seed=1), random_array((n, k), dtype, seed=2)
    defines = {"M": m, "N": n, "K": k, "dtype": dtype, **options.pop("defines", {})}
    for extent in options.get("dynamic", ()):
        del defines[extent.partition("%")[0]]
    d = run(path, {"A": a, "B": b}, ["D"], defines=defines, **options)["D"]
    return assert_right(d, a @ b.T, GEMM_TOLERANCE[dtype])
