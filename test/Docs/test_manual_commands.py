"""The manual's `sh` and `c` blocks run, without a GPU.

A shell block runs in a folder that has the samples, and the arrays that the manual names. A block
that needs a GPU gets the fake driver. Lines that build or install the project are left to
test/Packaging, and only the names of their commands are checked.
"""

import os
import re
import shutil
import subprocess
import textwrap

import numpy as np
import pytest

import support
from test_manual import PAGES, blocks

BUILDS_OR_TESTS = re.compile(r"^(\w+=\S+ )*(tools/dev|pip|python test/)")
LIBRARIES = [support.FAKE_DRIVER, support.BUILD / "lib"]
WITH_DRIVER = {"LD_LIBRARY_PATH": os.pathsep.join(map(str, LIBRARIES))}


def blocks_of(wanted):
    return [(at, body) for page in PAGES for at, kind, body in blocks(page) if kind == wanted]


def scripts():
    for place, body in blocks_of("sh"):
        lines = [line for line in body.splitlines() if not BUILDS_OR_TESTS.match(line)]
        is_long = re.search(r"^(tirxc (run|check|estimate|tune)|cc) ", body, re.M)
        if lines:
            yield pytest.param("\n".join(lines), id=place, marks=[pytest.mark.slow] * bool(is_long))


@pytest.mark.parametrize("script", list(scripts()))
def test_script(script, tmp_path):
    shutil.copytree(support.SAMPLES, tmp_path / "samples")
    for name, rows in {"a.npy": 8, "b.npy": 256}.items():
        np.save(tmp_path / name, np.ones((rows, 128), "float16"))
    programs = [support.TIRXC.parent, support.BUILD / "bin", *os.get_exec_path()]
    environment = os.environ | {
        "CUDA_VISIBLE_DEVICES": "",
        "PATH": os.pathsep.join(map(str, programs)),
        "CPATH": str(support.cuda_include()),
        "LIBRARY_PATH": str(support.FAKE_DRIVER),
    }
    if re.search(r"tirxc (tune|bench) ", script):
        environment |= WITH_DRIVER
    command = ["bash", "-euc", script]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "warning: " not in result.stderr
    for output in re.findall(r"(?:-o |--out \w+=|--trace |--tuning )([\w.]+)", script):
        assert [path for path in tmp_path.rglob(output) if path.stat().st_size]


def test_tools_dev_has_the_commands():
    usage = subprocess.check_output([support.ROOT / "tools/dev", "help"], text=True)
    named = set(re.findall(r"tools/dev ([a-z][\w-]*)", "".join(p.read_text() for p in PAGES)))
    assert "test" in named
    assert named <= set(re.findall(r"^  (\S+)", usage, re.M))


AROUND_C = """
#include <dlpack/dlpack.h>
#include <stdio.h>
#include "gemm.h"
%(includes)s
enum { m = 256, n = 128, k = 64 };
int main(void) {
  int64_t shapes[3][2] = {{m, k}, {n, k}, {m, n}};
  DLTensor tensors[3];
  for (int i = 0; i < 3; ++i) {
    void *address = (void *)(((uintptr_t)i + 1) << 28);
    DLTensor tensor = {address, {kDLCUDA, 0}, 2, {kDLFloat, 16, 1}, shapes[i], NULL, 0};
    tensors[i] = tensor;
  }
  %(arguments)s;
  CUstream stream = NULL;
  CUcontext context;
  if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxPushCurrent(context))
    return 1;
%(statements)s
}
"""
TENSORS = "DLTensor a = tensors[0], b = tensors[1], d = tensors[2]"
POINTERS = "void *a = tensors[0].data, *b = tensors[1].data, *d = tensors[2].data"


@pytest.mark.parametrize("body", [pytest.param(body, id=at) for at, body in blocks_of("c")])
def test_c_launches(body, tmp_path):
    """The block launches a GEMM on `a`, `b` and `d`, from gemm.h or gemm.cubin."""
    options = support.flags({"tile": (128, 128)}, arch="sm_90a", dynamic=["M", "N%8", "K%8"])
    support.tirxc(support.SAMPLES / "gemm/auto.tirx", *options, "-o", "gemm.cubin", cwd=tmp_path)
    support.tirxc("gemm.cubin", "--prefix", "gemm", "-o", "gemm.h", cwd=tmp_path)
    includes, _, statements = body.rpartition(">\n\n")
    parts = {
        "includes": includes and includes + ">",
        "arguments": TENSORS if "DLTensor" in body else POINTERS,
        "statements": textwrap.indent(statements, "  "),
    }
    (tmp_path / "main.c").write_text(AROUND_C % parts)
    headers = [f"-I{support.ROOT}/include", "-isystem", support.cuda_include()]
    libraries = [*(f"-L{path}" for path in LIBRARIES), "-lcuda", "-ltirxrt"]
    command = ["cc", "-std=c99", "-Wall", "-Werror", "main.c", *headers, *libraries]
    subprocess.run(command, cwd=tmp_path, check=True)
    environment = os.environ | WITH_DRIVER | {"FAKE_DRIVER_PRINTS": "1"}
    printed = subprocess.check_output(["./a.out"], cwd=tmp_path, env=environment, text=True)
    assert re.fullmatch(r"gpu 0 stream 0 grid .*\n\d+ leaked\n", printed)
