"""Writes the values that a jitted function sees as TIRx source.

Each thing that was read gets a guard, so that a later call can tell cheaply that the source would
still be the same.
"""

import builtins
import dataclasses
import functools
import sys
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from . import _literals
from ._asserts import CHECK
from ._errors import ArgumentError
from ._excerpt import Excerpt, Uses, default_name, excerpt_of
from ._expression import Expression
from ._warm import Guard, GuardKind

#: Python's modules of which the compiler has its own version, and which have no state.
_SHARED_MODULES = frozenset(
    "builtins collections copy dataclasses enum functools itertools math operator typing".split()  # noqa: SIM905
)
_CACHED_FUNCTION = type(functools.cache(len))
#: The compiler has the attributes of these itself.
_PLAIN_TYPES = (type(None), bool, int, float, str, tuple, frozenset, range, slice)
_WHOLE = Uses(is_whole=True)
_ABSENT = object()


class _UnreadableError(Exception):
    def __init__(self, value: object, uses: Uses) -> None:
        if isinstance(value, type | ModuleType):
            super().__init__(f"the {'class' if callable(value) else 'module'} `{value.__name__}`")
        else:
            super().__init__(f"an object of type `{type(value).__name__}`")
        self.uses = uses


def _shared_home(value: object) -> str | None:
    """The shared module that has the function or the class under its own name."""
    home, name = getattr(value, "__module__", None), getattr(value, "__name__", None)
    if not callable(value) or not isinstance(home, str) or not isinstance(name, str):
        return None
    home = home.lstrip("_")
    is_shared = home in _SHARED_MODULES and getattr(sys.modules.get(home), name, None) is value
    return home if is_shared else None


