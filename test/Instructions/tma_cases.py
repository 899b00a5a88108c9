"""Bulk copies through tensor maps."""

from dataclasses import dataclass

import numpy as np

from async_cases import COMPLETE_TX, FINISH_BULK_GROUP, REDUCTIONS, expect_bytes
from case import POISON, TILE, Case, braces, raw_bytes
from float_forms import exact_sum
from number_types import operands
from scalar import Form, agreement, evaluate_all

#: What TMA gives for each 16 bits of an element outside the tensor, if it is to fill with NaN.
NAN_FILL = 0x7FF7


def swizzled(address, width):
    """Where a swizzle of `width` bytes moves a shared-memory address. 16 stands for none."""
    return address ^ (address >> 7 & width // 16 - 1) << 4


@dataclass
class Copy:
    """Shapes and coordinates are in NumPy's order, the outermost first."""

    dtype: str
    shape: tuple
    box: tuple
    corner: tuple
    swizzle: int = 16
    #: Of the box from a multiple of 1024 bytes.
    offset: int = 0
    steps: tuple = ()
    nan_fill: bool = False
    #: If it is not `dtype`.
    map_dtype: str = ""

    def tensor(self, case):
        """Random contents, with rows padded to a multiple of 32 bytes."""
        per_line = 32 // np.dtype(self.dtype).itemsize
        return case.numbers(
            (*self.shape[:-1], -(-self.shape[-1] // per_line) * per_line), self.dtype
        )

    def address(self, case, tensor, offset):
        """Makes the map, and returns the instruction's tensor operand."""
        case.load_tensor_map(
            "%d1",
            offset,
            dtype=self.map_dtype or self.dtype,
            dims=self.shape[::-1],
            strides=tensor.strides[-2::-1],
            box=self.box[::-1],
            element_strides=self.steps[::-1] or [1] * len(self.box),
            swizzle="none" if self.swizzle == 16 else f"{self.swizzle}B",
            fill="nan" if self.nan_fill else "zero",
        )
        return f"[%d1, {braces(map(str, self.corner[::-1]))}]"

    def elements(self, shape):
        """The box's coordinates that lie within `shape`, and which of its elements those are."""
        steps = self.steps or [1] * len(self.box)
        axes = [
            c + np.arange(0, n, s) for c, n, s in zip(self.corner, self.box, steps, strict=True)
        ]
        grid = np.meshgrid(*axes, indexing="ij")
        inside = np.all([(x >= 0) & (x < n) for x, n in zip(grid, shape, strict=True)], axis=0)
        return tuple(x[inside] for x in grid), inside

    def image(self, tile):
        """Shared memory from TILE on, holding the box. Rows are padded to the swizzle."""
        rows = raw_bytes(tile).reshape(-1, tile.shape[-1] * tile.itemsize)
        pitch = max(rows.shape[1], self.swizzle)
        places = self.offset + pitch * np.arange(len(rows))[:, None] + np.arange(rows.shape[1])
        image = np.full((places.max() // 1024 + 2) * 1024, POISON, np.uint8)
        image[swizzled(places, self.swizzle)] = rows
        return image

    def loaded(self, tensor):
        where, inside = self.elements(self.shape)
        tile = np.zeros(inside.shape, self.dtype)
        if self.nan_fill:
            tile.view(np.uint16)[...] = NAN_FILL
        tile[inside] = tensor[where]
        return tile


def _loads(name, copies):
    case = Case(name)
    case.init_barrier(0, 1)
    for number, copy in enumerate(copies):
        tensor = copy.tensor(case)
        tile = copy.loaded(tensor)
        image = copy.image(tile)
        case.poison_shared(TILE, image.nbytes)
        source = copy.address(case, tensor, case.input(tensor))
        rank = f"{len(copy.box)}d"
        spaces = ["shared::cluster.global.tile", "shared::cta.global"][number % 2]
        expect_bytes(case, 0, tile.nbytes)
        case.emit(f"""
            @%first prefetch.tensormap [%d1];
            @%first cp.async.bulk.prefetch.tensor.{rank}.L2.global {source};
            @%first cp.async.bulk.tensor.{rank}.{spaces}.{COMPLETE_TX}
                [%smem+{TILE + copy.offset}], {source}, [%smem];""")
        case.wait(0, number % 2)
        case.expect_shared(str(copy), TILE, image)
    return case


def _store(case, copy, operation="", update=lambda old, new: new):
    tensor = copy.tensor(case)
    # The innermost extent is clipped only to a multiple of 16 bytes.
    per_chunk = 16 // tensor.itemsize
    where, inside = copy.elements((*copy.shape[:-1], -(-copy.shape[-1] // per_chunk) * per_chunk))
    tile = case.numbers(inside.shape, copy.dtype)
    expected = tensor.copy()
    expected[where] = update(tensor[where], tile[inside])
    case.fill_shared(TILE, copy.image(tile))
    target = copy.address(
        case, tensor, case.output(f"{operation} {copy}", expected, initial=tensor)
    )
    opcode = (
        f"cp{'.reduce' * bool(operation)}.async.bulk.tensor.{len(copy.box)}d.global.shared::cta"
    )
    case.emit(
        f"@%first {opcode}{operation}.tile.bulk_group {target}, [%smem+{TILE + copy.offset}];"
    )
    case.emit(FINISH_BULK_GROUP)


def _stores(name, copies):
    case = Case(name)
    for copy in copies:
        _store(case, copy)
    return case


_SWIZZLES = [
    Copy(dtype, (40, 256), (19, width // np.dtype(dtype).itemsize), (5, 32), width, offset)
    for width in (16, 32, 64, 128)
    for dtype, offset in (("float16", 0), ("uint8", 0), ("float32", 384))
]
_RANKS = [
    Copy("uint32", (300,), (256,), (8,)),
    Copy("uint16", (20, 300), (7, 200), (3, 16)),
    Copy("float64", (5, 9, 32), (3, 4, 16), (1, 2, 8), 128),
    Copy("int32", (3, 4, 5, 16), (2, 3, 2, 8), (1, 0, 3, 4), 32),
    Copy("int64", (3, 3, 4, 5, 16), (2, 2, 3, 2, 8), (1, 0, 1, 2, 4), 64),
]
_PAST_THE_END = [
    Copy("float16", (20, 96), (16, 64), (11, 64), 128),
    Copy("float16", (20, 50), (8, 64), (0, 0), 128),
    Copy("float32", (3, 6, 10), (2, 8, 8), (2, 1, 4)),
    Copy("uint8", (8, 64), (8, 32), (8, 0), 32),
]
_STEPPED = [
    Copy("float16", (40, 64), (15, 32), (3, 0), 64, steps=(2, 1)),
    Copy("uint32", (9, 9, 8), (8, 7, 8), (4, 0, 0), steps=(3, 4, 1)),
]
_SHORT_ROWS = [
    Copy("float16", (32, 64), (16, columns), (2, 16), width)
    for columns, width in ((32, 128), (8, 128), (24, 64), (8, 32))
]


def tma_loads():
    return _loads("loads", _SWIZZLES + _RANKS)


def tma_fill():
    before_the_start = [
        Copy("float16", (20, 96), (16, 64), (-3, -24), 128),
        Copy("float16", (6, 24), (8, 32), (-1, 0), 64, nan_fill=True),
        Copy("float32", (6, 9), (8, 16), (1, -4), nan_fill=True),
    ]
    return _loads("fill", _PAST_THE_END + before_the_start)


def tma_element_strides():
    return _loads("strides", _STEPPED)


def tma_rows_shorter_than_the_swizzle():
    return _loads("short rows", _SHORT_ROWS)


def tma_stores():
    return _stores("stores", _SWIZZLES + _RANKS)


def tma_clipping():
    return _stores("clipping", _PAST_THE_END)


def tma_reductions():
    case = Case("reductions")
    for op, _, dtype, update in REDUCTIONS:
        columns = 64 // np.dtype(dtype).itemsize
        _store(
            case, Copy(dtype, (10, 2 * columns), (8, columns), (4, columns), 64), "." + op, update
        )
    return case


def tma_float32_variants():
    """A map's type says whether a load rounds to tf32, and whether a sum keeps subnormals."""
    case = Case("variants")
    case.init_barrier(0, 1)
    old, new = (operands("f32", i).reshape(16, 32) for i in range(2))
    agree = agreement(Form("", ["f32"], None), np.ones(old.size, bool))
    for number, name in enumerate(["float32", "float32_ftz", "tfloat32", "tfloat32_ftz"]):
        copy = Copy("uint32", old.shape, old.shape, (0, 0), map_dtype=name)
        source = copy.address(case, old, case.input(old))
        expect_bytes(case, 0, old.nbytes)
        case.emit(f"""@%first cp.async.bulk.tensor.2d.shared::cta.global.{COMPLETE_TX}
            [%smem+{TILE}], {source}, [%smem];""")
        case.wait(0, number % 2)
        loaded = Form("cvt.rn", ["tf32" if name[0] == "t" else "f32", "f32"], float)
        case.expect_shared(f"a load of {name}", TILE, evaluate_all(loaded, old), agree=agree)

        add = Form("add.ftz" if "ftz" in name else "add", ["f32"] * 3, exact_sum)
        total = evaluate_all(add, old, new)
        case.fill_shared(TILE, new)
        offset = case.output(f"a sum of {name}", total, initial=old, agree=agree)
        case.emit(f"""@%first cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group
            {copy.address(case, old, offset)}, [%smem+{TILE}];""")
        case.emit(FINISH_BULK_GROUP)
        case.meet()
    return case


def tma_multicast():
    """One CTA of four loads for those in a mask, which need not include it."""
    case = Case("multicast", ctas=4, cluster=4)
    copy = Copy("float16", (32, 128), (16, 64), (20, 64), 128)
    for number, (sender, mask) in enumerate(((0, 0b1111), (2, 0b0110), (3, 0b0101))):
        tensor = copy.tensor(case)
        tile = copy.loaded(tensor)
        receives = (mask >> np.arange(4) & 1).astype(np.uint32)
        expected = np.where(receives[:, None], copy.image(tile), POISON).astype(np.uint8)
        barrier = 8 * number
        case.poison_shared(TILE, expected[0].nbytes)
        case.init_barrier(barrier, 1)
        case.load("%r0", np.repeat(receives * tile.nbytes, case.threads))
        expect_bytes(case, barrier, "%r0")
        source = copy.address(case, tensor, case.input(tensor))
        options = f"{COMPLETE_TX}.multicast::cluster.L2::cache_hint"
        case.emit(f"""
            setp.eq.u32 %p0, %id, {sender * case.threads};
            mov.u16 %h0, {mask};
            createpolicy.fractional.L2::evict_first.b64 %d2, 1.0;
            @%p0 cp.async.bulk.tensor.2d.shared::cluster.global.{options}
                [%smem+{TILE}], {source}, [%smem+{barrier}], %h0, %d2;""")
        case.wait(barrier, 0)
        case.meet()
        case.expect_shared(f"multicast from {sender} to {mask:04b}", TILE, expected)
    return case


CASES = [
    tma_loads,
    tma_fill,
    tma_element_strides,
    tma_rows_shorter_than_the_swizzle,
    tma_stores,
    tma_clipping,
    tma_reductions,
    tma_float32_variants,
    tma_multicast,
]
