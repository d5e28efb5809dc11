"""Python's scoping rules: which bindings a name can see, within one file."""

import ast
from bisect import bisect_left
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from .syntax import block_of, module_of, on_lines_of, parent, statement_of, within
from .walk import COMPREHENSIONS, bound_name

_RUN_AT_ONCE = {ast.ClassDef, *COMPREHENSIONS}
_LOOPS = {ast.For, ast.While}
_UNCONDITIONAL = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Import, ast.ImportFrom)
_UNCONDITIONAL += (ast.FunctionDef, ast.ClassDef)

scope_of: Callable[[Any], ast.AST] = attrgetter("scope")
"""The module, class, function or comprehension in which the node is evaluated or bound."""
binders_of: Callable[[Any], dict[str, list[ast.AST]]] = attrgetter("binders")
"""By name, what binds it in a scope."""


def _takes_effect(binder: Any) -> tuple[int, int]:
    """In `x = f(x)` the new binding starts after the statement."""
    if isinstance(binder, ast.Name) and not isinstance(parent(binder), ast.NamedExpr):
        statement = statement_of(binder)
        if isinstance(statement, _UNCONDITIONAL) and scope_of(binder) is scope_of(statement):
            binder = statement
    return binder.end_lineno or 0, (binder.end_col_offset or 0) - 1


def binders_in(scope: Any, name: str) -> list[ast.AST]:
    """Everything that binds the name in this scope, in source order."""
    return scope.binders.get(name, [])


def is_top_level(binder: Any) -> bool:
    """Whether it binds a name of its module, which other files can import."""
    module = binder.scope.home
    if binder.scope is not module.tree and not module.outward:
        return False
    return binder in binders_in(module.tree, bound_name(binder))


def final_binders(scope: ast.AST, name: str) -> list[ast.AST]:
    """The bindings of a module or class that can hold once its body has run."""
    binders = binders_in(scope, name)
    for index in range(len(binders) - 1, 0, -1):
        statement = statement_of(binders[index])
        if parent(statement) is scope and isinstance(statement, _UNCONDITIONAL):
            return [b for b in binders[:index] if scope_of(b) is not scope] + binders[index:]
    return binders


def definitions(node: Any) -> list[ast.AST]:
    """The bindings that can reach this name: targets, parameters, imports, functions, classes."""
    own, name = node.scope, node.id
    scope: Any = own
    while True:
        if binders := scope.binders.get(name):
            if type(scope) is not ast.ClassDef:
                if len(binders) == 1 or (scope is not own and type(own) not in _RUN_AT_ONCE):
                    return binders
                return _reaching(node, binders, scope) or binders
            if scope is own and (reaching := _reaching(node, binders, scope)):
                return reaching
        if type(scope) is ast.Module:
            return []
        scope = scope_of(scope)


def _reaching(node: ast.Name, binders: list[ast.AST], scope: ast.AST) -> list[ast.AST]:
    known = module_of(node).reaching
    if node not in known:
        known[node] = _on_the_way(node, binders, scope)
    return known[node]


def _on_the_way(node: ast.Name, binders: list[ast.AST], scope: ast.AST) -> list[ast.AST]:
    path: list[Any] = [node]
    while (outer := path[-1].parent) is not scope:
        path.append(outer)
    blocks = [id(block_of(step)) for step in path if isinstance(step, ast.stmt)]
    before = bisect_left(binders, (node.lineno, node.col_offset), key=_takes_effect)
    found: list[ast.AST] = []
    nearest: ast.AST | None = None
    for index in range(before - 1, -1, -1):
        binder = binders[index]
        found.append(binder)
        statement = statement_of(binder)
        if isinstance(binder, ast.arg) or (
            id(block_of(statement)) in blocks
            if isinstance(statement, _UNCONDITIONAL)
            else type(statement) in (ast.For, ast.With) and statement in path
        ):
            nearest = binder
            break
    loops = [step for step in path if type(step) in _LOOPS]
    loops = [loop for loop in loops if nearest is None or not within(nearest, loop)]
    later = [b for b in binders[before:] if within(b, loops[-1])] if loops else []
    return found[::-1] + later


def is_bound_once(node: Any) -> bool:
    """Whether no scope that the name can see binds it twice."""
    scope = node.scope
    while len(binders_in(scope, node.id)) < 2:
        if parent(scope) is None:
            return True
        scope = scope_of(scope)
    return False


def reads(binder: Any) -> list[ast.Name]:
    """The names in the binder's own file that can read it."""
    module, name, scope = module_of(binder), bound_name(binder), binder.scope
    if type(scope) is not ast.FunctionDef or name in module.outward:
        scope = None
    index = module.readers.get((scope, name))
    if index is None:
        namesakes = module.names.get(name, [])
        index = _by_binder(on_lines_of(scope, namesakes) if scope else namesakes)
        module.readers[scope, name] = index
    return index.get(binder, [])


def _by_binder(names: list[Any]) -> dict[ast.AST, list[ast.Name]]:
    found: dict[ast.AST, list[ast.Name]] = {}
    for node in names:
        if type(node.ctx) is not ast.Store or type(node.parent) is ast.AugAssign:
            for binder in definitions(node):
                found.setdefault(binder, []).append(node)
    return found


def fresh_name(wanted: str, taken: set[str]) -> str:
    while wanted in taken:
        wanted += "_"
    return wanted
