"""`cvt` between all the types of sm_90a."""

import math
from functools import partial

from number_types import Integer, ones, type_named
from scalar import Form, spellings, table

INTEGERS = "{u,s}{8,16,32,64}"
ROUNDED = "{rn,rz,rm,rp}"
_TO_INTEGRAL = {"rni": round, "rzi": math.trunc, "rmi": math.floor, "rpi": math.ceil}


def _conversions(pattern, compute=lambda opcode, a: a):
    for opcode in spellings("cvt." + pattern):
        *_, target, source = opcode.split(".")
        count = type_named(target).lanes // type_named(source).lanes
        yield Form(
            opcode,
            [target] + [source] * count,
            partial(compute, opcode),
            flushed=("f32",) if "ftz" in opcode else (),
        )


def _integral(opcode, a):
    if not math.isfinite(a):
        return a
    return math.copysign(_TO_INTEGRAL[opcode.split(".")[1]](a), a)


def _to_integer(opcode, a):
    *_, target, source = opcode.split(".")
    kind = type_named(target).element
    if a != a:
        return 1 << kind.bits - 1 if source == "f64" or kind.bits == 64 else 0
    return int(kind.clamp(_integral(opcode, a)))


@table
def integer_conversions():
    yield from _conversions(f"{INTEGERS}.{INTEGERS}")
    for pair in spellings(f"{INTEGERS}.{INTEGERS}"):
        target, source = (type_named(name).element for name in pair.split("."))
        if target.lowest > source.lowest or target.highest < source.highest:
            yield from _conversions("sat." + pair)


@table
def integers_to_floats():
    yield from _conversions(f"rn.{{f16,f32,f64}}.{INTEGERS}")
    yield from _conversions("rn.bf16.{u,s}{16,32,64}")
    yield from _conversions("{rz,rm,rp}.{f16,bf16,f32,f64}.{s32,u64}")


@table
def floats_to_integers():
    yield from _conversions(f"rzi.{INTEGERS}.{{f16,f32,f64}}", _to_integer)
    yield from _conversions("rzi.{u,s}{16,32,64}.bf16", _to_integer)
    yield from _conversions("{rni,rmi,rpi}.{s32,u64}.{f16,bf16,f32,f64}", _to_integer)
    yield from _conversions("{rni,rzi,rmi,rpi}.ftz.s32.f32", _to_integer)


@table
def float_conversions():
    yield from _conversions("{f32.f16,f32.bf16,f64.f16,f64.bf16,f64.f32,ftz.f64.f32}")
    yield from _conversions("{ftz,sat,ftz.sat}.f32.f32")
    yield from _conversions(ROUNDED + ".{f16.f32,bf16.f32,f16.f64,bf16.f64,f32.f64,ftz.f32.f64}")
    yield from _conversions("rn.{sat.f16.f32,f16.bf16,bf16.f16}")
    yield from _conversions("{rn,rz}{.relu,.satfinite,.relu.satfinite}.{f16,bf16}.f32")
    yield from _conversions("{rn,rz}{,.relu}{,.satfinite}.{f16x2,bf16x2}.f32")
    rounded = "{rni,rzi,rmi,rpi}.{f16.f16,bf16.bf16,f32.f32,ftz.f32.f32,f64.f64}"
    yield from _conversions(rounded, _integral)


@table
def narrow_float_conversions():
    yield from _conversions("{rna,rna.satfinite,rn,rz,rn.relu}.tf32.f32")
    yield from _conversions("rn.satfinite{,.relu}.{e4m3x2,e5m2x2}.{f32,f16x2}")
    yield from _conversions("rn{,.relu}.f16x2.{e4m3x2,e5m2x2}")


def _pack(kind, a, b, c=0):
    return (
        (c << kind.bits | kind.encode(a, ["sat"])) << kind.bits | kind.encode(b, ["sat"])
    ) & ones(32)


@table
def packing_conversions():
    for name in spellings("{u,s}{2,4,8,16}"):
        kind = Integer(int(name[1:]), name[0] == "s")
        rest = ["b32"] * (kind.bits < 16)
        opcode = ".".join(["cvt.pack.sat", name, "s32", *rest])
        yield Form(opcode, ["b32", "s32", "s32", *rest], partial(_pack, kind))


CASES = [
    packing_conversions,
    integer_conversions,
    integers_to_floats,
    floats_to_integers,
    float_conversions,
    narrow_float_conversions,
]
