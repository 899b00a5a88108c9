"""What every attention sample must get right, and the float64 reference that says what is right."""

import dataclasses
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import support
from support import Array

DTYPES = ["float16", "bfloat16"]
#: Few enough SMs that each CTA of a persistent kernel takes several tasks.
SMS = 3


def _keep(q: Array, k: Array) -> None:
    pass


def _rising(q: Array, k: Array) -> None:
    """The logits of even rows climb with the key, and those of odd rows fall.

    Whichever way a kernel walks the keys, some maximum then grows by about 2**12 in every 128.
    """
    q[:, 0::2, :, 0] = 8
    q[:, 1::2, :, 0] = -8
    k[..., 0] = np.arange(k.shape[1])[:, None] * math.sqrt(q.shape[-1]) / 120


def _far_below_zero(q: Array, k: Array) -> None:
    """All logits are near -10**5. The inputs are integers, so that the products are exact."""
    np.rint(q, out=q)
    np.rint(k, out=k)
    q[..., 0] = 1024
    k[..., 0] = -1024


@dataclasses.dataclass(frozen=True)
class Case:
    batch: int
    heads: int
    kv_heads: int
    q_len: int
    kv_len: int
    head_dim: int = 128
    causal: bool = False
    lse: bool = False
    #: Edits the normally distributed Q and K in place.
    shape_logits: Callable[[Array, Array], None] = _keep

    def defines(self, dtype: str) -> dict[str, Any]:
        values = {**dataclasses.asdict(self), "dtype": dtype}
        del values["shape_logits"]
        return values

    def inputs(self, dtype: str) -> dict[str, Array]:
        q_shape = (self.batch, self.q_len, self.heads, self.head_dim)
        kv_shape = (self.batch, self.kv_len, self.kv_heads, self.head_dim)
        q = support.random_array(q_shape, dtype, seed=1)
        k = support.random_array(kv_shape, dtype, seed=2)
        v = support.random_array(kv_shape, dtype, seed=3)
        self.shape_logits(q, k)
        return {"Q": support.rounded(q, dtype), "K": support.rounded(k, dtype), "V": v}


CASES = {
    "whole tiles": Case(1, 2, 2, 256, 512),
    "whole tiles, causal": Case(1, 2, 2, 512, 512, causal=True),
    "ragged": Case(2, 2, 1, 300, 333, lse=True),
    "ragged, causal": Case(2, 2, 1, 333, 333, causal=True, lse=True),
    "narrow heads": Case(2, 2, 2, 401, 290, 64, lse=True),
    "narrow heads, causal": Case(1, 3, 3, 600, 600, 64, causal=True),
    "one query and one key": Case(1, 1, 1, 1, 1, lse=True),
    "one query, causal": Case(2, 4, 2, 1, 700, causal=True),
    "tasks of one block": Case(3, 4, 4, 130, 100),
    "more keys than queries, causal": Case(1, 2, 2, 200, 531, causal=True, lse=True),
    "rows that see no key": Case(1, 2, 1, 700, 150, causal=True, lse=True),
    "rows that see no key, narrow heads": Case(1, 2, 2, 500, 1, 64, causal=True, lse=True),
    "six heads to a key head": Case(1, 24, 4, 70, 140, causal=True, lse=True),
    "growing maximum": Case(1, 2, 2, 140, 900, lse=True, shape_logits=_rising),
    "growing maximum, causal": Case(1, 1, 1, 700, 700, 64, causal=True, shape_logits=_rising),
    "logits far below zero": Case(1, 1, 1, 150, 300, lse=True, shape_logits=_far_below_zero),
    "logits far below zero, causal": Case(
        1, 1, 1, 300, 300, 64, causal=True, lse=True, shape_logits=_far_below_zero
    ),
}

#: Arguments that every sample refuses, and a word of its message.
REFUSALS = [
    ({"dtype": "float32"}, "float16 or bfloat16"),
    ({"head_dim": 264}, "head_dim"),
    ({"heads": 3, "kv_heads": 2}, "multiple of kv_heads"),
]


def reference(q: Array, k: Array, v: Array, causal: bool) -> tuple[Array, Array]:
    """O and the log-sum-exp. A row that sees no key gets zeros and minus infinity."""
    _, q_len, heads, head_dim = q.shape
    _, kv_len, kv_heads, _ = k.shape
    q, k, v = (x.astype(np.float64).transpose(0, 2, 1, 3) for x in (q, k, v))
    k, v = (np.repeat(x, heads // kv_heads, axis=1) for x in (k, v))
    logits = q @ k.swapaxes(2, 3) / math.sqrt(head_dim)
    if causal:
        logits[..., ~np.tri(q_len, kv_len, kv_len - q_len, dtype=bool)] = -np.inf
    highest = np.nan_to_num(logits.max(-1, keepdims=True), neginf=0)
    weights = np.exp(logits - highest)
    total = weights.sum(-1, keepdims=True)
    output = weights @ v / np.maximum(total, 1)
    with np.errstate(divide="ignore"):
        return output.transpose(0, 2, 1, 3), (highest + np.log(total))[..., 0]


def _options(case: Case, dtype: str, options: dict[str, Any]) -> dict[str, Any]:
    defines = case.defines(dtype) | options.get("defines", {})
    for extent in options.get("dynamic", ()):
        del defines[extent.partition("%")[0]]
    on_gpu = options.get("device") == "gpu"
    return {"sms": None if on_gpu else SMS, **options, "defines": defines}


def assert_right(path: Path, case: Case, dtype: str = "float16", **options: Any) -> None:
    """Runs a sample and compares it with `reference`; `options` are those of `support.run`."""
    inputs = case.inputs(dtype)
    outputs = ["O", "LSE"] if case.lse else ["O"]
    results = support.run(path, inputs, outputs, **_options(case, dtype, options))
    output, log_sums = reference(inputs["Q"], inputs["K"], inputs["V"], case.causal)
    support.assert_right(results["O"], output, support.ATTENTION_TOLERANCE[dtype], by_row=True)
    if case.lse:
        np.testing.assert_allclose(results["LSE"], log_sums, rtol=1e-6, atol=2e-3)


def findings(path: Path, case: Case, dtype: str = "float16", **options: Any) -> list[Any]:
    """What `tirxc check` reports on the inputs of `case`."""
    return support.check(path, case.inputs(dtype), **_options(case, dtype, options))


def refusal(path: Path, wrong: dict[str, Any], **options: Any) -> str:
    """The first line of the error for a small problem with the arguments `wrong`."""
    defines = Case(1, 2, 2, 128, 128).defines("float16") | wrong
    flags = support.flags(defines, emit="ptx", **options)
    return support.tirxc(path, *flags, "-o", "-", status=1).stderr.splitlines()[0]
