"""What a jitted function sees of Python, and that it notices each change to it."""

import collections
import dataclasses
import enum
import functools
import importlib
import inspect
import math
import sys
import types
from math import sqrt

import numpy as np
import pytest

import jitted
import tirxc
from tirx import T, Tx

X = np.random.default_rng(0).integers(-9, 9, (3, 8)).astype(np.float32)
FACTOR = 2
TABLE = {"factors": [2]}
WIDE = T.float64
Pair = collections.namedtuple("Pair", "first second")


class Mode(enum.IntEnum):
    TRIPLE = 3


@dataclasses.dataclass
class Config:
    factor: int = 2

    @property
    def twice(self):
        return 2 * self.factor


CONFIG, PAIR = Config(), Pair(1, 5)


def scaled(x, by=1, *, sign=1):
    return x * FACTOR * by * sign


def power(x, n):
    return x if n == 1 else x * power(x, n - 1)


@T.inline
def incremented(x):
    y = x + 2
    return y - 1


@functools.cache
def seven():
    return 7


def changing(function):
    mapped = tirxc.jit(jitted.mapped)
    return lambda factor: np.testing.assert_array_equal(mapped(X, function), X * factor)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: power(x, 3) + incremented(x) + seven(), X**3 + X + 8),
        (lambda x: x * sqrt(4) * math.floor(math.pi) * Mode.TRIPLE, X * 18),
        (lambda x: x.astype(WIDE).astype(np.float32) * (x.dtype == np.float32), X),
        (lambda x: x * CONFIG.twice * PAIR.second * len(PAIR), X * 40),
        (functools.partial(scaled, by=5), X * 10),
        (T.abs, abs(X)),
        ([lambda x: x + 1, lambda x: x + 2][1], X + 2),
        ((lambda a: lambda x: x * a)(4), X * 4),
    ],
)
def test_constants_and_helpers(function, expected):
    np.testing.assert_array_equal(tirxc.jit(jitted.mapped)(X, function), expected)


def test_a_global_or_a_helper_changes(monkeypatch):
    expect = changing(lambda x: scaled(x) * abs(-1))
    expect(2)
    monkeypatch.setitem(globals(), "FACTOR", 3)
    expect(3)
    monkeypatch.setattr(scaled, "__defaults__", (2,))
    expect(6)
    monkeypatch.setitem(scaled.__kwdefaults__, "sign", -1)
    expect(-6)
    monkeypatch.setitem(globals(), "scaled", lambda x: x)
    expect(1)
    monkeypatch.setattr(scaled, "__code__", (lambda x: x * 5).__code__)
    expect(5)
    monkeypatch.setitem(globals(), "abs", lambda x: x)
    expect(-5)


def test_a_closure_or_an_object_changes(monkeypatch):
    factor, space = 1, types.SimpleNamespace(factor=1)
    expect = changing(lambda x: x * factor * TABLE["factors"][-1] * CONFIG.factor * space.factor)
    expect(4)
    factor = 3
    expect(12)
    monkeypatch.setitem(TABLE, "factors", [1])
    expect(6)
    TABLE["factors"].append(5)
    expect(30)
    monkeypatch.setattr(CONFIG, "factor", 1)
    expect(15)
    space.factor = -1
    expect(-15)


def test_a_compile_time_argument_changes():
    @tirxc.jit
    def fill(Y, config: T.constexpr, values: T.constexpr):
        Y[T.thread_id([32])] = config.factor / values[0]

    y, config, values = np.zeros(32, np.float32), Config(), [1.0]
    for config.factor, values[0] in [(2, 1.0), (3, 1.0), (3, 2.0)]:
        fill(y, config, values)
        assert (y == config.factor / values[0]).all()


MODULE = """\
from tirx import T
import tirxc

def value(): return {}

@tirxc.jit
def fill(Y):
    Y[T.thread_id([32])] = value() + {}
"""


