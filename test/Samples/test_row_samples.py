"""Softmax, cross-entropy, LayerNorm's gradients and sampling, against float64."""

import re

import numpy as np
import pytest

import support
from sample_runs import assert_within_twice, run_and_check
from support import GEMM_TOLERANCE, random_array, rounded

slow = pytest.mark.slow
FLOAT32_TOLERANCE = 1e-5


def hard_logits(rows, columns, dtype):
    """In turn, rows are plain, far below zero, masked but for their end, and rising."""
    x = 3 * random_array((rows, columns), dtype, 1)
    x[1::4] -= 30000 if dtype == "float16" else 300
    x[2::4, : columns * 9 // 10] = -np.inf
    x[3::4] += np.linspace(0, 200, columns)
    return rounded(x, dtype)


def log_softmax(x):
    shifted = np.float64(x) - x.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))


def assert_each_right(result, exact, dtype):
    """A few large probabilities would hide the errors of all the others from a norm."""
    support.assert_right(result, exact, GEMM_TOLERANCE[dtype], by_row=True)
    least = 2.0**-24 if dtype == "float16" else 2.0**-120
    np.testing.assert_allclose(result, exact, rtol=GEMM_TOLERANCE[dtype], atol=least)


#: Many rows to a tile, one odd row to a tile, and long rows in a cluster.
WIDTHS = [
    (37, 50, "float16"),
    (9, 3001, "bfloat16"),
    (5, 20001, "float16"),
    (3, 16387, "bfloat16"),
    pytest.param(1, 1, "float16", marks=slow),
    pytest.param(8, 128256, "bfloat16", marks=slow),
    pytest.param(67, 32768, "float16", marks=slow),
    pytest.param(40, 50257, "bfloat16", marks=slow),
    pytest.param(5, 262144, "bfloat16", marks=slow),
    # These are read twice.
    pytest.param(8, 270333, "bfloat16", marks=slow),
    pytest.param(4, 300000, "float16", marks=slow),
]


@pytest.mark.parametrize(("rows", "columns", "dtype"), WIDTHS)
def test_softmax(rows, columns, dtype, target):
    x, sizes = hard_logits(rows, columns, dtype), {"rows": rows, "columns": columns, "dtype": dtype}
    (y,) = run_and_check("softmax.tirx", sizes, {"X": x}, ["Y"], target)
    assert_each_right(y, np.exp(log_softmax(x)), dtype)


@pytest.mark.parametrize(
    ("columns", "dynamic"), [(70001, ["rows"]), (20000, ["rows", "columns%8"]), (2500, [])], ids=str
)
def test_softmax_keeps_a_masked_row_to_itself(columns, dynamic, target):
    """As in NumPy, a row of -inf gives NaN."""
    x = hard_logits(4, columns, "bfloat16")
    expected = np.exp(log_softmax(x))
    x[1] = -np.inf
    sizes = {"rows": 4, "columns": columns, "dtype": "bfloat16"}
    (y,) = run_and_check("softmax.tirx", sizes, {"X": x}, ["Y"], target, dynamic=dynamic)
    assert np.isnan(y[1]).all()
    others = [0, 2, 3]
    assert_each_right(y[others], expected[others], "bfloat16")


def run_cross_entropy(logits, labels, dtype, target):
    sizes = {"rows": len(logits), "words": logits.shape[1], "dtype": dtype}
    inputs = {"Logits": logits, "Labels": labels}
    return run_and_check("cross_entropy.tirx", sizes, inputs, ["Loss", "dLogits"], target)


def cross_entropy(logits, labels):
    (kept,) = np.nonzero(labels != -100)
    loss, gradient = np.zeros(len(logits)), np.zeros(logits.shape)
    logs = log_softmax(logits[kept])
    loss[kept], gradient[kept] = -logs[np.arange(len(kept)), labels[kept]], np.exp(logs)
    gradient[kept, labels[kept]] -= 1
    return loss, gradient


