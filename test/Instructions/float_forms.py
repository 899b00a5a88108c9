"""Floating-point instructions, computed exactly and then rounded once."""

import math
from fractions import Fraction
from functools import partial

import numpy as np

from scalar import Form, last_type, spellings, table, uniform

ROUNDED = "{.rn,.rz,.rm,.rp}"
OPTIONALLY_ROUNDED = "{,.rn,.rz,.rm,.rp}"
HALVES = "f16{,x2}"
BFLOATS = "bf16{,x2}"


def _ieee(function):
    """The function on float64, which gives infinities and NaNs where Python would raise."""

    def compute(*values):
        with np.errstate(all="ignore"):
            return float(function(*map(np.float64, values)))

    return compute


def _ordinary(*values):
    return all(value != 0 and math.isfinite(value) for value in values)


def _multiply(a, b):
    return Fraction(a) * Fraction(b) if _ordinary(a, b) else a * b


def _divide(a, b):
    return Fraction(a) / Fraction(b) if _ordinary(a, b) else _ieee(np.divide)(a, b)


def exact_sum(a, b, downward=False):
    """`a` is a float, or a Fraction other than zero."""
    if not math.isfinite(b):
        return b if isinstance(a, Fraction) else a + b
    if isinstance(a, float) and not math.isfinite(a):
        return a
    if a == 0 and b == 0:
        return -(-a - b) if downward else a + b
    return Fraction(a) + Fraction(b) or (-0.0 if downward else 0.0)


def _square_root(a):
    if not _ordinary(a) or a < 0:
        return _ieee(np.sqrt)(a)
    # Far more digits than any format keeps; a last half marks an inexact root.
    scale = 1 << 600
    square = int(Fraction(a) * scale**2)
    root = math.isqrt(square)
    return Fraction(2 * root + (root**2 != square), 2 * scale)


def sums_of(pattern):
    for suffix in spellings(pattern):
        add = partial(exact_sum, downward=".rm" in suffix)
        yield from uniform("add" + suffix, 2, add)
        yield from uniform("sub" + suffix, 2, lambda a, b, add=add: add(a, -b))
        yield from uniform("mul" + suffix, 2, _multiply)


def fused_of(pattern):
    for opcode in spellings(pattern):
        add = partial(exact_sum, downward=".rm" in opcode)
        yield from uniform(opcode, 3, lambda a, b, c, add=add: add(_multiply(a, b), c))


def extremum(opcode, a, b):
    sign = math.copysign(1, a) * math.copysign(1, b)
    numbers = [abs(x) if "abs" in opcode else x for x in (a, b) if x == x]
    if len(numbers) < (2 if "NaN" in opcode else 1):
        return math.nan
    pick = min if opcode.startswith("min") else max
    result = pick(numbers, key=lambda x: (x, math.copysign(1, x)))
    return math.copysign(result, sign) if "xorsign" in opcode else result


def _signs_and_extrema(suffix, extrema="{,.NaN}{,.xorsign.abs}"):
    flush, name = suffix.rsplit(".", 1)
    yield from uniform("abs" + suffix, 1, abs)
    yield from uniform("neg" + suffix, 1, lambda a: -a)
    for opcode in spellings(f"{{min,max}}{flush}{extrema}.{name}"):
        yield from uniform(opcode, 2, partial(extremum, opcode))


def _quotients(suffix):
    yield from uniform("div" + suffix, 2, _divide)
    yield from uniform("rcp" + suffix, 1, partial(_divide, 1.0))
    yield from uniform("sqrt" + suffix, 1, _square_root)


@table
def single_precision():
    yield from sums_of(OPTIONALLY_ROUNDED + "{,.ftz}.f32")
    yield from sums_of("{,.rz.ftz}.sat.f32")
    yield from fused_of("fma" + ROUNDED + "{,.ftz}.f32")
    yield from fused_of("{fma.rn.sat,mad.rn,mad.rz.ftz}.f32")
    yield from _quotients(ROUNDED + "{,.ftz}.f32")
    yield from _signs_and_extrema("{,.ftz}.f32")
    yield from uniform("copysign.f32", 2, lambda a, b: math.copysign(b, a))


