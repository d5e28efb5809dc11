"""Where the file that an import names may be, by the project's paths alone."""

import os
import sys
from collections.abc import Iterable, Sequence
from functools import cache

# A project folder that is called `ray` or `gym` does not stand in for the library.
LIBRARIES = {"ray", "torch", "gym", "gymnasium", "numpy", "tensorflow", *sys.stdlib_module_names}

Stem = tuple[str, str | None]
"""A module's path without a suffix, and the folder that must be on `sys.path` for it, if any."""


def folders_above(path: str) -> list[str]:
    """Nearest first, ending with the project's root, which is ""."""
    parts = path.split("/")[:-1]
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


def import_word(path: str) -> str:
    """The last part of the dotted name of a file."""
    return path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


def joined(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


class Layout:
    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = {path for path in paths if path.endswith(".py")}
        homes = {path[: path.rfind("/") + 1] for path in self._paths}
        self.folders = {folder for home in homes for folder in folders_above(home)}
        self.roots: dict[str, list[str]] = {}
        """For each name of a file or folder, the folders that have one."""
        for stem in sorted({*(path[:-3] for path in self._paths), *self.folders} - {""}):
            folder, _, name = stem.rpartition("/")
            if name not in LIBRARIES:
                self.roots.setdefault(name, []).append(folder)
        self._roots_from = cache(self._likely_roots)
        self._stems_from = cache(self._stems)

    def is_package(self, folder: str) -> bool:
        return joined(folder, "__init__.py") in self._paths

    def path_at(self, stem: str) -> str | None:
        if (path := joined(stem, "__init__.py")) in self._paths:
            return path
        return path if (path := f"{stem}.py") in self._paths else None

    def stems(self, dotted: str, importer: str, level: int) -> Sequence[Stem]:
        """Where the module may be, likeliest first."""
        return self._stems_from(dotted, importer[: importer.rfind("/") + 1], level)

    def _stems(self, dotted: str, home: str, level: int) -> list[Stem]:
        top = dotted.partition(".")[0]
        if not level and top not in self.roots:
            return []
        relative = dotted.replace(".", "/")
        if level:
            return [
                (joined(base, relative), None) for base in folders_above(home)[level - 1 : level]
            ]
        roots = self._roots_from(top, home)
        return [(joined(root, relative), root) for root in roots]

    def _likely_roots(self, top: str, home: str) -> list[str]:
        roots = self.roots[top]
        near = [folder for folder in folders_above(home) if folder in roots]
        # Scripts put `src` and sibling folders on the path; the closest one is the likeliest.
        far = [root for root in roots if root not in near and not self.is_package(root)]
        far.sort(key=lambda root: -os.path.commonprefix([f"{root}/", home]).count("/"))
        return near + far

    def imported_path(self, importer: str, source: str | None, name: str) -> list[str]:
        """The files that one import loads."""
        dotted = (source or name).lstrip(".")
        level = len(source or name) - len(dotted)
        for stem, _ in self.stems(dotted, importer, level):
            path = self.path_at(stem)
            if (path or stem in self.folders) and (level or path != importer):
                return list(filter(None, [path, self.path_at(joined(stem, name))]))
        return []
