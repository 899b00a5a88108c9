"""Cuts a function out of its file, for the compiler's front end to read.

The body keeps its lines and columns, so that messages point into the user's file. The header is
written anew: Python has evaluated the decorators, defaults and annotations already.
"""

import ast
import copy
import functools
import symtable
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from types import CodeType, FunctionType

from . import _asserts, _source

#: The name of the function in the text of a lambda.
_LAMBDA = "f"


def default_name(index: int) -> str:
    return f"_tirxc_default{index}"


def annotation_name(index: int) -> str:
    return f"_tirxc_annotation{index}"


@dataclass
class Uses:
    """How a function uses a name, or an attribute of one."""

    node: ast.expr | None = None
    #: Whether it uses the object itself, and not only its attributes.
    is_whole: bool = False
    attributes: dict[str, "Uses"] = field(default_factory=dict)


def _global_names(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (symbol.get_name() for symbol in table.get_symbols() if symbol.is_global())
    for child in table.get_children():
        yield from _global_names(child)


class Excerpt:
    def __init__(self, file: _source.File, node: _source.Node) -> None:
        self.file = file
        self.node = node
        #: What the texts call the function.
        self.name = node.name if isinstance(node, ast.FunctionDef) else _LAMBDA
        self._body: list[ast.stmt] | list[ast.expr] = (
            node.body if isinstance(node.body, list) else [node.body]
        )

    def _text(self, parameters: str, lines: list[bytes]) -> str:
        """`lines` are those of the file up to the function's end."""
        node, first = self.node, self._body[0]
        start = _source.first_line(first) if isinstance(first, ast.stmt) else first.lineno
        indent = lines[start - 1][: first.col_offset]
        body = b"\n".join(lines[start - 1 :])[first.col_offset :].decode()
        breaks = "\n" * (start - node.lineno)
        if isinstance(node, ast.Lambda):
            header, body = f"{_LAMBDA}=(lambda {parameters}:{breaks}", body + ")"
        else:
            opening = f"def {' ' * node.col_offset}{node.name}({parameters}"
            is_on_header = bool(indent.strip())
            header = f"{opening}{breaks}):" if is_on_header else f"{opening}):{breaks}"
        if indent.strip():
            indent = b" " * (first.col_offset - len(header.rpartition("\n")[2].encode()))
        return "\n" * (node.lineno - 1) + header + indent.decode() + body + "\n"

    def _lines(self) -> list[bytes]:
        last = self._body[-1]
        lines = self.file.text.encode().split(b"\n")[: last.end_lineno]
        lines[-1] = lines[-1][: last.end_col_offset]
        return lines

    @functools.cached_property
    def helper_text(self) -> str:
        """The defaults are numbered: the positional ones, and then those of keywords."""
        parameters = copy.deepcopy(self.node.args)
        count = 0
        for defaults in (parameters.defaults, parameters.kw_defaults):
            for index, default in enumerate(defaults):
                if default:
                    defaults[index] = ast.Name(default_name(count))
                    count += 1
        for parameter in ast.walk(parameters):
            if isinstance(parameter, ast.arg):
                parameter.annotation = None
        return self._text(ast.unparse(parameters), self._lines())

    @functools.cached_property
    def parameters(self) -> list[ast.arg]:
        return [*self.node.args.posonlyargs, *self.node.args.args, *self.node.args.kwonlyargs]

    def kernel_text(self, floats: Collection[str]) -> str:
        """Each parameter has a name for its annotation. `floats` are the run-time floats."""
        assert isinstance(self.node, ast.FunctionDef)
        lines = self._lines()
        _asserts.turn_into_checks(self.node, lines, floats)
        pairs = (f"{each.arg}: {annotation_name(i)}" for i, each in enumerate(self.parameters))
        return self._text(", ".join(pairs), lines)

    @functools.cached_property
    def free_names(self) -> dict[str, Uses]:
        """What it takes from its module, from the functions around it, or from the builtins."""
        try:
            (table,) = symtable.symtable(self.helper_text, self.file.name, "exec").get_children()[
                -1:
            ]
        except SyntaxError:
            raise self._refuse_outer_store(ast.Nonlocal) from None
        if any(isinstance(node, ast.Global) for node in ast.walk(self.node)):
            raise self._refuse_outer_store(ast.Global)
        free = set(_global_names(table))
        found = Uses()

        def visit(node: ast.AST, is_whole: bool) -> Uses | None:
            if isinstance(node, ast.Name):
                owner, name = found if node.id in free else None, node.id
            elif isinstance(node, ast.Attribute):
                owner, name = visit(node.value, is_whole=False), node.attr
            else:
                for child in ast.iter_child_nodes(node):
                    visit(child, is_whole=True)
                return None
            if owner is None:
                return None
            uses = owner.attributes.setdefault(name, Uses(node))
            if is_whole and not uses.is_whole:
                uses.node, uses.is_whole = node, True
            return uses

        for part in self._body:
            visit(part, is_whole=True)
        return found.attributes

    def _refuse_outer_store(self, kind: type[ast.stmt]) -> Exception:
        node = next(node for node in ast.walk(self.node) if isinstance(node, kind))
        return self.file.error(node, "a kernel cannot assign to a variable of the Python process")


#: By the id of the code, which is kept. Equal code may differ in its annotations.
_excerpts: dict[int, tuple[CodeType, Excerpt]] = {}


def excerpt_of(function: FunctionType) -> Excerpt:
    code = function.__code__
    if id(code) not in _excerpts:
        _excerpts[id(code)] = (code, Excerpt(*_source.find(function)))
    return _excerpts[id(code)][1]
