"""The tuples from which the native module repeats a call; see native/WarmCalls.cpp."""

import enum
from collections.abc import Callable
from typing import NamedTuple

from ._native import Image

#: The index of an operand, None, or a tuple of those. The operands are the value of each of the
#: function's parameters, and then the tensors of `T.empty`.
Results = int | None | tuple[int | None, ...]


class GuardKind(enum.IntEnum):
    #: `holder[name] is expected`
    ITEM = 0
    #: `name not in holder`
    ABSENT = 1
    #: `getattr(holder, name) is expected`
    ATTRIBUTE = 2
    #: Iterating `holder` gives the very objects of the tuple `expected`.
    CONTENTS = 3


class Guard(NamedTuple):
    kind: GuardKind
    holder: object
    name: str | None
    expected: object


class Signature(NamedTuple):
    names: tuple[str, ...]
    defaults: dict[str, object]
    #: For each parameter, whether a plan depends on the value of a number that it is given.
    by_value: tuple[bool, ...]
    positional_only: int
    positional: int


class Plan(NamedTuple):
    guards: tuple[Guard, ...]
    image: Image
    allocators: tuple[Callable[[], object], ...]
    #: The operand of each of the kernel's parameters.
    sources: tuple[int, ...]
    results: Results
    #: A key may hold their addresses.
    constants: tuple[object, ...]
