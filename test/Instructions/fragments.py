"""Matrices for the tensor cores: their values, and which lane holds which element."""

import numpy as np

from number_types import Float, type_named


def random_matrix(case, name, shape):
    """Returns the bits of the elements and their values."""
    kind = type_named(name).element
    if isinstance(kind, Float):
        raws = [kind.encode(value) for value in case.rng.standard_normal(shape).ravel().tolist()]
    else:
        raws = case.random(np.prod(shape), np.uint8).tolist()
    values = np.reshape([kind.decode(raw) for raw in raws], shape)
    return np.array(raws, f"uint{kind.bits}").reshape(shape), values.astype(np.float64)


def _by_lane(matrix, run):
    """Cuts a matrix into blocks of 8 rows, four lanes to a row and `run` elements to a lane.

    Returns [block row, block column, lane, element].
    """
    rows, columns = matrix.shape
    blocks = matrix.reshape(rows // 8, 8, columns // (4 * run), 4, run).transpose(0, 2, 1, 3, 4)
    return blocks.reshape(*blocks.shape[:2], 32, run)


def fragment(matrix, run=None):
    """Returns [thread, element]. A warp has up to 16 rows, and takes blocks column by column.

    A lane's run of elements fills a register unless `run` says otherwise.
    """
    blocks = _by_lane(matrix, run or max(4 // matrix.itemsize, 1))
    per_warp = min(len(blocks), 2)
    by_warp = blocks.reshape(-1, per_warp, *blocks.shape[1:]).transpose(0, 3, 2, 1, 4)
    return np.ascontiguousarray(by_warp).reshape(32 * len(by_warp), -1)


#: An accumulator's NumPy type, and the error allowed per unit of the sum of the terms' magnitudes.
ACCUMULATORS = {
    "f16": ("f2", 2**-10),
    "f32": ("f4", 2**-21),
    "f64": ("f8", 2**-50),
    "s32": ("i4", 0),
}


def expect_product(case, label, names, accumulator, a, b, c, slack=1):
    """Requires c + a·bᵀ in the accumulator registers."""
    dtype, error = ACCUMULATORS[accumulator]
    bound = fragment(slack * error * (abs(c) + abs(a) @ abs(b).T), 2)
    case.expect(
        label,
        names,
        fragment(c + a @ b.T, 2).astype(dtype),
        agree=lambda got, want: abs(got.astype(np.float64) - want) <= bound,
    )
