"""The Python package and libtirxrt on a GPU, with the tensors of three frameworks."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import support
import tirxc

pytestmark = pytest.mark.gpu("sm_90a")
INPUTS = support.ROOT / "test/Runtime/Inputs"


@pytest.fixture(scope="module")
def scale():
    return tirxc.load(INPUTS / "scale.ptx", INPUTS / "scale.json")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def operands(torch, rows=1000):
    x = torch.randn(rows, 32, device="cuda")
    return x, torch.full_like(x, torch.nan)


def test_torch(scale, torch):
    for rows in (2, 1000, 2, 65536):
        x, y = operands(torch, rows)
        scale(x, y, 3)
        assert torch.equal(y, x * 3)


def test_strided_view(scale, torch):
    x = torch.randn(64, 100, device="cuda")[:, 8:40]
    _, y = operands(torch, 64)
    scale(x, y, 0.5)
    assert torch.equal(y, x * 0.5)


@pytest.mark.parametrize("named", [False, True])
def test_follows_the_stream(scale, torch, named):
    x, y = operands(torch)
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(50_000_000)
        x.fill_(5)
        if not named:
            scale(x, y, 2)
    if named:
        scale(x, y, 2, stream=stream.cuda_stream)
    stream.synchronize()
    assert (y == 10).all()


def test_graph_captures_a_first_launch(torch):
    # A manifest of its own makes this a kernel that has never been loaded.
    ptx, manifest = (INPUTS / "scale.ptx").read_bytes(), (INPUTS / "scale.json").read_bytes()
    fresh = tirxc.Kernel(ptx, manifest + b" ", INPUTS, assemble=False)
    x, y = operands(torch)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        fresh(x, y, 2)
    assert y.isnan().all()
    for _ in range(3):
        x.normal_()
        graph.replay()
        assert torch.equal(y, x * 2)


def test_threads_with_their_own_streams(scale, torch):
    def work(factor):
        with torch.cuda.stream(torch.cuda.Stream()):
            pairs = [operands(torch, 2 + 2 * index) for index in range(100)]
            for x, y in pairs:
                scale(x, y, factor)
            return all(torch.equal(y, x * factor) for x, y in pairs)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(8)))


def test_wrong_arguments_launch_nothing(scale, torch):
    x, y = operands(torch, 32)
    for arguments, message in [
        ((x.half(), y, 1), "`X` has dtype float16, but the kernel takes float32"),
        ((x[:4], y, 1), r"`Y` has shape \[32, 32\], but the kernel takes \[4, 32\]"),
        ((x, y.T, 1), r"`Y` has strides \[1, 32\]"),
        ((x, y.cpu(), 1), "not .* a CUDA GPU"),
        ((x.cpu(), y, 1), "not on a CUDA GPU"),
        ((x, np.zeros((32, 32), np.float32), 1), "`Y` must be a GPU tensor"),
        ((x, y, "1"), "`factor` must be a number, not str"),
        ((y, y, 1), "`X` and `Y` overlap"),
        ((torch._neg_view(x), y, 1), "negative bit"),
        ((x.to_sparse(), y, 1), "storage|pointer|sparse"),
        ((x, y), "takes 3 arguments"),
    ]:
        with pytest.raises(tirxc.ArgumentError, match=message):
            scale(*arguments)
    assert y.isnan().all()


@pytest.mark.parametrize("named", [False, True])
def test_autograd_notices_a_write(scale, torch, named):
    x, y = operands(torch)
    loss = (x.requires_grad_() * y).sum()
    stream = torch.cuda.Stream()
    scale(x, y, 2, stream=stream.cuda_stream if named else None)
    stream.synchronize()
    assert torch.equal(y, x * 2)
    assert x._version == 0
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_inference_mode(scale, torch):
    with torch.inference_mode():
        x, y = operands(torch)
        scale(x, y, 2)
        assert torch.equal(y, x * 2)


def test_in_place_only_where_it_is_proved(torch):
    rmsnorm = tirxc.compile(support.SAMPLES / "rmsnorm.tirx", dynamic=["rows", "hidden%8"])
    x = torch.randn(1000, 20000, dtype=torch.half, device="cuda")
    weight, y = x[0].clone(), torch.empty_like(x)
    rmsnorm(x, weight, y)
    rmsnorm(x, weight, x)
    assert torch.equal(x, y)
    gemm = tirxc.compile(support.SAMPLES / "gemm/auto.tirx", M=256, N=256, K=256)
    a, b = torch.randn(2, 256, 256, dtype=torch.half, device="cuda")
    with pytest.raises(tirxc.ArgumentError, match="`A` and `D` overlap"):
        gemm(a, b, a)


def test_empty_operands_in_a_graph(torch):
    gemm = tirxc.compile(support.SAMPLES / "gemm/auto.tirx", dynamic=["M", "N%8", "K%8"])
    a, b = (torch.empty(rows, 0, dtype=torch.half, device="cuda") for rows in (300, 264))
    d = torch.full((300, 264), torch.nan, dtype=torch.half, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        gemm(a, b, d)
    graph.replay()
    assert torch.equal(d, a @ b.T)


def test_phases_on_concurrent_streams_and_in_a_graph(torch):
    center = tirxc.compile(INPUTS / "phases.tirx", dynamic=["rows", "pitch"])

    def draw(x):
        return x.copy_(torch.randint_like(x, 8))

    def work(seed):
        with torch.cuda.stream(torch.cuda.Stream()):
            inputs = [draw(torch.empty(256 << seed, 256, device="cuda")) for _ in range(20)]
            outputs = [torch.full_like(x, torch.nan) for x in inputs]
            for x, y in zip(inputs, outputs, strict=True):
                center(None, x, y)
            return all(torch.equal(y, x - x.mean()) for x, y in zip(inputs, outputs, strict=True))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(4)))
    x, y = torch.empty(2, 512, 256, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        center(None, x, y)
    for _ in range(3):
        draw(x)
        graph.replay()
        assert torch.equal(y, x - x.mean())


FORK = """
import multiprocessing, sys, torch, tirxc

