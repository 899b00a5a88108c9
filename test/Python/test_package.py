"""The Python package without a GPU: NumPy arrays, `check` and the cache."""

import enum
import math
import shutil
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import support
import tirxc
from tirxc import _native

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
ADD = """\
from tirx import T, Tx

def add(rows, pitch, dtype):
    Slice = T.Buffer((rows, 32), dtype, strides=(pitch, 1))

    @T.prim_func
    def kernel(A: Slice, B: Slice, C: Slice):
        row = T.cta_id([rows])
        column = T.thread_id([32])
        C[row, column] = A[row, column] + B[row, column]

    return kernel
"""
SHOW = "def show(value):\n    raise ValueError(f'<{value!r}>')\n"


@pytest.fixture
def fill(tmp_path):
    folder = tmp_path / r"a b#c$d:e;f|g=h\ i\;j"
    (folder / "modules").mkdir(parents=True)
    (folder / "modules/constants.tirx").write_text("VALUE = 5\n")
    (folder / "fill.tirx").write_text(FILL)
    return folder / "fill.tirx"


def ones(*shape):
    return np.ones(shape, np.float32)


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
        x = np.random.default_rng(rows).standard_normal((rows, 40)).astype(dtype)
        y = np.full_like(x, np.nan)
        kernel(x, y, 4)
        np.testing.assert_array_equal(y, x * 4)


def test_load(tmp_path):
    for name in ("k.ptx", "k.cubin"):
        support.tirxc(SCALE, "--entry=scale", "-o", tmp_path / name)
    x, y = ones(3, 5), ones(3, 5)
    tirxc.load(tmp_path / "k.ptx")(x, y, 3)
    assert (y == 3).all()
    with pytest.raises(tirxc.ArgumentError, match="a cubin cannot be simulated"):
        tirxc.load(tmp_path / "k.cubin")(x, y, 3)
    with pytest.raises(tirxc.Error, match="neither a cubin nor PTX"):
        tirxc.load(SCALE)
    assert tirxc.compile(SCALE, "scale", "sm_100a").image == (tmp_path / "k.cubin").read_bytes()


def test_wrong_arguments():
    kernel = tirxc.compile(SCALE, "scale")
    x, y = ones(3, 5), ones(3, 5)
    rows = ones(4, 5)
    for arguments, message in [
        ((x, y), r"takes 3 arguments \(X, Y, factor\), but 2 were passed"),
        ((x.astype(np.float64), y, 2), "`X` has dtype float64, but the kernel takes float32"),
        ((x.T, y, 2), r"`X` has shape \[5, 3\], but the kernel takes \[3, 5\]"),
        ((x.tolist(), y, 2), "`X` must be a NumPy array, not list"),
        ((x, y, "2"), "`factor` is a scalar of type float32, not str"),
        ((x.astype(">f4"), y, 2), "`X` has dtype >f4"),
        ((ones(5, 3).T, y, 2), r"`X` has strides \[1, 3\], but the kernel takes \[5, 1\]"),
        ((x, ones(5, 5)[::-2], 2), r"`Y` has strides \[-10, 1\]"),
        ((np.broadcast_to(x[0], (3, 5)), y, 2), r"`X` has strides \[0, 1\]"),
        ((ones(4, 5)[1:], y, 2), "`X` is not aligned to 16 bytes"),
        ((np.zeros((3, 5), "f4,i1")["f0"], y, 2), "the elements of `X` are not aligned"),
        ((rows[:3], rows.ravel()[4:19].reshape(3, 5), 2), "`X` and `Y` overlap"),
        ((x, y, 1e39), "`factor` is out of the range of float32"),
        ((x, np.broadcast_to(y, y.shape), 2), "`Y` is written, but the array is read-only"),
    ]:
        with pytest.raises(tirxc.ArgumentError, match=message):
            kernel(*arguments)
    assert (y == 1).all()


def test_in_place():
    x = ones(3, 5)
    tirxc.compile(SCALE, "scale")(x, x, 2)
    assert (x == 2).all()


