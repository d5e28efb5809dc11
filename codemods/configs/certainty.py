"""Whether a setting is always made, and whether its value can be written somewhere else."""

import ast
from collections.abc import Sequence

from ..engine.edits import code, quoted
from ..index.flow import UNKNOWN
from ..index.project import Project
from ..index.scopes import definitions, is_bound_once, scope_of
from ..index.syntax import (
    all_nodes,
    ancestors,
    block_of,
    dict_items,
    last_name,
    module_of,
    parent,
    statement_of,
    unpacked_in,
    within,
)
from .editor import chain_end
from .settings import Entry, Settings
from .tracing import tracer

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


def always_set(
    project: Project, settings: Settings, entries: Sequence[Entry], only: ast.expr | None = None
) -> bool:
    """Whether one of the entries is reached, from every base or from `only` that one.

    They may be entries of a dict inside the settings. In doubt the answer is no.
    """
    if not entries:
        return False
    bases = settings.bases or ([] if settings.opaque else settings.parts)
    ends = {base: chain_end(base) for base in bases}
    holders = {entry.holder: chain_end(entry.holder) for entry in entries}
    at_bases, setting = set(ends.values()), set(holders.values())
    later = [entry for entry in entries if holders[entry.holder] not in at_bases]

    def is_covered(base: ast.expr | None) -> bool:
        end = base and (ends.get(base) or chain_end(base))
        if base and (end in setting or not setting.isdisjoint(_unpacked(project, base))):
            return True
        return any(_covers(project, settings, entry, base) for entry in later)

    return all(map(is_covered, [only] if only else bases or [None]))


def _unpacked(project: Project, base: ast.expr) -> list[ast.AST]:
    """The dicts that are sure to be copied into this one."""
    origins = map(project.flow.origins, unpacked_in(base))
    return [found[0] for found in origins if len(found) == 1]


def _covers(project: Project, settings: Settings, entry: Entry, base: ast.expr | None) -> bool:
    """Whether every value from the base passes this entry before it is copied or launched."""
    receiver = _receiver(settings, entry)
    if receiver is None:
        return False
    scope, here = scope_of(receiver), _position(receiver)
    forks = (fork for fork in settings.forks if scope_of(fork) is scope)
    if any(_position(fork) < here or within(fork, receiver) for fork in forks):
        return False
    if base is None:
        return not conditions(receiver)
    if base not in tracer(project).made_at(receiver):
        return False
    if scope is scope_of(base):
        return conditions(entry.holder) <= conditions(base)
    is_launched = any(last_name(fork) not in ("copy", "deepcopy") for fork in settings.forks)
    if (
        isinstance(scope, ast.Module)
        and module_of(base) is not module_of(scope)
        and not is_launched
    ):
        return False  # Whatever loads config modules may pick the base's own.
    root = receiver
    while isinstance(root, ast.Call | ast.Attribute | ast.Subscript):
        root = root.func if isinstance(root, ast.Call) else root.value
    binders = definitions(root) if isinstance(root, ast.Name) else []
    is_constructor = getattr(scope, "name", None) == "__init__"
    passed_in = not is_constructor and any(isinstance(binder, ast.arg) for binder in binders)
    return not passed_in and not conditions(entry.holder)


def _position(node: ast.AST) -> tuple[int, int]:
    return statement_of(node).lineno, statement_of(node).col_offset


def _receiver(settings: Settings, entry: Entry) -> ast.AST | None:
    """The config that an assignment, a builder or an `update` changes."""
    node: ast.AST = entry.holder
    while dict_items(node) is not None:  # Only a dict that is merged in on the spot counts.
        outer = parent(node)
        node = parent(outer) if isinstance(outer, ast.keyword) else outer
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
            node = node.targets[0]
    while isinstance(node, ast.Call | ast.Attribute | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
        if settings.holds(node):
            return node
    return None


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
        names = [node for node in all_nodes(value) if isinstance(node, ast.Name)]
        place = (statement_of(site).lineno, statement_of(site).col_offset)
        fixed = all(map(is_bound_once, names))
        earlier = all(
            (getattr(binder, "lineno", 0), 0) < place for n in names for binder in definitions(n)
        )
        if not names or (fixed and earlier and scope_of(value) is scope_of(site)):
            return code(value)
    constant = project.flow.constant(value)
    return None if constant is UNKNOWN else literal(constant, site)
