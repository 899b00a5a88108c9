"""Blackwell's forms that other compilers' programs leave out, against references from the ISA."""

from dataclasses import dataclass

import numpy as np
import pytest

from async_cases import COMPLETE_TX, FINISH_BULK_GROUP, expect_bytes
from blackwell import LEADER, TMEM, BlackwellCase, TmemCase, instruction_descriptor
from blackwell_forms import FORMS
from case import TILE, braces, registers
from scalar import table


def assert_right(case, directory, **changes):
    kernel, inputs = case.kernel(), {"data": case.initial_data()}
    vars(kernel).update(changes)
    assert not case.mismatches(kernel.run(directory, inputs, "data"), case.expected_data())
    assert kernel.check(directory, inputs) == []


#: The bits of exponent and of fraction of each float, and its code in an instruction descriptor.
FORMATS = {
    "f16": (5, 10, 0),
    "bf16": (8, 7, 1),
    "e4m3": (4, 3, 0),
    "e5m2": (5, 2, 1),
    "e2m3": (2, 3, 3),
    "e3m2": (3, 2, 4),
    "e2m1": (2, 1, 5),
}


def random_floats(case, name, shape):
    """Returns bits and values. Products of these have so few digits that all sums are exact."""
    exponent_bits, fraction_bits, _ = FORMATS[name]
    bias = 2 ** (exponent_bits - 1) - 1
    sign = case.rng.integers(0, 2, shape)
    exponent = case.rng.integers(bias - 1, bias + 2, shape)
    fraction = case.rng.integers(0, 2**fraction_bits, shape) & -1 << max(fraction_bits - 3, 0)
    significand = fraction / 2**fraction_bits + (exponent > 0)
    values = (-1.0) ** sign * significand * 2.0 ** (np.maximum(exponent, 1) - bias)
    return (sign << exponent_bits | exponent) << fraction_bits | fraction, values


def packed(bits, width, padded=True):
    """Lines of bytes. With `padded`, every sixteen elements start a chunk of at least 16 bytes."""
    stream = (bits[..., None] >> np.arange(width) & 1).reshape(len(bits), -1, 16 * width)
    chunks = np.packbits(stream.astype(np.uint8), axis=-1, bitorder="little")
    padding = max(16 - 2 * width, 0) * padded
    return np.pad(chunks, ((0, 0), (0, 0), (0, padding)), constant_values=0xA5).reshape(-1, 32)


def width_of(name):
    return 1 + sum(FORMATS[name][:2])


