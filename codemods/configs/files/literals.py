"""Reads the edited Python text of a data file back as data."""

import ast
import keyword
import operator
import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from ...index.parsed import Parsed
from ...index.syntax import all_nodes, is_name, text_of
from .document import SCALAR, Node, Pair, Shape
from .shadow import OBJECT, OPAQUE, Shadow, is_object

NAME = "_placeholder_"
_NAMES = re.compile(rf"{NAME}(\d+)")
_PATH_FUNCTION = re.compile(r'((?:\0\.os\0\.path\.\w+\()+)("[^"]*")(\)+)')
_HIDDEN = "The change makes code of entries that were left out."
_SCALARS = {str, int, float, bool, type(None)}
_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}


class Unwritable(Exception):
    """The message is the cause, as a sentence."""


class Objects:
    """Names the Python expressions that the project's data files ask for."""

    def __init__(self) -> None:
        self.taken: set[str] = set()
        self._names: dict[str, str] = {}

    def name(self, expression: str, hint: str) -> str:
        if expression not in self._names:
            own = re.search("\0>[^\0]*:(\\w+)\0", expression)
            stem = own[1] if own else re.sub(r"\W", "_", hint, flags=re.ASCII).strip("_0123456789")
            stem = stem if stem and not keyword.iskeyword(stem) else "value"
            names = (f"{stem}_{n}" if n > 1 else stem for n in range(1, len(self.taken) + 2))
            self._names[expression] = next(name for name in names if name not in self.taken)
            self.taken.add(self._names[expression])
        return self._names[expression]


class Reader:
    """`placeholders` are those that the numbered names in `edited` stand for.

    `kept` has the entries that `Untouched` hid.
    """

    def __init__(
        self,
        shadow: Shadow,
        edited: Parsed,
        placeholders: list[str],
        objects: Objects,
        kept: Mapping[str, Sequence[Pair]],
    ) -> None:
        self._hidden, self._kept = kept, dict(kept)
        self.needed: dict[str, str] = {}
        """The objects, by name."""
        self._shadow, self._edited = shadow, edited
        self._placeholders, self._objects = placeholders, objects
        self._anchors: dict[str, Node] = {}
        self._expressions: dict[str, ast.expr] = {}
        self.roots: list[Node] = []
        for statement in edited.tree.body:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)]) if name in shadow.variables:
                    was, node = shadow.variables[name], self._node(statement.value, name)
                    node = Node(node.shape, node.value, node.children, was.anchor, was=was)
                    self._anchors[name], self._expressions[name] = node, statement.value
                case ast.Expr(value=ast.Call(args=[ast.List(elts=roots)])) if not self.roots:
                    self.roots = [self._node(root, "") for root in roots]
                case _:
                    raise Unwritable("The change needs a statement, which data cannot hold.")
        if self._kept:
            raise Unwritable(_HIDDEN)

    def _node(self, value: ast.expr, key: str) -> Node:
        if type(value) is ast.Constant and type(value.value) in _SCALARS:
            return Node(SCALAR, value.value)
        match value:
            case ast.Name(id=name) if name in self._anchors:
                return Node(Shape.ALIAS, children=[self._anchors[name]])
            case ast.Call(args=[ast.Constant(value=int(index))]) if is_name(value.func, OPAQUE):
                old = self._shadow.opaque[index]
                return Node(old.shape, old.value)
            case ast.List() | ast.Tuple():
                items = [self._node(item, key) for item in value.elts]
                return Node(Shape.SEQUENCE, children=items)
            case ast.Dict():
                return self._mapping(value, key)
        try:
            return Node(SCALAR, self._constant(value))
        except (ValueError, ArithmeticError):
            expression = self._python(value)
        suffix = ""
        if path := _PATH_FUNCTION.fullmatch(expression):  # The path stays in the file.
            key, expression = "absolute", f"lambda path: {path[1]}path{path[3]}"
            suffix = f":{ast.literal_eval(path[2])}"
        name = self._objects.name(expression, key)
        self.needed[name] = expression
        return Node(SCALAR, OBJECT + name + suffix)

    def _mapping(self, literal: ast.Dict, hint: str) -> Node:
        pairs: list[Pair] = []
        is_computed = False
        for key, value in zip(literal.keys, literal.values, strict=True):
            if name := text_of(key):
                pairs.append((Node(SCALAR, name), self._node(value, name)))
                continue
            if key is None and type(value) is ast.Name and value.id in self._kept:
                pairs += self._kept.pop(value.id)
                continue
            node = self._node(value, hint)
            if key is not None:
                pairs.append((self._node(key, hint), node))
                is_computed |= is_object(pairs[-1][0])
                continue
            if node.target.shape not in (Shape.MAPPING, Shape.OPAQUE):
                raise Unwritable("The change merges in a value that only Python can compute.")
            # In Python the later entry wins; in YAML a merged one always loses.
            pairs = [pair for pair in pairs if pair[0].value not in node.target.entries]
            pairs += (
                node.pairs if node.shape is Shape.MAPPING else [(Node(Shape.MERGE, "<<"), node)]
            )
        if is_computed:
            raise Unwritable("The change needs a key that only Python can compute.")
        return Node(Shape.MAPPING, children=[*chain.from_iterable(pairs)])

    def _constant(self, value: ast.expr) -> Any:
        """Raises `ValueError` if the value is no plain scalar."""
        match value:
            case ast.Constant(value=str() | int() | float() | None):
                return value.value
            case ast.Name(id=name) if name in self._expressions:
                return self._constant(self._expressions[name])
            case ast.Call(func=ast.Name(id="float"), args=[ast.Constant(value=str(text))]):
                return float(text)
            case ast.UnaryOp(op=ast.USub()):
                return -self._number(value.operand)
            case ast.BinOp() if type(value.op) in _ARITHMETIC:
                left, right = self._number(value.left), self._number(value.right)
                return _ARITHMETIC[type(value.op)](left, right)
        raise ValueError

    def _number(self, value: ast.expr) -> Any:
        if isinstance(number := self._constant(value), int | float):
            return number
        raise ValueError

    def _python(self, value: ast.expr) -> str:
        """The expression as the text of an edit, free of the file's anchors."""
        return _NAMES.sub(lambda match: self._placeholders[int(match[1])], self._inlined(value))

    def _inlined(self, value: ast.expr) -> str:
        module, (start, end) = self._edited, self._edited.span(value)
        text = module.text[start:end]
        names = (node for node in all_nodes(value) if isinstance(node, ast.Name))
        for name in sorted(names, key=module.start, reverse=True):
            if name.id == OPAQUE:
                raise Unwritable("The change needs a value that only the file's loader knows.")
            if name.id in self._hidden:
                raise Unwritable(_HIDDEN)
            if name.id in self._expressions:
                inner = self._inlined(self._expressions[name.id])
                text = text[: module.start(name) - start] + inner + text[module.end(name) - start :]
        return text
