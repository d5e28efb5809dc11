"""The places where code loads a data file, and the parts of the result that it takes out."""

import ast
import enum
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...index.project import Project
from ...index.syntax import (
    FUNCTIONS,
    argument,
    call_of,
    dict_items,
    enclosing,
    is_name,
    is_read,
    last_name,
    module_of,
    parent,
    positional_parameters,
    within,
)
from ..tracing import tracer
from .paths import ANYTHING, Bindings, fits, named_by, patterns_of

WRAPPER = "with_objects"
_YAML = (".yaml", ".yml", ".json")
_LOADS = ("load", "safe_load", "full_load", "unsafe_load")
_LOADERS = (*_LOADS, *(f"{name}_all" for name in _LOADS), "loads")
_MAX_HELPERS = 3
_MAX_KEYS = 8

Path = tuple[Any, ...]
"""Keys from the top of a file. `EVERY` stands for a key that only the running code tells."""
EVERY = ...


class _View(enum.Enum):
    """How an expression holds the value at a path."""

    VALUE = enum.auto()
    VALUES = enum.auto()
    PAIR = enum.auto()
    PAIRS = enum.auto()


_VIEWS = {"values": _View.VALUES, "items": _View.PAIRS, "popitem": _View.PAIR}
_LOOKUPS = ("get", "pop", "setdefault")
TAKING = (*_VIEWS, *_LOOKUPS)
"""The methods that take parts out of a dict."""
PASSING = ("list", "tuple", "iter")
_ELEMENT = {_View.VALUES: _View.VALUE, _View.PAIRS: _View.PAIR}


class Step(NamedTuple):
    """An expression that takes a part out of a loaded value."""

    node: ast.AST
    container: ast.AST
    path: Path
    default: ast.expr | None = None


@dataclass(eq=False)
class Site:
    call: ast.Call
    """The load itself, or the call of a helper that does nothing else."""
    suffixes: tuple[str, ...]
    patterns: list[str]
    many: bool
    """It yields the file's documents one by one."""
    held: dict[ast.AST, list[Path]] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    stores: list[tuple[Path, ast.AST]] = field(default_factory=list)
    """What the code itself puts at a path."""
    loaded_in: set[str] = field(default_factory=set)
    """The files with the loads themselves."""

    @property
    def wrapper(self) -> ast.Call | None:
        """The `with_objects(...)` that an earlier run put around it."""
        outer = parent(self.call)
        return outer if isinstance(outer, ast.Call) and last_name(outer) == WRAPPER else None

    @property
    def result(self) -> ast.Call:
        return self.wrapper or self.call


def overlaps(one: Path, other: Path) -> bool:
    """Whether one path can lie on the way to the other."""
    return all(EVERY in pair or pair[0] == pair[1] for pair in zip(one, other, strict=False))


def load_sites(project: Project, paths: list[str], among: set[str] | None) -> list[Site]:
    """Only a site that can read one of these paths, or a named file, is followed."""
    found: list[Site] = []
    formats = ("yaml", "json") if any(path.endswith(".json") for path in paths) else ("yaml",)
    words = project.files.holding(*formats) & project.files.candidates(*_LOADERS)
    for module in project.files.modules(words if among is None else words & among):
        uses = (n for name in _LOADERS for table in (module.attributes, module.names)
                for n in table.get(name, ()))  # fmt: skip
        for call in filter(None, map(call_of, uses)):
            suffixes = suffixes_of(project, call)
            given = argument(call, 0, "stream") or argument(call, 0, "fp")
            for outer, bound in _through_helpers(project, call, {}) if suffixes and given else ():
                patterns = patterns_of(project, given or call, bound)
                site = Site(outer, suffixes, patterns, (last_name(call) or "").endswith("_all"))
                if same := next((other for other in found if other.call is outer), None):
                    same.suffixes += suffixes
                else:
                    found.append(site)
                (same or site).loaded_in.add(module.path)
    # One loader may have a branch for each format.
    reading = {module_of(site.call) for site in found if _has_files(project, site, paths)}
    for site in found:
        if module_of(site.call) in reading:
            _follow(project, site)
    return found


def _has_files(project: Project, site: Site, paths: list[str]) -> bool:
    own = [path for path in paths if path.endswith(site.suffixes)]
    return any(
        any(fits(pattern, path) for path in own)
        if ANYTHING in pattern
        else named_by(pattern, module_of(site.call).path, project.files.paths)
        for pattern in site.patterns
    )


def suffixes_of(project: Project, call: ast.Call) -> tuple[str, ...]:
    """Of the files that the call can load; empty if it is no load."""
    if last_name(call) not in _LOADERS:
        return ()
    if project.names.matches(call.func, "json.load", "json.loads"):
        return (".json",)
    if project.names.matches(call.func, "yaml.*", "oyaml.*", "ruamel.yaml.*"):
        return _YAML
    owners = project.flow.origins(call.func.value) if isinstance(call.func, ast.Attribute) else []
    made = (owner.func for owner in owners if isinstance(owner, ast.Call))
    return _YAML if any(project.names.matches(m, "ruamel.yaml.YAML") for m in made) else ()


