"""Finds the project's torch models, grouped into families by inheritance."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..configs.model_uses import model_uses
from ..engine.findings import Finding, manual
from ..engine.units import Units
from ..index.caching import cached_property
from ..index.project import Project, fact
from ..index.syntax import (
    all_nodes,
    ancestors,
    call_of,
    dotted,
    is_docstring,
    last_name,
    module_of,
    parent,
    position_of,
    positional_parameters,
    self_parameter,
)
from .contract import ModelUse
from .vocabulary import HOOKS, OLD_BASES, OTHER_TORCH_BASES, OldBase, fits, old_base


class Blocker(NamedTuple):
    topic: str
    """The name of the rule that reports it."""
    node: ast.AST
    message: str


@dataclass(eq=False)
class Family:
    project: Project
    models: list[ast.ClassDef]
    uses: list[ModelUse]
    blockers: list[Blocker] = field(default_factory=list)

    def block(self, topic: str, node: ast.AST, message: str) -> None:
        if (topic, node, message) not in self.blockers:
            self.blockers.append(Blocker(topic, node, message))

    def bases_of(self, cls: ast.ClassDef) -> list[OldBase]:
        return list(filter(None, map(old_base, self.project.classes.mro(cls))))

    @cached_property
    def old_bases(self) -> set[OldBase]:
        return {base for cls in self.models for base in self.bases_of(cls)}

    @cached_property
    def is_supported(self) -> bool:
        """Whether every old class above the family has a replacement."""
        lines = (self.project.classes.mro(cls) for cls in self.models)
        others = (
            b for line in lines for b in line if fits(b, *OTHER_TORCH_BASES) and not old_base(b)
        )
        return not any(others)

    @cached_property
    def roots(self) -> list[ast.ClassDef]:
        """The models with no other model above them."""
        above, models = self.project.classes.own_mro, set(self.models)
        return [cls for cls in self.models if models.isdisjoint(above(cls)[1:])]

    @cached_property
    def ancestry(self) -> list[ast.ClassDef]:
        """The models and all of the project's classes above them."""
        lines = (self.project.classes.own_mro(cls) for cls in self.models)
        return list(dict.fromkeys([*self.models, *(cls for line in lines for cls in line)]))

    @cached_property
    def members(self) -> list[ast.ClassDef]:
        """The models, and the mixins whose methods come before the old base's."""
        found = dict.fromkeys(self.models)
        for cls in self.models:
            line = self.project.classes.mro(cls)
            last = max((i for i, base in enumerate(line) if old_base(base)), default=0)
            found.update((b, None) for b in line[:last] if isinstance(b, ast.ClassDef))
        return list(found)

    @cached_property
    def _methods(self) -> dict[str, list[ast.FunctionDef]]:
        found: dict[str, list[ast.FunctionDef]] = {}
        models = set(self.models)
        for cls in self.members:
            for node in cls.body:
                if isinstance(node, ast.FunctionDef) and (cls in models or _takes_part(node)):
                    found.setdefault(node.name, []).append(node)
        return found

    def methods(self, name: str) -> list[ast.FunctionDef]:
        """Every definition of a method in the family."""
        return self._methods.get(name, [])

    @cached_property
    def accesses(self) -> dict[str, list[ast.Attribute]]:
        """Every attribute access on the family's classes and instances, by name."""
        found: dict[str, dict[ast.Attribute, None]] = {}
        for root in self.roots:
            for name, nodes in self.project.flow.accesses(root).items():
                found.setdefault(name, {}).update(dict.fromkeys(nodes))
        # Helpers that are handed `self` reach into it too.
        methods = (node for cls in self.members for node in cls.body)
        for parameter in filter(None, map(self_parameter, methods)):
            for node in self.project.names.references(parameter):
                if not isinstance(parent(node), ast.Attribute) and not _is_receiver(node):
                    for outer in map(parent, self.project.flow.uses(node)):
                        if isinstance(outer, ast.Attribute):
                            found.setdefault(outer.attr, {})[outer] = None
        return {name: list(nodes) for name, nodes in found.items()}

    @cached_property
    def own_accesses(self) -> dict[str, list[ast.Attribute]]:
        """Those that go through `self`, `super()` or a class, rather than some other variable."""
        inside = {
            node
            for cls in self.members
            for nodes in self.project.flow.self_accesses(cls).values()
            for node in nodes
        }
        return {
            name: [node for node in nodes if node in inside or self.is_through_class(node)]
            for name, nodes in self.accesses.items()
        }

    def is_through_class(self, access: ast.Attribute) -> bool:
        if isinstance(self.project.classes.base(access.value), ast.ClassDef):
            return not isinstance(access.value, ast.Subscript)
        return any(isinstance(n, ast.ClassDef) for n in self.project.names.resolve(access.value))

    @cached_property
    def constructions(self) -> list[ast.AST]:
        """The class, wherever the project builds a model itself, as inside another model."""
        held = (node for cls in self.models for node in self.project.flow.uses(cls))
        return list(dict.fromkeys(node for node in held if call_of(node) or _is_curried(node)))

    @cached_property
    def _ancestry(self) -> set[ast.AST]:
        return set(self.ancestry)

    def holds(self, node: ast.AST) -> bool:
        return any(outer in self._ancestry for outer in ancestors(node))

    @cached_property
    def references(self) -> list[tuple[ast.expr, str]]:
        """Each longest expression in the family's classes that names something of a library."""
        qualified = self.project.names.qualified
        names = (name for cls in self.ancestry for name in _reads_in(cls) if qualified(name))
        return [(node, qualified(node) or "") for node in map(dotted, names)]

    def gap_for(self, node: ast.AST) -> ast.AST:
        """Where a `raise` stops the model for certain: in its constructor, if it has one."""
        owners = [outer for outer in (node, *ancestors(node)) if outer in self.models]
        for cls in [*owners, *self.roots] if len(self.roots) == 1 else ():
            if isinstance(cls, ast.ClassDef) and (
                constructor := self.project.classes.method(cls, "__init__")
            ):
                body = constructor.body
                return body[1] if len(body) > 1 and is_docstring(body[0]) else body[0]
        return next((o for o in (node, *ancestors(node)) if o in self._ancestry), node)


