"""Values that are only printed, logged or put into an error's message."""

import ast

from ..index.project import Project
from ..index.syntax import call_of, is_name, last_name, parent

_DESCRIBING = {"str", "repr", "format", "type", "list", "sorted", "dir", "pformat", "join"}
_LEVELS = {"debug", "info", "warning", "warn", "error", "exception", "critical", "log"}
_PARTS = ast.FormattedValue | ast.JoinedStr | ast.Tuple | ast.keyword


def is_only_shown(project: Project, node: ast.AST) -> bool:
    """Whether the dict, or its keys or items, end in a message and nowhere else."""
    outer = parent(node)
    match outer:
        case ast.Assert():
            return outer.msg is node
        case ast.For(body=body, orelse=[]) if outer.iter is node:
            return all(isinstance(s, ast.Expr) and _shows(project, s.value) for s in body)
        case ast.Attribute(attr="keys" | "values" | "items"):
            outer = call_of(outer)
        case ast.Call() if outer.func is not node:
            if _shows(project, outer) or isinstance(parent(outer), ast.Raise):
                return not project.flow.callees(outer)
            outer = outer if last_name(outer) in _DESCRIBING else None
        case ast.BinOp(op=ast.Mod() | ast.Add()):
            pass
        case _:
            outer = outer if isinstance(outer, _PARTS) else None
    return outer is not None and is_only_shown(project, outer)


def _shows(project: Project, call: ast.expr) -> bool:
    if not isinstance(call, ast.Call):
        return False
    func, names = call.func, project.names
    if is_name(func, "print") or names.matches(func, "pprint.pp*", "logging.*", "warnings.warn"):
        return True
    if not isinstance(func, ast.Attribute) or func.attr not in _LEVELS:
        return False
    makers = (getattr(origin, "func", origin) for origin in project.flow.origins(func.value))
    return all(names.matches(maker, "logging.getLogger") for maker in makers)
