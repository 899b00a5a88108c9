"""kernels/triton_kernels.py as Triton compiles and launches it."""

import math
from functools import partial

import numpy as np

from launching import Kernel, buffer, integer, pointer, tensor_map_argument
from peers import HERE, compile_in_python
from program import Gemm, Program, ScaledGemm, random_operand
from support import ATTENTION_TOLERANCE

_TYPE_NAMES = {
    "float16": "fp16",
    "bfloat16": "bf16",
    "float32": "fp32",
    "float8_e4m3fn": "fp8e4nv",
    "uint8": "u8",
}


def _tensor_map(parameter, chosen):
    rows, columns = parameter["shape"]
    size = chosen["elem_size"]
    return {
        "base": parameter["name"],
        "dtype": parameter["dtype"] if size > 1 else "uint8",
        "dims": [columns, rows],
        "strides": [columns * size],
        "box": chosen["block_size"][::-1],
        "swizzle": ["none", "32B", "64B", "128B"][chosen["swizzle"]],
    }


def _kernel(function, capability, parameters, blocks, sizes, constants, grid, **options):
    """Buffers are passed through descriptors if `blocks` gives their boxes, else by address."""
    types = dict.fromkeys(sizes, "i32")
    for parameter in parameters:
        name, element = parameter["name"], _TYPE_NAMES[parameter["dtype"]]
        types[name] = f"tensordesc<{element}{list(blocks[name])}>" if blocks else "*" + element
    request = {
        "function": function,
        "capability": capability,
        "types": types,
        "constants": constants,
        "options": options,
    }
    compiled = compile_in_python("triton", HERE / "kernels" / "triton_kernels.py", request)

    arguments, maps = [], []
    for index, parameter in enumerate(parameters):
        if not blocks:
            arguments.append(pointer(parameter["name"]))
            continue
        shape = parameter["shape"]
        maps.append(_tensor_map(parameter, compiled["tensordesc_meta"][index]))
        arguments.append(tensor_map_argument(index))
        arguments += [integer("int32", extent) for extent in shape]
        arguments += [integer("int64", stride) for stride in (shape[1], 1)]
    arguments += [integer("int32", size) for size in sizes.values()]
    # Every kernel ends with pointers to its own scratch memory and to a profiler's.
    scratch = {"name": "scratch", "bytes": compiled["global_scratch_size"] * math.prod(grid)}
    arguments += [pointer("scratch"), integer("uint64", 0)]
    return Kernel(
        compiled["ptx"],
        entry=function,
        arch=f"sm_{capability}" + "a" * (capability >= 90),
        parameters=parameters,
        arguments=arguments,
        tensor_maps=maps,
        scratch=[scratch],
        grid=grid,
        block=[32 * compiled["num_warps"]],
        shared_bytes=compiled["shared"],
    )


