"""kernels/cute_gemm.cu in each arrangement that tcgen05.mma has."""

from dataclasses import dataclass
from functools import partial

from launching import Kernel, pointer, tensor_map_argument
from peers import HERE, compile_cuda, cutlass_flag
from program import Gemm

#: For each operand type: its C++ name, its size, and CuTe's name for the kind of MMA.
_OPERANDS = {
    "float16": ("half_t", 2, "F16BF16"),
    "bfloat16": ("bfloat16_t", 2, "F16BF16"),
    "float32": ("tfloat32_t", 4, "TF32"),
    "int8": ("int8_t", 1, "S8"),
}


@dataclass
class Arrangement:
    ctas: int
    m: int
    n: int
    #: CuTe's name for an operand's atom: its major mode, and its swizzle.
    a: str = "K_SW128"
    b: str = "K_SW128"
    load: str = "32dp32b16x"
    #: The tcgen05.st or tcgen05.cp that takes A to tensor memory, if it is to be read from there.
    store: str = ""
    tma: bool = False
    dtype: str = "float16"

    @property
    def k(self):
        return 256 // _OPERANDS[self.dtype][1]

    def instantiation(self, name):
        element, _, kind = _OPERANDS[self.dtype]
        total = "int32_t" if self.dtype == "int8" else "float"
        order_a, order_b = (f"Major::{atom.split('_')[0]}" for atom in (self.a, self.b))
        mma = f"SM100_MMA_{kind}{'_2x1SM' * (self.ctas == 2)}_{'TS' if self.store else 'SS'}"
        arguments = [
            *(name, element, total),
            f"{mma}<{element}, {element}, {total}, {self.m}, {self.n}, {order_a}, {order_b}>",
            *(order_a, f"Layout_{self.a}_Atom<{element}>"),
            *(order_b, f"Layout_{self.b}_Atom<{element}>"),
            str(self.k),
            f"SM100_TMEM_LOAD_{self.load}",
            f"SM100_{self.store}" if self.store else "void",
            str(self.tma).lower(),
        ]
        return f"GEMM({', '.join(arguments)})\n"


_ARRANGEMENTS = {
    "pair_k_major_tma": Arrangement(2, 256, 64, tma=True),
    "pair_mn_major_tma": Arrangement(2, 256, 128, "MN_SW128", "MN_SW128", tma=True),
    "pair_m128": Arrangement(2, 128, 64, "K_SW64", "MN_SW32", dtype="bfloat16"),
    "pair_a_in_tmem": Arrangement(2, 256, 32, b="K_SW32", store="TMEM_STORE_32dp32b8x"),
    "single_unswizzled": Arrangement(1, 128, 32, "MN_INTER", "K_INTER", "16dp128b4x"),
    "single_m64": Arrangement(1, 64, 64, "MN_SW64", "MN_INTER", "16dp256b2x"),
    "single_a_in_tmem": Arrangement(
        1, 128, 32, b="MN_SW64", load="16dp64b8x", store="TMEM_STORE_16dp256b1x"
    ),
    "single_m64_a_in_tmem": Arrangement(1, 64, 32, load="16dp32b8x", store="TMEM_STORE_16dp128b2x"),
    "single_a_copied": Arrangement(1, 128, 32, store="UTCCP_128dp256bit_1cta"),
    "pair_a_copied": Arrangement(2, 256, 32, "K_INTER", store="UTCCP_128dp128bit_2cta"),
    "single_tf32": Arrangement(1, 128, 32, "MN_SW128_32B", "K_SW64", dtype="float32"),
    "single_int8": Arrangement(1, 128, 32, "MN_SW128", "K_SW32", dtype="int8"),
}


def _atom_map(parameter, size):
    """A map whose box is one atom of the 128-byte swizzle."""
    rows, columns = parameter["shape"]
    return {
        "base": parameter["name"],
        "dtype": f"uint{8 * size}",
        "dims": [columns, rows],
        "strides": [columns * size],
        "box": [128 // size, 8],
        "swizzle": "128B",
    }


def _program(name, case):
    # One translation unit holds all, since most of nvcc's time goes to CuTe's headers.
    source = (HERE / "kernels" / "cute_gemm.cu").read_text()
    source += "".join(each.instantiation(entry) for entry, each in _ARRANGEMENTS.items())
    ptx = compile_cuda(source, cutlass_flag())
    result = "int32" if case.dtype == "int8" else "float32"
    k_major = [atom.startswith("K") for atom in (case.a, case.b)]
    gemm = Gemm(case.m, case.n, case.k, case.dtype, result, k_major)
    size = _OPERANDS[case.dtype][1]
    kernel = Kernel(
        ptx,
        entry=name,
        arch="sm_100a",
        parameters=gemm.parameters,
        arguments=[*map(pointer, "ABD"), *map(tensor_map_argument, (0, 1))],
        tensor_maps=[_atom_map(parameter, size) for parameter in gemm.parameters[:2]],
        grid=[case.ctas],
        cluster=[case.ctas],
        block=[128],
        shared_bytes=65536,
    )
    return gemm.computed_by(kernel)


BLACKWELL = {name: partial(_program, name, case) for name, case in _ARRANGEMENTS.items()}
