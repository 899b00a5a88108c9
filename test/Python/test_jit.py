"""Jitted functions on NumPy arrays: their arguments, results, sizes and errors."""

import inspect
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

import jitted
import support
import tirxc
from tirx import T, Tx
from tirxc import _native


def draw(*shape, dtype="float32", seed=0):
    return support.random_array(shape, dtype, seed + sum(shape)).astype(dtype)


def double(x):
    return x * 2


@pytest.fixture
def compiles(monkeypatch):
    """The dynamic sizes of each compile that succeeds."""
    seen, original = [], _native.compile

    def compile(arguments, *rest):
        result = original(arguments, *rest)
        seen.append([each.partition("=")[2] for each in arguments if each.startswith("--dynamic")])
        return result

    monkeypatch.setattr(_native, "compile", compile)
    return seen


@pytest.mark.parametrize("arch", support.ARCHS)
def test_linear(arch):
    linear = tirxc.jit(jitted.linear, arch=arch)
    x, w, bias = (draw(*shape, dtype="float16") for shape in [(40, 72), (136, 72), (136,)])
    product = x.astype(float) @ w.T
    y = linear(x, w)
    assert isinstance(y, np.ndarray) and y.dtype == np.float16
    support.assert_right(y, product, 1e-3)
    for scale in (0.5, -3.0):
        expected = np.maximum(product * scale + bias, 0)
        support.assert_right(linear(x, w, bias, relu=True, scale=scale), expected, 1e-3)


def test_an_extent_is_static_until_it_changes(compiles):
    mapped = tirxc.jit(jitted.mapped)
    for shape in [(8, 32), (8, 32), (16, 32), (3, 32), (0, 32), (5, 64), (7, 40), (2, 7), (9, 33)]:
        x = draw(*shape)
        np.testing.assert_array_equal(mapped(x, double), x * 2)
    rows = "X.shape[0]%1"
    assert compiles == [[], [rows], [rows, "X.shape[1]%4"], [rows, "X.shape[1]%1"]]


def test_an_extent_of_a_tile_stays_static(compiles):
    normalize = tirxc.jit(jitted.normalize)
    for shape in [(2, 32), (3, 48), (4, 48), (5, 32), (6, 32)]:
        x = draw(*shape)
        y, norms = normalize(x)
        support.assert_right(norms, np.linalg.norm(x, axis=1, keepdims=True), 1e-6)
        support.assert_right(y * norms, x, 1e-6)
    assert compiles == [[], [], ["X.shape[0]%1"], ["X.shape[0]%1"]]


def test_strides_and_alignments_come_from_the_arguments():
    mapped = tirxc.jit(jitted.mapped)
    whole = draw(12, 70)
    views = [whole.T, whole[:, 1:34], whole[::2, ::3], whole[3:4, 5:], whole[:0]]
    for x in [*views, np.broadcast_to(whole[0], (3, 70))]:
        np.testing.assert_array_equal(mapped(x, double), x * 2)


@pytest.mark.parametrize("dtype", [np.float64, np.int16, ml_dtypes.bfloat16])
def test_dtypes_come_from_the_arguments(dtype):
    x = (draw(3, 8) * 10).astype(dtype)
    y = tirxc.jit(jitted.mapped)(x, double)
    assert y.dtype == dtype
    np.testing.assert_array_equal(y, x + x)


def test_numbers_are_run_time_scalars(compiles):
    accumulate = tirxc.jit(jitted.accumulate)
    total, x = np.zeros((3, 8), np.float32), np.round(draw(3, 8) * 10)
    for factor in (0.5, 2.0, -0.25):
        assert accumulate(total, x, factor) is total
    np.testing.assert_array_equal(total, x * 2.25)
    assert len(compiles) == 1


def test_a_float_is_as_wide_as_the_tensors():
    x = draw(3, 8).astype(np.float64)
    np.testing.assert_array_equal(tirxc.jit(jitted.accumulate)(x * 0, x, 0.1), x * 0.1)


