"""Comparisons and selections."""

import math
import operator
from functools import partial

from number_types import type_named
from scalar import Form, last_type, spellings, table

ORDERS = "{eq,ne,lt,le,gt,ge}"
FLOAT_ORDERS = "{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan}"
_UNSIGNED_NAMES = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_COMBINERS = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


def _holds(order, a, b):
    if a != a or b != b:
        return order == "nan" or order.endswith("u")
    if order in ("num", "nan"):
        return order == "num"
    return getattr(operator, _UNSIGNED_NAMES.get(order, order[:2]))(a, b)


def _comparisons(pattern):
    for opcode in spellings(pattern):
        compute = partial(_holds, opcode.split(".")[1])
        yield Form(opcode, ["pred"] + [last_type(opcode)] * 2, compute)


def _masks(pattern):
    """`set` gives 1.0 in a float and all ones in an integer."""
    for opcode in spellings(pattern):
        _, order, *_, result, source = opcode.split(".")
        true = 1 if "f" in result else -1
        if source.endswith("x2") and true == -1:
            result = "u16x2"
        yield Form(
            opcode,
            [result, source, source],
            lambda a, b, order=order, true=true: true * _holds(order, a, b),
        )


@table
def integer_comparisons():
    yield from _comparisons(f"setp.{ORDERS}.{{u,s}}{{16,32,64}}")
    yield from _comparisons("setp.{lo,ls,hi,hs}.u32")
    yield from _comparisons("setp.{eq,ne}.b{16,32,64}")
    yield from _masks("set.{lt,ne}.{u32,f32}.{s32,u64}")
    for name, combine in _COMBINERS.items():
        opcode = f"setp.lt.{name}.s32"
        types = ["pred", "s32", "s32", "pred"]
        yield Form(opcode, types, lambda a, b, c, combine=combine: combine(a < b, c))
        yield Form(
            opcode,
            types,
            lambda a, b, c, combine=combine: combine(a >= b, not c),
            opcode + " %p7|{0}, {1}, {2}, !{3};",
        )
    for name in spellings("{b16,b32,b64,u32,s64,f32,f64}"):
        yield Form(f"selp.{name}", [name] * 3 + ["pred"], lambda a, b, c: a if c else b)
    for opcode in spellings("slct.{b32,b64}.{s32,f32}"):
        _, name, selector = opcode.split(".")
        yield Form(opcode, [name] * 3 + [selector], lambda a, b, c: a if c >= 0 else b)


def _classify(test, least_normal, a):
    return {
        "finite": math.isfinite(a),
        "infinite": math.isinf(a),
        "number": a == a,
        "notanumber": a != a,
        "normal": a == 0 or least_normal <= abs(a) < math.inf,
        "subnormal": 0 < abs(a) < least_normal,
    }[test]


@table
def float_comparisons():
    yield from _comparisons(f"setp.{FLOAT_ORDERS}.{{f16,bf16,f32,ftz.f32,f64}}")
    yield from _masks("set.{lt,geu}.{u32.f32,f32.f32,s32.f64,f16.f16,f16x2.f16x2,u32.bf16x2}")
    for name in ("f16x2", "bf16x2"):
        text = (
            f"setp.gt.{name} %p0|%p1, {{1}}, {{2}};"
            "selp.u16 %h0, 1, 0, %p0; selp.u16 %h1, 1, 0, %p1; mov.b32 {0}, {{%h0, %h1}};"
        )
        yield Form(f"setp.gt.{name}", ["u16x2", name, name], operator.gt, text)
    for opcode in spellings("testp.{finite,infinite,number,notanumber,normal,subnormal}.f{32,64}"):
        _, test, name = opcode.split(".")
        least_normal = 2.0 ** type_named(name).element.least_exponent
        yield Form(opcode, ["pred", name], partial(_classify, test, least_normal))


CASES = [integer_comparisons, float_comparisons]
