"""What each statement of a method reads and writes."""

import ast
from collections.abc import Callable, Container
from dataclasses import dataclass, field

from ..index.project import Project
from ..index.syntax import all_nodes, is_read, parent
from .mutation import is_part_altered

Variable = str
"""A local's name, or `self.` and the name of a stash."""
VariableOf = Callable[[ast.AST], Variable | None]


@dataclass
class Effects:
    reads: set[Variable] = field(default_factory=set)
    writes: set[Variable] = field(default_factory=set)
    """Bound or changed in place."""
    binds: set[Variable] = field(default_factory=set)
    """Bound whatever happens."""
    returns: bool = False


def effects_of(
    project: Project,
    statement: ast.stmt,
    variable_of: VariableOf,
    leaves: Container[ast.AST],
) -> Effects:
    """`leaves` are expressions that will be replaced whole, so that their parts do not count."""
    effects, stack = Effects(), list[ast.AST]([statement])
    while stack:
        node = stack.pop()
        if node not in leaves:
            stack.extend(ast.iter_child_nodes(node))
        effects.returns |= isinstance(node, ast.Return)
        variable = variable_of(node)
        if variable is None:
            continue
        context = getattr(node, "ctx", None)
        stores = isinstance(context, ast.Store | ast.Del)
        if not isinstance(context, ast.Store) or isinstance(parent(node), ast.AugAssign):
            effects.reads.add(variable)
        if stores or is_part_altered(project, node):
            effects.writes.add(variable)
    effects.binds = _bound([statement], variable_of)
    return effects


def _bound(statements: list[ast.stmt], variable_of: VariableOf) -> set[Variable]:
    found: set[Variable] = set()
    for statement in statements:
        match statement:
            case ast.If():
                found |= _bound(statement.body, variable_of) & _bound(statement.orelse, variable_of)
            case ast.Assign(targets=[*targets]) | ast.AnnAssign(target=targets, value=ast.expr()):
                roots = targets if isinstance(targets, list) else [targets]
                nodes = (node for root in roots for node in all_nodes(root) if not is_read(node))
                found.update(filter(None, map(variable_of, nodes)))
    return found


def is_settled(variable: Variable, effects: list[Effects]) -> bool:
    """Whether these statements bind it before anything reads it or returns."""
    for own in effects:
        if variable in own.reads or own.returns:
            return False
        if variable in own.binds:
            return True
    return False
