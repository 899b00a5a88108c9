"""The Python package without a GPU: NumPy arrays, `check` and the cache."""

import os
import shutil
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import support
import tirxc
from tirxc import _runtime, _tool

SCALE = support.ROOT / "test/CommandLine/Inputs/scale.tirx"
FILL = """\
from tvm.script import tirx as T
from constants import VALUE

@T.prim_func
def fill(Y: T.Buffer((32,), "int32"), stride: T.int32):
    T.device_entry()
    cta = T.cta_id([2])
    thread = T.thread_id([16])
    Y[cta * stride + thread] = VALUE + cta
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TIRX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TIRXC", str(support.TIRXC))
    return tmp_path / "cache"


@pytest.fixture
def fill(tmp_path):
    folder = tmp_path / r"a b#c$d:e;f|g=h\ i\;j"
    (folder / "modules").mkdir(parents=True)
    (folder / "modules/constants.tirx").write_text("VALUE = 5\n")
    (folder / "fill.tirx").write_text(FILL)
    return folder / "fill.tirx"


def compile_fill(path):
    return tirxc.compile(path, include=[path.parent / "modules"])


def filled_by(path):
    y = np.zeros(32, np.int32)
    compile_fill(path)(y, 16)
    return y[0]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_arrays_run_in_the_simulator(dtype):
    kernel = tirxc.compile(SCALE, "scale", dynamic=["rows"], columns=40, dtype=dtype)
    assert kernel.parameters[1] == tirxc.Parameter("Y", np.dtype(dtype).name, (None, 40), True)
    for rows in (1, 7):
        x = np.random.default_rng(rows).standard_normal((40, rows)).astype(dtype).T
        y = np.full_like(x, np.nan)
        kernel(x, y, 4)
        np.testing.assert_array_equal(y, x * 4)


def test_load(tmp_path):
    for name in ("k.ptx", "k.cubin"):
        support.tirxc(SCALE, "--entry=scale", "-o", tmp_path / name)
    x, y = np.ones((2, 3, 5), np.float32)
    tirxc.load(tmp_path / "k.ptx")(x, y, 3)
    assert (y == 3).all()
    with pytest.raises(tirxc.ArgumentError, match="a cubin cannot be simulated"):
        tirxc.load(tmp_path / "k.cubin")(x, y, 3)
    with pytest.raises(tirxc.Error, match="neither a cubin nor PTX"):
        tirxc.load(SCALE)
    assert tirxc.compile(SCALE, "scale", "sm_100a").image == (tmp_path / "k.cubin").read_bytes()


def test_wrong_arguments():
    kernel = tirxc.compile(SCALE, "scale")
    x, y = np.ones((2, 3, 5), np.float32)
    for arguments, message in [
        ((x, y), r"takes 3 arguments \(X, Y, factor\), but 2 were passed"),
        ((x.astype(np.float64), y, 2), "`X` has dtype float64, but the kernel takes float32"),
        ((x.T, y, 2), r"`X` has shape \[5, 3\], but the kernel takes \[3, 5\]"),
        ((x.tolist(), y, 2), "`X` must be a NumPy array, not list"),
        ((x, y, "2"), "`factor` is a scalar of type float32, not str"),
        ((y, y, 2), "`X` and `Y` overlap"),
        ((x, np.broadcast_to(y, y.shape), 2), "`Y` is written, but the array is read-only"),
    ]:
        with pytest.raises(tirxc.ArgumentError, match=message):
            kernel(*arguments)
    assert (y == 1).all()


@pytest.mark.parametrize("launch", [tirxc.Kernel.__call__, tirxc.check])
def test_a_refused_launch_blames_the_arguments(launch, fill):
    kernel = tirxc.compile(SCALE, "scale", dynamic=["rows%2"])
    for x_rows, y_rows, message in [
        (4, 2, r"^the argument has shape \[2, 5\], but `Y` has \[4, 5\] \(rows = 4\)$"),
        (3, 3, "`rows` is 3, but the kernel was compiled for multiples of 2"),
    ]:
        x, y = (np.ones((rows, 5), np.float32) for rows in (x_rows, y_rows))
        with pytest.raises(tirxc.ArgumentError, match=message):
            launch(kernel, x, y, 2)
    with pytest.raises(tirxc.ArgumentError, match=r"`stride`.* does not fit in int32"):
        launch(compile_fill(fill), np.zeros(32, np.int32), 1 << 40)


def test_a_missing_library_comes_with_its_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(_tool, "library", lambda: str(tmp_path / "libtirxrt.so.1"))
    with pytest.raises(tirxc.MissingError, match="`tools/dev build` puts it there"):
        _runtime._library.__wrapped__()


def test_compile_error():
    with pytest.raises(tirxc.CompileError, match=r"scale.tirx:\d+:\d+: error: .*whole warps"):
        tirxc.compile(SCALE, "scale", threads=7)


def test_check_and_faults(fill):
    kernel = compile_fill(fill)
    assert tirxc.check(kernel, None, 16) == []
    (finding,) = tirxc.check(kernel, None, 8, schedules=1)
    assert (finding.kind, finding.line) == ("race", 9)
    assert finding.file.endswith("fill.tirx")
    with pytest.raises(tirxc.KernelError, match=r"fill.tirx:9"):
        kernel(np.zeros(32, np.int32), 17)


def test_cache_follows_the_content(fill, monkeypatch):
    assert filled_by(fill) == 5
    with monkeypatch.context() as patch:
        patch.setattr(_tool, "run", lambda *_: pytest.fail("compiled again"))
        compile_fill(fill)
    (fill.parent / "modules/constants.tirx").write_text("VALUE = 6\n")
    assert filled_by(fill) == 6
    (fill.parent / "constants.tirx").write_text("VALUE = 7\n")
    assert filled_by(fill) == 7


def test_damaged_cache(fill, cache):
    filled_by(fill)
    (entry,) = cache.glob("*/*")
    entry.write_bytes(entry.read_bytes()[:-100])
    assert filled_by(fill) == 5
    shutil.rmtree(cache)
    cache.touch()
    with pytest.warns(UserWarning, match="cannot cache"):
        assert filled_by(fill) == 5


def test_processes_share_the_cache(cache):
    code = "import sys, tirxc; print(tirxc.compile(sys.argv[1], 'scale').image.hex())"
    environment = os.environ | {"PYTHONPATH": str(support.ROOT / "tools/python")}
    command = [sys.executable, "-W", "error", "-c", code, SCALE]
    workers = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(4)]
    assert len({worker.communicate()[0] for worker in workers}) == 1
    assert [worker.returncode for worker in workers] == [0] * 4
    assert len(list(cache.glob("*/*"))) == 2
