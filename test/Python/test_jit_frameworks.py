"""Jitted functions on the tensors of JAX and CuPy, and on PyTorch's where only a GPU will do."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import jitted
import support
import tirxc

pytestmark = pytest.mark.gpu("sm_90a")
X, W = (support.random_array((rows, 72), "float16", rows).astype(np.half) for rows in (40, 136))
FACTOR = 2


def assert_is_product(y):
    support.assert_right(np.asarray(y), X.astype(float) @ W.T, 1e-3)


@pytest.fixture(scope="module")
def linear():
    return tirxc.jit(jitted.linear)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_cupy(linear):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        y = linear(cupy.asarray(X), cupy.asarray(W))
        assert isinstance(y, cupy.ndarray)
        assert_is_product(y.get())
        view = cupy.asarray(X)[:, 3:50]
        np.testing.assert_array_equal(tirxc.jit(jitted.mapped)(view, abs).get(), abs(X[:, 3:50]))


def test_jax(linear):
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax = pytest.importorskip("jax")
    x, w = map(jax.numpy.asarray, (X, W))
    first, second = linear(x, w), linear(x, w, scale=0.0)
    assert isinstance(first, jax.Array)
    assert_is_product(first)
    assert not second.any()
    with pytest.raises(tirxc.ArgumentError, match="`Total` is written, but JAX's arrays never"):
        tirxc.jit(jitted.accumulate)(x, x + 1)
    with pytest.raises(tirxc.ArgumentError, match="`X` is being traced by JAX"):
        jax.jit(linear)(x, w)


def test_warm_calls_follow_their_arguments(torch, monkeypatch):
    mapped, head = tirxc.jit(jitted.mapped), tirxc.jit(jitted.head)

    def scaled(x):
        return x * FACTOR

    whole = torch.randn(40, 40, device="cuda")
    for factor in (2, 3):
        monkeypatch.setitem(globals(), "FACTOR", factor)
        for x in [whole, whole + 1, whole.T, whole[:, 1:33], whole[:, 4:36], whole[:7]] * 2:
            assert torch.equal(mapped(x, scaled), x * factor)
    for count in (3, 3, 9, 3, 0, 0):
        assert torch.equal(head(whole[0], count), whole[0, : 2 * count])
    with pytest.raises(tirxc.ArgumentError, match="`X` has its negative bit set"):
        mapped(torch._neg_view(whole), scaled)
    monkeypatch.setattr(tirxc.Function, "_call_cold", lambda *_: pytest.fail("not warm"))
    assert torch.equal(mapped(function=scaled, X=whole), whole * 3)


def test_a_wrong_device_is_named(linear, torch):
    x, w = torch.from_numpy(X), torch.from_numpy(W)
    with pytest.raises(tirxc.ArgumentError, match="`W` is on the CPU, but `X` is on GPU 0"):
        linear(x.cuda(), w)


def test_a_graph_captures_cold_and_warm_calls(torch):
    linear = tirxc.jit(jitted.linear)
    x, w = torch.zeros(X.shape, dtype=torch.half, device="cuda"), torch.from_numpy(W).cuda()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = [linear(x, w), linear(x, w)]
    x.copy_(torch.from_numpy(X))
    graph.replay()
    for y in results:
        assert_is_product(y.cpu())


def test_threads_with_their_own_streams(torch):
    accumulate = tirxc.jit(jitted.accumulate)

    def work(factor):
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(20_000_000)
            total, x = torch.zeros(64, 32, device="cuda"), torch.ones(64, 32, device="cuda")
            for _ in range(100):
                accumulate(total, x, float(factor))
            return total._version == 100 and bool((total == 100 * factor).all())

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(8)))


def test_tune(torch, capsys):
    linear = tirxc.jit(jitted.linear)
    x, w = torch.from_numpy(X).cuda(), torch.from_numpy(W).cuda()
    assert 0 < linear.bind(x, w).tune().microseconds < 1000
    assert "[4/4] --pick=2: " in capsys.readouterr().err
    assert_is_product(linear(x, w).cpu())
