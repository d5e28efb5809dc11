"""Which project each named path belongs to."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from .walk import Listing, is_foreign, is_ignored, walk

_MARKERS = {".git", ".hg", "pyproject.toml", "setup.py", "setup.cfg"}
_IMPORT = re.compile(rb"^[ \t]*(?:from|import)[ \t]+(\w+)", re.MULTILINE)
_LIBRARIES = {"ray", "torch", "gym", "gymnasium", "numpy", *sys.stdlib_module_names}
_LINKED_LEVELS = 3
_HEAD_BYTES = 20_000


@dataclass
class Project:
    folder: Path
    """Everything in here is context, and the undo record is kept here."""
    paths: list[Path] = field(default_factory=list)
    """What the user named."""
    recurse: bool = True
    context: bool = True
    """False for a buffer without a name."""

    @cached_property
    def listing(self) -> Listing:
        return walk(self.folder, self.recurse)

    @cached_property
    def root(self) -> Path:
        """What the engine's paths are relative to.

        The folder above, if this one is imported by its name. An `__init__.py` alone does not show
        that: many repositories have a stray one, and are still run from within.
        """
        folder = self.folder
        if not os.path.exists(folder / "__init__.py") or os.path.exists(folder / folder.name):
            return folder
        files = (path for path in self.listing.files if path.endswith(".py"))
        by_name = any(folder.name in _imported(path) for path in files)
        return folder.parent if by_name and folder.name not in _LIBRARIES else folder


def _imported(file: str | Path) -> set[str]:
    """The first words of the file's absolute imports."""
    try:
        with open(file, "rb") as stream:
            return set(map(bytes.decode, _IMPORT.findall(stream.read(_HEAD_BYTES))))
    except OSError:
        return set()  # Reported when the project is read.


def is_shared(folder: Path) -> bool:
    """Whether it holds unrelated things, as a home or temporary folder does."""
    places = (os.path.expanduser("~"), "/tmp", "/var/tmp", *map(os.getenv, ("TMPDIR", "TEMP")))
    inside = (Path(os.path.realpath(place)) for place in places if place)
    return (
        folder == folder.parent
        or folder.name in ("site-packages", "dist-packages")
        or any(place.is_relative_to(folder) for place in inside)
    )


class _Layout:
    """Questions about folders, each of which is listed once."""

    def __init__(self) -> None:
        self._names: dict[Path, set[str]] = {}
        self._imports: dict[Path, set[str]] = {}
        self._homes: dict[Path, Path] = {}

    def names(self, folder: Path) -> set[str]:
        if folder not in self._names:
            try:
                self._names[folder] = set(os.listdir(folder))
            except OSError:
                self._names[folder] = set()
        return self._names[folder]

    def children(self, folder: Path) -> list[Path]:
        paths = (folder / name for name in sorted(self.names(folder)) if not is_foreign(name))
        folders = (path for path in paths if os.path.isdir(path) and not path.is_symlink())
        return [path for path in folders if "pyvenv.cfg" not in self.names(path)]

    def imports(self, folder: Path) -> set[str]:
        """First words of what the files directly in the folder import."""
        if folder not in self._imports:
            files = (folder / name for name in self.names(folder) if name.endswith(".py"))
            words = set().union(*map(_imported, filter(os.path.isfile, files)))
            self._imports[folder] = words - _LIBRARIES
        return self._imports[folder]

    def stems(self, folder: Path) -> set[str]:
        return {name.removesuffix(".py") for name in self.names(folder)}

    def is_marked(self, folder: Path) -> bool:
        names = self.names(folder)
        inside_package = "__init__.py" in names and "__init__.py" in self.names(folder.parent)
        return ".git" in names or not (inside_package or _MARKERS.isdisjoint(names))

    def home(self, folder: Path) -> Path:
        if folder not in self._homes:
            self._homes[folder] = self._find_home(folder)
        return self._homes[folder]

    def _find_home(self, start: Path) -> Path:
        chain: list[Path] = []
        for folder in start, *start.parents:
            if is_shared(folder):
                break
            if self.is_marked(folder):
                if not any(map(is_ignored, chain)):
                    return folder
                break
            chain.append(folder)
        top = 0
        while top + 1 < len(chain) and "__init__.py" in self.names(chain[top + 1]):
            top += 1
        # Without a marker, only imports show that a folder above belongs to the project.
        for level in range(top + 1, min(len(chain), top + 1 + _LINKED_LEVELS)):
            if self._links(start, chain[level - 1], chain[level]):
                top = level
        return chain[top] if chain else start

    def _links(self, start: Path, child: Path, folder: Path) -> bool:
        """Whether code on the way down to `start` imports the rest of `folder`, or the reverse."""
        outward = self.imports(start) - self.stems(start) - self.stems(child) - {child.name}
        if outward & self.stems(folder):
            return True
        if not child.name.isidentifier():
            return False
        return child.name in self.imports(folder) or any(
            child.name in self.imports(other) - self.stems(other)
            for other in self.children(folder)
            if other != child and not self.is_marked(other)
        )

    def is_collection(self, folder: Path, levels: int = 3) -> bool:
        """Whether the folder holds several projects side by side, and is not one itself."""
        if not levels or self.is_marked(folder):
            return False
        if not is_shared(folder) and any(name.endswith(".py") for name in self.names(folder)):
            return False
        children = self.children(folder)
        projects = sum(self.is_marked(c) + 2 * self.is_collection(c, levels - 1) for c in children)
        unmarked = (c for c in children if not (self.is_marked(c) or is_shared(folder)))
        return projects > 1 and not any(self._links(child, child, folder) for child in unmarked)

    def projects(self, path: Path) -> Iterator[Project]:
        is_folder = path.is_dir()
        home = self.home(path if is_folder else path.parent)
        if home == path:
            yield from self._side_by_side(path)
        else:
            yield Project(home, [path], recurse=is_folder or not is_shared(home))

    def _side_by_side(self, folder: Path) -> Iterator[Project]:
        is_collection = self.is_collection(folder)
        yield Project(folder, [folder], recurse=not is_collection)
        for child in self.children(folder) if is_collection else ():
            yield from self._side_by_side(child)


def real(path: Path) -> Path:
    """Absolute and without links, except that a link to a file keeps its own name."""
    if path.is_dir():
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(path.parent), path.name)


def find_projects(paths: Iterable[Path]) -> list[Project]:
    """No file belongs to two of them: a project inside another is part of it."""
    layout = _Layout()
    found = [project for path in paths for project in layout.projects(real(path))]
    projects: dict[Path, Project] = {}
    for project in sorted(found, key=lambda project: (project.folder, not project.recurse)):
        above = (projects.get(folder) for folder in project.folder.parents)
        owner = projects.get(project.folder) or next((p for p in above if p and p.recurse), None)
        if owner:
            owner.paths += project.paths
        else:
            projects[project.folder] = project
    return list(projects.values())