kernel = tirxc.compile(sys.argv[1], "scale")
assert kernel.arch == "sm_90a" and kernel.image

def work():
    x = torch.ones(3, 5, device="cuda")
    kernel(x, x, 2)
    assert x.sum() == 30

worker = multiprocessing.get_context("fork").Process(target=work)
worker.start()
worker.join()
sys.exit(worker.exitcode)
"""


def test_a_forked_worker_launches_what_its_parent_compiled(torch):
    source = support.ROOT / "test/CommandLine/Inputs/scale.tirx"
    environment = support.python_environment()
    subprocess.run([sys.executable, "-c", FORK, source], env=environment, check=True, timeout=100)


def test_managed_and_mixed_tensors(scale, torch):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        managed, result = cupy.full((100, 32), 3, np.float32), cupy.zeros((100, 32), np.float32)
    scale(managed, result, 2)
    assert (result == 6).all()
    x, y = operands(torch, 100)
    scale(managed, y, 4)
    assert (y == 12).all()
    # CuPy's stream knows nothing of PyTorch's.
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        scale(x.fill_(5).requires_grad_(), result, 2)
    assert (result == 10).all()


def test_cupy(scale):
    cupy = pytest.importorskip("cupy")
    values = support.random_array((100, 32), "float32", seed=0)
    with cupy.cuda.Stream(non_blocking=True):
        x, y = cupy.asarray(values), cupy.asarray(values * np.nan)
        scale(x, y, 2)
        np.testing.assert_array_equal(y.get(), values * 2)


def test_jax(scale):
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax = pytest.importorskip("jax")
    values = support.random_array((100, 32), "float32", seed=0)
    x, y = jax.numpy.asarray(values), jax.numpy.full(values.shape, np.nan, np.float32)
    scale(x, y, 2)
    np.testing.assert_array_equal(y, values * 2)


@pytest.mark.parametrize("sample", ["gemm/auto.tirx", "gemm/hopper.tirx"])
def test_one_cubin_at_random_sizes(torch, tmp_path, sample):
    options = support.flags(arch="sm_90a", dynamic=["M", "N%8", "K%8"])
    support.tirxc(support.SAMPLES / sample, *options, "-o", tmp_path / "gemm.cubin")
    gemm = tirxc.load(tmp_path / "gemm.cubin")
    exponents = np.random.default_rng(0).uniform(0, [12, 9, 9], (20, 3))
    for m, n, k in ((2**exponents).astype(int) * [1, 8, 8]).tolist():
        a, b = (torch.randn(rows, k, dtype=torch.half, device="cuda") for rows in (m, n))
        d = torch.full((m, n), torch.nan, dtype=torch.half, device="cuda")
        gemm(a, b, d)
        reference = (a.double() @ b.double().T).cpu().numpy()
        support.assert_right(d.cpu().numpy(), reference, support.GEMM_TOLERANCE["float16"])
