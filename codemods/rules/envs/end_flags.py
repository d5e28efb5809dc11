"""Whether a multi-agent `step` can leave `__all__` false when all agents so far are done."""

import ast
from dataclasses import dataclass
from itertools import chain

from ...index.project import Project, remembered
from ...index.syntax import (
    all_nodes,
    ancestors,
    block_of,
    call_of,
    dict_items,
    enclosing,
    is_name,
    is_read,
    last_name,
    parent,
    returns,
    source_of,
    statement_of,
    text_of,
)

_ALL = "__all__"
_READERS = ("get", "items", "keys", "values", "pop")
_ADDERS = ("append", "extend", "insert", "add", "update", "setdefault")


@dataclass
class _Flag:
    key: ast.AST | str
    value: ast.AST
    site: ast.AST

    @property
    def is_all(self) -> bool:
        return self.key == _ALL


@remembered
def may_outlast_agents(project: Project, cls: ast.ClassDef) -> bool:
    """True unless the code shows that `__all__` is set once the last agent is done."""
    step = project.classes.method(cls, "step")
    statements = returns(step) if step else []
    results = (result for one in statements for result in project.flow.origins(one.value or one))
    for result in results:
        parts = getattr(result, "elts", [])
        if len(parts) not in (4, 5) or ast.Starred in map(type, parts):
            return True
        dicts = (origin for part in parts[2:-1] for origin in project.flow.origins(part))
        if not all(_ends_together(project, cls, made) for made in dicts):
            return True
    return not statements


def _ends_together(project: Project, cls: ast.ClassDef, made: ast.AST) -> bool:
    flags = _flags(project, made)
    if flags is None:
        return False
    own = [f for f in flags if not f.is_all and project.flow.constant(f.value) is not False]
    common = [flag for flag in flags if flag.is_all]
    computed = [flag for flag in common if not isinstance(flag.value, ast.Constant)]
    if len(computed) > 1:
        return not own
    summary = _summary(project, computed[0].value, made) if computed else None
    if summary == "all" and (len(common) > 1 or not _have_played(project, cls, flags)):
        return not own
    if summary:
        return all(_is_reached(flag, computed[0]) for flag in own)
    return all(any(_agree(flag, other) for other in computed or common) for flag in own)


def _flags(project: Project, made: ast.AST) -> list[_Flag] | None:
    """All that is put into a dict, or None if the code does not show it."""
    found = _entries(made)
    for use in project.flow.uses(made) if found is not None else ():
        outer, more = parent(use), list[_Flag]()
        if isinstance(outer, ast.Subscript) and isinstance(outer.ctx, ast.Store):
            value = parent(outer).value if isinstance(parent(outer), ast.Assign) else outer
            more = [_Flag(text_of(outer.slice) or outer.slice, value, outer)]
        elif isinstance(outer, ast.Attribute) and outer.attr not in _READERS:
            given = getattr(call_of(outer), "args", []) if outer.attr == "update" else []
            more = _entries(given[0]) if given else None
        elif isinstance(outer, ast.AugAssign):
            return None
        if found is None or more is None:
            return None
        found += more
    return found


def _entries(made: ast.AST) -> list[_Flag] | None:
    match made:
        case ast.DictComp():
            return [_Flag(made.key, made.value, made)]
        case ast.Call(func=ast.Attribute(attr="fromkeys"), args=[_, value]):
            return [_Flag(made, value, made)]
    items = dict_items(made)
    found: list[_Flag] = []
    for key, value in items or ():
        more = _entries(value) if key is None else [_Flag(key, value, made)]
        if more is None:
            return None
        found += more
    return None if items is None else found


def _summary(project: Project, value: ast.AST, made: ast.AST) -> str | None:
    """Which of `any(flags.values())` and `all(flags.values())` the value is."""
    match value:
        case ast.Call(args=[ast.Call(func=ast.Name(id="list"), args=[given]) | given]):
            is_own = last_name(given) == "values" and isinstance(given, ast.Call)
            owner = getattr(getattr(given, "func", None), "value", given)
            if is_own and made in project.flow.origins(owner):
                return last_name(value) if last_name(value) in ("any", "all") else None
    return None


