"""Writes into the dicts that all shallow copies of a `DEFAULT_CONFIG` had in common.

Until Ray 1.12 a trainer also filled any other config up from that default.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from ..index.flow import UNKNOWN
from ..index.project import Project, fact
from ..index.scopes import scope_of
from ..index.syntax import (
    MUTATORS,
    ancestors,
    call_of,
    dict_items,
    enclosing,
    is_read,
    last_name,
    module_of,
    parent,
    statement_of,
    text_of,
    unpacked_in,
)
from .age import default_of_algorithm
from .algorithms import KEPT
from .certainty import always_set, conditions
from .launches import trainables_of
from .links import is_linked
from .rewrites import movable_runs
from .runs import Run
from .settings import Entry, Form

_LOOPS = (ast.For, ast.While, ast.ListComp, ast.DictComp, ast.GeneratorExp)


@dataclass(frozen=True)
class Write:
    """`copy[key][inner] = value`; `inner` is None where the code does not show it."""

    run: Run
    base: ast.expr
    key: str
    inner: str | None
    node: ast.expr
    value: ast.AST


@fact
def leaking_writes(project: Project) -> list[Write]:
    """Those that another config may have seen."""
    runs = movable_runs(project)
    copies = [(run, base) for run in runs for base in run.settings.bases]
    writes = [
        write
        for run, base in copies
        if default_of_algorithm(project, base) in (*KEPT, "")
        for write in _writes(run, base)
    ]
    own = {(write.base, write.node) for write in writes}
    return [
        write
        for write in writes
        if _reaches_next_copy(write)
        or any(_reaches(write, run, base) for run, base in copies if (base, write.node) not in own)
    ]


def _writes(run: Run, base: ast.expr) -> Iterator[Write]:
    flow = run.project.flow
    for holder in flow.uses(base, _shallow_copies):
        part = parent(holder)
        key = text_of(part.slice) if isinstance(part, ast.Subscript) and is_read(part) else None
        for use in flow.uses(part) if key else ():
            for inner, node, value in _changes(use):
                if key and not _is_replaced(run, base, key, node):
                    yield Write(run, base, key, inner, node, value)


def _shallow_copies(node: ast.AST) -> list[ast.AST]:
    outer = parent(node)
    if isinstance(outer, ast.Attribute):
        return [*filter(None, [call_of(outer)])] if outer.attr == "copy" else []
    is_copied = isinstance(outer, ast.Call) and last_name(outer) == "copy"
    return [outer] if is_copied or node in unpacked_in(outer) else []


def _changes(held: ast.AST) -> Iterator[tuple[str | None, ast.expr, ast.AST]]:
    """The key, the place and the value of each change that follows the expression."""
    first = outer = parent(held)
    while isinstance(outer, ast.Subscript) and outer.value is held and is_read(outer):
        held, outer = outer, parent(outer)
    inner = text_of(getattr(first, "slice", None))
    if isinstance(outer, ast.Subscript) and outer.value is held:
        yield inner, outer, outer
    elif getattr(outer, "attr", None) in MUTATORS and (call := call_of(outer)):
        items = dict_items(call.args[0]) if outer is first and call.args else None
        for key, value in items or [(inner, call)]:
            yield key if isinstance(key, str) else None, call, value


def _is_replaced(run: Run, base: ast.expr, key: str, write: ast.expr) -> bool:
    """Whether the copy has got a dict of its own by then."""
    given = [
        entry
        for entry in run.settings.find(key)
        if entry.form is not Form.DEFAULT and not _precedes(write, entry.holder)
    ]
    return any(
        _precedes(entry.holder, write) and conditions(entry.holder) <= conditions(write)
        for entry in given
    ) or always_set(run.project, run.settings, given, base)


def _precedes(first: ast.AST, second: ast.AST) -> bool:
    lines = statement_of(first).lineno, statement_of(second).lineno
    return scope_of(first) is scope_of(second) and lines[0] < lines[1]


def _reaches(write: Write, run: Run, base: ast.expr) -> bool:
    project, algorithm = run.project, default_of_algorithm(run.project, write.base)
    launches = [launch.call for launch in run.launches]
    built = (t for call in launches for t in trainables_of(project, getattr(call, "func", call)))
    if algorithm not in {default_of_algorithm(project, base), *(t.algorithm for t in built)}:
        return False
    here, there = module_of(write.node), module_of(base)
    if not (here is there or is_linked(project, here, there) or is_linked(project, there, here)):
        return False
    if not _is_repeated(project, write.node):
        is_over = launches and all(_precedes(call, write.node) for call in launches)
        if is_over or _exclude(project, write.node, base):
            return False
    entries = run.inside(write.key).entries
    own = (e for e in entries if e.key and e.key == write.inner and e.holder is not write.node)
    return not any(_wins(entry, write, base, launches) for entry in own)


def _wins(entry: Entry, write: Write, base: ast.expr, launches: list[ast.expr]) -> bool:
    """Whether a config's own value for the key is what it was built with."""
    flow, place = write.run.project.flow, entry.holder
    if not conditions(place) <= conditions(base):
        return False
    value = flow.constant(entry.value)
    is_equal = value is not UNKNOWN and value == flow.constant(write.value)
    if is_equal or entry.form is not Form.STORE:
        return True
    if flow.origins(entry.value) == flow.origins(write.value) or _precedes(write.node, place):
        return True
    is_elsewhere = scope_of(write.node) is not scope_of(place)
    return is_elsewhere and bool(launches) and all(_precedes(place, call) for call in launches)


def _reaches_next_copy(write: Write) -> bool:
    """Where one line makes several copies: the next skips the write, or undoes it for this one."""
    project, base = write.run.project, write.base
    if not _is_repeated(project, base):
        return False
    if scope_of(write.node) is scope_of(base) and not conditions(write.node) <= conditions(base):
        entries = write.run.inside(write.key).entries
        others = [e.holder for e in entries if e.key == write.inner and e.holder is not write.node]
        is_else = (_are_branches(write.node, other) for other in others)
        if not any(is_else) and not any(conditions(other) <= conditions(base) for other in others):
            return True
    calls = [launch.call for launch in write.run.launches]
    is_built = all(_precedes(write.node, c) and conditions(base) <= conditions(c) for c in calls)
    return not is_built and len(project.flow.origins(write.value)) > 1


def _callers(project: Project, node: ast.AST) -> list[ast.Call]:
    function = enclosing(node, ast.FunctionDef)
    return project.flow.callers(function) if function else []


def _is_repeated(project: Project, node: ast.AST) -> bool:
    calls = _callers(project, node)
    pairs = (pair for pair in combinations(calls, 2) if len(set(map(module_of, pair))) == 1)
    in_loop = any(enclosing(one, _LOOPS) for one in (node, *calls))
    return in_loop or not all(_are_branches(*pair) for pair in pairs)


def _exclude(project: Project, first: ast.AST, second: ast.AST) -> bool:
    """Whether only one of the two runs, or only one of their functions is called."""
    ones, others = (_callers(project, node) or [node] for node in (first, second))
    apart = (_are_branches(one, other) for one in ones for other in others)
    return _are_branches(first, second) or all(apart)


def _are_branches(first: ast.AST, second: ast.AST) -> bool:
    paths = [first, *ancestors(first)], [second, *ancestors(second)]
    fork = next((node for node in paths[0] if node in paths[1]), None)
    if not isinstance(fork, ast.If):
        return False
    arms = (path[path.index(fork) - 1] for path in paths)
    return {(arm in fork.body) - (arm in fork.orelse) for arm in arms} == {1, -1}
