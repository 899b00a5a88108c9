"""Decides which extents and strides a kernel takes at launch, from those that have been seen."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ._arrays import ALIGNMENT, Tensor, bits_of
from ._call import Call, Parameters
from ._errors import CompileError
from ._runtime import Parameter

#: Values by their spelling in the function, as in `X.shape[0]`.
Sizes = dict[str, int]
#: For each size that is dynamic, the name of its symbol. Equal sizes may share one.
Symbols = dict[str, str]
Built = TypeVar("Built")

#: A symbol is an int32.
_LARGEST = 2**31 - 1


def spell_size(name: str, attribute: str, axis: int) -> str:
    return f"{name}.{attribute}[{axis}]"


def sizes_of(parameters: Parameters, call: Call) -> Sizes:
    """Those that may be dynamic. A stride of 0 or 1 decides how a tensor is read, and is not."""
    sizes = {}
    for name, tensor, given in zip(parameters.names, call.arguments, parameters.types, strict=True):
        if isinstance(tensor, Tensor) and given is None:
            for axis, extent in enumerate(tensor.shape):
                sizes[spell_size(name, "shape", axis)] = extent
            for axis, stride in enumerate(tensor.strides or ()):
                if stride > 1:
                    sizes[spell_size(name, "strides", axis)] = stride
    return sizes


def form_of(call: Call) -> Hashable:
    """What calls must have in common to differ only in their sizes."""
    return tuple(
        (each.dtype, len(each.shape), tuple(min(s, 2) for s in each.strides or ()), each.alignment)
        if isinstance(each, Tensor)
        else each
        for each in call.arguments
    )


def name_symbols(sizes: Sizes, groups: Mapping[str, Hashable]) -> Symbols:
    """The sizes in `groups` are dynamic, with a symbol for each group. So are those that are 0."""
    symbols: Symbols = {}
    names: dict[Hashable, str] = {}
    for name, value in sizes.items():
        if value == 0 or (name in groups and value <= _LARGEST):
            symbols[name] = names.setdefault(groups.get(name), name)
    return symbols


def build_most_dynamic(
    build: Callable[[Symbols], Built], sizes: Sizes, groups: Mapping[str, Hashable]
) -> tuple[Built, set[Hashable]]:
    """Also gives the groups that had to stay static, as one in the shape of a tile must."""

    def build_without(static: set[Hashable]) -> Built:
        dynamic = {name: group for name, group in groups.items() if group not in static}
        return build(name_symbols(sizes, dynamic))

    try:
        return build_without(set()), set()
    except CompileError:
        if not groups:
            raise
    static = set(groups.values())
    # An error now is the program's own.
    built = build_without(static)
    for group in dict.fromkeys(groups.values()):
        try:
            built = build_without(static - {group})
        except CompileError:
            continue
        static.remove(group)
    return built, static


@dataclass(frozen=True)
class History:
    """The sizes of the calls of one form."""

    first: Sizes
    #: Sizes that have always been equal have the same number.
    groups: Mapping[str, int] = field(default_factory=dict)
    changed: frozenset[str] = frozenset()
    #: The sizes with which the function does not compile as dynamic.
    static: frozenset[str] = frozenset()
    #: For the sizes that seem to set a stride, and have always suited TMA, the multiple that does.
    #: To promise it spares the compiler a second kernel for each of its choices.
    multiples: Mapping[str, int] = field(default_factory=dict)

    def build(
        self, build: Callable[[Symbols, Mapping[str, int]], Built], sizes: Sizes
    ) -> tuple[Built, "History"]:
        """Builds for a call with these sizes, and gives the history that includes it."""
        numbers: dict[Sequence[object], int] = {}
        groups = {
            name: numbers.setdefault((self.groups.get(name), value), len(numbers))
            for name, value in sizes.items()
        }
        changed = self.changed | {name for name in sizes if sizes[name] != self.first[name]}
        multiples = {name: each for name, each in self.multiples.items() if sizes[name] % each == 0}
        # Of sizes that part, perhaps only some need to be static.
        static = self.static if groups == self.groups else frozenset()
        dynamic = {name: groups[name] for name in sizes if name in changed - static}

        def build_with_promises(symbols: Symbols) -> Built:
            return build(
                symbols,
                {symbols[name]: multiples[name] for name in symbols.keys() & multiples.keys()},
            )

        built, refused = build_most_dynamic(build_with_promises, sizes, dynamic)
        static |= {name for name, group in dynamic.items() if group in refused}
        return built, History(self.first, groups, changed, static, multiples)

    def with_strides_of(self, parameters: Iterable[Parameter]) -> "History":
        """Learns from the first kernel which sizes set strides, those of its outputs included."""
        needs = []
        for parameter in parameters:
            multiple = ALIGNMENT * 8 // bits_of(parameter.dtype)
            inner = (parameter.shape or ())[1:]
            strides = f"{parameter.name}.strides["
            for name, value in self.first.items():
                if value in inner or name.startswith(strides):
                    needs.append((name, multiple))
        needs.sort(key=lambda need: need[1])
        return replace(self, multiples={name: n for name, n in needs if self.first[name] % n == 0})
