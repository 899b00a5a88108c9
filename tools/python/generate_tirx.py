"""Writes the modules of the Python package `tirx`: generate_tirx.py STDLIB OUTPUT.

Each public name of a module of the standard library is followed to its definition, whose signature
and documentation it takes. The result is plain source, so that an editor need not run it.
"""

import ast
import copy
import functools
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Definition = ast.FunctionDef | ast.ClassDef
#: These calls give a function with the interface of their first argument, or of the method of
#: `Tx.thread` that it names.
EXTENDS_FUNCTION, EXTENDS_METHOD = "lifted", "_on_regions"
#: An instance of this class has the members of its first argument, and more.
EXTENDS_MODULE = "_Names"
SPECIAL_METHODS = ("__init__", "__call__", "__getitem__")


@dataclass(frozen=True)
class Defined:
    module: "Module"
    node: Definition


@dataclass(frozen=True)
class Instance:
    type: Defined


class Module:
    def __init__(self, library: dict[str, "Module"], name: str, source: str) -> None:
        self.library = library
        self.name = name
        self.tree = ast.parse(source)

    @functools.cached_property
    def bindings(self) -> dict[str, Definition | ast.expr | tuple[str, str]]:
        """A definition, an expression, or the module and the name that are imported."""
        names: dict[str, Definition | ast.expr | tuple[str, str]] = {}
        for statement in self.tree.body:
            match statement:
                case ast.FunctionDef() | ast.ClassDef():
                    names[statement.name] = statement
                case ast.Assign(targets, value):
                    for target in targets:
                        # The parts of a tuple have no definitions of their own.
                        bound = value if isinstance(target, ast.Name) else target
                        for part in getattr(target, "elts", [target]):
                            if isinstance(part, ast.Name):
                                names[part.id] = bound
                case ast.ImportFrom(str(module), [ast.alias("*")]):
                    names |= {name: (module, name) for name in self.library[module].public_names()}
                case ast.ImportFrom(str(module), aliases):
                    names |= {each.asname or each.name: (module, each.name) for each in aliases}
        return names

    def public_names(self) -> list[str]:
        return [name for name in self.bindings if not name.startswith("_")]

    def look_up(self, name: str) -> "Meaning":
        match self.bindings.get(name):
            case ast.FunctionDef() | ast.ClassDef() as node:
                return Defined(self, node)
            case ast.expr() as expression:
                return self.evaluate(expression)
            case (module, member) if module in self.library and module != self.name:
                return self.library[module].look_up(member)
        return self.library.get(f"{self.name}.{name}")

    def evaluate(self, expression: ast.expr) -> "Meaning":
        match expression:
            case ast.Name(name):
                return self.look_up(name)
            case ast.Attribute(owner, name):
                return member_of(self.evaluate(owner), name)
            case ast.Call(function, arguments):
                match self.evaluate(function), arguments:
                    case Defined(node=node), [first, *_] if node.name in (
                        EXTENDS_FUNCTION,
                        EXTENDS_MODULE,
                    ):
                        return self.evaluate(first)
                    case Defined(node=ast.ClassDef()) as called, _:
                        return Instance(called)
                    case Defined(node=node), [ast.Constant(str(name))] if (
                        node.name == EXTENDS_METHOD
                    ):
                        return member_of(self.look_up("thread"), name)
        return None


#: None for a value of which nothing is known.
Meaning = Module | Defined | Instance | None


def methods_of(owner: Defined) -> dict[str, ast.FunctionDef]:
    assert isinstance(owner.node, ast.ClassDef)
    methods: dict[str, ast.FunctionDef] = {}
    for base in map(owner.module.evaluate, reversed(owner.node.bases)):
        if isinstance(base, Defined) and isinstance(base.node, ast.ClassDef):
            methods |= methods_of(base)
    return methods | {
        node.name: node
        for node in owner.node.body
        if isinstance(node, ast.FunctionDef)
        and (node.name in SPECIAL_METHODS or not node.name.startswith("_"))
    }


def member_of(owner: Meaning, name: str) -> Meaning:
    if isinstance(owner, Module):
        return owner.look_up(name)
    if isinstance(owner, Instance) and (method := methods_of(owner.type).get(name)):
        bound = copy.deepcopy(method)
        del (bound.args.posonlyargs or bound.args.args)[:1]
        return Defined(owner.type.module, bound)
    return None


def documentation(node: Definition | ast.Module) -> list[str]:
    return [repr(text)] if (text := ast.get_docstring(node)) else []


def outline(name: str, defined: Defined) -> Iterator[str]:
    """The lines of a definition without its code."""
    node = defined.node
    body = documentation(node)
    if isinstance(node, ast.ClassDef):
        yield f"class {name}:"
        for method in methods_of(defined).values():
            for decorator in map(ast.unparse, method.decorator_list):
                if decorator in ("property", "staticmethod", "classmethod"):
                    body.append(f"@{decorator}")
            body += outline(method.name, Defined(defined.module, method))
    else:
        parameters = copy.deepcopy(node.args)
        for defaults in (parameters.defaults, parameters.kw_defaults):
            for index, default in enumerate(defaults):
                if default and any(isinstance(part, ast.Name) for part in ast.walk(default)):
                    defaults[index] = ast.Constant(...)
        for parameter in ast.walk(parameters):
            if isinstance(parameter, ast.arg):
                parameter.annotation = None
        yield f"def {name}({ast.unparse(parameters)}):"
    yield from (f"    {line}" for line in body or ["..."])


def translate(module: Module) -> Iterator[str]:
    yield from documentation(module.tree)
    yield "# Generated from the standard library of tirxc."
    yield "from tirxc import _expression"
    classes: dict[Defined, str] = {}
    for name in module.public_names():
        yield ""
        place = f"{module.name!r}, {name!r}"
        match module.look_up(name):
            case Module() as other if "._" not in other.name:
                yield f"import {other.name} as {name}"
            case Defined() as defined:
                yield f"@_expression.outline_of({place})"
                yield from outline(name, defined)
            case Instance(kind):
                if kind not in classes:
                    classes[kind] = "_" + kind.node.name.lstrip("_")
                    yield from outline(classes[kind], kind)
                yield f"{name}: {classes[kind]} = _expression.named({place}, {classes[kind]})"
            case _:
                yield f"{name} = _expression.named({place})"
    for name in module.library:
        if name.rpartition(".")[0] == module.name and "._" not in name:
            yield f"from . import {name.rpartition('.')[2]}"


def main() -> None:
    stdlib, output = map(Path, sys.argv[1:])
    library: dict[str, Module] = {}
    files = {}
    for path in sorted((stdlib / "tirx").rglob("*.tirx")):
        relative = path.relative_to(stdlib)
        name = ".".join(relative.with_suffix("").parts).removesuffix(".__init__")
        library[name] = Module(library, name, path.read_text(encoding="utf-8"))
        if name != "tirx" and "._" not in name:
            files[name] = output / relative.with_suffix(".py")
    shutil.rmtree(output / "tirx", ignore_errors=True)
    for name, path in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(translate(library[name])) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
