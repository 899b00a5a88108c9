"""Makes a check before the launch of each `assert` on the sizes of a function's arguments.

In a kernel, an `assert` on a run-time value traps. One on an extent would turn from an error into
a trap when the extent becomes dynamic.
"""

import ast
from collections import Counter
from collections.abc import Collection, Iterator

#: Names `tirx._python.check`. With its bracket, it is as wide as "assert ".
CHECK = "_tirxc"

_SIZES = ("shape", "strides")
_FUNCTIONS = ("len", "min", "max", "ceildiv")
_PLAIN = (ast.Constant, ast.Attribute, ast.Tuple, ast.List, ast.Compare, ast.BoolOp, ast.UnaryOp)


def _is_known_at_launch(expression: ast.expr, unknown: Collection[str]) -> bool:
    def allows(node: ast.expr) -> bool:
        match node:
            case ast.Name(name):
                return name not in unknown
            case ast.Subscript(ast.Attribute(attr=name)):
                return name in _SIZES
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
                return name in _FUNCTIONS
            case ast.Constant(float()):
                return False
            case ast.BinOp(op=operator):
                return not isinstance(operator, ast.Div | ast.Pow)
        return isinstance(node, (*_PLAIN, ast.Slice, ast.IfExp))

    return all(allows(node) for node in ast.walk(expression) if isinstance(node, ast.expr))


def _stored_names(node: ast.AST) -> Iterator[str]:
    for part in ast.walk(node):
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            yield part.id


def _find(function: ast.FunctionDef, floats: Collection[str]) -> Iterator[ast.Assert]:
    stores = Counter(_stored_names(function))
    unknown = {*floats, *stores}

    def search(block: list[ast.stmt]) -> Iterator[ast.Assert]:
        for statement in block:
            match statement:
                case ast.Assign(value=value) if _is_known_at_launch(value, unknown):
                    names = _stored_names(statement)
                    unknown.difference_update(name for name in names if stores[name] == 1)
                case ast.If(test, body, others) if _is_known_at_launch(test, unknown):
                    yield from search(body)
                    yield from search(others)
                case ast.Assert(test) if _is_known_at_launch(test, unknown):
                    yield statement

    return search(function.body)


def _words_of(message: ast.expr) -> str:
    """A message as it can be told without evaluating it."""
    match message:
        case ast.Constant(value):
            return str(value)
        case ast.JoinedStr(parts):
            return "".join(map(_words_of, parts))
        case ast.FormattedValue(part):
            return _words_of(part)
    return f"`{ast.unparse(message)}`"


def turn_into_checks(
    function: ast.FunctionDef, lines: list[bytes], floats: Collection[str]
) -> None:
    """Edits the `lines` of the function's file. The run-time `floats` are not known at launch."""

    def replace(line: int | None, column: int | None, length: int, text: str) -> None:
        assert line and column is not None
        old = lines[line - 1]
        lines[line - 1] = old[:column] + text.encode() + old[column + length :]

    for statement in reversed(list(_find(function, floats))):
        text = f"the assertion `{ast.unparse(statement.test)}` failed"
        words = _words_of(statement.msg) if statement.msg else ""
        replace(statement.end_lineno, statement.end_col_offset, 0, f", {text=}, {words=})")
        if statement.msg:
            replace(statement.msg.lineno, statement.msg.col_offset, 0, "lambda: ")
        keyword = lines[statement.lineno - 1][statement.col_offset :]
        length = len("assert") + keyword.startswith(b"assert ")
        replace(statement.lineno, statement.col_offset, length, f"{CHECK}(")
