"""What the names of the package `tirx` are in Python: expressions for the compiler to evaluate."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from ._errors import Error

Outline = TypeVar("Outline")


class Expression:
    """A name of the standard library, or an operation on one, as in `T.TileLayout(T.S[8, 8])`."""

    def __init__(self, form: str, *operands: object, module: str | None = None) -> None:
        #: Source text with `{}` for each operand. For a name, the name.
        self._form = form
        self._operands = operands
        #: The module that has the name.
        self._module = module
        self._outline: object = None

    def __repr__(self) -> str:
        if self._module:
            return f"{self._module.removeprefix('tirx.')}.{self._form}"
        return self._form.format(*map(repr, self._operands))

    def __call__(self, /, *arguments: object, **keywords: object) -> "Expression":
        if keywords:
            return Expression("{}(*{}, **{})", self, arguments, keywords)
        return Expression(f"{{}}({', '.join(['{}'] * len(arguments))})", self, *arguments)

    def __getattr__(self, name: str) -> "Expression":
        if name.startswith("_") or not name.isidentifier():
            raise AttributeError(name)
        return Expression(f"{{}}.{name}", self)._described_by(getattr(self._outline, name, None))

    def __dir__(self) -> list[str]:
        return [name for name in dir(self._outline) if not name.startswith("_")]

    def __getitem__(self, index: object) -> "Expression":
        return Expression("{}[{}]", self, index)

    def __or__(self, other: object) -> "Expression":
        """As an annotation, `T.int64 | None` is `T.int64`: any parameter takes None."""
        return self if other is None else Expression("({} | {})", self, other)

    def _refuse(self, *_: object) -> NoReturn:
        raise Error(f"`{self!r}` has a value only in the compiler; use it in a jitted function")

    __bool__ = __index__ = __float__ = __iter__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse

    def __eq__(self, other: object) -> bool:
        # Tools such as `inspect` compare any object with their own markers.
        if other is not self and isinstance(other, Expression | str | int | float | tuple):
            self._refuse()
        return other is self

    __hash__ = object.__hash__

    def _described_by(self, outline: Any) -> "Expression":
        if outline is not None:
            self._outline = outline
            self.__doc__ = outline.__doc__
            if callable(outline):
                self.__signature__ = inspect.signature(outline)
        return self


def _operator(symbol: str, reflected: bool) -> Callable[[Expression, object], Expression]:
    form = f"({{}} {symbol} {{}})"
    return lambda self, other: Expression(form, *((other, self) if reflected else (self, other)))


_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "matmul": "@", "truediv": "/", "floordiv": "//"}
for _name, _symbol in (_OPERATORS | {"mod": "%"}).items():
    setattr(Expression, f"__{_name}__", _operator(_symbol, reflected=False))
    setattr(Expression, f"__r{_name}__", _operator(_symbol, reflected=True))
setattr(Expression, "__neg__", lambda self: Expression("(-{})", self))  # noqa: B010


def named(module: str, name: str, outline: object = None) -> Any:
    """`outline` gives its signature, its documentation and its members."""
    return Expression(name, module=module)._described_by(outline)


def outline_of(module: str, name: str) -> Callable[[Outline], Outline]:
    """A decorator that gives `named`, while an editor goes on seeing the outline."""
    return functools.partial(named, module, name)
