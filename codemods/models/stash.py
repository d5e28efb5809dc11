"""Unties what `forward` leaves on `self` for `value_function`, where that is certainly safe."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..engine.edits import Change, remove, replace
from ..index.scopes import binders_in, fresh_name
from ..index.syntax import (
    FUNCTIONS,
    call_of,
    enclosing,
    is_name,
    is_read,
    last_name,
    parent,
    statement_of,
    within,
)
from .family import Family
from .keys import is_in_place_method

Variable = str
"""A local's name, or `self.` and the name of a stash."""


@dataclass
class Split:
    critic: list[ast.stmt] = field(default_factory=list)
    """Statements of the forward pass that only the critic needs."""
    carried: list[str] = field(default_factory=list)
    """The locals that travel from the forward pass to the critic."""
    changes: list[Change] = field(default_factory=list)


@dataclass
class _Effects:
    reads: set[Variable] = field(default_factory=set)
    writes: set[Variable] = field(default_factory=set)
    """Bound or changed in place."""
    binds: set[Variable] = field(default_factory=set)
    """Bound whatever happens."""
    returns: bool = False


class Untangler:
    """`inputs` gives, for each read of the input batch, the local that it becomes, if any."""

    def __init__(
        self,
        family: Family,
        entry: ast.FunctionDef,
        critic: ast.FunctionDef,
        inputs: dict[ast.AST, str | None],
        taken: set[str],
    ) -> None:
        self._family = family
        self._entry = entry
        self._critic = critic
        self._inputs = inputs
        self._taken = set(taken)
        self._changing = {
            name
            for name, nodes in family.accesses.items()
            if any(not is_read(node) and not self._in_constructor(node) for node in nodes)
        }
        self._stashes = {
            name: nodes
            for name, nodes in family.accesses.items()
            if name in self._changing and any(within(node, critic) for node in nodes)
        }

    def _in_constructor(self, node: ast.AST) -> bool:
        return enclosing(node, FUNCTIONS) in self._family.methods("__init__")

    def split(self) -> Split | None:
        """None if the data flow is too tangled; the body then stays whole and runs again."""
        if not all(map(self._is_private, self._stashes)) or not self._is_pure(self._critic, set()):
            return None
        if self._stores_by_name():
            return None
        body = self._entry.body
        effects = [self._effects(statement) for statement in body]
        guards = [s for s in self._critic.body[:-1] if self._is_guard(s)]
        kept = [s for s in self._critic.body if s not in guards]
        needed = {v for s in kept for v in self._effects(s).reads if v.startswith("self.")}
        moved = self._critic_only(effects)
        for index in moved[::-1]:
            needed = (needed - effects[index].binds) | effects[index].reads
        staying = [own for index, own in enumerate(effects) if index not in moved]
        given = {node.arg for node in ast.walk(self._entry.args) if isinstance(node, ast.arg)}
        given |= set(filter(None, self._inputs.values()))
        stashed = {f"self.{name}" for name in self._stashes}
        settled = [v for v in stashed if v in needed or any(v in own.reads for own in staying)]
        if not all(v in given or _is_settled(v, staying) for v in (*needed, *settled)):
            return None
        borrowed = needed | {v for index in moved for v in effects[index].binds}
        critic_names = {node.id for node in ast.walk(self._critic) if isinstance(node, ast.Name)}
        if any(name in critic_names and not binders_in(self._critic, name) for name in borrowed):
            return None
        split = Split([body[index] for index in moved])
        split.changes += map(remove, [*split.critic, *guards])
        names = dict(self._localised(split, effects, critic_names))
        split.carried = sorted({names.get(variable, variable) for variable in needed})
        return split

    def _stores_by_name(self) -> bool:
        """`setattr` and its like leave stashes that no attribute in the text shows."""
        nodes = (node for cls in self._family.ancestry for node in ast.walk(cls))
        return any(
            last_name(node) in ("setattr", "__setattr__", "vars", "__dict__")
            and not self._in_constructor(node)
            for node in nodes
        )

    def _is_private(self, name: str) -> bool:
        """Whether only the two methods touch it, besides a placeholder in the constructor."""
        for node in self._stashes[name]:
            owner = enclosing(node, FUNCTIONS)
            if self._in_constructor(node):
                statement = parent(node)
                value = getattr(statement, "value", None)
                lone = isinstance(statement, ast.AnnAssign) or getattr(statement, "targets", 0) == [
                    node
                ]
                if is_read(node) or not lone or not isinstance(value, ast.Constant | None):
                    return False
            elif not (owner is self._entry or (owner is self._critic and is_read(node))):
                return False
        return not any(binders_in(cls, name) for cls in self._family.ancestry)

    def _is_pure(self, code: ast.AST, seen: set[ast.AST]) -> bool:
        """Whether it depends on nothing that a forward pass leaves behind, stashes aside."""
        for node in ast.walk(code):
            if not is_name(node, "self") and not is_name(node, "super"):
                continue
            access = parent(node)
            if not isinstance(access, ast.Attribute):
                return False
            if access.attr in self._stashes and within(node, self._entry) | within(
                node, self._critic
            ):
                continue
            # A child may keep its own stash, which shows as `self.child.something`.
            if access.attr in self._changing or isinstance(parent(access), ast.Attribute):
                return False
            if not call_of(access) and self._family.project.flow.sinks(access):
                if not isinstance(parent(access), ast.Call):
                    return False
            if isinstance(parent(access), ast.Subscript | ast.For | ast.comprehension):
                return False
            for method in self._family.methods(access.attr):
                if method not in seen and not self._is_pure(method, seen | {method}):
                    return False
        return True

    def _is_guard(self, statement: ast.stmt) -> bool:
        """`assert self._features is not None`, which has nothing left to guard."""
        raises = isinstance(statement, ast.If) and isinstance(statement.body[-1], ast.Raise)
        match getattr(statement, "test", None):
            case ast.Compare(
                left=ast.Attribute(attr=name), comparators=[ast.Constant(value=None)], ops=[op]
            ):
                if raises and isinstance(op, ast.Is):
                    return name in self._stashes and not getattr(statement, "orelse", None)
                return name in self._stashes and isinstance(statement, ast.Assert)
        return False

    def _variable(self, node: ast.AST) -> Variable | None:
        if isinstance(node, ast.Attribute) and is_name(node.value, "self"):
            return f"self.{node.attr}" if node.attr in self._stashes else None
        if isinstance(node, ast.Name) and node.id != "self" and within(node, self._entry):
            return node.id if binders_in(self._entry, node.id) else None
        return None

    def _effects(self, statement: ast.stmt) -> _Effects:
        effects, stack = _Effects(), list[ast.AST]([statement])
        while stack:
            node = stack.pop()
            variable = self._inputs[node] if node in self._inputs else self._variable(node)
            if node not in self._inputs:
                stack.extend(ast.iter_child_nodes(node))
            effects.returns |= isinstance(node, ast.Return)
            if variable is None:
                continue
            outer = parent(node)
            stores = isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
            if not stores or isinstance(outer, ast.AugAssign):
                effects.reads.add(variable)
            if stores or _alters(node):
                effects.writes.add(variable)
            if (
                stores
                and isinstance(statement, ast.Assign | ast.AnnAssign)
                and not enclosing(node, ast.comprehension)
            ):
                effects.binds.add(variable)
        return effects

    def _critic_only(self, effects: list[_Effects]) -> list[int]:
        """The statements that can wait until `compute_values` without any change in result."""
        body, moved = self._entry.body, []
        end = next((index for index, own in enumerate(effects) if own.returns), 0)
        for index in range(end - 1, -1, -1):
            own, statement = effects[index], body[index]
            later = [e for i, e in enumerate(effects) if i > index and i not in moved]
            if not own.binds or own.writes != own.binds or not self._is_pure(statement, set()):
                continue
            if any(own.binds & e.reads or (own.reads | own.binds) & e.writes for e in later):
                continue
            wanted = {v for i in moved for v in effects[i].reads} | {
                v for v in own.binds if "." in v
            }
            targets = getattr(statement, "targets", [None])
            only_variables = all(t is None or self._variable(t) for t in targets)
            has_work = any(isinstance(node, ast.Call) for node in ast.walk(statement))
            is_last_store = any("." in v for v in own.binds) and has_work
            if only_variables and own.binds <= wanted and (moved or is_last_store):
                moved.append(index)
        closures = (
            n for n in ast.walk(self._entry) if isinstance(n, FUNCTIONS) and n is not self._entry
        )
        return [] if any(closures) else moved[::-1]

    def _localised(
        self, split: Split, effects: list[_Effects], critic_names: set[str]
    ) -> Iterator[tuple[Variable, str]]:
        """Gives each stash a local name; `self.x = x` needs no second one."""
        for name, nodes in self._stashes.items():
            stores = [node for node in nodes if not is_read(node) and within(node, self._entry)]
            statement = statement_of(stores[0])
            value = getattr(statement, "value", None)
            local = None
            if len(stores) == 1 and isinstance(value, ast.Name) and statement in self._entry.body:
                later = effects[self._entry.body.index(statement) :]
                alone = (
                    getattr(statement, "targets", None) == stores and statement not in split.critic
                )
                if alone and self._variable(value) and value.id not in critic_names:
                    local = None if any(value.id in own.writes for own in later) else value.id
            if local:
                split.changes.append(remove(statement))
            else:
                local = fresh_name(name.strip("_") or "stash", self._taken)
                self._taken.add(local)
            for node in nodes:
                gone = self._in_constructor(node)
                split.changes.append(remove(statement_of(node)) if gone else replace(node, local))
            yield f"self.{name}", local


def _alters(node: ast.AST) -> bool:
    """Whether the code around a read changes the value in place."""
    outer = parent(node)
    while isinstance(outer, ast.Subscript | ast.Attribute) and outer.value is node:
        if not is_read(outer):
            return True
        if isinstance(outer, ast.Attribute) and call_of(outer):
            return is_in_place_method(outer.attr) or outer.attr in ("append", "extend", "update")
        node, outer = outer, parent(outer)
    return False


def _is_settled(variable: Variable, effects: list[_Effects]) -> bool:
    """Whether this pass binds it before anything reads it or returns."""
    for own in effects:
        if variable in own.reads or own.returns:
            return False
        if variable in own.binds:
            return True
    return False
