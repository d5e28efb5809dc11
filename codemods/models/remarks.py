"""The comments that belong to a statement, so that they can move with it."""

import ast

from ..engine.edits import Edit
from ..index.syntax import block_of, module_of


def start_with_comments(statement: ast.stmt) -> int:
    """The start of its line, or of the comments that stand directly over it."""
    module, siblings = module_of(statement), block_of(statement)
    index = siblings.index(statement)
    floor = module.end(siblings[index - 1]) if index else 0
    start = module.line_start(module.span(statement)[0])
    while start and (above := module.line_start(start - 1)) >= floor:
        if not module.text[above:start].lstrip().startswith("#"):
            break
        start = above
    return start


def comments_above(statement: ast.stmt) -> list[str]:
    module = module_of(statement)
    lines = module.text[start_with_comments(statement) : module.line_start(module.start(statement))]
    return [line.strip() for line in lines.splitlines()]


def comment_beside(node: ast.AST) -> str:
    """What follows a statement or a parameter on its line, with its spaces; else empty."""
    module = module_of(node)
    end = module.end(node)
    end += module.text.startswith(",", end)
    return module.text[end : module.line_end(end)].rstrip() if module.ends_line(end) else ""


def without_comments_above(statement: ast.stmt) -> Edit:
    module = module_of(statement)
    return Edit(start_with_comments(statement), module.line_start(module.start(statement)), "")
