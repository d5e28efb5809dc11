"""Unties what `forward` leaves on `self` for `value_function`, where that is certainly safe."""

import ast
import keyword
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..engine.edits import Change, code, insert_before, remove, replace
from ..index.scopes import binders_in, fresh_name
from ..index.syntax import (
    FUNCTIONS,
    all_nodes,
    enclosing,
    is_name,
    is_read,
    last_name,
    module_of,
    parent,
    statement_of,
    within,
)
from .effects import Effects, Variable, effects_of, is_settled
from .family import Family
from .purity import Purity
from .remarks import comment_beside, comments_above, without_comments_above

# Cheap, and the same each time: the critic may as well do these again.
_CONVERSIONS = {"float", "long", "reshape", "view", "flatten", "permute", "size"}


@dataclass
class Split:
    critic: list[ast.stmt] = field(default_factory=list)
    """Statements of the forward pass that `compute_values` runs."""
    comments: dict[ast.stmt, tuple[list[str], str]] = field(default_factory=dict)
    """Those that go above each of them, and beside it."""
    carried: list[str] = field(default_factory=list)
    """The locals that travel from the forward pass to the critic."""
    changes: list[Change] = field(default_factory=list)

    def lines(self, statement: ast.stmt) -> list[str]:
        above, beside = self.comments.get(statement, ([], ""))
        return [*above, code(statement) + beside]

    def read_as(self, name: str, critic: ast.FunctionDef) -> bool:
        """Gives the one carried local another name in the critic, unless that name is in use."""
        moved = [node for statement in self.critic for node in all_nodes(statement)]
        if len(self.carried) != 1 or any(is_name(node, name) for node in moved):
            return False
        (local,) = self.carried
        for node in [*moved, *all_nodes(critic)]:
            if isinstance(node, ast.Attribute) and replace(node, local) in self.changes:
                self.changes[self.changes.index(replace(node, local))] = replace(node, name)
        self.changes += (replace(node, name) for node in moved if is_name(node, local))
        return True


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
        self._purity = Purity(family)
        self._stashes = {
            name: nodes
            for name, nodes in family.accesses.items()
            if name in self._purity.changing and any(within(node, critic) for node in nodes)
        }
        self._critic_names = {node.id for node in all_nodes(critic) if isinstance(node, ast.Name)}
        self._effects = {statement: self._effects_of(statement) for statement in entry.body}

    def split(self) -> Split | None:
        """None if the data flow is too tangled; the body then stays whole and runs again."""
        if not all(map(self._is_private, self._stashes)) or not self._is_pure(self._critic):
            return None
        if self._purity.has_hidden_state:
            return None
        effects = self._effects
        guards = [s for s in self._critic.body[:-1] if self._is_guard(s)]
        kept = [s for s in self._critic.body if s not in guards]
        wanted = {v for s in kept for v in self._effects_of(s).reads if v.startswith("self.")}
        moved = self._critic_only()
        staying = [own for statement, own in effects.items() if statement not in moved]
        given = {node.arg for node in all_nodes(self._entry.args) if isinstance(node, ast.arg)}
        given |= set(filter(None, self._inputs.values()))
        needed = self._needed_before(moved, wanted)
        read = {v for own in staying for v in own.reads if v.startswith("self.")}
        if not all(v in given or is_settled(v, staying) for v in needed | read):
            return None
        repeated = self._conversions(needed, moved)
        for statement in reversed(repeated):
            others = (own for other, own in effects.items() if other not in moved)
            if not any(effects[statement].binds & own.reads for own in others):
                moved.append(statement)
        split = Split([*repeated, *(s for s in moved if s not in repeated)])
        needed = self._needed_before(split.critic, wanted)
        borrowed = needed | {v for statement in split.critic for v in effects[statement].binds}
        if any(v in self._critic_names and not binders_in(self._critic, v) for v in borrowed):
            return None
        if any(binders_in(self._critic, name) for name in self._globals_in(split.critic)):
            return None
        split.changes += map(remove, [*moved, *guards])
        for statement in moved:
            split.comments[statement] = comments_above(statement), comment_beside(statement)
        names = dict(self._localised(split))
        split.changes += (without_comments_above(s) for s in moved if s in split.critic)
        split.carried = sorted({names.get(variable, variable) for variable in needed})
        return split

    def _needed_before(self, statements: list[ast.stmt], needed: set[Variable]) -> set[Variable]:
        for statement in reversed(statements):
            needed = (needed - self._effects[statement].binds) | self._effects[statement].reads
        return needed

    def _globals_in(self, statements: list[ast.stmt]) -> set[str]:
        nodes = (node for statement in statements for node in all_nodes(statement))
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        return {name for name in names if not binders_in(self._entry, name)}

    def _is_pure(self, node: ast.AST) -> bool:
        return self._purity.is_pure(node, set(self._stashes), frozenset())

    def _is_private(self, name: str) -> bool:
        """Whether only the two methods touch it, besides a placeholder in the constructor."""
        for node in self._stashes[name]:
            owner = enclosing(node, FUNCTIONS)
            if not is_name(node.value, "self"):
                return False
            if self._purity.in_constructor(node):
                if not self._is_placeholder(parent(node)):
                    return False
            elif not (owner is self._entry or (owner is self._critic and is_read(node))):
                return False
        is_shared = any(binders_in(cls, name) for cls in self._family.ancestry)
        return bool(self._stores(name)) and not is_shared

    def _stores(self, name: str) -> list[ast.Attribute]:
        return [n for n in self._stashes[name] if not is_read(n) and within(n, self._entry)]

    def _is_placeholder(self, statement: ast.AST) -> bool:
        if not isinstance(statement, ast.Assign | ast.AnnAssign):
            return False
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        is_blank = isinstance(statement.value, ast.Constant | None)
        return is_blank and all(getattr(node, "attr", None) in self._stashes for node in targets)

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
        if node in self._inputs:
            return self._inputs[node]
        if isinstance(node, ast.Attribute) and is_name(node.value, "self"):
            return f"self.{node.attr}" if node.attr in self._stashes else None
        if isinstance(node, ast.Name) and node.id != "self" and within(node, self._entry):
            return node.id if binders_in(self._entry, node.id) else None
        return None

    def _effects_of(self, statement: ast.stmt) -> Effects:
        return effects_of(self._family.project, statement, self._variable, self._inputs)

    def _only_binds(self, statement: ast.stmt) -> bool:
        """Whether it is an assignment to variables, on lines of its own, and does nothing else."""
        own, module = self._effects[statement], module_of(statement)
        targets = getattr(statement, "targets", ())
        return (
            isinstance(statement, ast.Assign | ast.AnnAssign)
            and bool(own.binds)
            and own.writes == own.binds
            and all(map(self._variable, targets))
            and module.starts_line(module.start(statement))
            and module.ends_line(module.end(statement))
        )

    def _critic_only(self) -> list[ast.stmt]:
        """The statements that can wait until `compute_values` without any change in result."""
        if any(isinstance(n, FUNCTIONS) and n is not self._entry for n in all_nodes(self._entry)):
            return []  # A closure may read any of them later.
        body, effects = self._entry.body, self._effects
        end = next((index for index, s in enumerate(body) if effects[s].returns), 0)
        moved: list[ast.stmt] = []
        for index in range(len(body) - 1, -1, -1):
            statement, own = body[index], effects[body[index]]
            # Any value may be a view of any other, so nothing moves past a change in place.
            if self._purity.alters_anything(statement):
                break
            if index >= end or not self._only_binds(statement) or not self._is_pure(statement):
                continue
            later = [effects[s] for s in body[index + 1 :] if s not in moved]
            if any(own.binds & e.reads or (own.reads | own.binds) & e.writes for e in later):
                continue
            stashed = {v for v in own.binds if v.startswith("self.")}
            wanted = stashed | {v for s in moved for v in effects[s].reads}
            has_work = any(isinstance(node, ast.Call) for node in all_nodes(statement))
            if own.binds <= wanted and (moved or (stashed and has_work)):
                moved.append(statement)
        return moved[::-1]

    def _conversions(self, needed: set[Variable], moved: list[ast.stmt]) -> list[ast.stmt]:
        """The statements that make all of `needed` from the inputs alone, if there are such.

        A critic with a tower of its own then needs no forward pass.
        """
        if not self._inputs or self._purity.alters_anything(self._entry):
            return []
        found, needed = [], set(needed)
        for statement in (s for s in reversed(self._entry.body) if s not in moved):
            own = self._effects[statement]
            if own.writes & needed:
                earlier = self._entry.body[: self._entry.body.index(statement)]
                if any(self._effects[other].returns for other in earlier):
                    return []
                if not (self._only_binds(statement) and self._is_conversion(statement)):
                    return []
                found.append(statement)
                needed = (needed - own.binds) | own.reads
        return found[::-1] if needed <= set(self._inputs.values()) else []

    def _is_conversion(self, statement: ast.stmt) -> bool:
        return all(
            last_name(node) in _CONVERSIONS
            if isinstance(node, ast.Call)
            else not is_name(node, "self") or self._variable(parent(node))
            for node in all_nodes(statement)
        )

    def _alias(self, name: str) -> str | None:
        """`x`, if the stash is only ever `self.name = x` and can go by that name."""
        store, *others = self._stores(name)
        statement = statement_of(store)
        value = getattr(statement, "value", None)
        if others or statement not in self._effects or getattr(statement, "targets", 0) != [store]:
            return None
        if not isinstance(value, ast.Name) or not self._variable(value):
            return None
        later = self._entry.body[self._entry.body.index(statement) :]
        is_rebound = any(value.id in self._effects[other].writes for other in later)
        return None if is_rebound or value.id in self._critic_names else value.id

    def _localised(self, split: Split) -> Iterator[tuple[Variable, str]]:
        """Gives each stash a local name, and its placeholder's comments to its first store."""
        for name, nodes in self._stashes.items():
            first, local = statement_of(self._stores(name)[0]), self._alias(name)
            if local:
                split.changes.append(remove(first))
                split.critic = [statement for statement in split.critic if statement is not first]
            else:
                local = fresh_name(_local_for(name), self._taken)
                self._taken.add(local)
            for node in nodes:
                if self._purity.in_constructor(node):
                    self._drop_placeholder(split, node, first)
                else:
                    split.changes.append(replace(node, local))
            yield f"self.{name}", local

    def _drop_placeholder(self, split: Split, target: ast.Attribute, store: ast.stmt) -> None:
        statement, module = statement_of(target), module_of(store)
        split.changes.append(remove(statement))
        comments = [*comments_above(statement), *filter(None, [comment_beside(statement).strip()])]
        is_first = getattr(statement, "targets", [target])[0] is target
        if not (comments and is_first and module_of(statement) is module):
            return
        if not all(module.starts_line(module.start(s)) for s in (statement, store)):
            return
        split.changes.append(without_comments_above(statement))
        if store in split.critic and store in split.comments:
            split.comments[store][0][:0] = comments
        else:
            split.changes.append(insert_before(store, "\n".join(comments)))


def _local_for(attribute: str) -> str:
    name = attribute.strip("_")
    return name if name.isidentifier() and not keyword.iskeyword(name) else "stash"
