"""The products that models run: any M, epilogues, groups, quantized operands and experts."""

import functools
import importlib
from collections.abc import Callable, Sequence

import torch
import triton
from torch import Tensor

from problem import (
    ATTENTION_TOLERANCE,
    Problem,
    Sizes,
    Workload,
    gemm_sizes,
    named_sizes,
    random_tensor,
    replayed,
)

_BLOCK = 128


def _bias_gelu(shape: str, dtype: torch.dtype) -> Problem:
    m, n, k = gemm_sizes(shape).values()
    a, b, bias = (random_tensor(size, dtype) for size in ((m, k), (n, k), (n,)))
    b /= k**0.5
    reference = torch.nn.functional.gelu(a.float() @ b.float().T + bias)

    def run_library() -> Tensor:
        return torch._addmm_activation(bias, a, b.T, use_gelu=True)

    return Problem([a, b, bias], [a.new_empty(m, n)], [reference], run_library, list, 2 * m * n * k)


_grouped_sizes = named_sizes("groups M N K")


def _grouped(shape: str, dtype: torch.dtype) -> Problem:
    groups, m, n, k = _grouped_sizes(shape).values()
    a, b = random_tensor((m, k), dtype), random_tensor((groups, n, k), dtype)
    cuts = torch.randint(m + 1, (groups - 1,)).sort().values.tolist()
    offsets = torch.tensor([0, *cuts, m], dtype=torch.int32, device="cuda")
    parts = zip(a.tensor_split(cuts), b, strict=True)
    reference = torch.cat([rows.float() @ weights.float().T for rows, weights in parts])

    def run_library() -> Tensor:
        return torch._grouped_mm(a, b.mT, offsets[1:])

    inputs = [a, b, offsets]
    return Problem(inputs, [a.new_empty(m, n)], [reference], run_library, list, 2 * m * n * k)


