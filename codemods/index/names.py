"""Resolves names across files: to the project's own bindings, or to a library's dotted name."""

import ast
import builtins
import re
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from .caching import cached_method
from .files import Files
from .imports import Imports, imported_name
from .module import Module
from .scopes import binders_in, definitions, final_binders, is_top_level, reads, scope_of
from .syntax import is_read, module_of, parent
from .walk import bound_name

_NAMING = {ast.Name, ast.Attribute, ast.alias}
_BUILTINS = set(dir(builtins))
_TRY_IMPORTS = {
    "try_import_torch": ("torch", "torch.nn"),
    "try_import_tf": ("tensorflow.compat.v1", "tensorflow", None),
}


@cache
def fits(name: str, patterns: tuple[str, ...]) -> bool:
    """As `fnmatchcase` tells. The ends of most patterns decide, which spares their compilation."""
    for pattern in patterns:
        start, end, wildcard = _ends(pattern)
        if name.endswith(end) and name.startswith(start):
            if wildcard == "*" and len(start) + len(end) <= len(name):
                return True
            if fnmatchcase(name, pattern) if wildcard else name == pattern:
                return True
    return False


@cache
def _ends(pattern: str) -> tuple[str, str, str]:
    """The literal start and end, and what stands between them."""
    start, *_, end = re.split(r"[][*]", pattern) * 2
    return start, end, pattern[len(start) : len(pattern) - len(end)]


