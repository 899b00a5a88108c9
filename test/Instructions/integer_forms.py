"""Integer arithmetic, logic and bit fields, on Python's unbounded integers."""

import operator
from functools import partial

from number_types import ones, type_named
from scalar import Form, last_type, spellings, table, uniform

INTEGERS = "{u,s}{16,32,64}"
WIDE = "{u,s}{32,64}"
BITS = "b{16,32,64}"


def _quotient(kind, a, b):
    if b == 0 or (a == kind.lowest and b == -1):
        return None
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _remainder(kind, a, b):
    quotient = _quotient(kind, a, b)
    return None if quotient is None else a - quotient * b


def _product(shift, a, b, c=0):
    return (a * b >> shift) + c


def _product24(signed, shift, a, b, c=0):
    bias = signed << 23
    a, b = ((x + bias & ones(24)) - bias for x in (a, b))
    return _product(shift, a, b, c)


def _dot(left, right, first, a, b, c):
    factors = [
        [kind.element.decode(x) for x in kind.split(v)] for kind, v in ((left, a), (right, b))
    ]
    return c + sum(map(operator.mul, factors[0], factors[1][first:]))


@table
def integer_arithmetic():
    yield from uniform(f"add.{INTEGERS}", 2, operator.add)
    yield from uniform(f"sub.{INTEGERS}", 2, operator.sub)
    yield from uniform("add.{sat.s32,u16x2,s16x2}", 2, operator.add)
    yield from uniform("sub.sat.s32", 2, operator.sub)
    yield from uniform(f"mul.lo.{INTEGERS}", 2, operator.mul)
    yield from uniform(f"mad.lo.{INTEGERS}", 3, partial(_product, 0))
    yield from uniform("mad.hi.sat.s32", 3, partial(_product, 32))
    yield from uniform(f"sad.{INTEGERS}", 3, lambda a, b, c: abs(a - b) + c)
    yield from uniform("abs.s{16,32,64}", 1, abs)
    yield from uniform("neg.s{16,32,64}", 1, operator.neg)
    for pick in (min, max):
        yield from uniform(f"{pick.__name__}.{INTEGERS}", 2, pick)
        yield from uniform(pick.__name__ + ".{u16x2,s16x2,relu.s16x2,relu.s32}", 2, pick)
    for name in spellings(INTEGERS):
        kind = type_named(name).element
        yield from uniform(f"mul.hi.{name}", 2, partial(_product, kind.bits))
        yield from uniform(f"mad.hi.{name}", 3, partial(_product, kind.bits))
        yield from uniform(f"div.{name}", 2, partial(_quotient, kind))
        yield from uniform(f"rem.{name}", 2, partial(_remainder, kind))
        if kind.bits < 64:
            wide = f"{name[0]}{2 * kind.bits}"
            yield Form(f"mul.wide.{name}", [wide, name, name], operator.mul)
            yield Form(f"mad.wide.{name}", [wide, name, name, wide], partial(_product, 0))


@table
def integer_packed_products():
    for sign in "us":
        for half, shift in (("lo", 0), ("hi", 16)):
            compute = partial(_product24, sign == "s", shift)
            yield from uniform(f"mul24.{half}.{sign}32", 2, compute)
            yield from uniform(f"mad24.{half}.{sign}32", 3, compute)
        for other in "us":
            for name, left, first in (
                ("dp4a", "8x4", 0),
                ("dp2a.lo", "16x2", 0),
                ("dp2a.hi", "16x2", 2),
            ):
                compute = partial(_dot, type_named(sign + left), type_named(other + "8x4"), first)
                yield Form(f"{name}.{sign}32.{other}32", ["b32"] * 4, compute)


def _carry_chain(bits, combine, a, b, c, d):
    """The upper word of the sum or difference of the two-word numbers c:a and d:b."""
    return combine(c << bits | a, d << bits | b) >> bits


@table
def integer_carries():
    for bits in (32, 64):
        name = f"u{bits}"
        for combine in (operator.add, operator.sub):
            op = combine.__name__
            text = f"{op}.cc.{name} {{0}}, {{1}}, {{2}}; {op}c.{name} {{0}}, {{3}}, {{4}};"
            yield Form(f"{op}c.{name}", [name] * 5, partial(_carry_chain, bits, combine), text)
        yield Form(
            f"madc.hi.{name}",
            [name] * 5,
            lambda a, b, c, d, bits=bits: (a * b + c >> bits) + d,
            f"mad.lo.cc.{name} {{0}}, {{1}}, {{2}}, {{3}};"
            f"madc.hi.{name} {{0}}, {{1}}, {{2}}, {{4}};",
        )


def _lookup(truth_table, a, b, c):
    rows = ((a >> i & 1) << 2 | (b >> i & 1) << 1 | c >> i & 1 for i in range(32))
    return sum((truth_table >> row & 1) << i for i, row in enumerate(rows))


def _funnel(left, clamp, low, high, count):
    count = min(count, 32) if clamp else count % 32
    return (high << 32 | low) >> (32 - count if left else count)


def _permute(pick, a, b, selector):
    source = (b << 32 | a).to_bytes(8, "little")
    choices = (pick(selector, i) for i in range(4))
    return sum(
        (255 * (source[c % 8] >> 7) if c & 8 else source[c]) << 8 * i for i, c in enumerate(choices)
    )


