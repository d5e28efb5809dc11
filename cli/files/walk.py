"""Lists the files of a project that the rules can read."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .patterns import Matcher, matcher
from .tracked import tracked_below

PYTHON = (".py", ".ipynb")
_SUFFIXES = (*PYTHON, ".yaml", ".yml", ".json")
_NAMES = ("pyproject.toml", "setup.cfg")
_FOREIGN_FOLDERS = {"__pycache__", "node_modules", "site-packages", "dist-packages"}
_ENVIRONMENT_SIGNS = {"pyvenv.cfg", "conda-meta"}


def is_supported(path: str) -> bool:
    path = path.lower()
    if path.endswith(".txt"):
        return any("requirements" in part for part in path.split("/")[-2:])
    return path.endswith(_SUFFIXES) or path.rpartition("/")[2] in _NAMES


def is_foreign(folder_name: str) -> bool:
    return folder_name.startswith(".") or folder_name in _FOREIGN_FOLDERS


def as_folder(path: Path) -> str:
    return path.as_posix().rstrip("/") + "/"


def _ignore_file(path: Path) -> list[tuple[str, Matcher]]:
    try:
        lines = path.read_text("utf-8-sig", "replace").splitlines()
    except OSError:
        return []
    return [(as_folder(path.parent), matcher(lines))]


def _ignored(path: str, ignores: list[tuple[str, Matcher]]) -> bool:
    for base, matches in reversed(ignores):
        if (verdict := matches(path[len(base) :])) is not None:
            return verdict
    return False


def _inherited_ignores(folder: Path) -> list[tuple[str, Matcher]]:
    """From the folders above, up to the repository's top."""
    if (folder / ".git").exists():
        return []
    for depth, above in enumerate(folder.parents):
        if os.path.exists(above / ".git"):
            files = (parent / ".gitignore" for parent in reversed(folder.parents[: depth + 1]))
            return [entry for file in files for entry in _ignore_file(file)]
    return []


def _fits_a_pattern(folder: Path) -> bool:
    return _ignored(as_folder(folder), _inherited_ignores(folder))


def is_ignored(folder: Path) -> bool:
    return _fits_a_pattern(folder) and not tracked_below(as_folder(folder))


def ignored_around(paths: list[Path], top: Path) -> list[Path]:
    """The outermost folders below `top` that `.gitignore` lists and that hold one of the paths."""
    above = {folder for path in paths for folder in path.parents if top in folder.parents}
    return [f for f in sorted(above) if _fits_a_pattern(f) and not _fits_a_pattern(f.parent)]


class Listing(NamedTuple):
    """Paths are absolute, with `/`."""

    files: list[str]
    links: set[str]
    """Those of the files that are symbolic links."""
    unreadable: dict[str, OSError]
    """Folders."""


def walk(top: Path, recurse: bool) -> Listing:
    """Links to folders are not followed, so there are no loops."""
    found, inherited = Listing([], set(), {}), _inherited_ignores(top)
    start, tracked = as_folder(top), cache(tracked_below)
    # A folder that the user asks for is wanted, even if the repository ignores it.
    stack = [(start, start, [] if _ignored(start, inherited) else inherited, False)]
    while stack:
        folder, repository, ignores, in_ignored = stack.pop()
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            found.unreadable[folder] = error
            continue
        if folder != start and not _ENVIRONMENT_SIGNS.isdisjoint(entries):
            continue
        if ".git" in entries:
            repository = folder
        if ".gitignore" in entries:
            ignores = ignores + _ignore_file(Path(folder, ".gitignore"))
        for name, entry in entries.items():
            path, is_folder = folder + name, entry.is_dir(follow_symlinks=False)
            wanted = (recurse and not is_foreign(name)) if is_folder else _is_source(path, entry)
            if not wanted:
                continue
            ignored = in_ignored or _ignored(f"{path}/" if is_folder else path, ignores)
            if ignored and path not in tracked(repository):
                continue
            if is_folder:
                stack.append((f"{path}/", repository, ignores, ignored))
            else:
                found.files.append(path)
                if entry.is_symlink():
                    found.links.add(path)
    return found


def _is_source(path: str, entry: os.DirEntry[str]) -> bool:
    if not is_supported(path) or entry.name.startswith("."):
        return False
    return os.path.isfile(path) if entry.is_symlink() else entry.is_file()
