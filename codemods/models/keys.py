"""How code reads a dict: by fixed keys, or as a whole."""

import ast
from typing import NamedTuple

from ..index.project import Project
from ..index.syntax import call_of, is_read, parent
from .vocabulary import SAMPLE_BATCH_KEYS


class KeyRead(NamedTuple):
    key: str
    node: ast.expr
    """The whole of `d[key]`, `d.get(key, default)` or `key in d`."""
    key_node: ast.expr
    default: ast.expr | None = None


def key_of(project: Project, node: ast.AST) -> str | None:
    """The one string that an expression stands for, which may be `SampleBatch.OBS`."""
    keys = set()
    for origin in project.flow.origins(node):
        owner, _, name = (project.names.qualified(origin) or "").rpartition(".")
        if owner.endswith(("SampleBatch", "Columns", "Postprocessing")):
            keys.add(SAMPLE_BATCH_KEYS.get(name, name.lower()))
        else:
            keys.add(origin.value if isinstance(origin, ast.Constant) else None)
    key = keys.pop()
    return key if not keys and isinstance(key, str) else None


def keyed_use(project: Project, holder: ast.AST) -> KeyRead | None:
    """The use that the code around `holder` makes of one fixed key; it may be a store."""
    outer, default = parent(holder), None
    match outer:
        case ast.Subscript(value=value, slice=key) if value is holder:
            node = outer
        case ast.Compare(left=key, ops=[ast.In() | ast.NotIn()], comparators=[value]) if (
            value is holder
        ):
            node = outer
        case ast.Attribute(attr="get") if (node := call_of(outer)) and node.args:
            key, default = node.args[0], next(iter(node.args[1:]), None)
            default = next((keyword.value for keyword in node.keywords), default)
        case _:
            return None
    name = key_of(project, key)
    return None if name is None else KeyRead(name, node, key, default)


def keyed_reads(project: Project, holders: list[ast.AST]) -> list[KeyRead] | None:
    """None if one of the holders is used in any other way."""
    found = [keyed_use(project, holder) for holder in holders]
    reads = [use for use in found if use and not is_store(use)]
    return reads if len(reads) == len(found) else None


def is_store(use: KeyRead) -> bool:
    return isinstance(use.node, ast.Subscript) and not is_read(use.node)
