"""A data file as Python text, so that the rules can read and edit it like any dict literal.

base: &shared {lr: 0.1}      anchor_0 = {"lr": 0.1}
config:                      documents([{"base": anchor_0,
  <<: *shared                            "config": {**anchor_0, "env": opaque(0)}}])
  env: !include env.yaml
"""

import ast
import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

from ...index.caching import cached_property
from ...index.module import Module
from ...index.source import Place
from ...index.syntax import module_of, text_of
from .document import MAPPING, MERGE, SCALAR, Document, Node, Shape, merges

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
        self._shown_at: dict[ast.expr | None, int] = {}
        """In the order of this text, each with its offset in the file."""
        for node, value in zip(self.variables.values(), values, strict=True):
            self._match(node, value, node.start)
        self._shown_at[call] = 0
        for node, value in zip(document.roots, self.documents.elts, strict=True):
            self._match(node, value, node.start)
        self._shown = list(self._shown_at)

    @cached_property
    def node_of(self) -> dict[ast.AST | None, Node]:
        return {expression: node for node, expression in self.expression_of.items()}

    def _shown_before(self, offset: int) -> ast.expr | None:
        """The last value or key that starts at or before the offset."""
        index = bisect_right(self._shown, offset, key=self.start)
        return self._shown[index - 1] if index else None

    def home(self, offset: int) -> Place:
        return Place(self.document, self._shown_at.get(self._shown_before(offset), 0))

    def string_at(self, offset: int) -> ast.expr | None:
        """The string that starts here."""
        found = self._shown_before(offset)
        return found if text_of(found) is not None and self.start(found) == offset else None

    def objects(self) -> Iterator[tuple[str, ast.expr]]:
        """The Python objects that the file asks for, by name."""
        for node in filter(is_object, self.opaque):
            if node in self.expression_of:
                yield node.value.split(":")[1], self.expression_of[node]

    def _used(self, node: Node) -> str:
        name = self._names.get(node.target) if self._names else None
        return name or self._spelled(node)

    def _spelled(self, node: Node) -> str:
        shape, used = node.shape, self._used
        if shape is SCALAR and (text := _literal(node.value)):
            return text
        if shape is MAPPING:
            items = [
                f"{used(key)}: {used(value)}" if key else f"**{used(value)}"
                for key, value in python_order(node)
            ]
            return "{" + ", ".join(items) + "}"
        if shape is Shape.SEQUENCE:
            return f"[{', '.join(map(used, node.children))}]"
        self.opaque.append(node)
        return f"{OPAQUE}({len(self.opaque) - 1})"

    def _match(self, node: Node, value: Any, shown_at: int) -> None:
        """A value is shown at its key, above which a comment can always stand."""
        self._shown_at[value], kind = shown_at, type(value)
        if kind is not ast.Name:
            self.expression_of[node] = value
        if kind is ast.Dict:
            pairs = zip(python_order(node), value.keys, value.values, strict=True)
            for (key, item), shown_key, shown_item in pairs:
                if key:
                    self._match(key, shown_key, key.start)
                self._match(item, shown_item, (key or item).start)
        elif kind is ast.List:
            for item, element in zip(node.children, value.elts, strict=True):
                self._match(item, element, item.start)


def _literal(value: object) -> str | None:
    """None for what stands in for an object."""
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, str) and value.startswith(OBJECT):
        return None
    text = ascii(value)
    return text.replace("'", '"') if '"' not in text else text


def is_tagged(value: ast.AST) -> bool:
    """Whether a file's own loader makes the value, which is most often a Tune search space."""
    shadow = module_of(value) if isinstance(value, ast.Call) else None
    node = shadow.node_of.get(value) if isinstance(shadow, Shadow) else None
    return node is not None and node.shape is Shape.OPAQUE


def is_object(node: Node) -> bool:
    return node.shape is Shape.SCALAR and str(node.value).startswith(OBJECT)


def python_order(mapping: Node) -> Sequence[tuple[Node | None, Node]]:
    """A mapping's own keys beat the merged ones wherever they stand, so those come first."""
    pairs = mapping.pairs
    merged = [(None, one) for key, value in pairs if key.shape is MERGE for one in merges(value)]
    return [*merged, *(pair for pair in pairs if pair[0].shape is not MERGE)] if merged else pairs


def merged_into(mapping: Node) -> Iterator[Node]:
    pairs = python_order(mapping) if mapping.shape is Shape.MAPPING else []
    for merged in (value.target for key, value in pairs if key is None):
        yield merged
        yield from merged_into(merged)
