"""Which of the project's files a file imports."""

from collections.abc import Iterable

from ..index.files import PYTHON
from ..index.module import Module
from ..index.project import Project, remembered


def is_linked(project: Project, importer: Module, module: Module) -> bool:
    return module.path in linked_paths(project, importer)


@remembered
def linked_paths(project: Project, importer: Module) -> set[str]:
    """The files that this one imports, directly or not."""
    return imported_by(project, [importer])


def imported_by(project: Project, importers: Iterable[Module]) -> set[str]:
    found: set[str] = set()
    queue = [module.path for module in importers if module.path.endswith(PYTHON)]
    for path in queue:
        queue += (new := project.files.outline(path).imported_paths - found)
        found |= new
    return found
