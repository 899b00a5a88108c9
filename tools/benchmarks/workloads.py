"""What the benchmark runs: for each kind of kernel, its shapes, its peers and its reference."""

import dataclasses
import functools
import math
import os

import torch
import triton
from torch.nn.attention import SDPBackend, sdpa_kernel

import triton_kernels
from attention_problems import ATTENTIONS
from draft_problems import DRAFTS
from form_problems import MOVES, SORTS
from llama_problems import LLAMA
from model_problems import PRODUCTS
from problem import ATTENTION_TOLERANCE, Problem, Sizes, Workload, gemm_sizes, random_tensor
from row_problems import ROWS


def _gemm(shape: str, dtype: torch.dtype, with_triton: bool = True) -> Problem:
    m, n, k = gemm_sizes(shape).values()
    a, b, d = (
        random_tensor((m, k), dtype),
        random_tensor((n, k), dtype),
        random_tensor((m, n), dtype),
    )
    return Problem(
        inputs=(a, b),
        outputs=[d],
        references=[a.float() @ b.float().T],
        operations=2 * m * n * k,
        run_library=lambda: torch.mm(a, b.T, out=d),
        triton_launches=lambda: triton_kernels.gemm_launches(a, b, d) if with_triton else [],
    )


def _gemm_by_warps(shape: str, dtype: torch.dtype) -> Problem:
    """The peer is the fastest Triton kernel that keeps to `mma.sync`."""
    os.environ["DISABLE_MMA_V3"] = "1"
    problem = _gemm(shape, dtype)
    peer = min(problem.triton_launches(), key=lambda each: triton.testing.do_bench(each, 5, 20))
    return dataclasses.replace(problem, run_library=peer, triton_launches=list)


def _gemm_fp8(shape: str, dtype: torch.dtype, fast: bool = False) -> Problem:
    """The library's `fast` mode leaves the whole sum to the tensor cores."""
    m, n, k = gemm_sizes(shape).values()
    a, b = (random_tensor((rows, k), dtype).to(torch.float8_e4m3fn) for rows in (m, n))
    d, one = random_tensor((m, n), dtype), torch.ones((), device="cuda")
    return Problem(
        inputs=(a, b),
        outputs=[d],
        references=[a.float() @ b.float().T],
        operations=2 * m * n * k,
        run_library=lambda: torch._scaled_mm(
            a, b.T, one, one, out_dtype=dtype, use_fast_accum=fast, out=d
        ),
        triton_launches=list,
    )


def _attention_sizes(shape: str) -> Sizes:
    """`shape` is BATCHxHEADSxKV_HEADSxLENGTHxHEAD_DIM, with a final `c` for a causal mask."""
    batch, heads, kv_heads, length, head_dim = map(int, shape.removesuffix("c").split("x"))
    return {
        "batch": batch,
        "heads": heads,
        "kv_heads": kv_heads,
        "q_len": length,
        "kv_len": length,
        "head_dim": head_dim,
        "causal": shape.endswith("c"),
    }


def _attention_reference(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool
) -> torch.Tensor:
    """Works a head at a time, since all the scores at once may not fit."""
    _, length, heads, head_dim = q.shape
    result = torch.empty_like(q, dtype=torch.float32)
    hidden = torch.ones(length, length, dtype=torch.bool, device="cuda").triu(1)
    for head in range(heads):
        kv_head = head // (heads // k.shape[2])
        scores = q[:, :, head].float() @ k[:, :, kv_head].float().mT / math.sqrt(head_dim)
        if causal:
            scores.masked_fill_(hidden, -math.inf)
        result[:, :, head] = scores.softmax(-1) @ v[:, :, kv_head].float()
    return result


def _attention(
    shape: str, dtype: torch.dtype, backend: SDPBackend = SDPBackend.CUDNN_ATTENTION
) -> Problem:
    batch, heads, kv_heads, length, _, head_dim, causal = _attention_sizes(shape).values()
    q, k, v, o = (
        random_tensor((batch, length, count, head_dim), dtype)
        for count in (heads, kv_heads, kv_heads, heads)
    )
    by_head = [tensor.transpose(1, 2) for tensor in (q, k, v)]

    def run_library() -> torch.Tensor:
        with sdpa_kernel(backend):
            return torch.nn.functional.scaled_dot_product_attention(
                *by_head, is_causal=causal, enable_gqa=heads != kv_heads
            ).transpose(1, 2)

    return Problem(
        inputs=(q, k, v),
        outputs=[o],
        references=[_attention_reference(q, k, v, causal)],
        operations=4 * batch * heads * length**2 * head_dim / (2 if causal else 1),
        run_library=run_library,
        triton_launches=lambda: triton_kernels.attention_launches(q, k, v, o, causal),
        tolerance=ATTENTION_TOLERANCE,
    )


