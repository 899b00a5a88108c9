"""The gradients of attention, against float64 and against PyTorch's error."""

import numpy as np
import pytest

import support
from attention_cases import Case, reference
from sample_runs import assert_within_twice, run_and_check

slow = pytest.mark.slow


def far_below_zero(q, k):
    """Logits near -128, so that a key of zeros past the end would get an infinite weight."""
    q[..., 0], k[..., 0] = 256, -4


def differentiate(q, k, v, do, causal):
    """By the Jacobian of the softmax, without O or LSE."""
    dq, dk, dv = (np.zeros(x.shape) for x in (q, k, v))
    scale, q_len, kv_len = q.shape[3] ** -0.5, q.shape[1], k.shape[1]
    seen = np.tri(q_len, kv_len, kv_len - q_len if causal else kv_len, dtype=bool)
    for b, head in np.ndindex(len(q), q.shape[2]):
        own, shared = np.s_[b, :, head], np.s_[b, :, head * k.shape[2] // q.shape[2]]
        logits = np.float64(q[own]) @ k[shared].T * scale
        p = np.exp(logits - logits.max(1, keepdims=True)) * seen
        p /= np.where(seen.any(1), p.sum(1), 1)[:, None]
        dp = np.float64(do[own]) @ v[shared].T
        ds = p * (dp - (p * dp).sum(1, keepdims=True)) * scale
        dq[own] = ds @ k[shared]
        dk[shared] += ds.T @ q[own]
        dv[shared] += p.T @ do[own]
    return dq, dk, dv


def run(case, dtype, target):
    """Q, K, V and dO, the sample's gradients, and the true ones."""
    inputs = case.inputs(dtype)
    do = support.random_array(inputs["Q"].shape, dtype, 4)
    given = [*inputs.values(), do]
    o, lse = reference(*inputs.values(), case.causal)
    inputs |= {"O": support.rounded(o, dtype), "dO": do, "LSE": np.float32(lse)}
    sizes = case.defines(dtype)
    del sizes["lse"]
    gradients = run_and_check("attention/backward.tirx", sizes, inputs, ["dQ", "dK", "dV"], target)
    return given, gradients, differentiate(*given, case.causal)


@pytest.mark.parametrize(
    ("case", "dtype"),
    [
        pytest.param(Case(1, 2, 1, 200, 135, causal=True), "float16", id="rows that see no key"),
        pytest.param(
            Case(2, 1, 1, 70, 150, 64, shape_logits=far_below_zero), "bfloat16", id="far below zero"
        ),
        pytest.param(Case(2, 4, 2, 1, 300, causal=True), "float16", id="one query", marks=slow),
        pytest.param(Case(1, 2, 2, 256, 256), "bfloat16", id="whole tiles", marks=slow),
        pytest.param(Case(2, 6, 2, 333, 531, 64, True), "bfloat16", id="more keys", marks=slow),
        pytest.param(Case(1, 2, 1, 150, 150, 256, True), "float16", id="wide heads", marks=slow),
        pytest.param(Case(1, 2, 2, 150, 140, 96), "float16", id="heads of 96", marks=slow),
        pytest.param(Case(1, 2, 2, 150, 140, 24), "float16", id="heads of 24", marks=slow),
    ],
)
def test_gradients(case, dtype, target):
    """dQ is a sum of keys, dK of queries and dV of dO. Each column is judged in their units."""
    (q, k, _, do), gradients, expected = run(case, dtype, target)
    for gradient, exact, terms in zip(gradients, expected, (k, q, do), strict=True):
        unit = np.sqrt(np.mean(terms**2, (0, 1, 2)))
        support.assert_right(gradient / unit, exact / unit, support.ATTENTION_TOLERANCE[dtype])


def test_one_query_and_one_key(target):
    """The only weight is 1, so only V has a gradient."""
    (*_, do), (dq, dk, dv), _ = run(Case(1, 1, 1, 1, 1, 64), "float16", target)
    np.testing.assert_array_equal(dv, do)
    np.testing.assert_allclose([dq, dk], 0, atol=1e-5)


@pytest.mark.parametrize(("empty", "outputs"), [("kv_len", ["dQ"]), ("q_len", ["dK", "dV"])])
def test_a_length_of_zero(empty, outputs, target):
    sizes = {"batch": 1, "heads": 1, "kv_heads": 1, "q_len": 5, "kv_len": 5, empty: 0}
    gradients = run_and_check("attention/backward.tirx", sizes, {}, outputs, target, dynamic=empty)
    np.testing.assert_array_equal(gradients, np.zeros((len(outputs), 1, 5, 1, 128)))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize(
    "case", [Case(1, 4, 2, 1024, 1024, causal=True), Case(2, 2, 2, 700, 900, 64)]
)
def test_error_against_that_of_pytorch(case, dtype):
    torch = pytest.importorskip("torch")
    given, gradients, expected = run(case, dtype, {"device": "gpu", "arch": support.gpu_arch()})
    *leaves, do = (torch.from_numpy(x).cuda().to(getattr(torch, dtype)) for x in given)
    by_head = [leaf.requires_grad_().transpose(1, 2) for leaf in leaves]
    o = torch.nn.functional.scaled_dot_product_attention(
        *by_head, is_causal=case.causal, enable_gqa=True
    )
    assert_within_twice(gradients, torch.autograd.grad(o.transpose(1, 2), leaves, do), expected)
