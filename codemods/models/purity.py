"""What a forward pass may leave behind, and which code is sure not to depend on it."""

import ast
from collections.abc import Iterator

from ..index.caching import cached_property
from ..index.scopes import reads, scope_of
from ..index.syntax import (
    FUNCTIONS,
    all_nodes,
    call_of,
    enclosing,
    is_name,
    is_read,
    last_name,
    parent,
)
from .family import Family
from .mutation import is_altered, is_part_altered
from .vocabulary import HOOKS, NETWORKS


class Purity:
    def __init__(self, family: Family) -> None:
        self._family = family
        self._project = family.project

    @cached_property
    def _building(self) -> set[ast.AST]:
        """The constructors, and the methods that only they call."""
        family = self._family
        found = set[ast.AST](family.methods("__init__"))
        while more := {
            method
            for name, nodes in family.accesses.items()
            for method in family.methods(name)
            if method not in found and name not in HOOKS
            if all(call_of(node) and enclosing(node, FUNCTIONS) in found for node in nodes)
        }:
            found |= more
        return found

    def in_constructor(self, node: ast.AST) -> bool:
        return enclosing(node, FUNCTIONS) in self._building

    @cached_property
    def changing(self) -> set[str]:
        """The attributes that are bound or altered once the model is built."""
        return {
            name
            for name, nodes in self._family.accesses.items()
            for node in nodes
            if not self.in_constructor(node)
            if not is_read(node) or is_part_altered(self._project, node) or self._is_asked(node)
        }

    def _is_asked(self, access: ast.Attribute) -> bool:
        """`self.inner.value_function()`: RLlib's networks remember their last call."""
        if not isinstance(parent(access), ast.Attribute):
            return False
        calls = (node for node in self._project.flow.origins(access) if isinstance(node, ast.Call))
        return any(self._project.names.matches(call.func, *NETWORKS) for call in calls)

    @cached_property
    def has_hidden_state(self) -> bool:
        """Whether a pass may leave something where no attribute of `self` shows it."""
        own = set[ast.AST](self._family.ancestry)
        return any(
            self._hides_state(node, definition in own)
            for definition in self._reached_definitions()
            for node in all_nodes(definition)
        )

    def _reached_definitions(self) -> Iterator[ast.AST]:
        """The family's classes, and the classes and functions that they name, at any depth."""
        found = list[ast.AST](self._family.ancestry)
        seen = set(found)
        for definition in found:
            yield definition
            for node in all_nodes(definition):
                if isinstance(node, ast.Name | ast.Attribute) and is_read(node):
                    for target in self._project.names.resolve(node):
                        if isinstance(target, ast.ClassDef | ast.FunctionDef):
                            found += [] if target in seen else [target]
                            seen.add(target)

    def _hides_state(self, node: ast.AST, is_own: bool) -> bool:
        if isinstance(node, ast.Global | ast.Nonlocal):
            return True
        if not isinstance(node, ast.Name | ast.Attribute):
            return False
        function = enclosing(node, FUNCTIONS)
        if (
            function is None
            or function in self._building
            or getattr(function, "name", "") == "__init__"
        ):
            return False
        if last_name(node) in ("setattr", "__setattr__", "vars", "__dict__"):
            return True
        if isinstance(node, ast.Attribute):
            if is_own and is_name(node.value, "self"):
                return False
            return not is_read(node) or (
                is_name(node.value, "self") and is_part_altered(self._project, node)
            )
        if not is_read(node) or not is_altered(self._project, node):
            return False
        targets = self._project.names.targets(node)
        is_shared = any(not isinstance(scope_of(target), FUNCTIONS) for target in targets)
        return is_shared and not self._project.names.qualified(node)

    def is_pure(self, code: ast.AST, stashes: set[str], seen: frozenset[ast.AST]) -> bool:
        """Whether it depends on nothing that a forward pass leaves behind, but for `stashes`."""
        for node in all_nodes(code):
            if not is_name(node, "self") and not is_name(node, "super"):
                continue
            access = parent(node)
            if not isinstance(access, ast.Attribute):
                return False
            if access.attr in stashes:
                continue
            if access.attr in self.changing or not self._is_opaque(access):
                return False
            for method in self._family.methods(access.attr):
                if method not in seen and not self.is_pure(method, set(), seen | {method}):
                    return False
        return True

    def _is_opaque(self, value: ast.AST) -> bool:
        """Whether it is only called, tested or computed with. A child may keep its own stash."""
        outer = parent(value)
        if isinstance(outer, ast.Subscript) and outer.value is value:
            return self._is_opaque(outer)
        if isinstance(outer, ast.For) and isinstance(outer.target, ast.Name):
            return all(map(call_of, reads(outer.target)))
        if isinstance(outer, ast.Attribute | ast.For | ast.comprehension):
            return False
        return isinstance(outer, ast.Call) or not self._project.flow.sinks(value)

    def alters_anything(self, code: ast.AST, seen: frozenset[ast.AST] = frozenset()) -> bool:
        """Whether it, or a function that it calls, changes some value in place."""
        for node in all_nodes(code):
            if isinstance(node, ast.expr) and not is_name(node, "self"):
                if is_altered(self._project, node):
                    return True
            for callee in self._project.flow.callees(node) if isinstance(node, ast.Call) else ():
                if callee not in seen and self.alters_anything(callee, seen | {callee}):
                    return True
        return False
