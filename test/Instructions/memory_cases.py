"""Loads, stores and atomics in each state space."""

import operator
from functools import reduce

import numpy as np

from case import TILE, Case, braces, registers
from float_forms import exact_sum
from number_types import OPERAND_COUNT, operands, type_named
from scalar import Form, agreement, evaluate_all, last_type, register_for, spellings

_PREFIXES = {8: "%h", 16: "%h", 32: "%r", 64: "%d"}


def _slots(case):
    """Gives each thread 16 bytes in each space. Yields the space and the slot's address."""
    scratch = case.output("scratch", np.zeros((case.threads, 16), np.uint8))
    case.emit(f"""
        .local .align 16 .b8 stack[16];
        mov.u64 %d8, stack;
        mad.lo.u32 %r8, %thread, 16, %smem;
        add.u32 %r8, %r8, {TILE};
        mad.wide.u32 %d9, %id, 16, %data;
        add.u64 %d9, %d9, {scratch};
        cvta.local.u64 %d10, %d8;
        cvt.u64.u32 %d11, %r8;
        cvta.shared.u64 %d11, %d11;
        cvta.global.u64 %d12, %d9;""")
    yield from ((".local", "%d8"), (".shared", "%r8"), (".global", "%d9"))
    yield from (("", address) for address in ("%d10", "%d11", "%d12"))
    case.emit("st.global.v2.u64 [%d9], {0, 0};")


def loads_and_stores():
    case = Case("loads", threads=64)
    for space, address in _slots(case):
        for name in spellings("{u,s}{8,16,32}"):
            values = case.random(64)
            narrow = values.astype(f"{name[0].replace('s', 'i')}{int(name[1:]) // 8}")
            case.load("%r0", values)
            case.emit(f"st{space}.{name} [{address}+4], %r0; ld{space}.{name} %d0, [{address}+4];")
            case.expect(f"ld{space}.{name} from {address}", "%d0", narrow.astype(np.int64))
        for count, bits in ((2, 16), (4, 16), (2, 32), (4, 32), (2, 64)):
            values = case.random((64, count), f"uint{bits}")
            names = registers(0, count, _PREFIXES[bits])
            suffix = f"{space}.v{count}.b{bits}"
            case.load(names, values)
            case.emit(f"st{suffix} [{address}], {braces(names)};")
            case.emit(f"ld{suffix} {braces(names[::-1])}, [{address}];")
            case.expect(f"ld{suffix} from {address}", names, values[:, ::-1])
    for space, address in (("local", "%d10"), ("shared", "%d11"), ("global", "%d12")):
        for other in ("local", "shared", "global"):
            case.emit(f"isspacep.{other} %p0, {address};")
            case.expect_predicate(f"isspacep.{other} of {space}", "%p0", space == other)
    case.emit("cvta.to.shared.u64 %d0, %d11; cvt.u32.u64 %r0, %d0; setp.eq.u32 %p0, %r0, %r8;")
    case.expect_predicate("cvta.to.shared", "%p0", True)
    return case


def qualified_accesses():
    """Orderings and cache hints, none of which may change a value."""
    case = Case("qualified", threads=32)
    values = case.random(32)
    case.emit(
        "mad.wide.u32 %d1, %id, 4, %data; createpolicy.fractional.L2::evict_last.b64 %d2, 1.0;"
    )
    source = f"[%d1+{case.input(values)}]"
    case.emit(f"prefetch.global.L2 {source};")
    loads = spellings("ld.global.{nc,ca,cg,cs,lu,cv,L1::evict_last,nc.L1::no_allocate.L2::128B}")
    loads += spellings("ld.{volatile,weak,relaxed.gpu,acquire.sys,acquire.cta}.global")
    for opcode in [*loads, "ld.global.L2::cache_hint"]:
        case.emit(f"{opcode}.u32 %r0, {source}{', %d2' * ('hint' in opcode)};")
        case.expect(opcode, "%r0", values)
    stores = spellings("st.global.{wb,cg,cs,wt,L1::no_allocate}")
    for opcode in stores + spellings("st.{volatile,relaxed.gpu,release.sys}.global"):
        case.emit(f"{opcode}.u32 [%d1+{case.output(opcode, values)}], %r0;")
    for fence in spellings("fence.{sc,acq_rel}.{cta,cluster,gpu,sys}") + spellings(
        "membar.{cta,gl,sys}"
    ):
        case.emit(fence + ";")
    case.emit("griddepcontrol.wait; griddepcontrol.launch_dependents;")

    for space in ("const", "global"):
        table = case.random(32)
        case.declarations += f".{space} .u32 {space}_table[32] = {braces(map(str, table))};\n"
        case.emit(f"mov.u64 %d0, {space}_table; mad.wide.u32 %d0, %id, 4, %d0;")
        case.emit(f"ld.{space}.u32 %r0, [%d0];")
        case.expect(f"a variable in .{space}", "%r0", table)
    return case