def pointer_gemm(capability, dtype="float16", result=None, tile=(128, 128, 64), k_major=True):
    """No size is a multiple of the tile's."""
    m, n, k = 208, 144, 336
    gemm = Gemm(m, n, k, dtype, result, (k_major, k_major))
    constants = {**dict(zip(("BM", "BN", "BK"), tile, strict=True)), "K_MAJOR": k_major}
    grid = [-(-m // tile[0]), -(-n // tile[1])]
    sizes = {"M": m, "N": n, "K": k}
    return gemm.computed_by(
        _kernel("pointer_gemm", capability, gemm.parameters, None, sizes, constants, grid)
    )


def tma_gemm(capability, dtype="float16", result=None, tile=(128, 128, 64), specialize=False):
    """Two CTAs share six tiles or more, and the pipeline wraps around within each."""
    m, n, k = 368, 208, 336
    bm, bn, bk = tile
    gemm = Gemm(m, n, k, dtype, result)
    blocks = {"A": (bm, bk), "B": (bn, bk), "D": (bm, bn)}
    constants = {"BM": bm, "BN": bn, "BK": bk, "SPECIALIZE": specialize}
    sizes = {"M": m, "N": n, "K": k}
    return gemm.computed_by(
        _kernel("tma_gemm", capability, gemm.parameters, blocks, sizes, constants, [2])
    )


def self_described_gemm(capability, gather=False):
    sizes = {"M": 208, "N": 112, "K": 208}
    gemm = Gemm(*sizes.values(), "float16")
    constants = {"GATHER": gather}
    return gemm.computed_by(
        _kernel("self_described_gemm", capability, gemm.parameters, None, sizes, constants, [2, 2])
    )


def scaled_gemm(dtype, block, capability=100):
    m, n, k = 256, 128, 1024
    gemm = ScaledGemm(m, n, k, (dtype, dtype), block)
    constants = {
        "FORMAT": dtype.split("_")[1].removesuffix("fn"),
        "PER_BYTE": 2 if dtype.startswith("float4") else 1,
        "BLOCK": block,
    }
    grid = [m // 128, n // 128]
    return gemm.computed_by(
        _kernel("scaled_gemm", capability, gemm.parameters, None, {"N": n, "K": k}, constants, grid)
    )


def attention(capability, dim, causal, specialize=False):
    heads, length, bm, bn = 2, 256, 128, 64
    rng = np.random.default_rng(dim)
    inputs = {name: random_operand(rng, (heads * length, dim), "float16") for name in "QKV"}
    q, k, v = (x.reshape(heads, length, dim).astype(np.float64) for x in inputs.values())
    weights = np.exp(q @ k.swapaxes(1, 2) / np.sqrt(dim))
    if causal:
        weights = np.tril(weights)
    expected = (weights @ v / weights.sum(2, keepdims=True)).reshape(-1, dim)

    blocks = {"Q": (bm, dim), "K": (bn, dim), "V": (bn, dim), "Out": (bm, dim)}
    parameters = [buffer(name, "float16", expected.shape, name == "Out") for name in blocks]
    constants = {
        "SCALE": dim**-0.5,
        "BM": bm,
        "BN": bn,
        "DIM": dim,
        "CAUSAL": causal,
        "SPECIALIZE": specialize,
    }
    grid = [length // bm, heads]
    kernel = _kernel(
        "attention",
        capability,
        parameters,
        blocks,
        {"length": length},
        constants,
        grid,
        num_stages=2,
    )
    return Program(kernel, inputs, "Out", expected, ATTENTION_TOLERANCE["float16"], by_row=True)


BLACKWELL = {
    "gemm": partial(pointer_gemm, 100),
    "gemm_mn_major": partial(pointer_gemm, 100, "bfloat16", k_major=False),
    "gemm_m64": partial(pointer_gemm, 100, tile=(64, 64, 32)),
    "gemm_tf32": partial(pointer_gemm, 100, "float32", tile=(128, 64, 16)),
    "tma_gemm": partial(tma_gemm, 100),
    "tma_gemm_fp8": partial(tma_gemm, 100, "float8_e4m3fn", "float16", tile=(128, 64, 32)),
    "specialized_gemm": partial(tma_gemm, 100, specialize=True),
    "gathering_gemm": partial(self_described_gemm, 100, gather=True),
    "mxfp8_gemm": partial(scaled_gemm, "float8_e4m3fn", 32),
    "mxfp4_gemm": partial(scaled_gemm, "float4_e2m1fn", 32),
    "nvfp4_gemm": partial(scaled_gemm, "float4_e2m1fn", 16),
    "attention": partial(attention, 100, 128, causal=False),
    "specialized_attention": partial(attention, 100, 64, causal=True, specialize=True),
}
HOPPER = {
    "gemm": partial(pointer_gemm, 90),
    "gemm_mn_major": partial(pointer_gemm, 90, "bfloat16", k_major=False),
    "gemm_mma_sync": partial(pointer_gemm, 90, tile=(32, 64, 32)),
    "tma_gemm": partial(tma_gemm, 90),
    "self_described_gemm": partial(self_described_gemm, 90),
    "attention": partial(attention, 90, 64, causal=True),
}
BY_WARPS = {
    "80-gemm": partial(pointer_gemm, 80),
    "80-gemm_mn_major": partial(pointer_gemm, 80, "bfloat16", k_major=False),
    "80-gemm_tf32": partial(pointer_gemm, 80, "float32", tile=(128, 64, 16)),
    "89-gemm_fp8": partial(pointer_gemm, 89, "float8_e4m3fn", "float16", tile=(128, 64, 64)),
    "120-tma_gemm": partial(tma_gemm, 120, tile=(128, 64, 64)),
    "120-mxfp8_gemm": partial(scaled_gemm, "float8_e4m3fn", 32, 120),
    "120-mxfp4_gemm": partial(scaled_gemm, "float4_e2m1fn", 32, 120),
    "120-nvfp4_gemm": partial(scaled_gemm, "float4_e2m1fn", 16, 120),
}
