"""Triton kernels whose PTX the simulator must run. Triton compiles them; nothing imports them."""

import triton
import triton.language as tl


@triton.jit
def pointer_gemm(
    A, B, D, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, K_MAJOR: tl.constexpr
):
    """D = A·Bᵀ through masked loads, which Triton pipelines with cp.async.

    Unless K_MAJOR, both operands are stored transposed: A[K, M] and B[K, N].
    """
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        across = start + tl.arange(0, BK)[None, :]
        down = start + tl.arange(0, BK)[:, None]
        a_at = rows * K + across if K_MAJOR else across * M + rows
        b_at = columns * K + down if K_MAJOR else down * N + columns
        left = tl.load(A + a_at, (rows < M) & (across < K), 0.0)
        right = tl.load(B + b_at, (columns < N) & (down < K), 0.0)
        total = tl.dot(left, right, total)
    tl.store(D + rows * N + columns, total.to(D.dtype.element_ty), (rows < M) & (columns < N))


@triton.jit
def tma_gemm(
    A, B, D, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, SPECIALIZE: tl.constexpr
):
    """D = A·Bᵀ through tensor maps. Each CTA walks over several tiles."""
    per_row = tl.cdiv(N, BN)
    tiles = tl.cdiv(M, BM) * per_row
    for tile in tl.range(
        tl.program_id(0), tiles, tl.num_programs(0), flatten=SPECIALIZE, warp_specialize=SPECIALIZE
    ):
        top = tile // per_row * BM
        side = tile % per_row * BN
        total = tl.zeros((BM, BN), tl.float32)
        for step in range(tl.cdiv(K, BK)):
            total = tl.dot(A.load([top, step * BK]), B.load([side, step * BK]).T, total)
        D.store([top, side], total.to(D.dtype))


@triton.jit
def self_described_gemm(A, B, D, M, N, K, GATHER: tl.constexpr):
    """D = A·Bᵀ through tensor maps that the kernel builds. GATHER takes a tile's rows backwards."""
    BM: tl.constexpr = 1 if GATHER else 128
    left = tl.make_tensor_descriptor(A, [M, K], [K, 1], [BM, 64])
    right = tl.make_tensor_descriptor(B, [N, K], [K, 1], [64, 64])
    result = tl.make_tensor_descriptor(D, [M, N], [N, 1], [BM, 64])
    top, side = tl.program_id(0) * 128, tl.program_id(1) * 64
    rows = top + 127 - tl.arange(0, 128)
    total = tl.zeros((128, 64), tl.float32)
    for start in range(0, K, 64):
        tile = left.gather(rows, start) if GATHER else left.load([top, start])
        total = tl.dot(tile, right.load([side, start]).T, total)
    if GATHER:
        result.scatter(total.to(tl.float16), rows, side)
    else:
        result.store([top, side], total.to(tl.float16))


@triton.jit
def scaled_gemm(
    A, SA, B, SB, D, N, K, FORMAT: tl.constexpr, PER_BYTE: tl.constexpr, BLOCK: tl.constexpr
):
    """D = A·Bᵀ in tiles of 128 x 128, with a factor for each BLOCK elements of a row."""
    rows = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
    columns = tl.program_id(1) * 128 + tl.arange(0, 128)[:, None]
    BK: tl.constexpr = 128 * PER_BYTE
    total = tl.zeros((128, 128), tl.float32)
    for start in range(0, K, BK):
        codes = start // PER_BYTE + tl.arange(0, 128)[None, :]
        blocks = start // BLOCK + tl.arange(0, BK // BLOCK)[None, :]
        left = tl.load(A + rows * (K // PER_BYTE) + codes)
        right = tl.load(B + columns * (K // PER_BYTE) + codes)
        left_scales = tl.load(SA + rows * (K // BLOCK) + blocks)
        right_scales = tl.load(SB + columns * (K // BLOCK) + blocks)
        if BLOCK == 16:
            left_scales = left_scales.to(tl.float8e4nv, bitcast=True)
            right_scales = right_scales.to(tl.float8e4nv, bitcast=True)
        total = tl.dot_scaled(left, left_scales, FORMAT, right.T, right_scales, FORMAT, total)
    tl.store(D + rows * N + columns.T, total)


@triton.jit
def attention(
    Q,
    K,
    V,
    Out,
    length,
    SCALE: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
    DIM: tl.constexpr,
    CAUSAL: tl.constexpr,
    SPECIALIZE: tl.constexpr,
):
    """Softmax attention in one pass over the keys. Tensors are [heads * length, DIM]."""
    first_query = tl.program_id(0) * BM
    head = tl.program_id(1) * length
    queries = Q.load([head + first_query, 0])
    peak = tl.full((BM,), -1e30, tl.float32)
    mass = tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, DIM), tl.float32)
    stop = first_query + BM if CAUSAL else length
    for first_key in tl.range(0, stop, BN, warp_specialize=SPECIALIZE):
        logits = tl.dot(queries, K.load([head + first_key, 0]).T) * (SCALE * 1.4426950408889634)
        if CAUSAL:
            lead = tl.arange(0, BM)[:, None] - tl.arange(0, BN)[None, :]
            logits = tl.where(lead >= first_key - first_query, logits, -1e30)
        new_peak = tl.maximum(peak, tl.max(logits, 1))
        weights = tl.exp2(logits - new_peak[:, None])
        decay = tl.exp2(peak - new_peak)
        values = V.load([head + first_key, 0])
        total = tl.dot(weights.to(Q.dtype), values, total * decay[:, None])
        mass = mass * decay + tl.sum(weights, 1)
        peak = new_peak
    Out.store([head + first_query, 0], (total / mass[:, None]).to(Out.dtype))
