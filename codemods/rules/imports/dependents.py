"""Which units need a piece of code."""

import ast
from collections.abc import Hashable

from ...configs.runs import Run, runs
from ...index.project import Project, fact
from ...index.syntax import module_of, own_nodes, parent
from ...models.family import family_by_class


def _top_statement(node: ast.AST) -> ast.AST:
    while parent(outer := parent(node)) is not None:
        node = outer
    return node


@fact
def _runs_by_statement(project: Project) -> dict[ast.AST, list[Run]]:
    found: dict[ast.AST, list[Run]] = {}
    for run in runs(project):
        # With every base: a pin would add entries there, which a second run must not find new.
        nodes = [run.where, *run.settings.bases, *(entry.holder for entry in run.settings.entries)]
        nodes += (launch.call for launch in run.launches)
        for statement in dict.fromkeys(map(_top_statement, nodes)):
            found.setdefault(statement, []).append(run)
    return found


def units_needing(project: Project, *nodes: ast.AST) -> list[Hashable]:
    """The models and runs whose code holds these nodes, or names a definition that needs them."""
    models, found = family_by_class(project), dict[Hashable, None]()
    queue = list(dict.fromkeys(nodes))
    seen, visited = set(queue), set[ast.AST]()
    for node in queue:
        if isinstance(node, ast.alias):
            binders: list[ast.AST] = [node]
        else:
            statement = _top_statement(node)
            if statement in visited:
                continue
            visited.add(statement)
            if isinstance(statement, ast.ClassDef) and statement in models:
                found[models[statement].models[0]] = None
                continue
            own = _runs_by_statement(project).get(statement)
            binders = [] if own else _binders(statement)
            if not own and not isinstance(statement, ast.ClassDef | ast.FunctionDef):
                own = [run for run in runs(project) if module_of(node) in run.modules]
            found.update(dict.fromkeys(run.anchor for run in own or ()))
        readers = dict.fromkeys(r for binder in binders for r in project.names.references(binder))
        queue += (reader for reader in readers if reader not in seen)
        seen.update(readers)
    return list(found)


def _binders(statement: ast.AST) -> list[ast.AST]:
    if isinstance(statement, ast.ClassDef | ast.FunctionDef):
        return [statement]
    inner = list(own_nodes(statement))
    stored = (n for n in inner if isinstance(n, ast.Name) and isinstance(parent(n), ast.Assign))
    defined = (n for n in inner if isinstance(n, ast.ClassDef | ast.FunctionDef))
    return [*(name for name in stored if isinstance(name.ctx, ast.Store)), *defined]
