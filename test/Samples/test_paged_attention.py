"""Decoding and latent attention over a paged cache, against float64."""

import numpy as np
import pytest

import support
from sample_runs import run_and_check
from support import random_array, rounded

slow = pytest.mark.slow


def paginate(lengths, page_size, caches):
    """Shuffles dense caches into pages. What no sequence uses is NaN, or junk in the table."""
    rng = np.random.default_rng(4)
    counts = [-(-length // page_size) for length in lengths]
    pages, max_pages = sum(counts) + 2, max(counts) + 1
    junk = [-1, -(2**31), 2**31 - 1, pages, *range(pages)]
    table = rng.choice(junk, (len(lengths), max_pages)).astype(np.int32)
    paged = [np.full((pages, page_size, *cache.shape[2:]), np.nan, np.float32) for cache in caches]
    for b, own in enumerate(np.split(rng.permutation(pages), np.cumsum(counts))[:-1]):
        table[b, : len(own)] = own
        page, slot = np.divmod(np.arange(lengths[b]), page_size)
        for target, cache in zip(paged, caches, strict=True):
            target[own[page], slot] = cache[b, : lengths[b]]
    sizes = {"batch": len(lengths), "pages": pages, "page_size": page_size, "max_pages": max_pages}
    return sizes, {"Table": table, "Lengths": np.int32(lengths)}, paged


def attend(q, k, v, lengths, scale):
    result = np.zeros((*q.shape[:2], v.shape[-1]))
    for b, head in np.ndindex(q.shape[:2]):
        if lengths[b]:
            keys = (b, slice(lengths[b]), head * k.shape[2] // q.shape[1])
            logits = np.float64(k[keys]) @ q[b, head] * scale
            weights = np.exp(logits - logits.max())
            result[b, head] = weights @ v[keys] / weights.sum()
    return result


def plain(q, k):
    pass


def far_below_zero(q, k):
    """The inputs are integers, so that the products are exact."""
    np.rint(q, out=q)
    np.rint(k, out=k)
    q[..., 0], k[..., 0] = 1024, -1024


def drifting(q, k):
    """The logits of even heads climb with the key, and those of odd heads fall."""
    q[:, 0::2, 0], q[:, 1::2, 0] = 8, -8
    k[..., 0] = np.arange(k.shape[1])[:, None] // 8


@pytest.mark.parametrize(
    ("lengths", "heads", "kv_heads", "page_size", "head_dim", "edit", "dtype"),
    [
        ([0, 1, 300, 16, 77], 8, 2, 16, 128, drifting, "float16"),
        ([150, 3], 3, 1, 5, 64, far_below_zero, "float16"),
        ([0, 1, 40], 2, 2, 1, 96, plain, "bfloat16"),
        pytest.param([0], 4, 4, 16, 128, plain, "float16", marks=slow),
        pytest.param([2000], 32, 8, 16, 128, drifting, "bfloat16", marks=slow),
        pytest.param([513, 256], 71, 1, 256, 64, plain, "float16", marks=slow),
        pytest.param([130, 64], 16, 8, 32, 256, plain, "bfloat16", marks=slow),
        pytest.param(range(0, 200, 3), 12, 4, 16, 16, plain, "float16", marks=slow),
    ],
)
def test_decode(lengths, heads, kv_heads, page_size, head_dim, edit, dtype, target):
    q = random_array((len(lengths), heads, head_dim), dtype, 1)
    size = (len(lengths), max(lengths), kv_heads, head_dim)
    k, v = random_array(size, dtype, 2), random_array(size, dtype, 3)
    edit(q, k)
    sizes, inputs, paged = paginate(lengths, page_size, [k, v])
    sizes |= {"heads": heads, "kv_heads": kv_heads, "head_dim": head_dim, "dtype": dtype}
    inputs |= {"Q": q, "K": paged[0], "V": paged[1]}
    (o,) = run_and_check("attention/decode.tirx", sizes, inputs, ["O"], target)
    expected = attend(q, k, v, lengths, head_dim**-0.5)
    support.assert_right(o, expected, support.ATTENTION_TOLERANCE[dtype], by_row=True)


@pytest.mark.parametrize(
    ("lengths", "heads", "page_size", "edit", "dtype"),
    [
        ([0, 1, 200], 16, 64, plain, "bfloat16"),
        ([70, 5], 3, 16, far_below_zero, "float16"),
        pytest.param([300, 0, 129], 128, 128, drifting, "float16", marks=slow),
        pytest.param([1000], 70, 1, drifting, "bfloat16", marks=slow),
        pytest.param(range(0, 264, 2), 8, 64, plain, "float16", marks=slow),
    ],
)
def test_mla(lengths, heads, page_size, edit, dtype, target):
    q = random_array((len(lengths), heads, 576), dtype, 1)
    kv = random_array((len(lengths), max(lengths), 1, 576), dtype, 2)
    # The last elements of a key are no part of its value.
    edit(q[..., ::-1], kv[..., ::-1])
    kv = rounded(kv, dtype)
    sizes, inputs, (paged,) = paginate(lengths, page_size, [kv[:, :, 0]])
    sizes |= {"heads": heads, "scale": 0.07, "dtype": dtype}
    (o,) = run_and_check("attention/mla.tirx", sizes, inputs | {"Q": q, "KV": paged}, ["O"], target)
    expected = attend(q, kv, kv[..., :512], lengths, 0.07)
    support.assert_right(o, expected, support.ATTENTION_TOLERANCE[dtype], by_row=True)
