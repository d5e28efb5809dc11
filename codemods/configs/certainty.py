"""Whether a setting is always made, and whether its value can be written somewhere else."""

import ast
from collections.abc import Sequence

from ..engine.edits import code, quoted
from ..index.flow import UNKNOWN
from ..index.project import Project
from ..index.scopes import definitions, scope_of
from ..index.syntax import ancestors, block_of, dict_items, module_of, parent, statement_of
from .editor import chain_end
from .files.shadow import holder_in_effect
from .settings import Entry

_BRANCHING = (ast.If, ast.For, ast.While, ast.Try, ast.ExceptHandler, ast.match_case)


def conditions(node: ast.AST) -> set[int]:
    """The branches and loops that the node stands in."""
    found: set[int] = set()
    for step in (node, *ancestors(node)):
        outer = parent(step)
        if isinstance(outer, _BRANCHING) and isinstance(step, ast.stmt):
            found.add(id(block_of(step)))
        elif isinstance(outer, ast.IfExp | ast.BoolOp):
            found.add(id(step))
    return found


def _covers(entry: Entry, base: ast.expr | None, bases: Sequence[ast.expr]) -> bool:
    holder = holder_in_effect(entry.holder, base)
    if base is not None and chain_end(holder) is chain_end(base):
        return True
    if holder in bases or any(chain_end(holder) is chain_end(other) for other in bases):
        return False
    if dict_items(holder) is not None and not isinstance(parent(holder), ast.Call | ast.Dict):
        return False  # A dict in a variable, which may or may not be merged in.
    if base is None or scope_of(holder) is scope_of(base):
        return conditions(holder) <= (conditions(base) if base else set())
    receiver: ast.AST | None = holder
    while receiver is not None and not isinstance(receiver, ast.Name):
        receiver = getattr(receiver, "func", None) or getattr(receiver, "value", None)
    passed_in = receiver is None or any(isinstance(b, ast.arg) for b in definitions(receiver))
    return not conditions(holder) and not passed_in


def always_set(
    bases: Sequence[ast.expr], entries: Sequence[Entry], only: ast.expr | None = None
) -> bool:
    """Whether one of the entries is reached, from every base or from `only` that one."""
    starts = [only] if only else bases or [None]
    return all(any(_covers(entry, base, bases) for entry in entries) for base in starts)


def literal(value: object, near: ast.AST) -> str:
    if isinstance(value, str):
        return quoted(value, near)
    if isinstance(value, list):
        return "[" + ", ".join(literal(item, near) for item in value) + "]"
    return 'float("inf")' if value == float("inf") else repr(value)


def text_at(project: Project, value: ast.expr, site: ast.AST) -> str | None:
    """Edit text that gives the value at another place, if there is any."""
    if module_of(value) is module_of(site):
        if statement_of(value) is statement_of(site):
            return code(value)
        names = [node for node in ast.walk(value) if isinstance(node, ast.Name)]
        place = (statement_of(site).lineno, statement_of(site).col_offset)
        binders = [module_of(value).scoped_binders.get(n.id, {}) for n in names if definitions(n)]
        fixed = all(len(found) == 1 for scopes in binders for found in scopes.values())
        earlier = all(
            (getattr(binder, "lineno", 0), 0) < place for n in names for binder in definitions(n)
        )
        if not names or (fixed and earlier and scope_of(value) is scope_of(site)):
            return code(value)
    constant = project.flow.constant(value)
    return None if constant is UNKNOWN else literal(constant, site)