@pytest.mark.parametrize(
    ("dtype", "held_as"), [("float32", np.float32), ("bfloat16", np.float32), ("float16", np.half)]
)
def test_slices_of_one_array(tmp_path, dtype, held_as):
    (tmp_path / "add.tirx").write_text(ADD)
    add = tirxc.compile(tmp_path / "add.tirx", dynamic=["rows", "pitch"], dtype=dtype)
    fused = np.random.default_rng(0).integers(0, 100, (5, 100)).astype(held_as)
    expected = fused.copy()
    expected[:, 64:96] = fused[:, :32] + fused[:, 32:64]
    add(fused[:, :32], fused[:, 32:64], fused[:, 64:96])
    np.testing.assert_array_equal(fused, expected)
    add(fused[:0, 1:33], fused[:0, :32], fused[:0, :32])
    with pytest.raises(tirxc.ArgumentError, match="`B` and `C` overlap"):
        add(fused[:, :32], fused[:, 32:64], fused[:, 56:88])
    repeated = np.lib.stride_tricks.as_strided(fused, (5, 32), (0, fused.itemsize))
    with pytest.raises(tirxc.ArgumentError, match="its elements overlap"):
        add(*(np.broadcast_to(row, (5, 32)) for row in fused[:2, :32].copy()), repeated)


@pytest.mark.parametrize(
    ("value", "arrives"),
    [
        (-math.inf, "-inf"),
        ((np.int64(1), [np.float32(0.5), np.True_], math.nan), "(1, [0.5, True], nan)"),
        (enum.IntEnum("Mode", {"OFF": 0}).OFF, "0"),
        (enum.StrEnum("Kind", ["relu"]).relu, "'relu'"),
        ({"a": {2}, "b": set(), "c": (None,)}, "{'a': {2}, 'b': set(), 'c': (None,)}"),
        (("10", "false", "it's\n"), r"""('10', 'false', "it's\n")"""),
        (np.dtype("f2"), "'float16'"),
    ],
    ids=repr,
)
def test_values_arrive_as_themselves(tmp_path, value, arrives):
    (tmp_path / "show.tirx").write_text(SHOW)
    with pytest.raises(tirxc.CompileError) as raised:
        tirxc.compile(tmp_path / "show.tirx", "show", value=value)
    assert f"<{arrives}>" in str(raised.value)


@pytest.mark.parametrize("value", [range(0), np.array(0), (1, object()), b"a", 1j, len], ids=type)
def test_other_values_are_refused(value):
    with pytest.raises(tirxc.ArgumentError, match="`rows` cannot be given a value of type"):
        tirxc.compile(SCALE, "scale", rows=value)


def test_every_failure_is_an_error_of_the_package(tmp_path):
    kernel = tirxc.compile(SCALE, "scale", dynamic="rows")
    x, y = ones(3, 5), ones(3, 5)
    for mistake in [
        lambda: tirxc.load(tmp_path / "absent.cubin"),
        lambda: tirxc.load(SCALE, tmp_path),
        lambda: tirxc.load(None),
        lambda: tirxc.compile(tmp_path / "absent.tirx"),
        lambda: tirxc.compile(SCALE, "a\0b"),
        lambda: tirxc.compile(SCALE, "scale", dynamic=3),
        lambda: tirxc.compile(SCALE, "scale", options=[3]),
        lambda: tirxc.compile(SCALE, "scale", rows=10**5000),
        lambda: tirxc.check(None),
        lambda: tirxc.check(kernel, x, y, 2, schedules="many"),
        lambda: kernel(x, y, 2, rows=3.0),
        lambda: kernel(x, y, 2, stream=1),
    ]:
        with pytest.raises(tirxc.Error):
            mistake()


def test_compiling_does_not_start_cuda():
    code = (
        "import ctypes, sys, tirxc\n"
        "print(tirxc.compile(sys.argv[1], 'scale').arch)\n"
        "print(ctypes.CDLL('libcuda.so.1').cuDeviceGetCount(ctypes.byref(ctypes.c_int())))"
    )
    environment = support.python_environment() | {"LD_LIBRARY_PATH": support.FAKE_DRIVER}
    output = subprocess.check_output([sys.executable, "-c", code, SCALE], env=environment)
    not_initialized = b"3"
    assert output.split() == [b"sm_90a", not_initialized]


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