class Capture:
    def __init__(self) -> None:
        self.statements = ["import _native", "from tirx import T as _T, _python"]
        #: The texts of the user's files, for messages to quote.
        self.files: dict[str, str] = {}
        self.guards: list[Guard] = []
        #: The variable of each object that has one, and the object, so that its id stays taken.
        self._variables: dict[int, tuple[str, object]] = {}
        #: Free names are bound last, as functions may refer to each other.
        self._unbound: deque[tuple[str, FunctionType]] = deque()

    def argument(self, name: str, value: object) -> str:
        """A variable for a compile-time argument."""
        try:
            return self._assign(self._spell(value, _WHOLE))
        except _UnreadableError as error:
            raise ArgumentError(
                f"`{name}` holds {error}, but a compile-time argument is None, a number, a string, "
                "a dtype, a function or a dataclass, or a collection of them"
            ) from None

    def kernel(self, function: FunctionType, floats: Collection[str]) -> tuple[str, str]:
        """Variables for a module, and for the kernel in it. They are complete after `finish`."""
        excerpt = self._note(function)
        names = f"{{'__return__': _python.on_return, {CHECK!r}: _python.check}}"
        module = self._run(function, excerpt.kernel_text(floats), names)
        return module, self._assign(f"_T.jit({module}.{excerpt.name})")

    def finish(self) -> None:
        while self._unbound:
            self._bind_free_names(*self._unbound.popleft())

    def _note(self, function: FunctionType) -> Excerpt:
        self._read(function, "__code__")
        excerpt = excerpt_of(function)
        self.files.setdefault(excerpt.file.name, excerpt.file.text)
        return excerpt

    def _assign(self, expression: str, owner: object = None) -> str:
        variable = f"_v{len(self.statements)}"
        self.statements.append(f"{variable} = {expression}")
        if owner is not None:
            self._variables[id(owner)] = (variable, owner)
        return variable

    def _import(self, name: str) -> str:
        variable = f"_module_{name.replace('.', '_')}"
        if (statement := f"import {name} as {variable}") not in self.statements:
            self.statements.append(statement)
        return variable

    def _read(self, holder: object, name: str) -> Any:
        value = getattr(holder, name)
        self.guards.append(Guard(GuardKind.ATTRIBUTE, holder, name, value))
        return value

    def _contents(self, items: Iterable[Any]) -> tuple[Any, ...]:
        contents = tuple(items)
        if not isinstance(items, tuple | frozenset):
            self.guards.append(Guard(GuardKind.CONTENTS, items, None, contents))
        return contents

    def _look_up(self, function: FunctionType, name: str) -> object:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if name in cells:
            try:
                return self._read(cells[name], "cell_contents")
            except ValueError:
                return _ABSENT
        value = function.__globals__.get(name, _ABSENT)
        kind = GuardKind.ABSENT if value is _ABSENT else GuardKind.ITEM
        self.guards.append(Guard(kind, function.__globals__, name, value))
        return value

    def _bind_free_names(self, scope: str, function: FunctionType) -> None:
        excerpt = excerpt_of(function)
        for name, uses in excerpt.free_names.items():
            value = self._look_up(function, name)
            if value is _ABSENT or value is getattr(builtins, name, _ABSENT):
                continue
            try:
                self.statements.append(f"{scope}.{name} = {self._spell(value, uses)}")
            except _UnreadableError as error:
                node = error.uses.node or uses.node
                assert node
                raise excerpt.file.error(
                    node,
                    f"this holds {error}, which a kernel cannot read from Python; it reads "
                    "numbers, strings, dtypes, functions and dataclasses, and collections of "
                    "them, and takes tensors as arguments",
                ) from None

    def _run(self, function: FunctionType, text: str, names: str) -> str:
        path = excerpt_of(function).file.name
        module = self._assign(f"_python.run_excerpt({path!r}, {text!r}, {names})")
        self._unbound.append((module, function))
        return module

    def _define(self, function: FunctionType) -> str:
        excerpt = self._note(function)
        keywords = self._read(function, "__kwdefaults__") or {}
        defaults = (
            *(self._read(function, "__defaults__") or ()),
            *self._contents(keywords.values()),
        )
        names = self._spell_dict({default_name(i): value for i, value in enumerate(defaults)})
        module = self._run(function, excerpt.helper_text, names)
        return self._assign(f"{module}.{excerpt.name}", function)

    def _spell_all(self, values: Iterable[object]) -> list[str]:
        return [self._spell(value, _WHOLE) for value in values]

    def _spell_dict(self, items: Mapping[Any, object]) -> str:
        pairs = zip(self._spell_all(items), self._spell_all(items.values()), strict=True)
        return "{" + ", ".join(f"{key}: {value}" for key, value in pairs) + "}"

    def _spell_record(self, value: object, attributes: Mapping[str, Uses]) -> str:
        fields = [
            f"{name!r}: {self._spell(self._read(value, name), uses)}"
            for name, uses in attributes.items()
            if hasattr(value, name)
        ]
        return "_python.Record({" + ", ".join(fields) + "})"

    def _spell_code(self, value: Any) -> str | None:
        """Modules, functions, and expressions over the standard library."""
        if isinstance(value, Expression):
            if value._module:
                return f"{self._import(value._module)}.{value._form}"
            return self._assign(value._form.format(*self._spell_all(value._operands)), value)
        if isinstance(value, ModuleType):
            is_known = value.__name__ in _SHARED_MODULES or value.__name__.split(".")[0] == "tirx"
            return self._import(value.__name__) if is_known else None
        if home := _shared_home(value):
            return f"{self._import(home)}.{value.__name__}"
        if isinstance(value, FunctionType):
            return self._define(value)
        if isinstance(value, _CACHED_FUNCTION):
            return self._spell(value.__wrapped__, _WHOLE)
        if isinstance(value, functools.partial):
            self._contents(value.keywords.values())
            parts = ", ".join(self._spell_all([value.func, *value.args]))
            keywords = self._spell_dict(value.keywords)
            return f"{self._import('functools')}.partial({parts}, **{keywords})"
        return None

    def _spell_collection(self, value: Any) -> str | None:
        if isinstance(value, dict):
            self._contents(value)
            self._contents(value.values())
            return self._assign(self._spell_dict(value), value)
        if isinstance(value, range | slice):
            bounds = self._spell_all([value.start, value.stop, value.step])
            return f"{type(value).__name__}({', '.join(bounds)})"
        if not isinstance(value, tuple | list | set | frozenset):
            return None
        items = self._spell_all(self._contents(value))
        if isinstance(value, list):
            return self._assign(f"[{', '.join(items)}]", value)
        if not isinstance(value, tuple):
            return self._assign(f"set([{', '.join(sorted(items))}])", value)
        text = "(" + "".join(f"{item}, " for item in items) + ")"
        if fields := getattr(value, "_fields", None):
            name = type(value).__name__
            return f"{self._import('collections')}.namedtuple({name!r}, {fields!r})(*{text})"
        return text

    def _spell(self, value: Any, uses: Uses) -> str:
        """An expression, which may rest on new statements."""
        if id(value) in self._variables:
            return self._variables[id(value)][0]
        if text := self._spell_code(value):
            return text
        has_members = type(value) in _PLAIN_TYPES or isinstance(value, dict | list | set)
        if not uses.is_whole and not has_members:
            return self._spell_record(value, uses.attributes)
        if text := self._spell_collection(value):
            return text
        if isinstance(value, SimpleNamespace):
            names = self._contents(vars(value))
            return self._spell_record(value, dict.fromkeys(names, _WHOLE))
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            fields = {field.name: _WHOLE for field in dataclasses.fields(value)}
            return self._spell_record(value, uses.attributes | fields)
        try:
            return _literals.spell("", value)
        except ArgumentError:
            raise _UnreadableError(value, uses) from None