_PERMUTATIONS = {
    "": lambda s, i: s >> 4 * i & 15,
    ".f4e": lambda s, i: s % 4 + i,
    ".b4e": lambda s, i: (s % 4 - i) % 8,
    ".rc8": lambda s, i: s % 4,
    ".ecl": lambda s, i: max(s % 4, i),
    ".ecr": lambda s, i: min(s % 4, i),
    ".rc16": lambda s, i: s % 2 * 2 + i % 2,
}


@table
def logic_and_shifts():
    for name, compute in (("and", operator.and_), ("or", operator.or_), ("xor", operator.xor)):
        yield from uniform(name + ".{pred,b16,b32,b64}", 2, compute)
    yield from uniform("not.{pred,b16,b32,b64}", 1, operator.invert)
    yield from uniform(f"cnot.{BITS}", 1, operator.not_)
    for truth_table in (0x1E, 0x96, 0xCA, 0xE8):
        text = f"lop3.b32 {{0}}, {{1}}, {{2}}, {{3}}, {truth_table};"
        yield Form("lop3.b32", ["b32"] * 4, partial(_lookup, truth_table), text)
    for pattern, compute in (
        (f"shl.{BITS}", operator.lshift),
        ("shr.{b,u,s}{16,32,64}", operator.rshift),
    ):
        for opcode in spellings(pattern):
            yield Form(opcode, [last_type(opcode)] * 2 + ["count"], compute)
    for opcode in spellings("shf.{l,r}.{clamp,wrap}.b32"):
        compute = partial(_funnel, ".l." in opcode, "clamp" in opcode)
        yield Form(opcode, ["b32"] * 3 + ["count"], compute)
    for mode, pick in _PERMUTATIONS.items():
        yield Form(f"prmt.b32{mode}", ["b32"] * 4, partial(_permute, pick))


def _find_bit(bits, from_top, a):
    length = max(a, ~a).bit_length()
    return bits - length if from_top and length else length - 1


def _extract(signed, a, position, length):
    field = a >> position & ones(length)
    return field - (field >> length - 1 << length) if signed and length else field


def _insert(a, b, position, length):
    mask = ones(length) << position
    return b & ~mask | a << position & mask


def _limit(opcode, count):
    return min(count, 32) if "clamp" in opcode else count % 32


@table
def bit_fields():
    for bits in (32, 64):
        name = f"b{bits}"
        yield Form(f"popc.{name}", ["u32", name], int.bit_count)
        yield Form(f"clz.{name}", ["u32", name], lambda a, bits=bits: bits - a.bit_length())
        yield Form(f"brev.{name}", [name] * 2, lambda a, bits=bits: int(f"{a:0{bits}b}"[::-1], 2))
        yield Form(f"bfi.{name}", [name] * 3 + ["count"] * 2, _insert)
    for name in spellings(WIDE):
        kind = type_named(name).element
        yield Form(f"bfind.{name}", ["u32", name], partial(_find_bit, kind.bits, False))
        yield Form(f"bfind.shiftamt.{name}", ["u32", name], partial(_find_bit, kind.bits, True))
        yield Form(f"bfe.{name}", [name, name, "count", "count"], partial(_extract, kind.signed))
    for opcode in spellings("szext.{clamp,wrap}.{u,s}32"):
        yield Form(
            opcode,
            ["b32", "b32", "count"],
            lambda a, b, opcode=opcode: _extract("s32" in opcode, a, 0, _limit(opcode, b)),
        )
    for opcode in spellings("bmsk.{clamp,wrap}.b32"):
        yield Form(
            opcode,
            ["b32", "count", "count"],
            lambda a, b, opcode=opcode: ones(_limit(opcode, b)) << _limit(opcode, a),
        )


@table
def moves():
    yield from uniform("mov.{pred,b16,b32,b64,u16,s32,u64,f32,f64}", 1, lambda a: a)
    for bits in (16, 32):
        part, whole = f"b{bits}", f"b{2 * bits}"
        yield Form(
            f"mov.{whole}",
            [whole, part, part],
            lambda a, b, bits=bits: b << bits | a,
            f"mov.{whole} {{0}}, {{{{{{1}}, {{2}}}}}};",
        )
        yield Form(
            f"mov.{whole}",
            [part, whole],
            lambda a, bits=bits: a >> bits,
            f"mov.{whole} {{{{_, {{0}}}}}}, {{1}};",
        )
    literals = {"-1": -1, "0x7f": 127, "017": 15, "0b101": 5, "4294967295U": ones(32)}
    for text, value in literals.items():
        yield Form(
            "add.s32", ["s32"] * 2, partial(operator.add, value), f"add.s32 {{0}}, {{1}}, {text};"
        )
    for text, name in (("0f40000000", "f32"), ("0d4000000000000000", "f64"), ("2.0", "f32")):
        yield Form(f"mul.{name}", [name] * 2, lambda a: 2 * a, f"mul.{name} {{0}}, {{1}}, {text};")


CASES = [
    integer_arithmetic,
    integer_packed_products,
    integer_carries,
    logic_and_shifts,
    bit_fields,
    moves,
]