def _rmsnorm_sizes(shape: str) -> Sizes:
    """`shape` is ROWSxHIDDEN."""
    return dict(zip(("rows", "hidden"), map(int, shape.split("x")), strict=True))


def _rmsnorm(shape: str, dtype: torch.dtype) -> Problem:
    """The peer only copies X to Y, which moves the same bytes."""
    rows, hidden = _rmsnorm_sizes(shape).values()
    x, w, y = (random_tensor(size, dtype) for size in ((rows, hidden), (hidden,), (rows, hidden)))
    return Problem(
        inputs=(x, w),
        outputs=[y],
        references=[torch.nn.functional.rms_norm(x.float(), (hidden,), w.float(), eps=1e-6)],
        run_library=lambda: y.copy_(x),
        triton_launches=list,
    )


_GEMM_SHAPES = "1024 2048 4096 8192 4096x14336x4096 4096x4096x14336 128x8192x8192 4000x4104x4040"
_WEIGHT_SHAPES = "6144x4096 4096x4096 28672x4096 4096x14336 896x4864"
_AWKWARD_SHAPES = (
    "1024x1024x32768 512x512x65536 2048x2048x2047 8192x256x7168 8192x8192x128 4096x50257x768"
)
_ATTENTION_SHAPES = (
    "16x16x16x1024x128 4x16x16x4096x128 1x16x16x16384x128 2x32x8x8192x128 4x32x32x4096x64"
)

WORKLOADS = {
    "gemm": Workload(
        library="cuBLAS",
        samples=["gemm/auto.tirx"],
        explicit_samples={9: "gemm/hopper.tirx", 10: "gemm/blackwell/09_two_consumers.tirx"},
        shapes=_GEMM_SHAPES.split(),
        parse_shape=gemm_sizes,
        make_problem=_gemm,
    ),
    "models": Workload(
        library="cuBLAS",
        samples=["gemm/auto.tirx --dynamic M"],
        shapes=[f"{m}x{nk}" for nk in _WEIGHT_SHAPES.split() for m in (1, 16, 64, 256, 1024, 4096)],
        parse_shape=gemm_sizes,
        make_problem=functools.partial(_gemm, with_triton=False),
    ),
    "awkward": Workload(
        library="cuBLAS",
        samples=["gemm/auto.tirx"],
        shapes=_AWKWARD_SHAPES.split(),
        parse_shape=gemm_sizes,
        make_problem=functools.partial(_gemm, with_triton=False),
    ),
    **PRODUCTS,
    "fp8": Workload(
        library="cuBLASLt",
        samples=["gemm/fp8.tirx"],
        shapes=["4096", "8192", "4096x4096x16384"],
        parse_shape=gemm_sizes,
        make_problem=_gemm_fp8,
    ),
    "fp8-fast": Workload(
        library="cuBLASLt",
        samples=["gemm/fp8.tirx -Dprecise=False"],
        shapes=["4096", "8192"],
        parse_shape=gemm_sizes,
        make_problem=functools.partial(_gemm_fp8, fast=True),
    ),
    "attention": Workload(
        library="cuDNN",
        samples=["attention/auto.tirx"],
        explicit_samples={9: "attention/hopper.tirx", 10: "attention/fa4.tirx"},
        shapes=[shape + mask for shape in _ATTENTION_SHAPES.split() for mask in ("", "c")],
        parse_shape=_attention_sizes,
        make_problem=_attention,
    ),
    "gemm-sm80": Workload.of_sample(
        "gemm/auto.tirx --arch sm_80",
        "Triton by mma.sync",
        _GEMM_SHAPES,
        gemm_sizes,
        _gemm_by_warps,
    ),
    "attention-sm80": Workload.of_sample(
        "attention/auto.tirx --arch sm_80",
        "FA2",
        " ".join(f"{shape} {shape}c" for shape in _ATTENTION_SHAPES.split()),
        _attention_sizes,
        functools.partial(_attention, backend=SDPBackend.FLASH_ATTENTION),
    ),
    **ATTENTIONS,
    **ROWS,
    "rmsnorm": Workload(
        library="copy",
        samples=["rmsnorm.tirx"],
        shapes=["16384x8192", "32768x4096", "131072x1024"],
        parse_shape=_rmsnorm_sizes,
        make_problem=_rmsnorm,
    ),
    "drafts": DRAFTS,
    "moves": MOVES,
    "sorts": SORTS,
    "llama": LLAMA,
}
