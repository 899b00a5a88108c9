"""Output files: whole or untouched, the same from any folder, and with nothing left beside them."""

import os
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import support

SCALE = [Path(__file__).parent / "Inputs/scale.tirx", "--entry=scale"]
STEP_4 = ["04_tma.tirx", "-DM=256", "-DN=256", "-DK=128"]
CALLS_CUDA = """from tirx import T
CODE = "__device__ int f() { return 1; }"
@T.prim_func
def kernel(Y: T.Buffer((1,), "int32")):
    T.device_entry()
    T.thread_id([1])
    Y[0] = T.cuda.func_call("f", source_code=CODE, return_type="int32")
"""


@pytest.fixture
def folder(tmp_path):
    """Holds an older output and serves for temporary files. It must be left as it was."""
    path = tmp_path / "work"
    path.mkdir()
    (path / "old.cubin").write_text("old")
    yield path
    assert {file.name: file.read_text() for file in path.iterdir()} == {"old.cubin": "old"}


def within(folder, **environment):
    return {"cwd": folder, "env": os.environ | {"TMPDIR": str(folder)} | environment}


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def interrupt(arguments, when, number, **keywords):
    # A background job ignores SIGINT, and would pass that on.
    keywords["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([support.TIRXC, *arguments], start_new_session=True, **keywords) as tool:
        while not when():
            assert tool.poll() is None
            time.sleep(0.01)
        os.killpg(tool.pid, number)
        assert tool.wait(timeout=30) == -number


def test_failed_compile(folder):
    support.tirxc(*SCALE, "-Dthreads=7", "-o", "old.cubin", status=1, **within(folder))


def test_missing_ptxas(folder):
    keywords = within(folder, TIRX_PTXAS="/absent/ptxas")
    result = support.tirxc(*SCALE, "-o", "old.cubin", status=3, **keywords)
    assert "/absent/ptxas" in result.stderr
    assert "pip install nvidia-cuda-nvcc" in result.stderr
    assert ".entry" in support.tirxc(*SCALE, "--emit=ptx", **keywords).stdout


def test_old_ptxas(folder, tmp_path):
    complaint = "ptxas fatal   : Value 'sm_100a' is not defined for option 'gpu-name'"
    keywords = within(
        folder, TIRX_PTXAS=script(tmp_path / "ptxas", f'echo "{complaint}" >&2; exit 1')
    )
    assert "is too old" in support.tirxc(*SCALE, "-o", "old.cubin", status=3, **keywords).stderr


@pytest.mark.skipif(support.gpu_arch() is not None, reason="needs a machine without a GPU")
@pytest.mark.parametrize(
    "command", [["run", "--device=gpu"], ["bench"], ["tune", "--try=threads=64"]]
)
def test_missing_driver(folder, command):
    result = support.tirxc(*command, *SCALE, "--in=factor=1", status=3, **within(folder))
    assert "the CUDA driver is not installed" in result.stderr or "cuInit failed" in result.stderr


def test_full_device():
    result = support.tirxc(*SCALE, "--emit=ptx", "-o", "/dev/full", status=1)
    assert "cannot write `/dev/full`: No space left on device" in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        [*SCALE, "--emit=ptx", "-o", "old.cubin"],
        ["run", *SCALE, "--device=sim", "--in=factor=1", "--out=Y=old.cubin"],
    ],
    ids=["compile", "run"],
)
def test_no_room_for_the_file(folder, command):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    result = support.tirxc(*command, status=1, preexec_fn=limit, **within(folder))
    assert "cannot write `old.cubin`: File too large" in result.stderr


def test_one_unwritable_output_keeps_the_other(folder):
    options = ["-o", "old.cubin", "--depfile", "absent/old.d"]
    result = support.tirxc(*SCALE, *options, status=1, **within(folder))
    assert "cannot write `absent/old.d`: No such file or directory" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_while_assembling(folder, tmp_path, number):
    ptxas = script(tmp_path / "ptxas", 'touch "$0.started"; exec sleep 60')
    started = Path(ptxas + ".started").exists
    interrupt([*SCALE, "-o", "old.cubin"], started, number, **within(folder, TIRX_PTXAS=ptxas))


