"""Class hierarchies across files. A base is one of the project's classes or a library name."""

import ast
from typing import Any

from .names import Names, fits
from .scopes import final_binders
from .syntax import argument, call_of, default_of, is_name, parent, positional_parameters

Base = ast.ClassDef | str
UNKNOWN_BASE = "?"


class Classes:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._mro: dict[ast.ClassDef, list[Base]] = {}
        self._inherits: dict[tuple[ast.ClassDef, tuple[str, ...]], bool] = {}
        self._children: dict[ast.AST, list[ast.ClassDef]] = {}

    def base(self, node: ast.expr) -> Base:
        """What an expression in a list of bases stands for."""
        if isinstance(node, ast.Subscript):
            node = node.value
        if name := self._names.qualified(node):
            return name
        found = self._names.resolve(node)
        if len(found) == 1 and isinstance(found[0], ast.arg):
            found = self._passed_for(found[0])
        if len(found) == 1 and isinstance(found[0], ast.ClassDef):
            return found[0]
        return "object" if is_name(node, "object") else UNKNOWN_BASE

    def _passed_for(self, parameter: ast.arg) -> list[ast.AST]:
        """What a class factory is given for a parameter; empty unless every use is a call."""
        function, found = parent(parent(parameter)), []
        if not isinstance(parent(function), ast.Module):
            return []
        uses = list(self._names.references(function))
        for use in uses:
            if isinstance(use, ast.alias):
                uses += self._names.references(use)
            elif (call := call_of(use)) and (given := _argument_for(call, parameter)):
                found += self._names.resolve(given)
            else:
                return []
        return list(dict.fromkeys(found))

    def _factory_children(self, given: ast.AST) -> list[ast.ClassDef]:
        """The classes that a factory derives from this argument."""
        outer = parent(given)
        call = parent(outer) if isinstance(outer, ast.keyword) else outer
        if not isinstance(call, ast.Call) or call.func is given:
            return []
        functions = (f for f in self._names.resolve(call.func) if isinstance(f, ast.FunctionDef))
        return [
            child
            for function in functions
            for parameter in positional_parameters(function)
            if _argument_for(call, parameter) is given
            for child in self.children(parameter)
            if len(self._passed_for(parameter)) == 1
        ]

    def bases(self, cls: ast.ClassDef) -> list[Base]:
        return [self.base(node) for node in cls.bases]

    def mro(self, cls: ast.ClassDef) -> list[Base]:
        """The class and its ancestors in lookup order. Library classes count as having no bases."""
        if cls not in self._mro:
            self._mro[cls] = [cls]  # Ends cycles.
            bases = [base for base in self.bases(cls) if base is not cls]
            lines = [self.mro(b) if isinstance(b, ast.ClassDef) else [b] for b in bases]
            # Keeping each class's last mention gives C3's order for the usual diamonds.
            flat = [base for line in lines for base in line if base is not cls]
            self._mro[cls] = [cls, *list(dict.fromkeys(reversed(flat)))[::-1]]
        return self._mro[cls]

    def own_mro(self, cls: ast.ClassDef) -> list[ast.ClassDef]:
        return [base for base in self.mro(cls) if not isinstance(base, str)]

    def inherits(self, cls: ast.ClassDef, *patterns: str) -> bool:
        """Whether a library ancestor fits a pattern such as `ray.rllib.*DefaultCallbacks`."""
        key = cls, patterns
        if key not in self._inherits:
            libraries = (base for base in self.mro(cls) if isinstance(base, str))
            self._inherits[key] = any(fits(base, patterns) for base in libraries)
        return self._inherits[key]

    def member(self, cls: ast.ClassDef, name: str, after: ast.AST | None = None) -> list[ast.AST]:
        """The bindings of a class attribute or method; with `after`, as `super()` finds them."""
        line: list[Any] = self.mro(cls)
        for owner in line[line.index(after) + 1 :] if after and after in line else line:
            if type(owner) is not str and name in owner.binders:
                return final_binders(owner, name)
        return []

    def method(
        self, cls: ast.ClassDef, name: str, after: ast.AST | None = None
    ) -> ast.FunctionDef | None:
        found = self.member(cls, name, after)
        return found[-1] if found and isinstance(found[-1], ast.FunctionDef) else None

    def children(self, binder: ast.AST) -> list[ast.ClassDef]:
        """Classes that list this class, or this import of a class, among their bases."""
        if binder not in self._children:
            found = self._children[binder] = []
            for node in self._names.references(binder):
                outer = parent(node)
                if isinstance(outer, ast.Subscript) and outer.value is node:
                    node, outer = outer, parent(outer)
                if isinstance(node, ast.alias):
                    found += self.children(node)
                elif isinstance(outer, ast.ClassDef) and node in outer.bases:
                    found.append(outer)
                elif isinstance(outer, ast.Assign) and outer.value is node:
                    for target in outer.targets:
                        found += self.children(target) if isinstance(target, ast.Name) else []
                elif not isinstance(binder, ast.arg):
                    found += self._factory_children(node)
        return self._children[binder]

    def descendants(self, *roots: ast.ClassDef) -> list[ast.ClassDef]:
        """The classes themselves and all below them."""
        found = list(dict.fromkeys(roots))
        seen = set(found)
        for cls in found:
            for child in self.children(cls):
                if child not in seen:
                    seen.add(child)
                    found.append(child)
        return found

    def relatives(self, cls: ast.ClassDef) -> list[ast.ClassDef]:
        """The classes whose methods can run on an instance of this class or of a subclass."""
        lines = (self.own_mro(below) for below in self.descendants(cls))
        return list(dict.fromkeys(member for line in lines for member in line))


def _argument_for(call: ast.Call, parameter: ast.arg) -> ast.expr | None:
    positional = positional_parameters(parent(parent(parameter)))
    position = positional.index(parameter) if parameter in positional else None
    return argument(call, position, parameter.arg) or default_of(parameter)