def _through_helpers(
    project: Project, call: ast.Call, bound: Bindings, depth: int = 0
) -> Iterator[tuple[ast.Call, Bindings]]:
    """`load("env.yaml")` and `load("ppo.yaml")` are two sites, if `load` only loads."""
    flow, helper = project.flow, enclosing(call, FUNCTIONS)
    callers = flow.callers(helper) if helper and depth < _MAX_HELPERS else []
    uses = flow.uses(call) if callers else []
    own = [parent(use) for use in uses if helper and within(use, helper)]
    works = any(isinstance(outer, ast.Subscript | ast.Attribute | ast.Call) for outer in own)
    returned = (origin for caller in callers for origin in flow.origins(caller))
    only_loads = set(callers) <= set(uses) and all(map(_is_loaded_or_empty, returned))
    if helper is None or works or not callers or not only_loads:
        yield call, bound
        return
    parameters = [*positional_parameters(helper), *helper.args.kwonlyargs]
    for caller in callers:
        given = {p: value for p in parameters if (value := flow.argument_for(caller, p))}
        yield from _through_helpers(project, caller, {**bound, **given}, depth + 1)


def _is_loaded_or_empty(origin: ast.AST) -> bool:
    is_empty = isinstance(origin, ast.Constant) or dict_items(origin) == []
    return is_empty or last_name(origin) in _LOADERS


def _follow(project: Project, site: Site) -> None:
    queue: list[tuple[ast.AST, Path, _View, ast.AST]] = []
    queue.append((site.result, (), _View.VALUES if site.many else _View.VALUE, site.result))
    seen: set[tuple[ast.AST, Path, _View]] = set()
    for node, path, view, container in queue:  # Grows on the way.
        if (node, path, view) in seen or len(path) > _MAX_KEYS:
            continue
        seen.add((node, path, view))
        if view is _View.VALUE:
            site.held.setdefault(node, []).append(path)
            container = node
        queue += ((sink, path, view, container) for sink in _copies(project, node, view))
        found = _parts(project, site, node, path) if view is _View.VALUE else _elements(node, view)
        for part, key, inner, default in found:
            if inner is _View.VALUE:
                site.steps.append(Step(part, container, (*path, *key), default))
            queue.append((part, (*path, *key), inner, container))
        if view is _View.VALUE:
            for read in _namespace_reads(project, node):
                site.steps.append(Step(read, node, path))
                queue.append((read, path, view, container))


def _copies(project: Project, node: ast.AST, view: _View) -> list[ast.AST]:
    outer, found = parent(node), list(project.flow.sinks(node))
    if node in tracer(project).merged_in(outer):
        return []  # The insides of a helper that merges any dicts say nothing about this one.
    if view is _View.VALUE:
        return found + [outer] * (tracer(project).copied(outer) == [node])
    passes = isinstance(outer, ast.Call) and last_name(outer) in PASSING
    return found + [outer] * passes


def _namespace_reads(project: Project, node: ast.AST) -> list[ast.Attribute]:
    """`args.config = load(...)`, where plain flow does not know what `args` is."""
    if not isinstance(node, ast.Attribute) or is_read(node) or project.flow.sinks(node):
        return []
    same = module_of(node).attributes.get(node.attr, [])
    if sum(not is_read(other) for other in same) > 1:
        return []
    owners = set(project.flow.origins(node.value))
    reads = (read for read in same if is_read(read) and not _may_precede(read, node))
    return [read for read in reads if owners.issuperset(project.flow.origins(read.value))]


def _may_precede(read: ast.expr, store: ast.expr) -> bool:
    """As in `args.config = load(args.config)`."""
    same_scope = enclosing(read, FUNCTIONS) is enclosing(store, FUNCTIONS)
    return same_scope and read.lineno <= (parent(store).end_lineno or 0)


_Part = tuple[ast.AST, Path, _View, ast.expr | None]


def _parts(project: Project, site: Site, node: ast.AST, path: Path) -> Iterator[_Part]:
    def key(given: ast.AST) -> Path:
        return (tracer(project).key(given) or EVERY,)

    outer = parent(node)
    if isinstance(outer, ast.Subscript) and outer.value is node:
        if is_read(outer):
            yield outer, key(outer.slice), _View.VALUE, None
        elif isinstance(outer.ctx, ast.Store):
            site.stores.append(((*path, *key(outer.slice)), outer))
    elif isinstance(outer, ast.Attribute) and (call := call_of(outer)):
        if outer.attr in _VIEWS:
            yield call, (), _VIEWS[outer.attr], None
        elif outer.attr in _LOOKUPS and call.args:
            yield call, key(call.args[0]), _View.VALUE, argument(call, 1)
        elif outer.attr == "update":
            given = tracer(project).trace(call.args)
            site.stores += (((*path, e.key or EVERY), e.value) for e in given.entries)
            site.stores += (((*path, k.arg or EVERY), k.value) for k in call.keywords)
            site.stores += (((*path, EVERY), origin) for origin in given.opaque)


def _elements(node: ast.AST, view: _View) -> Iterator[_Part]:
    outer = parent(node)
    if view is _View.PAIR:
        if isinstance(node, ast.Tuple | ast.List) and not is_read(node) and len(node.elts) == 2:
            yield node.elts[1], (EVERY,), _View.VALUE, None
        elif isinstance(outer, ast.Subscript) and getattr(outer.slice, "value", None) == 1:
            yield outer, (EVERY,), _View.VALUE, None
        return
    found: list[ast.AST] = []
    if isinstance(outer, ast.For | ast.comprehension) and outer.iter is node:
        found = [outer.target]
    elif isinstance(node, ast.Tuple | ast.List) and not is_read(node):
        found = list(node.elts)
    elif isinstance(outer, ast.Subscript) or is_name(getattr(outer, "func", None), "next"):
        found = [outer]
    for element in found:
        yield element, (EVERY,) * (view is _View.VALUES), _ELEMENT[view], None
