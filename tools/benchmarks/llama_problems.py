"""A whole model with random weights: samples/llama against torch.compile, from tokens to logits."""

import dataclasses
import importlib
import math
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
import triton
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from problem import Launch, Problem, Sizes, Tolerance, Workload, replayed

sys.path.append(str(Path(__file__).resolve().parents[2] / "samples" / "llama"))
config, decoder, devices, weights = map(
    importlib.import_module, ("config", "decoder", "devices", "weights")
)

#: Llama 3.2 1B and Llama 3.1 8B: layers, hidden, inner, whether tied, and RoPE's factor.
_MODELS = {"1b": (16, 2048, 8192, True, 32), "8b": (32, 4096, 14336, False, 8)}
_HEADS, _KV_HEADS, _WORDS, _EPSILON = 32, 8, 128256, 1e-5


def _sizes(shape: str) -> Sizes:
    """`shape` is MODEL-decode-BATCHxTOKENS or MODEL-prefill-TOKENS."""
    model, kind, numbers = shape.split("-")
    batch, tokens = map(int, numbers.split("x")) if kind == "decode" else (1, int(numbers))
    if model not in _MODELS or kind not in ("decode", "prefill") or min(batch, tokens) < 1:
        raise ValueError(shape)
    return {"model": model, "decodes": kind == "decode", "batch": batch, "tokens": tokens}


def _config(model: str, dtype: torch.dtype) -> Any:
    layers, hidden, inner, tied, factor = _MODELS[model]
    settings = {
        "num_hidden_layers": layers,
        "hidden_size": hidden,
        "intermediate_size": inner,
        "num_attention_heads": _HEADS,
        "num_key_value_heads": _KV_HEADS,
        "vocab_size": _WORDS,
        "max_position_embeddings": 131072,
        "rms_norm_eps": _EPSILON,
        "tie_word_embeddings": tied,
        "rope_theta": 500000,
        "rope_type": "llama3",
        "factor": factor,
        "low_freq_factor": 1,
        "high_freq_factor": 4,
        "original_max_position_embeddings": 8192,
    }
    return config.parse_config(settings, str(dtype).removeprefix("torch."))


def _norm(x: Tensor, gains: Tensor) -> Tensor:
    return torch.nn.functional.rms_norm(x, gains.shape, gains, _EPSILON)


