"""Which of the project's files a file imports."""

from ..index.files import PYTHON
from ..index.module import Module
from ..index.project import Project, fact


@fact
def _direct(project: Project) -> dict[str, set[str]]:
    return {}


@fact
def _transitive(project: Project) -> dict[str, set[str]]:
    return {}


def is_linked(project: Project, importer: Module, module: Module) -> bool:
    return module.path in linked_paths(project, importer)


def linked_paths(project: Project, importer: Module) -> set[str]:
    """The files that this one imports, directly or not."""
    known, direct = _transitive(project), _direct(project)
    if importer.path not in known:
        found = known[importer.path] = set()
        queue = [importer.path] if importer.path.endswith(PYTHON) else []
        for path in queue:
            if path not in direct:
                direct[path] = project.imports.imported_paths(path)
            queue += direct[path] - found
            found |= direct[path]
    return known[importer.path]