class Names:
    def __init__(self, files: Files, imports: Imports) -> None:
        self._files = files
        self._imports = imports
        self._qualified: dict[ast.AST, str | None] = {}
        self._resolved: dict[ast.AST, list[ast.AST]] = {}
        self._references: dict[ast.AST, list[ast.AST]] = {}
        self._targets: dict[ast.AST, list[ast.AST]] = {}

    def member(self, module: Module, name: str, seen: tuple[Module, ...] = ()) -> list[ast.AST]:
        """What `module.name` is: top-level binders, or the tree of a submodule."""
        if module in seen:
            return []
        found = final_binders(module.tree, name) or self._starred(module, name, seen)
        if found:
            return found
        submodule = self._imports.submodule(module, name)
        return [submodule.tree] if submodule else []

    @cached_method
    def _starred_in(self, place: tuple[Module, str]) -> list[ast.AST]:
        return self._starred(*place)

    def _starred(self, module: Module, name: str, seen: tuple[Module, ...] = ()) -> list[ast.AST]:
        for star in reversed(module.stars):
            source = self._imports.source_of(star)
            if source and (found := self.member(source.module, name, (*seen, module))):
                return found
        return []

    def may_be_starred(self, module: Module, name: str) -> bool:
        return bool(_from_library_star(module, name) or self._starred_in((module, name)))

    def targets(self, node: Any) -> list[ast.AST]:
        """One step from a name, an import or a module's attribute to what binds it."""
        kind = type(node)
        if kind is ast.Name:
            if (found := definitions(node)) or not (module := module_of(node)).stars:
                return found
            return self._starred_in((module, node.id))
        found = self._targets.get(node)
        if found is None and kind is ast.alias:
            found = self._targets[node] = self._imported(node)
        elif found is None and kind is ast.Attribute:
            found = self._targets[node] = []  # Ends cycles, as in a loop over `env = env.env`.
            for owner in () if _is_parameter(node.value) else self.resolve(node.value):
                if type(owner) is ast.Module:
                    found += self.member(module_of(owner), node.attr)
        return found or []

    def _imported(self, alias: ast.alias) -> list[ast.AST]:
        if isinstance(parent(alias), ast.Import):
            name = alias.name if alias.asname else bound_name(alias)
            found = self._imports.find(name, module_of(alias).path)
            return [found.module.tree] if found else []
        source = self._imports.source_of(alias)
        if source is None:
            return []
        members = [m for m in self.member(source.module, alias.name) if m is not alias]
        submodule = None if members else self._imports.submodule(source.module, alias.name)
        return [submodule.tree] if submodule else members

    def resolve(self, node: ast.AST) -> list[ast.AST]:
        """Follows imports and plain aliases (`B = A`) to classes, functions, modules or binders."""
        found = self._resolved.get(node)
        if found is None:
            self._resolved[node] = []  # Ends cycles, as in `a = a.b`.
            found = self._resolved[node] = self._resolve(node)
        return list(found)

    def _resolve(self, node: Any) -> list[ast.AST]:
        found: list[ast.AST] = []
        seen, stack = {node}, [node]
        while stack:
            current = stack.pop()
            if type(current) is ast.Name and type(current.ctx) is ast.Store:
                statement = parent(current)
                is_alias = type(statement) is ast.Assign and type(statement.value) in _NAMING
                steps = [statement.value] if is_alias else []
            else:
                steps = self.targets(current) if type(current) in _NAMING else []
            if not steps:
                found.append(current)
            for step in steps[::-1]:
                if step not in seen:
                    seen.add(step)
                    stack.append(step)
        return found

    def qualified(self, node: ast.AST) -> str | None:
        """The library name that an expression or import stands for, such as `torch.nn.Linear`."""
        known = self._qualified
        if node in known:
            return known[node]
        if type(node) not in _NAMING:
            return None
        known[node] = None  # Ends cycles.
        found = known[node] = self._qualify(node)
        return found

    def _qualify(self, node: Any) -> str | None:
        kind = type(node)
        if kind is ast.alias:
            return self._qualify_import(node)
        if kind is ast.Attribute and (owner := self.qualified(node.value)):
            return f"{owner}.{node.attr}"
        if kind is ast.Name and type(node.ctx) is ast.Store:
            return self._assigned(node)
        if targets := self.targets(node):
            return self._agreed(targets)
        return _from_library_star(module_of(node), node.id) if kind is ast.Name else None

    def _qualify_import(self, alias: ast.alias) -> str | None:
        if self._imports.may_be_own(alias):
            if self._imports.names_a_definition(alias):
                return None
            if targets := self.targets(alias):
                return self._agreed(targets)
            if self._imports.source_of(alias):
                return None
        plain = type(parent(alias)) is ast.Import and not alias.asname
        return bound_name(alias) if plain else imported_name(alias)

    def _agreed(self, targets: list[ast.AST]) -> str | None:
        if len(targets) == 1:
            return self.qualified(targets[0])
        # Fallbacks such as `except ImportError: torch = None` do not count.
        names = [self.qualified(target) for target in targets if not _is_fallback(target)]
        if not names or None in names:
            return None
        agree = len({str(name).rpartition(".")[2] for name in names}) == 1
        return names[0] if agree or all(type(t) is ast.alias for t in targets) else None

    def _assigned(self, target: ast.Name) -> str | None:
        outer = parent(target)
        if isinstance(outer, ast.Assign):
            return self.qualified(outer.value)
        statement = parent(outer)
        if isinstance(outer, ast.Tuple) and isinstance(statement, ast.Assign):
            call = statement.value
            function = self.qualified(call.func) if isinstance(call, ast.Call) else None
            modules = _TRY_IMPORTS.get((function or "").rpartition(".")[2], ())
            if len(modules) == len(outer.elts):
                return modules[outer.elts.index(target)]
        return None

    def matches(self, node: ast.AST, *patterns: str) -> bool:
        """Whether the library name fits a pattern such as `ray.rllib.*ModelCatalog`."""
        name = self.qualified(node)
        return name is not None and fits(name, patterns)

    def references(self, binder: ast.AST) -> list[ast.AST]:
        """One step forward: the names, imports and module attributes that can read a binding."""
        found = self._references.get(binder)
        if found is None:
            foreign = self._foreign_references(binder) if is_top_level(binder) else ()
            found = self._references[binder] = [*reads(binder), *foreign]
        return found

    def _foreign_references(self, binder: ast.AST) -> list[ast.AST]:
        name, found = bound_name(binder), list[ast.AST]()
        paths = self._files.importers.of(module_of(binder).path, name)
        for module in self._files.modules(paths) if paths else ():
            nodes: list[ast.AST] = [*module.aliases.get(name, ()), *module.attributes.get(name, ())]
            if module.stars:
                nodes += filter(is_read, module.names.get(name, ()))
            found += (node for node in nodes if binder in self.targets(node))
        return found


def _from_library_star(module: Module, word: str) -> str | None:
    for star in () if word in _BUILTINS else module.stars:
        if (name := imported_name(star)).startswith(("ray.", "gym")):
            return name[:-1] + word
    return None


def _is_parameter(node: Any) -> bool:
    """A quick test for the commonest owner of an attribute, `self`."""
    binders = binders_in(scope_of(node), node.id) if type(node) is ast.Name else ()
    return len(binders) == 1 and type(binders[0]) is ast.arg


def _is_fallback(binder: ast.AST) -> bool:
    statement = parent(binder)
    return (
        isinstance(statement, ast.Assign)
        and isinstance(statement.value, ast.Constant)
        and statement.value.value is None
        and isinstance(parent(statement), ast.ExceptHandler | ast.If | ast.Module)
    )
