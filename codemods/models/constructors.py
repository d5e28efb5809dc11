"""The constructors of a family: their parameters, and the calls between them."""

import ast
from dataclasses import dataclass
from typing import Literal

from ..index.caching import cached_property
from ..index.classes import UNKNOWN_BASE, Base
from ..index.scopes import binders_in, reads
from ..index.syntax import (
    all_nodes,
    argument,
    enclosing,
    is_name,
    is_read,
    own_nodes,
    parent,
    positional_parameters,
    text_of,
    within,
)
from .family import Family
from .vocabulary import GTRXL, Q_MODEL, TORCH_MODULE, OldBase, fits, old_base

FIVE = ("obs_space", "action_space", "num_outputs", "model_config", "name")
Target = OldBase | ast.FunctionDef | Literal["torch"]
_WITHOUT_CONSTRUCTOR = ("object", "abc.ABC", "typing.Generic", "typing.Protocol")


@dataclass(eq=False)
class BaseCall:
    """A call of a base's `__init__`."""

    call: ast.Call
    constructor: ast.FunctionDef
    target: Target

    @property
    def through_super(self) -> bool:
        func = self.call.func
        return isinstance(func, ast.Attribute) and isinstance(func.value, ast.Call)

    def given(self, role: str) -> ast.expr | None:
        """The argument for one of the five; None if it is hidden in `*args` or `**kwargs`."""
        index, name = FIVE.index(role), role
        if isinstance(self.target, ast.FunctionDef):
            parameter = parameter_for(self.target, role)
            name = parameter.arg if parameter else role
        elif self.target is GTRXL and role == "obs_space":
            name = "observation_space"
        return argument(self.call, index + (not self.through_super), name)

    def is_unchanged(self, role: str) -> bool:
        """Whether it passes on what its own constructor received."""
        given, own = self.given(role), parameter_for(self.constructor, role)
        if given is None:
            return own is None
        return own is not None and is_name(given, own.arg) and not is_rebound(own)

    @property
    def forwards_keywords(self) -> bool:
        rest = self.constructor.args.kwarg
        return rest is not None and any(
            k.arg is None and is_name(k.value, rest.arg) for k in self.call.keywords
        )


def parameter_for(constructor: ast.FunctionDef, role: str) -> ast.arg | None:
    return next(iter(positional_parameters(constructor)[1 + FIVE.index(role) :]), None)


def named_options(constructor: ast.FunctionDef) -> list[ast.arg]:
    return [*positional_parameters(constructor)[6:], *constructor.args.kwonlyargs]


def is_rebound(parameter: ast.arg) -> bool:
    return len(binders_in(parent(parent(parameter)), parameter.arg)) > 1


def _drops_layers(call: ast.Call, earlier: list[BaseCall]) -> bool:
    """`nn.Module.__init__(self)` after a base has built its layers discards them, and so stays."""
    is_named = not isinstance(getattr(call.func, "value", None), ast.Call)
    return is_named and any(
        isinstance(base.target, ast.FunctionDef) or getattr(base.target, "layers", None)
        for base in earlier
    )


