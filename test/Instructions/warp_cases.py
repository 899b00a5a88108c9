"""What threads do together: shuffles, votes, block barriers and divergent control flow."""

import numpy as np

from case import TILE, Case


def _across_warp(values, reduce):
    """Gives each lane the reduction of its warp's values."""
    return np.repeat(reduce(values.reshape(-1, 32), axis=1), 32)


def _ballots(flags):
    lanes = np.arange(flags.size) % 32
    return _across_warp(flags.astype(np.int64) << lanes, np.sum).astype(np.uint32)


def _shuffle_sources(mode, lane, operand, width):
    """The lane that each lane reads, and whether that lies within its reach."""
    start = lane // width * width
    source = {
        "up": lane - operand,
        "down": lane + operand,
        "bfly": lane ^ operand,
        "idx": start + operand % width,
    }[mode]
    valid = source >= start if mode == "up" else source < start + width
    return np.where(valid, source, lane), valid


def shuffles():
    case = Case("shuffles")
    lane = case.ids % 32
    values, operands = case.random(128), case.random(128)
    case.load("%r1", values)
    case.load("%r2", operands)
    for mode in ("up", "down", "bfly", "idx"):
        for width in (32, 8, 2):
            control = (32 - width) << 8 | (0 if mode == "up" else 31)
            for text, operand in (("%r2", operands.astype(np.int64) % 32), ("1", 1)):
                source, valid = _shuffle_sources(mode, lane, operand, width)
                label = f"shfl.sync.{mode} by {text} within {width}"
                case.emit(f"shfl.sync.{mode}.b32 %r0|%p0, %r1, {text}, {control}, -1;")
                case.expect(label, "%r0", values[case.ids - lane + source])
                case.expect_predicate(label, "%p0", valid)

    case.load_predicate("%p0", lane < 16)
    case.emit("""
        @%p0 bra low;
        shfl.sync.idx.b32 %r0, %r1, 20, 31, 0xffff0000;
        bra joined;
      low:
        shfl.sync.bfly.b32 %r0, %r1, 5, 31, 0x0000ffff;
      joined:
        bar.warp.sync -1;""")
    source = np.where(lane < 16, lane ^ 5, 20)
    case.expect("a shuffle for each half", "%r0", values[case.ids - lane + source])

    case.emit("""
        @%p0 bra early;
        shfl.sync.bfly.b32 %r0, %r1, 16, 31, -1;
        bra met;
      early:
        shfl.sync.bfly.b32 %r0, %r2, 16, 31, -1;
      met:""")
    offered = np.where(lane < 16, operands, values)
    case.expect("one shuffle from two branches", "%r0", offered[case.ids ^ 16])
    return case


def votes():
    case = Case("votes")
    lane = case.ids % 32
    flags = np.concatenate([np.zeros(32, bool), np.ones(32, bool), case.random(64) % 2 == 1])
    case.load_predicate("%p1", flags)
    for text, votes in (("%p1", flags), ("!%p1", ~flags)):
        every, some = _across_warp(votes, np.all), _across_warp(votes, np.any)
        for mode, expected in (("all", every), ("any", some), ("uni", every == some)):
            case.emit(f"vote.sync.{mode}.pred %p0, {text}, -1;")
            case.expect_predicate(f"vote.sync.{mode} {text}", "%p0", expected)
        case.emit(f"vote.sync.ballot.b32 %r0, {text}, -1;")
        case.expect(f"vote.sync.ballot {text}", "%r0", _ballots(votes))

    halves = np.where(lane < 16, 0xFFFF, 0xFFFF0000).astype(np.uint32)
    case.load("%r2", halves)
    case.emit("vote.sync.ballot.b32 %r0, %p1, %r2;")
    case.expect("a ballot for each half", "%r0", _ballots(flags) & halves)
    case.emit("bar.warp.sync -1; activemask.b32 %r0;")
    case.expect("activemask", "%r0", np.full(128, 0xFFFFFFFF, np.uint32))
    case.emit("elect.sync %r0|%p0, -1;")
    case.expect_predicate("elect.sync", "%p0", lane == 0)
    case.expect("elect.sync's lane", "%r0", np.zeros(128, np.uint32))
    return case


def matches_and_reductions():
    case = Case("matches")
    for bits, register in ((32, "%r1"), (64, "%d1")):
        keys = (case.random(128, f"uint{bits}") % 3 << bits - 2) * (case.ids >= 32)
        by_warp = keys.reshape(-1, 1, 32)
        peers = ((by_warp == by_warp.swapaxes(1, 2)) << np.arange(32)).sum(2).ravel()
        unanimous = peers == 0xFFFFFFFF
        case.load(register, keys)
        case.emit(f"match.any.sync.b{bits} %r0, {register}, -1;")
        case.expect(f"match.any.b{bits}", "%r0", peers.astype(np.uint32))
        case.emit(f"match.all.sync.b{bits} %r0|%p0, {register}, -1;")
        case.expect(f"match.all.b{bits}", "%r0", (peers * unanimous).astype(np.uint32))
        case.expect_predicate(f"match.all.b{bits}", "%p0", unanimous)

    values = case.random(128) & 0xF0FFFF0F | 0x00100100
    case.load("%r1", values)
    arithmetic = {"add": np.add, "min": np.minimum, "max": np.maximum}
    logic = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
    for name, dtype, table in (
        ("u32", "u4", arithmetic),
        ("s32", "i4", arithmetic),
        ("b32", "u4", logic),
    ):
        for op, function in table.items():
            case.emit(f"redux.sync.{op}.{name} %r0, %r1, -1;")
            expected = _across_warp(values.view(dtype), function.reduce).astype(dtype)
            case.expect(f"redux.sync.{op}.{name}", "%r0", expected)
    return case