def test_a_file_is_edited(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delitem(sys.modules, "edited", raising=False)
    path, y = tmp_path / "edited.py", np.zeros(32, np.int32)
    path.write_text(MODULE.format(1, 20))
    module = importlib.import_module("edited")
    path.write_text(MODULE.format(300, 4000))
    module.fill(y)
    assert (y == 21).all()
    importlib.reload(module).fill(y)
    assert (y == 4300).all()


def test_only_an_annotation_is_edited(tmp_path, monkeypatch):
    """Python's code is then the same."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    y = np.zeros(32, np.int32)
    for dtype, expected in [("int16", 40000 - 65536), ("int32 ", 40000)]:
        body = f"    x: T.{dtype:6}= T.int16(20000)\n    Y[T.thread_id([32])] = x + x\n"
        header = MODULE.partition("    Y[")[0].format(0)
        (tmp_path / "annotated.py").write_text(header + body + "#" * len(dtype))
        monkeypatch.delitem(sys.modules, "annotated", raising=False)
        importlib.import_module("annotated").fill(y)
        assert (y == expected).all()


def test_a_helper_whose_source_is_gone_is_refused(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "gone.py").write_text("def apply(x):\n    return x + x\n")
    apply = importlib.import_module("gone").apply
    (tmp_path / "gone.py").write_text("def apply(x):\n    return x * x # new\n")
    with pytest.raises(tirxc.CompileError, match=r"gone.py:1: error: .* has changed since"):
        tirxc.jit(jitted.mapped)(X, apply)


def test_an_import_in_the_function_finds_tirx_files(tmp_path):
    (tmp_path / "library.tirx").write_text("VALUE = 9\n")

    @tirxc.jit(include=tmp_path)
    def fill(Y):
        from library import VALUE

        Y[T.thread_id([32])] = VALUE

    y = np.zeros(32, np.int32)
    fill(y)
    assert (y == 9).all()


def test_what_a_kernel_cannot_read():
    def counts(x):
        global FACTOR
        FACTOR += 1

    for function, message in [
        (lambda x: x + X, r"error: this holds an object of type `ndarray`.*\n.*\n {23}\^$"),
        (lambda x: np.exp(x), r"error: this holds an object of type `ufunc`.*\n.*\n +\^~~~~~$"),
        (counts, "error: a kernel cannot assign to a variable of the Python process"),
        (lambda x: x * (CONFIG == 1), "cannot compare this object"),
    ]:
        with pytest.raises(tirxc.CompileError, match=message):
            tirxc.jit(jitted.mapped)(X, function)


def test_the_package_tirx_describes_the_library():
    assert T.tiles.__doc__.startswith("Visits each point of a grid once")
    assert list(inspect.signature(T.pipelined).parameters)[:4] == [
        "start",
        "stop",
        "step",
        "stages",
    ]
    assert list(inspect.signature(T.clip).parameters) != ["arguments", "keywords"]
    assert next(iter(inspect.signature(Tx.add).parameters)) == "dst"
    assert {"copy", "gemm_async"} <= set(dir(Tx.warp))
    assert "try_wait" in dir(T.ptx.mbarrier)
    with pytest.raises(tirxc.Error, match=r"`T.has_feature\('wgmma'\)` has a value only in the"):
        bool(T.has_feature("wgmma"))


def test_a_literal_instruction():
    @tirxc.jit
    def ones(Y):
        T.device_entry()
        thread = T.thread_id([32])
        T.ptx.popc.b32(Y[thread], T.uint32(thread))

    y = np.zeros(32, np.uint32)
    ones(y)
    assert y.tolist() == [each.bit_count() for each in range(32)]


def test_the_package_tirx_has_the_names_of_the_library(tmp_path):
    names = {
        name: sorted(each for each in dir(module) if not each.startswith("_"))
        for name, module in [("T", T), ("Tx", Tx)]
    }
    (tmp_path / "names.tirx").write_text(
        "from tirx import T, Tx\n"
        "def check(names):\n"
        "    found = [getattr(m, n) for m, k in ((T, 'T'), (Tx, 'Tx')) for n in names[k]]\n"
        "    raise ValueError(f'found {len(found)}')\n"
    )
    count = sum(map(len, names.values()))
    assert count > 180
    with pytest.raises(tirxc.CompileError, match=f"found {count}"):
        tirxc.compile(tmp_path / "names.tirx", "check", names=names)
