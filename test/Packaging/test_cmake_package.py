"""find_package(tirx), as another project uses it."""

import os
import shutil
import subprocess
import time

import pytest

import support

PROJECT = """\
cmake_minimum_required(VERSION 3.21)
project(user C)
find_package(tirx 0.1 REQUIRED)
tirx_add_kernel(fill fill.tirx ARCH sm_80 sm_90a DEFINE dtype=int16 DYNAMIC n%32
                INCLUDE "my modules")
tirx_add_kernel(embedded fill.tirx EMIT header ENTRY fill DEFINE dtype=int8 n=32
                INCLUDE "my modules")
foreach(runtime runtime runtime_static)
  add_executable(with_${runtime} main.c)
  target_compile_definitions(with_${runtime} PRIVATE CUBIN="${fill_FILE}")
  target_include_directories(with_${runtime} SYSTEM PRIVATE ${CUDA_INCLUDE})
  target_link_libraries(with_${runtime} fill embedded tirx::${runtime})
endforeach()
"""
KERNEL = """\
from tvm.script import tirx as T
from sizes import WIDTH

def fill(n, dtype):
    @T.prim_func
    def kernel(Y: T.Buffer((n, WIDTH), dtype)):
        T.device_entry()
        row = T.cta_id([n])
        column = T.thread_id([WIDTH])
        Y[row, column] = 1
    return kernel
"""
PROGRAM = """\
#include "embedded.h"
#include <stdio.h>
#include <tirx/tirxrt.h>

static void describe(tirx_kernel *kernel) {
  const tirx_parameter *y = tirx_parameters(kernel, NULL);
  printf("%s %s[%d, %d];", tirx_arch(kernel), y->dtype, (int)y->shape[0], (int)y->shape[1]);
}

int main(void) {
  tirx_kernel *file, *header;
  if (tirx_load_file(CUBIN, &file) ||
      tirx_load(embedded_image, sizeof embedded_image, NULL, &header))
    return 1;
  describe(file);
  describe(header);
  tirx_free(file);
  tirx_free(header);
}
"""


@pytest.mark.parametrize(
    ("generator", "tool"),
    [("Ninja", "ninja"), pytest.param("Unix Makefiles", "make", marks=pytest.mark.slow)],
)
def test_a_changed_import_rebuilds(prefix, tmp_path, generator, tool):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    for name, text in {"CMakeLists.txt": PROJECT, "fill.tirx": KERNEL, "main.c": PROGRAM}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "my modules").mkdir()
    (sizes := tmp_path / "my modules/sizes.tirx").write_text("WIDTH = 32")

    def output_of(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    def assert_built_for(width):
        assert "Compiling the kernel" in output_of("cmake", "--build", "build")
        for program in ("build/with_runtime", "build/with_runtime_static"):
            described = f"sm_90a, sm_80 int16[-1, {width}];sm_100a int8[32, {width}];"
            assert output_of(program) == described

    places = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCUDA_INCLUDE={support.cuda_include()}"]
    if support.is_sanitized():
        runtime = output_of("clang-22", "-print-runtime-dir").strip()
        sanitizers = f"-fsanitize=address,undefined -shared-libasan -Wl,-rpath,{runtime}"
        places += ["-DCMAKE_C_COMPILER=clang-22", f"-DCMAKE_EXE_LINKER_FLAGS={sanitizers}"]
    output_of("cmake", "-B", "build", "-G", generator, *places)
    assert_built_for(32)
    assert "Compiling the kernel" not in output_of("cmake", "--build", "build")
    sizes.write_text("WIDTH = 64")
    os.utime(sizes, (time.time() + 2,) * 2)
    assert_built_for(64)


def test_the_library_exports_only_its_api(prefix):
    command = ["nm", "--dynamic", "--defined-only", "-j", prefix / "lib/libtirxrt.so"]
    listing = subprocess.check_output(command, text=True)
    assert {name.partition("_")[0] for name in listing.split()} == {"tirx"}
