"""A warp's matrix instructions: ldmatrix, stmatrix, movmatrix and mma.sync."""

import numpy as np

from case import TILE, Case, braces, registers
from fragments import expect_product, fragment, random_matrix


def matrix_moves():
    case = Case("matrix moves", threads=32)
    for count in (1, 2, 4):
        for transposed in (False, True):
            suffix = f"sync.aligned.m8n8.x{count}{'.trans' * transposed}.shared.b16"
            names = registers(0, count)
            memory = case.random((64, 8), np.uint16)
            rows = case.rng.permutation(64)[:32].astype(np.uint32)
            used = rows[: 8 * count].reshape(count, 8)

            def held(matrices, transposed=transposed):
                return np.hstack([fragment(m.T if transposed else m) for m in matrices])

            case.fill_shared(TILE, memory)
            case.load("%r8", rows)
            case.emit(
                f"mad.lo.u32 %r8, %r8, 16, %smem; ldmatrix.{suffix} {braces(names)}, [%r8+{TILE}];"
            )
            case.expect(f"ldmatrix.{suffix}", names, held(memory[used]))

            stored = memory.copy()
            stored[used] = case.random((count, 8, 8), np.uint16)
            case.load(names, held(stored[used]))
            case.emit(f"bar.warp.sync -1; stmatrix.{suffix} [%r8+{TILE}], {braces(names)};")
            case.expect_shared(f"stmatrix.{suffix}", TILE, stored)

    matrix = case.random((8, 8), np.uint16)
    case.load("%r1", fragment(matrix))
    case.emit("movmatrix.sync.aligned.m8n8.trans.b16 %r0, %r1;")
    case.expect("movmatrix", "%r0", fragment(matrix.T))
    return case


def _products(name, forms):
    case = Case(name, threads=32)
    for m, k, accumulator, left, right in forms:
        prefix, size = ("%d", 8) if accumulator == "f64" else ("%r", 4)
        values, groups, used = [], [], 0
        for element, shape, run in (
            (left, (m, k), None),
            (right, (8, k), None),
            (accumulator, (m, 8), 2),
        ):
            bits, matrix = random_matrix(case, element, shape)
            held = fragment(bits, run)
            names = registers(used, held[0].nbytes // size, prefix)
            case.load(names, held)
            used += len(names)
            values.append(matrix)
            groups.append(names)
        opcode = f"mma.sync.aligned.m{m}n8k{k}.row.col.{accumulator}.{left}.{right}.{accumulator}"
        case.emit(f"{opcode} {', '.join(map(braces, [groups[2], *groups]))};")
        expect_product(case, opcode, groups[2], accumulator, *values)
    return case


def mma_16_bit():
    types = (("f32", "f16"), ("f16", "f16"), ("f32", "bf16"))
    return _products(
        "halves", [(16, k, total, name, name) for k in (8, 16) for total, name in types]
    )


def mma_wide():
    singles = [(16, k, "f32", "tf32", "tf32") for k in (4, 8)]
    doubles = [(m, k, "f64", "f64", "f64") for m, k in ((8, 4), (16, 4), (16, 8), (16, 16))]
    return _products("wide", singles + doubles)


def mma_8_bit():
    shapes = ((8, 16), (16, 16), (16, 32))
    integers = [(*shape, "s32", *pair) for shape in shapes for pair in (("s8", "s8"), ("u8", "s8"))]
    floats = [(16, 32, "f32", *pair) for pair in (("e4m3", "e4m3"), ("e5m2", "e4m3"))]
    return _products("bytes", integers + floats)


CASES = [matrix_moves, mma_16_bit, mma_wide, mma_8_bit]
