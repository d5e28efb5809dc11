"""Which of the project's files a call such as `yaml.safe_load(f)` can read."""

import ast
import itertools
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache
from operator import methodcaller

from ...index.layout import folders_above
from ...index.project import Project
from ...index.syntax import all_nodes, argument, last_name, module_of, parent, text_of
from ..launches import option_of

ANYTHING = "*"
_HERE = "."
_MAX_PATTERNS = 32
_MAX_DEPTH = 12
_OF_ARGUMENT = {"open", "str", "fspath", "abspath", "realpath", "normpath", "expanduser", "sorted"}
_OF_ARGUMENT |= {"list", "glob", "iglob"}
_OF_RECEIVER = {"open", "read", "read_text", "read_bytes", "resolve", "absolute", "expanduser"}
_JOINS = {"join", "Path", "PurePath"}
_FIELD = re.compile(r"\{[^{}]*\}|%[sd]")

Bindings = Mapping[ast.AST, ast.expr]
"""The arguments of the one call of a helper that is being looked at, by parameter."""


def patterns_of(project: Project, node: ast.AST, bound: Bindings) -> list[str]:
    """Glob patterns for a path or an open file, with `*` for what only the running code tells."""

    @cache
    def at_depth(part: ast.AST, depth: int) -> list[str]:
        if depth > _MAX_DEPTH:
            return [ANYTHING]
        return _patterns(project, part, bound, lambda inner: at_depth(inner, depth + 1))

    return at_depth(node, 0)


def _patterns(
    project: Project, node: ast.AST, bound: Bindings, of: Callable[[ast.AST], list[str]]
) -> list[str]:
    def through(step: ast.AST) -> list[ast.AST] | None:
        outer = parent(step)
        if isinstance(outer, ast.withitem) and outer.optional_vars is step:
            return [outer.context_expr]
        return [bound[step]] if step in bound else None

    def joined(parts: Iterable[ast.AST], separator: str) -> list[str]:
        choices = itertools.product(*map(of, parts))
        return list(itertools.islice(map(separator.join, choices), _MAX_PATTERNS + 1))

    found: list[str] = []
    for origin in project.flow.origins(node, through):
        name, outer = last_name(origin), parent(origin)
        receiver = getattr(getattr(origin, "func", None), "value", None)
        if receiver and project.names.qualified(receiver):
            receiver = None
        match origin:
            case ast.Constant():
                found += [origin.value.replace("\\", "/")] if isinstance(origin.value, str) else []
            case ast.JoinedStr():
                found += joined((getattr(v, "value") if text_of(v) is None else v  # noqa: B009
                                 for v in origin.values), "")  # fmt: skip
            case ast.BinOp(op=ast.Add() | ast.Div()):
                found += joined([origin.left, origin.right], "/" * isinstance(origin.op, ast.Div))
            case (
                ast.BinOp(op=ast.Mod(), left=form)
                | ast.Call(func=ast.Attribute(attr="format", value=form))
            ):
                found += (_FIELD.sub(ANYTHING, pattern) for pattern in of(form))
            case ast.Call() if receiver and name in _OF_RECEIVER:
                found += of(receiver)
            case ast.Call() if receiver and name in ("joinpath", "glob"):
                found += joined([receiver, *origin.args], "/")
            case ast.Call(args=[_, *_]) if not receiver and name in _JOINS:
                found += joined(origin.args, "/")
            case ast.Call(args=[first, *_]) if not receiver and name in _OF_ARGUMENT:
                found += of(first)
            case ast.Name() if isinstance(outer, ast.For | ast.comprehension):
                found += of(outer.iter)
            case _ if name in ("getcwd", "cwd") or _is_near_the_code(project, origin):
                found.append(_HERE)
            case _:
                option = option_of(origin)
                default = option and argument(option, None, "default")
                found += [ANYTHING, *(of(default) if default else ())]
    found = list(dict.fromkeys(found))
    return found if len(found) <= _MAX_PATTERNS else [ANYTHING]


def _is_near_the_code(project: Project, node: ast.AST) -> bool:
    names = (n for n in all_nodes(node) if isinstance(n, ast.Name))
    origins = (o for name in names for o in project.flow.origins(name))
    near = (origin for origin in origins if "__file__" in module_of(origin).text)
    return any(last_name(part) == "__file__" for origin in near for part in all_nodes(origin))


def named_by(pattern: str, reader: str, paths: list[str]) -> list[str]:
    """The files that a literal path can mean, from the file at `reader` or from anywhere."""
    for folder in folders_above(reader):
        if (path := posixpath.normpath(posixpath.join(folder, pattern))) in paths:
            return [path]
    tail = "/" + _tail(pattern)
    namesakes = list(filter(methodcaller("endswith", tail.rpartition("/")[2]), paths))
    inside = [path for path in namesakes if f"/{path}".endswith(tail)]
    around = [path for path in namesakes if pattern.startswith("/") and tail.endswith(f"/{path}")]
    return inside or sorted(around, key=len)[-1:]


def fits(pattern: str, path: str) -> bool:
    tail = _tail(pattern).removeprefix("*/").replace("[", "[[]")
    return fnmatchcase(f"/{path}", f"*/{tail}")


@cache
def _tail(pattern: str) -> str:
    parts = pattern.split("/")
    above = max((index + 1 for index, part in enumerate(parts) if part == ".."), default=0)
    return "/".join(part for part in parts[above:] if part not in ("", _HERE))
