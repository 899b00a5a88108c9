"""A jitted function as an operation of PyTorch: in the simulator, and on a GPU."""

import functools

import pytest

import jitted
import support
import tirxc
from tirx import T, Tx

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.slow
FACTOR = 2


@pytest.fixture
def jit(device):
    torch.compiler.reset()
    return functools.partial(tirxc.jit, simulate=device == "sim")


@pytest.fixture
def draw(device):
    torch.manual_seed(0)
    return functools.partial(torch.randn, device="cuda" if device == "gpu" else "cpu")


@pytest.fixture
def normalize(jit):
    function = jit(jitted.normalize)
    function.define_backward(jit(jitted.normalize_backward))
    return function


def reference_normalize(x):
    norms = x.norm(dim=1, keepdim=True)
    return x / norms, norms


def assert_right(got, expected, tolerance):
    arrays = (each.detach().double().cpu().numpy() for each in (got, expected))
    support.assert_right(*arrays, tolerance)


def test_linear(jit, draw):
    linear = jit(jitted.linear)
    x, w, bias = (draw(shape, dtype=torch.bfloat16) for shape in [(40, 72), (136, 72), (136,)])
    for _ in range(2):
        y = linear(x, w, bias, 0.5, relu=True)
        assert (y.dtype, y.device) == (x.dtype, x.device)
        assert_right(y, (x.double() @ w.double().T / 2 + bias).relu(), 5e-3)


def test_the_cpu_is_refused_by_default():
    with pytest.raises(tirxc.ArgumentError, match="`X` is not on a CUDA GPU"):
        tirxc.jit(jitted.normalize)(torch.ones(2, 32))


@pytest.mark.parametrize("backend", ["eager", "aot_eager", "inductor"])
def test_one_graph_for_all_sizes(jit, draw, backend):
    linear = jit(jitted.linear)

    @torch.compile(fullgraph=True, dynamic=True, backend=backend)
    def model(x, w):
        return linear(x * 2, w, scale=0.5, relu=True) + 1

    w = draw(40, 72, dtype=torch.half)
    for rows in (5, 33, 130):
        x = draw(rows, 72, dtype=torch.half)
        with torch.compiler.set_stance("default" if rows == 5 else "fail_on_recompile"):
            assert_right(model(x, w), (x.double() @ w.double().T).relu() + 1, 1e-3)


@pytest.mark.parametrize("compiled", [False, True])
def test_backward(normalize, draw, compiled):
    def loss(function, x, weights):
        y, norms = function(x)
        return (y * weights).sum() + norms.sum()

    ours = functools.partial(loss, normalize)
    if compiled:
        ours = torch.compile(ours, fullgraph=True, dynamic=True, backend="aot_eager")
    for shape in [(3, 32), (5, 32), (4, 48)]:
        x, weights = draw(shape, requires_grad=True), draw(shape)
        (expected,) = torch.autograd.grad(loss(reference_normalize, x.double(), weights), x)
        assert_right(torch.autograd.grad(ours(x, weights), x)[0], expected, 1e-5)


def test_a_backward_in_python_takes_views_and_scalars(jit, draw):
    linear = jit(jitted.linear)

    @linear.define_backward
    def backward(dY, X, W, scale):
        return linear(dY, W.T, scale=scale), linear(dY.T, X.T, scale=scale)

    x, w = (draw(rows, 32, dtype=torch.half, requires_grad=True) for rows in (16, 24))
    got = torch.autograd.grad(linear(x, w, scale=0.5).sum(), (x, w))
    expected = torch.autograd.grad((x.double() @ w.double().T / 2).sum(), (x, w))
    for pair in zip(got, expected, strict=True):
        assert_right(*pair, 1e-3)
    bias = draw(24, dtype=torch.half, requires_grad=True)
    with pytest.raises(tirxc.Error, match="returns no gradient for `Bias`"):
        linear(x, w, bias).sum().backward()


def test_a_missing_backward_is_an_error(jit, draw):
    y, _ = jit(jitted.normalize)(draw(2, 32, requires_grad=True))
    with pytest.raises(tirxc.Error, match="`normalize` has no gradient"):
        y.sum().backward()
    accumulate, total, x = jit(jitted.accumulate), draw(3, 8), draw(3, 8, requires_grad=True)
    with torch.no_grad():
        accumulate(total, x)
    with pytest.raises(tirxc.ArgumentError, match=r"`X` needs a gradient, but .* here `Total`"):
        accumulate(total, x)


def test_opcheck(jit, normalize, draw):
    for example in [
        normalize.bind(draw(3, 32, requires_grad=True)),
        jit(jitted.accumulate).bind(draw(3, 8), draw(3, 8), 2.0),
        jit(jitted.head).bind(draw(50), 7),
    ]:
        assert set(torch.library.opcheck(*example.operator()).values()) == {"SUCCESS"}


def test_a_write_under_compile(jit, draw):
    accumulate = jit(jitted.accumulate)

    @torch.compile(fullgraph=True, backend="aot_eager")
    def step(total, x):
        before = total * 1
        return accumulate(total, x) - before

    total, x = draw(3, 8).round(), draw(3, 8).round()
    expected = total + x
    assert torch.equal(step(total, x), x)
    assert torch.equal(total, expected)


def test_autograd_notices_a_write(jit, draw):
    accumulate = jit(jitted.accumulate)
    for _ in range(2):
        x, saved = draw(3, 8, requires_grad=True), draw(3, 8)
        loss = (x * saved).sum()
        accumulate(saved, draw(3, 8))
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


def test_a_global_changes_under_a_graph(jit, draw, monkeypatch):
    @jit
    def scaled(X):
        Y = T.empty(X.shape, "float32" if FACTOR else "float16")
        for _ in T.tiles(1):
            Tx.store(Y[:], Tx.load(X[0:32]) * FACTOR)
        return Y

    compiled, x = torch.compile(scaled, fullgraph=True, backend="aot_eager"), draw(32)
    for factor in (2, 3):
        monkeypatch.setitem(globals(), "FACTOR", factor)
        assert torch.equal(compiled(x), x * factor)
    monkeypatch.setitem(globals(), "FACTOR", 0)
    with pytest.raises(tirxc.Error, match="trace it again"):
        compiled(x)


def test_tracers_see_a_warm_call(normalize, draw):
    from torch.fx.experimental.proxy_tensor import make_fx

    class Module(torch.nn.Module):
        def forward(self, x):
            return normalize(x)[0]

    x, other = draw(3, 32), draw(3, 32)
    normalize(x)
    for traced in (make_fx(Module())(x), torch.export.export(Module(), (x,)).module()):
        assert_right(traced(other), reference_normalize(other.double())[0], 1e-6)


@pytest.mark.gpu
def test_the_graphs_of_reduce_overhead():
    normalize = tirxc.jit(jitted.normalize)
    model = torch.compile(lambda x: normalize(x + 1)[0], fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        x = torch.randn(9, 32, device="cuda")
        assert_right(model(x), reference_normalize(x.double() + 1)[0], 1e-6)
