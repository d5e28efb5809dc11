"""Follows values through the project, backwards to their origins and forwards to their uses.

Both directions go through variables, imports, attributes of the project's classes, parameters,
return values and literal containers. They give every possibility, whatever the caller or branch.
"""

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from typing import Any

from .classes import Classes
from .closures import Closures
from .names import Names
from .syntax import (
    FUNCTIONS,
    MUTATORS,
    Function,
    argument,
    call_of,
    default_of,
    dict_items,
    enclosing,
    has_decorator,
    is_name,
    is_read,
    module_of,
    parent,
    positional_parameters,
    returns,
    self_parameter,
)

Step = Callable[[ast.AST], Iterable[ast.AST] | None]


class Unknown:
    """The type of `UNKNOWN`, a value that only running the code would tell."""


UNKNOWN = Unknown()


class Flow:
    def __init__(self, names: Names, classes: Classes) -> None:
        self._names = names
        self._classes = classes
        self._back: dict[ast.AST, list[ast.AST]] = {}
        self._connected: dict[ast.AST, list[ast.AST]] = {}
        self._forth: dict[ast.AST, list[ast.AST]] = {}
        self._accesses: dict[ast.ClassDef, dict[str, list[ast.Attribute]]] = {}
        self._own_accesses: dict[ast.ClassDef, dict[str, list[ast.Attribute]]] = {}
        self._callers: dict[ast.AST, list[ast.Call]] = {}
        self._closures = Closures()

    def connect(self, target: ast.AST, sources: list[ast.AST]) -> None:
        """States where a value comes from, such as a data file. Call it before any question."""
        self._closures = Closures()
        self._back[target] = sources
        for source in sources:
            self._connected.setdefault(source, []).append(target)

    # Backwards.

    def origins(self, node: ast.AST, through: Step | None = None) -> list[ast.AST]:
        """Where the value can come from: literals, calls, classes, functions, library names.

        What cannot be followed (a parameter with no known caller, `args.x`) is its own origin.
        `through` may give the steps for a node, to see through calls such as `copy()`.
        """
        if through:
            return self._origins(node, through)
        return self._closures.get(self._origins, node)

    def _origins(self, node: ast.AST, through: Step | None = None) -> list[ast.AST]:
        found: list[ast.AST] = []
        seen, stack = {node}, [node]
        while stack:
            current = stack.pop()
            given = through(current) if through else None
            steps = self.sources(current) if given is None else list(given)
            if not steps:
                found.append(current)
            for step in reversed(steps):
                if step not in seen:
                    seen.add(step)
                    stack.append(step)
        return found or [node]

    def sources(self, node: ast.AST) -> list[ast.AST]:
        """One step backwards; empty at an origin."""
        return self._closures.step(self._back, self._sources, node)

    def _sources(self, node: ast.AST) -> list[ast.AST]:
        if isinstance(getattr(node, "ctx", None), ast.Store):
            return self._stored(node)
        if isinstance(node, ast.Name | ast.Attribute | ast.alias) and self._names.qualified(node):
            return []
        match node:
            case ast.Name() | ast.alias():
                return self._names.targets(node)
            case ast.Attribute():
                return self._gathered(node.value, lambda owner: self._attribute(owner, node.attr))
            case ast.arg():
                return self._arguments(node)
            case ast.IfExp():
                return [node.body, node.orelse]
            case ast.BoolOp():
                return list(node.values)
            case ast.NamedExpr():
                return [node.value]
            case ast.Subscript():
                return self._items(node.value, node.slice)
            case ast.Call(func=ast.Attribute(attr="get") as method, args=[key, *default]):
                items = self._items(method.value, key)
                return [*items, *default] if items else self._returned(node)
            case ast.Call():
                return self._returned(node)
        return []

    def _gathered(self, node: ast.AST, parts: Step) -> list[ast.AST]:
        """The parts of all of the node's origins, or nothing if one origin does not tell."""
        found: list[ast.AST] = []
        for origin in self.origins(node):
            if isinstance(origin, ast.Constant) and origin.value is None:
                continue
            own = parts(origin)
            if own is None:
                return []
            found += own
        return found

    def _stored(self, target: Any) -> list[ast.AST]:
        outer = parent(target)
        if isinstance(outer, ast.Assign | ast.AnnAssign | ast.NamedExpr):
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
        if isinstance(key_node, ast.Slice):
            return []

        def items(origin: ast.AST) -> list[ast.AST] | None:
            pairs: Any = dict_items(origin)
            if isinstance(origin, ast.List | ast.Tuple):
                pairs = [
                    (None if isinstance(e, ast.Starred) else i, e)
                    for i, e in enumerate(origin.elts)
                ]
            if pairs is None or any(name is None for name, _ in pairs):
                return None
            for use in self.uses(origin):
                outer = parent(use)
                if isinstance(outer, ast.Subscript) and outer.value is use and not is_read(outer):
                    pairs.append((outer.slice, outer))
                elif isinstance(outer, ast.Attribute) and outer.attr in _MUTATORS:
                    return None
            key = self.constant(key_node)
            return [value for name, value in pairs if self._may_equal(name, key)]

        return self._gathered(container, items)

    def _may_equal(self, name: Any, key: Any) -> bool:
        name = self.constant(name) if isinstance(name, ast.AST) else name
        return UNKNOWN in (name, key) or name == key or (type(key) is int and key < 0)

    def class_of(self, origin: ast.AST) -> ast.ClassDef | None:
        """The project's class of which an origin (`self`, or a constructor call) is an instance."""
        if isinstance(origin, ast.arg) and self_parameter(parent(parent(origin))) is origin:
            return enclosing(origin, ast.ClassDef)
        found = self.origins(origin.func) if isinstance(origin, ast.Call) else []
        return found[0] if len(found) == 1 and isinstance(found[0], ast.ClassDef) else None

    def _attribute(self, owner: ast.AST, name: str) -> list[ast.AST] | None:
        if isinstance(owner, ast.Module):
            return self._names.member(module_of(owner), name) or None
        if isinstance(owner, ast.ClassDef):
            return self._classes.member(owner, name) or None
        if isinstance(owner, ast.Call) and is_name(owner.func, "super"):
            cls = enclosing(owner, ast.ClassDef)
            return (cls and self._classes.member(cls, name, after=cls)) or None
        cls = self.class_of(owner)
        if cls is None:
            return None
        kinds = self._classes.descendants(cls) if isinstance(owner, ast.arg) else [cls]
        found: list[ast.AST] = []
        for member in dict.fromkeys(m for kind in kinds for m in self._classes.member(kind, name)):
            if isinstance(member, ast.FunctionDef) and has_decorator(member, "property"):
                found += (statement.value for statement in returns(member) if statement.value)
            else:
                found.append(member)
        for relative in dict.fromkeys(r for kind in kinds for r in self._classes.own_mro(kind)):
            found += (n for n in self.self_accesses(relative).get(name, ()) if not is_read(n))
        return found or None

    def _arguments(self, parameter: ast.arg) -> list[ast.AST]:
        function: Function = parent(parent(parameter))
        if parameter in (self_parameter(function), function.args.vararg, function.args.kwarg):
            return []
        found: list[ast.AST] = []
        for call in self.callers(function):
            given = self.argument_for(call, parameter)
            unpacked = [arg for arg in call.args if isinstance(arg, ast.Starred)]
            unpacked += [keyword for keyword in call.keywords if keyword.arg is None]
            found += [given] if given else [*unpacked, *filter(None, [default_of(parameter)])]
        return found

    def _returned(self, call: ast.Call) -> list[ast.AST]:
        def values(callee: ast.AST) -> list[ast.AST] | None:
            if isinstance(callee, ast.Lambda):
                return [callee.body]
            if isinstance(callee, ast.FunctionDef):
                return [statement.value for statement in returns(callee) if statement.value]
            return None

        return self._gathered(call.func, values)

    def constant(self, node: ast.AST | None) -> Any:
        """The one literal value that the node can have, or `UNKNOWN`."""
        values = self.constants(node)
        return values[0] if all(value == values[0] for value in values) else UNKNOWN

    def constants(self, node: ast.AST | None) -> list[Any]:
        """The value of each origin; lists and dicts count only if nothing else can reach them."""
        if node is None:
            return [UNKNOWN]
        if isinstance(node, ast.Constant) and node not in self._back:
            return [node.value]
        return [self._literal(origin) for origin in self.origins(node)]

    def _literal(self, origin: Any) -> Any:
        if isinstance(origin, ast.Constant):
            return origin.value
        if isinstance(origin, ast.List | ast.Dict | ast.Set):
            for use in self.uses(origin):
                outer = parent(use)
                if getattr(outer, "attr", None) in _MUTATORS or (
                    isinstance(outer, ast.Subscript) and not is_read(outer)
                ):
                    return UNKNOWN
        try:
            return ast.literal_eval(origin)
        except (ValueError, TypeError, SyntaxError):
            return UNKNOWN

    # Calls.

    def callees(self, call: ast.Call) -> list[Function]:
        """The project's functions that a call can run; `__init__` for a class."""
        found: list[Function] = []
        for origin in self.origins(call.func):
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
            supers = module_of(cls).names.get("super", [])
            first = bisect_left(supers, cls.lineno, key=lambda name: name.lineno)
            last = bisect_right(supers, cls.end_lineno or 0, key=lambda name: name.lineno)
            supers = supers[first:last]
            receivers += (parent(n) for n in supers if enclosing(n, ast.ClassDef) is cls)
            for outer in map(parent, receivers):
                if isinstance(outer, ast.Attribute):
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
                    if isinstance(outer, ast.Attribute):
                        found.setdefault(outer.attr, []).append(outer)
        return self._accesses[cls]

    # Forwards.

    def uses(self, node: ast.AST, through: Step | None = None) -> list[ast.AST]:
        """The node and every expression, target, parameter or import that can hold its value.

        `through` may give further steps from a node, such as to the call in `node.copy()`.
        """
        return self._uses(node, through) if through else self._closures.get(self._uses, node)

    def _uses(self, node: ast.AST, through: Step | None = None) -> list[ast.AST]:
        found, seen = [node], {node}
        for current in found:
            for step in [*self.sinks(current), *((through and through(current)) or ())]:
                if step not in seen:
                    seen.add(step)
                    found.append(step)
        return found

    def sinks(self, node: ast.AST) -> list[ast.AST]:
        """One step forwards."""
        return self._closures.step(self._forth, self._all_sinks, node)

    def _all_sinks(self, node: ast.AST) -> list[ast.AST]:
        return [*self._sinks(node), *self._connected.get(node, ())]

    def _sinks(self, node: ast.AST) -> list[ast.AST]:
        stored = isinstance(getattr(node, "ctx", None), ast.Store)
        if isinstance(node, ast.arg | ast.alias | ast.ClassDef | ast.FunctionDef) or (
            stored and isinstance(node, ast.Name)
        ):
            owner = parent(parent(node)) if isinstance(node, ast.Name) else parent(node)
            name = getattr(node, "id", None) or getattr(node, "name", "")
            members = self._member_reads(owner, name) if isinstance(owner, ast.ClassDef) else []
            return [*self._names.references(node), *members]
        if stored and isinstance(node, ast.Attribute):
            owners = filter(None, map(self.class_of, self.origins(node.value)))
            return [read for owner in owners for read in self._member_reads(owner, node.attr)]
        if stored and isinstance(node, ast.Subscript):
            containers = (o for o in self.origins(node.value) if dict_items(o) is not None)
            return [read for o in containers for read in self._element_reads(o, node)]
        outer = parent(node)
        match outer:
            case ast.Assign() if outer.value is node:
                return list(outer.targets)
            case ast.AnnAssign() if outer.value is node:
                return [outer.target]
            case ast.NamedExpr() if outer.value is node:
                return [outer.target, outer]
            case ast.BoolOp():
                return [outer]
            case ast.IfExp() if outer.test is not node:
                return [outer]
            case ast.Return() | ast.Lambda():
                function = outer if isinstance(outer, ast.Lambda) else enclosing(outer, FUNCTIONS)
                if function is None:
                    return []
                if has_decorator(function, "property"):
                    return self.sinks(function)
                return list(self.callers(function))
            case ast.Dict() | ast.List() | ast.Tuple() | ast.Set() if not stored:
                return self._element_reads(outer, node)
            case ast.keyword() if isinstance(parent(outer), ast.Call):
                if dict_items(parent(outer)) is not None:
                    return self._element_reads(parent(outer), node)
                return self._parameters(parent(outer), node)
            case ast.Call() if outer.func is not node:
                return self._parameters(outer, node)
            case ast.arguments():
                return [p for p in (*outer.args, *outer.kwonlyargs) if default_of(p) is node]
        return []

    def _member_reads(self, cls: ast.ClassDef, name: str) -> list[ast.AST]:
        return [node for node in self.accesses(cls).get(name, ()) if is_read(node)]

    def _parameters(self, call: ast.Call, given: ast.AST) -> list[ast.AST]:
        return [
            parameter
            for function in self.callees(call)
            for parameter in (*positional_parameters(function), *function.args.kwonlyargs)
            if self.argument_for(call, parameter) is given
        ]

    def _element_reads(self, container: ast.AST, element: ast.AST) -> list[ast.AST]:
        readers: list[ast.AST] = []
        for use in self.uses(container):
            outer = parent(use)
            if isinstance(use, ast.Tuple | ast.List) and not is_read(use):
                readers += use.elts
            if isinstance(outer, ast.Attribute) and call_of(outer):
                use, outer = parent(outer), parent(parent(outer))
                readers.append(use)
            elif isinstance(outer, ast.Subscript) and is_read(outer):
                readers.append(outer)
            if isinstance(outer, ast.For | ast.comprehension) and outer.iter is use:
                readers += getattr(outer.target, "elts", [outer.target])
        return [reader for reader in readers if element in self.sources(reader)]


_MUTATORS = MUTATORS | {"add"}  # Sets count here too.
