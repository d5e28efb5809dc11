"""One walk of the tracer over a value: back to its origins, then forwards from each step."""

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..index.scopes import definitions
from ..index.syntax import (
    call_of,
    is_dict,
    is_name,
    is_read,
    last_name,
    parent,
    text_of,
    unpacked_in,
)
from .keys import BUILDERS, POSITIONAL, RETURNS_CONFIG, SAVED, TRANSLATOR
from .settings import Entry, Form, Read, Settings

if TYPE_CHECKING:
    from .tracing import Tracer

_MERGING = {ast.Call, ast.BinOp}


class Walk:
    def __init__(self, tracer: "Tracer", enters_overlays: bool = True) -> None:
        self._tracer, self._enters_overlays = tracer, enters_overlays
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

    def _overlays(self, nodes: Sequence[ast.expr]) -> list[tuple[ast.AST, bool]]:
        """Notes what is merged in, and gives the steps into it."""
        self.found.overlays += nodes
        return [(node, True) for node in nodes] if self._enters_overlays else []

    def _merge(self, node: ast.expr, builder: ast.Call | None = None) -> None:
        for step, is_part in self._overlays([node]):
            self.back(step, is_part, builder)

    def back(self, start: ast.AST, is_part: bool, builder: ast.Call | None = None) -> None:
        tracer, found = self._tracer, self.found
        stack = [(start, is_part)]
        while stack:
            node, is_part = stack.pop()
            if type(node) is ast.Constant:
                found.absent.append(node)
                continue
            if node in self._backed:
                continue
            self._backed.add(node)
            self.forward(node, builder)
            if _is_variable(node) and (steps := tracer.sources(node)):
                stack += [(step, is_part) for step in steps]
            elif (choices := tracer.choices(node)) is not None:
                found.searched.append(node)
                stack += ((choice, is_part) for choice in choices)
            elif is_dict(node) and isinstance(node, ast.expr):
                (found.parts if is_part else found.bases).append(node)
                self._literal(node, builder)
                stack += self._overlays(unpacked_in(node))
            elif isinstance(node, ast.DictComp):
                (found.parts if is_part else found.bases).append(node)
                found.entries.append(Entry(None, node.key, node.value, node, Form.ITEM, builder))
            elif isinstance(node, ast.expr) and tracer.is_root(node):
                self._rooted = True
                found.bases.append(node)
                for parameter in tracer.own_selves(node):
                    tracer.connect(node, parameter)
                if isinstance(node, ast.Call) and last_name(node) == "from_dict":
                    stack += self._overlays(node.args)
            elif steps := tracer.copied(node):
                stack += ((step, is_part) for step in steps)
            elif inputs := tracer.merged_in(node):
                stack += [(inputs[0], is_part), *self._overlays(inputs[1:])]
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
            elif type(node) is ast.Call and last_name(node) in (TRANSLATOR, SAVED):
                found.opaque.append(node)  # Its insides would join all the configs that use it.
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
            spelled, form = self._tracer.key, Form.ITEM
            self.found.entries += [
                Entry(spelled(key), key, value, node, form, builder)
                for key, value in zip(node.keys, node.values, strict=True)
                if key is not None
            ]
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
                self._merge(keyword.value, builder)
            else:
                entry = Entry(keyword.arg, keyword, keyword.value, call, form, builder)
                self.found.entries.append(entry)

    def _visit(self, node: ast.AST) -> None:
        tracer, builder, outer = self._tracer, self._builders[node], parent(node)
        if node in self.found.searched:
            return
        if type(node) is ast.Call and last_name(node) in ("copy", "deepcopy"):
            if tracer.is_shared(node):
                self.found.forks.append(node)
        consumer = parent(outer) if type(outer) is ast.keyword else outer
        if type(consumer) in _MERGING and node in (inputs := tracer.merged_in(consumer)):
            # Such a helper may change its first argument; its insides are not about one config.
            if node is inputs[0] and (self._rooted or isinstance(parent(consumer), ast.Expr)):
                self.back(consumer, False)
            return
        for sink in tracer.sinks(node):
            self.forward(sink, builder)
        if type(outer) is ast.Assign or not isinstance(node, ast.expr):
            return
        if isinstance(outer, ast.AugAssign) and outer.target is node:
            self._merge(outer.value, builder)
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
        elif type(outer) is ast.Call and is_name(outer.func, "setattr"):
            if len(outer.args) == 3 and outer.args[0] is node:
                _, key, value = outer.args
                self.found.entries.append(Entry(None, key, value, outer, Form.STORE, builder, True))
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
        if method in RETURNS_CONFIG:
            self.forward(call, builder)
        if method in BUILDERS:
            found.calls.append(call)
            for key, value in zip(POSITIONAL.get(method, ()), call.args, strict=False):
                found.entries.append(Entry(key, value, value, call, Form.ARGUMENT, call))
            self._keywords(call, Form.ARGUMENT, call)
        elif method in ("update", "update_from_dict"):
            for given in call.args:
                self._merge(given, builder)
            if method == "update":
                self._keywords(call, Form.KEYWORD, builder)
            elif call.keywords:
                self._merge(call.keywords[0].value)
        elif method == "setdefault" and len(call.args) == 2:
            key, value = call.args
            found.entries.append(
                Entry(self._tracer.key(key), key, value, call, Form.DEFAULT, builder)
            )
        elif method in ("get", "pop") and call.args and (key := text_of(call.args[0])):
            found.reads.append(Read(key, call.args[0], call, receiver))


def _is_variable(node: ast.AST) -> bool:
    return type(node) is ast.Name and type(parent(node)) is not ast.AugAssign


def _extends(outer: ast.AST, node: ast.expr) -> bool:
    """Whether `outer` is a dict made from this one. One that goes straight into a call is skipped:
    if that call is a launch, the dict is found from there."""
    return node in unpacked_in(outer) and not isinstance(parent(outer), ast.keyword | ast.Call)
