"""Small questions about syntax nodes of an indexed module."""

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any, TypeVar

from .module import Module
from .walk import DEFINITIONS, FIELDS

N = TypeVar("N", bound=ast.AST)

MUTATORS = frozenset(
    "append extend insert pop remove reverse sort clear update setdefault popitem".split()
)
"""The methods that change a list or a dict in place."""
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_METHODS = {ast.FunctionDef, ast.AsyncFunctionDef}
_NOT_ENTERED = {*DEFINITIONS, ast.Constant, ast.Name}
_STATEMENTS = frozenset(ast.stmt.__subclasses__())
Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


parent: Callable[[Any], Any] = attrgetter("parent")
"""None for a module's root."""
line_of: Callable[[Any], int] = attrgetter("lineno")
position_of: Callable[[Any], tuple[int, int]] = attrgetter("lineno", "col_offset")
module_of: Callable[[Any], Module] = attrgetter("scope.home")


def ancestors(node: Any) -> Iterator[ast.AST]:
    while (node := node.parent) is not None:
        yield node


def enclosing(node: ast.AST, kind: type[N] | tuple[type[N], ...]) -> N | None:
    outer, kinds = parent(node), kind if isinstance(kind, tuple) else (kind,)
    while outer is not None and type(outer) not in kinds:
        outer = outer.parent
    return outer


def within(node: ast.AST, outer: ast.AST) -> bool:
    step: Any = node
    while step is not outer and step is not None:
        step = step.parent
    return step is outer


def first_line(node: Any) -> int:
    """With its decorators."""
    decorators = getattr(node, "decorator_list", None)
    return decorators[0].lineno if decorators else node.lineno


def on_lines_of(statement: Any, nodes: list[N]) -> list[N]:
    """The part of one of a module's tables that stands in a statement, decorators aside."""
    first = bisect_left(nodes, statement.lineno, key=line_of)
    return nodes[first : bisect_right(nodes, statement.end_lineno, first, key=line_of)]


def statement_of(node: Any) -> ast.stmt:
    while type(node) not in _STATEMENTS:
        node = node.parent
    return node


def block_of(statement: ast.stmt) -> list[ast.stmt]:
    """The list of statements that holds this one."""
    owner, place = parent(statement), (statement.lineno, statement.col_offset)
    for field in "finalbody", "orelse":
        block = getattr(owner, field, None)
        if block and (block[0].lineno, block[0].col_offset) <= place:
            return block
    return owner.body


def source_of(node: ast.AST) -> str:
    """The node's text as it stands. In an edit use `code`, which lets other edits apply."""
    return module_of(node).source(node)


def text_of(node: ast.AST | None) -> str | None:
    """The value of a string literal."""
    return node.value if type(node) is ast.Constant and type(node.value) is str else None


def last_name(node: Any) -> str | None:
    """`c` of `c`, `a.b.c` and `a.b.c(...)`."""
    if (kind := type(node)) is ast.Call:
        kind = type(node := node.func)
    return node.attr if kind is ast.Attribute else node.id if kind is ast.Name else None


def dotted(name: Any) -> ast.expr:
    """The longest `a.b.c` that starts at this name."""
    while type(name.parent) is ast.Attribute:
        name = name.parent
    return name


def is_name(node: ast.AST | None, name: str | None) -> bool:
    return type(node) is ast.Name and node.id == name


def is_read(node: ast.AST) -> bool:
    return type(getattr(node, "ctx", None)) is ast.Load


def call_of(node: Any) -> ast.Call | None:
    """The call in which this node is what is called."""
    outer = node.parent
    return outer if type(outer) is ast.Call and outer.func is node else None


def argument(call: ast.Call, position: int | None, name: str | None = None) -> ast.expr | None:
    """The argument given by keyword, or else at a position before any `*args`."""
    for keyword in call.keywords:
        if name is not None and keyword.arg == name:
            return keyword.value
    if position is None or not 0 <= position < len(call.args):
        return None
    return None if ast.Starred in map(type, call.args[: position + 1]) else call.args[position]


def positional_parameters(function: Function) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args]


def default_of(parameter: ast.arg) -> ast.expr | None:
    arguments: ast.arguments = parent(parameter)
    positional = [*arguments.posonlyargs, *arguments.args]
    pairs = [
        *zip(positional[::-1], arguments.defaults[::-1], strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return next((default for owner, default in pairs if owner is parameter), None)


def _below(node: ast.AST, not_entered: set[type]) -> list[ast.AST]:
    found: list[ast.AST] = []
    stack: list[Any] = [node]
    while stack:
        found.append(current := stack.pop())
        kind = type(current)
        for field in FIELDS[kind][::-1] if kind not in not_entered or current is node else ():
            value = getattr(current, field)
            if type(value) is list:
                stack += filter(None, reversed(value))
            elif value is not None:
                stack.append(value)
    return found[1:]


def all_nodes(node: Any) -> list[ast.AST]:
    """The node and all below it, without contexts and operators. The list is remembered."""
    found = getattr(node, "all_nodes", None)
    if found is None:
        found = node.all_nodes = [node, *_below(node, _NOT_ENTERED - DEFINITIONS)]
    return found


def own_nodes(scope: Any) -> Iterator[ast.AST]:
    """All nodes below this one, without the insides of nested functions and classes."""
    found = getattr(scope, "own_nodes", None)
    if found is None:
        found = scope.own_nodes = _below(scope, _NOT_ENTERED)
    return iter(found)


def returns(function: Function) -> list[ast.Return]:
    return list(module_of(function).returns.get(function, ()))


def has_decorator(function: ast.AST, name: str) -> bool:
    return name in map(last_name, getattr(function, "decorator_list", ()))


def self_parameter(function: Any) -> ast.arg | None:
    """The first parameter of a method."""
    if type(function) not in _METHODS or type(function.parent) is not ast.ClassDef:
        return None
    if function.decorator_list and has_decorator(function, "staticmethod"):
        return None
    parameters = function.args.posonlyargs or function.args.args
    return parameters[0] if parameters else None


def is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and text_of(statement.value) is not None


def is_dict(node: ast.AST) -> bool:
    """`{...}` or `dict(...)`."""
    return type(node) is ast.Dict or (type(node) is ast.Call and is_name(node.func, "dict"))


def dict_items(node: ast.AST) -> list[tuple[ast.expr | str | None, ast.expr]] | None:
    """(key, value) of `{...}` or `dict(...)`; a literal key as str, None for what is unpacked."""
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return [(text_of(key) or key, value) for key, value in pairs]
    if isinstance(node, ast.Call) and is_name(node.func, "dict"):
        return [*((None, arg) for arg in node.args), *((k.arg, k.value) for k in node.keywords)]
    return None


def unpacked_in(node: Any) -> list[ast.expr]:
    """The dicts that `{...}` or `dict(...)` copies."""
    if type(node) is ast.Dict and None not in node.keys:
        return []
    return [value for key, value in dict_items(node) or () if key is None]
