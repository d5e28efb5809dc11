"""Configs that are gathered in a list or a dict, and taken out again in a loop."""

import ast
from dataclasses import dataclass, field

from ..index.flow import UNKNOWN
from ..index.project import Project, remembered
from ..index.syntax import call_of, dict_items, is_name, is_read, last_name, parent

_SAME_MEMBERS = ("list", "tuple", "sorted", "reversed", "tqdm", "deepcopy")
_ADDS = {"append": 0, "insert": 1, "setdefault": 1}
"""With the position of what is added."""


@dataclass
class Collection:
    members: list[ast.AST] = field(default_factory=list)
    """A list's elements or a dict's values, with all that are added later."""
    readers: list[ast.AST] = field(default_factory=list)
    """The loop variables and lookups that can hold any of them."""


def taken_from(project: Project, reader: ast.AST) -> list[Collection]:
    """What a loop variable or a lookup takes its value out of, if the code shows all of that."""
    container = reader.value if isinstance(reader, ast.Subscript) else _looped_over(reader)
    found = collections(project, container) if container else []
    return found if all(reader in one.readers for one in found) else []


def added_to(project: Project, member: ast.AST) -> list[Collection]:
    outer = parent(member)
    if isinstance(outer, ast.ListComp):
        return collections(project, outer)
    if isinstance(outer, ast.Call) and last_name(outer) == "append" and member in outer.args:
        return collections(project, getattr(outer.func, "value", outer))
    return []


def collections(project: Project, container: ast.AST) -> list[Collection]:
    """Those that the container can be, and those that are unpacked into them."""
    origins = project.flow.origins(container, _inputs)
    for origin in origins:  # Grows on the way.
        unpacked = (e.value for e in getattr(origin, "elts", ()) if isinstance(e, ast.Starred))
        for value in unpacked:
            origins += [o for o in project.flow.origins(value, _inputs) if o not in origins]
    found = [_collection(project, origin) for origin in origins]
    return [] if None in found else list(filter(None, found))


def _inputs(node: ast.AST) -> list[ast.AST] | None:
    """The collections whose members this one has."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return [node.left, node.right]
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        return [node.value]
    if isinstance(node, ast.Call) and last_name(node) in _SAME_MEMBERS and node.args:
        return [node.args[0]]
    return None


def _outputs(node: ast.AST) -> list[ast.AST]:
    outer = parent(node)
    if isinstance(outer, ast.Starred) and isinstance(parent(outer), ast.List | ast.Tuple):
        return [parent(outer)]
    return [outer] if node in (_inputs(outer) or ()) else []


@remembered
def _collection(project: Project, origin: ast.AST) -> Collection | None:
    items = dict_items(origin)
    if isinstance(origin, ast.List | ast.Tuple) and is_read(origin):
        found = Collection([e for e in origin.elts if not isinstance(e, ast.Starred)])
    elif isinstance(origin, ast.ListComp | ast.GeneratorExp):
        found = Collection([origin.elt])
    elif isinstance(origin, ast.DictComp):
        found = Collection([origin.value])
    elif items is not None and all(key is not None for key, _ in items):
        found = Collection([value for _, value in items])
    else:
        return None
    is_mapping = items is not None or isinstance(origin, ast.DictComp)
    for use in project.flow.uses(origin, _outputs):
        outer = parent(use)
        method = outer.attr if isinstance(outer, ast.Attribute) else None
        call = call_of(outer) if method else None
        if isinstance(outer, ast.AugAssign):
            return None
        if call and method in ("extend", "update"):
            listed = getattr(call.args[0], "elts", None) if call.args else None
            found.members += [call] if listed is None else listed  # The call shows no keys.
        elif call and method in _ADDS:
            found.members += call.args[_ADDS[method] :]
        elif call and method in ("values", "items"):
            found.readers += _loop_variables(call, paired=method == "items")
        elif isinstance(outer, ast.Subscript) and outer.value is use and not _inputs(outer):
            if isinstance(outer.ctx, ast.Store):
                found.members.append(outer)
            elif items is None or project.flow.constant(outer.slice) is UNKNOWN:
                found.readers.append(outer)
        elif not is_mapping:
            found.readers += _loop_variables(use, paired=False)
    return found


def _loop_variables(iterable: ast.AST, paired: bool) -> list[ast.AST]:
    """The target that gets each member; with `paired`, as the second of two."""
    path, outer = [1] * paired, parent(iterable)
    while isinstance(outer, ast.Call) and iterable in outer.args:
        if is_name(outer.func, "enumerate"):
            path.insert(0, 1)
        elif is_name(outer.func, "zip"):
            path.insert(0, list[ast.AST](outer.args).index(iterable))
        elif not _inputs(outer):
            return []
        iterable, outer = outer, parent(outer)
    if not isinstance(outer, ast.For | ast.comprehension) or outer.iter is not iterable:
        return []
    target: ast.AST = outer.target
    for index in path:
        elements = getattr(target, "elts", [])
        if index >= len(elements):
            return []
        target = elements[index]
    return [target]


def _looped_over(target: ast.AST) -> ast.AST | None:
    """A guess, which the collection's own readers confirm."""
    path, outer = list[int](), parent(target)
    while isinstance(outer, ast.Tuple):
        path.append(list[ast.AST](outer.elts).index(target))
        target, outer = outer, parent(outer)
    if not isinstance(outer, ast.For | ast.comprehension) or outer.target is not target:
        return None
    node: ast.AST = outer.iter
    while isinstance(node, ast.Call):
        name = last_name(node)
        if name in ("values", "items"):
            return getattr(node.func, "value", None)
        position = path.pop() if path and name in ("zip", "enumerate") else 0
        position = position if name == "zip" else 0
        if name not in ("zip", "enumerate", *_SAME_MEMBERS) or position >= len(node.args):
            break
        node = node.args[position]
    return node
