"""Which of the project's files a file imports."""

import ast

from ..index.module import Module
from ..index.project import Project, fact
from ..index.syntax import module_of


@fact
def _direct(project: Project) -> dict[Module, list[Module]]:
    return {}


@fact
def _transitive(project: Project) -> dict[Module, set[Module]]:
    return {}


def _imported(project: Project, module: Module) -> list[Module]:
    known = _direct(project)
    if module not in known:
        found = known[module] = []
        for alias in module.nodes(ast.alias):
            if source := project.imports.source_of(alias):
                found.append(source.module)
                if submodule := project.imports.submodule(source.module, alias.name):
                    found.append(module_of(submodule.tree))
    return known[module]


def linked_modules(project: Project, module: Module) -> set[Module]:
    """The files that this one imports, directly or not."""
    known = _transitive(project)
    if module not in known:
        found, queue = known.setdefault(module, set()), [module]
        for current in queue:
            new = set(_imported(project, current)) - found
            found |= new
            queue += new
    return known[module]
