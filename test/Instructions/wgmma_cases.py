"""wgmma, with each operand laid out as the ISA's table of canonical layouts says."""

from dataclasses import dataclass

import numpy as np

from case import POISON, TILE, Case, braces, registers
from fragments import expect_product, fragment, random_matrix
from tma_cases import swizzled

#: Each instruction covers this much of K, and a product takes two instructions.
STEP_BYTES = 32
STEPS = 2
_SWIZZLE_CODES = {16: 0, 128: 1, 64: 2, 32: 3}


@dataclass(frozen=True)
class Layout:
    """Atoms of 8 lines, each as wide as the swizzle, with gaps so that no stride is implied."""

    swizzle: int = 128
    k_major: bool = True
    #: The 128-byte line, counted from a multiple of 1024 bytes, at which the pattern starts.
    base_offset: int = 0

    def place(self, bits):
        """Returns an image of shared memory, each step's start, and the two descriptor offsets."""
        lines = np.ascontiguousarray(bits if self.k_major else bits.T).view(np.uint8)
        atom = 8 * self.swizzle
        across = 2 * atom if len(lines) <= 64 else atom
        down = across * -(-lines.shape[1] // self.swizzle) + atom * (len(lines) <= 64)

        def address(line, byte):
            within = line % 8 * self.swizzle + byte % self.swizzle
            return line // 8 * down + byte // self.swizzle * across + within

        places = address(*np.indices(lines.shape))
        image = np.full((places.max() // 1024 + 1) * 1024, POISON, np.uint8)
        image[swizzled(places, self.swizzle)] = lines
        starts = [
            address(0, step * STEP_BYTES) if self.k_major else address(step * 16, 0)
            for step in range(STEPS)
        ]
        swapped = not self.k_major and self.swizzle == 16
        return image, starts, (down, across) if swapped else (across, down)


def _descriptors(case, layout, bits, offset, first):
    """Fills shared memory, and returns a register with a descriptor for each step."""
    image, starts, (leading, stride) = layout.place(bits)
    offset += 128 * layout.base_offset
    case.fill_shared(offset, image)
    fields = leading >> 4 << 16 | stride >> 4 << 32 | _SWIZZLE_CODES[layout.swizzle] << 62
    fields |= layout.base_offset << 49
    names = registers(first, STEPS, "%d")
    for name, start in zip(names, starts, strict=True):
        case.emit(f"""
            add.u32 %word0, %smem, {offset + start};
            bfe.u32 %word0, %word0, 4, 14;
            cvt.u64.u32 {name}, %word0;
            or.b64 {name}, {name}, {fields:#x};""")
    return names


@dataclass
class Product:
    n: int = 64
    #: None for registers.
    a: Layout | None = Layout()
    b: Layout = Layout()
    types: str = "f32.f16.f16"
    accumulates: bool = True
    signs: tuple = (1, 1)

    def add_to(self, case):
        accumulator, left, right = self.types.split(".")
        k = STEP_BYTES // {"f16": 2, "bf16": 2, "tf32": 4}.get(left, 1)
        a_bits, a = random_matrix(case, left, (64, STEPS * k))
        b_bits, b = random_matrix(case, right, (self.n, STEPS * k))
        c_bits, c = random_matrix(case, accumulator, (64, self.n))
        rights = _descriptors(case, self.b, b_bits, 40 * TILE, STEPS)
        if self.a:
            lefts = _descriptors(case, self.a, a_bits, TILE, 0)
        else:
            case.load(registers(128, 4 * STEPS), fragment(a_bits))
            lefts = [braces(registers(128 + 4 * step, 4)) for step in range(STEPS)]
        sums = registers(0, c_bits.nbytes // 512)
        case.load(sums, fragment(c_bits, 2))
        case.load_predicate("%p0", np.full(128, self.accumulates))

        options = [] if accumulator == "s32" else list(self.signs)
        if k == 16:
            options += [int(not layout.k_major) for layout in (self.a, self.b) if layout]
        opcode = f"wgmma.mma_async.sync.aligned.m64n{self.n}k{k}.{self.types}"
        case.emit("wgmma.fence.sync.aligned;")
        for operands in zip(lefts, rights, ["%p0", 1], strict=True):
            case.emit(f"{opcode} {braces(sums)}, {', '.join(map(str, [*operands, *options]))};")
        case.emit("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;")
        # The hardware adds products of 8-bit floats with about 13 bits of precision.
        slack = 2**10 if left.startswith("e") and accumulator == "f32" else 2
        a, c = a * np.prod(self.signs), c * self.accumulates
        expect_product(case, str(self), sums, accumulator, a, b, c, slack)


def _products(name, products):
    case = Case(name)
    for product in products:
        product.add_to(case)
    return case


_WIDTHS = (16, 32, 64, 128)


def wgmma_k_major():
    pairs = zip(_WIDTHS, reversed(_WIDTHS), strict=True)
    return _products("k", [Product(24, Layout(a), Layout(b)) for a, b in pairs])


def wgmma_mn_major():
    layouts = [Layout(width, k_major=False) for width in _WIDTHS]
    products = [Product(128, layout, layout) for layout in layouts]
    return _products("mn", [*products, Product(a=layouts[3]), Product(8, b=layouts[3])])


def wgmma_base_offsets():
    layouts = [
        Layout(128, True, 3),
        Layout(128, False, 5),
        Layout(64, True, 2),
        Layout(32, True, 1),
    ]
    return _products("base", [Product(a=layout, b=layout) for layout in layouts])


def wgmma_from_registers():
    return _products(
        "registers",
        [
            Product(a=None),
            Product(128, None, Layout(k_major=False), "f32.bf16.bf16"),
            Product(16, None, types="f16.f16.f16", signs=(-1, 1)),
        ],
    )


def wgmma_shapes_and_scales():
    return _products(
        "shapes",
        [
            Product(8),
            Product(256, types="f32.bf16.bf16"),
            Product(40, accumulates=False),
            Product(16, signs=(-1, 1)),
            Product(16, signs=(1, -1), types="f16.f16.f16"),
        ],
    )


def wgmma_other_types():
    names = (
        "f32.tf32.tf32",
        "f32.e4m3.e4m3",
        "f32.e5m2.e4m3",
        "f16.e4m3.e5m2",
        "s32.s8.s8",
        "s32.u8.s8",
    )
    return _products(
        "types", [Product(16, a, types=types) for types in names for a in (Layout(64), None)]
    )


CASES = [
    wgmma_k_major,
    wgmma_mn_major,
    wgmma_base_offsets,
    wgmma_from_registers,
    wgmma_shapes_and_scales,
    wgmma_other_types,
]
