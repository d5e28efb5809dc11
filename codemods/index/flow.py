"""Follows values through the project, backwards to their origins and forwards to their uses.

Both directions go through variables, imports, attributes of the project's classes, parameters,
return values and literal containers. They give every possibility, whatever the caller or branch.
"""

import ast
from typing import Any

from .backward import UNKNOWN, Backward, Step, Unknown
from .classes import Classes
from .closures import Answers, Steps
from .names import Names
from .syntax import (
    FUNCTIONS,
    Function,
    argument,
    call_of,
    default_of,
    enclosing,
    has_decorator,
    is_dict,
    is_read,
    module_of,
    on_lines_of,
    parent,
    positional_parameters,
    self_parameter,
)
from .walk import bound_name

__all__ = ["UNKNOWN", "Flow", "Unknown"]

_BINDERS = {ast.arg, ast.alias, ast.ClassDef, ast.FunctionDef}
_CONTAINERS = {ast.Dict, ast.List, ast.Tuple, ast.Set}


class Flow(Backward):
    def __init__(self, names: Names, classes: Classes) -> None:
        super().__init__(names, classes)
        self._connected: dict[ast.AST, list[ast.AST]] = {}
        self._forth = Steps(self._all_sinks, self._cycles)
        self._uses_of = Answers(self._uses, self._cycles)
        self._readers_of = Answers(self._readers, self._cycles)
        self._accesses: dict[ast.ClassDef, dict[str, list[ast.Attribute]]] = {}
        self._own_accesses: dict[ast.ClassDef, dict[str, list[ast.Attribute]]] = {}
        self._callers: dict[ast.AST, list[ast.Call]] = {}

    def connect(self, target: ast.AST, sources: list[ast.AST]) -> None:
        """States where a value comes from, such as a data file. Call it before any question."""
        for answers in vars(self).values():
            if isinstance(answers, Answers):
                answers.clear()
        self._back[target] = sources
        for source in sources:
            self._connected.setdefault(source, []).append(target)

    # Calls.

    def callees(self, call: ast.Call) -> list[Function]:
        """The project's functions that a call can run; `__init__` for a class."""
        found: list[Function] = []
        for origin in self._origins_of[call.func]:
            if isinstance(origin, ast.ClassDef):
                origin = self._classes.method(origin, "__init__")
            if isinstance(origin, FUNCTIONS):
                found.append(origin)
        return found

    def callers(self, function: Function) -> list[ast.Call]:
        if function not in self._callers:
            self._callers[function] = []
            owner = parent(function)
            if isinstance(owner, ast.ClassDef) and not isinstance(function, ast.Lambda):
                held = list[ast.AST](self.accesses(owner).get(function.name, ()))
                if function.name == "__init__":
                    held += (u for cls in self._classes.descendants(owner) for u in self.uses(cls))
            else:
                held = self.uses(function)
            calls = dict.fromkeys(call for node in held if (call := call_of(node)))
            self._callers[function] = [call for call in calls if function in self.callees(call)]
        return self._callers[function]

    def argument_for(self, call: ast.Call, parameter: ast.arg) -> ast.expr | None:
        function: Function = parent(parent(parameter))
        positional = positional_parameters(function)
        if self_parameter(function) and not self._passes_self(call, function):
            positional = positional[1:]
        position = positional.index(parameter) if parameter in positional else None
        return argument(call, position, parameter.arg)

    def _passes_self(self, call: ast.Call, method: Function) -> bool:
        if has_decorator(method, "classmethod") or not isinstance(call.func, ast.Attribute):
            return False
        return any(isinstance(n, ast.ClassDef) for n in self._names.resolve(call.func.value))

    def self_accesses(self, cls: ast.ClassDef) -> dict[str, list[ast.Attribute]]:
        """Every `self.name` and `super().name` in the class's own methods, by name."""
        if cls not in self._own_accesses:
            found = self._own_accesses[cls] = {}
            receivers: list[ast.AST] = []
            for method in cls.body:
                if parameter := self_parameter(method):
                    receivers += self._names.references(parameter)
            supers = on_lines_of(cls, module_of(cls).names.get("super", []))
            receivers += (parent(n) for n in supers if enclosing(n, ast.ClassDef) is cls)
            for outer in map(parent, receivers):
                if type(outer) is ast.Attribute:
                    found.setdefault(outer.attr, []).append(outer)
        return self._own_accesses[cls]

    def accesses(self, cls: ast.ClassDef) -> dict[str, list[ast.Attribute]]:
        """Every attribute access on the class, its subclasses and their instances, by name."""
        if cls not in self._accesses:
            found = self._accesses[cls] = {}
            for relative in self._classes.relatives(cls):
                for name, nodes in self.self_accesses(relative).items():
                    found.setdefault(name, []).extend(nodes)
            for kind in self._classes.descendants(cls):
                held = self.uses(kind)
                held += [use for node in held if (call := call_of(node)) for use in self.uses(call)]
                for outer in map(parent, held):
                    if type(outer) is ast.Attribute:
                        found.setdefault(outer.attr, []).append(outer)
        return self._accesses[cls]

    # Forwards.

    def uses(self, node: ast.AST, through: Step | None = None) -> list[ast.AST]:
        """The node and every expression, target, parameter or import that can hold its value.

        `through` may give further steps from a node, such as to the call in `node.copy()`.
        """
        return self._uses(node, through) if through else self._uses_of[node].copy()

    def _uses(self, node: ast.AST, through: Step | None = None) -> list[ast.AST]:
        found, seen, forth = [node], {node}, self._forth
        for current in found:
            more = through and through(current)
            for step in (*forth[current], *more) if more else forth[current]:
                if step not in seen:
                    seen.add(step)
                    found.append(step)
        return found

    def sinks(self, node: ast.AST) -> list[ast.AST]:
        """One step forwards."""
        return self._forth[node]

    def _all_sinks(self, node: ast.AST) -> list[ast.AST]:
        if type(node) in _BINDERS or type(getattr(node, "ctx", None)) is ast.Store:
            found = self._reads_of(node)
        else:
            found = self._takers(node)
        return found + self._connected[node] if node in self._connected else found

    def _reads_of(self, target: Any) -> list[ast.AST]:
        kind = type(target)
        if kind is ast.Name or kind in _BINDERS:
            owner = target.parent.parent if kind is ast.Name else target.parent
            found = self._names.references(target)
            if type(owner) is ast.ClassDef:
                return found + self._member_reads(owner, bound_name(target))
            return found
        if kind is ast.Attribute:
            owners = filter(None, map(self.class_of, self._origins_of[target.value]))
            return [read for owner in owners for read in self._member_reads(owner, target.attr)]
        if kind is ast.Subscript:
            containers = filter(is_dict, self._origins_of[target.value])
            return [read for o in containers for read in self._readers_of[o].get(target, ())]
        return []

    def _takers(self, node: Any) -> list[ast.AST]:
        outer = node.parent
        kind = type(outer)
        if kind is ast.Call:
            return self._parameters(outer, node) if node in outer.args else []
        if kind is ast.Assign:
            return outer.targets
        if kind is ast.keyword and type(call := outer.parent) is ast.Call:
            if is_dict(call):
                return self._readers_of[call].get(node, [])
            return self._parameters(call, node)
        if kind in _CONTAINERS:
            return self._readers_of[outer].get(node, [])
        if kind is ast.Return or kind is ast.Lambda:
            function = outer if kind is ast.Lambda else enclosing(outer, FUNCTIONS)
            if function is None:
                return []
            if has_decorator(function, "property"):
                return self._forth[function]
            return list(self.callers(function))
        if kind is ast.BoolOp or (kind is ast.IfExp and outer.test is not node):
            return [outer]
        if kind is ast.AnnAssign and outer.value is node:
            return [outer.target]
        if kind is ast.NamedExpr:
            return [outer.target, outer]
        if kind is ast.arguments:
            return [p for p in (*outer.args, *outer.kwonlyargs) if default_of(p) is node]
        return []

    def _member_reads(self, cls: ast.ClassDef, name: str) -> list[ast.AST]:
        return [node for node in self.accesses(cls).get(name, ()) if is_read(node)]

    def _parameters(self, call: ast.Call, given: Any) -> list[ast.AST]:
        found: list[ast.AST] = []
        outer = parent(given)
        for function in self.callees(call):
            # A keyword can fill only its namesake, and a position one of two parameters.
            named = positional_parameters(function)
            if type(outer) is ast.keyword:
                near = [p for p in (*named, *function.args.kwonlyargs) if p.arg == outer.arg]
            else:
                near = named[(position := call.args.index(given)) : position + 2]
            found += [p for p in near if self.argument_for(call, p) is given]
        return found

    def _readers(self, container: ast.AST) -> dict[ast.AST, list[ast.AST]]:
        """For each element of a literal, what takes it out again."""
        readers: list[ast.AST] = []
        for use in list[Any](self._uses_of[container]):
            outer: Any = use.parent
            if type(use) in (ast.Tuple, ast.List) and not is_read(use):
                readers += use.elts
            if type(outer) is ast.Attribute and call_of(outer):
                use, outer = parent(outer), parent(parent(outer))
                readers.append(use)
            elif type(outer) is ast.Subscript and is_read(outer):
                readers.append(outer)
            if (type(outer) is ast.For or type(outer) is ast.comprehension) and outer.iter is use:
                readers += getattr(outer.target, "elts", [outer.target])
        found: dict[ast.AST, list[ast.AST]] = {}
        for reader in readers:
            for element in dict.fromkeys(self._back[reader]):
                found.setdefault(element, []).append(reader)
        return found