def _have_played(project: Project, cls: ast.ClassDef, flags: list[_Flag]) -> bool:
    """Whether each flag is for an agent that has acted, or that `reset` observes."""
    step, reset = (project.classes.method(cls, name) for name in ("step", "reset"))
    if not step or not reset:
        return False
    results = (o for one in returns(reset) for o in project.flow.origins(one.value or one))
    firsts = (first for result in results for first in getattr(result, "elts", [result])[:1])
    casts = [
        {_agents(flag) for flag in _flags(project, made) or () if _is_certain(flag)}
        for first in firsts
        for made in project.flow.origins(first)
    ]
    known = set.intersection(*casts) if casts else set()
    grown = {f"self.{target.attr}" for target in additions(project, cls)}
    known = {agents for agents in known if agents and not any(name in agents for name in grown)}
    known.update(parameter.arg for parameter in step.args.args[1:2])
    return all(flag.is_all or _agents(flag) in known for flag in flags)


def _agents(flag: _Flag) -> str | None:
    """A text that stands for the agents of a flag: one id, or what its loop goes through."""
    if isinstance(flag.key, str | ast.Constant):
        return repr(getattr(flag.key, "value", flag.key))
    if flag.key is flag.site and isinstance(flag.site, ast.Call):
        return ast.unparse(flag.site.args[0])
    loops = getattr(flag.site, "generators", None) or [enclosing(flag.site, ast.For)]
    if len(loops) != 1 or (loop := loops[0]) is None:
        return None
    key, target, items = map(ast.unparse, (flag.key, loop.target, loop.iter))
    if key == target or (items.endswith(".items()") and target.startswith(f"({key},")):
        return items.removesuffix(".items()").removesuffix(".keys()")
    return f"{key} for {target} in {items}"


def _is_certain(flag: _Flag) -> bool:
    """Whether no agent is left out."""
    if any(loop.ifs for loop in getattr(flag.site, "generators", ())):
        return False
    if not isinstance(flag.site, ast.Subscript):
        return True
    loop = parent(statement_of(flag.site))
    jumps = {ast.Continue, ast.Break}
    return isinstance(loop, ast.For) and jumps.isdisjoint(map(type, all_nodes(loop)))


def additions(project: Project, cls: ast.ClassDef) -> list[ast.Attribute]:
    """Each `self.name` that may gain members, or get another value, during an episode."""
    found = []
    for owner in project.classes.own_mro(cls):
        for node in chain.from_iterable(project.flow.self_accesses(owner).values()):
            method, outer = enclosing(node, ast.FunctionDef), parent(node)
            if method and method.name in ("__init__", "reset"):
                continue
            is_stored = isinstance(node.ctx, ast.Store) and not _only_shrinks(node)
            gets_item = isinstance(outer, ast.Subscript) and isinstance(outer.ctx, ast.Store)
            gets_item = gets_item and outer.value is node
            if is_stored or gets_item or getattr(outer, "attr", None) in _ADDERS:
                found.append(node)
    return found


def _only_shrinks(target: ast.Attribute) -> bool:
    match parent(target):
        case ast.Assign(value=ast.List(elts=[])):
            return True
        case ast.Assign(value=ast.ListComp(elt=kept, generators=[loop])):
            return [*map(source_of, (kept, target))] == [*map(source_of, (loop.target, loop.iter))]
    return False


def _between(flag: _Flag, common: _Flag) -> list[ast.stmt]:
    """The statements from one to the other, if `common` is set whenever `flag` is."""
    block = block_of(statement_of(common.site))
    outer = next((node for node in ancestors(flag.site) if node in block), None)
    if not isinstance(outer, ast.stmt):
        return []
    first, last = sorted(map(block.index, (outer, statement_of(common.site))))
    jumps = (node for line in block[first:last] for node in all_nodes(line))
    return [] if ast.Return in map(type, jumps) else block[first : last + 1]


def _is_reached(flag: _Flag, common: _Flag) -> bool:
    is_earlier = statement_of(flag.site).lineno <= statement_of(common.site).lineno
    return is_earlier and bool(_between(flag, common))


def _agree(flag: _Flag, common: _Flag) -> bool:
    """Whether both are the same expression, and nothing changes its value in between."""
    parts, lines = all_nodes(flag.value), _between(flag, common)
    if not lines or ast.dump(flag.value) != ast.dump(common.value) or ast.Call in map(type, parts):
        return False
    spelled = set(map(last_name, parts))
    is_local = ast.Attribute not in map(type, parts)
    for node in (node for line in lines for node in all_nodes(line)):
        if isinstance(node, ast.Name | ast.Attribute) and not is_read(node):
            if last_name(node) in spelled:
                return False
        elif is_name(node, "self") and call_of(parent(node)) and not is_local:
            return False
    return True
