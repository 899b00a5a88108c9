"""Random block-scaled matrices: their bytes, and the values that those stand for."""

import numpy as np

from support import Array


def _decode_float(codes: Array, exponent_bits: int, fraction_bits: int) -> Array:
    """The finite values of a small float with a sign and subnormals."""
    codes = codes.astype(int)
    fraction = codes % 2**fraction_bits / 2**fraction_bits
    exponent = (codes >> fraction_bits) % 2**exponent_bits
    bias = 2 ** (exponent_bits - 1) - 1
    magnitude = (fraction + (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) - bias)
    return np.asarray(np.where(codes >> (exponent_bits + fraction_bits), -magnitude, magnitude))


def decode(codes: Array, dtype: str) -> Array:
    if dtype == "float8_e8m0fnu":
        return np.asarray(np.ldexp(1.0, codes.astype(int) - 127))
    if dtype == "float4_e2m1fn":
        return _decode_float(np.stack([codes & 15, codes >> 4], -1), 2, 1).reshape(len(codes), -1)
    return _decode_float(codes, *{"float8_e4m3fn": (4, 3), "float8_e5m2": (5, 2)}[dtype])


def in_blocks(scales: Array) -> Array:
    """Stores each 128 x 4 block as 32 lines, which hold rows r, r + 32, r + 64 and r + 96."""
    rows, columns = scales.shape
    blocks = scales.reshape(rows // 128, 4, 32, columns // 4, 4).transpose(0, 3, 2, 1, 4)
    return np.ascontiguousarray(blocks).reshape(rows, columns)


def random_matrix(
    rows: int, row_bytes: int, dtype: str, scale_dtype: str, block: int, seed: int
) -> tuple[Array, Array, Array]:
    """The bytes of the elements, those of the scales in blocks, and the scaled values."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 256, (rows, row_bytes), np.uint8)
    if dtype != "float4_e2m1fn":
        codes &= 0xBF  # finite, and below 2
    elements = decode(codes, dtype)
    one = 127 if scale_dtype == "float8_e8m0fnu" else 56
    scales = rng.integers(one - 3, one + 4, (rows, elements.shape[1] // block), np.uint8)
    return codes, in_blocks(scales), elements * np.repeat(decode(scales, scale_dtype), block, 1)
