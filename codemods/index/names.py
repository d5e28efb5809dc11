"""Resolves names across files: to the project's own bindings, or to a library's dotted name."""

import ast
import builtins
from fnmatch import fnmatchcase
from functools import cache, cached_property

from .files import Files
from .imports import Imports, import_word, imported_name
from .module import Module
from .scopes import binders_in, bound_name, definitions, final_binders, reads
from .syntax import is_read, module_of, parent

_BUILTINS = set(dir(builtins))
_TRY_IMPORTS = {
    "try_import_torch": ("torch", "torch.nn"),
    "try_import_tf": ("tensorflow.compat.v1", "tensorflow", None),
}


@cache
def fits(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


class Names:
    def __init__(self, files: Files, imports: Imports) -> None:
        self._files = files
        self._imports = imports
        self._qualified: dict[ast.AST, str | None] = {}
        self._resolved: dict[ast.AST, list[ast.AST]] = {}
        self._references: dict[ast.AST, list[ast.AST]] = {}
        self._resolving: set[ast.AST] = set()
        self._mentioners_of: dict[str, set[str]] = {}
        self._exporters: dict[str, set[str]] = {}

    def member(self, module: Module, name: str, seen: tuple[Module, ...] = ()) -> list[ast.AST]:
        """What `module.name` is: top-level binders, or the tree of a submodule."""
        if module in seen:
            return []
        found = final_binders(module.tree, name) or self._starred(module, name, seen)
        if found:
            return found
        submodule = self._imports.submodule(module, name)
        return [submodule.tree] if submodule else []

    def _starred(self, module: Module, name: str, seen: tuple[Module, ...] = ()) -> list[ast.AST]:
        for star in reversed(module.declarations.get("*", ())):
            source = self._imports.source_of(star) if isinstance(star, ast.alias) else None
            if source and (found := self.member(source.module, name, (*seen, module))):
                return found
        return []

    def targets(self, node: ast.AST) -> list[ast.AST]:
        """One step from a name, an import or a module's attribute to what binds it."""
        if isinstance(node, ast.Name):
            return definitions(node) or self._starred(module_of(node), node.id)
        if isinstance(node, ast.alias):
            return self._imported(node)
        if isinstance(node, ast.Attribute):
            if node in self._resolving:  # As in a loop over `env = env.env`.
                return []
            self._resolving.add(node)
            owners = [owner for owner in self.resolve(node.value) if isinstance(owner, ast.Module)]
            self._resolving.remove(node)
            return [found for owner in owners for found in self.member(module_of(owner), node.attr)]
        return []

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
        if node not in self._resolved:
            self._resolved[node] = []  # Ends cycles, as in `a = a.b`.
            self._resolved[node] = self._resolve(node)
        return list(self._resolved[node])

    def _resolve(self, node: ast.AST) -> list[ast.AST]:
        found: list[ast.AST] = []
        seen, stack = {node}, [node]
        while stack:
            current = stack.pop()
            if isinstance(current, ast.Name) and isinstance(current.ctx, ast.Store):
                statement = parent(current)
                value = statement.value if isinstance(statement, ast.Assign) else None
                steps = [value] if isinstance(value, ast.Name | ast.Attribute) else []
            else:
                steps = self.targets(current)
            if not steps:
                found.append(current)
                continue
            stack.extend(step for step in reversed(steps) if step not in seen)
            seen.update(steps)
        return found

    def qualified(self, node: ast.AST) -> str | None:
        """The library name that an expression or import stands for, such as `torch.nn.Linear`."""
        if not isinstance(node, ast.Name | ast.Attribute | ast.alias):
            return None
        if node not in self._qualified:
            self._qualified[node] = None  # Ends cycles.
            self._qualified[node] = self._qualify(node)
        return self._qualified[node]

    def _qualify(self, node: ast.Name | ast.Attribute | ast.alias) -> str | None:
        if isinstance(node, ast.Attribute) and (owner := self.qualified(node.value)):
            return f"{owner}.{node.attr}"
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            return self._assigned(node)
        if isinstance(node, ast.alias) and self._imports.names_a_definition(node):
            return None
        if targets := self.targets(node):
            # Fallbacks such as `except ImportError: torch = None` do not count.
            names = [self.qualified(target) for target in targets if not _is_fallback(target)]
            agree = len({name and name.rpartition(".")[2] for name in names}) == 1
            imported = all(isinstance(target, ast.alias) for target in targets)
            return names[0] if agree or (imported and all(names)) else None
        if isinstance(node, ast.alias):
            if self._imports.source_of(node):
                return None
            plain = isinstance(parent(node), ast.Import) and not node.asname
            return bound_name(node) if plain else imported_name(node)
        if isinstance(node, ast.Name) and node.id not in _BUILTINS:
            stars = module_of(node).declarations.get("*", ())
            for name in (imported_name(s) for s in stars if isinstance(s, ast.alias)):
                if name.startswith(("ray.", "gym")):
                    return name[:-1] + node.id
        return None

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
        if binder not in self._references:
            self._references[binder] = [*reads(binder), *self._foreign_references(binder)]
        return self._references[binder]

    def _foreign_references(self, binder: ast.AST) -> list[ast.AST]:
        home, name = module_of(binder), bound_name(binder)
        if isinstance(binder, ast.arg) or binder not in binders_in(home.tree, name):
            return []
        near = self._mentioners(home)
        paths = [p for p in near and near & self._files.candidates(name) if self._reaches(p, home)]
        found: list[ast.AST] = []
        for module in self._files.modules(paths):
            nodes: list[ast.AST] = [a for a in module.nodes(ast.alias) if a.name == name]
            nodes += module.attributes.get(name, ())
            if "*" in module.declarations:
                nodes += filter(is_read, module.names.get(name, ()))
            found += (node for node in nodes if binder in self.targets(node))
        return found

    def _mentioners(self, home: Module) -> set[str]:
        """The other files that spell this one's name, or belong to its package."""
        if home.path not in self._mentioners_of:
            paths = self._files.candidates(*map(import_word, self._exporting(home)))
            if home.path.endswith("__init__.py"):
                paths.update(path for path in self._files.python if _is_inside(path, home))
            self._mentioners_of[home.path] = paths - {home.path}
        return self._mentioners_of[home.path]

    def _reaches(self, path: str, home: Module) -> bool:
        exporters = self._exporting(home)
        return _is_inside(path, home) or any(self._files.may_import(path, e) for e in exporters)

    @cached_property
    def _starring(self) -> set[str]:
        return {path for path in self._files.python if "import *" in self._files.text(path)}

    def _exporting(self, home: Module) -> set[str]:
        """A file that reaches into `home` names one of these: it, or one that imports * of it."""
        if home.path not in self._exporters:
            word = import_word(home.path)
            paths = self._exporters[home.path] = {home.path}
            for module in self._files.modules(self._files.holding(word) & self._starring):
                stars = (s for s in module.declarations.get("*", ()) if isinstance(s, ast.alias))
                if any((s := self._imports.source_of(star)) and s.module is home for star in stars):
                    paths |= self._exporting(module)
        return self._exporters[home.path]


def _is_fallback(binder: ast.AST) -> bool:
    statement = parent(binder)
    return (
        isinstance(statement, ast.Assign)
        and isinstance(statement.value, ast.Constant)
        and statement.value.value is None
        and isinstance(parent(statement), ast.ExceptHandler | ast.If | ast.Module)
    )


def _is_inside(path: str, package: Module) -> bool:
    return path.startswith(package.path.removesuffix("__init__.py"))
