"""Matches the arguments of a call with a jitted function's parameters, and sorts them by kind."""

import inspect
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np

from . import _arrays
from ._arrays import Framework, Tensor
from ._errors import ArgumentError, CompileError
from ._excerpt import excerpt_of
from ._expression import Expression

#: A tensor, the dtype of a run-time scalar, or None for a compile-time value.
Argument = Tensor | str | None


@dataclass(frozen=True)
class Call:
    #: One of each for each parameter.
    values: tuple[Any, ...]
    arguments: tuple[Argument, ...]
    #: The first tensor, like which the outputs are made.
    lead: Any
    framework: Framework
    #: The number of the GPU; None for the simulator.
    device: int | None

    @property
    def constants(self) -> tuple[object, ...]:
        pairs = zip(self.values, self.arguments, strict=True)
        return tuple(value for value, argument in pairs if argument is None)


def _read_annotation(function: FunctionType, name: str) -> Expression | None:
    """None unless it is one of TIRx. The others are for type checkers."""
    annotation = function.__annotations__.get(name)
    if isinstance(annotation, str):
        try:
            annotation = eval(annotation, function.__globals__)
        except (NameError, AttributeError, SyntaxError, TypeError) as error:
            if annotation.startswith("T.") or annotation.endswith("constexpr"):
                excerpt = excerpt_of(function)
                node = next(each for each in excerpt.parameters if each.arg == name)
                raise excerpt.file.error(node, f"cannot read this annotation: {error}") from None
    return annotation if isinstance(annotation, Expression) else None


def _scalar_dtype(name: str, value: object, real: str) -> str | None:
    """None unless it is a number. `real` is the dtype of a Python float."""
    if isinstance(value, np.number | np.bool_) and value.dtype.name in _arrays.DTYPES:
        return real if isinstance(value, float) else value.dtype.name
    if isinstance(value, bool):
        return "bool"
    if isinstance(value, numbers.Integral):
        for dtype in ("int32", "int64", "uint64"):
            if np.iinfo(dtype).min <= int(value) <= np.iinfo(dtype).max:
                return dtype
        raise ArgumentError(f"`{name}` does not fit in 64 bits")
    return real if isinstance(value, numbers.Real) else None


def _describe(framework: Framework, name: str, tensor: Any) -> Tensor:
    return framework.describe(name, tensor)


def _describe_device(device: int | None) -> str:
    return "the CPU" if device is None else f"GPU {device}"


class Parameters:
    def __init__(self, function: FunctionType) -> None:
        self.signature = inspect.signature(function, follow_wrapped=False)
        self.names = tuple(self.signature.parameters)
        self._function_name = function.__name__
        for parameter in self.signature.parameters.values():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                code = function.__code__
                raise CompileError(
                    f"{code.co_filename}:{code.co_firstlineno}: error: a jitted function cannot "
                    f"take a variable number of arguments, as `{parameter.name}` does"
                )
        annotations = [_read_annotation(function, name) for name in self.names]
        self.is_constexpr = tuple(
            each is not None and each._module is not None and each._form == "constexpr"
            for each in annotations
        )
        #: Where the function gives a parameter's type itself, as `T.int64` or `T.Buffer(...)`.
        self.types = tuple(
            None if is_constexpr else annotation
            for annotation, is_constexpr in zip(annotations, self.is_constexpr, strict=True)
        )

    def bind(self, arguments: Sequence[object], keywords: Mapping[str, object]) -> tuple[Any, ...]:
        try:
            bound = self.signature.bind(*arguments, **keywords)
        except TypeError as error:
            names = ", ".join(self.names)
            raise ArgumentError(f"`{self._function_name}({names})`: {error}") from None
        bound.apply_defaults()
        return tuple(bound.arguments.values())

    def sort(
        self,
        values: tuple[Any, ...],
        describe: Callable[[Framework, str, Any], Tensor] = _describe,
    ) -> Call:
        tensors: dict[str, Tensor] = {}
        first: tuple[str, Any, Framework, int | None] | None = None
        for name, value, is_constexpr in zip(self.names, values, self.is_constexpr, strict=True):
            framework = _arrays.framework_of(type(value))
            if is_constexpr or not framework:
                continue
            tensors[name] = describe(framework, name, value)
            device = framework.device(name, value)
            first = first or (name, value, framework, device)
            if device != first[3]:
                raise ArgumentError(
                    f"`{name}` is on {_describe_device(device)}, but `{first[0]}` is on "
                    f"{_describe_device(first[3])}"
                )
        if not first:
            raise ArgumentError(
                f"`{self._function_name}` needs a tensor among its arguments, to say where it runs"
            )
        real = "float64" if any(each.dtype == "float64" for each in tensors.values()) else "float32"
        arguments = tuple(
            None if is_constexpr else tensors.get(name) or _scalar_dtype(name, value, real)
            for name, value, is_constexpr in zip(self.names, values, self.is_constexpr, strict=True)
        )
        return Call(values, arguments, *first[1:])
