"""A data file as Python text, so that the rules can read and edit it like any dict literal.

base: &shared {lr: 0.1}      anchor_0 = {"lr": 0.1}
config:                      documents([{"base": anchor_0,
  <<: *shared                            "config": {**anchor_0, "env": opaque(0)}}])
  env: !include env.yaml
"""

import ast
import math
from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain

from ...index.caching import cached_property
from ...index.module import Module
from ...index.source import Place
from ...index.syntax import module_of
from .document import Document, Node, Shape, merges

OBJECT = "python-object:"
"""Opens a string that the `with_objects` block replaces at the place where the file is loaded."""
OPAQUE = "opaque"


class Shadow(Module):
    def __init__(self, document: Document) -> None:
        self.document = document
        self.variables: dict[str, Node] = {}
        self.opaque: list[Node] = []
        self._names: dict[Node, str] = {}
        lines = []
        # In this order an anchor is assigned before any use of it.
        for node in sorted(document.aliased, key=lambda n: (n.end, -n.start)):
            name = f"anchor_{len(self.variables)}"
            lines.append(f"{name} = {self._spelled(node)}\n")
            self.variables[name], self._names[node] = node, name
        lines.append(f"documents([{', '.join(map(self._used, document.roots))}])\n")
        super().__init__(document.path, "".join(lines))
        values: list[ast.expr] = [getattr(s, "value") for s in self.tree.body]  # noqa: B009
        call = values.pop()
        assert isinstance(call, ast.Call) and isinstance(call.args[0], ast.List)
        self.call, self.documents = call, call.args[0]
        self.expression_of: dict[Node, ast.expr] = {}
        self._shown_at: dict[ast.expr, int] = {call: 0}
        for node, value in zip(self.variables.values(), values, strict=True):
            self._match(node, value)
        for node, value in zip(document.roots, self.documents.elts, strict=True):
            self._match(node, value)

    @cached_property
    def node_of(self) -> dict[ast.AST | None, Node]:
        return {expression: node for node, expression in self.expression_of.items()}

    @cached_property
    def _places(self) -> list[tuple[int, int]]:
        """Offsets in this text, which is ASCII, each with one in the file."""
        starts, shown = self.line_starts, self._shown_at.items()
        return sorted([(-1, 0), *((starts[e.lineno - 1] + e.col_offset, at) for e, at in shown)])

    def home(self, offset: int) -> Place:
        return Place(self.document, self._places[bisect_left(self._places, (offset + 1, 0)) - 1][1])

    def string_at(self, offset: int) -> ast.Constant | None:
        """The string that starts here."""
        return self._strings_by_start.get(offset)

    @cached_property
    def _strings_by_start(self) -> dict[int, ast.Constant]:
        starts, nodes = self.line_starts, chain.from_iterable(self.strings.values())
        return {starts[node.lineno - 1] + node.col_offset: node for node in nodes}

    def objects(self) -> Iterator[tuple[str, ast.expr]]:
        """The Python objects that the file asks for, by name."""
        for node in filter(is_object, self.opaque):
            if node in self.expression_of:
                yield node.value.split(":")[1], self.expression_of[node]

    def _used(self, node: Node) -> str:
        return self._names.get(node.target) or self._spelled(node)

    def _spelled(self, node: Node) -> str:
        if node.shape is Shape.SEQUENCE:
            return f"[{', '.join(map(self._used, node.children))}]"
        if node.shape is Shape.MAPPING:
            items = (
                f"{self._used(key)}: {self._used(value)}" if key else f"**{self._used(value)}"
                for key, value in python_order(node)
            )
            return "{" + ", ".join(items) + "}"
        value = node.value
        if node.shape is not Shape.SCALAR or is_object(node):
            self.opaque.append(node)
            return f"{OPAQUE}({len(self.opaque) - 1})"
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        text = ascii(value)
        return text.replace("'", '"') if '"' not in text else text

    def _match(self, node: Node, value: ast.expr, shown_at: int | None = None) -> None:
        """A value is shown at its key, above which a comment can always stand."""
        self._shown_at[value] = node.start if shown_at is None else shown_at
        if isinstance(value, ast.Name):
            return
        self.expression_of[node] = value
        if isinstance(value, ast.Dict):
            for (key, item), *found in zip(
                python_order(node), value.keys, value.values, strict=True
            ):
                if key and found[0]:
                    self._match(key, found[0])
                if found[1]:
                    self._match(item, found[1], key.start if key else None)
        elif isinstance(value, ast.List):
            for item, element in zip(node.children, value.elts, strict=True):
                self._match(item, element)


def is_tagged(value: ast.AST) -> bool:
    """Whether a file's own loader makes the value, which is most often a Tune search space."""
    shadow = module_of(value) if isinstance(value, ast.Call) else None
    node = shadow.node_of.get(value) if isinstance(shadow, Shadow) else None
    return node is not None and node.shape is Shape.OPAQUE


def is_object(node: Node) -> bool:
    return node.shape is Shape.SCALAR and str(node.value).startswith(OBJECT)


def python_order(mapping: Node) -> list[tuple[Node | None, Node]]:
    """A mapping's own keys beat the merged ones wherever they stand, so those come first."""
    merged: list[tuple[Node | None, Node]] = []
    own: list[tuple[Node | None, Node]] = []
    for key, value in mapping.pairs:
        if key.shape is Shape.MERGE:
            merged += ((None, one) for one in merges(value))
        else:
            own.append((key, value))
    return merged + own


def merged_into(mapping: Node) -> Iterator[Node]:
    pairs = python_order(mapping) if mapping.shape is Shape.MAPPING else []
    for merged in (value.target for key, value in pairs if key is None):
        yield merged
        yield from merged_into(merged)
