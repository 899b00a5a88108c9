"""PTX's scalar types: their bits, exact rounding, and operands worth trying."""

import functools
import math
import random
import re
from dataclasses import dataclass

import numpy as np

EDGE_COUNT = 16
#: Every pair of edge values, then as many random operands.
OPERAND_COUNT = 2 * EDGE_COUNT**2


def ones(count):
    return (1 << count) - 1


@dataclass(frozen=True)
class Integer:
    bits: int
    signed: bool = False

    @property
    def lowest(self):
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def highest(self):
        return self.lowest + ones(self.bits)

    def clamp(self, value):
        return min(max(value, self.lowest), self.highest)

    def decode(self, raw):
        return (raw - self.lowest & ones(self.bits)) + self.lowest

    def encode(self, value, modifiers=()):
        if "sat" in modifiers:
            value = self.clamp(value)
        if "relu" in modifiers:
            value = max(value, 0)
        return value & ones(self.bits)

    def edges(self):
        top = 1 << self.bits - 1
        half = 1 << self.bits // 2
        values = [0, 1, 2, 3, 7, -1, -2, -7, top, top - 1, top + 1, half, half - 1, -half, 127, 128]
        return [self.encode(value) for value in values]

    def draw(self, rng):
        width = rng.choice([self.bits, rng.randint(1, self.bits)])
        return self.encode(rng.choice([1, -1]) * rng.getrandbits(width))


class Count(Integer):
    """A shift or a bit position: mostly small, on both sides of each width."""

    def edges(self):
        return [0, 1, 2, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, 128, 255]

    def draw(self, rng):
        return rng.randrange(70)


@dataclass(frozen=True)
class Float:
    exponent_bits: int
    fraction_bits: int
    has_infinity: bool = True
    #: Unused bits below the fraction.
    padding: int = 0

    @functools.cached_property
    def bits(self):
        return 1 + self.exponent_bits + self.fraction_bits + self.padding

    @functools.cached_property
    def sign(self):
        return 1 << self.exponent_bits + self.fraction_bits

    @functools.cached_property
    def least_exponent(self):
        return 2 - (1 << self.exponent_bits - 1)

    @functools.cached_property
    def largest(self):
        """The bits of the largest finite value."""
        return self.sign - (1 << self.fraction_bits) - 1 if self.has_infinity else self.sign - 2

    def flush(self, raw):
        """Replaces a subnormal by the zero of its sign."""
        return raw if (raw & ~self.sign) >> self.fraction_bits else raw & self.sign

    def decode(self, raw):
        raw >>= self.padding
        magnitude = raw & ~self.sign
        if magnitude > self.largest:
            infinite = self.has_infinity and magnitude == self.largest + 1
            value = math.inf if infinite else math.nan
        else:
            binade = max((magnitude >> self.fraction_bits) - 1, 0)
            value = math.ldexp(
                magnitude - (binade << self.fraction_bits),
                binade + self.least_exponent - self.fraction_bits,
            )
        return -value if raw & self.sign else value

    def encode(self, value, modifiers=()):
        """Rounds an int, a float or a Fraction as the instruction's modifiers say."""
        if "sat" in modifiers:
            value = min(value, 1) if value > 0 else 0
        if value != value:
            return self.sign - 1 << self.padding
        negative = value < 0 or (value == 0 and math.copysign(1, value) < 0)
        if negative and "relu" in modifiers:
            return 0
        if abs(value) == math.inf:
            magnitude = self.largest + 1
        else:
            magnitude = self._round(abs(value), negative, modifiers)
        if "satfinite" in modifiers:
            magnitude = min(magnitude, self.largest)
        return (magnitude | negative * self.sign) << self.padding

    def encode_flushed(self, value, modifiers=()):
        """Gives zero for a result that, rounded to all its digits, is below the normal numbers."""
        raw = self.encode(value, modifiers)
        normal = 1 << self.fraction_bits
        if (
            raw & ~self.sign == normal
            and self.encode(2 * value, modifiers) & ~self.sign < 2 * normal
        ):
            return raw & self.sign
        return self.flush(raw)

    def _round(self, value, negative, modifiers):
        if value == 0:
            return 0
        top, bottom = value.as_integer_ratio()
        exponent = top.bit_length() - bottom.bit_length()
        exponent -= top << max(-exponent, 0) < bottom << max(exponent, 0)
        binade = max(exponent - self.least_exponent, 0)
        shift = self.fraction_bits - self.least_exponent - binade
        bottom <<= max(-shift, 0)
        steps, rest = divmod(top << max(shift, 0), bottom)
        inward = "rz" in modifiers or ("rp" if negative else "rm") in modifiers
        if "rm" in modifiers or "rp" in modifiers or inward:
            steps += rest > 0 and not inward
        else:
            steps += 2 * rest + (1 if "rna" in modifiers else steps & 1) > bottom
        return min((binade << self.fraction_bits) + steps, self.largest + (not inward))

    def edges(self):
        normal = 1 << self.fraction_bits
        one = self.encode(1)
        both_signs = [0, 1, one, self.largest, self.largest + 1]
        others = [self.sign - 1, normal - 1, normal, one - 1, self.encode(0.5), self.encode(-2.5)]
        return both_signs + [raw | self.sign for raw in both_signs] + others

    def draw(self, rng):
        """Short fractions make ties, and close exponents make sums that round."""
        reach = rng.choice([3, 3, 18, 70, 2000])
        field = 1 - self.least_exponent + rng.randint(-reach, reach)
        cleared = rng.choice([0, rng.randrange(self.fraction_bits)])
        fraction = rng.getrandbits(self.fraction_bits) >> cleared << cleared
        return (field << self.fraction_bits | fraction) % self.sign | rng.choice([0, self.sign])


