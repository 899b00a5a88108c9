"""Attention in serving and training: uneven shapes, paged caches, gradients and the delta rule."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Sequence

import torch
import triton
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.bias import causal_lower_right

from problem import (
    ATTENTION_TOLERANCE,
    Problem,
    Sizes,
    Workload,
    named_sizes,
    random_tensor,
    replayed,
)

_LATENT, _ROTARY = 512, 64
_WORKSPACE_BYTES = 256 << 20
#: A query that sees one key has a gradient of zero.
_GRADIENT_TOLERANCE = dataclasses.replace(ATTENTION_TOLERANCE, floor=0.01)


def _dense_sizes(shape: str) -> Sizes:
    """A final `c` stands for a causal mask, under which the last query sees all keys."""
    parse = named_sizes("batch heads kv_heads q_len kv_len head_dim")
    return parse(shape.removesuffix("c")) | {"causal": shape.endswith("c")}


def _dense_inputs(shape: str, dtype: torch.dtype) -> list[Tensor]:
    batch, heads, kv_heads, q_len, kv_len, head_dim, _ = _dense_sizes(shape).values()
    sizes = [(q_len, heads), (kv_len, kv_heads), (kv_len, kv_heads)]
    return [random_tensor((batch, *size, head_dim), dtype) for size in sizes]


def _products(shape: str, count: int) -> float:
    """The operations of that many products, without the masked scores."""
    batch, heads, _, q_len, kv_len, head_dim, causal = _dense_sizes(shape).values()
    return float(2 * count * batch * heads * head_dim * q_len * (kv_len - causal * q_len / 2))


def _head(tensor: Tensor, head: int, heads: int) -> Tensor:
    return tensor[:, :, head * tensor.shape[2] // heads]


def _scores(q: Tensor, k: Tensor, causal: bool) -> Tensor:
    scores = q @ k.mT / math.sqrt(q.shape[-1])
    if not causal:
        return scores
    hidden = torch.ones_like(scores[0], dtype=torch.bool).triu(k.shape[1] - q.shape[1] + 1)
    return scores.masked_fill(hidden, -math.inf)


def _attend_exactly(inputs: Sequence[Tensor], causal: bool) -> tuple[Tensor, Tensor]:
    """O and LSE, a head at a time, since all the scores at once may not fit."""
    outputs, log_sums, heads = [], [], inputs[0].shape[2]
    for head in range(heads):
        q, k, v = (_head(tensor, head, heads).float() for tensor in inputs)
        scores = _scores(q, k, causal)
        outputs.append(scores.softmax(-1) @ v)
        log_sums.append(scores.logsumexp(-1))
    return torch.stack(outputs, 2), torch.stack(log_sums, 1)


def _attend(backend: SDPBackend, inputs: Sequence[Tensor], causal: bool) -> Tensor:
    q, k, v = (tensor.transpose(1, 2) for tensor in inputs)
    is_square = q.shape[2] == k.shape[2]
    mask = causal_lower_right(q.shape[2], k.shape[2]) if causal and not is_square else None
    with sdpa_kernel(backend):
        return functional.scaled_dot_product_attention(
            q, k, v, mask, is_causal=causal and is_square, enable_gqa=q.shape[1] != k.shape[1]
        ).transpose(1, 2)


def _forward(shape: str, dtype: torch.dtype) -> Problem:
    inputs, causal = _dense_inputs(shape, dtype), shape.endswith("c")
    peers = []
    for backend in (SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION):
        # Neither takes every shape.
        with contextlib.suppress(RuntimeError):
            _attend(backend, inputs, causal)
            peers.append(replayed(functools.partial(_attend, backend, inputs, causal)))
    return Problem(
        inputs,
        outputs=[torch.empty_like(inputs[0])],
        references=_attend_exactly(inputs, causal)[:1],
        run_library=min(peers, key=lambda peer: triton.testing.do_bench(peer, 5, 20)),
        triton_launches=list,
        operations=_products(shape, 2),
        tolerance=ATTENTION_TOLERANCE,
    )


def _differentiate_exactly(inputs: Sequence[Tensor], causal: bool) -> list[Tensor]:
    """dQ, dK and dV from Q, K, V, O and dO."""
    gradients = [torch.zeros_like(tensor, dtype=torch.float32) for tensor in inputs[:3]]
    heads, head_dim = inputs[0].shape[2:]
    for head in range(heads):
        q, k, v, o, do = (_head(tensor, head, heads).float() for tensor in inputs)
        p = _scores(q, k, causal).softmax(-1)
        ds = p * (do @ v.mT - (o * do).sum(-1, keepdim=True)) / math.sqrt(head_dim)
        for gradient, term in zip(gradients, (ds @ k, ds.mT @ q, p.mT @ do), strict=True):
            _head(gradient, head, heads).add_(term)
    return gradients


def _backward(shape: str, dtype: torch.dtype) -> Problem:
    inputs, causal = _dense_inputs(shape, dtype), shape.endswith("c")
    exact, lse = _attend_exactly(inputs, causal)
    o, do = exact.to(dtype), random_tensor(exact.shape, dtype)
    leaves = [tensor.detach().requires_grad_() for tensor in inputs]
    result = _attend(SDPBackend.CUDNN_ATTENTION, leaves, causal)
    return Problem(
        inputs=[*inputs, o, do, lse],
        outputs=[torch.empty_like(tensor) for tensor in inputs],
        references=_differentiate_exactly([*inputs, o, do], causal),
        run_library=lambda: torch.autograd.grad(result, leaves, do, retain_graph=True),
        triton_launches=list,
        operations=_products(shape, 5),
        tolerance=_GRADIENT_TOLERANCE,
    )


def _paged_sizes(names: str, shape: str) -> Sizes:
    sizes = named_sizes(names)(shape)
    max_pages, rest = divmod(sizes.pop("keys"), sizes["page_size"])
    if rest:
        raise ValueError(shape)
    return sizes | {"pages": sizes["batch"] * max_pages, "max_pages": max_pages}


def _shuffled_pages(sizes: Sizes) -> tuple[Tensor, Tensor]:
    """The table and the lengths of a full cache."""
    table = torch.randperm(sizes["pages"]).int().cuda().view(sizes["batch"], -1)
    return table, table.new_full((sizes["batch"],), sizes["max_pages"] * sizes["page_size"])


def _decode_sizes(shape: str) -> Sizes:
    return _paged_sizes("batch heads kv_heads keys head_dim page_size", shape)


def _decode(shape: str, dtype: torch.dtype) -> Problem:
    from flashinfer.decode import xqa_batch_decode_with_kv_cache

    sizes = _decode_sizes(shape)
    batch, heads, kv_heads, head_dim, page_size, pages, max_pages = sizes.values()
    q = random_tensor((batch, heads, head_dim), dtype)
    k, v = (random_tensor((pages, page_size, kv_heads, head_dim), dtype) for _ in range(2))
    table, lengths = _shuffled_pages(sizes)
    dense = [q[:, None], k[table].flatten(1, 2), v[table].flatten(1, 2)]
    workspace = q.new_zeros(_WORKSPACE_BYTES, dtype=torch.uint8)
    arguments = (q, (k, v), workspace, table, lengths, max_pages * page_size, head_dim**-0.5)
    return Problem(
        inputs=[q, k, v, table, lengths],
        outputs=[torch.empty_like(q)],
        references=[_attend_exactly(dense, causal=False)[0][:, 0]],
        run_library=functools.partial(xqa_batch_decode_with_kv_cache, *arguments),
        triton_launches=list,
        tolerance=ATTENTION_TOLERANCE,
    )


def _mla_sizes(shape: str) -> Sizes:
    return _paged_sizes("batch heads keys page_size", shape) | {
        "scale": (_LATENT + _ROTARY) ** -0.5
    }


def _mla(shape: str, dtype: torch.dtype) -> Problem:
    from flashinfer.mla import BatchMLAPagedAttentionWrapper

    sizes = _mla_sizes(shape)
    batch, heads, page_size, pages, max_pages, scale = sizes.values()
    q = random_tensor((batch, heads, _LATENT + _ROTARY), dtype)
    kv = random_tensor((pages, page_size, _LATENT + _ROTARY), dtype)
    table, lengths = _shuffled_pages(sizes)
    dense = kv[table].flatten(1, 2).float()
    reference = (q.float() @ dense.mT * scale).softmax(-1) @ dense[..., :_LATENT]

    peer = BatchMLAPagedAttentionWrapper(q.new_zeros(_WORKSPACE_BYTES, dtype=torch.uint8))
    starts = torch.arange(batch + 1).int().cuda()
    cache = (starts * max_pages, table.flatten(), lengths)
    peer.plan(starts, *cache, heads, _LATENT, _ROTARY, page_size, False, scale, dtype, dtype)
    parts = [part for tensor in (q, kv) for part in tensor.split(_LATENT, -1)]
    return Problem(
        inputs=[q, kv, table, lengths],
        outputs=[q.new_empty(reference.shape)],
        references=[reference],
        run_library=functools.partial(peer.run, *parts),
        triton_launches=list,
        operations=2 * pages * page_size * heads * (2 * _LATENT + _ROTARY),
        tolerance=ATTENTION_TOLERANCE,
    )


_delta_sizes = named_sizes("batch length heads head_dim")


def _recur(inputs: Sequence[Tensor]) -> Tensor:
    """The gated delta rule, a token at a time."""
    batch, _, heads, head_dim = inputs[0].shape
    state, outputs = inputs[3].new_zeros(batch, heads, head_dim, head_dim), []
    tokens = (
        tensor.float().view(batch, -1, heads, 1, tensor[0, 0, 0].numel()) for tensor in inputs
    )
    for q, k, v, g, beta in zip(*(tensor.unbind(1) for tensor in tokens), strict=True):
        state *= g.exp()
        state += k.mT * (beta * (v - k @ state))
        outputs.append(q @ state)
    return torch.stack(outputs, 1).squeeze(3) / math.sqrt(head_dim)


def _delta_rule(shape: str, dtype: torch.dtype) -> Problem:
    from fla.ops.gated_delta_rule import chunk_gated_delta_rule

    size = tuple(_delta_sizes(shape).values())
    q, k, v = (random_tensor(size, dtype) for _ in range(3))
    g, beta = (random_tensor(size[:3], torch.float32) for _ in range(2))
    inputs = [q, functional.normalize(k, dim=-1), v, functional.logsigmoid(g + 4), beta.sigmoid()]
    return Problem(
        inputs,
        outputs=[torch.empty_like(v)],
        references=[_recur(inputs)],
        run_library=replayed(lambda: chunk_gated_delta_rule(*inputs)[0]),
        triton_launches=list,
        tolerance=ATTENTION_TOLERANCE,
    )


_FORWARD_SHAPES = (
    "1x32x8x1x32768x128 8x32x8x1x8192x128 64x32x8x1x2048x128 "
    "2x16x8x4096x4096x256c 4x32x32x2048x2048x96c "
    "1x32x8x512x512x128c 1x32x8x512x8192x128c 128x12x12x197x197x64"
)
_BACKWARD_SHAPES = " ".join(
    f"{shape} {shape}c"
    for shape in ("4x16x16x4096x4096x128", "2x32x8x8192x8192x128", "4x32x32x4096x4096x64")
)
_DECODE_SHAPES = " ".join(
    f"{batch}x32x8x{keys}x128x16"
    for batch, keys in ((1, 32768), (8, 8192), (64, 2048), (256, 1024), (1, 1024))
)
_MLA_SHAPES = "64x16x4096x64 64x128x4096x64 4x128x16384x64"

ATTENTIONS = {
    "attention-shapes": Workload.of_sample(
        "attention/auto.tirx", "cuDNN or FA2", _FORWARD_SHAPES, _dense_sizes, _forward
    ),
    "decode": Workload.of_sample(
        "attention/decode.tirx", "XQA", _DECODE_SHAPES, _decode_sizes, _decode, "flashinfer"
    ),
    "mla": Workload.of_sample(
        "attention/mla.tirx", "FlashInfer", _MLA_SHAPES, _mla_sizes, _mla, "flashinfer"
    ),
    "backward": Workload.of_sample(
        "attention/backward.tirx", "cuDNN", _BACKWARD_SHAPES, _dense_sizes, _backward
    ),
    "delta-rule": Workload.of_sample(
        "attention/delta_rule.tirx", "FLA", "1x8192x32x128", _delta_sizes, _delta_rule, "fla"
    ),
}
