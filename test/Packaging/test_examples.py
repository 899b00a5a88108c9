"""The programs under samples/embed, built against an installed copy."""

import os
import shutil
import subprocess
import sys

import pytest

import support

ARCH = support.gpu_arch() or "sm_100a"
NEEDS_TOOLKIT = pytest.mark.skipif(
    not (shutil.which("nvcc") or os.path.exists("/usr/local/cuda/bin/nvcc")),
    reason="needs a CUDA toolkit",
)
BUILDERS = ["c", pytest.param("cmake", marks=NEEDS_TOOLKIT)]


def build(example, prefix, folder):
    source = prefix / "share/tirx/samples/embed" / example
    if example == "c":
        sizes = support.flags({"dtype": "bfloat16"}, arch=ARCH, dynamic=["M", "N%8", "K%8"])
        kernel = source / "../../gemm/auto.tirx"
        includes = ["-I.", "-isystem", support.cuda_include()]
        stubs = support.cuda_include().parent / "lib64/stubs"
        driver = [f"-L{stubs}", f"-L{support.FAKE_DRIVER}", "-lcuda"]
        compile_c = ["cc", "-std=c99", "-O1", "-Wall", "-Wextra", "-Werror", "-pedantic"]
        commands = [
            [prefix / "bin/tirxc", kernel, *sizes, "--prefix", "gemm", "-o", "gemm.h"],
            [*compile_c, *includes, source / "main.c", *driver, "-o", "multiply"],
        ]
    else:
        commands = [
            ["cmake", source, f"-DCMAKE_PREFIX_PATH={prefix}", f"-DARCH={ARCH}"],
            ["cmake", "--build", "."],
        ]
    for command in commands:
        subprocess.run(command, cwd=folder, check=True)
    return folder / "multiply"


@pytest.mark.slow
@pytest.mark.parametrize("example", BUILDERS)
def test_builds(example, prefix, tmp_path):
    assert build(example, prefix, tmp_path).exists()


@pytest.mark.gpu
@pytest.mark.parametrize("example", BUILDERS)
def test_right(example, prefix, tmp_path):
    output = subprocess.check_output([build(example, prefix, tmp_path)], text=True)
    assert output.startswith("0 of 156000 elements are wrong\n")


@pytest.mark.gpu
def test_pytorch_operator(prefix, tmp_path):
    pytest.importorskip("torch")
    environment = support.python_environment() | {
        "TIRXC": str(prefix / "bin/tirxc"),
        "TIRX_CACHE": str(tmp_path),
    }
    script = prefix / "share/tirx/samples/embed/pytorch/custom_op.py"
    output = subprocess.check_output([sys.executable, script], env=environment, text=True)
    assert output == "the result and both gradients are right\n"
