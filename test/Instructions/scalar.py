"""Turns a table of instructions that each thread runs alone into a kernel."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from case import Case
from number_types import OPERAND_COUNT, Float, operands, type_named


def spellings(pattern):
    """Expands "add{,.rn}.f{16,32}" as a shell would."""
    parts = pattern.replace("}", "{").split("{")
    choices = [part.split(",") if i % 2 else [part] for i, part in enumerate(parts)]
    return ["".join(choice) for choice in itertools.product(*choices)]


@dataclass
class Form:
    opcode: str
    #: The type of the result, then those of the operands.
    types: list[str]
    #: The exact result for one element, or None where the ISA leaves it open.
    compute: Callable
    #: The PTX, if it is more than the opcode and its registers {0}, {1}, ...
    template: str = ""
    #: An approximate result is right within either bound.
    ulps: int = 0
    absolute: float = 0
    #: The types whose subnormals become zero, if not as `.ftz` says.
    flushed: tuple[str, ...] | None = None

    def flushes(self, name):
        if self.flushed is not None:
            return name in self.flushed
        return "ftz" in self.opcode and isinstance(type_named(name).element, Float)


def _decoded_lanes(form, name, raw):
    kind = type_named(name)
    parts = kind.split(raw)
    if form.flushes(name):
        parts = map(kind.element.flush, parts)
    return [kind.element.decode(part) for part in parts]


def evaluate(form, raws):
    """The bits of the result for one thread's operands, or None.

    Packed operands are taken lane by lane. Two plain operands of a packed result fill one lane
    each, the first operand the upper one.
    """
    kind = type_named(form.types[0])
    inputs = [_decoded_lanes(form, *pair) for pair in zip(form.types[1:], raws, strict=True)]
    lanes = zip(*inputs, strict=True) if len(inputs[0]) == kind.lanes else reversed(inputs)
    values = [form.compute(*lane) for lane in lanes]
    if None in values:
        return None
    modifiers = form.opcode.split(".")
    encode = kind.element.encode_flushed if form.flushes(form.types[0]) else kind.element.encode
    return kind.join(encode(value, modifiers) for value in values)


def evaluate_all(form, *operands):
    """`evaluate` for each element of arrays of bits. Every result must be specified."""
    rows = zip(*(array.ravel().tolist() for array in operands), strict=True)
    return np.array([evaluate(form, row) for row in rows], type_named(form.types[0]).storage)


def agreement(form, specified):
    """Compares results bit for bit, but for a NaN's payload and the form's error bounds."""
    kind = type_named(form.types[0])

    def close(got, want):
        if got == want or not isinstance(kind.element, Float):
            return got == want
        x, y = kind.element.decode(got), kind.element.decode(want)
        if x != x or y != y:
            return x != x and y != y
        return abs(got - want) <= form.ulps or abs(x - y) < form.absolute

    def agree(got, want):
        same = (got == want) | ~specified
        for i in np.flatnonzero(~same):
            same[i] = all(map(close, kind.split(int(got[i])), kind.split(int(want[i]))))
        return same

    return agree


def register_for(name, number):
    bits = type_named(name).storage.itemsize * 8
    return f"%{'p' if name == 'pred' else {16: 'h', 32: 'r', 64: 'd'}[bits]}{number}"


def add_form(case, form):
    names = [register_for(name, i) for i, name in enumerate(form.types)]
    columns = [operands(name, i) for i, name in enumerate(form.types[1:])]
    for name, column in zip(names[1:], columns, strict=True):
        (case.load_predicate if name.startswith("%p") else case.load)(name, column)
    case.emit(form.template.format(*names) or f"{form.opcode} {', '.join(names)};")

    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    results = [evaluate(form, row) for row in rows]
    kind = type_named(form.types[0])
    if form.types[0] == "pred":
        case.emit("selp.u16 %h0, 1, 0, %p0;")
        names[0] = "%h0"
    elif kind.bits == 8 and kind.lanes == 1:
        # The register is wider than the type, so the result is extended.
        results = [kind.element.decode(raw) & 0xFFFF for raw in results]
    case.expect(
        form.opcode,
        names[0],
        np.array([raw or 0 for raw in results], kind.storage),
        agree=agreement(form, np.array([raw is not None for raw in results])),
        describe=lambda index: f"for {', '.join(map(hex, rows[index]))}",
    )


def table(forms, kind=Case):
    """Makes a generator of forms into a builder of the case that runs them all."""

    def build():
        case = kind(forms.__name__, threads=OPERAND_COUNT // 2, ctas=2)
        for form in forms():
            add_form(case, form)
        return case

    build.__name__ = forms.__name__
    return build


def uniform(pattern, arity, compute, **options):
    """Forms whose operands and result all have the type that ends the opcode."""
    for opcode in spellings(pattern):
        yield Form(opcode, [last_type(opcode)] * (arity + 1), compute, **options)


def last_type(opcode):
    return opcode.rsplit(".", 1)[1]
