"""The manual's `cmake` block builds, against an installed copy."""

import re
import shutil
import subprocess

import pytest

import support

PROJECT = """\
cmake_minimum_required(VERSION 3.21)
project(user C)
add_executable(app main.c)
{block}
target_compile_definitions(app PRIVATE CUBIN="${{gemm_FILE}}")
"""
PROGRAM = """\
#include <stdio.h>
#include <tirx/tirxrt.h>

int main(void) {
  tirx_kernel *kernel;
  if (tirx_load_file(CUBIN, &kernel))
    return 1;
  printf("%s %s", tirx_arch(kernel), tirx_parameters(kernel, NULL)->dtype);
  tirx_free(kernel);
}
"""


@pytest.mark.slow
def test_the_block_builds_a_kernel(prefix, tmp_path):
    page = (support.ROOT / "docs/embedding.md").read_text()
    (block,) = re.findall(r"```cmake\n(.*?)```", page, re.S)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT.format(block=block))
    (tmp_path / "main.c").write_text(PROGRAM)
    shutil.copy(support.SAMPLES / "gemm/auto.tirx", tmp_path / "gemm.tirx")
    configure = ["cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"]
    for command in (configure, ["cmake", "--build", "build"]):
        subprocess.run(command, cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "build/app"], text=True) == "sm_90a bfloat16"
