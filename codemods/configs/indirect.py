"""Arguments that reach a function through Ray, `functools`, a process or pytest."""

import ast
from collections.abc import Iterator
from posixpath import dirname

from ..index.project import Project
from ..index.syntax import (
    argument,
    call_of,
    default_of,
    dict_items,
    has_decorator,
    last_name,
    module_of,
    parent,
    positional_parameters,
    returns,
    self_parameter,
)

_Arguments = tuple[list[ast.expr], dict[object, ast.expr]]


def passed_indirectly(project: Project, parameter: ast.arg) -> list[ast.AST]:
    function = parent(parent(parameter))
    if not isinstance(function, ast.FunctionDef):
        return []
    owner, positional = parent(function), positional_parameters(function)
    if self_parameter(function):
        if function.name != "__init__":
            return []
        positional = positional[1:]
    if parameter not in (*positional, *function.args.kwonlyargs):
        return []
    found: list[ast.AST] = []
    for use in project.flow.uses(owner if self_parameter(function) else function):
        for given, named in _calls(use):
            by_name = {**{p.arg: v for p, v in zip(positional, given, strict=False)}, **named}
            unpacked = [value for value in given if isinstance(value, ast.Starred)]
            if unpacked or (None in named and parameter.arg not in by_name):
                found.append(unpacked[0] if unpacked else parent(named[None]))
            elif parameter.arg in by_name:
                found.append(by_name[parameter.arg])
    if found:
        return [*found, *filter(None, [default_of(parameter)])]
    is_pytests = function.name.startswith("test") or has_decorator(function, "fixture")
    return _fixture_values(project, parameter) if is_pytests else []


def _calls(use: ast.AST) -> Iterator[_Arguments]:
    outer = parent(use)
    if getattr(outer, "attr", None) == "options" and (configured := call_of(outer)):
        outer = parent(configured)
    if getattr(outer, "attr", None) == "remote" and (call := call_of(outer)):
        yield call.args, {k.arg: k.value for k in call.keywords}
    elif isinstance(outer, ast.Call) and outer.args[:1] == [use]:
        if last_name(outer) in ("partial", "submit", "with_parameters"):
            yield outer.args[1:], {k.arg: k.value for k in outer.keywords}
    elif isinstance(outer, ast.keyword) and outer.arg == "target":
        if last_name(call := parent(outer)) in ("Process", "Thread"):
            given, named = argument(call, None, "args"), argument(call, None, "kwargs")
            items = dict_items(named) if named else None
            yield getattr(given, "elts", []), dict(items or ())


def _fixture_values(project: Project, parameter: ast.arg) -> list[ast.AST]:
    """What the nearest fixture of that name returns."""
    path = module_of(parameter).path
    fixtures: list[tuple[int, ast.FunctionDef]] = []
    for function in project.functions(parameter.arg):
        home = module_of(function).path
        shared = home.endswith("conftest.py") and f"/{path}".startswith(f"/{dirname(home)}")
        if has_decorator(function, "fixture") and (home == path or shared):
            fixtures.append((len(path) * 2 if home == path else len(home), function))
    if not fixtures:
        return []
    _, nearest = max(fixtures, key=lambda pair: pair[0])
    return [statement.value for statement in returns(nearest) if statement.value]
