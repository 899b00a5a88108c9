"""The sizes, inputs and PyTorch formulas of the first drafts in drafts/.

Sizes and tiles were fixed before anything was timed. Do not tune them.
"""

import functools
import math
import os
from collections.abc import Callable, Sequence

import torch
import triton
from torch import Tensor
from torch.nn import functional

import triton_drafts
from problem import (
    ATTENTION_TOLERANCE,
    GEMM_TOLERANCE,
    Launch,
    Problem,
    Sizes,
    Tensors,
    Tolerance,
    Workload,
    as_sequence,
    random_tensor,
)

_WARP_COUNTS = (4, 8)
_PRODUCT_TILE = {"BM": 128, "BN": 128, "BK": 64}


def _compiled(function: Callable[..., Tensors], *arguments: Tensor) -> Launch:
    # The processes that precompile share the GPU, so what they autotune must not be kept.
    options = {"autotune_local_cache": False}
    compiled = torch.compile(function, fullgraph=True, dynamic=False, options=options)
    return functools.partial(compiled, *arguments)


def _problem(
    inputs: Sequence[Tensor],
    formula: Callable[..., Tensors],
    triton_kernel: Callable[..., object],
    *,
    library: Launch | None = None,
    output_dtypes: Sequence[torch.dtype] = (),
    operations: float | None = None,
    tolerance: Tolerance = GEMM_TOLERANCE,
) -> Problem:
    """`formula` gives the references, from inputs in float32. Compiled, it is the default library.

    `triton_kernel` takes the inputs and the outputs, which by default have the first input's dtype.
    """
    exact = (tensor.float() if tensor.is_floating_point() else tensor for tensor in inputs)
    references = as_sequence(formula(*exact))
    dtypes = output_dtypes or [inputs[0].dtype] * len(references)
    outputs = [r.new_empty(r.shape, dtype=d) for r, d in zip(references, dtypes, strict=True)]

    def run_triton(warps: int) -> Tensors:
        triton_kernel(*inputs, *outputs, num_warps=warps)
        return outputs

    return Problem(
        inputs=inputs,
        outputs=outputs,
        references=references,
        run_library=library or _compiled(formula, *inputs),
        triton_launches=lambda: [functools.partial(run_triton, warps) for warps in _WARP_COUNTS],
        operations=operations,
        tolerance=tolerance,
    )


def _on_grid(kernel: triton.JITFunction, *grid: int, **constants: float) -> Callable[..., object]:
    return functools.partial(kernel[grid], **constants)


def _weights(rows: int, columns: int, dtype: torch.dtype) -> Tensor:
    """A product with these keeps the size of its other operand, so every term of a sum counts."""
    return random_tensor((rows, columns), dtype) / math.sqrt(columns)


def _rmsnorm(dtype: torch.dtype, rows: int, hidden: int) -> Problem:
    block = triton.next_power_of_2(hidden)
    return _problem(
        [random_tensor(shape, dtype) for shape in ((rows, hidden), (hidden,))],
        lambda x, w: functional.rms_norm(x, (hidden,), w, eps=1e-6),
        _on_grid(triton_drafts.rmsnorm, rows, hidden=hidden, BLOCK=block),
    )


def _layernorm(dtype: torch.dtype, rows: int, hidden: int) -> Problem:
    block = triton.next_power_of_2(hidden)
    return _problem(
        [random_tensor(shape, dtype) for shape in ((rows, hidden), (hidden,), (hidden,))],
        lambda x, w, b: functional.layer_norm(x, (hidden,), w, b, eps=1e-5),
        _on_grid(triton_drafts.layernorm, rows, hidden=hidden, BLOCK=block),
    )


