"""Follows a config back to where it is made, then forwards to all that writes or reads it.

Going backwards only from the seeds and from what is merged in keeps out other values that merely
pass through the same helper.
"""

import ast
import re
from collections.abc import Iterable

from ..index.project import Project, fact
from ..index.scopes import definitions
from ..index.syntax import (
    call_of,
    dict_items,
    is_read,
    last_name,
    own_nodes,
    parent,
    self_parameter,
    text_of,
)
from .algorithms import algorithm_class
from .keys import BUILDERS, POSITIONAL
from .settings import Entry, Form, Read, Settings

_RETURNS_CONFIG = {*BUILDERS, "copy", "update_from_dict", "to_dict"}
_RAY_MERGES = {"merge_dicts", "deep_update", "merge_trainer_configs", "merge_algorithm_configs"}
_RAY_MERGES |= {"with_base_config"}
_MERGE_NAME = re.compile("merge|update|overwrite|override", re.IGNORECASE)
_DEFAULTS = re.compile(r"ray\.rllib\..*(DEFAULT_CONFIG|COMMON_CONFIG|MODEL_DEFAULTS)")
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
        walk = _Walk(self)
        for node in seeds:
            walk.back(node, is_part=False)
        for node in parts:
            walk.back(node, is_part=True)
        for node in held:
            walk.forward(node)
        return walk.finish()

    def made_at(self, seed: ast.AST) -> list[ast.expr]:
        """The bases and parts that lie behind a value. Much cheaper than `trace`."""
        if seed not in self._made_at:
            walk = _Walk(self)
            walk.back(seed, is_part=False)
            self._made_at[seed] = [*walk.found.bases, *walk.found.parts]
        return self._made_at[seed]

    def inside(self, outer: Settings, *settings: str) -> Settings:
        """The dict under a key."""
        entries = outer.find(*settings)
        values = [entry.value for entry in entries]
        stores = [entry.holder for entry in entries if entry.form is Form.DEFAULT]
        return self.trace(values, held=[*(r.node for r in outer.reads_of(*settings)), *stores])

    def is_root(self, node: ast.AST) -> bool:
        """Whether this makes a config with all of Ray's defaults."""
        if not isinstance(node, ast.Call):
            return bool(_DEFAULTS.fullmatch(self.project.names.qualified(node) or ""))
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
        if node.args and self.project.names.matches(node.func, "copy.copy", "copy.deepcopy"):
            return [node.args[0]]
        method = node.func
        if isinstance(method, ast.Attribute) and method.attr in _RETURNS_CONFIG:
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

    def merged_in(self, node: ast.AST) -> list[ast.expr]:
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
        elif isinstance(node, ast.Dict) and [text_of(key) for key in node.keys] == ["grid_search"]:
            values = node.values[0]
        if values is None:
            return None
        origins = self._flow.origins(values)
        return [found for o in origins for found in getattr(o, "elts", None) or [o]]

    def values(self, node: ast.AST) -> list[ast.AST]:
        """The origins of a setting's value, with each choice of a search space."""
        return self._flow.origins(node, self.choices)

    def sources(self, node: ast.AST) -> list[ast.AST]:
        found = [*self._flow.sources(node), *self._before.get(node, ())]
        return found or self._looked_up(node)

    def keyword_callers(self, node: ast.AST) -> list[tuple[ast.Call, list[ast.keyword]]]:
        """For a `**kwargs` parameter: each call, with the keywords that it collects."""
        arguments = parent(node)
        if not isinstance(arguments, ast.arguments) or arguments.kwarg is not node:
            return []
        named = {parameter.arg for parameter in (*arguments.args, *arguments.kwonlyargs)}
        callers = self._flow.callers(parent(arguments))
        return [(call, [k for k in call.keywords if k.arg not in named]) for call in callers]

    def sinks(self, node: ast.AST) -> list[ast.AST]:
        return [*self._flow.sinks(node), *self._after.get(node, ())]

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
        return self._elements[node]

    def key(self, node: ast.AST) -> str | None:
        value = self._flow.constant(node)
        return value if isinstance(value, str) else None


