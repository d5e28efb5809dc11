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
from typing import TypeVar

from ...index.caching import cached_property
from ...index.module import Module
from ...index.source import Place
from ...index.syntax import module_of, position_of, text_of
from .document import ALIAS, MAPPING, MERGE, SCALAR, SEQUENCE, Document, Node, Shape, merges

OBJECT = "python-object:"
"""Opens a string that the `with_objects` block replaces at the place where the file is loaded."""
OPAQUE = "opaque"
_LOAD = ast.Load()

Made = TypeVar("Made", bound=ast.expr | ast.stmt)


class Shadow(Module):
    def __init__(self, document: Document) -> None:
        written = _Writer(document)
        super().__init__(document.path, "".join(written.parts), written.tree)
        self.document, self.variables, self.opaque = document, written.variables, written.opaque
        self.call, self.documents = written.call, written.documents
        self.expression_of, self._shown_at = written.expression_of, written.shown_at
        self._shown = list(self._shown_at)
        self.quote = '"'

    @cached_property
    def node_of(self) -> dict[ast.AST | None, Node]:
        return dict(zip(self.expression_of.values(), self.expression_of, strict=True))

    def _shown_before(self, offset: int) -> ast.expr | None:
        """The last value or key that starts at or before the offset."""
        line, column = self.position(offset)
        index = bisect_right(self._shown, (line, column - 1), key=position_of)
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


class _Writer:
    """Writes a shadow's text, and builds the tree that parsing it would give in less time."""

    def __init__(self, document: Document) -> None:
        self.parts: list[str] = []
        self.variables: dict[str, Node] = {}
        self.opaque: list[Node] = []
        self.expression_of: dict[Node, ast.expr] = {}
        self.shown_at: dict[ast.expr | None, int] = {}
        """In the order of the text, each with its offset in the file."""
        self._names: dict[Node, str] = {}
        self._line, self._column = 1, 0
        self.tree = ast.Module([], [])
        # In this order an anchor is assigned before any use of it.
        for node in sorted(document.aliased, key=lambda n: (n.end, -n.start)):
            name = f"anchor_{len(self.variables)}"
            target = self._token(ast.Name(name, ast.Store()), name)
            self._write(" = ")
            self._end_line(ast.Assign([target], self._value(node, node.start)))
            self.variables[name], self._names[node] = node, name
        self.documents = ast.List([], _LOAD)
        self.call = ast.Call(self._name("documents"), [self.documents], [])
        self.shown_at[self.call] = 0
        self._write("(")
        self._list(self.documents, document.roots)
        self._token(self.call, ")", 0)
        self._end_line(ast.Expr(self.call))

    def _write(self, text: str) -> None:
        self.parts.append(text)
        self._column += len(text)

    def _token(self, made: Made, text: str, start: int | None = None) -> Made:
        """Writes the text with which `made` ends. `start` is for one that began earlier."""
        self.parts.append(text)
        made.lineno = made.end_lineno = self._line
        made.col_offset = self._column if start is None else start
        made.end_col_offset = self._column = self._column + len(text)
        return made

    def _end_line(self, statement: ast.stmt) -> None:
        self.tree.body.append(self._token(statement, "", 0))
        self._write("\n")
        self._line, self._column = self._line + 1, 0

    def _name(self, name: str) -> ast.Name:
        return self._token(ast.Name(name, _LOAD), name)

    def _value(self, node: Node, shown_at: int) -> ast.expr:
        """A value is shown at its key, above which a comment can always stand."""
        if node.aliased or node.shape is ALIAS:
            if name := self._names.get(node.target):
                self.shown_at[made := self._name(name)] = shown_at
                return made
        if node.shape is MAPPING:
            self.expression_of[node] = made = ast.Dict([], [])
            self.shown_at[made] = shown_at
            return self._dict(made, node)
        if node.shape is SEQUENCE:
            self.expression_of[node] = made = ast.List([], _LOAD)
            self.shown_at[made] = shown_at
            return self._list(made, node.children)
        self.expression_of[node] = made = self._leaf(node)
        self.shown_at[made] = shown_at
        return made

    def _dict(self, made: ast.Dict, mapping: Node) -> ast.Dict:
        start, before = self._column, "{"
        for key, value in python_order(mapping):
            self._write(before)
            made.keys.append(key and self._value(key, key.start))
            self._write(": " if key else "**")
            made.values.append(self._value(value, (key or value).start))
            before = ", "
        return self._token(made, "}" if made.keys else "{}", start)

    def _list(self, made: ast.List, items: Sequence[Node]) -> ast.List:
        start, before = self._column, "["
        for item in items:
            self._write(before)
            made.elts.append(self._value(item, item.start))
            before = ", "
        return self._token(made, "]" if items else "[]", start)

    def _leaf(self, node: Node) -> ast.expr:
        value = node.value
        if node.shape is not SCALAR or (type(value) is str and value.startswith(OBJECT)):
            self.opaque.append(node)
            return self._call(OPAQUE, len(self.opaque) - 1)
        if type(value) is float and not math.isfinite(value):
            return self._call("float", str(value))
        text = _literal(value)
        if text[0] != "-":
            return self._token(ast.Constant(value), text)
        start = self._column
        self._write("-")
        number = self._token(ast.Constant(abs(node.value)), text[1:])
        return self._token(ast.UnaryOp(ast.USub(), number), "", start)

    def _call(self, name: str, given: str | int) -> ast.Call:
        function = self._name(name)
        self._write("(")
        argument = self._token(ast.Constant(given), _literal(given))
        return self._token(ast.Call(function, [argument], []), ")", function.col_offset)


def _literal(value: object) -> str:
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
