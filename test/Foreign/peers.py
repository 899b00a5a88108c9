"""Installs the other compilers and remembers what they built, in a cache that checkouts share."""

import fcntl
import functools
import hashlib
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("TIRX_CACHE", Path.home() / ".cache" / "tirx")) / "foreign"

#: Each peer's packages. They are installed without their dependencies, so these are all of them.
PACKAGES = {
    "triton": ["triton==3.6.0"],
    "cutlass": ["nvidia-cutlass==4.2.0.0"],
    "tvm": [
        "apache-tvm==0.26.0",
        "apache-tvm-ffi==0.1.16",
        "ml_dtypes==0.7.0",
        "numpy==2.4.6",
        "typing_extensions==4.16.0",
    ],
    "tvm_tirx": [
        "apache-tvm-tirx==0.1.0a4",
        "apache-tvm-ffi==0.1.16",
        "apache-tvm-ffi-orcjit==0.1.3",
        "ml_dtypes==0.7.0",
        "numpy==2.4.6",
        "packaging==26.4",
        "typing_extensions==4.16.0",
    ],
    "ptxas-12.8": ["nvidia-cuda-nvcc-cu12==12.8.93"],
    "ptxas-12.9": ["nvidia-cuda-nvcc-cu12==12.9.86"],
    "nvcc": [
        "nvidia-cuda-nvcc==13.0.88",
        "nvidia-cuda-crt==13.0.88",
        "nvidia-nvvm==13.0.88",
        "nvidia-cuda-runtime==13.0.96",
        "nvidia-cuda-cccl==13.0.85",
    ],
}


def _call(command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if result.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def _cached(kind, inputs, fill):
    """Returns a directory that `fill` has filled, now or earlier, for these inputs."""
    digest = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:16]
    directory = CACHE / f"{kind}-{digest}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with directory.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not directory.exists():
            unfinished = directory.with_suffix(".unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            fill(unfinished)
            unfinished.rename(directory)
    return directory


class InstallError(RuntimeError):
    """pip cannot fetch a peer, as on a machine without a network."""


def install(peer):
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target"]

    def fill(directory):
        try:
            _call([*pip, directory, *PACKAGES[peer]])
        except RuntimeError as error:
            raise InstallError(error) from None

    return _cached(peer, [PACKAGES[peer], sys.implementation.cache_tag], fill)


def _is_installed(requirement):
    """Whether this Python has exactly that release."""
    name, _, version = requirement.partition("==")
    try:
        return importlib.metadata.version(name).partition("+")[0] == version
    except importlib.metadata.PackageNotFoundError:
        return False


def compile_in_python(peer, source, request):
    """Runs compile_with_PEER.py on a source file, where it can import the peer.

    The script takes the file and a request as JSON, and prints JSON.
    """
    script = HERE / f"compile_with_{peer}.py"

    def fill(directory):
        environment = {"TRITON_HOME": str(CACHE)}
        if not all(map(_is_installed, PACKAGES[peer])):
            environment["PYTHONPATH"] = str(install(peer))
        command = [sys.executable, script, source, json.dumps(request)]
        (directory / "reply.json").write_text(_call(command, env=os.environ | environment))

    neighbours = [path.read_text() for path in sorted(source.parent.glob("*" + source.suffix))]
    inputs = [PACKAGES[peer], script.read_text(), source.name, neighbours, request]
    return json.loads((_cached("reply", inputs, fill) / "reply.json").read_text())


@functools.cache
def _nvcc():
    found = shutil.which("nvcc")
    if found and "release 13.0," in _call([found, "--version"]):
        return found
    return install("nvcc") / "nvidia" / "cu13" / "bin" / "nvcc"


def cutlass_flag():
    return f"-I{install('cutlass')}/cutlass_library/source/include"


_NVCC_FLAGS = ["-std=c++17", "--expt-relaxed-constexpr", "-DNDEBUG", "-lineinfo"]


def compile_cuda(source, *flags):
    """Returns nvcc 13.0's PTX for sm_100a."""
    flags = [*_NVCC_FLAGS, "-arch=sm_100a", *flags]

    def fill(directory):
        (directory / "kernel.cu").write_text(source)
        _call([_nvcc(), "-ptx", *flags, "kernel.cu"], cwd=directory)

    return (_cached("ptx", [PACKAGES["nvcc"], source, flags], fill) / "kernel.ptx").read_text()


def compile_and_run_cuda(source, *flags):
    """Returns the PTX of a program that launches nothing, and what the program prints."""
    flags = [*_NVCC_FLAGS, "-gencode=arch=compute_100a,code=compute_100a", *flags]

    def fill(directory):
        (directory / "kernel.cu").write_text(source)
        with tempfile.TemporaryDirectory() as work:
            libraries = f"-L{Path(_nvcc()).parents[1]}/lib"
            keep = ["--keep", "--keep-dir", work, "-o", f"{work}/host"]
            _call([_nvcc(), *flags, *keep, libraries, "kernel.cu"], cwd=directory)
            shutil.copy(f"{work}/kernel.ptx", directory)
            (directory / "printed.txt").write_text(_call([f"{work}/host"]))

    directory = _cached("ptx", [PACKAGES["nvcc"], source, flags], fill)
    return (directory / "kernel.ptx").read_text(), (directory / "printed.txt").read_text()