def _swiglu(dtype: torch.dtype, rows: int, hidden: int) -> Problem:
    return _problem(
        [random_tensor((rows, hidden), dtype) for _ in range(2)],
        lambda gate, up: functional.silu(gate) * up,
        _on_grid(triton_drafts.swiglu, rows * hidden // 1024, BLOCK=1024),
    )


def _rope(dtype: torch.dtype, tokens: int, heads: int, head_dim: int) -> Problem:
    def formula(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        low, high = x.chunk(2, -1)
        cos, sin = cos[:, None], sin[:, None]
        halves = low * cos - high * sin, high * cos + low * sin
        return torch.cat([half.to(x.dtype) for half in halves], -1)

    angles = random_tensor((tokens, head_dim // 2), torch.float32)
    return _problem(
        [random_tensor((tokens, heads, head_dim), dtype), angles.cos(), angles.sin()],
        formula,
        _on_grid(triton_drafts.rope, tokens, heads=heads, half=head_dim // 2),
    )


def _quantize(dtype: torch.dtype, rows: int, hidden: int) -> Problem:
    def scaled(x: Tensor) -> tuple[Tensor, Tensor]:
        groups = x.float().view(rows, -1, 128)
        scales = groups.abs().amax(-1).clamp(min=1e-10) / 448
        return (groups / scales[..., None]).view(rows, hidden), scales

    def quantized(x: Tensor) -> tuple[Tensor, Tensor]:
        y, scales = scaled(x)
        return y.to(torch.float8_e4m3fn), scales

    x = random_tensor((rows, hidden), dtype)
    grid = hidden // 128, rows // 32
    return _problem(
        [x],
        scaled,
        _on_grid(triton_drafts.quantize, *grid, hidden=hidden, BM=32, GROUP=128),
        library=_compiled(quantized, x),
        output_dtypes=[torch.float8_e4m3fn, torch.float32],
    )


def _cross_entropy(dtype: torch.dtype, rows: int, vocabulary: int) -> Problem:
    labels = torch.randint(vocabulary, (rows,), device="cuda")
    return _problem(
        [random_tensor((rows, vocabulary), dtype), labels],
        lambda logits, labels: functional.cross_entropy(logits.float(), labels, reduction="none"),
        _on_grid(triton_drafts.cross_entropy, rows, vocabulary=vocabulary, BLOCK=4096),
        output_dtypes=[torch.float32],
    )


def _transpose(dtype: torch.dtype, rows: int, columns: int) -> Problem:
    grid = columns // 64, rows // 64
    return _problem(
        [random_tensor((rows, columns), dtype)],
        lambda x: x.T.contiguous(),
        _on_grid(triton_drafts.transpose, *grid, rows=rows, columns=columns, BLOCK=64),
    )


def _residual(dtype: torch.dtype, M: int, N: int, K: int) -> Problem:
    return _problem(
        [random_tensor((M, K), dtype), _weights(N, K, dtype), random_tensor((M, N), dtype)],
        lambda x, w, r: x @ w.T + r,
        _on_grid(triton_drafts.residual, N // 128, M // 128, N=N, K=K, **_PRODUCT_TILE),
        operations=2 * M * N * K,
    )


def _lora(dtype: torch.dtype, M: int, N: int, K: int, rank: int) -> Problem:
    weights = [_weights(*shape, dtype) for shape in ((N, K), (rank, K), (N, rank))]
    return _problem(
        [random_tensor((M, K), dtype), *weights],
        lambda x, w, a, b: x @ w.T + (x @ a.T) @ b.T,
        _on_grid(triton_drafts.lora, N // 128, M // 128, N=N, K=K, rank=rank, **_PRODUCT_TILE),
        operations=2 * M * (N * K + rank * K + N * rank),
    )


def _causal(scores: Tensor) -> Tensor:
    seen = torch.ones(scores.shape[-2:], dtype=torch.bool, device="cuda").tril()
    return scores.masked_fill(~seen, -math.inf)


def _softcap_attention(
    dtype: torch.dtype, heads: int, length: int, head_dim: int, cap: float
) -> Problem:
    # Importing this may start CUDA, which the process that forks the others must not.
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    scale = 1 / math.sqrt(head_dim)
    mask = create_block_mask(lambda b, h, row, key: row >= key, None, None, length, length, "cuda")

    def capped(score: Tensor, batch: Tensor, head: Tensor, row: Tensor, key: Tensor) -> Tensor:
        return cap * torch.tanh(score / cap)

    def fused(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return flex_attention(q[None], k[None], v[None], capped, mask).squeeze(0)

    def one_head(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return _causal(cap * torch.tanh(q @ k.T * scale / cap)).softmax(-1) @ v

    q, k, v = (random_tensor((heads, length, head_dim), dtype) for _ in range(3))
    q *= 4  # so that the cap changes the result
    constants = {"length": length, "D": head_dim, "scale": scale, "cap": cap, "BM": 128, "BN": 64}
    return _problem(
        [q, k, v],
        lambda q, k, v: torch.stack(list(map(one_head, q, k, v))),
        _on_grid(triton_drafts.softcap_attention, length // 128, heads, **constants),
        library=_compiled(fused, q, k, v),
        operations=2 * heads * length**2 * head_dim,
        tolerance=ATTENTION_TOLERANCE,
    )


def _attention_dkdv(dtype: torch.dtype, heads: int, length: int, head_dim: int) -> Problem:
    """The library is the backward pass of PyTorch's fused attention, which also computes dQ."""
    scale = 1 / math.sqrt(head_dim)

    def formula(q: Tensor, k: Tensor, v: Tensor, do: Tensor, lse: Tensor, delta: Tensor) -> Tensors:
        p = torch.exp(_causal(q @ k.mT * scale) - lse[..., None])
        ds = p * (do @ v.mT - delta[..., None])
        return ds.mT @ q * scale, p.mT @ do

    q, k, v, do = (random_tensor((heads, length, head_dim), dtype) for _ in range(4))
    scores = _causal(q.float() @ k.float().mT * scale)
    lse, delta = scores.logsumexp(-1), (scores.softmax(-1) @ v.float() * do).sum(-1)
    leaves = [tensor.detach().requires_grad_() for tensor in (k, v)]
    batches = (tensor[None] for tensor in (q, *leaves))
    out = functional.scaled_dot_product_attention(*batches, is_causal=True).squeeze(0)
    constants = {"length": length, "D": head_dim, "scale": scale, "BM": 64, "BN": 128}
    return _problem(
        [q, k, v, do, lse, delta],
        formula,
        _on_grid(triton_drafts.attention_dkdv, length // 128, heads, **constants),
        library=lambda: torch.autograd.grad(out, leaves, do, retain_graph=True),
        operations=4 * heads * length**2 * head_dim,
        tolerance=ATTENTION_TOLERANCE,
    )


def _linear_attention(dtype: torch.dtype, heads: int, length: int, head_dim: int) -> Problem:
    def formula(*inputs: Tensor) -> Tensor:
        q, k, v = (tensor.view(heads, -1, 64, head_dim) for tensor in inputs)
        updates = (k.mT @ v).float()
        states = (updates.cumsum(1) - updates).to(q.dtype)
        return (q @ states + (q @ k.mT).tril() @ v).view(heads, length, head_dim)

    return _problem(
        [random_tensor((heads, length, head_dim), dtype) for _ in range(3)],
        formula,
        _on_grid(triton_drafts.linear_attention, heads, length=length, D=head_dim, CHUNK=64),
        tolerance=ATTENTION_TOLERANCE,
    )


_DRAFTS: dict[str, tuple[Callable[..., Problem], Sizes]] = {
    "rmsnorm": (_rmsnorm, {"rows": 16384, "hidden": 2880}),
    "layernorm": (_layernorm, {"rows": 65536, "hidden": 768}),
    "swiglu": (_swiglu, {"rows": 4096, "hidden": 14336}),
    "rope": (_rope, {"tokens": 8192, "heads": 32, "head_dim": 128}),
    "quantize": (_quantize, {"rows": 8192, "hidden": 7168}),
    "cross_entropy": (_cross_entropy, {"rows": 4096, "vocabulary": 32000}),
    "transpose": (_transpose, {"rows": 8192, "columns": 8192}),
    "residual": (_residual, {"M": 4096, "N": 4096, "K": 4096}),
    "lora": (_lora, {"M": 4096, "N": 4096, "K": 4096, "rank": 16}),
    "softcap_attention": (
        _softcap_attention,
        {"heads": 32, "length": 4096, "head_dim": 128, "cap": 50.0},
    ),
    "attention_dkdv": (_attention_dkdv, {"heads": 16, "length": 4096, "head_dim": 128}),
    "linear_attention": (_linear_attention, {"heads": 128, "length": 4096, "head_dim": 128}),
}


def _sizes(name: str) -> Sizes:
    if name not in _DRAFTS:
        raise ValueError(name)
    return _DRAFTS[name][1]


def _make_problem(name: str, dtype: torch.dtype) -> Problem:
    # Each shape compiles in a process of its own, which needs no pool of further ones.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    make, sizes = _DRAFTS[name]
    return make(dtype, **sizes)


DRAFTS = Workload(
    library="PyTorch",
    samples=["drafts/{shape}.tirx"],
    shapes=list(_DRAFTS),
    parse_shape=_sizes,
    make_problem=_make_problem,
    against_faster_peer=True,
    precompile_peers=True,
)