@dataclass
class Product:
    m: int = 128
    n: int = 32
    group: int = 1
    ws: bool = False
    kind: str = "f16"
    a: str = "f16"
    b: str = "f16"
    a_in_tmem: bool = False
    lane: int = 0
    half_sums: bool = False
    negated: int = 0
    shift: int | None = None
    masked: bool = False
    #: The block's size, the factors' type and the byte at which they start.
    scaling: tuple | None = None
    #: Added to the exponents of A's factors and taken from B's.
    skew: int = 0

    def places(self):
        """For each element of D, its lane counted through the CTAs, and its column."""
        row, column = np.indices((self.m, self.n))
        rows = self.m // self.group
        first, row = row // rows * 128, row % rows
        if self.m == 64 and not self.ws:
            return row // 16 * 32 + row % 16 + self.lane, column
        width = self.n * rows // 128
        return first + row + column // width * rows, column % width

    def _factors(self, case, lines, skew):
        """Returns [line, block] of bytes and [line, k] of values."""
        block, name, _ = self.scaling
        shape = (lines, (32 if self.kind == "mxf8f6f4" else 64) // block)
        if name == "ue4m3":
            bits, values = random_floats(case, "e4m3", shape)
            bits, values = bits & 0x7F, abs(values)
        else:
            bits = case.rng.integers(126, 129, shape) + skew
            values = 2.0 ** (bits - 127)
        return bits, np.repeat(values, block, axis=1)

    def _fill_factors(self, case, column, by_quarter):
        """`by_quarter` is [quarter counted through the CTAs, line, block]."""
        cells = case.random((len(by_quarter), 32, 4, 4), np.uint8)
        _, lines, count = by_quarter.shape
        first, line = self.scaling[2], np.arange(lines)
        cells[:, line % 32, line // 32, first : first + count] = by_quarter
        case.fill_tmem(column, cells.view(np.uint32).reshape(-1, 4))

    def _scale(self, case, a, b):
        """Puts random factors in tensor memory, and returns A and B scaled by them."""
        a_bits, a_factors = self._factors(case, self.m, self.skew)
        b_bits, b_factors = self._factors(case, self.n, -self.skew)
        self._fill_factors(case, 256, np.repeat(np.split(a_bits, self.group), 4, axis=0))
        parts = np.split(b_bits, 128 * self.group // self.m)
        self._fill_factors(
            case, 260, np.repeat(parts, 4 // len(parts), axis=0)[[*range(4)] * self.group]
        )
        return a * a_factors, b * b_factors

    def build(self):
        case = TmemCase(str(self), self.group)
        dense = self.kind.startswith("mxf4")
        k = 64 if dense else 16 if self.kind == "f16" else 32
        a_bits, a = random_floats(case, self.a, (self.m, k))
        b_bits, b = random_floats(case, self.b, (self.n, k))
        lanes, columns = self.places()
        case.fill_matrix("%d1", 16 * TILE, packed(b_bits, width_of(self.b), not dense))
        if self.a_in_tmem:
            lines = packed(a_bits << 2 * (self.a == "e2m1"), max(width_of(self.a), 8))
            cells = case.random((128 * self.group, 8))
            cells[lanes] = lines.view(np.uint32)[:, None]
            case.fill_tmem(300, cells)
        else:
            case.fill_matrix("%d0", TILE, packed(a_bits, width_of(self.a), not dense))

        dtype = np.float16 if self.half_sums else np.float32
        old = case.rng.integers(-8, 8, (128 * self.group, columns.max() + 1)).astype(dtype)
        case.fill_tmem(0, old.view(f"u{old.itemsize}").astype(np.uint32))

        codes = [1 if dense else FORMATS[name][2] for name in (self.a, self.b)]
        opcode = f"tcgen05.mma{'.ws' * self.ws}.{case.group}.kind::{self.kind}"
        more, d, extras = self.negated << 13, int(not self.half_sums), []
        if self.scaling:
            a, b = self._scale(case, a, b)
            block, name, d = self.scaling
            opcode += f".block_scale.block{block}"
            more |= (name == "ue8m0") << 23 | d << 29
            extras = [f"[{TMEM}+256]", f"[{TMEM}+260]"]
        mask = case.rng.integers(0, 2, 128 * self.group, np.uint8) * self.masked
        if self.masked:
            extras = [braces(map(str, np.packbits(mask, bitorder="little").view(np.uint32)))]
        start = self.lane << 16
        operands = [
            f"[{TMEM}+{start}]",
            f"[{TMEM}+{start + 300}]" if self.a_in_tmem else "%d0",
            "%d1",
            instruction_descriptor(self.m, self.n, *codes, d, more),
            *extras,
            1,
            *[self.shift] * (self.shift is not None),
        ]
        case.emit(f"@{LEADER} {opcode} {', '.join(map(str, operands))};")
        case.commit()

        new = old.copy()
        sign = -1 if self.negated in (1, 2) else 1
        new[lanes, columns] = old[lanes, columns] / 2 ** (self.shift or 0) + sign * a @ b.T
        new = np.where(mask[:, None], old, new)
        if self.half_sums:
            case.expect_tmem("D", 0, new.view(np.uint16).astype(np.uint32))
        else:
            # Only products with `ue4m3` factors have more digits than a float.
            case.expect_tmem("D", 0, new, agree=lambda got, want: abs(got - want) < 2**-12)
        return case.free()


_NARROW = {"kind": "f8f6f4"}
_MX = {"kind": "mxf8f6f4", "a": "e4m3", "b": "e2m1"}
_FP4 = {"a": "e2m1", "b": "e2m1"}
PRODUCTS = {
    "upper lanes": Product(64, lane=16, masked=True),
    "upper lanes from tmem": Product(64, lane=16, a_in_tmem=True),
    "pair, 128 rows from tmem": Product(128, group=2, a_in_tmem=True),
    "pair, masked": Product(256, group=2, masked=True, a="bf16", b="bf16"),
    **{f"ws {m}": Product(m, 64, ws=True) for m in (32, 64, 128)},
    "ws from tmem": Product(64, 64, ws=True, a_in_tmem=True),
    "half sums": Product(half_sums=True),
    **{f"negated {bits}": Product(negated=bits) for bits in (1, 2, 3)},
    "scaled input": Product(shift=3),
    "e5m2 e2m3": Product(a="e5m2", b="e2m3", **_NARROW),
    "e3m2 e2m1": Product(a="e3m2", b="e2m1", **_NARROW),
    "e2m1 from tmem": Product(a="e2m1", b="e4m3", a_in_tmem=True, **_NARROW),
    "mx": Product(n=64, scaling=(32, "ue8m0", 3), **_MX),
    "mx, extreme factors": Product(scaling=(32, "ue8m0", 1), skew=126, **_MX),
    "mx, pair of 128 rows": Product(n=128, group=2, scaling=(32, "ue8m0", 2), **_MX),
    "mxf4": Product(kind="mxf4", scaling=(32, "ue8m0", 2), **_FP4),
    "nvf4, pair": Product(256, 128, 2, kind="mxf4nvf4", scaling=(16, "ue4m3", 0), **_FP4),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_product(name, tmp_path):
    assert_right(PRODUCTS[name].build(), tmp_path)


def _held(shape, cells):
    """[warp, lane, column] of 16 lanes, as [thread, register] in a shape of tcgen05.ld."""
    splits, order = {
        "16x64b": ((2, 8, -1, 2), (2, 4, 1, 3)),
        "16x128b": ((2, 8, -1, 4), (2, 4, 3, 1)),
        "16x256b": ((2, 8, -1, 4, 2), (2, 4, 3, 1, 5)),
        "16x32bx2": ((16, 2, -1), (2, 1, 3)),
    }[shape]
    return cells.reshape(4, *splits).transpose(0, *order).reshape(128, -1).copy()


@pytest.mark.parametrize("packs", [False, True])
@pytest.mark.parametrize(
    ("shape", "repeats"), [("16x64b", 8), ("16x128b", 4), ("16x256b", 2), ("16x32bx2", 8)]
)
def test_transfer_of_the_upper_lanes(shape, repeats, packs, tmp_path):
    case = TmemCase(shape)
    old, new = case.random((2, 4, 32, 16 << packs))
    new[:, :16] = old[:, :16]
    if packs:
        new[:, 16:] &= 0xFFFF

    def held(cells):
        upper = cells[:, 16:]
        return _held(shape, upper.astype(np.uint16).view(np.uint32) if packs else upper)

    names = registers(0, 8)
    address = f"[{TMEM}+{16 << 16 | 5}]" + f", {8 << packs}" * (shape == "16x32bx2")
    suffix = f"sync.aligned.{shape}.x{repeats}"
    case.fill_tmem(5, old.reshape(128, -1))
    case.emit(f"""
        tcgen05.ld.{suffix}{".pack::16b" * packs}.b32 {braces(names)}, {address};
        tcgen05.wait::ld.sync.aligned;""")
    case.expect("loaded", names, held(old))
    case.load(names, held(new))
    case.emit(f"""
        tcgen05.st.{suffix}{".unpack::16b" * packs}.b32 {address}, {braces(names)};
        tcgen05.wait::st.sync.aligned;""")
    case.expect_tmem("stored", 5, new.reshape(128, -1))
    assert_right(case.free(), tmp_path)


@pytest.mark.parametrize(
    ("shape", "blocks"),
    [
        ("128x256b", [0, 1, 2, 3]),
        ("128x128b", [0, 1, 2, 3]),
        ("64x128b.warpx2::02_13", [0, 1, 0, 1]),
        ("64x128b.warpx2::01_23", [0, 0, 1, 1]),
        ("32x128b.warpx4", [0, 0, 0, 0]),
    ],
)
def test_copy_to_tmem(shape, blocks, tmp_path):
    case = TmemCase(shape, group=2)
    source = case.random((2, 4, 32, 8))
    case.fill_matrix("%d0", TILE, source)
    case.emit(f"@{LEADER} tcgen05.cp.cta_group::2.{shape} [{TMEM}+8], %d0;")
    case.commit()
    case.expect_tmem(shape, 8, source[:, blocks].reshape(256, 8)[:, : 8 if "256b" in shape else 4])
    assert_right(case.free(), tmp_path)


@pytest.mark.parametrize(("width", "name"), [(4, "b4x16_p64"), (6, "b6x16_p32")])
def test_copy_gives_narrow_elements_a_byte(width, name, tmp_path):
    case = TmemCase(name)
    bits = case.rng.integers(0, 2**width, (128, 32))
    case.fill_matrix("%d0", TILE, packed(bits, width))
    case.emit(f"@{LEADER} tcgen05.cp.cta_group::1.128x256b.b8x16.{name} [{TMEM}], %d0;")
    case.commit()
    case.expect_tmem(name, 0, (bits << 6 - width).astype(np.uint8).view(np.uint32))
    assert_right(case.free(), tmp_path)


def test_byte_matrices(tmp_path):
    case = BlackwellCase("byte matrices", threads=32)
    memory = case.random((32, 16), np.uint8)
    names = registers(0, 4)
    case.fill_shared(TILE, memory)
    case.emit(f"""
        mad.lo.u32 %r8, %thread, 16, %smem;
        ldmatrix.sync.aligned.m16n16.x2.trans.shared.b8 {braces(names)}, [%r8+{TILE}];
        stmatrix.sync.aligned.m16n8.x4.trans.shared.b8 [%r8+{2 * TILE}], {braces(names)};""")
    held = memory.reshape(2, 4, 4, 2, 8).transpose(4, 1, 0, 3, 2).reshape(32, 16)
    case.expect("ldmatrix", names, held)
    stored = held.reshape(8, 4, 4, 2, 2).transpose(2, 1, 4, 3, 0).reshape(32, 16)
    case.expect_shared("stmatrix", 2 * TILE, stored)
    assert_right(case, tmp_path)


def test_gather_and_scatter(tmp_path):
    case = BlackwellCase("rows")
    tensor = case.random((10, 32))
    rows = np.vstack([tensor, np.zeros_like(tensor)])[[7, 0, 12, 3], 8:16]
    expected = tensor.copy()
    expected[[1, 9, 4], 24:] = rows[[0, 1, 3]]
    fields = {"dtype": "uint32", "dims": [32, 10], "strides": [128], "box": [8, 1]}
    case.load_tensor_map("%d0", case.input(tensor), **fields)
    case.load_tensor_map("%d1", case.output("scattered", expected, initial=tensor), **fields)
    case.init_barrier(0, 1)
    expect_bytes(case, 0, rows.nbytes)
    case.emit(f"""@%first cp.async.bulk.tensor.2d.shared::cta.global.tile::gather4.{COMPLETE_TX}
        [%smem+{TILE}], [%d0, {{8, 7, 0, 12, 3}}], [%smem];""")
    case.wait(0, 0)
    case.expect_shared("gathered", TILE, rows)
    case.emit(f"""@%first cp.async.bulk.tensor.2d.global.shared::cta.tile::scatter4.bulk_group
        [%d1, {{24, 1, 9, 10, 4}}], [%smem+{TILE}]; {FINISH_BULK_GROUP}""")
    assert_right(case, tmp_path)


def test_tensor_map_built_by_the_kernel(tmp_path):
    case = BlackwellCase("replace", threads=32)
    tensor = case.random((10, 32), np.uint16)
    place = case.output("map", np.zeros(128, np.uint8), agree=lambda got, _: got == got)
    case.fill_shared(TILE, np.zeros(128, np.uint8))
    case.emit(f"add.u64 %d0, %data, {case.input(tensor)}; add.u64 %d1, %data, {place};")
    for field, size, value in [
        ("global_address", 64, "%d0"),
        ("rank", 32, 1),
        ("elemtype", 32, 10),
        ("global_stride", 64, "0, 64"),
        *[("global_dim", 32, pair) for pair in ("0, 32", "1, 10")],
        *[("box_dim", 32, pair) for pair in ("0, 16", "1, 4")],
        *[("element_stride", 32, pair) for pair in ("0, 1", "1, 1")],
    ]:
        opcode = f"tensormap.replace.tile.{field}.shared::cta.b1024.b{size}"
        case.emit(f"@%first {opcode} [%smem+{TILE}], {value};")
    case.emit(f"""
        tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned
            [%d1], [%smem+{TILE}], 128;
        fence.proxy.tensormap::generic.acquire.gpu [%d1], 128;""")
    case.init_barrier(0, 1)
    expect_bytes(case, 0, 128)
    case.emit(f"""@%first cp.async.bulk.tensor.2d.shared::cta.global.{COMPLETE_TX}
        [%smem+{2 * TILE}], [%d1, {{8, 5}}], [%smem];""")
    case.wait(0, 0)
    case.expect_shared("box", 2 * TILE, tensor[5:9, 8:24])
    assert_right(case, tmp_path)


@pytest.mark.parametrize("forms", FORMS, ids=lambda forms: forms.__name__)
def test_scalar_forms(forms, tmp_path):
    assert_right(table(forms, BlackwellCase)(), tmp_path)


def test_every_cluster_is_run_or_taken_over_once(tmp_path):
    """Each CTA counts the tiles that it does, and whether it was given any."""
    case = BlackwellCase("launch control", threads=1, ctas=40, cluster=2)
    visits = case.output("visits", np.ones(40, np.uint32), initial=np.zeros(40, np.uint32))
    zero = np.zeros(1, np.uint32)
    taken = case.output("taken", zero + 1, initial=zero, agree=lambda got, _: got > 0)
    case.init_barrier(0, 1)
    case.emit(f"""
        mov.u32 %r0, %cta; mov.u32 %r1, 0; mov.u32 %r2, %cluster_ctarank;
        setp.eq.u32 %p0, %r2, 0;
      tile:
        mad.wide.u32 %at, %r0, 4, %data;
        red.global.add.u32 [%at+{visits}], 1;""")
    expect_bytes(case, 0, 16)
    case.emit("fence.proxy.async;")
    case.meet()
    case.emit(f"""@%p0 clusterlaunchcontrol.try_cancel.async.shared::cta.{COMPLETE_TX}\
.multicast::cluster::all.b128 [%smem+16], [%smem];""")
    case.wait(0, "%r1")
    case.emit(f"""
        .reg .b128 %response;
        xor.b32 %r1, %r1, 1;
        ld.shared.b128 %response, [%smem+16];
        clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p1, %response;
        @%p1 clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 %r0, %response;
        add.u32 %r0, %r0, %r2;
        @%p1 red.global.add.u32 [%data+{taken}], 1;
        @%p1 bra tile;""")
    case.meet()
    assert_right(case, tmp_path, sms=2)
