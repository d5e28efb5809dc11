"""The code that building and stepping an environment can run."""

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import chain

from ...index.imports import imported_name
from ...index.module import Module
from ...index.project import Project, remembered
from ...index.scopes import binders_of
from ...index.syntax import (
    argument,
    call_of,
    dotted,
    first_line,
    is_read,
    line_of,
    module_of,
    parent,
    position_of,
    within,
)
from ...index.walk import bound_name
from .kinds import MAKE, is_env, is_other_class, registered_as

_DECLARATIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.alias)


def code_of(project: Project, starts: Iterable[ast.AST]) -> list[ast.AST]:
    """The starts, and the functions, environments and top-level values that they lead to."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for part in found:
        found += (new := [target for target in _named_in(project, part) if target not in seen])
        seen.update(new)
    return found


def calls_in(project: Project, part: ast.AST) -> list[ast.Call]:
    """Of what is gym's or the project's own."""
    return list(filter(None, (call_of(dotted(name)) for name in _leads_in(project, part))))


@remembered
def _leads(project: Project, module: Module) -> list[ast.Name]:
    """By line, the names that can lead to gym or to a definition. Local variables cannot."""
    words = {*module.outward, *(module.names if module.stars else ())}
    for word, binders in binders_of(module.tree).items():
        if any(type(parent(binder)) is ast.Assign for binder in binders):
            words.add(word)
    for binder in chain(*map(module.nodes, _DECLARATIONS)):
        word = bound_name(binder)
        if word in module.names and word not in words and _may_lead(project, binder):
            words.add(word)
    names = [name for word in words for name in module.names.get(word, ()) if is_read(name)]
    return sorted(names, key=position_of)


def _may_lead(project: Project, binder: ast.AST) -> bool:
    if type(binder) is not ast.alias:
        return True
    if not project.imports.may_be_own(binder):
        return imported_name(binder).startswith("gym")
    return not is_other_class(project, binder)


@remembered
def _leads_in(project: Project, part: ast.AST) -> list[ast.Name]:
    if type(part) is ast.Constant:
        return []
    leads = _leads(project, module_of(part))
    first, last = first_line(part), getattr(part, "end_lineno")  # noqa: B009
    near = leads[bisect_left(leads, first, key=line_of) : bisect_right(leads, last, key=line_of)]
    owns_lines = type(part) in (ast.FunctionDef, ast.ClassDef)
    return near if owns_lines else [name for name in near if within(name, part)]


@remembered
def _named_in(project: Project, part: ast.AST) -> list[ast.AST]:
    names = project.names
    targets = list(project.flow.origins(part)) if isinstance(part, ast.Attribute) else []
    for step in list[ast.expr](_leads_in(project, part)):
        if names.qualified(step):
            if (call := call_of(dotted(step))) and names.matches(call.func, *MAKE):
                targets += registered_as(project, argument(call, 0, "id"))
            continue
        targets += (owners := names.resolve(step))
        while type(step := parent(step)) is ast.Attribute and ast.Module in map(type, owners):
            targets += (owners := names.resolve(step))
    found: list[ast.AST] = []
    for target in dict.fromkeys(targets):
        if isinstance(target, ast.Name) and isinstance(parent(target), ast.Assign):
            found += [] if within(target, part) else [parent(target).value]
        elif isinstance(target, ast.ClassDef):
            zoo = project.classes.inherits(target, "pettingzoo.*")
            found += [target] if zoo or is_env(project, target) else []
        elif isinstance(target, ast.FunctionDef | ast.Lambda):
            found.append(target)
    return found