def test_a_scalar_may_size_an_output():
    head, x = tirxc.jit(jitted.head), draw(100)
    for count in (3, 40, 0):
        np.testing.assert_array_equal(head(x, count), x[: count * 2])
    with pytest.raises(tirxc.ArgumentError, match=r"`Y` would have shape \[-2\]"):
        head(x, -1)


def test_the_count_of_sms_may_size_an_output():
    @tirxc.jit(arch="sm_90a")
    def spread(X):
        Y = T.empty((T.sm_count(), 32), X.dtype)
        cta = T.cta_id([T.sm_count()])
        i = T.thread_id([32])
        Y[cta, i] = X[i]
        return Y

    x = draw(32)
    np.testing.assert_array_equal(spread(x), np.tile(x, (132, 1)))


def test_an_explicit_kernel_with_types_of_its_own():
    @tirxc.jit
    def count(Y: T.Buffer((64,), "int64"), /, start: "T.int64", *, limit: int = 50):
        i = T.thread_id([64])
        if i >= limit:
            return
        Y[i] = start * start + i

    y = np.full(64, -1, np.int64)
    assert count(y, 100_000) is None
    np.testing.assert_array_equal(y, np.where(np.arange(64) < 50, 10**10 + np.arange(64), -1))
    for wrong, message in [
        (y.astype(np.int32), "`Y` has dtype int32"),
        (y[:32], r"`Y` has shape \[32\]"),
        (np.zeros(128, np.int64)[::2], r"`Y` has strides \[2\]"),
    ]:
        with pytest.raises(tirxc.ArgumentError, match=message):
            count(wrong, 1)


def test_wrong_arguments_are_named():
    accumulate = tirxc.jit(jitted.accumulate)
    x = draw(3, 8)
    for arguments, message in [
        ((x.copy(), x.astype(np.complex64)), "`X` has dtype complex64"),
        ((x.copy(), x[::-1]), "`X` has a negative stride"),
        ((x.copy(), x[:2]), r"`Total.shape == X.shape` failed(.|\n)*`X` is float32\[2, 8\]"),
        ((x.copy(), x, 10**30), "`factor` does not fit"),
        ((x.copy(), x, object()), "`factor` holds an object of type `object`"),
        ((x.copy(), [x]), "`X` holds an object of type `ndarray`"),
        ((np.broadcast_to(x, x.shape), x.copy()), "`Total` is written, but the array is read-only"),
        ((x,), "missing a required argument: 'X'"),
        ((None, None), "needs a tensor"),
    ]:
        with pytest.raises(tirxc.Error, match=message):
            accumulate(*arguments)


def test_an_assertion_on_dynamic_extents_refuses_the_launch(compiles):
    @tirxc.jit
    def copy(X, Y):
        (count,) = X.shape
        assert count == len(Y.shape) * Y.shape[0], "they differ"
        assert(count < 100), f"{count} is too many"  # fmt: skip
        for i in T.tiles(count):
            Tx.store(Y[i : i + 1], Tx.load(X[i : i + 1]))

    with pytest.raises(tirxc.CompileError, match="`count < 100` failed: `count` is too many"):
        copy(draw(200), draw(200))
    for count in (2, 3, 5):
        copy(draw(count), draw(count))
    assert compiles == [[], ["X.shape[0]%1"]]
    with pytest.raises(tirxc.ArgumentError, match=r"differ \(X.shape\[0\] = 4, Y.shape\[0\] = 6"):
        copy(draw(4), draw(6))


def test_shapes_compare_by_their_values():
    @tirxc.jit
    def same(X, Z):
        Y = T.empty((32,), "int32")
        Y[T.thread_id([32])] = 1 if X.shape == Z.shape else 0
        return Y

    for first, second in [(1, 2), (3, 4), (5, 5), (6, 7)]:
        assert (same(draw(first), draw(second)) == (first == second)).all()