def _attend(q: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return torch.nn.functional.scaled_dot_product_attention(
        q, keys, values, is_causal=q.shape[2] > 1, enable_gqa=True
    )


def _layer(
    x: Tensor, change: Tensor, cos: Tensor, sin: Tensor, tensors: Sequence[Tensor]
) -> tuple[Tensor, Tensor]:
    """The last residual is left to the next layer, whose norm can then take it in."""
    first_gains, qkv, out, second_gains, gate_up, down, keys, values = tensors
    x = x + change
    batch, count, _ = x.shape
    heads = (_norm(x, first_gains) @ qkv.T).view(batch, count, _HEADS + 2 * _KV_HEADS, -1)
    q, k, v = heads.transpose(1, 2).split([_HEADS, _KV_HEADS, _KV_HEADS], 1)

    def rotated(y: Tensor) -> Tensor:
        a, b = y.chunk(2, -1)
        return (y * cos + torch.cat([-b, a], -1) * sin).to(y.dtype)

    places = torch.arange(keys.shape[2] - count, keys.shape[2], device=x.device)
    keys[:, :, places], values[:, :, places] = rotated(k), v
    x = x + _attend(rotated(q), keys, values).transpose(1, 2).flatten(2) @ out.T
    gate, up = (_norm(x, second_gains) @ gate_up.T).chunk(2, -1)
    return x, (torch.nn.functional.silu(gate) * up) @ down.T


def _head(x: Tensor, change: Tensor, gains: Tensor, head: Tensor) -> Tensor:
    return _norm(x[:, -1] + change[:, -1], gains) @ head.T


class _Peer:
    """The model in PyTorch, for `count` new tokens after `cached` ones in each sequence."""

    def __init__(self, c: Any, batch: int, cached: int, count: int) -> None:
        self.config, self.cached = c, cached
        cache = (batch, _KV_HEADS, cached + count, c.head_dim)
        gains, fused = (c.hidden,), ((_HEADS + 2 * _KV_HEADS) * c.head_dim, c.hidden)
        layer = [gains, fused, (c.hidden, c.hidden), gains, (2 * c.inner, c.hidden)]
        layer += [(c.hidden, c.inner), cache, cache]
        shapes = [gains, (c.words, c.hidden), *layer * c.layers]
        sizes = [math.prod(shape) for shape in shapes]
        #: As many bytes as a pass reads in full: the weights and the cache.
        self.memory = torch.randn(sum(sizes), dtype=getattr(torch, c.dtype), device="cuda")
        parts = zip(self.memory.split(sizes), shapes, strict=True)
        tensors = [part.view(shape) for part, shape in parts]
        for tensor in tensors:
            if tensor.dim() == 1:
                tensor.div_(8).add_(1)
            elif tensor.dim() == 2:
                tensor.div_(math.sqrt(tensor.shape[1]))
        self.gains, self.head, *rest = tensors
        self.layers = [rest[at : at + len(layer)] for at in range(0, len(rest), len(layer))]
        for each in self.layers:
            # Copies, as compiled code writes them. Large values make attention count in the logits.
            each[-2:] = each[-2].clone(), each[-1] * 8
        self.embedding = self.head if c.tied else torch.randn_like(self.head)
        self.tokens = torch.randint(c.words, (batch, count), device="cuda")
        self._zeros = self.head.new_zeros(batch, count, c.hidden)
        frequencies = torch.tensor(c.frequencies, device="cuda").repeat(2)
        angles = torch.arange(cached, cached + count, device="cuda")[:, None] * frequencies
        self._turns = angles.cos(), angles.sin()

    def logits(
        self, layer: Callable[..., Any], head: Callable[..., Any], dtype: torch.dtype
    ) -> Tensor:
        x, change = self.embedding[self.tokens].to(dtype), self._zeros.to(dtype)
        for tensors in self.layers:
            x, change = layer(x, change, *self._turns, [each.to(dtype) for each in tensors])
        return head(x, change, self.gains.to(dtype), self.head.to(dtype))

    def _time_attention(self, backend: SDPBackend) -> float:
        *_, keys, values = self.layers[0]
        q = keys.new_ones(len(keys), _HEADS, self.tokens.shape[1], keys.shape[3])
        with sdpa_kernel(backend):
            return float(triton.testing.do_bench(replayed(lambda: _attend(q, keys, values)), 2, 10))

    def _compiled(self, tuned: bool) -> Launch:
        """All layers share their code. Tuning turns the products of one row into reductions."""
        torch.compiler.reset()
        options = {"coordinate_descent_tuning": tuned}
        layer, head = (
            torch.compile(function, fullgraph=True, dynamic=False, options=options)
            for function in (_layer, _head)
        )
        return replayed(lambda: self.logits(layer, head, self.head.dtype))

    def compile(self) -> None:
        """Keeps the faster attention of cuDNN's and FlashAttention, and the faster products."""
        backends = SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION
        with sdpa_kernel(min(backends, key=self._time_attention)):
            launches = [self._compiled(tuned) for tuned in {False, self.tokens.numel() == 1}]
        self._replay = min(launches, key=lambda launch: triton.testing.do_bench(launch, 5, 30))

    def run(self) -> Tensor:
        return self._replay()

    def checkpoint(self) -> dict[str, Tensor]:
        named = {"model.embed_tokens": self.embedding, "model.norm": self.gains}
        named["lm_head"] = self.head
        rows = [heads * self.config.head_dim for heads in (_HEADS, _KV_HEADS, _KV_HEADS)]
        names = ["input_layernorm", *(f"self_attn.{part}_proj" for part in "qkvo")]
        names += ["post_attention_layernorm", *(f"mlp.{p}_proj" for p in ("gate", "up", "down"))]
        for index, (first, qkv, out, second, gate_up, down, _, _) in enumerate(self.layers):
            tensors = [first, *qkv.split(rows), out, second, *gate_up.chunk(2), down]
            for name, tensor in zip(names, tensors, strict=True):
                named[f"model.layers.{index}.{name}"] = tensor
        return {f"{name}.weight": tensor for name, tensor in named.items()}


def _ours(peer: _Peer) -> Any:
    """A decoder with the peer's weights and cache, which has just taken the peer's tokens."""
    c, (batch, count) = peer.config, peer.tokens.shape
    arranged = weights.Weights(c, peer.checkpoint(), devices.Gpu())
    # The context that generate.py would give.
    ours = decoder.Decoder(arranged, batch, 1 << (peer.cached + count).bit_length())
    if not peer.cached:
        ours.prefill(0, peer.tokens[0].tolist())
        return ours
    slots = torch.tensor([ours.pages.extend(each, peer.cached) for each in range(batch)]).flatten()
    for cache, (*_, keys, values) in zip(ours.caches, peer.layers, strict=True):
        k, v = (each[:, :, :-1].transpose(1, 2).reshape(len(slots), -1) for each in (keys, values))
        cache[slots] = torch.cat([weights.pair_rows(k.T, c.head_dim).T, v], 1)
    ours.step(dict(enumerate(peer.tokens[:, 0].tolist())))
    return ours


def _problem(shape: str, dtype: torch.dtype, layers: int | None = None) -> Problem:
    model, decodes, batch, tokens = _sizes(shape).values()
    c = _config(model, dtype)
    c = dataclasses.replace(c, layers=layers or c.layers)
    peer = _Peer(c, batch, tokens, 1) if decodes else _Peer(c, batch, 0, tokens)
    reference = peer.logits(_layer, _head, torch.float32)
    peer.compile()
    ours, prompt = _ours(peer), peer.tokens[0].tolist()

    def run_ours() -> Tensor:
        if decodes:
            ours.launch_step()
        else:
            ours.pages.release(0)
            ours.prefill(0, prompt)
        return ours.logits

    # Rounding builds up through the layers, so the limit is twice the error of the peer.
    error = float((peer.run() - reference).norm() / reference.norm())
    return Problem(
        inputs=[peer.memory],
        outputs=[ours.logits],
        references=[reference],
        run_library=peer.run,
        triton_launches=list,
        tolerance=Tolerance({dtype: 2 * error}, by_row=False),
        programs={"samples/llama": run_ours},
        bounds={"reading the weights and cache": peer.memory.view(torch.float32).sum},
    )


LLAMA = Workload(
    library="torch.compile",
    samples=[],
    shapes=[
        f"{model}-{work}"
        for work in ("decode-1x1024", "decode-32x1024", "prefill-1024")
        for model in _MODELS
    ],
    parse_shape=_sizes,
    make_problem=_problem,
    precompile_peers=True,
    make_miniature=partial(_problem, layers=1),
)
