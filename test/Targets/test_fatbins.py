"""One file for several targets: every way of launching picks the image that the GPU runs."""

import json
import os
import struct
import subprocess

import numpy as np
import pytest

import support
import tirxc

#: The size of its block tells the targets apart.
KERNEL = """\
from tirx import T

THREADS = {"sm_80": 32, "sm_86": 64, "sm_90a": 96, "sm_100a": 128}

def fill(extra=None):
    @T.prim_func
    def kernel(Y: T.Buffer((128 + (T.arch == extra),), "int32")):
        T.device_entry()
        thread = T.thread_id([THREADS[T.arch]])
        Y[thread] = THREADS[T.arch]
    return kernel
"""
PROGRAM = """\
#include "fill.h"
#include <stdio.h>
#include <tirx/tirxrt.h>

int main(void) {
  CUcontext context;
  CUdeviceptr y;
  int first[2] = {0, 0};
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxPushCurrent(context);
  cuMemAlloc(&y, 1024);

  fill_kernel kernel;
  fill_result result = fill_load(&kernel);
  if (result.code || (result = fill_launch(&kernel, (void *)y, NULL)).code)
    puts(result.message);
  tirx_kernel *loaded;
  tirx_arg arg = tirx_pointer(y + 512);
  if (tirx_load_file("fill.fatbin", &loaded) || tirx_launch(loaded, &arg, 1, NULL))
    puts(tirx_last_error());
  cuMemcpyDtoH(&first[0], y, 4);
  cuMemcpyDtoH(&first[1], y + 512, 4);
  printf("wrote %d %d\\n", first[0], first[1]);
  fill_unload(&kernel);
  tirx_free(loaded);
  return 0;
}
"""
LIBRARIES = [support.FAKE_DRIVER, support.TIRXC.parent.parent / "lib"]
ARCHS = "sm_80,sm_100a,sm_86,sm_90a"


def build(folder, archs):
    (folder / "fill.tirx").write_text(KERNEL)
    (folder / "main.c").write_text(PROGRAM)
    support.tirxc("fill.tirx", "--arch", archs, cwd=folder)
    support.tirxc("fill.tirx", "--arch", archs, "-o", "fill.h", cwd=folder)
    options = ["-std=c99", "-Wall", "-Wextra", "-Werror", f"-I{support.ROOT}/include"]
    options += ["-isystem", support.cuda_include(), *(f"-L{path}" for path in LIBRARIES)]
    command = ["cc", *options, "main.c", "-l:libcuda.so.1", "-ltirxrt", "-o", "main"]
    subprocess.run(command, cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build(tmp_path_factory.mktemp("fatbin"), ARCHS)


def fake_gpu(capability):
    return os.environ | {
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, LIBRARIES)),
        "FAKE_DRIVER_PRINTS": "1",
        "FAKE_DRIVER_ARCH": str(capability),
    }


@pytest.mark.parametrize(
    ("capability", "threads"), [(80, 32), (86, 64), (89, 64), (90, 96), (100, 128), (120, 64)]
)
def test_each_gpu_gets_its_image(folder, capability, threads):
    options = {"cwd": folder, "env": fake_gpu(capability)}
    from_c = subprocess.check_output(["./main"], text=True, **options)
    from_run = support.tirxc("run", "fill.fatbin", **options).stdout
    assert (from_c + from_run).count(f" block {threads},1,1 ") == 3


def test_a_gpu_that_runs_none(folder):
    output = subprocess.check_output(["./main"], cwd=folder, env=fake_gpu(75), text=True)
    assert "this GPU runs none of sm_100a, sm_90a, sm_86, sm_80" in output
    assert "compiled for sm_100a, sm_90a, sm_86, sm_80, which GPU 0 (" in output
    assert " block " not in output


@pytest.mark.gpu("sm_90a")
@pytest.mark.parametrize(("archs", "threads"), [("sm_80,sm_90a,sm_100a", 96), ("sm_80,sm_86", 64)])
def test_a_c_program_on_the_gpu(tmp_path, archs, threads):
    path = os.pathsep.join([str(LIBRARIES[1]), os.environ.get("LD_LIBRARY_PATH", "")])
    environment = os.environ | {"LD_LIBRARY_PATH": path}
    output = subprocess.check_output(["./main"], cwd=build(tmp_path, archs), env=environment)
    assert output.decode() == f"wrote {threads} {threads}\n"


def test_the_simulator_takes_its_ptx(folder):
    y = support.run(folder / "fill.fatbin", {"Y": 0}, ["Y"])["Y"]
    np.testing.assert_array_equal(y, [64] * 64 + [0] * 64)


def test_cuobjdump_lists_it(folder):
    def listing(option):
        command = [support.cuda_tool("cuobjdump"), option, folder / "fill.fatbin"]
        return subprocess.check_output(command, text=True)

    assert all(f".{arch}.cubin" in listing("-lelf") for arch in ARCHS.split(","))
    assert ".sm_86.ptx" in listing("-lptx")


def test_a_manifest_and_a_header_from_it(folder):
    fatbin = folder / "fill.fatbin"
    manifest = support.tirxc(fatbin, "--emit=manifest", "--arch=sm_86").stdout
    assert json.loads(manifest)["arch"] == "sm_86"
    assert support.tirxc(fatbin, "--emit=header").stdout == (folder / "fill.h").read_text()


def test_python_loads_it(folder):
    kernel = tirxc.load(folder / "fill.fatbin")
    assert [parameter.name for parameter in kernel.parameters] == ["Y"]
    with pytest.raises(tirxc.Error, match="cannot be simulated"):
        kernel(np.zeros(128, "int32"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fill.tirx", "--arch=sm_80,sm_91"], "sm_91 not in"),
        (["fill.tirx", "--arch=sm_80,sm_86", "-o", "k.cubin"], "only to write a fatbin"),
        (["check", "fill.tirx", "--arch=sm_80,sm_86"], "only to write a fatbin"),
        (["fill.tirx", "--arch=sm_80,sm_86", "-Dextra=sm_80", "-o", "k.fatbin"], "other arguments"),
        (["run", "fill.fatbin", "--arch=sm_89"], "was compiled for sm_100a, sm_90a, sm_86, sm_80"),
    ],
)
def test_refusals(folder, arguments, message):
    result = support.tirxc(*arguments, cwd=folder, status=None)
    assert result.returncode in (1, 2)
    assert message in result.stderr


def test_damage_is_found(folder, tmp_path):
    whole = (folder / "fill.fatbin").read_bytes()
    too_long = whole[:24] + struct.pack("<Q", 2**64 - 8) + whole[32:]
    flipped = whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]
    for damaged in (whole[:4], whole[:16], whole[:50], whole[:-1], too_long, flipped):
        (tmp_path / "k.fatbin").write_bytes(damaged)
        result = support.tirxc(tmp_path / "k.fatbin", "--emit=manifest", status=1)
        assert "is damaged" in result.stderr
