"""Follows a config back to where it is made, then forwards to all that writes or reads it.

Going backwards only from the seeds and from what is merged in keeps out other values that merely
pass through the same helper.
"""

import ast
import re
from collections.abc import Iterable, Sequence

from ..index.caching import cached_method
from ..index.project import Project, fact
from ..index.syntax import (
    is_read,
    last_name,
    own_nodes,
    parent,
    self_parameter,
    text_of,
)
from .algorithms import algorithm_class
from .collected import added_to, collections, taken_from
from .indirect import passed_indirectly
from .keys import BUILDERS, RETURNS_CONFIG
from .settings import Form, Settings
from .walk import Walk

_RAY_MERGES = {"merge_dicts", "deep_update", "merge_trainer_configs", "merge_algorithm_configs"}
_RAY_MERGES |= {"with_base_config"}
_MERGE_NAME = re.compile("merge|update|overwrite|override", re.IGNORECASE)
_DEFAULTS = re.compile(r"ray\.rllib\..*(DEFAULT_CONFIG|COMMON_CONFIG|MODEL_DEFAULTS)")
_COPIES = ("copy.copy", "copy.deepcopy", "collections.OrderedDict")
_DETOURS = {ast.arg, ast.Name, ast.Subscript}
_MAX_DEPTH = 3


