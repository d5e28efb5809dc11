"""Dicts that can only be RLlib's configs, though the code shows no launch of them."""

import ast
from collections.abc import Iterator

from ..index.project import Project
from ..index.syntax import dict_items, is_read, parent, text_of
from .files.separate import in_data
from .keys import TELLING
from .tracing import tracer


def with_a_model(project: Project, seen: set[ast.AST]) -> Iterator[ast.AST]:
    """Dicts of the shape `{"model": {"custom_model": ...}}`, which only RLlib reads."""
    for node in project.strings("custom_model"):
        model = parent(node)
        if isinstance(model, ast.Dict) and node in model.keys:
            yield from _holders(project, model, seen)
        elif isinstance(model, ast.Subscript) and not is_read(model):
            if isinstance(model.value, ast.Subscript) and text_of(model.value.slice) == "model":
                yield from _telling(project, model.value.value, seen)
    for node in project.strings("rl_module_spec", "_model_config"):  # The same after the move.
        keys = {key for key, _ in dict_items(parent(node)) or ()}
        if text_of(node) in keys and keys & TELLING and not in_data(node):
            yield parent(node)


def _holders(project: Project, model: ast.Dict, seen: set[ast.AST]) -> Iterator[ast.AST]:
    """Follows a model dict through copies, lists and searches to the `model` key."""

    def through(node: ast.AST) -> list[ast.AST]:
        outer = parent(node)
        if isinstance(outer, ast.stmt | ast.Subscript | ast.arguments):
            return []
        if getattr(outer, "attr", None) == "copy":
            return [parent(outer)]
        lists = isinstance(outer, ast.List | ast.Tuple | ast.ListComp | ast.Starred | ast.BinOp)
        if lists or tracer(project).copied(outer) or tracer(project).choices(outer) is not None:
            return [outer]
        if getattr(getattr(outer, "func", None), "attr", None) == "append":
            return project.flow.origins(outer.func.value)
        return [outer] if (None, node) in (dict_items(outer) or ()) else []

    for use in project.flow.uses(model, through):
        items = dict_items(parent(use)) or []
        if ("model", use) in items and any(key in TELLING for key, _ in items):
            yield parent(use)
        elif isinstance(use, ast.Subscript) and not is_read(use) and text_of(use.slice) == "model":
            yield from _telling(project, use.value, seen)


def _telling(project: Project, receiver: ast.expr, seen: set[ast.AST]) -> Iterator[ast.AST]:
    for made in tracer(project).made_at(receiver) if receiver not in seen else ():
        if any(key in TELLING for key, _ in dict_items(made) or ()):
            yield made
