"""Finds the chains of look-ups with which code reads a result, such as `r["info"].get("x")`."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from ...configs.files.known import data_files
from ...configs.outside import destination
from ...index.caching import cached_property
from ...index.project import Project, fact
from ...index.syntax import call_of, is_read, last_name, module_of, parent, text_of
from .looped_keys import loop_reads
from .owners import Owners, is_generated, owners_of, uses_rllib
from .paths import ANY, CONSTANTS, EVALUATION, WORDS, Path
from .values import Key, Shape, Step, Value, step_at, step_from, step_with, values


@dataclass(eq=False)
class Chain:
    project: Project
    base: ast.expr
    """Holds a result, or a part of one."""
    steps: list[Step]

    @property
    def node(self) -> ast.expr:
        return self.steps[-1].node

    @cached_property
    def keys(self) -> tuple[Key, ...]:
        keys = [values(self.project).key(step.key) for step in self.steps]
        last = self.steps[-1].key
        if last in _looped(self.project) or (keys[-1] in WORDS and self._varies(last)):
            keys[-1] = Key(ANY)  # It has one value today, but the code is meant for any.
            keys[-1].node = last
        return tuple(keys)

    def _varies(self, key: ast.expr) -> bool:
        def is_open(node: ast.AST) -> bool:
            outer = parent(parent(node)) if isinstance(parent(node), ast.Tuple) else parent(node)
            return isinstance(node, ast.arg) or isinstance(outer, ast.For | ast.comprehension)

        return any(
            map(is_open, self.project.flow.origins(key, lambda n: [] if is_open(n) else None))
        )

    @cached_property
    def bases(self) -> list[Value]:
        return values(self.project).nested(self.base)

    @cached_property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys((*base.path, *self.keys) for base in self.bases))

    @cached_property
    def owners(self) -> Owners:
        return owners_of(self.project, self.node, (v.algorithm or v.origin for v in self.bases))

    @property
    def from_logs(self) -> bool:
        return all(value.from_logs for value in self.bases)

    @property
    def is_mixed(self) -> bool:
        """Whether the base may also be a dict of the user's."""
        found = values(self.project).of(self.base)
        return any(value.shape in (Shape.OWN, Shape.FLAT) for value in found)

    @property
    def writes(self) -> bool:
        last = self.steps[-1]
        return last.how in ("pop", "setdefault") or (last.how == "index" and not is_read(last.node))


@fact
def spelled_keys(project: Project) -> list[ast.expr]:
    """The strings, and Ray's constants, that hold a word of an old key."""
    if not uses_rllib(project):
        return []
    found: list[ast.expr] = project.references(*(f"ray.*.{name}" for name in CONSTANTS))
    words = {*WORDS}
    for module in [*project.mentioning(*WORDS), *data_files(project).shadows.values()]:
        for text, nodes in module.strings.items():
            if len(text) < 200 and not words.isdisjoint(text.removeprefix("min-").split("/")):
                found += nodes
    # `"evaluation" in result` changes its meaning.
    for module in project.ray_modules:
        found += (n for n in module.strings.get(EVALUATION, ()) if step_with(n))
    return [node for node in found if not is_generated(node)]


@fact
def key_uses(project: Project) -> dict[ast.expr, list[ast.AST]]:
    """Where each of those goes, also as a part of a longer string or an option's default."""

    def through(node: ast.AST) -> list[ast.AST]:
        outer = parent(node)
        if isinstance(outer, ast.JoinedStr) and outer.values[0] is node:
            return [outer]
        if isinstance(outer, ast.BinOp) and outer.left is node:
            return [outer]
        if getattr(outer, "attr", None) == "format" and (call := call_of(outer)):
            return [call]
        is_default = isinstance(outer, ast.keyword) and outer.arg == "default"
        return _option_reads(project, outer) if is_default else []

    return {node: project.flow.uses(node, through) for node in spelled_keys(project)}


@fact
def _looped(project: Project) -> dict[ast.AST, list[ast.AST]]:
    """The old keys, as strings or keywords, that each use of a loop variable can hold."""
    found: dict[ast.AST, list[ast.AST]] = {}
    keywords = project.keywords(*WORDS) if uses_rllib(project) else ()
    places = [(key, use) for key, uses in key_uses(project).items() for use in uses]
    for key, place in [*places, *((k, k) for k in keywords if not is_generated(k))]:
        for read in loop_reads(project, place):
            found.setdefault(read, []).append(key)
    return found


def _option_reads(project: Project, default: ast.AST) -> list[ast.AST]:
    call = parent(default)
    if last_name(call) != "add_argument" or not call.args:
        return []
    reads = project.attributes(*filter(None, [destination(call)]))
    return [node for node in reads if is_read(node) and not project.flow.sources(node)]


def _chain_through(project: Project, step: Step) -> Chain | None:
    steps = [step]
    while (inner := step_at(steps[0].container)) and inner.how in ("index", "get", "setdefault"):
        steps.insert(0, inner)
    while steps[-1].how in ("index", "get", "setdefault") and (outer := step_from(steps[-1].node)):
        steps.append(outer)
    for index, first in enumerate(steps):
        if values(project).nested(first.container):
            return Chain(project, first.container, steps[index:])
    return None


@fact
def chains(project: Project) -> list[Chain]:
    """Starts at the old keys, then takes in whatever else is read from the same results."""
    found: dict[ast.AST, Chain] = {}
    keys = (use for uses in key_uses(project).values() for use in uses)
    queue = list(filter(None, map(step_with, [*keys, *_looped(project)])))
    followed: set[ast.AST] = set()
    for step in queue:
        chain = _chain_through(project, step)
        if chain is None or chain.node in found or is_generated(chain.node):
            continue
        found[chain.node] = chain
        for holder in {chain.node, *(value.origin for value in chain.bases)} - followed:
            followed.add(holder)
            queue += _steps_from(project, holder)
    return sorted(found.values(), key=_position)


def _position(chain: Chain) -> tuple[str, int]:
    return module_of(chain.node).path, module_of(chain.node).start(chain.node)


def _steps_from(project: Project, holder: ast.AST) -> Iterator[Step]:
    for use in project.flow.uses(holder, _loop_values):
        if step := step_from(use):
            yield step


def _loop_values(node: ast.AST) -> list[ast.AST]:
    """The loop variable that holds the values of a dict."""
    if getattr(parent(node), "attr", None) not in ("items", "values"):
        return []
    loop = parent(parent(parent(node)))
    if not isinstance(loop, ast.For | ast.comprehension):
        return []
    return [loop.target.elts[-1] if isinstance(loop.target, ast.Tuple) else loop.target]


@fact
def _literals_by_use(project: Project) -> dict[ast.AST, list[ast.expr]]:
    found: dict[ast.AST, list[ast.expr]] = {}
    for node, uses in key_uses(project).items():
        for use in uses:
            found.setdefault(use, []).append(node)
    return found


def literals_of(project: Project, key: ast.expr) -> dict[ast.AST, str]:
    """The whole strings that a key can be, by the string or keyword that spells each."""
    nodes = [*project.flow.origins(key), *_literals_by_use(project).get(key, ())]
    nodes += _looped(project).get(key, ())
    whole = (node for node in nodes if not isinstance(parent(node), ast.JoinedStr | ast.BinOp))
    texts = {node: node.arg if isinstance(node, ast.keyword) else text_of(node) for node in whole}
    return {node: text for node, text in texts.items() if text}