def place_of(function, text):
    lines, first = inspect.getsourcelines(inspect.unwrap(function))
    index = next(index for index, line in enumerate(lines) if text in line)
    return f"{__file__}:{first + index}:{lines[index].index(text) + 1}: "


def test_errors_point_at_the_users_lines():
    def helper(x, by=3):
        return x.tranpose(by)

    @tirxc.jit
    def broken(
        X,  # A header of several lines.
    ):
        for _ in T.tiles(1):
            Tx.store(X, (0, 0), helper(Tx.load(X, (0, 0), (8, 8))))

    with pytest.raises(tirxc.CompileError) as raised:
        broken(draw(8, 8))
    lines = str(raised.value).splitlines()
    assert re.match(re.escape(place_of(helper, "tranpose")) + "error: .*`tranpose`", lines[0])
    assert lines[1] == "        return x.tranpose(by)"
    assert lines[3] == place_of(broken, "helper(") + "note: in this call of `helper`"


def test_faults_point_at_the_users_lines():
    @tirxc.jit
    def past_the_end(X):
        i = T.thread_id([32])
        X[i + 1] = 0

    with pytest.raises(tirxc.KernelError, match=re.escape(place_of(past_the_end, "X[i")[:-4])):
        past_the_end(draw(32))


def test_what_may_be_returned():
    @tirxc.jit
    def give(X, what):
        Y = T.empty(X.shape, X.dtype)
        i = T.thread_id([32])
        Y[i] = X[i]
        if what == "early" and i > 3:
            return Y
        return {"all": (Y, None, X), "number": 3, "early": Y}[what]

    x = draw(32)
    y, nothing, same = give(x, "all")
    assert (y == x).all() and nothing is None and same is x
    with pytest.raises(tirxc.CompileError, match="returns whole tensors"):
        give(x, "number")
    with pytest.raises(
        tirxc.CompileError, match="a run-time branch or loop cannot return a tensor"
    ):
        give(x, "early")


def test_what_cannot_be_jitted():
    def spread(*tensors):
        pass

    scope = {}
    exec("def hidden(X): pass", scope)
    for mistake, message in [
        (lambda: tirxc.jit(lambda x: x), "a function made by `def`"),
        (lambda: tirxc.jit(spread), "a variable number of arguments"),
        (lambda: tirxc.jit(scope["hidden"])(draw(3)), "source of `hidden` is not kept"),
        (lambda: tirxc.jit(jitted.head, options="-DN=1")(draw(3), 1), "`N` as an argument"),
    ]:
        with pytest.raises(tirxc.Error, match=message):
            mistake()


def test_threads_share_a_function_and_the_cache():
    shared = tirxc.jit(jitted.mapped)

    def work(rows):
        x = draw(rows, 32)
        return all((each(x, double) == x * 2).all() for each in (shared, tirxc.jit(jitted.mapped)))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, [1, 2, 3, 4] * 2))


ENDLESS = """
import signal, numpy, tirxc
from tirx import T

@tirxc.jit
def count(Y):
    i = T.thread_id([32])
    while Y[i] >= 0:
        Y[i] = Y[i] + 1

y = numpy.zeros(32, "int64")
count(y - 1)
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.2)
try:
    count(y)
except KeyboardInterrupt:
    raise SystemExit(7)
"""


def test_an_interrupt_ends_the_wait(tmp_path):
    (tmp_path / "endless.py").write_text(ENDLESS)
    command = [sys.executable, tmp_path / "endless.py"]
    assert subprocess.call(command, env=support.python_environment(), timeout=25) == 7


def test_deep_recursion_is_an_error_on_a_small_stack():
    def descend(x):
        return descend(x) + 1

    previous = threading.stack_size(512 << 10)
    try:
        with ThreadPoolExecutor(1) as pool:
            error = pool.submit(tirxc.jit(jitted.mapped), draw(2, 2), descend).exception()
    finally:
        threading.stack_size(previous)
    assert isinstance(error, tirxc.CompileError) and "does a recursion never end" in str(error)
