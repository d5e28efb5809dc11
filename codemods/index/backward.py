"""Follows a value back to its origins. `flow` adds calls and the way forwards."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from .classes import Classes
from .closures import Answers, Cycles, Steps
from .names import Names
from .syntax import (
    MUTATORS,
    Function,
    default_of,
    dict_items,
    enclosing,
    has_decorator,
    is_name,
    is_read,
    module_of,
    parent,
    returns,
    self_parameter,
)

Step = Callable[[ast.AST], Iterable[ast.AST] | None]

_MUTATORS = MUTATORS | {"add"}  # Sets count here too.
_NEVER_LITERAL = {ast.Name, ast.Attribute, ast.Subscript, ast.arg, ast.alias}
_TARGETS = {ast.Name, ast.Attribute, ast.Subscript, ast.Tuple, ast.List, ast.Starred}


class Unknown:
    """The type of `UNKNOWN`, a value that only running the code would tell."""


UNKNOWN = Unknown()


class Backward(ABC):
    def __init__(self, names: Names, classes: Classes) -> None:
        self._names = names
        self._classes = classes
        self._cycles = Cycles()
        self._back = Steps(self._sources, self._cycles)
        self._origins_of = Answers(self._origins, self._cycles)
        self._contents_of = Answers(self._contents, self._cycles)
        self._constant_of = Answers(self._constant, self._cycles)
        self._literal_of = Answers(self._literal, self._cycles)
        self._attribute_of = Answers(self._attribute, self._cycles)

    @abstractmethod
    def uses(self, node: ast.AST) -> list[ast.AST]: ...

    @abstractmethod
    def callers(self, function: Function) -> list[ast.Call]: ...

    @abstractmethod
    def argument_for(self, call: ast.Call, parameter: ast.arg) -> ast.expr | None: ...

    @abstractmethod
    def self_accesses(self, cls: ast.ClassDef) -> dict[str, list[ast.Attribute]]: ...

    def origins(self, node: ast.AST, through: Step | None = None) -> list[ast.AST]:
        """Where the value can come from: literals, calls, classes, functions, library names.

        What cannot be followed (a parameter with no known caller, `args.x`) is its own origin.
        `through` may give the steps for a node, to see through calls such as `copy()`.
        """
        return self.origins_of_all([node], through) if through else self._origins_of[node].copy()

    def _origins(self, node: ast.AST) -> list[ast.AST]:
        steps = self._back[node]
        if len(steps) == 1 and type(node) is ast.Name and type(node.ctx) is ast.Load:
            return self._origins_of[steps[0]]  # All reads of a variable share the answer.
        return self.origins_of_all([node]) if steps else [node]

    def origins_of_all(
        self, nodes: Sequence[ast.AST], through: Step | None = None
    ) -> list[ast.AST]:
        return [*self._ends_behind(nodes, through)] or [*nodes]

    def _ends_behind(self, nodes: Sequence[ast.AST], through: Step | None) -> Iterator[ast.AST]:
        seen, stack, back = {*nodes}, [*nodes[::-1]], self._back
        while stack:
            current = stack.pop()
            given = through(current) if through else None
            steps = back[current] if given is None else [*given]
            if not steps:
                yield current
                continue
            for step in steps if len(steps) == 1 else steps[::-1]:
                if step not in seen:
                    seen.add(step)
                    stack.append(step)

    def sources(self, node: ast.AST) -> list[ast.AST]:
        """One step backwards; empty at an origin."""
        return self._back[node]

    def _sources(self, node: Any) -> list[ast.AST]:
        kind = type(node)
        if kind in _TARGETS and type(node.ctx) is ast.Store:
            return self._stored(node)
        if kind is ast.Name or kind is ast.alias:
            return [] if self._names.qualified(node) else self._names.targets(node)
        if kind is ast.Attribute:
            if self._names.qualified(node):
                return []
            return self._gathered(node.value, lambda owner: self.attribute(owner, node.attr))
        if kind is ast.Call:
            gets = type(node.func) is ast.Attribute and node.func.attr == "get" and node.args
            items = gets and self._items(node.func.value, node.args[0])
            return [*items, *node.args[1:]] if items else self._gathered(node.func, _returned)
        if kind is ast.arg:
            return self._arguments(node)
        if kind is ast.Subscript:
            return self._items(node.value, node.slice)
        if kind is ast.IfExp:
            return [node.body, node.orelse]
        if kind is ast.BoolOp:
            return list(node.values)
        return [node.value] if kind is ast.NamedExpr else []

    def _gathered(self, node: ast.AST, parts: Step) -> list[ast.AST]:
        """The parts of all of the node's origins, or nothing if one origin does not tell."""
        found: list[ast.AST] = []
        for origin in self._origins_of[node]:
            if type(origin) is ast.Constant and origin.value is None:
                continue
            own = parts(origin)
            if own is None:
                return []
            found += own
        return found

    def _stored(self, target: Any) -> list[ast.AST]:
        outer = target.parent
        if type(outer) in (ast.Assign, ast.AnnAssign, ast.NamedExpr):
            return [outer.value] if outer.value else []
        if isinstance(outer, ast.For | ast.comprehension):
            return self._iterated(outer.iter, None)
        if not isinstance(outer, ast.Tuple | ast.List):
            return []
        index, size, owner = outer.elts.index(target), len(outer.elts), parent(outer)
        if isinstance(owner, ast.For | ast.comprehension) and size == 2:
            if pairs := self._iterated(owner.iter, index):
                return pairs

        def element(origin: ast.AST) -> list[ast.AST] | None:
            fits = origin is not outer and isinstance(origin, ast.Tuple | ast.List)
            elements = getattr(origin, "elts", [])
            return [elements[index]] if fits and len(elements) == size else None

        return self._gathered(outer, element)

    def _iterated(self, iterable: ast.expr, half: int | None) -> list[ast.AST]:
        """What a loop yields; `half` picks the keys (0) or values (1) of `items()`."""
        view = "keys"
        if isinstance(iterable, ast.Call) and isinstance(iterable.func, ast.Attribute):
            if iterable.func.attr in ("keys", "values", "items"):
                view, iterable = iterable.func.attr, iterable.func.value
        if (view == "items") != (half is not None):
            return []

        def elements(origin: ast.AST) -> list[ast.AST] | None:
            if isinstance(origin, ast.Dict) and None not in origin.keys:
                wanted = origin.values if view == "values" or half else origin.keys
                return [node for node in wanted if node]
            return list(origin.elts) if isinstance(origin, ast.List | ast.Tuple | ast.Set) else None

        return self._gathered(iterable, elements)

    def _items(self, container: ast.expr, key_node: ast.expr) -> list[ast.AST]:
        if type(key_node) is ast.Slice:
            return []

        def items(origin: ast.AST) -> list[ast.AST] | None:
            pairs = self._contents_of[origin]
            if pairs is None:
                return None
            key = self.constant(key_node)
            if key is UNKNOWN or (type(key) is int and key < 0):
                return [value for _, value in pairs]
            return [value for name, value in pairs if name is UNKNOWN or name == key]

        return self._gathered(container, items)

    def _contents(self, origin: Any) -> list[tuple[Any, ast.AST]] | None:
        """Each key or index of a literal with its value, also those that are stored later."""
        pairs: Any = dict_items(origin)
        if type(origin) in (ast.List, ast.Tuple):
            pairs = [(None if type(e) is ast.Starred else i, e) for i, e in enumerate(origin.elts)]
        if pairs is None or any(name is None for name, _ in pairs):
            return None
        for use in self.uses(origin):
            outer = parent(use)
            if type(outer) is ast.Subscript and outer.value is use and not is_read(outer):
                pairs.append((outer.slice, outer))
            elif type(outer) is ast.Attribute and outer.attr in _MUTATORS:
                return None
        return [(self.constant(k) if isinstance(k, ast.AST) else k, value) for k, value in pairs]

    def class_of(self, origin: ast.AST) -> ast.ClassDef | None:
        """The project's class of which an origin (`self`, or a constructor call) is an instance."""
        if type(origin) is ast.arg:
            method = parent(parent(origin))
            return parent(method) if self_parameter(method) is origin else None
        found = self._origins_of[origin.func] if type(origin) is ast.Call else ()
        return found[0] if len(found) == 1 and type(found[0]) is ast.ClassDef else None

    def attribute(self, owner: Any, name: str) -> list[ast.AST] | None:
        """What an origin can hold under that name; None if the code does not show it."""
        kind = type(owner)
        if kind is ast.Module:
            return self._names.member(module_of(owner), name) or None
        if kind is ast.ClassDef:
            return self._classes.member(owner, name) or None
        if kind is ast.Call and is_name(owner.func, "super"):
            cls = enclosing(owner, ast.ClassDef)
            return (cls and self._classes.member(cls, name, after=cls)) or None
        cls = self.class_of(owner)
        return (cls and self._attribute_of[cls, kind is ast.arg, name]) or None

    def _attribute(self, question: tuple[ast.ClassDef, bool, str]) -> list[ast.AST]:
        cls, may_be_subclass, name = question
        kinds = self._classes.descendants(cls) if may_be_subclass else [cls]
        found: list[ast.AST] = []
        for member in dict.fromkeys(m for kind in kinds for m in self._classes.member(kind, name)):
            if isinstance(member, ast.FunctionDef) and has_decorator(member, "property"):
                found += _returned(member) or ()
            else:
                found.append(member)
        for relative in (
            self._classes.relatives(cls) if may_be_subclass else self._classes.own_mro(cls)
        ):
            found += [n for n in self.self_accesses(relative).get(name, ()) if not is_read(n)]
        return found

    def _arguments(self, parameter: ast.arg) -> list[ast.AST]:
        function: Function = parent(parent(parameter))
        if parameter in (self_parameter(function), function.args.vararg, function.args.kwarg):
            return []
        found: list[ast.AST] = []
        for call in self.callers(function):
            if given := self.argument_for(call, parameter):
                found.append(given)
                continue
            found += (arg for arg in call.args if isinstance(arg, ast.Starred))
            found += (keyword for keyword in call.keywords if keyword.arg is None)
            found += filter(None, [default_of(parameter)])
        return found

    def constant(self, node: ast.AST | None) -> Any:
        """The one literal value that the node can have, or `UNKNOWN`."""
        if type(node) is ast.Constant:
            return node.value
        return UNKNOWN if node is None else self._constant_of[node]

    def _constant(self, node: ast.AST) -> Any:
        """Stops at the first origin that differs, as the others may lie in files not yet parsed."""
        values = map(self._literal_of.__getitem__, self._ends_behind([node], None))
        first = next(values, UNKNOWN)
        return first if first is not UNKNOWN and all(v == first for v in values) else UNKNOWN

    def constants(self, node: ast.AST | None) -> list[Any]:
        """The value of each origin; lists and dicts count only if nothing else can reach them."""
        if node is None:
            return [UNKNOWN]
        return [self._literal_of[origin] for origin in self._origins_of[node]]

    def _literal(self, origin: Any) -> Any:
        if isinstance(origin, ast.Constant):
            return origin.value
        if type(origin) in _NEVER_LITERAL:
            return UNKNOWN
        try:
            value = ast.literal_eval(origin)
        except (ValueError, TypeError, SyntaxError):
            return UNKNOWN
        for use in self.uses(origin) if isinstance(origin, ast.List | ast.Dict | ast.Set) else ():
            outer = parent(use)
            if getattr(outer, "attr", None) in _MUTATORS or (
                isinstance(outer, ast.Subscript) and not is_read(outer)
            ):
                return UNKNOWN
        return value


def _returned(callee: ast.AST) -> list[ast.AST] | None:
    if type(callee) is ast.Lambda:
        return [callee.body]
    if type(callee) is ast.FunctionDef:
        return [statement.value for statement in returns(callee) if statement.value]
    return None
