"""The tools of a jitted function with example arguments."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import jitted
import support
import tirxc
from tirx import T

X, W = (support.random_array((rows, 64), "float16", rows).astype(np.half) for rows in (24, 40))


@pytest.fixture(scope="module")
def example():
    return tirxc.jit(jitted.linear).bind(X, W, scale=2.0)


def test_explain_and_layout(example):
    assert repr(example.explain("sm_90a")).startswith("== linear_kernel for sm_90a ==")
    assert "jitted.py:" in example.buffers()
    picture = example.layout("X_tiles")
    assert ElementTree.fromstring(picture._repr_svg_()).tag.endswith("svg")
    assert "X_tiles" in repr(picture)


def test_estimate_is_that_of_the_command_line(example, tmp_path):
    estimate = example.estimate("h100")
    example.export(tmp_path / "k.ptx", "sm_90a")
    report = json.loads(
        support.tirxc("estimate", tmp_path / "k.ptx", "--in=scale=2", "--json").stdout
    )
    assert estimate.microseconds == pytest.approx(report["microseconds"], rel=1e-3)
    assert estimate.limit == report["limit"]
    assert "<svg" in estimate._repr_html_()


def test_check(example):
    assert example.check(schedules=1) == []

    @tirxc.jit
    def shift(X, by):
        Y = T.empty(X.shape, X.dtype)
        i = T.thread_id([64])
        Y[i] = X[i]
        X[i] = Y[(i + by) % 64]

    x = np.arange(64, dtype=np.float32)
    assert shift.bind(x, 0).check() == []
    findings = shift.bind(x, 33).check()
    assert "race" in {finding.kind for finding in findings}
    assert {finding.file for finding in findings} == {__file__}
    assert (x == np.arange(64)).all()


def test_export(example, tmp_path):
    dynamic = {"rows": "X.shape[0]", "depth%8": ["X.shape[1]", "W.shape[1]"]}
    for name in ("k.ptx", "k.cubin", "k.h"):
        example.export(tmp_path / name, dynamic=dynamic)
    x, w = (support.random_array((rows, 24), "float16", rows).astype(np.half) for rows in (7, 40))
    y = np.full((7, 40), np.nan, np.half)
    tirxc.load(tmp_path / "k.ptx")(x, w, 0.5, y)
    support.assert_right(y, x.astype(float) @ w.T / 2, 1e-3)
    assert [each.name for each in tirxc.load(tmp_path / "k.cubin").parameters] == [
        *"XW",
        "scale",
        "Y",
    ]
    (tmp_path / "use.c").write_text(
        '#include "k.h"\n'
        "void use(linear_kernel *k, void *p) { linear_launch(k, p, p, 1, p, 7, 24, 0); }\n"
    )
    command = ["cc", "-fsyntax-only", "-Werror", "-isystem", support.cuda_include(), "use.c"]
    subprocess.run(command, cwd=tmp_path, check=True)


def test_wrong_requests(example, tmp_path):
    for mistake, message in [
        (lambda: example.export(tmp_path / "k.so"), "must end in"),
        (lambda: example.export(tmp_path / "k.h", dynamic={"M": "X.shape[2]"}), "which is none of"),
        (lambda: example.export(tmp_path / "k.h", prefix="a b"), "cannot start with `a b`"),
        (lambda: example.export(tmp_path / "absent/k.ptx"), "No such file"),
        (lambda: example.estimate("a100"), "`gpu` is one of"),
        (lambda: example.explain("sm_1"), "sm_1"),
        (lambda: example.layout("absent"), "no buffer is called `absent`"),
        (lambda: example.operator(), "PyTorch's tensors"),
    ]:
        with pytest.raises(tirxc.Error, match=message):
            mistake()


TUNE = """
import numpy as np, tirxc
from tirx import T

@tirxc.jit
def fill(Y):
    threads = T.choice(128, 32, 64)
    cta = T.cta_id([128 // threads])
    thread = T.thread_id([threads])
    Y[cta * threads + thread] = threads

y = np.ones(128, np.int32)
print(fill.bind(y).tune(repeat=3))
fill(y)
print(y[0])
"""


def test_tune(tmp_path):
    """The fake driver's kernels take a millisecond a thread, and it spoils the results of one."""
    (tmp_path / "tune.py").write_text(TUNE)
    driver = {"LD_LIBRARY_PATH": str(support.FAKE_DRIVER), "FAKE_DRIVER_SPOILS": "32"}
    result = subprocess.run(
        [sys.executable, tmp_path / "tune.py"],
        env=support.python_environment() | driver,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.stdout == "Tuning(options=('--pick=2',), microseconds=64000.0)\n64\n", (
        result.stderr
    )
    assert "[1/4] the defaults: 128000.00 us\n" in result.stderr
    assert "[3/4] --pick=1: rejected: `Y` differs from `the defaults`" in result.stderr
