"""Which files may read a top-level name of another. It parses only those that import `*`."""

from bisect import bisect_left
from functools import cache
from typing import NamedTuple

from .files import Files
from .imports import Imports
from .layout import import_word
from .module import Module


class _Importer(NamedTuple):
    path: str
    taken: set[str]
    """What it imports from the module by name, or `*`."""
    holds_module: bool


class Importers:
    """A filter: what it leaves out must not change any result."""

    def __init__(self, files: Files, imports: Imports) -> None:
        self._files = files
        self._imports = imports
        self._direct = cache(self._find)
        self._all: dict[Module, list[_Importer]] = {}

    def of(self, home: Module, name: str) -> list[Module]:
        files = self._files
        if files.skips_nothing:
            return files.modules(set(files.python) - {home.path})
        paths = {
            path
            for path, taken, holds_module in self._through_stars(home)
            if name in taken
            or ("*" in taken and name in files.text(path) and path in files.holding(name))
            or (holds_module and name in files.outline(path).attributes)
        }
        return files.modules(paths - {home.path}) if paths else []

    def _through_stars(self, home: Module) -> list[_Importer]:
        """The importers of a file, and of each file that imports `*` of it."""
        if home not in self._all:
            found = self._all[home] = list(self._direct(home.path))
            found += self._second_hand(import_word(home.path), found)
            for module in self._files.modules(one.path for one in found if "*" in one.taken):
                sources = map(self._imports.source_of, module.stars)
                if module is not home and any(s and s.module is home for s in sources):
                    found += self._through_stars(module)
            self._all[home] = list({id(importer): importer for importer in found}.values())
        return self._all[home]

    def _second_hand(self, own: str, importers: list[_Importer]) -> list[_Importer]:
        """The files that get a module, under any name, from one that holds it."""
        found, outline = [], self._files.outline
        for holder in (one.path for one in importers if own in outline(one.path).wholes):
            names = [own, *outline(holder).other_names(own)]
            found += (
                _Importer(path, set(), True)
                for path, taken, holds_module in self._direct(holder)
                if not taken.isdisjoint((*names, "*"))
                or (holds_module and not outline(path).attributes.isdisjoint(names))
            )
        return found

    def _find(self, target: str) -> list[_Importer]:
        files, own = self._files, import_word(target)
        packages, paths = target.split("/")[:-1], files.holding(own)
        if target.endswith("__init__.py"):
            folder = target.removesuffix("__init__.py")
            first, last = (bisect_left(files.python, folder + end) for end in ("", "\U0010ffff"))
            paths.update(files.python[first:last])
        found = []
        for path in paths:
            outline = files.outline(path)
            taken = outline.members.get(own, set())
            if _is_inside(path, target):
                taken = taken.union(*(outline.members.get(word, ()) for word in ("", "__init__")))
            wholes = outline.wholes
            holds_module = (
                own in wholes
                or "*" in wholes
                or (not wholes.isdisjoint(packages) and f".{own}" in files.text(path))
            )
            if taken or holds_module:
                found.append(_Importer(path, taken, holds_module))
        return found


def _is_inside(path: str, package: str) -> bool:
    return package.endswith("__init__.py") and path.startswith(package.removesuffix("__init__.py"))
