"""Renders the module templates and puts their text into a class."""

import ast
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from ..engine.edits import Change, Edit, block, indented_as, quoted, ref
from ..index.lexical import blanked
from ..index.syntax import all_nodes, is_docstring, module_of
from .model import Model
from .vocabulary import COLUMNS, LOSS_API, MODULE, VALUE_API

Placed = tuple[ast.AST, Change]
"""A change, with a node of the file that it belongs to."""

_HEADER = re.compile(r"^def .*?\):[^\n]*$", re.MULTILINE | re.DOTALL)


def render(model: Model, template: str, near: ast.AST, **variables: Any) -> str:
    methods = (node for cls in model.family.members for node in cls.body)
    decorators = (d for node in methods for d in getattr(node, "decorator_list", ()))
    overrides = any(
        model.project.names.matches(getattr(d, "func", d), "ray.*override") for d in decorators
    )
    text = model.project.templates.render(
        f"module/{template}",
        ref=ref,
        block=block,
        q=lambda text: quoted(text, near),
        override=ref("ray.rllib.utils.annotations.override") if overrides else None,
        Columns=COLUMNS,
        TorchRLModule=MODULE,
        ValueFunctionAPI=VALUE_API,
        SelfSupervisedLossAPI=LOSS_API,
        Sequences=block("sequences", "Sequences"),
        central=model.has_central_critic,
        **variables,
    )
    return text.rstrip("\n")


def colon_of(function: ast.FunctionDef) -> int:
    module = module_of(function)
    start = module.start(function)
    return start + blanked(module.text[start : module.span(function.body[0])[0]]).rindex(":")


def without_return_type(function: ast.FunctionDef) -> Iterator[Placed]:
    if function.returns:
        module = module_of(function)
        arrow = module.text.rindex("->", 0, module.start(function.returns))
        yield function, Edit(module.text.rindex(")", 0, arrow) + 1, colon_of(function), "")


def reheaded(function: ast.FunctionDef, text: str) -> Iterator[Placed]:
    """Gives a method the header of `text`, and opens its body with the rest of it."""
    module, first = module_of(function), function.body[0]
    match = _HEADER.search(text)
    cut = match.end() if match else len(text)
    header, opening = text[:cut], textwrap.dedent(text[cut:]).strip("\n")
    start, colon = module.start(function), colon_of(function)
    if not module.starts_line(module.span(first)[0]):
        yield function, Edit(start, module.start(first), text + "\n    ")
        return
    yield function, Edit(start, colon + 1, header)
    if opening:
        at = module.line_end(module.end(first) if is_docstring(first) else colon)
        lines = f"{indented_as(module.start(first))}\n{opening}"
        yield function, Edit(at, at, lines, statements=lines)


def local_names(*functions: ast.AST | None) -> set[str]:
    nodes = (node for function in functions if function for node in all_nodes(function))
    return {getattr(node, "id", None) or getattr(node, "arg", None) or "" for node in nodes}
