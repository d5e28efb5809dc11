"""Python's scoping rules: which bindings a name can see, within one file."""

import ast
from bisect import bisect_left
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from .module import Module, local_name
from .syntax import ancestors, block_of, module_of, parent, statement_of, within
from .walk import COMPREHENSIONS

_RUN_AT_ONCE = {ast.ClassDef, *COMPREHENSIONS}
_UNCONDITIONAL = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Import, ast.ImportFrom)
_UNCONDITIONAL += (ast.FunctionDef, ast.ClassDef)

scope_of: Callable[[Any], ast.AST] = attrgetter("scope")
"""The module, class, function or comprehension in which the node is evaluated or bound."""


def bound_name(binder: Any) -> str:
    if isinstance(binder, ast.alias):
        return local_name(binder)
    return getattr(binder, "id", None) or getattr(binder, "arg", None) or binder.name


def _takes_effect(binder: Any) -> tuple[int, int]:
    """In `x = f(x)` the new binding starts after the statement."""
    if isinstance(binder, ast.Name) and not isinstance(parent(binder), ast.NamedExpr):
        statement = statement_of(binder)
        if isinstance(statement, _UNCONDITIONAL) and scope_of(binder) is scope_of(statement):
            binder = statement
    return binder.end_lineno or 0, (binder.end_col_offset or 0) - 1


def _scoped(module: Module, name: str) -> dict[ast.AST, list[ast.AST]]:
    found = module.scoped_binders.get(name)
    if found is not None:
        return found
    found = module.scoped_binders[name] = {}
    binders: list[Any] = list(module.declarations.get(name, ()))
    for node in module.names.get(name, ()):
        if type(node.ctx) is ast.Store and not _only_annotated(node):
            binders.append(node)
    outward = module.outward.get(name)
    for binder in binders:
        scope = binder.scope
        while outward and scope in outward and scope is not module.tree:
            scope = module.tree if outward[scope] is ast.Global else scope_of(scope)
        found.setdefault(scope, []).append(binder)
    if len(found) < len(binders):
        for own in found.values():
            if len(own) > 1:
                own.sort(key=_takes_effect)
    return found


def _only_annotated(target: Any) -> bool:
    return type(target.parent) is ast.AnnAssign and target.parent.value is None


def binders_in(scope: Any, name: str) -> list[ast.AST]:
    """Everything that binds the name in this scope, in source order."""
    return _scoped(scope.home, name).get(scope, [])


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


def definitions(node: ast.Name) -> list[ast.AST]:
    """The bindings that can reach this name: targets, parameters, imports, functions, classes."""
    module = module_of(node)
    found = module.definitions.get(node)
    if found is None:
        found = module.definitions[node] = _definitions(node, _scoped(module, node.id))
    return found


def _definitions(node: Any, scoped: dict[ast.AST, list[ast.AST]]) -> list[ast.AST]:
    scope = own = node.scope
    while scoped:
        binders = scoped.get(scope)
        if binders and type(scope) is not ast.ClassDef:
            runs_later = scope is not own and type(own) not in _RUN_AT_ONCE
            if len(binders) == 1 or runs_later:
                return binders
            return _reaching(node, binders, scope) or binders
        if binders and scope is own and (reaching := _reaching(node, binders, scope)):
            return reaching
        if parent(scope) is None:
            break
        scope = scope_of(scope)
    return []


def _reaching(node: ast.Name, binders: list[ast.AST], scope: ast.AST) -> list[ast.AST]:
    path = [node, *ancestors(node)]
    blocks = {id(block_of(step)) for step in path if isinstance(step, ast.stmt)}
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
            else isinstance(statement, ast.For | ast.With) and statement in path
        ):
            nearest = binder
            break
    loops = [step for step in path[: path.index(scope)] if isinstance(step, ast.For | ast.While)]
    loops = [loop for loop in loops if nearest is None or not within(nearest, loop)]
    later = [b for b in binders[before:] if within(b, loops[-1])] if loops else []
    return found[::-1] + later


def reads(binder: ast.AST) -> list[ast.Name]:
    """The names in the binder's own file that can read it."""
    module, name = module_of(binder), bound_name(binder)
    index = module.readers.get(name)
    if index is None:
        index = module.readers[name] = {}
        scoped, known = _scoped(module, name), module.definitions
        for node in module.names.get(name, ()):
            if type(node.ctx) is not ast.Store or type(parent(node)) is ast.AugAssign:
                if node not in known:
                    known[node] = _definitions(node, scoped)
                for definition in known[node]:
                    index.setdefault(definition, []).append(node)
    return index.get(binder, [])


def fresh_name(wanted: str, taken: set[str]) -> str:
    while wanted in taken:
        wanted += "_"
    return wanted