def special_registers():
    case = Case("special", threads=96, ctas=4, cluster=2)
    cta, thread = divmod(case.ids, 96)
    bit = 1 << thread % 32
    values = {
        "tid.x": thread,
        "tid.y": 0,
        "ntid.x": 96,
        "ntid.z": 1,
        "laneid": thread % 32,
        "ctaid.x": cta,
        "ctaid.y": 0,
        "nctaid.x": 4,
        "clusterid.x": cta // 2,
        "nclusterid.x": 2,
        "cluster_ctaid.x": cta % 2,
        "cluster_nctaid.x": 2,
        "cluster_ctarank": cta % 2,
        "cluster_nctarank": 2,
        "lanemask_eq": bit,
        "lanemask_lt": bit - 1,
        "lanemask_le": 2 * bit - 1,
        "lanemask_ge": -bit,
        "lanemask_gt": -2 * bit,
        "dynamic_smem_size": case.kernel().shared_bytes,
    }
    for name, value in values.items():
        case.emit(f"mov.u32 %r0, %{name};")
        case.expect(name, "%r0", np.broadcast_to(value, case.ids.shape).astype(np.uint32))
    return case


def block_barriers():
    case = Case("barriers", threads=256)
    case.directives = ".maxnreg 64 .reqntid 256"
    values = case.random(256)
    for flags in (values % 3 == 0, values >= 0, values < 0):
        case.load_predicate("%p1", flags)
        case.emit("bar.red.popc.u32 %r0, 1, %p1;")
        case.expect("bar.red.popc", "%r0", np.full(256, flags.sum(), np.uint32))
        case.emit("barrier.red.and.pred %p0, 2, 256, %p1;")
        case.expect_predicate("barrier.red.and", "%p0", flags.all())
        case.emit("barrier.cta.red.or.aligned.pred %p0, 3, !%p1;")
        case.expect_predicate("barrier.red.or", "%p0", not flags.all())

    # The second warpgroup hands its values and some of its registers to the first.
    case.load("%r1", values)
    case.emit(f"""
        and.b32 %r2, %thread, 127;
        mad.lo.u32 %r2, %r2, 4, %smem;
        mov.u32 %r3, 5;
        setp.lt.u32 %p0, %thread, 128;
        @%p0 bra consumer;
        setmaxnreg.dec.sync.aligned.u32 40;
        st.shared.u32 [%r2+{TILE}], %r1;
        bar.arrive %r3, 256;
        bra handed;
      consumer:
        setmaxnreg.inc.sync.aligned.u32 88;
        barrier.sync %r3, 256;
        ld.shared.u32 %r1, [%r2+{TILE}];
      handed:""")
    case.expect("bar.arrive", "%r1", np.tile(values[128:], 2))
    return case


def _collatz_steps(n):
    return 0 if n == 1 else 1 + _collatz_steps(3 * n + 1 if n % 2 else n // 2)


def control_flow():
    case = Case("control")
    case.declarations = """
        .func (.param .b32 result) successor(.param .b32 n) {
          .reg .b32 %n, %low;
          .reg .pred %odd;
          ld.param.b32 %n, [n];
          and.b32 %low, %n, 1;
          setp.ne.u32 %odd, %low, 0;
          @%odd bra triple;
          shr.u32 %n, %n, 1;
          st.param.b32 [result], %n;
          ret;
        triple:
          mad.lo.u32 %n, %n, 3, 1;
          st.param.b32 [result], %n;
          ret;
        }"""
    case.emit("""
        add.u32 %r1, %thread, 1;
        mov.u32 %r0, 0;
      step:
        setp.eq.u32 %p0, %r1, 1;
        @%p0 bra counted;
        {
          .param .b32 argument;
          .param .b32 returned;
          st.param.b32 [argument], %r1;
          call (returned), successor, (argument);
          ld.param.b32 %r1, [returned];
        }
        add.u32 %r0, %r0, 1;
        bra step;
      counted:""")
    steps = np.array([_collatz_steps(n + 1) for n in range(128)], np.uint32)
    case.expect("a divergent loop around a call", "%r0", steps)

    choices = case.random(128) % 3
    case.load("%r1", choices)
    case.emit("""
        mov.u32 %r0, 0;
      targets: .branchtargets zero, one, two;
        brx.idx %r1, targets;
      zero: add.u32 %r0, %r0, 100;
      one: add.u32 %r0, %r0, 20;
      two: add.u32 %r0, %r0, 3;
        nanosleep.u32 20;""")
    case.expect("brx.idx", "%r0", np.array([123, 23, 3], np.uint32)[choices])

    leaves = (case.ids >= 96) | (choices == 0)
    case.load_predicate("%p0", leaves)
    case.emit("@%p0 exit; barrier.sync 0; vote.sync.ballot.b32 %r0, !%p0, -1;")
    zeros = np.zeros(128, np.uint32)
    case.expect("threads that have exited", "%r0", _ballots(~leaves) * ~leaves, initial=zeros)
    return case


CASES = [shuffles, votes, matches_and_reductions, special_registers, block_barriers, control_flow]