def test_interrupt_while_writing(folder, tmp_path):
    # Nothing reads the pipe, so the tool stays between its two outputs.
    os.mkfifo(pipe := tmp_path / "pipe")

    def is_waiting():
        began = len(list(folder.iterdir())) == 2
        time.sleep(0.2 * began)
        return began

    arguments = [*SCALE, "-o", "old.cubin", "--depfile", pipe]
    interrupt(arguments, is_waiting, signal.SIGTERM, **within(folder))


def test_interrupt_while_simulating(folder):
    endless = [support.ROOT / "test/Sim/Inputs/faults.tirx", "--entry=endless", "--in=A=0"]
    arguments = ["run", *endless, "--device=sim", "--out=A=old.cubin"]
    soon = time.monotonic() + 0.5
    interrupt(arguments, lambda: time.monotonic() > soon, signal.SIGINT, **within(folder))


def test_no_name_reaches_the_arguments_of_a_tool(tmp_path):
    (tmp_path / "-o x; $(y).tirx").write_text(CALLS_CUDA)
    clang = os.environ.get("TIRX_CLANG") or shutil.which("clang-22") or "clang"
    spies = {
        variable: script(tmp_path / variable, f'echo "$@" > "$0.arguments"; exec "{tool}" "$@"')
        for variable, tool in {
            "TIRX_PTXAS": support.cuda_tool("ptxas"),
            "TIRX_CLANG": clang,
        }.items()
    }
    support.tirxc("./-o x; $(y).tirx", "-o", "./--help `z`.cubin", **within(tmp_path, **spies))
    assert (tmp_path / "--help `z`.cubin").read_bytes().startswith(b"\x7fELF")
    for spy in spies.values():
        arguments = Path(spy + ".arguments").read_text()
        assert re.fullmatch(r"[-\w=+ ]+ /proc/self/fd/\d+( -)? -o /proc/self/fd/\d+\n", arguments)


def test_an_import_is_never_overwritten(tmp_path):
    shutil.copytree(support.SAMPLES / "gemm/blackwell", tmp_path, dirs_exist_ok=True)
    result = support.tirxc(*STEP_4, "--emit=ptx", "-o", "gemm_parts.tirx", cwd=tmp_path, status=2)
    assert "is an input, and would be overwritten" in result.stderr


@pytest.mark.parametrize("output", ["k.ptx", "k.cubin", "k.h"])
def test_the_folder_makes_no_difference(tmp_path, output):
    first, second = tmp_path / "a", tmp_path / 'größer $(x) "b"' / "c"
    for path in (first, second):
        shutil.copytree(support.SAMPLES / "gemm/blackwell", path)
    support.tirxc(*STEP_4, "-o", output, cwd=first)
    support.tirxc(second / STEP_4[0], *STEP_4[1:], "-o", output, cwd=tmp_path)
    assert (first / output).read_bytes() == (tmp_path / output).read_bytes()


def test_ptx_assembles_to_the_same_cubin(tmp_path):
    for output in ("k.ptx", "direct.cubin"):
        support.tirxc(*SCALE, "-o", output, cwd=tmp_path)
    support.tirxc("k.ptx", cwd=tmp_path)
    assert (tmp_path / "k.cubin").read_bytes() == (tmp_path / "direct.cubin").read_bytes()


def test_a_damaged_cubin_is_refused(tmp_path):
    support.tirxc(*SCALE, "-o", cubin := tmp_path / "k.cubin")
    whole = cubin.read_bytes()
    for damaged in (whole[:1000], whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:]):
        cubin.write_bytes(damaged)
        assert "the cubin is damaged" in support.tirxc(cubin, "--emit=manifest", status=1).stderr


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize("name", ["a b#c$d:e%f", "a;b;c", "a|b", "a!=b", r"a\ b\#c\;d\e"])
def test_make_reads_the_depfile(tmp_path, name):
    sources = tmp_path / name
    shutil.copytree(support.SAMPLES / "gemm/blackwell", sources)
    options = [*STEP_4[1:], "-o", "k.ptx", "--depfile", "k.d"]
    support.tirxc(sources / STEP_4[0], *options, cwd=tmp_path)
    (tmp_path / "Makefile").write_text("include k.d\nk.ptx:\n\ttrue\n")
    assert subprocess.call(["make", "-q", "k.ptx"], cwd=tmp_path) == 0
    os.utime(sources / "gemm_parts.tirx", (time.time() + 5,) * 2)
    assert subprocess.call(["make", "-q", "k.ptx"], cwd=tmp_path) == 1