def _copies_any_key(function: ast.AST) -> bool:
    return any(
        isinstance(node, ast.Subscript) and not is_read(node) and isinstance(node.slice, ast.Name)
        for node in own_nodes(function)
    )


class _Walk:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self.found = Settings()
        self._backed: set[ast.AST] = set()
        self._builders: dict[ast.AST, ast.Call | None] = {}
        """Each node that holds the value, with the builder into which it is unpacked."""
        self._rooted = False

    def finish(self) -> Settings:
        for node in self.found.nodes:  # Grows on the way.
            self._visit(node)
        # What is popped from a dict of keywords never reaches the builder.
        found = self.found
        pops = [r for r in found.reads if last_name(r.node) == "pop" and self._builders[r.receiver]]
        if popped := {read.key for read in pops if isinstance(read.node, ast.Call)}:
            found.entries = [e for e in found.entries if not (e.is_unpacked and e.key in popped)]
            found.reads = [
                r for r in found.reads if not (self._builders[r.receiver] and r.key in popped)
            ]
        return found

    def forward(self, node: ast.AST, builder: ast.Call | None = None) -> None:
        if node not in self._builders:
            self._builders[node] = builder
            self.found.nodes.append(node)

    def back(self, start: ast.AST, is_part: bool, builder: ast.Call | None = None) -> None:
        tracer, found = self._tracer, self.found
        stack = [(start, is_part)]
        while stack:
            node, is_part = stack.pop()
            if isinstance(node, ast.Constant):
                found.absent.append(node)
            if node in self._backed or isinstance(node, ast.Constant):
                continue
            self._backed.add(node)
            self.forward(node, builder)
            if (choices := tracer.choices(node)) is not None:
                found.searched.append(node)
                stack += ((choice, is_part) for choice in choices)
            elif (items := dict_items(node)) is not None and isinstance(node, ast.expr):
                (found.parts if is_part else found.bases).append(node)
                self._literal(node, builder)
                stack += ((value, True) for key, value in items if key is None)
            elif isinstance(node, ast.DictComp):
                (found.parts if is_part else found.bases).append(node)
                found.entries.append(Entry(None, node.key, node.value, node, Form.ITEM, builder))
            elif isinstance(node, ast.expr) and tracer.is_root(node):
                self._rooted = True
                found.bases.append(node)
                for parameter in tracer.own_selves(node):
                    tracer.connect(node, parameter)
                if isinstance(node, ast.Call) and last_name(node) == "from_dict":
                    stack += ((given, True) for given in node.args)
            elif steps := tracer.copied(node):
                stack += ((step, is_part) for step in steps)
            elif inputs := tracer.merged_in(node):
                stack += ((given, is_part or given is not inputs[0]) for given in inputs)
            elif isinstance(node, ast.Call) and last_name(node) == "overrides":
                (found.parts if is_part else found.bases).append(node)
                self._keywords(node, Form.KEYWORD, builder)
            elif isinstance(node, ast.Call) and last_name(node) == "with_common_config":
                stack += ((given, is_part) for given in node.args)
            elif (
                isinstance(node, ast.Name)
                and getattr(parent(node), "target", None) is node
                and isinstance(parent(node), ast.AugAssign)
            ):
                stack += ((earlier, is_part) for earlier in definitions(node))
            elif callers := tracer.keyword_callers(node):
                for call, keywords in callers:
                    found.parts.append(call)
                    self._keywords(call, Form.KEYWORD, builder, keywords)
            elif steps := tracer.sources(node):
                stack += ((step, is_part) for step in steps)
            else:
                found.opaque.append(node)

    def _literal(self, node: ast.expr, builder: ast.Call | None) -> None:
        if isinstance(node, ast.Dict):
            self.found.entries += (
                Entry(self._tracer.key(key), key, value, node, Form.ITEM, builder)
                for key, value in zip(node.keys, node.values, strict=True)
                if key is not None
            )
        elif isinstance(node, ast.Call):
            self._keywords(node, Form.KEYWORD, builder)

    def _keywords(
        self,
        call: ast.Call,
        form: Form,
        builder: ast.Call | None,
        only: list[ast.keyword] | None = None,
    ) -> None:
        for keyword in call.keywords if only is None else only:
            if keyword.arg is None:
                self.back(keyword.value, True, builder)
            else:
                entry = Entry(keyword.arg, keyword, keyword.value, call, form, builder)
                self.found.entries.append(entry)

    def _visit(self, node: ast.AST) -> None:
        tracer, builder, outer = self._tracer, self._builders[node], parent(node)
        if node in self.found.searched:
            return
        if last_name(node) in ("copy", "deepcopy") and tracer.is_shared(node):
            self.found.forks.append(node)
        consumer = parent(outer) if isinstance(outer, ast.keyword) else outer
        if node in (inputs := tracer.merged_in(consumer)):
            # Such a helper may change its first argument; its insides are not about one config.
            if node is inputs[0] and (self._rooted or isinstance(parent(consumer), ast.Expr)):
                self.back(consumer, False)
            return
        for sink in tracer.sinks(node):
            self.forward(sink, builder)
        if not isinstance(node, ast.expr):
            return
        if isinstance(outer, ast.AugAssign) and outer.target is node:
            self.back(outer.value, True, builder)
        elif isinstance(outer, ast.Subscript) and outer.value is node:
            self._access(outer, tracer.key(outer.slice), outer.slice, node)
        elif isinstance(outer, ast.Attribute):
            if call := call_of(outer):
                self._method(call, outer.attr, node)
            elif outer.attr not in BUILDERS or not is_read(outer):
                self._access(outer, outer.attr, outer, node)
        elif isinstance(outer, ast.Compare) and outer.comparators == [node]:
            if isinstance(outer.ops[0], ast.In | ast.NotIn) and (key := text_of(outer.left)):
                self.found.reads.append(Read(key, outer.left, outer, node))
        elif tracer.copied(outer) == [node]:
            self.forward(outer, builder)
        elif self._rooted and _extends(consumer, node):
            self.back(consumer, True)

    def _access(self, access: ast.expr, key: str | None, name: ast.AST, receiver: ast.expr) -> None:
        statement, builder = parent(access), self._builders[receiver]
        on_object = isinstance(access, ast.Attribute) or self._tracer.is_object(receiver)
        if not isinstance(getattr(access, "ctx", None), ast.Store):
            if key is not None:
                self.found.reads.append(Read(key, name, access, receiver, on_object))
            return
        # Where the value is unpacked or augmented, the target stands for it: it has no literal.
        plain = isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value
        self.found.entries.append(
            Entry(key, name, plain or access, access, Form.STORE, builder, on_object)
        )

    def _method(self, call: ast.Call, method: str, receiver: ast.expr) -> None:
        found, builder = self.found, self._builders[receiver]
        if method in _RETURNS_CONFIG:
            self.forward(call, builder)
        if method in BUILDERS:
            found.calls.append(call)
            for key, value in zip(POSITIONAL.get(method, ()), call.args, strict=False):
                found.entries.append(Entry(key, value, value, call, Form.ARGUMENT, call))
            self._keywords(call, Form.ARGUMENT, call)
        elif method in ("update", "update_from_dict"):
            for given in call.args:
                self.back(given, True, builder)
            if method == "update":
                self._keywords(call, Form.KEYWORD, builder)
            elif call.keywords:
                self.back(call.keywords[0].value, True)
        elif method == "setdefault" and len(call.args) == 2:
            key, value = call.args
            found.entries.append(
                Entry(self._tracer.key(key), key, value, call, Form.DEFAULT, builder)
            )
        elif method in ("get", "pop") and call.args and (key := text_of(call.args[0])):
            found.reads.append(Read(key, call.args[0], call, receiver))


def _extends(outer: ast.AST, node: ast.expr) -> bool:
    """Whether `outer` is a dict made from this one. One that goes straight into a call is skipped:
    if that call is a launch, the dict is found from there."""
    unpacks = (None, node) in (dict_items(outer) or ())
    return unpacks and not isinstance(parent(outer), ast.keyword | ast.Call)


@fact
def tracer(project: Project) -> Tracer:
    return Tracer(project)
