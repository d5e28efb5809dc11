"""The one walk over a syntax tree. It gives each node its `parent` and `scope`, and lists it."""

import ast
from ast import Attribute, Call, Constant, Name
from collections import defaultdict
from typing import Any, NamedTuple

_LEAF_FIELDS = {"ctx", "op", "ops", "id", "attr", "arg", "name", "asname", "module", "level"}
_LEAF_FIELDS |= {"kind", "type_comment", "type_ignores", "is_async", "simple", "conversion"}
_LEAF_FIELDS |= {"str", "is_lazy", "rest", "kwd_attrs"}
_LEAVES = {Constant, ast.Global, ast.Nonlocal, ast.MatchSingleton}
DEFINITIONS = {ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef}
COMPREHENSIONS = {ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp}
_SCOPING = {*DEFINITIONS, *COMPREHENSIONS, ast.comprehension}


class _Fields(dict[type, tuple[str, ...]]):
    """By kind of node, the fields that hold other nodes, the last first."""

    def __missing__(self, kind: Any) -> tuple[str, ...]:
        fields = () if kind in _LEAVES else kind._fields[::-1]
        self[kind] = tuple(field for field in fields if field not in _LEAF_FIELDS)
        return self[kind]


_FIELDS = _Fields()


class Tables(NamedTuple):
    names: dict[str, list[Name]]
    attributes: dict[str, list[Attribute]]
    strings: dict[str, list[Constant]]
    others: dict[type[ast.AST], list[Any]]


def push_children(node: ast.AST, stack: list[Any]) -> None:
    """The first child ends up on top. Contexts and operators are left out."""
    for field in _FIELDS[type(node)]:
        value = getattr(node, field)
        if type(value) is list:
            stack += filter(None, reversed(value))
        elif value is not None:
            stack.append(value)


def walk(root: Any, home: object) -> Tables:
    """Each scope gets `home`. Most of a run's nodes pass here, so the commonest are spelled out."""
    tables: Any = Tables(*(defaultdict(list) for _ in Tables._fields))
    names, attributes, strings, others = tables
    root.parent, root.home = None, home
    stack, scope = [root], root
    while stack:
        node = stack.pop()
        kind = type(node)
        while kind is Attribute:
            attributes[node.attr].append(node)
            node.scope, child = scope, node.value
            child.parent, node, kind = node, child, type(child)
        if kind is Name:
            names[node.id].append(node)
        elif kind is Constant and type(node.value) is str:
            strings[node.value].append(node)
        elif kind is tuple:
            (scope,) = node
            continue
        else:
            others[kind].append(node)
            if kind is Call:
                for child in (*node.keywords[::-1], *node.args[::-1], node.func):
                    child.parent = node
                    stack.append(child)
            elif kind in _SCOPING:
                node.home = home
                stack += _scoped_children(node, scope)
            else:
                for field in _FIELDS[kind]:
                    value = getattr(node, field)
                    if type(value) is list:
                        for child in value[::-1]:
                            if child is not None:
                                child.parent = node
                                stack.append(child)
                    elif value is not None:
                        value.parent = node
                        stack.append(value)
        node.scope = scope
    for parameter in others.get(ast.arg, ()):
        parameter.scope = parameter.parent.parent
    for table in tables:
        table.default_factory = None
    return tables


def _scoped_children(node: Any, outer: Any) -> list[Any]:
    """For the stack, with `(scope,)` where the scope changes."""
    found: list[Any] = [(outer,)]
    for field in _FIELDS[type(node)]:
        value = getattr(node, field)
        below = value[::-1] if type(value) is list else [value] if value else []
        for child in below:
            child.parent = node
        if field == "body" or type(node) in COMPREHENSIONS:
            found += (*below, (node,))
        elif field == "iter" and node is outer.generators[0]:
            found += (*below, (outer.scope,))
        elif below:
            found += (*below, (outer,))
    return found
