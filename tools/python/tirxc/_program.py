"""The TIRx program that stands for a jitted function with arguments of one form."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType

from ._arrays import Tensor
from ._call import Call, Parameters
from ._capture import Capture
from ._excerpt import annotation_name, excerpt_of
from ._sizes import Symbols, spell_size


@dataclass(frozen=True)
class Request:
    """What the compiler is given."""

    #: As on a command line.
    arguments: tuple[str, ...]
    #: Texts by path. The first is the main file.
    files: Mapping[str, str]

    @property
    def main(self) -> tuple[str, str]:
        return next(iter(self.files.items()))

    @property
    def home(self) -> Path:
        return Path(self.main[0]).parent

    def with_options(self, options: Sequence[str]) -> "Request":
        return Request((*self.arguments, *options), self.files)


def _spell_buffer(name: str, tensor: Tensor, symbols: Symbols) -> str:
    def spell(attribute: str, values: tuple[int, ...]) -> str:
        names = (symbols.get(spell_size(name, attribute, axis)) for axis in range(len(values)))
        pairs = zip(names, values, strict=True)
        return "(" + "".join(f"sizes[{key!r}], " if key else f"{n}, " for key, n in pairs) + ")"

    strides = spell("strides", tensor.strides) if tensor.strides else None
    shape = spell("shape", tensor.shape)
    return f"_T.Buffer({shape}, {tensor.dtype!r}, strides={strides}, align={tensor.alignment})"


class Program:
    """It has read the function, its compile-time arguments, and all that they refer to."""

    def __init__(self, function: FunctionType, parameters: Parameters, call: Call) -> None:
        self._names = parameters.names
        self._arguments = call.arguments
        self._excerpt = excerpt_of(function)
        capture = Capture()
        pairs = list(zip(self._names, call.arguments, strict=True))
        floats = [name for name, each in pairs if isinstance(each, str) and "float" in each]
        self._module, self._kernel = capture.kernel(function, floats)
        #: For each parameter, the variable of its compile-time value or of its given type.
        self._variables: dict[str, str] = {}
        for (name, argument), value, given in zip(
            pairs, call.values, parameters.types, strict=True
        ):
            if argument is None or given is not None:
                self._variables[name] = capture.argument(name, given if argument else value)
        capture.finish()
        self.guards = tuple(capture.guards)
        #: All but what depends on the tensors.
        self.text = "\n".join(capture.statements)
        self._files = capture.files

    def _annotation(self, index: int, symbols: Symbols) -> str:
        name, argument = self._names[index], self._arguments[index]
        if argument is None:
            return "_T.constexpr"
        given = self._variables.get(name)
        if isinstance(argument, Tensor):
            return f"_python.tensor({given or _spell_buffer(name, argument, symbols)})"
        return given or f"_T.{argument}"

    def request(self, symbols: Symbols, multiples: Mapping[str, int] | None = None) -> Request:
        """`multiples` has what is promised of symbols."""
        entry, module = self._excerpt.name, self._module
        dynamic = list(dict.fromkeys(symbols.values()))
        pairs = zip(self._names, self._arguments, strict=True)
        constants = (f"{name!r}: {self._variables[name]}" for name, each in pairs if each is None)
        factory = [
            f"def {entry}(**sizes):",
            f"_python.check_sizes(sizes, {dynamic!r})",
            *(
                f"{module}.{annotation_name(index)} = {self._annotation(index, symbols)}"
                for index in range(len(self._names))
            ),
            f"return _native.specialize({self._kernel}, {{{', '.join(constants)}}})",
        ]
        # Imports look beside it.
        path = os.path.join(Path(self._excerpt.file.name).absolute().parent, f"<{entry}>")
        text = self.text + "\n" + "\n    ".join(factory) + "\n"
        promises = (f"--dynamic={name}%{(multiples or {}).get(name, 1)}" for name in dynamic)
        return Request((path, f"--entry={entry}", *promises), {path: text, **self._files})
