"""The one walk over a syntax tree. It gives each node its `parent` and `scope`, and lists it.

Each scope also gets its module as `home`, and `binders`: by name, what binds it there.
"""

import ast
from ast import AnnAssign, Assign, Attribute, BinOp, Call, Constant, Name, Store
from collections import defaultdict
from typing import Any, NamedTuple

_LEAF_FIELDS = {"ctx", "op", "ops", "id", "attr", "arg", "name", "asname", "module", "level"}
_LEAF_FIELDS |= {"kind", "type_comment", "type_ignores", "is_async", "simple", "conversion"}
_LEAF_FIELDS |= {"str", "is_lazy", "rest", "kwd_attrs"}
_LEAVES = {Constant, ast.Global, ast.Nonlocal, ast.MatchSingleton}
_ONLY_A_VALUE = {ast.Expr, ast.keyword}
DEFINITIONS = {ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef}
COMPREHENSIONS = {ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp}
_SCOPES = {ast.Module, *DEFINITIONS, *COMPREHENSIONS}
_DECLARATIONS = {*DEFINITIONS - {ast.Lambda}, ast.ExceptHandler}
_ABOUT_SCOPES = {*_SCOPES, *_DECLARATIONS, ast.comprehension}


def _fields(kind: Any) -> tuple[str, ...]:
    fields = () if kind in _LEAVES else kind._fields
    if kind in DEFINITIONS:
        fields = sorted(fields, key=lambda f: (f != "decorator_list", f == "body"))
    return tuple(field for field in fields if field not in _LEAF_FIELDS)


FIELDS = {
    kind: _fields(kind)
    for group in ast.AST.__subclasses__()
    for kind in (group, *group.__subclasses__())
}
"""By kind of node, the fields that hold other nodes, in source order."""


class Tables(NamedTuple):
    names: dict[str, list[Name]]
    attributes: dict[str, list[Attribute]]
    strings: dict[str, list[Constant]]
    others: dict[type[ast.AST], list[Any]]


def local_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def bound_name(binder: Any) -> str:
    kind = type(binder)
    if kind is Name:
        return binder.id
    return (
        local_name(binder) if kind is ast.alias else binder.arg if kind is ast.arg else binder.name
    )


def walk(root: Any, home: object) -> Tables:
    """Most of a run's nodes pass here, so the commonest kinds are spelled out."""
    tables: Any = Tables(*(defaultdict(list) for _ in Tables._fields))
    names, attributes, strings, others = tables

    def visit(node: Any, parent: Any, scope: Any) -> None:
        while True:  # Goes on to an only child without a call.
            own, kind = node.__dict__, type(node)
            own["parent"] = parent
            own["scope"] = scope
            if kind is Name:
                names[own["id"]].append(node)
                if type(own["ctx"]) is Store and (type(parent) is not AnnAssign or parent.value):
                    scope.binders.setdefault(own["id"], []).append(node)
                return
            if kind is Attribute:
                attributes[own["attr"]].append(node)
            elif kind is Constant:
                (strings[own["value"]] if type(own["value"]) is str else others[kind]).append(node)
                return
            else:
                others[kind].append(node)
                if kind is Assign:
                    for child in own["targets"]:
                        visit(child, node, scope)
                elif kind not in _ONLY_A_VALUE:
                    break
            parent, node = node, own["value"]
        if kind is Call:
            visit(own["func"], node, scope)
            for child in own["args"]:
                visit(child, node, scope)
            for child in own["keywords"]:
                visit(child, node, scope)
        elif kind is BinOp:
            visit_operands(node, scope)
        elif kind is ast.arg:
            own["scope"] = function = parent.parent
            function.binders.setdefault(own["arg"], []).append(node)
            if annotation := own["annotation"]:
                visit(annotation, node, scope)
        elif kind is ast.alias:
            scope.binders.setdefault(local_name(node), []).append(node)
        elif kind in _ABOUT_SCOPES:
            visit_scoping(node, scope)
        else:
            for field in FIELDS[kind]:
                value = own[field]
                if type(value) is list:
                    for child in value:
                        if child is not None:
                            visit(child, node, scope)
                elif value is not None:
                    visit(value, node, scope)

    def visit_operands(node: Any, scope: Any) -> None:
        """Without recursion, as a generated sum can have thousands of terms."""
        chain = [node]
        while type(node.left) is BinOp:
            parent, node = node, chain[-1].left
            node.parent, node.scope = parent, scope
            others[BinOp].append(node)
            chain.append(node)
        visit(node.left, node, scope)
        for node in reversed(chain):
            visit(node.right, node, scope)

    def visit_scoping(node: Any, outer: Any) -> None:
        kind = type(node)
        if kind in _SCOPES:
            node.home, node.binders = home, {}
        for field in FIELDS[kind]:
            scope = outer
            if kind in COMPREHENSIONS or (field == "body" and kind in _SCOPES):
                scope = node
            elif field == "iter" and node is outer.generators[0]:
                scope = outer.scope
            if value := getattr(node, field):
                for child in value if type(value) is list else (value,):
                    visit(child, node, scope)
        if kind in _DECLARATIONS:
            outer.binders.setdefault(node.name, []).append(node)

    visit(root, None, root)
    for table in tables:
        table.default_factory = None
    return tables
