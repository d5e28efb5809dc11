"""Which of the project's files an import statement names."""

import ast
import posixpath
import sys
from typing import NamedTuple

from .files import Files
from .module import Module
from .syntax import module_of, parent

# A project folder that is called `ray` or `gym` does not stand in for the library.
LIBRARIES = {"ray", "torch", "gym", "gymnasium", "numpy", "tensorflow", *sys.stdlib_module_names}


class Found(NamedTuple):
    module: Module
    root: str | None
    """The folder that must be on `sys.path`; None for a relative import."""


def folders_above(path: str) -> list[str]:
    """Nearest first, ending with the project's root, which is ""."""
    parts = path.split("/")[:-1]
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


def import_word(path: str) -> str:
    """The last part of the dotted name of a file."""
    stem = path.removesuffix(".py").removesuffix("/__init__")
    return posixpath.basename(stem)


class Imports:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._paths = {path for path in files.python if path.endswith(".py")}
        self._folders = {folder for path in self._paths for folder in folders_above(path)}
        self._roots: dict[str, list[str]] = {}
        for stem in sorted({*(path[:-3] for path in self._paths), *self._folders} - {""}):
            folder, name = posixpath.split(stem)
            self._roots.setdefault(name, []).append(folder)
        self._namespaces: dict[str, Module] = {}
        self._found: dict[tuple[str, str, int], Found | None] = {}

    def is_package(self, folder: str) -> bool:
        return posixpath.join(folder, "__init__.py") in self._paths

    def _at(self, stem: str) -> Module | None:
        package = posixpath.join(stem, "__init__.py")
        for path in package, f"{stem}.py":
            if path in self._paths:
                return next(iter(self._files.modules([path])), None)
        if stem not in self._folders:
            return None
        if stem not in self._namespaces:
            self._namespaces[stem] = Module(package, "")
        return self._namespaces[stem]

    def submodule(self, package: Module, name: str) -> Module | None:
        folder, file = posixpath.split(package.path)
        return self._at(posixpath.join(folder, name)) if file == "__init__.py" else None

    def find(self, dotted: str, importer: str, level: int = 0) -> Found | None:
        """The project's module of that name, as seen from the file at path `importer`."""
        key = (dotted, posixpath.dirname(importer), level)
        if key not in self._found:
            self._found[key] = self._find(dotted, importer, level)
        return self._found[key]

    def _find(self, dotted: str, importer: str, level: int) -> Found | None:
        above, relative = folders_above(importer), dotted.replace(".", "/")
        if level:
            if level > len(above):
                return None
            module = self._at(posixpath.join(above[level - 1], relative).rstrip("/"))
            return Found(module, None) if module else None
        top = dotted.partition(".")[0]
        if top in LIBRARIES:
            return None
        roots = self._roots.get(top, [])
        near = [folder for folder in above if folder in roots]
        # Scripts put `src` and sibling folders on the path; the closest one is the likeliest.
        far = [root for root in roots if root not in near and not self.is_package(root)]
        far.sort(key=lambda root: -len(posixpath.commonpath([root, importer])))
        for root in [*near, *far]:
            module = self._at(posixpath.join(root, relative))
            if module and module.path != importer:
                return Found(module, root)
        return None

    def source_of(self, alias: ast.alias) -> Found | None:
        """The module after `from`, or the one that `import` names in full."""
        statement, importer = parent(alias), module_of(alias).path
        if isinstance(statement, ast.ImportFrom):
            return self.find(statement.module or "", importer, statement.level)
        return self.find(alias.name, importer)


def imported_name(alias: ast.alias) -> str:
    """The whole dotted name that an import asks for: `a.b.c` of `from a.b import c`."""
    statement = parent(alias)
    if isinstance(statement, ast.ImportFrom):
        return "." * statement.level + ".".join(filter(None, [statement.module, alias.name]))
    return alias.name
