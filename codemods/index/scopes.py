"""Python's scoping rules: which bindings a name can see, within one file."""

import ast
from bisect import bisect_left
from typing import Any

from .module import Module, local_name
from .syntax import FUNCTIONS, ancestors, block_of, module_of, parent, statement_of, within

_DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_UNCONDITIONAL = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Import, ast.ImportFrom)
_UNCONDITIONAL += (ast.FunctionDef, ast.ClassDef)


def scope_of(node: Any) -> ast.AST:
    """The module, class, function or comprehension in which the node is evaluated or bound."""
    if isinstance(node, ast.arg):
        return parent(parent(node))
    below, child, outer = None, node, node.parent
    while outer.parent is not None:
        kind = type(outer)
        if kind in _DEFINITIONS:
            if isinstance(child, ast.stmt) or child is outer.body:
                return outer
        elif kind in _COMPREHENSIONS:
            first = outer.generators[0]
            if not (child is first and below is first.iter):
                return outer
        below, child, outer = child, outer, outer.parent
    return outer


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
    stores = [
        node
        for node in module.names.get(name, ())
        if isinstance(node.ctx, ast.Store)
        and not (isinstance(parent(node), ast.AnnAssign) and parent(node).value is None)
    ]
    shared = {scope_of(n): module.tree for n in module.nodes(ast.Global) if name in n.names}
    inherited = {scope_of(n) for n in module.nodes(ast.Nonlocal) if name in n.names}
    for binder in [*module.declarations.get(name, ()), *stores]:
        scope = scope_of(binder)
        while scope in inherited and parent(scope) is not None:
            scope = scope_of(scope)
        found.setdefault(shared.get(scope, scope), []).append(binder)
    for binders in found.values():
        if len(binders) > 1:
            binders.sort(key=_takes_effect)
    return found


def binders_in(scope: ast.AST, name: str) -> list[ast.AST]:
    """Everything that binds the name in this scope, in source order."""
    return _scoped(module_of(scope), name).get(scope, [])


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
    own: Any = node
    found = getattr(own, "definitions", None)
    if found is None:
        found = own.definitions = _definitions(node)
    return found


def _definitions(node: ast.Name) -> list[ast.AST]:
    scoped = _scoped(module_of(node), node.id)
    if not scoped:
        return []
    scope = own = scope_of(node)
    while True:
        binders = scoped.get(scope)
        if binders and (scope is own or not isinstance(scope, ast.ClassDef)):
            if len(binders) == 1 and not isinstance(scope, ast.ClassDef):
                return binders
            if scope is not own and not isinstance(own, (ast.ClassDef, *_COMPREHENSIONS)):
                return binders
            if reaching := _reaching(node, binders, scope):
                return reaching
            if not isinstance(scope, ast.ClassDef):
                return binders
        if parent(scope) is None:
            return []
        scope = scope_of(scope)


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
        for node in module.names.get(name, ()):
            if not isinstance(node.ctx, ast.Store) or isinstance(parent(node), ast.AugAssign):
                for definition in definitions(node):
                    index.setdefault(definition, []).append(node)
    return index.get(binder, [])


def fresh_name(wanted: str, taken: set[str]) -> str:
    while wanted in taken:
        wanted += "_"
    return wanted