class Constructors:
    def __init__(self, family: Family) -> None:
        self.family = family
        self.all = family.methods("__init__")
        self.calls = [call for constructor in self.all for call in self._calls_in(constructor)]
        self.old_calls = [call for call in self.calls if isinstance(call.target, OldBase)]
        self.chained = [call for call in self.calls if call.target in self.all]

    def _calls_in(self, constructor: ast.FunctionDef) -> list[BaseCall]:
        found = []
        for node in own_nodes(constructor):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", None) == "__init__":
                target = self._target(node, constructor)
                if target == "torch" and _drops_layers(node, found):
                    continue
                if target and isinstance(parent(node), ast.Expr):
                    found.append(BaseCall(node, constructor, target))
                elif target is not None:
                    message = "This call of a base's constructor cannot be followed. Name the base."
                    self.family.block("constructor", node, message)
        return found

    def _target(
        self, call: ast.Call, constructor: ast.FunctionDef
    ) -> Target | Literal[False] | None:
        """None for an unrelated library class, whose call stays; False if it cannot be told."""
        classes, owner = self.family.project.classes, parent(constructor)
        assert isinstance(call.func, ast.Attribute)
        receiver = call.func.value
        if not isinstance(receiver, ast.Call):
            base = classes.base(receiver)
            line: list[Base] = classes.mro(base) if isinstance(base, ast.ClassDef) else [base]
            return self._first_constructor(line) or None
        start = classes.base(receiver.args[0]) if receiver.args else owner
        lines = [classes.mro(cls) for cls in self.family.models if owner in classes.mro(cls)]
        targets: set[Target | None] = {
            self._first_constructor(line[line.index(start) + 1 :])
            for line in lines
            if start in line
        }
        return (targets.pop() or False) if len(targets) == 1 else False

    def _first_constructor(self, line: list[Base]) -> Target | None:
        for index, base in enumerate(line):
            if isinstance(base, ast.ClassDef):
                own = binders_in(base, "__init__")
                if own and isinstance(own[-1], ast.FunctionDef):
                    return own[-1]
            elif old := old_base(base):
                # A library class lists no bases here, so a later one may be derived from this.
                later = [b for b in map(old_base, line[index:]) if b and (b.layers or b is Q_MODEL)]
                return later[0] if later else old
            elif fits(base, *TORCH_MODULE):
                return "torch"
            elif base == UNKNOWN_BASE or base not in _WITHOUT_CONSTRUCTOR:
                return None
        return None

    def of(self, cls: ast.ClassDef) -> ast.FunctionDef | None:
        found = self._first_constructor(
            [b for b in self.family.project.classes.mro(cls) if not fits(b, *TORCH_MODULE)]
        )
        return found if isinstance(found, ast.FunctionDef) and found in self.all else None

    def accepted(
        self, constructor: ast.FunctionDef | None, depth: int = 0
    ) -> frozenset[str] | None:
        """The keywords that it took without a TypeError; None for any."""
        if constructor is None:
            return frozenset()
        names = {parameter.arg for parameter in named_options(constructor)}
        rest = constructor.args.kwarg
        if rest is None:
            return frozenset(names)
        onward = [c for c in self.calls if c.constructor is constructor and c.forwards_keywords]
        if not onward or is_rebound(rest) or depth > len(self.all):
            return None
        for use in reads(rest):
            method = parent(use)
            if isinstance(method, ast.Attribute) and method.attr == "pop":
                key = text_of(argument(parent(method), 0))
                if key is None:
                    return None
                names.add(key)
        target = onward[0].target
        names |= target.keywords if isinstance(target, OldBase) else set()
        below = self.accepted(target if isinstance(target, ast.FunctionDef) else None, depth + 1)
        return None if below is None else frozenset(names | below)

    @cached_property
    def dropped_nodes(self) -> set[ast.AST]:
        """Everything inside the calls that the conversion removes."""
        gone = (
            c.call
            for c in self.calls
            if c.target == "torch" or c in self.old_calls and not getattr(c.target, "layers", None)
        )
        return {node for call in gone for node in all_nodes(call)}

    @cached_property
    def echoes(self) -> list[ast.stmt]:
        """Statements such as `self.action_space = action_space`, which repeat what the base did."""
        found: list[ast.stmt] = []
        for role in "obs_space", "action_space", "model_config":
            stores = [node for node in self.family.accesses.get(role, ()) if not is_read(node)]
            if self.passes_on(role) and all(self.stores_argument(node, role) for node in stores):
                # Before the base's constructor has run, code may already count on the attribute.
                is_early = any(map(self._precedes_base, stores))
                found += () if is_early else map(parent, stores)
        return found

    def _precedes_base(self, node: ast.Attribute) -> bool:
        calls = (*self.old_calls, *self.chained)
        return any(within(node, c.constructor) and node.lineno <= c.call.lineno for c in calls)

    def passes_on(self, role: str) -> bool:
        """Whether every constructor, and the old base, gets what RLlib passed."""
        return all(call.is_unchanged(role) for call in (*self.old_calls, *self.chained))

    def stores_argument(self, target: ast.Attribute, role: str) -> bool:
        statement, constructor = parent(target), enclosing(target, ast.FunctionDef)
        if constructor is None or constructor not in self.all:
            return False
        parameter = parameter_for(constructor, role)
        if parameter is None or is_rebound(parameter):
            return False
        is_alone = isinstance(statement, ast.AnnAssign) or getattr(statement, "targets", 0) == [
            target
        ]
        return is_alone and is_name(statement.value, parameter.arg)

    def is_given_space(self, space: ast.AST, depth: int = 0) -> bool:
        """Whether it is `obs_space` or its `original_space`, which unpack observations alike."""
        match space:
            case ast.Attribute(attr="original_space", value=whole):
                parts = [whole]
            case ast.Call(func=ast.Name(id="getattr"), args=[whole, name, *default]):
                parts = [whole, *default] if text_of(name) == "original_space" else []
            case ast.IfExp():
                parts = [space.body, space.orelse]
            case ast.Name() | ast.Attribute():
                parts = self.family.project.flow.sources(space)
            case _:
                return any(space is parameter_for(c, "obs_space") for c in self.all)
        return bool(parts) and depth < 9 and all(self.is_given_space(p, depth + 1) for p in parts)

    def live_reads(self, parameter: ast.arg | None) -> list[ast.AST]:
        """Its reads, but for those that only hand it to the old base."""
        found = reads(parameter) if parameter else []
        found = [node for node in found if parent(node) not in self.echoes]
        return [node for node in found if node not in self.dropped_nodes or not self._is_bare(node)]

    def own_reads(self, parameter: ast.arg | None) -> list[ast.AST]:
        """`live_reads`, without those that only hand it to another constructor either."""
        chained = [base.call for base in self.chained]
        return [
            node
            for node in self.live_reads(parameter)
            if not (self._is_bare(node) and enclosing(node, ast.Call) in chained)
        ]

    def _is_bare(self, node: ast.AST) -> bool:
        call = enclosing(node, ast.Call)
        outer = parent(node)
        outer = parent(outer) if isinstance(outer, ast.keyword | ast.Starred) else outer
        return outer is call and any(own.call is call for own in self.calls)
