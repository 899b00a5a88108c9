"""Finds the barriers, phases, counts and fences in TIRx source, and breaks each in turn."""

import ast
import re
from dataclasses import dataclass

#: The last part of the name of a call that only synchronizes, or steps through a ring.
_SYNCHRONIZING = re.compile(
    r"wait|arrive|fence|sync\b|sync_|commit_group|signal|release|advance|finish"
)
_FLIP = {"flipped": "1 ^ ({})"}
_NEIGHBOURS = {"+ 1": "({}) + 1", "- 1": "({}) - 1"}
_KEYWORD_CHANGES = {
    "phase": _FLIP,
    "remote": _FLIP,
    "init_full": _NEIGHBOURS,
    "init_empty": _NEIGHBOURS,
    "count": _NEIGHBOURS,
    "cta_mask": {"first only": "1", "second only": "2"},
    "scope": {"cta": "'cta'"},
    "sem": {"relaxed": "'relaxed'"},
}


@dataclass(frozen=True)
class Mutant:
    #: "function: subject: change", with a number if that happens twice in the function.
    name: str
    text: str


def _callee(node):
    return ast.unparse(node.func) if isinstance(node, ast.Call) else ""


def _synchronizes(statement):
    if isinstance(statement, ast.AugAssign):
        return "phase" in ast.unparse(statement.target)
    callee = _callee(getattr(statement, "value", None)).replace("_async", "")
    return isinstance(statement, ast.Expr) and _SYNCHRONIZING.search(callee)


def _call_changes(call):
    """Yields a node of the call, its replacement, in which {} is its own text, and a label."""
    callee = _callee(call)
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    for name, value in keywords.items():
        if name != "scope" or "arrive" in callee:
            for label, change in _KEYWORD_CHANGES.get(name, {}).items():
                yield value, change, f"{name} {label}"
    if callee.endswith(".wait") and len(call.args) == 3:
        yield call.args[2], "'cta'", "scope cta"
    elif callee == "Pipeline":
        for name in sorted({"init_full", "init_empty"} - set(keywords)):
            yield call.keywords[-1], f"{{}}, {name}=2", f"{name} + 1"
    elif callee.endswith("full.arrive") and len(call.args) == 2:
        for sign in "+-":
            yield call.args[1], f"({{}}) {sign} 16", f"bytes {sign} 16"
    elif callee.endswith("wait_group"):
        yield call.args[0], "({}) + 1", "count + 1"
    elif callee.endswith("warpgroup_sync"):
        yield call.args[0], "9", "one barrier for all groups"
    elif callee.endswith("try_wait_acquire_cluster"):
        yield call.func, callee.removesuffix("_acquire_cluster"), "scope cta"
    elif callee.endswith("cluster_sync"):
        yield call.func, callee.replace("cluster", "cta"), "scope cta"


def _changes(statement):
    """As `_call_changes`; the label starts with what the statement calls or assigns."""
    if isinstance(statement, ast.Expr):
        subject = _callee(statement.value).removeprefix("T.ptx.").removeprefix("T.cuda.")
    elif isinstance(statement, ast.Assign | ast.AugAssign):
        subject = ast.unparse(statement).split()[0]
    else:
        return
    if _synchronizes(statement):
        yield statement, "pass", f"{subject}: removed"
    elif subject.endswith("phase"):
        yield statement.value, _FLIP["flipped"], f"{subject}: flipped"
    for call in filter(_callee, ast.walk(statement)):
        for node, change, label in _call_changes(call):
            yield node, change, f"{subject}: {label}"


def _statements(node, function=""):
    """Yields each statement with the name of the innermost function around it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield function, child
        yield from _statements(
            child, child.name if isinstance(child, ast.FunctionDef) else function
        )


def mutants_of(path):
    source = path.read_bytes()
    line_starts = [0, *(match.end() for match in re.finditer(b"\n", source))]
    names = []
    for function, statement in _statements(ast.parse(source)):
        for node, change, label in _changes(statement):
            start = line_starts[node.lineno - 1] + node.col_offset
            end = line_starts[node.end_lineno - 1] + node.end_col_offset
            new = change.format(ast.unparse(node))
            names.append(f"{function}: {label}")
            repeat = names.count(names[-1])
            text = source[:start] + new.encode() + source[end:]
            yield Mutant(names[-1] + f" #{repeat}" * (repeat > 1), text.decode())
