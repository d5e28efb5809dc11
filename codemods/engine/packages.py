"""How one of the project's files can import another, judged from the imports that it has."""

import ast
import posixpath
import re
from typing import NamedTuple

from ..index.imports import imported_name
from ..index.layout import folders_above, import_word
from ..index.module import Module
from ..index.project import Project
from ..index.syntax import last_name
from .blocks import BLOCKS_MODULE


class Home(NamedTuple):
    root: str
    """A folder that is on `sys.path` whenever the file runs."""
    package: str
    """The top package below `root` that the file belongs to or uses, or ""."""
    relative: bool


def home_of(project: Project, module: Module) -> Home:
    homes = project.facts.setdefault(home_of, {})
    if module.path not in homes:
        homes[module.path] = _find_home(project, module)
    return homes[module.path]


def _find_home(project: Project, module: Module) -> Home:
    above = folders_above(module.path)
    levels = [statement.level for statement in module.nodes(ast.ImportFrom) if statement.level]
    if levels:
        return _package_home(project, module, max(levels))
    for importer in project.mentioning(import_word(module.path)):
        for alias in importer.nodes(ast.alias):
            statement = getattr(getattr(alias, "parent", None), "module", None) or ""
            if import_word(module.path) not in (*statement.split("."), *alias.name.split(".")):
                continue
            found = project.imports.source_of(alias)
            if found and module in (
                found.module,
                project.imports.submodule(found.module, alias.name),
            ):
                if found.root is None:
                    return _package_home(project, module, 1)
                return Home(found.root, _top_package(module.path, found.root), False)
    if not _is_script(module) and (home := _home_of_neighbours(project, above[0])):
        return home
    for alias in module.nodes(ast.alias):
        found = project.imports.source_of(alias)
        if found and found.root is not None:
            package = _top_package(found.module.path, found.root)
            folder = posixpath.join(found.root, package, "")
            # A package without Ray in it may be a library that the script has installed.
            if any(other.path.startswith(folder) for other in project.ray_modules):
                return Home(found.root, package, False)
    if project.files.layout.is_package(above[0]) and module.path.endswith(".py"):
        home = _package_home(project, module, 1)
        absolute = re.compile(rf"(?:from|import) {re.escape(home.package)}\b")
        if any(absolute.search(project.files.text(p)) for p in project.files.holding(home.package)):
            return Home(home.root, home.package, False)
        if not _is_script(module):
            return home
    return Home(above[0], "", False)


def _home_of_neighbours(project: Project, folder: str) -> Home | None:
    """Where the folder's other files are imported as a package's, this one will be too."""
    name = posixpath.basename(folder)
    for importer in project.mentioning(name) if name else ():
        for alias in importer.nodes(ast.alias):
            named = name in imported_name(alias).split(".")[:-1]
            found = project.imports.source_of(alias) if named else None
            if found and found.root is not None and found.root != folder:
                if posixpath.dirname(found.module.path) == folder:
                    return Home(found.root, _top_package(found.module.path, found.root), False)
    return None


def _is_script(module: Module) -> bool:
    """Whether it does more at the top level than define and register things."""
    values = (getattr(s, "value", None) for s in module.tree.body if isinstance(s, ast.Expr))
    calls = (last_name(value) or "" for value in values if isinstance(value, ast.Call))
    loops = any(isinstance(s, ast.For | ast.While) for s in module.tree.body)
    return loops or "__main__" in module.strings or not all("register" in name for name in calls)


def _package_home(project: Project, module: Module, level: int) -> Home:
    above = folders_above(module.path)
    index = min(level, len(above)) - 1
    while index + 2 < len(above) and project.files.layout.is_package(above[index + 1]):
        index += 1
    return Home(*posixpath.split(above[index]), True)


def _top_package(path: str, root: str) -> str:
    first, slash, _ = posixpath.relpath(path, root or ".").partition("/")
    return first if slash else ""


def blocks_path(project: Project, module: Module) -> str:
    """Where the building blocks go so that this file can import them."""
    for alias in module.nodes(ast.alias):
        found = project.imports.source_of(alias) if BLOCKS_MODULE in module.text else None
        if found and import_word(found.module.path) == BLOCKS_MODULE:
            return found.module.path
    home = home_of(project, module)
    return posixpath.join(home.root, home.package, f"{BLOCKS_MODULE}.py")


def import_spelling(project: Project, module: Module, target: str) -> str:
    """What to write between `from` and `import` to reach the file at `target`."""
    word = import_word(target)
    for statement in module.nodes(ast.ImportFrom):
        may_name = (statement.module or word).rpartition(".")[2] in (word, "__init__")
        found = project.imports.source_of(statement.names[0]) if may_name else None
        if found and found.module.path == target:
            return "." * statement.level + (statement.module or "")
    home = home_of(project, module)
    stem = target.removesuffix(".py").removesuffix("/__init__")
    if home.relative and target.startswith(posixpath.join(home.root, home.package, "")):
        parts = posixpath.relpath(stem, posixpath.dirname(module.path) or ".").split("/")
        return "." * (1 + parts.count("..")) + ".".join(p for p in parts if p not in (".", ".."))
    root = home.root
    # The blocks were placed for this file's root, whatever name others know them by.
    if target in project.files.python and import_word(target) != BLOCKS_MODULE:
        for other in project.files.modules([target]):
            root = home_of(project, other).root
    return posixpath.relpath(stem, root or ".").replace("/", ".")