class Tracer:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._flow = project.flow
        self._before: dict[ast.AST, list[ast.AST]] = {}
        self._after: dict[ast.AST, list[ast.AST]] = {}
        self._elements: dict[ast.AST, list[ast.AST]] = {}
        self._made_at: dict[ast.AST, list[ast.expr]] = {}
        self._objects: dict[tuple[ast.AST, ...], bool] = {}
        self._gathered: dict[ast.AST, list[ast.AST]] = {}
        self._detoured: set[ast.AST] = set()
        self._depth = 0

    def connect(self, source: ast.AST, target: ast.AST) -> None:
        """Adds a step that a library takes, such as Tune's from a config to a trainable."""
        if source not in self._before.setdefault(target, []):
            self._before[target].append(source)
            self._after.setdefault(source, []).append(target)

    def trace(
        self, seeds: Iterable[ast.AST], parts: Iterable[ast.AST] = (), held: Iterable[ast.AST] = ()
    ) -> Settings:
        """`parts` are merged into the value; `held` hold it, and are only followed forwards."""
        walk = Walk(self)
        for node in seeds:
            walk.back(node, is_part=False)
        for node in parts:
            walk.back(node, is_part=True)
        for node in held:
            walk.forward(node)
        return walk.finish()

    def without_overlays(self, seeds: Iterable[ast.AST]) -> Settings:
        """The value itself, with what is merged into it only listed."""
        walk = Walk(self, enters_overlays=False)
        for node in seeds:
            walk.back(node, is_part=False)
        return walk.finish()

    def made_at(self, seed: ast.AST) -> list[ast.expr]:
        """The bases and parts that lie behind a value. Much cheaper than `trace`."""
        if seed not in self._made_at:
            walk = Walk(self)
            walk.back(seed, is_part=False)
            self._made_at[seed] = [*walk.found.bases, *walk.found.parts]
        return self._made_at[seed]

    def inside(self, outer: Settings, *settings: str) -> Settings:
        """The dict under a key."""
        entries = outer.find(*settings)
        values = [entry.value for entry in entries]
        stores = [entry.holder for entry in entries if entry.form is Form.DEFAULT]
        held = [*(read.node for read in outer.reads_of(*settings)), *stores]
        return self.trace(values, held=held) if values or held else Settings()

    @cached_method
    def is_root(self, node: ast.AST) -> bool:
        """Whether this makes a config with all of Ray's defaults."""
        if not isinstance(node, ast.Call):
            return is_read(node) and bool(
                _DEFAULTS.fullmatch(self.project.names.qualified(node) or "")
            )
        if last_name(node) == "get_default_config" and not self._flow.callees(node):
            return True
        callee = node.func
        if isinstance(callee, ast.Attribute) and callee.attr == "from_dict":
            callee = callee.value
            if isinstance(callee, ast.Call):
                return self.is_root(callee)
        return any(map(self.is_config_class, self._flow.origins(callee)))

    def is_config_class(self, node: ast.AST) -> bool:
        if isinstance(node, ast.ClassDef):
            names = [base for base in self.project.classes.mro(node) if isinstance(base, str)]
        else:
            names = [self.project.names.qualified(node) or ""]
        found = (algorithm_class(n.rpartition(".")[2]) for n in names if n.startswith("ray.rllib."))
        return any(kind and kind[1] for kind in found)

    def is_object(self, node: ast.AST) -> bool:
        """Whether this may be a config object, as opposed to a dict."""

        def through(step: ast.AST) -> list[ast.AST] | None:
            if type(step) is ast.Name:
                return None
            return [] if last_name(step) in (*BUILDERS, "to_dict") else self.copied(step)

        starts = tuple((type(node) is ast.Name and self._flow.sources(node)) or [node])
        if starts not in self._objects:
            self._objects[starts] = any(
                type(origin) is ast.Call and (last_name(origin) in BUILDERS or self.is_root(origin))
                for origin in self._flow.origins_of_all(starts, through)
            )
        return self._objects[starts]

    def copied(self, node: ast.AST) -> list[ast.AST] | None:
        """What a builder call or a copy is made from."""
        if not isinstance(node, ast.Call):
            return None
        if node.args and not node.keywords and self.project.names.matches(node.func, *_COPIES):
            return [node.args[0]]
        method = node.func
        if isinstance(method, ast.Attribute) and method.attr in RETURNS_CONFIG:
            return [method.value]
        return None

    def is_shared(self, copy: ast.AST) -> bool:
        """Whether what is copied may have other uses."""
        for source in self.copied(copy) or ():
            binders = self.project.names.targets(source) if isinstance(source, ast.Name) else []
            if len(binders) == 1 and len(self.project.names.references(binders[0])) == 1:
                return isinstance(binders[0], ast.alias | ast.arg) and not self.is_root(source)
            return not isinstance(source, ast.Call) and not self.is_root(source)
        return False

    def own_selves(self, root: ast.AST) -> list[ast.arg]:
        """`self` in the methods of the project's config class, if the root is made from one."""
        cls = self._flow.class_of(root)
        line = self.project.classes.own_mro(cls) if cls else []
        return [found for owner in line for found in map(self_parameter, owner.body) if found]

    @cached_method
    def merged_in(self, node: ast.AST) -> Sequence[ast.expr]:
        """The inputs of a merge, the base first."""
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
            return [node.left, node.right]
        if not isinstance(node, ast.Call) or len(node.args) < 2:
            return []
        name = last_name(node) or ""
        if not (name in _RAY_MERGES or _MERGE_NAME.search(name)):
            return []
        callees = self._flow.callees(node)
        generic = any(map(_copies_any_key, callees)) if callees else name in _RAY_MERGES
        return [arg for arg in node.args if not isinstance(arg, ast.Constant)] if generic else []

    def choices(self, node: ast.AST) -> list[ast.AST] | None:
        """The values among which a Tune search space chooses."""
        values: ast.AST | None = None
        if isinstance(node, ast.Call) and node.args:
            if self.project.names.matches(node.func, "ray.tune*.grid_search", "ray.tune*.choice"):
                values = node.args[0]
        elif isinstance(node, ast.Dict) and len(node.keys) == 1:
            values = node.values[0] if text_of(node.keys[0]) == "grid_search" else None
        if values is None:
            return None
        if gathered := collections(self.project, values):
            return [member for one in gathered for member in one.members]
        origins = self._flow.origins(values)
        return [found for o in origins for found in getattr(o, "elts", None) or [o]]

    def values(self, node: ast.AST) -> list[ast.AST]:
        """The origins of a setting's value, with each choice of a search space."""
        return self._flow.origins(node, self.choices)

    def sources(self, node: ast.AST) -> list[ast.AST]:
        found = self._flow.sources(node)
        if type(node) in _DETOURS and node not in self._detoured:
            self._detoured.add(node)
            self._connect_detours(node, found)
        if node in self._gathered:
            return self._gathered[node]
        return [*found, *self._before.get(node, ())] or self._looked_up(node)

    def _connect_detours(self, node: ast.AST, plain: list[ast.AST]) -> None:
        """Adds the ways to a node that plain flow does not know."""
        if type(node) is ast.arg:
            for given in passed_indirectly(self.project, node):
                self.connect(given, node)
            return
        is_lookup = type(node) is ast.Subscript and not plain
        if is_lookup or type(parent(node)) in (ast.For, ast.comprehension, ast.Tuple):
            for one in taken_from(self.project, node):
                self._gathered.setdefault(node, []).extend(one.members)
                for member in one.members:
                    self._after.setdefault(member, []).extend(one.readers)

    def keyword_callers(self, node: ast.AST) -> list[tuple[ast.Call, list[ast.keyword]]]:
        """For a `**kwargs` parameter: each call, with the keywords that it collects."""
        arguments = parent(node)
        if not isinstance(arguments, ast.arguments) or arguments.kwarg is not node:
            return []
        named = {parameter.arg for parameter in (*arguments.args, *arguments.kwonlyargs)}
        callers = self._flow.callers(parent(arguments))
        return [(call, [k for k in call.keywords if k.arg not in named]) for call in callers]

    def sinks(self, node: ast.AST) -> list[ast.AST]:
        found = [*self._flow.sinks(node), *self._after.get(node, ())]
        if not found and type(parent(node)) in (ast.Call, ast.ListComp):
            found += (reader for one in added_to(self.project, node) for reader in one.readers)
        return found

    def _looked_up(self, node: ast.AST) -> list[ast.AST]:
        """`outer["config"]`, where `outer` was copied or updated, which plain flow gives up on."""
        key = text_of(node.slice) if isinstance(node, ast.Subscript) and is_read(node) else None
        if key is None or self._depth >= _MAX_DEPTH:
            return []
        if node not in self._elements:
            self._elements[node] = []
            self._depth += 1
            outer = self.trace([getattr(node, "value")])  # noqa: B009
            self._depth -= 1
            if outer.complete:
                self._elements[node] = [e.value for e in outer.entries if e.key == key]
                self._connect_readers(self._elements[node], outer, key)
        return self._elements[node]

    def _connect_readers(self, values: list[ast.AST], outer: Settings, key: str) -> None:
        """What is written through another `outer["config"]` lands in the same dict."""
        reads = (read.node for read in outer.reads if read.key == key)
        readers = [node for node in reads if isinstance(node, ast.Call) or is_read(node)]
        for value in values:
            self._after[value] = list(dict.fromkeys([*self._after.get(value, ()), *readers]))

    def key(self, node: ast.AST) -> str | None:
        value = node.value if type(node) is ast.Constant else self._flow.constant(node)
        return value if isinstance(value, str) else None


def _copies_any_key(function: ast.AST) -> bool:
    return any(
        isinstance(node, ast.Subscript) and not is_read(node) and isinstance(node.slice, ast.Name)
        for node in own_nodes(function)
    )


@fact
def tracer(project: Project) -> Tracer:
    return Tracer(project)
