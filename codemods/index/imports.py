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
            if name not in LIBRARIES:
                self._roots.setdefault(name, []).append(folder)
        self._namespaces: dict[str, Module] = {}
        self._found: dict[tuple[str, str, int], Found | None] = {}

    def is_package(self, folder: str) -> bool:
        return posixpath.join(folder, "__init__.py") in self._paths

    def _path_at(self, stem: str) -> str | None:
        paths = posixpath.join(stem, "__init__.py"), f"{stem}.py"
        return next((path for path in paths if path in self._paths), None)

    def _at(self, stem: str) -> Module | None:
        if path := self._path_at(stem):
            return next(iter(self._files.modules([path])), None)
        if stem not in self._folders:
            return None
        if stem not in self._namespaces:
            self._namespaces[stem] = Module(posixpath.join(stem, "__init__.py"), "")
        return self._namespaces[stem]

    def submodule(self, package: Module, name: str) -> Module | None:
        folder, file = posixpath.split(package.path)
        return self._at(posixpath.join(folder, name)) if file == "__init__.py" else None

    def find(self, dotted: str, importer: str, level: int = 0) -> Found | None:
        """The project's module of that name, as seen from the file at path `importer`."""
        key = (dotted, importer.rpartition("/")[0], level)
        if key not in self._found:
            self._found[key] = self._find(dotted, importer, level)
        return self._found[key]

    def _find(self, dotted: str, importer: str, level: int) -> Found | None:
        for stem, root in self._stems(dotted, importer, level):
            module = self._at(stem)
            if module and (level or module.path != importer):
                return Found(module, root)
        return None

    def _stems(self, dotted: str, importer: str, level: int) -> list[tuple[str, str | None]]:
        """Where the module may be, likeliest first, each with its root."""
        top = dotted.partition(".")[0]
        if not level and top not in self._roots:
            return []
        above, relative = folders_above(importer), dotted.replace(".", "/")
        if level:
            bases = above[level - 1 : level]
            return [(posixpath.join(base, relative).rstrip("/"), None) for base in bases]
        roots = self._roots[top]
        near = [folder for folder in above if folder in roots]
        # Scripts put `src` and sibling folders on the path; the closest one is the likeliest.
        far = [root for root in roots if root not in near and not self.is_package(root)]
        far.sort(key=lambda root: -len(posixpath.commonpath([root, importer])))
        return [(posixpath.join(root, relative), root) for root in (*near, *far)]

    def may_be_own(self, alias: ast.alias) -> bool:
        """A quick test that rules out most imports of libraries."""
        statement = parent(alias)
        dotted = alias.name if type(statement) is ast.Import else statement.module or ""
        return bool(getattr(statement, "level", 0)) or dotted.partition(".")[0] in self._roots

    def names_a_definition(self, alias: ast.alias) -> bool:
        """Whether the text alone shows that this imports a class or function of the project."""
        statement, importer = parent(alias), module_of(alias).path
        if not isinstance(statement, ast.ImportFrom) or alias.name == "*":
            return False
        stems = self._stems(statement.module or "", importer, statement.level)
        path = self._path_at(stems[0][0]) if stems else None
        if path is None or path == importer:
            return False
        text = "\n" + self._files.text(path)
        return f"\nclass {alias.name}(" in text or f"\ndef {alias.name}(" in text

    def imported_paths(self, importer: str) -> set[str]:
        """The project's files that a file imports. It parses none of them."""
        found: set[str | None] = set()
        for source, name in self._files.imports(importer):
            dotted = (source or name).lstrip(".")
            level = len(source or name) - len(dotted)
            for stem, _ in self._stems(dotted, importer, level):
                path = self._path_at(stem)
                if (path or stem in self._folders) and (level or path != importer):
                    found |= {path, self._path_at(posixpath.join(stem, name))}
                    break
        return set(filter(None, found))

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
