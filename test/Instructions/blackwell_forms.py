"""The scalar instructions that sm_100a adds. No hardware has vouched for these references."""

from functools import partial

from float_forms import OPTIONALLY_ROUNDED, ROUNDED, exact_sum, extremum, fused_of, sums_of
from scalar import Form, last_type, spellings, uniform


def packed_singles():
    yield from sums_of(OPTIONALLY_ROUNDED + "{,.ftz}.f32x2")
    yield from fused_of("fma" + ROUNDED + "{,.ftz}.f32x2")


def mixed_precision():
    for opcode in spellings("add{,.rz,.sat}.f32.{f16,bf16}"):
        yield Form(opcode, ["f32", last_type(opcode), "f32"], exact_sum)


def _of_three(opcode, a, b, c):
    return extremum(opcode, extremum(opcode, a, b), c)


def extrema_of_three():
    for opcode in spellings("{min,max}{,.ftz}{,.NaN}{,.abs}.f32"):
        yield from uniform(opcode, 3, partial(_of_three, opcode))


def narrow_conversions():
    for relu in ("", ".relu"):
        for name in ("e2m3x2", "e3m2x2", "e2m1x2"):
            down, up = f"cvt.rn.satfinite{relu}.{name}.f32", f"cvt.rn{relu}.f16x2.{name}"
            texts = ["", ""]
            if name == "e2m1x2":
                texts = [
                    "{{ .reg .b8 pair; " + down + " pair, {1}, {2}; cvt.u16.u8 {0}, pair; }}",
                    "{{ .reg .b8 pair; cvt.u8.u16 pair, {1}; " + up + " {0}, pair; }}",
                ]
            yield Form(down, [name, "f32", "f32"], float, texts[0])
            yield Form(up, ["f16x2", name], float, texts[1])


FORMS = [packed_singles, mixed_precision, extrema_of_three, narrow_conversions]
