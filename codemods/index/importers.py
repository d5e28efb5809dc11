"""Which files may read a top-level name of another, by the text of their imports."""

from bisect import bisect_left
from functools import cache
from typing import NamedTuple

from .layout import import_word
from .texts import Texts


class _Importer(NamedTuple):
    path: str
    taken: frozenset[str]
    """What it imports from the module by name, or `*`."""
    holds_module: bool


class _Readers(NamedTuple):
    by_name: dict[str, list[str]]
    """Also under `*`."""
    of_module: list[str]


class Importers:
    """A filter: what it leaves out must not change any result."""

    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self._direct = cache(self._find)
        self._indirect = cache(self._second_hand)
        self._readers = cache(self._through_stars)

    def of(self, home: str, name: str) -> set[str]:
        texts = self._texts
        if texts.skips_nothing:
            return set(texts.python) - {home}
        by_name, of_module = self._readers(home)
        found = set(by_name.get(name, ()))
        if of_module or "*" in by_name:
            holders = texts.holding(name)
            found |= holders.intersection(by_name.get("*", ()))
            found.update(p for p in of_module if p in holders and texts.outline(p).reads(name))
        found.discard(home)
        return found

    def _through_stars(self, home: str) -> _Readers:
        """The importers of a file, and of each file that imports `*` of it."""
        by_name: dict[str, list[str]] = {}
        of_module: dict[str, None] = {}
        queue, seen = [home], {home}
        for target in queue:
            for path, taken, holds_module in *self._direct(target), *self._indirect(target):
                for name in taken:
                    by_name.setdefault(name, []).append(path)
                if holds_module:
                    of_module[path] = None
                if "*" in taken and path not in seen:
                    seen.add(path)
                    queue.append(path)
        return _Readers(by_name, list(of_module))

    def _second_hand(self, target: str) -> list[_Importer]:
        """The files that get a module, under any name, from one that holds it."""
        found, outline, own = [], self._texts.outline, import_word(target)
        for holder in (one.path for one in self._direct(target) if own in outline(one.path).wholes):
            if further := self._direct(holder):
                names = [own, *outline(holder).other_names(own)]
                found += (
                    _Importer(path, frozenset(), True)
                    for path, taken, holds_module in further
                    if not taken.isdisjoint((*names, "*"))
                    or (holds_module and any(map(outline(path).reads, names)))
                )
        return found

    def _find(self, target: str) -> list[_Importer]:
        texts, own = self._texts, import_word(target)
        packages, paths = target.split("/")[:-1], texts.holding(own)
        if target.endswith("__init__.py"):
            folder = target.removesuffix("__init__.py")
            first, last = (bisect_left(texts.python, folder + end) for end in ("", "\U0010ffff"))
            paths.update(texts.python[first:last])
        found = []
        for path in paths - {target}:
            outline = texts.outline(path)
            taken = outline.members.get(own, set())
            if _is_inside(path, target):
                taken = taken.union(*(outline.members.get(word, ()) for word in ("", "__init__")))
            wholes = outline.wholes
            holds_module = (
                own in wholes
                or "*" in wholes
                or (not wholes.isdisjoint(packages) and outline.reads(own))
            )
            if taken or holds_module:
                found.append(_Importer(path, frozenset(taken), holds_module))
        return found


def _is_inside(path: str, package: str) -> bool:
    return package.endswith("__init__.py") and path.startswith(package.removesuffix("__init__.py"))
