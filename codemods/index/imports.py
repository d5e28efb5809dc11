"""Which of the project's files an import statement names."""

import ast
from typing import NamedTuple

from .files import Files
from .layout import joined
from .module import Module
from .syntax import module_of, parent


class Found(NamedTuple):
    module: Module
    root: str | None
    """The folder that must be on `sys.path`; None for a relative import."""


class Imports:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._layout = files.layout
        self._namespaces: dict[str, Module] = {}
        self._found: dict[tuple[str, str, int], Found | None] = {}

    def _at(self, stem: str) -> Module | None:
        if path := self._layout.path_at(stem):
            source = self._files.source(path)
            return source if isinstance(source, Module) else None
        if stem not in self._layout.folders:
            return None
        if stem not in self._namespaces:
            self._namespaces[stem] = Module(joined(stem, "__init__.py"), "")
        return self._namespaces[stem]

    def submodule(self, package: Module, name: str) -> Module | None:
        folder, _, file = package.path.rpartition("/")
        return self._at(joined(folder, name)) if file == "__init__.py" else None

    def find(self, dotted: str, importer: str, level: int = 0) -> Found | None:
        """The project's module of that name, as seen from the file at path `importer`."""
        key = (dotted, importer.rpartition("/")[0], level)
        if key not in self._found:
            self._found[key] = self._find(dotted, importer, level)
        return self._found[key]

    def _find(self, dotted: str, importer: str, level: int) -> Found | None:
        for stem, root in self._layout.stems(dotted, importer, level):
            module = self._at(stem)
            if module and (level or module.path != importer):
                return Found(module, root)
        return None

    def may_be_own(self, alias: ast.alias) -> bool:
        """A quick test that rules out most imports of libraries."""
        statement = parent(alias)
        dotted = alias.name if type(statement) is ast.Import else statement.module or ""
        return (
            bool(getattr(statement, "level", 0)) or dotted.partition(".")[0] in self._layout.roots
        )

    def names_a_definition(self, alias: ast.alias) -> bool:
        """Whether the text alone shows that this imports a class or function of the project."""
        statement, importer = parent(alias), module_of(alias).path
        if not isinstance(statement, ast.ImportFrom) or alias.name == "*":
            return False
        stems = self._layout.stems(statement.module or "", importer, statement.level)
        path = self._layout.path_at(stems[0][0]) if stems else None
        if path is None or path == importer:
            return False
        return alias.name in self._files.outline(path).defined

    def source_of(self, alias: ast.alias) -> Found | None:
        """The module after `from`, or the one that `import` names in full."""
        statement, importer = parent(alias), module_of(alias).path
        if isinstance(statement, ast.ImportFrom):
            return self.find(statement.module or "", importer, statement.level)
        return self.find(alias.name, importer)


def imported_name(alias: ast.alias) -> str:
    """The whole dotted name that an import asks for: `a.b.c` of `from a.b import c`."""
    statement = parent(alias)
    if type(statement) is ast.Import:
        return alias.name
    source = f"{statement.module}." if statement.module else ""
    return "." * statement.level + source + alias.name
