"""Finds the source of a function, wherever Python got it from."""

import ast
import dis
import functools
import importlib.machinery
import linecache
import os
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FunctionType

from ._errors import CompileError

Node = ast.FunctionDef | ast.Lambda


def _all_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _all_code(constant)


@dataclass(frozen=True)
class File:
    #: What messages call it.
    name: str
    text: str

    @functools.cached_property
    def tree(self) -> ast.Module:
        return ast.parse(self.text)

    @functools.cached_property
    def code(self) -> list[CodeType]:
        return list(_all_code(compile(self.text, self.name, "exec", dont_inherit=True)))

    def error(self, node: ast.expr | ast.stmt | ast.arg, message: str) -> CompileError:
        """In the form of the compiler's own."""
        line = self.text.split("\n")[node.lineno - 1].encode()
        end = node.end_col_offset if node.end_lineno == node.lineno else len(line)
        before, marked = line[: node.col_offset].decode(), line[node.col_offset : end].decode()
        caret = " " * len(before.expandtabs(4)) + "^".ljust(len(marked), "~")
        place = f"{self.name}:{node.lineno}:{node.col_offset + 1}"
        return CompileError(f"{place}: error: {message}\n{line.decode().expandtabs(4)}\n{caret}")


#: Each text that a file has been seen to have, the latest last.
_versions: dict[str, dict[str, File]] = {}
_lock = threading.Lock()


def _display_name(path: str) -> str:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell and (label := shell.compile.format_code_name(path)):
        return " ".join(label)
    # To the compiler, a name in angle brackets is one of its own.
    return os.path.abspath(path) if os.path.exists(path) else path.strip("<>")


def remember(function: FunctionType) -> list[File]:
    """Reads its file, which may be edited before the function is compiled."""
    path = function.__code__.co_filename
    with _lock:
        linecache.checkcache(path)
        known = _versions.setdefault(path, {})
        if text := "".join(linecache.getlines(path, function.__globals__)):
            known.pop(text, None)
            known[text] = File(_display_name(path), text)
        return list(known.values())


def _count_inside(code: CodeType, node: ast.expr) -> int:
    """How many of the instructions stem from the expression."""
    start, end = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
    places = (
        each.positions for each in dis.get_instructions(code) if each.opname != "RETURN_VALUE"
    )
    return sum(
        start <= (at.lineno or 0, at.col_offset or 0)
        and (at.end_lineno or 0, at.end_col_offset or 0) <= end
        for at in places
        if at
    )


def first_line(node: ast.stmt) -> int:
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return min([node.lineno, *(decorator.lineno for decorator in decorators)])


def _find_node(file: File, code: CodeType) -> Node | None:
    lambdas = []
    for node in ast.walk(file.tree):
        if isinstance(node, ast.FunctionDef):
            if (node.name, first_line(node)) == (code.co_name, code.co_firstlineno):
                return node
        elif isinstance(node, ast.Lambda) and ("<lambda>", node.lineno) == (
            code.co_name,
            code.co_firstlineno,
        ):
            lambdas.append(node)
    # Of those that hold the code, the walk meets the innermost last.
    return max(reversed(lambdas), key=lambda node: _count_inside(code, node.body), default=None)


def find(function: FunctionType) -> tuple[File, Node]:
    """The definition that Python is running."""
    code = function.__code__
    # Notebooks and test runners compile in ways of their own.
    is_comparable = (
        type(function.__globals__.get("__loader__")) is importlib.machinery.SourceFileLoader
    )
    versions = remember(function)
    for file in reversed(versions):
        try:
            if (node := _find_node(file, code)) and (not is_comparable or code in file.code):
                return file, node
        except SyntaxError:
            continue
    problem = (
        "has changed since Python read it; reload the module"
        if versions
        else "is not kept by Python; define it in a file or a notebook"
    )
    place = f"{code.co_filename}:{code.co_firstlineno}"
    raise CompileError(f"{place}: error: the source of `{function.__name__}` {problem}")