def _fp8_blockwise(shape: str, dtype: torch.dtype) -> Problem:
    m, n, k = gemm_sizes(shape).values()
    a, b = (random_tensor((rows, k), dtype).to(torch.float8_e4m3fn) for rows in (m, n))
    sa = torch.rand(k // _BLOCK, m, device="cuda") + 0.5
    sb = torch.rand(n // _BLOCK, k // _BLOCK, device="cuda") + 0.5
    left = a.float() * sa.T.repeat_interleave(_BLOCK, 1)
    right = b.float() * sb.repeat_interleave(_BLOCK, 0).repeat_interleave(_BLOCK, 1)
    d = random_tensor((m, n), dtype)

    other = torch.empty_like(d)

    def run_cublaslt() -> Tensor:
        return torch._scaled_mm(a, b.T, sa.T, sb.T, out_dtype=dtype)

    def run_deep_gemm() -> Tensor:
        importlib.import_module("deep_gemm").fp8_gemm_nt((a, sa.T), (b, sb), other)
        return other

    # DeepGEMM gives only bfloat16.
    peers = [run_cublaslt, *[run_deep_gemm] * (dtype == torch.bfloat16)]
    faster = min(map(replayed, peers), key=lambda peer: triton.testing.do_bench(peer, 5, 20))
    return Problem([a, b, sa, sb], [d], [left @ right.T], faster, list, 2 * m * n * k)


def _w4a16(shape: str, dtype: torch.dtype) -> Problem:
    """The peer multiplies by the same weights in `dtype`."""
    m, n, k = gemm_sizes(shape).values()
    a, scales = random_tensor((m, k), dtype), random_tensor((n, k // _BLOCK), dtype)
    packed = torch.randint(256, (n, k // 2), dtype=torch.uint8, device="cuda")
    nibbles = torch.stack([packed & 15, packed >> 4], -1).view(n, k)
    b = (nibbles.to(dtype) - 8) * scales.repeat_interleave(_BLOCK, 1)
    inputs, reference = [a, packed, scales], a.float() @ b.float().T
    return Problem(inputs, [a.new_empty(m, n)], [reference], lambda: a @ b.T, list, 2 * m * n * k)


def _int8(shape: str, dtype: torch.dtype) -> Problem:
    m, n, k = gemm_sizes(shape).values()
    a, b = (torch.randint(-128, 128, (rows, k), dtype=torch.int8, device="cuda") for rows in (m, n))
    d, reference = a.new_empty(m, n, dtype=torch.int32), (a.double() @ b.double().T).float()
    return Problem([a, b], [d], [reference], lambda: torch._int_mm(a, b.T), list, 2 * m * n * k)


_expert_sizes = named_sizes("tokens hidden inner experts top_k")


def _mix(x: Tensor, logits: Tensor, up: Tensor, down: Tensor, top_k: int) -> Tensor:
    """A mixture of experts as a sort and two grouped products."""
    values, chosen = logits.topk(top_k)
    experts, order = chosen.flatten().sort()
    everyone = torch.arange(len(up), device=x.device)
    ends = torch.searchsorted(experts, everyone, right=True, out_int32=True)
    gate, inner = torch._grouped_mm(x[order // top_k], up.mT, ends).chunk(2, 1)
    parts = torch._grouped_mm(torch.nn.functional.silu(gate) * inner, down.mT, ends)
    parts = torch.empty_like(parts).index_copy(0, order, parts).view(len(x), top_k, -1)
    return (parts * values.softmax(1)[..., None]).sum(1).to(x.dtype)


def _mix_exactly(inputs: Sequence[Tensor], top_k: int) -> Tensor:
    x, logits, up, down = inputs
    values, chosen = logits.topk(top_k)
    result = torch.zeros_like(x, dtype=torch.float32)
    for expert, (first, second) in enumerate(zip(up, down, strict=True)):
        token, place = torch.where(chosen == expert)
        gate, inner = (x[token].float() @ first.float().T).chunk(2, 1)
        part = (torch.nn.functional.silu(gate) * inner) @ second.float().T
        result[token] += part * values.softmax(1)[token, place, None]
    return result


def _experts(shape: str, dtype: torch.dtype) -> Problem:
    tokens, hidden, inner, experts, top_k = _expert_sizes(shape).values()
    inputs = [
        random_tensor((tokens, hidden), dtype),
        random_tensor((tokens, experts), torch.float32),
        random_tensor((experts, 2 * inner, hidden), dtype) / hidden**0.5,
        random_tensor((experts, hidden, inner), dtype) / inner**0.5,
    ]
    return Problem(
        inputs,
        outputs=[torch.empty_like(inputs[0])],
        references=[_mix_exactly(inputs, top_k)],
        run_library=replayed(functools.partial(torch.compile(_mix, dynamic=False), *inputs, top_k)),
        triton_launches=list,
        operations=6 * tokens * top_k * hidden * inner,
        tolerance=ATTENTION_TOLERANCE,
    )


def _workload(
    library: str,
    sample: str,
    shapes: Sequence[str],
    make_problem: Callable[[str, torch.dtype], Problem],
    parse_shape: Callable[[str], Sizes] = gemm_sizes,
    needs: str = "",
) -> Workload:
    return Workload.of_sample(sample, library, " ".join(shapes), parse_shape, make_problem, needs)


PRODUCTS = {
    "bias-gelu": _workload(
        "cuBLASLt", "gemm/bias_gelu.tirx", ["8192x3072x768", "4096x16384x4096"], _bias_gelu
    ),
    "grouped": _workload(
        "PyTorch",
        "gemm/grouped.tirx",
        ["8x16384x14336x4096", "128x32768x1536x2048", "128x1024x1536x2048"],
        _grouped,
        _grouped_sizes,
    ),
    "fp8-blockwise": _workload(
        "DeepGEMM or cuBLASLt",
        "gemm/fp8_blockwise.tirx",
        ["4096x7168x16384", "4096x4096x7168", "128x7168x16384", "64x4096x7168"],
        _fp8_blockwise,
        needs="deep_gemm",
    ),
    "w4a16": _workload(
        "cuBLAS", "gemm/w4a16.tirx", [f"{m}x28672x8192" for m in (1, 16, 1024)], _w4a16
    ),
    "int8": _workload("PyTorch", "gemm/int8.tirx", ["8192"], _int8),
    "experts": _workload(
        "PyTorch",
        "moe.tirx",
        ["4096x2048x768x128x8", "64x2048x768x128x8", "4096x4096x14336x8x2"],
        _experts,
        _expert_sizes,
    ),
}
