"""mbarriers, cp.async, and bulk copies that need no tensor map."""

import numpy as np

from case import POISON, TILE, Case
from float_forms import exact_sum
from number_types import operands
from scalar import Form, agreement, evaluate_all

COMPLETE_TX = "mbarrier::complete_tx::bytes"
FINISH_BULK_GROUP = "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"

#: Steps on a barrier that expects three arrivals, and the phases completed after each.
_BARRIER_SCRIPT = [
    ("arrive.shared::cta.b64 %d0, BAR", 0),
    ("arrive.shared::cta.b64 _, BAR, 2", 1),
    ("arrive.expect_tx.shared::cta.b64 %d0, BAR, 48", 1),
    ("arrive.release.cta.shared.b64 _, BAR, 2", 1),
    ("complete_tx.relaxed.cta.shared::cta.b64 BAR, 16", 1),
    ("complete_tx.relaxed.cta.shared::cta.b64 BAR, 32", 2),
    ("complete_tx.relaxed.cta.shared::cta.b64 BAR, 64", 2),
    ("expect_tx.relaxed.cta.shared::cta.b64 BAR, 64", 2),
    ("arrive.noComplete.shared::cta.b64 %d0, BAR, 2", 2),
    ("arrive_drop.shared::cta.b64 _, BAR", 3),
    ("arrive.relaxed.cta.shared::cta.b64 %d0, BAR", 3),
    ("arrive.shared::cta.b64 _, BAR", 4),
]


def mbarrier_phases():
    """Each thread drives a barrier of its own, and tests it after each step."""
    case = Case("mbarriers", threads=32)
    case.emit("mad.lo.u32 %r1, %thread, 8, %smem; mbarrier.init.shared::cta.b64 [%r1], 3;")
    token_phase = 0
    for number, (step, phase) in enumerate(_BARRIER_SCRIPT):
        label = f"step {number}, {step.split()[0]}"
        case.emit(f"mbarrier.{step.replace('BAR', '[%r1]')};")
        for parity in (0, 1):
            case.emit(f"mbarrier.test_wait.parity.shared::cta.b64 %p0, [%r1], {parity};")
            case.expect_predicate(f"{label}: parity {parity}", "%p0", parity != phase % 2)
        if "%d0" in step:
            token_phase = phase
        case.emit("mbarrier.test_wait.shared::cta.b64 %p0, [%r1], %d0;")
        case.expect_predicate(f"{label}: token", "%p0", phase > token_phase)
        if "noComplete" in step:
            case.emit("mbarrier.pending_count.b64 %r0, %d0;")
            case.expect("mbarrier.pending_count", "%r0", np.full(32, 3, np.uint32))
    case.emit("""
        mbarrier.inval.shared::cta.b64 [%r1];
        cvt.u64.u32 %d1, %r1;
        cvta.shared.u64 %d1, %d1;
        mbarrier.init.b64 [%d1], 1;
        mbarrier.arrive.b64 %d0, [%d1];
        mbarrier.try_wait.b64 %p0, [%d1], %d0, 1000;""")
    case.expect_predicate("a barrier made anew at a generic address", "%p0", True)
    return case


def mbarrier_ring():
    """One warp passes rows to another through two slots."""
    case = Case("ring", threads=64)
    rows = case.random((9, 32))
    for offset in (0, 8, 16, 24):
        case.init_barrier(offset, 32)
    case.emit("""
        mov.u32 %r1, %laneid;
        mad.wide.u32 %d1, %r1, 4, %data;
        mad.lo.u32 %r1, %r1, 4, %smem;
        setp.ge.u32 %p0, %thread, 32;
        @%p0 bra consumer;""")
    source, target = case.input(rows), case.output("rows through a ring", rows)
    for produces in (True, False):
        for row in range(len(rows)):
            lap, slot = divmod(row, 2)
            full, empty, place = 8 * slot, 16 + 8 * slot, f"[%r1+{TILE + 128 * slot}]"
            if produces:
                case.wait(empty, ~lap & 1)
                case.emit(
                    f"ld.global.u32 %r0, [%d1+{source + 128 * row}]; st.shared.u32 {place}, %r0;"
                )
            else:
                case.wait(full, lap & 1)
                case.emit(
                    f"ld.shared.u32 %r0, {place}; st.global.u32 [%d1+{target + 128 * row}], %r0;"
                )
            case.emit(f"mbarrier.arrive.shared::cta.b64 _, [%smem+{full if produces else empty}];")
        case.emit("ret; consumer:" if produces else "")
    return case