@pytest.mark.parametrize(("rows", "words", "dtype"), WIDTHS)
def test_cross_entropy(rows, words, dtype, target):
    """The rows of ignored labels hold NaN."""
    logits = hard_logits(rows, words, dtype)
    labels = np.random.default_rng(2).integers(words * 9 // 10, words, rows)
    labels[0::8], labels[2::8], labels[4::7] = 0, words - 1, -100
    logits[labels == -100] = np.nan
    loss, gradient = run_cross_entropy(logits, labels, dtype, target)
    expected = cross_entropy(logits, labels)
    np.testing.assert_allclose(loss, expected[0], rtol=FLOAT32_TOLERANCE)
    assert_each_right(gradient, expected[1], dtype)


def test_a_label_outside_the_row_gives_nan(target):
    labels = np.array([-1, 50, 2**32 + 3, 3])
    loss, _ = run_cross_entropy(random_array((4, 50), "float16", 1), labels, "float16", target)
    assert np.isnan(loss).tolist() == [True, True, True, False]


def run_layernorm(rows, hidden, dtype, target):
    """X, W and dY, the sample's gradients, and the true ones. Means are far from zero."""
    x, dy = (random_array((rows, hidden), dtype, seed) for seed in (1, 2))
    x, w = rounded(x + 20, dtype), random_array((hidden,), dtype, 3)
    sizes, inputs = {"rows": rows, "hidden": hidden, "dtype": dtype}, {"X": x, "W": w, "dY": dy}
    gradients = run_and_check("layernorm_backward.tirx", sizes, inputs, ["dX", "dW", "dB"], target)

    centered = np.float64(x) - np.float64(x).mean(1, keepdims=True)
    deviation = np.sqrt(np.mean(centered**2, 1, keepdims=True) + 1e-5)
    d_normal = np.float64(dy) * w
    d_variance = np.sum(d_normal * centered, 1, keepdims=True) / (-2 * deviation**3)
    d_centered = d_normal / deviation + d_variance * 2 * centered / hidden
    dx = d_centered - d_centered.mean(1, keepdims=True)
    return [x, w, dy], gradients, [dx, np.sum(dy * centered / deviation, 0), np.float64(dy).sum(0)]


@pytest.mark.parametrize(
    ("rows", "hidden", "dtype"),
    [
        (301, 2880, "bfloat16"),
        (37, 50, "float16"),
        pytest.param(1, 1, "float16", marks=slow),
        pytest.param(2500, 768, "float16", marks=slow),
        pytest.param(600, 4097, "bfloat16", marks=slow),
        pytest.param(3, 16384, "bfloat16", marks=slow),
    ],
)
def test_layernorm_backward(rows, hidden, dtype, target):
    _, gradients, expected = run_layernorm(rows, hidden, dtype, target)
    tolerances = [GEMM_TOLERANCE[dtype], FLOAT32_TOLERANCE, FLOAT32_TOLERANCE]
    for gradient, exact, tolerance in zip(gradients, expected, tolerances, strict=True):
        support.assert_right(gradient, exact, tolerance)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_errors_against_those_of_pytorch(dtype):
    torch = pytest.importorskip("torch")
    functional, target = torch.nn.functional, {"device": "gpu", "arch": support.gpu_arch()}

    def leaf(array):
        return torch.from_numpy(array).cuda().to(getattr(torch, dtype)).requires_grad_()

    (x, w, dy), gradients, expected = run_layernorm(1000, 2880, dtype, target)
    leaves = [leaf(x), leaf(w), leaf(0 * w)]
    y = functional.layer_norm(leaves[0], w.shape, *leaves[1:])
    assert_within_twice(gradients, torch.autograd.grad(y, leaves, leaf(dy)), expected)

    logits, labels = random_array((100, 50257), dtype, 1), np.arange(100) * 500
    _, gradient = run_cross_entropy(logits, labels, dtype, target)
    tensor = leaf(logits)
    loss = functional.cross_entropy(tensor, torch.from_numpy(labels).cuda(), reduction="sum")
    exact = cross_entropy(logits, labels)[1]
    assert_within_twice([gradient], torch.autograd.grad(loss, tensor), [exact])


def draw(logits, top_k, dtype, seed, target):
    sizes = {"rows": len(logits), "words": logits.shape[1], "top_k": top_k, "dtype": dtype}
    inputs = {"Logits": logits, "seed": seed}
    return run_and_check("sampling.tirx", sizes, inputs, ["Tokens"], target)[0]


@pytest.mark.parametrize(
    ("rows", "words", "dtype", "offset"),
    [(1000, 24, "float16", -500), pytest.param(1500, 4500, "bfloat16", 0, marks=slow)],
)
def test_sampling_distribution(rows, words, dtype, offset, target):
    """Pearson's test. The sixth logit ties with a later one, which must never be drawn."""
    row = np.full(words, offset - 0.25, np.float32)
    best = np.linspace(0, words - 1, 7).astype(int)[[6, 0, 3, 5, 2, 1, 4]]
    row[best] = offset + np.array([2, 1.5, 1, 1, 0.5, 0, 0])
    tokens = draw(np.tile(row, (rows, 1)), 6, dtype, 2**40 + 1, target)
    counts = np.bincount(tokens, minlength=words)[best[:6]]
    expected = rows * np.exp(log_softmax(row[None, best[:6]]))[0]
    assert counts.sum() == rows
    # With 5 degrees of freedom, chance exceeds this once in a thousand.
    assert np.sum((counts - expected) ** 2 / expected) < 20.5


@pytest.mark.parametrize(
    ("words", "top_k"),
    [
        (9001, 50),
        pytest.param(9001, 1, marks=slow),
        pytest.param(1, 1, marks=slow),
        pytest.param(300, 300, marks=slow),
        pytest.param(50257, 1000, marks=slow),
    ],
)
def test_sampling_draws_from_the_best(words, top_k, target):
    """One row has a single logit that is not -inf."""
    logits = random_array((4, words), "bfloat16", 1)
    logits[2, :-1] = -np.inf
    tokens = draw(logits, top_k, "bfloat16", 7, target)
    best = np.argsort(-logits, kind="stable")[:, :top_k]
    assert (best == tokens[:, None]).any(1).all()
    assert tokens[2] == words - 1


@slow
def test_sampling_from_more_than_a_sort_takes(target):
    """A draw among the best 17000 that is also among the best 16384 is the draw among those."""
    logits = rounded(random_array((6, 33000), "bfloat16", 1) / 8, "bfloat16")
    wide, narrow = (draw(logits, top_k, "bfloat16", 3, target) for top_k in (17000, 16384))
    ranks = np.argsort(np.argsort(-logits, kind="stable"))[np.arange(6), wide]
    assert (ranks < 17000).all()
    assert (wide == narrow).tolist() == (ranks < 16384).tolist()


def test_sampling_ends_whatever_the_logits(target):
    logits = np.zeros((3, 33000), np.float32)
    logits[0], logits[1, 1:], logits[2, 1:] = -np.inf, np.inf, np.nan
    tokens = draw(logits, 17000, "float16", 3, target)
    assert ((tokens >= 0) & (tokens < 33000)).all()


def test_sampling_follows_its_seed(target):
    logits = np.zeros((16, 16), np.float32)
    first, again, other = (draw(logits, 16, "float16", seed, target) for seed in (5, 5, 5 + 2**32))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize(("width", "most"), [(32768, 80), (50257, 64), (128256, 80), (151936, 128)])
@pytest.mark.parametrize(("sample", "extent"), [("softmax", "columns"), ("cross_entropy", "words")])
def test_several_ctas_of_a_long_row_fit_an_sm(sample, extent, width, most):
    sizes = ["-Drows=2048", f"-D{extent}={width}", "--arch=sm_90a"]
    report = support.tirxc("explain", support.ROOT / "samples" / f"{sample}.tirx", *sizes).stdout
    counts = re.findall(r"(\d+) for each thread at launch, (.*)", report)
    assert counts and all(int(count) <= most and rest == "no spills" for count, rest in counts)
