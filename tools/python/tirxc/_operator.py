"""Jitted functions as custom operators, for autograd and for all that traces PyTorch.

An operator takes the tensors and the run-time scalars. There is one for each set of compile-time
values, since those decide what the function writes and returns.
"""

import inspect
import itertools
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import torch

from . import _arrays, _cache, _gpu, _native, _sizes, _targets
from ._arrays import Tensor
from ._call import Call
from ._errors import ArgumentError, Error, translating
from ._program import Program
from ._variant import OPERATORS, Interface, interface_of

if TYPE_CHECKING:
    from ._jit import Function

_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_SYMBOLIC_OPERATORS = OPERATORS | {"min": torch.sym_min, "max": torch.sym_max}
#: By name. A graph may hold an operator, which lasts only as long as its definition.
_definitions: defaultdict[str, list[object]] = defaultdict(list)


def _is_real(value: object) -> bool:
    """Whether it is no stand-in of a tracer or of a transform such as `vmap`."""
    if isinstance(value, torch.Tensor):
        is_plain = type(value).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
        return is_plain and not value.is_meta and torch._C._has_storage(value)
    return not isinstance(value, _SYMBOLIC)


def _needs_gradient(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.requires_grad and torch.is_grad_enabled()


def is_needed(values: Sequence[Any]) -> bool:
    """Whether PyTorch must hear of a call."""
    is_observed = any(observer() for observer in _gpu.torch_observers())
    return any(map(_needs_gradient, values)) or is_observed or not all(map(_is_real, values))


def _example_of(value: Any) -> Any:
    """A value that a symbol may have. To ask adds no guard."""
    if not isinstance(value, _SYMBOLIC):
        return value
    return value.node.pytype(2) if value.node.hint is None else value.node.hint


def _describe_fake(_: object, name: str, tensor: Any) -> Tensor:
    shape, strides = ([*map(_example_of, sizes)] for sizes in (tensor.shape, tensor.stride()))
    return _arrays.make_tensor(name, str(tensor.dtype).removeprefix("torch."), shape, strides, 0)


def _made_constant(value: Any) -> Any:
    """Adds a guard for each symbol."""
    if isinstance(value, _SYMBOLIC):
        return value.node.pytype(value)
    if type(value) in (tuple, torch.Size):
        return tuple(map(_made_constant, value))
    return [*map(_made_constant, value)] if isinstance(value, list) else value


def _analyze(function: "Function", values: Sequence[Any]) -> tuple[Call, Program, Interface]:
    """Compiles what it must, to learn what a call writes and returns."""
    parameters = function._parameters
    if all(map(_is_real, values)):
        call = parameters.sort(tuple(values))
        function._check_device(call)
        chosen = function._specialize(call)
        return call, chosen.program, chosen.variant.interface

    examples = (
        _made_constant(value) if is_constexpr or isinstance(value, tuple | list) else value
        for value, is_constexpr in zip(values, parameters.is_constexpr, strict=True)
    )
    call = parameters.sort(tuple(map(_example_of, examples)), _describe_fake)
    program = function._read(call)
    arch = _targets.choose(call.device, function._arch).arch
    symbolic = {
        _sizes.spell_size(name, "shape", axis): extent
        for name, value in zip(parameters.names, values, strict=True)
        if isinstance(value, torch.Tensor)
        for axis, extent in enumerate(value.shape)
        if isinstance(extent, torch.SymInt)
    }
    sizes = _sizes.sizes_of(parameters, call)
    groups = {name: str(extent) for name, extent in symbolic.items() if name in sizes}
    interface, static = _sizes.build_most_dynamic(
        lambda symbols: interface_of(function._request(program.request(symbols), arch), call),
        sizes,
        groups,
    )
    for name, extent in symbolic.items():
        if name not in groups or groups[name] in static:
            _made_constant(extent)
    return call, program, interface


def _effects(interface: Interface) -> Hashable:
    """What an operator's schema and its callers rely on."""
    dtypes = tuple(output["dtype"] for output in interface.outputs)
    return interface.written, interface.results, dtypes


def _schema_type(argument: Tensor | str) -> str:
    if isinstance(argument, Tensor):
        return "Tensor"
    return "bool" if argument == "bool" else "float" if "float" in argument else "SymInt"


class Operator:
    """Indices are those of operands, as in `Interface`."""

    def __init__(
        self, function: "Function", call: Call, program: Program, interface: Interface
    ) -> None:
        self._function = function
        self._interface = interface
        self.guards = program.guards
        #: While these hold, the function has the effects that the schema tells.
        self._verified = program.guards
        self._inputs = [index for index, argument in enumerate(call.arguments) if argument]
        self._constants = {
            index: value for index, value in enumerate(call.values) if index not in self._inputs
        }
        results = interface.results if isinstance(interface.results, tuple) else [interface.results]
        fresh = (index for index in results if index is not None and index >= len(call.values))
        #: The new tensors that the function returns, which are the operator's results.
        self._fresh = list(dict.fromkeys(fresh))
        self._positions = [results.index(index) for index in self._fresh]

        arguments = ", ".join(
            f"{_schema_type(argument)}{f'(a{index}!)' * (index in interface.written)} arg{index}"
            for index, argument in enumerate(call.arguments)
            if argument
        )
        returns = ", ".join(["Tensor"] * len(self._fresh))
        schema = f"({arguments}) -> {returns if len(self._fresh) == 1 else f'({returns})'}"
        # PyTorch's caches know an operator by its name alone.
        digest = _cache.digest(repr((program.text, schema, _effects(interface))).encode())[:12]
        name = f"{function.__name__.encode('ascii', 'ignore').decode().strip('_')}_{digest}"
        definition = torch.library.custom_op(
            f"tirxc::{name}_{len(_definitions[name])}",
            self._run,
            mutates_args=[f"arg{index}" for index in interface.written],
            schema=schema,
        )
        definition.register_fake(self._run_fake)
        if self._fresh and not interface.written:
            definition.register_autograd(self._differentiate, setup_context=self._save)
        _definitions[name].append(definition)
        self.overload = definition._opoverload

    def select(self, values: Sequence[Any]) -> tuple[Any, ...]:
        """The operator's arguments, among the function's."""
        return tuple(values[index] for index in self._inputs)

    def call(self, values: Sequence[Any]) -> Any:
        names = self._function._parameters.names
        for name, value in zip(names, values, strict=True):
            if self._interface.written and _needs_gradient(value):
                raise ArgumentError(
                    f"`{name}` needs a gradient, but a function that writes to an argument, here "
                    f"`{names[self._interface.written[0]]}`, has none; call it under "
                    "`torch.no_grad()`, or return a tensor from `T.empty`"
                )
        made = self._as_tuple(self.overload(*self.select(values)))
        operands = [*values, *[None] * len(self._interface.outputs)]
        for index, tensor in zip(self._fresh, made, strict=True):
            operands[index] = tensor
        return self._interface.gather(operands)

    def _as_tuple(self, made: Any) -> tuple[Any, ...]:
        return (made,) if len(self._fresh) == 1 else tuple(made or ())

    def _as_result(self, made: Sequence[Any]) -> Any:
        return made[0] if len(made) == 1 else tuple(made) or None

    def _values(self, inputs: Sequence[Any]) -> tuple[Any, ...]:
        values = self._constants | dict(zip(self._inputs, inputs, strict=True))
        return tuple(values[index] for index in range(len(values)))

    def _analyze_again(self, values: Sequence[Any]) -> tuple[Call, Interface]:
        with translating():
            call, program, interface = _analyze(self._function, values)
        if _effects(interface) != _effects(self._interface):
            raise Error(
                f"`{self._function.__name__}` now writes or returns other tensors than when "
                "PyTorch traced it; trace it again, as after `torch.compiler.reset()`"
            )
        self._verified = program.guards
        return call, interface

    def _run(self, *inputs: Any) -> Any:
        function, values = self._function, self._values(inputs)
        results = NotImplemented
        if _native.all_hold(self._verified):
            results = _native.call_warm(*function._warm, *function._split(values))
        if results is NotImplemented:
            self._analyze_again(values)
            results = function._run(values)
        returned: Any = results if isinstance(results, tuple) else (results,)
        return self._as_result([returned[position] for position in self._positions])

    def _run_fake(self, *inputs: Any) -> Any:
        values = self._values(inputs)
        call, interface = self._analyze_again(values)
        sm_count = _targets.choose(call.device, self._function._arch).sm_count
        shapes = interface.output_shapes(values, sm_count, _SYMBOLIC_OPERATORS)
        numbers = (index - len(values) for index in self._fresh)
        made = [
            call.lead.new_empty(shapes[i], dtype=getattr(torch, interface.outputs[i]["dtype"]))
            for i in numbers
        ]
        return self._as_result(made)

    def _save(self, ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        """Keeps only what the backward function asks for."""
        ctx.backward_function = backward = self._function._backward
        if backward is None:
            return
        names, outputs = self._function._parameters.names, self._interface.outputs
        known = dict(zip(names, self._values(inputs), strict=True))
        for index, tensor in zip(self._fresh, self._as_tuple(output), strict=True):
            known[outputs[index - len(names)]["name"]] = tensor
        wanted = {}
        parameters = inspect.signature(backward).parameters.values()
        for each in itertools.islice(parameters, len(self._fresh), None):
            if each.name in known:
                wanted[each.name] = known[each.name]
            elif each.default is each.empty:
                raise ArgumentError(
                    f"the backward of `{self._function.__name__}` takes `{each.name}`, but after "
                    f"the gradients it can take only {', '.join(known)}"
                )
        ctx.tensor_names = [name for name in wanted if isinstance(wanted[name], torch.Tensor)]
        ctx.save_for_backward(*(wanted.pop(name) for name in ctx.tensor_names))
        ctx.others = wanted

    def _differentiate(self, ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        name = self._function.__name__
        if ctx.backward_function is None:
            raise Error(f"`{name}` has no gradient; give it one with `@{name}.define_backward`")
        saved = dict(zip(ctx.tensor_names, ctx.saved_tensors, strict=True))
        found = ctx.backward_function(*gradients, **saved, **ctx.others)
        found = found if isinstance(found, tuple | list) else (found,)
        names = self._function._parameters.names
        if len(found) > len(names):
            raise Error(f"the backward of `{name}` returns more gradients than it has parameters")
        for index, is_wanted in zip(self._inputs, ctx.needs_input_grad, strict=True):
            if is_wanted and index >= len(found):
                raise Error(f"the backward of `{name}` returns no gradient for `{names[index]}`")
        return tuple(found[index] if index < len(found) else None for index in self._inputs)


def operator_for(function: "Function", values: Sequence[Any]) -> Operator:
    with translating(), function._lock:
        call, program, interface = _analyze(function, values)
        types = tuple(argument and _schema_type(argument) for argument in call.arguments)
        key = (program.text, types, _effects(interface))
        known: Operator | None = function._operators.get(key)
        # The compile-time values that it holds may since have changed.
        if not known or not _native.all_hold(known.guards):
            known = function._operators[key] = Operator(function, call, program, interface)
        return known


def call(function: "Function", values: Sequence[Any]) -> Any:
    return operator_for(function, values).call(values)
