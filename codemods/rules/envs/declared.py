"""Finds the ids of a multi-agent environment's agents in its code."""

import ast

from ...index.project import Project
from ...index.scopes import definitions
from ...index.syntax import (
    all_nodes,
    ancestors,
    call_of,
    enclosing,
    has_decorator,
    is_name,
    is_read,
    last_name,
    module_of,
    parent,
    returns,
    source_of,
    statement_of,
)
from ..halfway.modules import accesses_in, method_of
from .old_api import own_method

_SAYS_KEYED_BY_AGENT = ("_spaces_in_preferred_format", "_obs_space_in_preferred_format")
_ID_LISTS = ("agents", "possible_agents", "agent_ids", "_agent_ids", "get_agent_ids", "keys")


class Declared:
    """What an environment has told about its agents by the end of its constructor."""

    def __init__(self, project: Project, cls: ast.ClassDef) -> None:
        self.project, self.cls = project, cls
        self.constructor = project.classes.method(cls, "__init__")
        line = project.classes.own_mro(cls)
        constructors = list(filter(None, (own_method(owner, "__init__") for owner in line)))
        self.early = [
            access
            for access in accesses_in(project, cls, constructors)
            if any(outer in line for outer in ancestors(access))
        ]
        self.own = self.constructor.args.args[0].arg if self.constructor else "self"

    def has(self, name: str) -> bool:
        """Whether the attribute holds a value by then."""
        stores = [a for a in self.early if a.attr == name and not is_read(a)]
        if any(self.project.flow.constant(store) not in (None, False) for store in stores):
            return True
        return any(
            has_decorator(member, "property")
            if isinstance(member, ast.FunctionDef)
            else self.project.flow.constant(member) is not None
            for member in self.project.classes.member(self.cls, name)
        )

    def is_plain_dict(self, name: str) -> bool:
        stores = (a for a in self.early if a.attr == name and not is_read(a))
        origins = [origin for store in stores for origin in self.project.flow.origins(store)]
        return bool(origins) and all(
            isinstance(origin, ast.Dict | ast.DictComp)
            or last_name(origin) in ("dict", "fromkeys", "OrderedDict")
            for origin in origins
        )

    def holds_ids(self, name: str) -> bool:
        """Whether it is a list of ids, or a dict by id, rather than a list of objects."""
        stores = [a for a in self.early if a.attr == name and not is_read(a)]
        stores = stores or self.project.classes.member(self.cls, name)
        origins = [origin for store in stores for origin in self.project.flow.origins(store)]
        filled = [parent(a) for a in self.early if a.attr == name and is_read(a)]
        keyed = any(isinstance(use, ast.Subscript) and not is_read(use) for use in filled)
        appends = (call_of(use) for use in filled if getattr(use, "attr", "") in ("append", "add"))
        added = [argument for call in appends if call for argument in call.args]

        def is_ids(origin: ast.AST) -> bool:
            match origin:
                case ast.Dict():
                    return bool(origin.keys) or keyed
                case ast.List() | ast.Tuple() | ast.Set():
                    return bool(origin.elts or added) and all(map(_is_id, [*origin.elts, *added]))
                case ast.ListComp() | ast.SetComp():
                    return _is_id(origin.elt)
                case ast.Call(func=ast.Name(id="list" | "set" | "sorted"), args=[inner, *_]):
                    return all(map(is_ids, self.project.flow.origins(inner)))
                case (
                    ast.Call(func=ast.Attribute(attr="copy", value=inner))
                    | ast.Subscript(value=inner, slice=ast.Slice())
                ):
                    return all(map(is_ids, self.project.flow.origins(inner)))
                case ast.BinOp(op=ast.Add()):
                    return all(
                        is_ids(o)
                        for side in (origin.left, origin.right)
                        for o in self.project.flow.origins(side)
                    )
            return isinstance(origin, ast.DictComp) or last_name(origin) in (*_ID_LISTS, "range")

        return bool(origins) and all(map(is_ids, origins))

    def ids(self) -> str | None:
        """An expression for the list of all agents' ids."""
        if self.has("_agent_ids"):
            return f"sorted({self.own}._agent_ids, key=str)"
        if self.project.classes.method(self.cls, "get_agent_ids"):
            return f"sorted({self.own}.get_agent_ids(), key=str)"
        for name in "agents", "agent_ids":
            if self.holds_ids(name):
                return f"list({self.own}.{name})"
        if self.has("observation_spaces"):
            return f"list({self.own}.observation_spaces)"
        if self.has("observation_space") and any(map(self.has, _SAYS_KEYED_BY_AGENT)):
            return f"list({self.own}.observation_space.keys())"
        return self._ids_of_game() or self._ids_of_reset()

    def _ids_of_game(self) -> str | None:
        """Those of a PettingZoo game that the constructor keeps and asks for its agents."""
        for access in self.early if "pettingzoo" in module_of(self.cls).text else ():
            asked = getattr(parent(access), "attr", None)
            if asked in ("agents", "possible_agents") and self.has(access.attr):
                return f"list({self.own}.{access.attr}.possible_agents)"
        return None

    def _ids_of_reset(self) -> str | None:
        """The keys of the observations that `reset` builds, if `step` builds the same."""
        origins: list[ast.AST] = []
        for name in "reset", "step":
            method = self.project.classes.method(self.cls, name)
            for statement in returns(method) if method else ():
                for result in self.project.flow.origins(statement.value or statement):
                    first = getattr(result, "elts", [result])[:1]
                    origins += (o for node in first for o in self.project.flow.origins(node))
        if origins and all(isinstance(origin, ast.Dict) for origin in origins):
            keys = [key for origin in origins for key in self._literal_keys(origin)]
            if keys and all(key and self._is_fixed(key) for key in keys):
                return f"[{', '.join(dict.fromkeys(source_of(key) for key in keys if key))}]"
        found = set(map(self._keys, origins))
        return found.pop() if len(found) == 1 else None

    def _literal_keys(self, literal: ast.AST) -> list[ast.expr | None]:
        """With None for keys that the code does not show."""
        keys = list[ast.expr | None](getattr(literal, "keys", ()))
        for outer in map(parent, self.project.flow.uses(literal)):
            if isinstance(outer, ast.Subscript) and not is_read(outer):
                keys.append(outer.slice)
            elif getattr(outer, "attr", None) in ("update", "setdefault"):
                keys.append(None)
        return keys

    def _is_fixed(self, key: ast.expr) -> bool:
        if not isinstance(key, ast.Attribute) or not is_name(key.value, self.own):
            return isinstance(key, ast.Constant)
        accesses = self.project.flow.accesses(self.cls).get(key.attr, ())
        stores = (access for access in accesses if not is_read(access))
        in_init = (
            getattr(method_of(store), "name", "") == "__init__"
            for store in stores
            if enclosing(store, ast.ClassDef)
        )
        return self.has(key.attr) and all(in_init)

    def _keys(self, origin: ast.AST) -> str | None:
        """The keys of a dict that one loop fills, if the constructor could run that loop too."""
        stores = self._literal_keys(origin) if isinstance(origin, ast.Dict) else []
        match origin, stores:
            case ast.DictComp(key=key, generators=[ast.comprehension(ifs=[]) as loop]), _:
                pass
            case _, [ast.expr() as key] if isinstance(loop := parent(statement_of(key)), ast.For):
                if any(isinstance(node, ast.Continue | ast.Break) for node in all_nodes(loop)):
                    return None
            case _:
                return None
        nodes = [*all_nodes(key), *all_nodes(loop.iter)]
        free = {node.id for node in nodes if isinstance(node, ast.Name)}
        free -= {node.id for node in all_nodes(loop.target) if isinstance(node, ast.Name)}
        own = [n for n in nodes if isinstance(n, ast.Attribute) and is_name(n.value, self.own)]
        if free - {self.own, "range", "str", "len", "enumerate"}:
            return None
        if not all(self.has(access.attr) for access in own):
            return None
        each, target, items = map(ast.unparse, (key, loop.target, loop.iter))
        return f"list({items})" if each == target else f"[{each} for {target} in {items}]"


def _is_id(node: ast.expr) -> bool:
    made = (ast.Constant, ast.JoinedStr, ast.BinOp)
    if isinstance(node, ast.Name):
        loops = (parent(binder) for binder in definitions(node))
        return all(last_name(getattr(loop, "iter", node)) == "range" for loop in loops)
    return isinstance(node, made) or last_name(node) in ("str", "format", "id", "name")
