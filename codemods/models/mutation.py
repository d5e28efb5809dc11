"""Where code changes a tensor, a list or a dict in place."""

import ast

from ..index.project import Project
from ..index.syntax import (
    MUTATORS,
    argument,
    call_of,
    is_read,
    last_name,
    parent,
    positional_parameters,
)

# What these return may share its memory with what they are given.
_SHARING = frozenset(
    """
    float double long int bool to type type_as cpu cuda contiguous detach data as_tensor numpy
    view view_as reshape flatten unflatten squeeze unsqueeze permute transpose swapaxes movedim T
    expand expand_as narrow select split chunk unbind get values
    asarray asanyarray ascontiguousarray ravel expand_dims atleast_1d atleast_2d from_numpy
    """.split()
)
_WRITERS = ("copyto", "put", "putmask", "place", "shuffle")
# Layers whose first argument is `inplace`.
_RECTIFIERS = ("ReLU", "ReLU6", "SELU", "SiLU", "Mish", "Hardswish", "Hardsigmoid")


def is_altered(project: Project, node: ast.AST) -> bool:
    """Whether the code around this very expression changes its value, or a part of it."""
    outer = parent(node)
    match outer:
        case ast.AugAssign():
            return outer.target is node
        case ast.Subscript() | ast.Attribute() if outer.value is node and not is_read(outer):
            return True
        case ast.Attribute() if call_of(outer):
            return outer.attr in MUTATORS or _is_in_place_name(outer.attr)
        case ast.Call() if outer.args[:1] == [node]:
            return _alters_argument(project, outer)
    return isinstance(outer, ast.keyword) and outer.arg == "out"


def is_part_altered(project: Project, node: ast.AST) -> bool:
    """`is_altered`, also for `node[0].x.add_(1)`."""
    while not is_altered(project, node):
        outer = parent(node)
        if not isinstance(outer, ast.Subscript | ast.Attribute) or outer.value is not node:
            return False
        node = outer
    return True


def is_changed_in_place(project: Project, value: ast.AST) -> bool:
    """Whether any code that this value reaches, as a whole or in part, alters it."""

    def views(node: ast.AST) -> list[ast.AST]:
        outer = parent(node)
        match outer:
            case ast.Subscript() if outer.value is node and is_read(outer):
                return [outer]
            case ast.Attribute() if outer.attr in _SHARING:
                return [call_of(outer) or outer]
            case ast.Call() if node in outer.args:
                shares = last_name(outer) in _SHARING and project.names.matches(
                    outer.func, "torch.*", "numpy.*"
                )
                shares |= last_name(outer) == "list" and last_name(node) == "values"
                return [outer] if shares else _layer_parameters(project, outer, node)
            case ast.For() if outer.iter is node:
                return [outer.target]
        return list(node.elts) if isinstance(node, ast.Tuple) and not is_read(node) else []

    uses = project.flow.uses(value, views)
    return any(is_altered(project, use) or _is_overwritten(use) for use in uses)


def _is_overwritten(array: ast.AST) -> bool:
    """By name alone, since `shuffle` may belong to any generator."""
    outer = parent(array)
    if isinstance(outer, ast.Attribute):
        return outer.attr in ("fill", "put", "itemset") or _is_in_place_name(outer.attr)
    is_first = isinstance(outer, ast.Call) and outer.args[:1] == [array]
    return is_first and last_name(outer) in _WRITERS


def _layer_parameters(project: Project, call: ast.Call, given: ast.AST) -> list[ast.AST]:
    """Where an argument arrives if what is called is one of the project's torch modules."""
    classes = filter(None, map(project.flow.class_of, project.flow.origins(call.func)))
    methods = filter(None, (project.classes.method(cls, "forward") for cls in classes))
    at = [node is given for node in call.args].index(True) + 1
    return [p for method in methods for p in positional_parameters(method)[at : at + 1]]


def _is_in_place_name(name: str | None) -> bool:
    return bool(name and name.endswith("_") and not name.endswith("__"))


def _alters_argument(project: Project, call: ast.Call) -> bool:
    if project.names.matches(call.func, "torch.*"):
        return _is_in_place_name(last_name(call)) or _is_set(argument(call, None, "inplace"))
    return _is_in_place_layer(project, call.func, set())


def _is_in_place_layer(project: Project, layer: ast.AST, seen: set[ast.AST]) -> bool:
    """`nn.ReLU(inplace=True)`, alone or at the head of a `Sequential`."""
    for origin in project.flow.origins(layer):
        if isinstance(origin, ast.Call) and origin not in seen:
            seen.add(origin)
            name = last_name(origin)
            if _is_set(argument(origin, 0 if name in _RECTIFIERS else None, "inplace")):
                return True
            if name == "Sequential" and origin.args:
                if _is_in_place_layer(project, origin.args[0], seen):
                    return True
    return False


def _is_set(flag: ast.expr | None) -> bool:
    return flag is not None and getattr(flag, "value", True) is not False
