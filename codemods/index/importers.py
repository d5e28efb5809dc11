"""Which files may read a top-level name of another. It parses only those that import `*`."""

from functools import cached_property
from typing import NamedTuple

from .files import Files
from .imports import Imports, import_word
from .module import Module


class _Taken(NamedTuple):
    """What one file's imports spell."""

    members: set[tuple[str, str]]
    """`("b", "c")` of `from a.b import c`, and `("", "c")` of `from . import c`."""
    modules: set[str]
    """The words that may name a module which the file holds whole."""


class Importers:
    """A filter: what it leaves out must not change any result."""

    def __init__(self, files: Files, imports: Imports) -> None:
        self._files = files
        self._imports = imports
        self._taken: dict[str, _Taken] = {}
        self._mentioners_of: dict[Module, set[str]] = {}
        self._exporters_of: dict[Module, set[str]] = {}

    def of(self, home: Module, name: str) -> list[Module]:
        files = self._files
        if files.skips_nothing:
            return files.modules(set(files.python) - {home.path})
        near, exporters = self._mentioners(home), self._exporters(home)
        paths = near and near & files.holding(name)
        return files.modules(p for p in paths if any(self._takes(p, e, name) for e in exporters))

    def _takes(self, path: str, exporter: str, name: str) -> bool:
        members, modules = self._read(path)
        *packages, own = exporter.removesuffix(".py").removesuffix("/__init__").split("/")
        sources = (own, "") if _is_inside(path, exporter) else (own,)
        if any((source, taken) in members for source in sources for taken in (name, "*")):
            return True
        text = self._files.text(path)
        if own in modules or "*" in modules:
            return f".{name}" in text
        return not modules.isdisjoint(packages) and f".{own}" in text and f".{name}" in text

    def _read(self, path: str) -> _Taken:
        if path not in self._taken:
            taken = self._taken[path] = _Taken(set(), set())
            for source, name in self._files.imports(path):
                taken.modules.update(name.split("."))
                if source:
                    taken.members.add((source.rpartition(".")[2], name))
        return self._taken[path]

    def _mentioners(self, home: Module) -> set[str]:
        """The other files that spell an exporter's name, or belong to its package."""
        if home not in self._mentioners_of:
            paths = self._files.holding(*map(import_word, self._exporters(home)))
            for package in (p for p in self._exporters(home) if p.endswith("__init__.py")):
                paths.update(path for path in self._files.python if _is_inside(path, package))
            self._mentioners_of[home] = paths - {home.path}
        return self._mentioners_of[home]

    @cached_property
    def _starring(self) -> set[str]:
        return {path for path in self._files.python if "import *" in self._files.text(path)}

    def _exporters(self, home: Module) -> set[str]:
        """A file that reaches into `home` names one of these: it, or one that imports * of it."""
        if home not in self._exporters_of:
            word = import_word(home.path)
            paths = self._exporters_of[home] = {home.path}
            near = self._files.holding(word) & self._starring
            starring = (p for p in near if (word, "*") in self._read(p).members)
            for module in self._files.modules(starring):
                sources = map(self._imports.source_of, module.stars)
                if any(source and source.module is home for source in sources):
                    paths |= self._exporters(module)
        return self._exporters_of[home]


def _is_inside(path: str, package: str) -> bool:
    return package.endswith("__init__.py") and path.startswith(package.removesuffix("__init__.py"))
