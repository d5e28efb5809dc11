"""Variable names for the lines that these rules write."""

import ast

from ...index.scopes import fresh_name
from ...index.syntax import all_nodes, ancestors, is_read, module_of


def fresh_names(near: ast.AST, *wanted: str) -> list[str]:
    """Names that the outermost function around the node, or else its file, does not use."""
    functions = [outer for outer in (near, *ancestors(near)) if isinstance(outer, ast.FunctionDef)]
    module = module_of(near)
    if functions:
        nodes = all_nodes(functions[-1])
        taken = {getattr(node, "id", None) or getattr(node, "arg", "") for node in nodes}
    else:
        taken = {*module.names, *module.declarations}
    return [fresh_name(name, taken) for name in wanted]


def discard(near: ast.AST, otherwise: str) -> str:
    """`_`, unless the file reads that name."""
    is_used = any(map(is_read, module_of(near).names.get("_", ())))
    return fresh_names(near, otherwise)[0] if is_used else "_"