def test_a_missing_module_comes_with_its_remedy(tmp_path):
    environment = support.python_environment() | {"TIRXC": str(tmp_path / "bin/tirxc")}
    command = [sys.executable, "-c", "import tirxc"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert "`tools/dev build` puts it there" in result.stderr


def test_compile_error():
    with pytest.raises(tirxc.CompileError, match=r"scale.tirx:\d+:\d+: error: .*whole warps"):
        tirxc.compile(SCALE, "scale", threads=7)


def test_check_and_faults(fill):
    kernel = compile_fill(fill)
    assert tirxc.check(kernel, None, 16) == []
    with pytest.raises(tirxc.ArgumentError, match=r"needs a value$"):
        tirxc.check(kernel)
    (finding,) = tirxc.check(kernel, None, 8, schedules=1)
    assert (finding.kind, finding.line) == ("race", 9)
    assert finding.file.endswith("fill.tirx")
    with pytest.raises(tirxc.KernelError, match=r"fill.tirx:9"):
        kernel(np.zeros(32, np.int32), 17)


def test_cache_follows_the_content(fill, monkeypatch):
    assert filled_by(fill) == 5
    with monkeypatch.context() as patch:
        patch.setattr(_native, "compile", lambda *_: pytest.fail("compiled again"))
        compile_fill(fill)
    (fill.parent / "modules/constants.tirx").write_text("VALUE = 6\n")
    assert filled_by(fill) == 6
    (fill.parent / "constants.tirx").write_text("VALUE = 7\n")
    assert filled_by(fill) == 7


@pytest.mark.parametrize("name", ["constants.py", "constants/__init__.tirx"])
def test_cache_notices_a_module_that_hides_another(fill, name):
    assert filled_by(fill) == 5
    (fill.parent / name).parent.mkdir(exist_ok=True)
    (fill.parent / name).write_text("VALUE = 8\n")
    assert filled_by(fill) == 8


def test_cache_follows_the_variables_that_were_read(fill, cache, monkeypatch):
    module = "import os\nVALUE = len(os.environ.get('WORD', 'a'))\n"
    (fill.parent / "modules/constants.tirx").write_text(module)
    assert filled_by(fill) == 1
    for word in ("", "a secret"):
        monkeypatch.setenv("WORD", word)
        assert filled_by(fill) == len(word)
    assert not any(b"secret" in entry.read_bytes() for entry in cache.glob("*/*"))
    monkeypatch.setenv("UNREAD", "1")
    monkeypatch.setattr(_native, "compile", lambda *_: pytest.fail("compiled again"))
    compile_fill(fill)


def test_cache_follows_the_library(fill, tmp_path, monkeypatch):
    assert filled_by(fill) == 5
    stdlib = shutil.copytree(support.ROOT / "stdlib", tmp_path / "stdlib")
    monkeypatch.setenv("TIRX_STDLIB", str(stdlib))
    for value in (6, 7):
        (stdlib / "constants.tirx").write_text(f"VALUE = {value}\n")
        assert filled_by(fill) == value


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
    environment = support.python_environment()
    command = [sys.executable, "-W", "error", "-c", code, SCALE]
    workers = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(4)]
    assert len({worker.communicate()[0] for worker in workers}) == 1
    assert [worker.returncode for worker in workers] == [0] * 4
    assert len(list(cache.glob("*/*"))) == 2


def test_none_stands_for_a_tensor_that_is_never_touched():
    path = support.ROOT / "test/Runtime/Inputs/phases.tirx"
    x = np.arange(32, dtype=np.float32).reshape(4, 8)
    y = np.full_like(x, np.nan)
    tirxc.compile(path, rows=4, pitch=8)(None, x, y)
    np.testing.assert_array_equal(y, x - x.mean())
    with pytest.raises(tirxc.ArgumentError, match="`Bias` is None, but the kernel uses"):
        tirxc.compile(path, rows=4, pitch=8, biased=True)(None, x, y)