class Finite(Float):
    """A float without infinities or NaNs. Six bits take up a byte."""

    @functools.cached_property
    def bits(self):
        return 4 if self.sign == 8 else 8

    @functools.cached_property
    def largest(self):
        return self.sign - 1


class Moderate(Float):
    """A float within [-2π, 2π], where sine and cosine have their tightest bound."""

    def edges(self):
        return [raw if not 7 < abs(self.decode(raw)) < math.inf else 0 for raw in super().edges()]

    def draw(self, rng):
        return self.encode(rng.uniform(-math.tau, math.tau))


@dataclass(frozen=True)
class Near(Float):
    """A float within a few steps of `centre`, on either side of zero."""

    centre: float = 1
    step: int = 1

    def edges(self):
        return [self.encode(self.centre) + self.step * i for i in range(-8, 8)]

    def draw(self, rng):
        return rng.choice(self.edges()) | rng.choice([0, self.sign])


_SCALARS = {
    "one_f16": Near(5, 10),
    "one_f32": Near(8, 23),
    "tiny_f16": Near(5, 10, centre=2**-14),
    "tiny_f32": Near(8, 23, centre=2**-126),
    "tiny_f64": Near(11, 52, centre=2**-126, step=1 << 27),
    "pred": Integer(1),
    "count": Count(32),
    "angle": Moderate(8, 23),
    "f16": Float(5, 10),
    "bf16": Float(8, 7),
    "tf32": Float(8, 10, padding=13),
    "f32": Float(8, 23),
    "f64": Float(11, 52),
    "e4m3": Float(4, 3, has_infinity=False),
    "e5m2": Float(5, 2),
    "e2m3": Finite(2, 3),
    "e3m2": Finite(3, 2),
    "e2m1": Finite(2, 1),
    **{f"{kind}{bits}": Integer(bits, kind == "s") for kind in "bus" for bits in (8, 16, 32, 64)},
}


@dataclass(frozen=True)
class Type:
    """One element, or several packed into a register with the first at the bottom."""

    element: Integer | Float
    lanes: int

    @property
    def bits(self):
        return self.element.bits * self.lanes

    @property
    def storage(self):
        """The NumPy type of the smallest register that holds it."""
        return np.dtype(f"uint{max(self.bits, 16)}")

    def split(self, raw):
        width = self.element.bits
        return [raw >> lane * width & ones(width) for lane in range(self.lanes)]

    def join(self, parts):
        return sum(part << lane * self.element.bits for lane, part in enumerate(parts))


@functools.cache
def type_named(name):
    element, lanes = re.fullmatch(r"(.*?)(?:x(\d))?", name).groups()
    return Type(_SCALARS[element], int(lanes or 1))


@functools.cache
def operands(name, position):
    """The bits that each thread passes as operand number `position`."""
    kind = type_named(name)
    rng = random.Random(f"{name} {position}")
    edges = kind.element.edges()

    def edge(index):
        row, column = divmod(index, EDGE_COUNT)
        return edges[[column, row][position] if position < 2 else rng.randrange(EDGE_COUNT)]

    def draw():
        return kind.element.draw(rng)

    pairs = range(EDGE_COUNT**2)
    values = [kind.join([edge(i), edge(pairs[~i])][: kind.lanes]) for i in pairs]
    values += [kind.join(draw() for _ in range(kind.lanes)) for _ in pairs]
    return np.array(values, kind.storage)