def cp_async():
    case = Case("cp.async", threads=64)
    source = case.random((64, 16), np.uint8)
    case.emit("mad.lo.u32 %r1, %thread, 16, %smem; mad.wide.u32 %d1, %id, 16, %data;")
    column = np.arange(16)

    def copy(qualifiers, size, operand, kept, finish):
        """Copies `size` bytes, of which the first `kept` come from the source."""
        case.poison_shared(TILE, source.nbytes)
        case.emit(
            f"cp.async.{qualifiers} [%r1+{TILE}], [%d1+{case.input(source)}], {size}{operand};"
        )
        finish()
        expected = np.where(column < size, source * (column < np.reshape(kept, (-1, 1))), POISON)
        case.expect_shared(
            f"cp.async.{qualifiers} {size}{operand}", TILE, expected.astype(np.uint8)
        )

    def by_group():
        case.emit("cp.async.commit_group; cp.async.commit_group; cp.async.wait_group 1;")

    for qualifiers, size in (("ca", 4), ("ca", 8), ("ca", 16), ("cg", 16)):
        qualifiers += ".shared.global"
        kept = (case.ids % (size + 1)).astype(np.uint32)
        case.load("%r2", kept)
        case.load_predicate("%p0", kept % 2)
        copy(qualifiers, size, "", size, by_group)
        copy(qualifiers, size, ", %r2", kept, lambda: case.emit("cp.async.wait_all;"))
        copy(qualifiers, size, ", %p0", size * (1 - kept % 2), by_group)

    def counted_arrival():
        case.emit("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%smem];")
        case.wait(0, 0)

    def extra_arrival():
        case.emit("cp.async.mbarrier.arrive.shared::cta.b64 [%smem];")
        case.emit("mbarrier.arrive.shared::cta.b64 _, [%smem];")
        case.wait(0, 1)

    case.init_barrier(0, 64)
    copy("cg.shared::cta.global", 16, "", 16, counted_arrival)
    copy("cg.shared::cta.global.L2::128B", 16, "", 16, extra_arrival)
    return case


def expect_bytes(case, barrier, size):
    case.emit(f"@%first mbarrier.arrive.expect_tx.shared::cta.b64 _, [%smem+{barrier}], {size};")


def bulk_copies():
    case = Case("bulk", threads=32, ctas=2, cluster=2)
    size = 1040
    source = case.random((2, size), np.uint8)
    origin = case.input(source)
    case.init_barrier(0, 1)
    case.emit(f"""
        mad.wide.u32 %d1, %cta, {size}, %data;
        xor.b32 %r1, %cta, 1;
        mapa.shared::cluster.u32 %r1, %smem, %r1;
        setp.eq.u32 %p1, %id, 0;
        @%first cp.async.bulk.prefetch.L2.global [%d1+{origin}], {size};""")
    into, peer = f"[%smem+{TILE}]", 4 * TILE
    copies = [
        ("@%first", "shared::cta.global", "", into, f"[%d1+{origin}]", "[%smem]", TILE, source),
        (
            "@%p1",
            "shared::cluster.global",
            ".multicast::cluster",
            f"[%smem+{peer}]",
            f"[%d1+{origin}]",
            "[%smem], 3",
            peer,
            source[[0, 0]],
        ),
        (
            "@%first",
            "shared::cluster.shared::cta",
            "",
            f"[%r1+{peer}]",
            into,
            "[%r1]",
            peer,
            source[::-1],
        ),
    ]
    for phase, (guard, spaces, option, target, start, barrier, place, expected) in enumerate(
        copies
    ):
        opcode = f"cp.async.bulk.{spaces}.{COMPLETE_TX}{option}"
        expect_bytes(case, 0, size)
        case.emit(f"{guard} {opcode} {target}, {start}, {size}, {barrier};")
        case.wait(0, phase % 2)
        case.expect_shared(opcode, place, expected)
        case.meet()
    opcode = "cp.async.bulk.global.shared::cta.bulk_group"
    case.emit(f"@%first {opcode} [%d1+{case.output(opcode, source)}], {into}, {size};")
    case.emit(FINISH_BULK_GROUP)
    return case


#: The operation, its PTX type, the NumPy type, and the reference.
REDUCTIONS = [
    ("add", "u32", "uint32", np.add),
    ("add", "u64", "uint64", np.add),
    ("add", "f32", "float32", np.add),
    ("add", "noftz.f16", "float16", np.add),
    ("min", "s32", "int32", np.minimum),
    ("max", "u32", "uint32", np.maximum),
    ("max", "f16", "float16", np.maximum),
    ("and", "b32", "uint32", np.bitwise_and),
    ("or", "b64", "uint64", np.bitwise_or),
    ("xor", "b32", "uint32", np.bitwise_xor),
    ("inc", "u32", "uint32", lambda old, limit: (old + 1) * (old < limit)),
    ("dec", "u32", "uint32", lambda old, limit: np.minimum(old - 1, limit)),
]


def bulk_reductions():
    case = Case("bulk reductions", threads=32)
    for op, name, dtype, update in REDUCTIONS:
        old, operand = case.numbers((2, 64), dtype)
        opcode = f"cp.reduce.async.bulk.global.shared::cta.bulk_group.{op}.{name}"
        target = case.output(opcode, update(old, operand), initial=old)
        case.fill_shared(TILE, operand)
        case.emit(f"@%first {opcode} [%data+{target}], [%smem+{TILE}], {old.nbytes};")
        case.emit(FINISH_BULK_GROUP)

    old, operand = (operands("f32", i) for i in range(2))
    form = Form("add", ["f32"] * 3, exact_sum)
    agree = agreement(form, np.ones(old.size, bool))
    target = case.output("edge values", evaluate_all(form, old, operand), old, agree)
    case.fill_shared(TILE, operand)
    case.emit(f"""@%first cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32
        [%data+{target}], [%smem+{TILE}], {old.nbytes};""")
    case.emit(FINISH_BULK_GROUP)
    return case


CASES = [mbarrier_phases, mbarrier_ring, cp_async, bulk_copies, bulk_reductions]