def _reads_in(cls: ast.ClassDef) -> list[ast.Name]:
    names = [n for n in all_nodes(cls) if type(n) is ast.Name and type(n.ctx) is ast.Load]
    return sorted((n for n in names if cls.lineno <= n.lineno), key=position_of)


def _is_curried(cls: ast.AST) -> bool:
    call = parent(cls)
    return isinstance(call, ast.Call) and last_name(call) == "partial" and call.args[:1] == [cls]


def _is_receiver(this: ast.AST) -> bool:
    """`self` in `super(Net, self)` and `Base.__init__(self)`."""
    call = parent(this)
    return isinstance(call, ast.Call) and last_name(call) in ("super", "__init__")


def _takes_part(method: ast.FunctionDef) -> bool:
    """A mixin's `__init__(self)` or `forward(self, x)` is a plain torch module's, not a model's."""
    needed = {"__init__": 6, "forward": 4}.get(method.name, 0)
    return len(positional_parameters(method)) >= needed or method.args.vararg is not None


def defines_hooks(cls: ast.ClassDef) -> bool:
    methods = (node for node in cls.body if isinstance(node, ast.FunctionDef))
    return any(node.name in (*HOOKS, "__init__") and _takes_part(node) for node in methods)


@fact
def families(project: Project) -> list[Family]:
    models = project.subclasses_of(*(base.pattern for base in OLD_BASES), *OTHER_TORCH_BASES)
    if not models:
        return []
    units, known = Units(), set(models)
    for cls in models:
        units.join(c for c in project.classes.own_mro(cls) if c in known or defines_hooks(c))
    groups: dict[object, Family] = {}
    for cls in sorted(models, key=lambda cls: (module_of(cls).path, cls.lineno)):
        groups.setdefault(units.find(cls), Family(project, [], [])).models.append(cls)
    for use in model_uses(project):
        for key in {units.find(cls) for cls in use.classes if cls in known}:
            groups[key].uses.append(use)
    return list(groups.values())


@fact
def family_by_class(project: Project) -> dict[ast.AST, Family]:
    return {cls: family for family in families(project) for cls in family.models}


def blocked(family: Family, node: ast.AST, message: str) -> Finding:
    return manual(node, message, family.models[:1], gap=family.gap_for(node))


def blockers(project: Project, topic: str) -> Iterator[Finding]:
    """What the analyses of all families have met under this topic."""
    for family in families(project):
        yield from (blocked(family, b.node, b.message) for b in family.blockers if b.topic == topic)
