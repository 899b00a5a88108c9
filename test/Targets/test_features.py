"""What a target lacks is refused at its line, or else computed in another way."""

import re

import ml_dtypes
import numpy as np
import pytest

import support

ALL = ["sm_80", "sm_86", "sm_89", "sm_90a", "sm_100a", "sm_103a", "sm_120a", "sm_121a"]
FROM_HOPPER = ALL[3:]
KERNELS = """\
from tirx import T, Tx

def instruction(text):
    @T.prim_func
    def kernel(Y: T.Buffer((128,), "int32")):
        T.device_entry()
        thread = T.thread_id([128])
        T.evaluate(T.ptx.inline(text))
        Y[thread] = 1
    return kernel

def convert(n, source, result):
    @T.prim_func
    def kernel(X: T.Buffer((n,), source), Y: T.Buffer((n,), result)):
        for block in T.tiles(T.ceildiv(n, 1024)):
            Tx.store(Y, (block * 1024,), Tx.load(X, (block * 1024,), (1024,)).astype(result))
    return kernel
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "k.tirx").write_text(KERNELS)
    return tmp_path / "k.tirx"


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("griddepcontrol.wait;", FROM_HOPPER),
        ("barrier.cluster.arrive; barrier.cluster.wait;", FROM_HOPPER),
        ("fence.proxy.async;", FROM_HOPPER),
        ("{ .reg .pred p; elect.sync _|p, -1; }", FROM_HOPPER),
        ("{ .reg .b32 a; mov.b32 a, 0; add.rn.bf16x2 a, a, a; }", FROM_HOPPER),
        ("{ .reg .b16 a; cvt.rn.satfinite.e4m3x2.f32 a, 0f3f800000, 0f3f800000; }", ALL[2:]),
        ("wgmma.fence.sync.aligned;", ["sm_90a"]),
        ("tcgen05.fence::before_thread_sync;", ["sm_100a", "sm_103a"]),
    ],
)
def test_ptxas_and_the_simulator_refuse_alike(source, text, targets):
    for arch in ("sm_80", "sm_89", "sm_90a", "sm_120a"):
        options = [source, "--entry=instruction", f"-Dtext={text!r}", "--arch", arch]
        status = int(arch not in targets)
        assembled = support.tirxc(*options, "-o", source.with_suffix(".cubin"), status=status)
        simulated = support.tirxc("run", *options, "--device=sim", status=status)
        if status:
            named = re.search(r"k.tirx:8:.*compile for one of (.*)", assembled.stderr)
            assert sorted(named[1].split(", ")) == sorted(targets)
            assert re.search(r"k.tirx:8:.*does not have this .*; it needs sm_", simulated.stderr)


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e5m2"])
def test_conversions_in_software_equal_the_instructions(source, dtype):
    """Every float16, and the float32s beside it, which decide the ties."""
    halves = np.arange(2**16, dtype="uint16").view("float16").astype("float32")
    with np.errstate(all="ignore"):
        x = np.concatenate([halves, np.nextafter(halves, np.inf), np.nextafter(halves, -np.inf)])
    x = np.concatenate([x, np.float32([1e30, -1e30, 1e-30])])

    def convert(values, arch, dtypes):
        defines = {"n": values.size, "source": dtypes[0], "result": dtypes[1]}
        options = {"entry": "convert", "defines": defines, "arch": arch}
        return support.run(source, {"X": values}, ["Y"], **options)["Y"]

    ours, theirs = (convert(x, arch, ("float32", dtype)) for arch in ("sm_80", "sm_89"))
    np.testing.assert_array_equal(ours, theirs)
    np.testing.assert_array_equal(np.signbit(ours[~np.isnan(x)]), np.signbit(x[~np.isnan(x)]))
    narrow = getattr(ml_dtypes, dtype)
    fits = np.abs(x) <= float(ml_dtypes.finfo(narrow).max)
    np.testing.assert_array_equal(ours[fits], x[fits].astype(narrow).astype("float32"))
    codes = np.arange(256, dtype="uint8").view(narrow).astype("float32")
    np.testing.assert_array_equal(convert(codes, "sm_80", (dtype, "float32")), codes)


def test_a_missing_format_gives_a_remark():
    sizes = support.flags({"M": 128, "N": 128, "K": 128})
    command = [support.SAMPLES / "gemm/fp8.tirx", *sizes, "--emit=ptx", "--arch"]
    assert re.search("remark: .*float16", support.tirxc(*command, "sm_80").stderr)
    assert support.tirxc(*command, "sm_89").stderr == ""


@pytest.mark.parametrize("arch", ["sm_80", "sm_86", "sm_89", "sm_120a", "sm_121a"])
@pytest.mark.parametrize("sizes", [(200, 264, 136), (5, 70, 2050)], ids=str)
def test_gemm(arch, sizes):
    m, n, k = sizes
    a, b = (support.random_array((rows, k), "float16", seed=rows) for rows in (m, n))
    sample, inputs = support.SAMPLES / "gemm/auto.tirx", {"A": a, "B": b}
    options = {"defines": {"M": m, "N": n, "K": k}, "arch": arch, "sms": 3}
    support.assert_right(support.run(sample, inputs, ["D"], **options)["D"], a @ b.T, 1e-3)
    assert support.check(sample, inputs, schedules=1, **options) == []
