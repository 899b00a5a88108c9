"""Another compiler's kernel, with inputs for it and the result that it must give."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np

from launching import Kernel, buffer
from support import GEMM_TOLERANCE

_FRACTION_BITS = {"float16": 10, "bfloat16": 7, "float32": 10, "float8_e4m3fn": 3, "float8_e5m2": 2}


@dataclass
class Program:
    kernel: Kernel
    inputs: dict
    output: str
    expected: np.ndarray
    #: These two are as in `support.assert_right`.
    tolerance: float
    by_row: bool = False


def random_operand(rng, shape, dtype):
    """Values that `dtype` holds exactly; for float32, that the tensor cores' tf32 does."""
    if dtype == "int8":
        return rng.integers(-128, 128, shape).astype(np.int8)
    values = (np.round(rng.standard_normal(shape) * 512) / 512).astype(np.float32)
    return (values.view(np.int32) & -(1 << 23 - _FRACTION_BITS[dtype])).view(np.float32)


class Gemm:
    """D = A·Bᵀ. An operand that is not K-major is stored transposed."""

    def __init__(self, m, n, k, dtype, result=None, k_major=(True, True)):
        rng = np.random.default_rng([m, n, k])
        a, b = random_operand(rng, (m, k), dtype), random_operand(rng, (n, k), dtype)
        self.sizes = m, n, k
        self.result = result or dtype
        self.expected = a.astype(np.float64) @ b.astype(np.float64).T
        self.inputs = {
            name: matrix if plain else matrix.T.copy()
            for name, matrix, plain in zip("AB", (a, b), k_major, strict=True)
        }
        self.parameters = [buffer(name, dtype, x.shape) for name, x in self.inputs.items()]
        self.parameters.append(buffer("D", self.result, (m, n), written=True))

    def computed_by(self, kernel):
        tolerance = {**GEMM_TOLERANCE, "float32": 1e-5, "int32": 0}[self.result]
        return Program(kernel, self.inputs, "D", self.expected, tolerance)


def _random_codes(rng, shape, dtype):
    """Returns the bytes of random values, two to a byte if they have four bits, and the values."""
    if dtype == "float8_e8m0fnu":
        values = 2.0 ** rng.integers(-3, 4, shape)
    else:
        values = 2 * rng.standard_normal(shape)
    values = values.astype(getattr(ml_dtypes, dtype))
    codes = values.view(np.uint8)
    if dtype == "float4_e2m1fn":
        codes = codes[:, ::2] | codes[:, 1::2] << 4
    return codes, values.astype(np.float64)


class ScaledGemm(Gemm):
    """D = A·Bᵀ in float32, where each `block` elements of a row have a factor in SA or SB.

    All four inputs are passed as bytes. `interleaved` factors are stored in tiles of 128 rows by
    four blocks, with rows r, r + 32, r + 64 and r + 96 side by side.
    """

    def __init__(self, m, n, k, dtypes, block, interleaved=False):
        rng = np.random.default_rng([m, n, k])
        self.sizes, self.result, self.inputs = (m, n, k), "float32", {}
        operands = []
        for name, rows, dtype in zip("AB", (m, n), dtypes, strict=True):
            self.inputs[name], values = _random_codes(rng, (rows, k), dtype)
            scale_dtype = "float8_e4m3fn" if block == 16 else "float8_e8m0fnu"
            codes, scales = _random_codes(rng, (rows, k // block), scale_dtype)
            if block == 16:
                codes = codes & 0x7F
            if interleaved:
                tiles = codes.reshape(rows // 128, 4, 32, -1, 4).transpose(0, 3, 2, 1, 4)
                codes = tiles.reshape(codes.shape)
            self.inputs["S" + name] = codes
            operands.append(values * np.repeat(abs(scales), block, 1))
        self.expected = operands[0] @ operands[1].T
        self.parameters = [buffer(name, "uint8", x.shape) for name, x in self.inputs.items()]
        self.parameters.append(buffer("D", "float32", (m, n), written=True))
