"""`tirxc.jit`: Python functions whose source is compiled, for the arguments that they are given."""

import functools
import itertools
import sys
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any, TypeVar, overload

from . import _arrays, _native, _sizes, _source, _targets, _warm
from ._arrays import Tensor
from ._call import Call, Parameters
from ._errors import ArgumentError, CompileError, translating
from ._example import Example
from ._kernel import StrPath, spell_options
from ._program import Program, Request
from ._variant import Variant

Backward = TypeVar("Backward", bound=Callable[..., Any])
#: A table of calls starts again when it has this many.
_MOST_CALLS = 4096

_numbers = itertools.count()
#: By their handles, which can stand in a graph of `torch.compile` where they cannot.
FUNCTIONS: "weakref.WeakValueDictionary[str, Function]" = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class Specialization:
    """How calls with these very sizes and compile-time values run."""

    program: Program
    variant: Variant
    target: _targets.Target
    #: The key of a call may hold their addresses.
    constants: tuple[object, ...]


def _remember(table: dict[Any, Any], key: Hashable, value: object) -> None:
    if len(table) >= _MOST_CALLS:
        table.clear()
    table[key] = value


class Function:
    """A function that `jit` has made. Call it as the function that it was made from."""

    __name__: str

    def __init__(
        self, function: FunctionType, arch: str | None, options: list[str], simulate: bool
    ) -> None:
        functools.update_wrapper(self, function)
        _source.remember(function)
        self._function = function
        self._arch = arch
        self._options = options
        self._simulates = simulate
        self._parameters = Parameters(function)
        self._backward: Callable[..., Any] | None = None
        self._handle = f"{function.__name__}-{next(_numbers)}"
        FUNCTIONS[self._handle] = self

        self._lock = threading.RLock()
        self._histories: dict[Hashable, _sizes.History] = {}
        self._variants: dict[Hashable, Variant] = {}
        self._specializations: dict[Hashable, Specialization] = {}
        #: The variants that tuning has chosen, each for one set of sizes.
        self._tuned: dict[Hashable, Variant] = {}
        #: PyTorch's operators; see `_operator`.
        self._operators: dict[Hashable, Any] = {}
        self._forget_plans(self._parameters.is_constexpr)

    def _forget_plans(self, by_value: tuple[bool, ...]) -> None:
        parameters = self._parameters.signature.parameters.values()
        signature = _warm.Signature(
            self._parameters.names,
            {each.name: each.default for each in parameters if each.default is not each.empty},
            by_value,
            sum(each.kind == each.POSITIONAL_ONLY for each in parameters),
            sum(each.kind != each.KEYWORD_ONLY for each in parameters),
        )
        #: One attribute, as the keys of the plans mean something only with their signature.
        self._warm: tuple[_warm.Signature, dict[bytes, _warm.Plan]] = (signature, {})

    def __repr__(self) -> str:
        return f"<tirxc.Function {self.__name__}({', '.join(self._parameters.names)})>"

    def __reduce__(self) -> str:
        """It is pickled and copied by its name, as a function is."""
        return self._function.__qualname__

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        # A warm call does not come this far; see `intercept_calls` below.
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            from ._dynamo import call

            return call(self._handle, *arguments, **keywords)
        return self._call_cold(arguments, keywords)

    def bind(self, /, *arguments: Any, **keywords: Any) -> Example:
        """The function with example arguments, to explain, check, estimate, tune or export."""
        with translating():
            return Example(self, self._parameters.sort(self._parameters.bind(arguments, keywords)))

    def define_backward(self, backward: Backward) -> Backward:
        """Gives PyTorch's autograd the gradient of this function; it serves as a decorator.

        `backward` takes the gradient of each new tensor that this function returns, and then, by
        their names, any of its parameters and of those tensors. It returns a gradient or None for
        each parameter, in order.
        """
        if not callable(backward):
            raise ArgumentError(f"`backward` must be a function, not {type(backward).__name__}")
        self._backward = backward
        return backward

    def _call_cold(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        with translating():
            values = self._parameters.bind(arguments, keywords)
        if any(_arrays.framework_of(type(value)) is _arrays.TORCH for value in values):
            from . import _operator

            if _operator.is_needed(values):
                return _operator.call(self, values)
        return self._run(values)

    def _split(self, values: tuple[Any, ...]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The arguments and the keywords of a call with these values."""
        count = self._warm[0].positional
        return values[:count], dict(
            zip(self._parameters.names[count:], values[count:], strict=True)
        )

    def _check_device(self, call: Call) -> None:
        if call.device is not None:
            return
        simulated = (None, _arrays.NUMPY, _arrays.TORCH if self._simulates else None)
        for name, value in zip(self._parameters.names, call.values, strict=True):
            if _arrays.framework_of(type(value)) not in simulated:
                raise ArgumentError(
                    f"`{name}` is not on a CUDA GPU; to simulate, pass NumPy arrays, or PyTorch's "
                    "tensors to a function of `tirxc.jit(simulate=True)`"
                )

    def _run(self, values: tuple[Any, ...]) -> Any:
        """Launches, without a word to autograd."""
        with translating():
            call = self._parameters.sort(values)
            self._check_device(call)
            chosen = self._specialize(call)
            interface = chosen.variant.interface
            for index in interface.written:
                framework = _arrays.framework_of(type(values[index]))
                if framework and not framework.is_mutable:
                    raise ArgumentError(
                        f"`{self._parameters.names[index]}` is written, but JAX's arrays never "
                        "change; return a tensor from `T.empty`"
                    )
            shapes = interface.output_shapes(values, chosen.target.sm_count)
            outputs = [
                (call.lead, shape, output["dtype"])
                for shape, output in zip(shapes, interface.outputs, strict=True)
            ]
            allocators = [call.framework.allocator(*output) for output in outputs]
        # A program may be waiting to catch its framework's own error for a lack of memory.
        operands = [*values, *(allocate() for allocate in allocators)]
        with translating():
            if call.device is None:
                _arrays.simulate(chosen.variant.kernel, operands, interface.sources)
            else:
                chosen.variant.kernel(*(operands[index] for index in interface.sources))
                self._plan(call, chosen, outputs)
        return interface.gather(operands)

    def _plan(
        self, call: Call, chosen: Specialization, outputs: list[tuple[Any, tuple[int, ...], str]]
    ) -> None:
        """Lets the native module repeat the call, if it can read its tensors."""
        types = {_arrays.framework_of(type(value)) for value in call.values}
        if types - {None, _arrays.TORCH}:
            return
        interface = chosen.variant.interface
        with self._lock:
            known = self._warm[0].by_value
            by_value = tuple(flag or index in interface.sizing for index, flag in enumerate(known))
            if by_value != known:
                self._forget_plans(by_value)
            signature, plans = self._warm
            if key := _native.key_of(signature, *self._split(call.values)):
                pairs = zip(call.values, call.arguments, strict=True)
                plan = _warm.Plan(
                    chosen.program.guards,
                    chosen.variant.kernel._resident,
                    tuple(_arrays.TORCH.warm_allocator(*output) for output in outputs),
                    interface.sources,
                    interface.results,
                    tuple(value for value, each in pairs if not isinstance(each, Tensor)),
                )
                _remember(plans, key, plan)

    def _read(self, call: Call) -> Program:
        return Program(self._function, self._parameters, call)

    def _request(self, request: Request, arch: str) -> Request:
        return request.with_options([f"--arch={arch}", *self._options])

    def _compile(self, request: Request, call: Call) -> Variant:
        key = (request.arguments, request.main)
        if key not in self._variants:
            try:
                self._variants[key] = Variant(request, call)
            except CompileError as error:
                raise CompileError(f"{error}\n{self._describe(call)}") from None
        return self._variants[key]

    def _describe(self, call: Call) -> str:
        tensors = (
            f"`{name}` is {each.dtype}{list(each.shape)}"
            + (f" with strides {list(each.strides)}" if each.strides else "")
            for name, each in zip(self._parameters.names, call.arguments, strict=True)
            if isinstance(each, Tensor)
        )
        return f"  note: in this call of `{self.__name__}`, {', '.join(tensors)}"

    def _specialize(self, call: Call) -> Specialization:
        key = (call.arguments, _native.constant_key(call.constants), call.device)
        known = self._specializations.get(key)
        if known and _native.all_hold(known.program.guards):
            return known
        with self._lock:
            target = _targets.choose(call.device, self._arch)
            program = self._read(call)
            variant = self._tuned.get((program.text, call.arguments, target.arch))
            variant = variant or self._follow_history(program, call, target.arch)
            chosen = Specialization(program, variant, target, call.constants)
            _remember(self._specializations, key, chosen)
            return chosen

    def _follow_history(self, program: Program, call: Call, arch: str) -> Variant:
        def build(symbols: _sizes.Symbols, multiples: Mapping[str, int]) -> Variant:
            return self._compile(self._request(program.request(symbols, multiples), arch), call)

        sizes = _sizes.sizes_of(self._parameters, call)
        form = (program.text, _sizes.form_of(call), arch)
        known = self._histories.get(form)
        variant, history = (known or _sizes.History(sizes)).build(build, sizes)
        self._histories[form] = (
            history if known else history.with_strides_of(variant.kernel.parameters)
        )
        return variant

    def _prefer(self, program: Program, call: Call, variant: Variant) -> None:
        with self._lock:
            self._tuned[program.text, call.arguments, variant.kernel.arch] = variant
            self._specializations.clear()
            self._forget_plans(self._warm[0].by_value)


_native.intercept_calls(Function, "_warm")


@overload
def jit(
    function: Callable[..., Any],
    /,
    *,
    arch: str | None = None,
    include: Iterable[StrPath] = (),
    options: Sequence[str] = (),
    simulate: bool = False,
) -> Function: ...
@overload
def jit(
    *,
    arch: str | None = None,
    include: Iterable[StrPath] = (),
    options: Sequence[str] = (),
    simulate: bool = False,
) -> Callable[[Callable[..., Any]], Function]: ...
def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    arch: str | None = None,
    include: Iterable[StrPath] = (),
    options: Sequence[str] = (),
    simulate: bool = False,
) -> Function | Callable[[Callable[..., Any]], Function]:
    """Makes a kernel of a function that is written in TIRx.

    It runs on the GPU for the tensors of PyTorch, JAX or CuPy, and in the simulator for NumPy's.
    With `simulate`, so do PyTorch's tensors on the CPU. `arch`, `include` and `options` are those
    of `compile`.
    """

    def decorate(given: Callable[..., Any]) -> Function:
        if not isinstance(given, FunctionType) or not given.__code__.co_name.isidentifier():
            raise ArgumentError(f"`tirxc.jit` takes a function made by `def`, not {given!r}")
        with translating():
            return Function(given, arch, spell_options(include, options), simulate)

    return decorate if function is None else decorate(function)
