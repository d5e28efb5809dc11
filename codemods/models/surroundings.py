"""The unit of code that stands beside the models, rather than in one."""

import ast
from collections.abc import Hashable

from ..configs.links import is_linked
from ..configs.runs import runs, runs_tied_to
from ..index.project import Project, fact
from ..index.syntax import module_of
from .family import Family, families


def unit_around(project: Project, node: ast.AST) -> list[Hashable]:
    """The families in or importing the node's file, or else all that imports tie to that file."""
    module = module_of(node)
    if near := _families_by_file(project).get(module.path):
        return [family.models[0] for family in near]
    anchors = [run.anchor for run in runs_tied_to(project, module, runs(project))]
    if anchors:
        return anchors
    imported = (
        f
        for f in families(project)
        for cls in f.models
        if is_linked(project, module, module_of(cls))
    )
    return [family.models[0] for family in dict.fromkeys(imported)]


@fact
def _families_by_file(project: Project) -> dict[str, list[Family]]:
    """For each file, the families that it holds, or whose files import it."""
    found: dict[str, list[Family]] = {}
    for family in families(project):
        modules = {module_of(cls) for cls in family.ancestry}
        aliases = (alias for module in modules for alias in module.nodes(ast.alias))
        imported = {source.module for source in map(project.imports.source_of, aliases) if source}
        for module in modules | imported:
            found.setdefault(module.path, []).append(family)
    return found
