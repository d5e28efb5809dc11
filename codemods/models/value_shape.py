"""Whether a critic is written to give shape [B]. [B, 1] would broadcast in the loss."""

import ast

from ..index.project import Project
from ..index.syntax import last_name
from .vocabulary import NETWORKS


def is_flat(project: Project, value: ast.AST | None) -> bool:
    origins = project.flow.origins(value) if value else []
    origins = [
        origin for origin in origins if not isinstance(origin, ast.Constant)
    ]  # Placeholders.
    return bool(origins) and all(_is_flattening(project, origin) for origin in origins)


def _is_flattening(project: Project, value: ast.AST) -> bool:
    if isinstance(value, ast.Subscript):
        last = value.slice.elts[-1] if isinstance(value.slice, ast.Tuple) else None
        return type(project.flow.constant(last)) is int
    if not isinstance(value, ast.Call) or not isinstance(value.func, ast.Attribute):
        return False
    is_function = project.names.matches(value.func, "torch.*")
    given = [*value.args[is_function:], *(keyword.value for keyword in value.keywords)]
    arguments = ", ".join(map(ast.unparse, given))
    match last_name(value):
        case "reshape" | "view":
            return arguments in ("-1", "[-1]", "(-1,)")
        case "squeeze":
            return arguments in ("1", "-1")
        case "flatten":
            return not arguments
        case "value_function":
            makers = (getattr(n, "func", n) for n in project.flow.origins(value.func.value))
            return all(project.names.matches(maker, *NETWORKS) for maker in makers)
    return False
