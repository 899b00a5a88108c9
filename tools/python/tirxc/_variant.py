"""A compiled form of a jitted function: what it writes, allocates and returns."""

import functools
import json
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _cache
from ._arrays import Tensor
from ._call import Call
from ._errors import ArgumentError
from ._kernel import Kernel
from ._program import Request
from ._warm import Results

#: The operators of a manifest's expressions. They also take PyTorch's symbolic integers.
OPERATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "floordiv": operator.floordiv,
    "floormod": operator.mod,
    "ceildiv": lambda a, b: (a + b - 1) // b if b > 0 else -(-a // b),
    "min": min,
    "max": max,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "bitand": operator.and_,
    "bitor": operator.or_,
    "bitxor": operator.xor,
    "not": lambda a: int(not a),
    **{
        name: lambda a, b, name=name: int(bool(getattr(operator, name)(a, b)))
        for name in ("eq", "ne", "lt", "le", "gt", "ge")
    },
}


def _evaluate(expression: Any, names: Mapping[str, Any], operators: Mapping[str, Any]) -> Any:
    def evaluate(part: Any) -> Any:
        return _evaluate(part, names, operators)

    match expression:
        case str():
            return names[expression]
        case ["select", condition, first, second]:
            return evaluate(first if evaluate(condition) else second)
        case ["and", first, second]:
            return int(bool(evaluate(first) and evaluate(second)))
        case ["or", first, second]:
            return int(bool(evaluate(first) or evaluate(second)))
        case [name, *operands]:
            return operators[name](*map(evaluate, operands))
    return expression


def _names_in(expression: Any) -> set[str]:
    if isinstance(expression, list):
        return {name for operand in expression[1:] for name in _names_in(operand)}
    return {expression} if isinstance(expression, str) else set()


class Interface:
    """Indices are those of operands: the function's parameters, and then its outputs."""

    def __init__(self, manifest: Mapping[str, Any], results: str, call: Call) -> None:
        self._parameters: list[dict[str, Any]] = manifest["parameters"]
        inputs = [index for index, argument in enumerate(call.arguments) if argument]
        #: The manifest's entries for the tensors of `T.empty`.
        self.outputs = self._parameters[len(inputs) :]
        fresh = range(len(call.values), len(call.values) + len(self.outputs))
        #: The operand of each of the kernel's parameters.
        self.sources = (*inputs, *fresh)
        self._inputs = dict(zip(inputs, self._parameters, strict=False))
        self.written = tuple(index for index, entry in self._inputs.items() if entry.get("written"))
        in_shapes = {name for each in self.outputs for name in _names_in(["", *each["shape"]])}
        #: The scalars on whose values the shape of an output depends.
        self.sizing = {index for index, entry in self._inputs.items() if entry["name"] in in_shapes}

        tensors = [
            *(index for index in inputs if isinstance(call.arguments[index], Tensor)),
            *fresh,
        ]
        numbers = json.loads(results or "null")
        self.results: Results
        if isinstance(numbers, list):
            self.results = tuple(None if number is None else tensors[number] for number in numbers)
        else:
            self.results = None if numbers is None else tensors[numbers]

    def output_shapes(
        self, values: Sequence[Any], sm_count: int, operators: Mapping[str, Any] = OPERATORS
    ) -> list[tuple[Any, ...]]:
        names = {self._inputs[index]["name"]: values[index] for index in self.sizing}
        for index, entry in self._inputs.items():
            pairs = zip(entry.get("shape", ()), getattr(values[index], "shape", ()), strict=False)
            names = {extent: size for extent, size in pairs if isinstance(extent, str)} | names
        operators = {**operators, "sm_count": lambda: sm_count}
        shapes = []
        for output in self.outputs:
            try:
                shape = tuple(_evaluate(extent, names, operators) for extent in output["shape"])
            except (ArithmeticError, KeyError, ValueError) as error:
                raise ArgumentError(f"`{output['name']}` has no shape: {error!r}") from None
            if any(isinstance(extent, int) and extent < 0 for extent in shape):
                raise ArgumentError(f"`{output['name']}` would have shape {list(shape)}")
            shapes.append(shape)
        return shapes

    def gather(self, operands: Sequence[object]) -> Any:
        """What the function returns."""
        if isinstance(self.results, tuple):
            return tuple(None if index is None else operands[index] for index in self.results)
        return None if self.results is None else operands[self.results]


class Variant:
    def __init__(self, request: Request, call: Call) -> None:
        self.request = request
        entry = _cache.compile(request.arguments, dict(request.files))
        self.picks = entry.picks
        self.kernel = Kernel(entry.output, None, request.home, assemble=True)
        self.interface = Interface(self.kernel.manifest, entry.results, call)


@functools.lru_cache(maxsize=256)
def _outline(arguments: tuple[str, ...], files: tuple[tuple[str, str], ...]) -> _cache.Entry:
    return _cache.compile(arguments, dict(files), to_ptx=False)


def interface_of(request: Request, call: Call) -> Interface:
    """Generates no code."""
    entry = _outline(request.arguments, tuple(request.files.items()))
    return Interface(json.loads(entry.output), entry.results, call)