@table
def double_precision():
    yield from sums_of(OPTIONALLY_ROUNDED + ".f64")
    yield from fused_of("fma" + ROUNDED + ".f64")
    yield from fused_of("mad.rn.f64")
    yield from _quotients(ROUNDED + ".f64")
    yield from _signs_and_extrema(".f64", extrema="")
    yield from uniform("copysign.f64", 2, lambda a, b: math.copysign(b, a))


@table
def half_precision():
    yield from sums_of("{,.rn,.ftz,.sat}." + HALVES)
    yield from sums_of("{,.rn}." + BFLOATS)
    yield from fused_of("fma.rn{,.ftz,.sat,.relu}." + HALVES)
    yield from fused_of("fma.rn{,.relu}." + BFLOATS)
    yield from _signs_and_extrema("{,.ftz}." + HALVES)
    yield from _signs_and_extrema("." + BFLOATS)


def _fast_quotient(a, b):
    """The ISA bounds the error only for divisors whose reciprocal is a normal number."""
    return _divide(a, b) if not _ordinary(b) or 2**-126 <= abs(b) <= 2**126 else None


@table
def approximations():
    """The bounds are the ISA's, restated in steps of the result where it gives a ratio."""
    fast = ".approx{,.ftz}.f32"
    reciprocal_root = _ieee(lambda a: 1 / np.sqrt(a))
    yield from uniform("div.full{,.ftz}.f32", 2, _divide, ulps=2)
    yield from uniform("div" + fast, 2, _fast_quotient, ulps=2)
    yield from uniform("rcp" + fast, 1, partial(_divide, 1.0), ulps=1)
    yield from uniform("sqrt" + fast, 1, _square_root, ulps=2)
    yield from uniform("rsqrt" + fast, 1, reciprocal_root, ulps=2)
    yield from uniform("rsqrt.approx.f64", 1, reciprocal_root, ulps=2)
    yield from uniform("ex2" + fast, 1, _ieee(np.exp2), ulps=2)
    yield from uniform("lg2" + fast, 1, _ieee(np.log2), ulps=4, absolute=2**-22)
    yield from uniform("tanh.approx.f32", 1, math.tanh, ulps=2**13)
    for function in (np.sin, np.cos):
        for opcode in spellings(function.__name__ + fast):
            yield Form(opcode, ["f32", "angle"], _ieee(function), absolute=2**-20.5)
    yield from uniform("tanh.approx." + HALVES, 1, math.tanh, ulps=1, absolute=2**-10.987)
    yield from uniform("tanh.approx." + BFLOATS, 1, math.tanh, ulps=1, absolute=2**-8)
    yield from uniform("ex2.approx." + HALVES, 1, _ieee(np.exp2), ulps=2)
    yield from uniform("ex2.approx.ftz." + BFLOATS, 1, _ieee(np.exp2), ulps=2)


@table
def flushing_at_the_least_normal():
    """Results just below it, which one order of rounding and flushing keeps and the other drops."""
    for opcode in [*spellings(f"mul{ROUNDED}.ftz.f32"), "mul.ftz.f16"]:
        name = last_type(opcode)
        yield Form(opcode, [name, "tiny_" + name, "one_" + name], _multiply)
    for opcode in spellings(f"div{ROUNDED}.ftz.f32"):
        yield Form(opcode, ["f32", "tiny_f32", "one_f32"], _divide)
    for opcode in spellings(f"cvt{ROUNDED}.ftz.f32.f64"):
        yield Form(opcode, ["f32", "tiny_f64"], float, flushed=("f32",))


CASES = [
    flushing_at_the_least_normal,
    single_precision,
    double_precision,
    half_precision,
    approximations,
]
