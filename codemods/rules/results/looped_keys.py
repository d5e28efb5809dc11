"""Follows an old key into a dict, however it gets there, and out through a loop over the dict."""

import ast
from collections.abc import Iterator, Sequence

from ...index.project import Project, remembered
from ...index.syntax import call_of, is_read, last_name, parent, unpacked_in

_DICT_COPIES = ("copy", "deepcopy", "dict", "merge_dicts")


@remembered
def dict_uses(project: Project, origin: ast.AST) -> Sequence[ast.AST]:
    """Where a dict goes, also as a copy or as a part of another."""

    def merged_into(part: ast.AST) -> list[ast.AST]:
        outer = parent(part)
        if type(outer) is ast.Assign:
            return []
        if isinstance(outer, ast.Dict) and part in unpacked_in(outer):
            return [outer]
        if isinstance(outer, ast.BinOp) and isinstance(outer.op, ast.BitOr):
            return [outer]
        call = call_of(outer) if isinstance(outer, ast.Attribute) else outer
        if isinstance(call, ast.Call) and last_name(call) == "update" and part in call.args:
            return project.flow.origins(getattr(call.func, "value", call))
        return [call] if isinstance(call, ast.Call) and last_name(call) in _DICT_COPIES else []

    return project.flow.uses(origin, merged_into)


def loop_reads(project: Project, key: ast.AST) -> Iterator[ast.AST]:
    """The uses of loop variables that take this string or keyword as a dict's key."""
    for holder in _holders(project, key):
        for target in filter(None, map(_key_target, dict_uses(project, holder))):
            yield from project.flow.uses(target)


def _holders(project: Project, key: ast.AST) -> list[ast.AST]:
    outer = parent(key)
    match outer:
        case ast.Dict() if key in outer.keys:
            return [outer]
        case ast.Subscript() if outer.slice is key and not is_read(outer):
            return project.flow.origins(outer.value)
        case ast.Call(func=ast.Attribute(attr="setdefault", value=held)) if key in outer.args[:1]:
            return project.flow.origins(held)
        case ast.Call(func=ast.Attribute(attr="update", value=held)) if key in outer.keywords:
            return project.flow.origins(held)
        case ast.Call() if key in outer.keywords and last_name(outer) == "dict":
            return [outer]
    return []


def _key_target(use: ast.AST) -> ast.AST | None:
    view = getattr(parent(use), "attr", None)
    if view in ("items", "keys"):
        use = parent(parent(use))
    if isinstance(parent(use), ast.Call) and last_name(parent(use)) in ("list", "sorted"):
        use = parent(use)
    loop = parent(use)
    if not isinstance(loop, ast.For | ast.comprehension) or loop.iter is not use:
        return None
    return next(iter(getattr(loop.target, "elts", ())), None) if view == "items" else loop.target
