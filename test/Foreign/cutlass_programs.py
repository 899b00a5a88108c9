"""kernels/cutlass_gemm.cu for each kind of operand, launched as CUTLASS's own host code says."""

import json
from functools import partial

from launching import Kernel, integer, pointer, tensor_map_argument
from peers import HERE, compile_and_run_cuda, cutlass_flag
from program import Gemm, ScaledGemm

_BUFFER_MARK, _MAP_MARK = 0xB0FFE400000000, 0x7E4504000000000
_BUFFERS = {_BUFFER_MARK + 256 * i: name for i, name in enumerate(["A", "B", "D", "SA", "SB"])}

#: The manifest's names for the members of the driver's enumerations.
_MAP_DTYPES = [
    *("uint8", "uint16", "uint32", "int32", "uint64", "int64", "float16", "float32", "float64"),
    *("bfloat16", "float32_ftz", "tfloat32", "tfloat32_ftz"),
    *("16u4_align8b", "16u4_align16b", "16u6_align16b"),
]
_SWIZZLES = ["none", "32B", "64B", "128B", "128B_atom_32B"]

_ELEMENTS = {
    "float16": "half_t",
    "float8_e4m3fn": "float_e4m3_t",
    "float8_e5m2": "float_e5m2_t",
    "float4_e2m1fn": "float_e2m1_t",
}


def _struct(words):
    """The kernel's one parameter, with the test's buffers and maps in place of their marks."""
    fields = []
    for index, word in enumerate(words):
        if word in _BUFFERS:
            field = pointer(_BUFFERS[word])
        elif word >> 8 == _MAP_MARK >> 8:
            field = tensor_map_argument(word - _MAP_MARK)
        elif word:
            field = integer("int64", word - (word >> 63 << 64))
        else:
            continue
        fields.append({**field, "at": 8 * index})
    return {"kind": "struct", "size": 8 * len(words), "fields": fields}


def _program(gemm, types, tile, cluster):
    macros = {
        **{f"TYPE_{x}": name for x, name in zip("ABD", types, strict=True)},
        **{f"SIZE_{x}": size for x, size in zip("MNK", gemm.sizes, strict=True)},
        **{f"TILE_{x}": size for x, size in zip("MNK", tile, strict=True)},
        **{f"CLUSTER_{x}": size for x, size in zip("MN", cluster, strict=True)},
        "SCALED": int(isinstance(gemm, ScaledGemm)),
    }
    source = "".join(f"#define {name} {value}\n" for name, value in macros.items())
    source += (HERE / "kernels" / "cutlass_gemm.cu").read_text()
    ptx, printed = compile_and_run_cuda(source, cutlass_flag())
    launch = json.loads(printed)
    for fields in launch["tensor_maps"]:
        fields["base"] = _BUFFERS[fields["base"]]
        fields["dtype"] = _MAP_DTYPES[fields["dtype"]]
        fields["swizzle"] = _SWIZZLES[fields["swizzle"]]
    arguments = [_struct(launch.pop("words"))]
    # Two clusters are resident, and must take the others' tiles.
    sms = 2 * cluster[0] * cluster[1]
    return gemm.computed_by(
        Kernel(
            ptx, "entry", "sm_100a", gemm.parameters, arguments, cluster=cluster, sms=sms, **launch
        )
    )


def _dense(dtype, tile, cluster):
    gemm = Gemm(3 * tile[0] - 40, 2 * tile[1] * cluster[1] - 24, 384, dtype, "float16")
    return _program(gemm, [_ELEMENTS[dtype]] * 2 + ["half_t"], tile, cluster)


def _scaled(dtypes, block, tile, cluster):
    gemm = ScaledGemm(3 * tile[0], 2 * tile[1], 3 * tile[2], dtypes, block, interleaved=True)
    family = "nv" if block == 16 else "mx"
    types = [f"{family}_{dtype.split('_')[0]}_t<{_ELEMENTS[dtype]}>" for dtype in dtypes]
    return _program(gemm, [*types, "float"], tile, cluster)


_FP4 = "float4_e2m1fn"
BLACKWELL = {
    "pair_multicast": partial(_dense, "float16", (256, 128, 64), [2, 2]),
    "fp8": partial(_dense, "float8_e5m2", (128, 64, 128), [1, 2]),
    "mxfp8": partial(_scaled, ("float8_e4m3fn", "float8_e5m2"), 32, (128, 128, 128), [1, 1]),
    "mxfp8_by_mxfp4": partial(_scaled, ("float8_e4m3fn", _FP4), 32, (256, 128, 128), [2, 1]),
    "nvfp4": partial(_scaled, (_FP4, _FP4), 16, (256, 256, 256), [2, 1]),
}
