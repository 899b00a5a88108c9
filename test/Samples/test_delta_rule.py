"""The gated delta rule, against its recurrence in float64."""

import numpy as np
import pytest

import support
from sample_runs import run_and_check
from support import random_array, rounded

slow = pytest.mark.slow


def recur(q, k, v, g, beta):
    result = np.zeros(v.shape)
    for b, h in np.ndindex(len(q), q.shape[2]):
        state = np.zeros((q.shape[3], v.shape[3]))
        for t in range(q.shape[1]):
            at = (b, t, h)
            state *= np.exp(np.float64(g[at]))
            state += np.outer(k[at], beta[at] * (v[at] - k[at] @ state))
            result[at] = q[at] @ state / np.sqrt(q.shape[3])
    return result


def mild(k, g, beta):
    pass


def strong_decay(k, g, beta):
    """The first head forgets much at every token, and the others all at a few."""
    g[..., 0] *= 500
    g[:, 5::23, 1:] = -1e4
    g[:, 70::50, 1:] = -np.inf


def alike_keys(k, g, beta):
    """Nothing decays, and the powers of a chunk's matrix grow as binomial coefficients do."""
    k[:] = k[:, :1] + k / 4
    g[:], beta[:] = 0, 1


@pytest.mark.parametrize(
    ("size", "edit", "dtype"),
    [
        ((1, 150, 2, 128), strong_decay, "bfloat16"),
        ((2, 130, 1, 64), alike_keys, "float16"),
        ((1, 1, 1, 32), mild, "float16"),
        pytest.param((2, 700, 3, 128), mild, "float16", marks=slow),
        pytest.param((1, 256, 2, 128), alike_keys, "float16", marks=slow),
        pytest.param((1, 200, 2, 96), strong_decay, "float16", marks=slow),
        pytest.param((1, 130, 1, 256), mild, "bfloat16", marks=slow),
        pytest.param((12, 70, 12, 128), mild, "bfloat16", marks=slow),
    ],
)
def test_delta_rule(size, edit, dtype, target):
    q, k, v = (random_array(size, dtype, seed) for seed in (1, 2, 3))
    g, beta = np.random.default_rng(4).random((2, *size[:3]), np.float32)
    g /= -32
    edit(k, g, beta)
    k = rounded(k / np.linalg.norm(k, axis=-1, keepdims=True), dtype)
    sizes = dict(zip(["batch", "length", "heads", "head_dim"], size, strict=True))
    inputs = {"Q": q, "K": k, "V": v, "G": g, "Beta": beta}
    (o,) = run_and_check(
        "attention/delta_rule.tirx", sizes | {"dtype": dtype}, inputs, ["O"], target
    )
    support.assert_right(
        o, recur(*inputs.values()), support.ATTENTION_TOLERANCE[dtype], by_row=True
    )