_UPDATES = {
    "add.{u32,s32,u64}": operator.add,
    "min.{u,s}{32,64}": min,
    "max.{u,s}{32,64}": max,
    "and.b{32,64}": operator.and_,
    "or.b{32,64}": operator.or_,
    "xor.b{32,64}": operator.xor,
}
_ORDERED_UPDATES = {
    "inc.u32": lambda old, limit: 0 if old >= limit else old + 1,
    "dec.u32": lambda old, limit: limit if old == 0 or old > limit else old - 1,
    "add.{f32,f64,noftz.f16,noftz.f16x2,noftz.bf16,noftz.bf16x2}": exact_sum,
    "exch.b{32,64}": lambda old, new: new,
    "cas.b{16,32,64}": lambda old, guess, new: new if old == guess else old,
}


def _each(updates):
    return [
        (suffix, update) for pattern, update in updates.items() for suffix in spellings(pattern)
    ]


def _private_atomic(case, kind, space, address, suffix, update):
    name = last_type(suffix)
    types = [name] * (4 if "cas" in suffix else 3)
    # The ISA says that atomics in global memory flush float32 subnormals.
    form = Form(suffix, types, update, flushed=("f32",) if space == ".global" else ())
    result, *inputs = (register_for(name, i) for i in range(len(types)))
    columns = [operands(name, i) for i in range(len(inputs))]
    for register, column in zip(inputs, columns, strict=True):
        case.load(register, column)
    label, access = f"{kind}{space}.{suffix}", f"{space}.b{type_named(name).bits}"
    case.emit(f"st{access} [{address}], {inputs[0]};")
    case.emit(f"{label} {f'{result}, ' * (kind == 'atom')}[{address}], {', '.join(inputs[1:])};")
    if kind == "atom":
        case.expect(f"the result of {label}", result, columns[0])
    case.emit(f"ld{access} {result}, [{address}];")
    expected = evaluate_all(form, *columns)
    case.expect(label, result, expected, agree=agreement(form, np.ones(OPERAND_COUNT, bool)))


def private_atomics():
    """Each thread updates a location of its own, so every value is known."""
    case = Case("atomics", threads=OPERAND_COUNT)
    for space, address in _slots(case):
        if space in (".shared", ".global"):
            for suffix, update in _each(_UPDATES | _ORDERED_UPDATES):
                for kind in ("atom",) if suffix.startswith(("exch", "cas")) else ("atom", "red"):
                    _private_atomic(case, kind, space, address, suffix, update)
        elif address in ("%d11", "%d12"):
            _private_atomic(case, "atom", space, address, "add.u32", operator.add)
    return case


def contended_atomics():
    """All threads of several CTAs update one location, in ways that commute."""
    case = Case("contended", threads=96, ctas=4)
    for suffix, update in _each(_UPDATES):
        name = last_type(suffix)
        kind = type_named(name)
        first, *rest = values = (
            case.random(case.ids.size + 1, kind.storage) & ~kind.storage.type(6) | 1
        )
        total = reduce(update, map(kind.element.decode, values.tolist()))
        expected = np.array([kind.element.encode(total)], kind.storage)
        case.load(register_for(name, 1), np.array(rest))
        offset = case.output(suffix, expected, initial=first)
        case.emit(f"red.relaxed.gpu.global.{suffix} [%data+{offset}], {register_for(name, 1)};")

    # Each thread draws a ticket and marks it, so no ticket may be drawn twice.
    count = np.array([case.ids.size], np.uint32)
    counter = case.output("tickets drawn", count, initial=0 * count)
    marks = case.output("tickets marked", np.ones(case.ids.size, np.uint32))
    case.emit(f"""
        atom.acq_rel.gpu.global.add.u32 %r0, [%data+{counter}], 1;
        mad.wide.u32 %d0, %r0, 4, %data;
        st.global.u32 [%d0+{marks}], 1;""")

    # A lock, for which the lanes of a warp compete too, guards a plain counter.
    state = case.output(
        "a lock and its counter", np.append(0 * count, count), initial=np.zeros(2, np.uint32)
    )
    case.emit(f"""
      acquire:
        atom.acquire.gpu.global.cas.b32 %r0, [%data+{state}], 0, 1;
        setp.ne.u32 %p0, %r0, 0;
        @%p0 bra acquire;
        ld.global.u32 %r0, [%data+{state + 4}];
        add.u32 %r0, %r0, 1;
        st.global.u32 [%data+{state + 4}], %r0;
        st.release.gpu.global.u32 [%data+{state}], 0;""")
    return case


def vector_atomics():
    case = Case("vector atomics", threads=32)
    for suffix, dtype, count in (
        ("v2.f32", "f4", 2),
        ("v4.f32", "f4", 4),
        ("noftz.v4.f16x2", "f2", 8),
    ):
        old, addend = case.rng.standard_normal((2, 32, count)).astype(dtype)
        names = registers(0, old[0].nbytes // 4)
        case.load(names, addend)
        case.emit(f"mad.wide.u32 %d0, %id, {old[0].nbytes}, %data;")
        offset = case.output(f"red.add.{suffix}", old + addend, initial=old)
        case.emit(f"red.global.add.{suffix} [%d0+{offset}], {braces(names)};")
    return case


def uniform_and_wide_accesses():
    case = Case("wide", threads=32)
    old, new = case.random((2, 32, 2), np.uint64)
    case.emit(f"ldu.global.v2.u64 {{%d0, %d1}}, [%data+{case.input(old)}];")
    case.expect("ldu", ["%d0", "%d1"], np.tile(old[0], (32, 1)))
    case.load(["%d2", "%d3"], new)
    case.emit(f"""
        .reg .b128 %q<3>;
        mad.wide.u32 %d4, %id, 16, %data;
        mov.b128 %q1, {{%d2, %d3}};
        atom.global.exch.b128 %q0, [%d4+{case.output("atom.exch.b128", new, initial=old)}], %q1;
        atom.global.cas.b128 %q2, [%d4+{case.output("atom.cas.b128", new, initial=old)}], %q0, %q1;
        st.global.b128 [%d4+{case.output("st.b128", old)}], %q2;
        ld.global.b128 %q0, [%d4+{case.input(new)}];
        mov.b128 {{%d0, %d1}}, %q0;""")
    case.expect("ld.b128", ["%d0", "%d1"], new)
    return case


def distributed_shared_memory():
    case = Case("distributed", threads=64, ctas=8, cluster=4)
    values = case.random((2, 4, 64))
    from_next, from_previous = np.roll(values, -1, 1), np.roll(values, 1, 1)
    case.fill_shared(TILE, values)
    case.load("%r1", values)
    case.meet()
    case.emit(f"""
        mov.u32 %r4, %cluster_ctarank;
        add.u32 %r4, %r4, 1;
        and.b32 %r4, %r4, 3;
        mad.lo.u32 %r2, %thread, 4, %smem;
        mapa.shared::cluster.u32 %r3, %r2, %r4;
        mapa.shared::cluster.u32 %r5, %smem, %r4;
        ld.shared::cluster.u32 %r0, [%r3+{TILE}];""")
    case.expect("ld.shared::cluster", "%r0", from_next)
    case.emit(f"ld.shared::cluster.u32 %r0, [%r2+{TILE}];")
    case.expect("ld.shared::cluster at a CTA's own address", "%r0", values)
    case.emit(f"""
        cvt.u64.u32 %d0, %r2;
        cvta.shared.u64 %d0, %d0;
        mapa.u64 %d0, %d0, %r4;
        ld.u32 %r0, [%d0+{TILE}];""")
    case.expect("mapa of a generic address", "%r0", from_next)
    ranks = (case.ids // 64).astype(np.uint32) % 4
    case.emit("getctarank.shared::cluster.u32 %r0, %r3;")
    case.expect("getctarank", "%r0", (ranks + 1) % 4)
    case.emit("shr.u32 %r0, %smem, 24;")
    case.expect("the rank in a shared address", "%r0", ranks)
    case.emit("and.b32 %r0, %smem, 0xffffff;")
    case.expect("the start of dynamic shared memory", "%r0", np.full_like(ranks, 1024))

    case.meet()
    case.emit(f"red.relaxed.cluster.shared::cluster.add.u32 [%r3+{TILE}], %r1;")
    case.emit(f"st.shared::cluster.u32 [%r3+{2 * TILE}], %r1;")
    case.emit("barrier.cluster.arrive.release.aligned; barrier.cluster.wait.acquire.aligned;")
    case.expect_shared("red.shared::cluster", TILE, values + from_previous)
    case.expect_shared("st.shared::cluster", 2 * TILE, from_previous)

    case.init_barrier(0, 64)
    case.emit(f"""
        st.shared::cluster.u32 [%r3+{3 * TILE}], %r1;
        mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r5];""")
    case.wait(0, 0)
    case.expect_shared("an arrival at another CTA", 3 * TILE, from_previous)

    case.init_barrier(8, 1)
    case.emit(f"""
        @%first mbarrier.arrive.expect_tx.shared::cta.b64 _, [%smem+8], 512;
        st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32
            [%r3+{4 * TILE}], %r1, [%r5+8];
        red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32
            [%r3+{2 * TILE}], %r1, [%r5+8];""")
    case.wait(8, 0)
    case.expect_shared("st.async", 4 * TILE, from_previous)
    case.expect_shared("red.async", 2 * TILE, 2 * from_previous)
    case.meet()
    return case


CASES = [
    loads_and_stores,
    qualified_accesses,
    private_atomics,
    contended_atomics,
    vector_atomics,
    uniform_and_wide_accesses,
    distributed_shared_memory,
]
