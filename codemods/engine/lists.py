"""Turns removals from, and additions to, blocks and comma-separated lists into edits."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..index.lexical import blanked
from ..index.module import Module
from ..index.syntax import block_of, default_of, parent
from .edits import Addition, Edit, Removal, indented_as


class _Item(NamedTuple):
    nodes: tuple[ast.AST, ...]
    start: int
    end: int
    comma: int | None


def list_edits(module: Module, changes: Iterable[Removal | Addition]) -> Iterator[Edit]:
    """Changes to one list are settled together, since each affects the others' commas."""
    removed: dict[ast.AST, set[ast.AST]] = {}
    added: dict[ast.AST, list[str]] = {}
    statements: dict[ast.stmt, None] = {}
    for change in changes:
        if isinstance(change, Addition):
            if change.text not in added.setdefault(change.container, []):
                added[change.container].append(change.text)
        elif isinstance(change.node, ast.stmt):
            statements[change.node] = None
        elif change.node in getattr(parent(change.node), "decorator_list", ()):
            start, end = module.span(change.node)
            yield Edit(module.line_start(start), module.next_line(end), "")
        else:
            owner = parent(change.node)
            owner = parent(owner) if isinstance(owner, ast.arguments) else owner
            removed.setdefault(owner, set()).add(change.node)
    for statement in statements:
        yield _without_statement(module, statement, statements)
    for container in {**removed, **added}:
        yield from _edit_list(
            module, container, removed.get(container, set()), added.get(container, [])
        )


def _without_statement(module: Module, statement: ast.stmt, gone: dict[ast.stmt, None]) -> Edit:
    start, end = module.span(statement)
    siblings, owner = block_of(statement), parent(statement)
    emptied = statement is siblings[0] and all(sibling in gone for sibling in siblings)
    alone = module.starts_line(start) and module.ends_line(end)
    if not alone or (emptied and not isinstance(owner, ast.Module)):
        return Edit(start, end, "pass")
    first, last = module.line_start(start), module.next_line(end)
    index = siblings.index(statement)
    while index and siblings[index - 1] in gone:
        index -= 1
    above = _blank_lines_before(module, module.line_start(module.span(siblings[index])[0]))
    below = []
    while last < len(module.text) and not module.text[last : module.line_end(last)].strip():
        below.append(last)
        last = module.next_line(last)
    # Of the blank lines on both sides, the larger run stays; none at the start of a block.
    extra = len(below) if index == 0 else min(len(above), len(below))
    if not below and last == len(module.text) and above:
        first = above[-1]
    return Edit(first, [*below, last][extra], "")


def _blank_lines_before(module: Module, start: int) -> list[int]:
    found = []
    while start and not module.text[module.line_start(start - 1) : start].strip():
        start = module.line_start(start - 1)
        found.append(start)
    return found


def _members(container: ast.AST) -> list[tuple[ast.AST, ...]]:
    """The first and last node of each item."""
    groups: list[tuple[ast.AST | None, ...]]
    match container:
        case ast.Dict():
            pairs = zip(container.keys, container.values, strict=True)
            return [(key, value) if key else (value,) for key, value in pairs]
        case ast.Call():
            groups = [(node,) for node in (*container.args, *container.keywords)]
        case ast.ClassDef():
            groups = [(node,) for node in (*container.bases, *container.keywords)]
        case ast.FunctionDef() | ast.Lambda():
            nodes = (n for n in ast.iter_child_nodes(container.args) if isinstance(n, ast.arg))
            groups = [(node, default_of(node)) for node in nodes]
        case ast.Import() | ast.ImportFrom():
            groups = [(alias,) for alias in container.names]
        case _:
            groups = [(node,) for node in getattr(container, "elts", [])]
    members = [tuple(node for node in group if node) for group in groups]
    return sorted(members, key=lambda nodes: (nodes[0].lineno, nodes[0].col_offset))  # pyright: ignore


def _inside(module: Module, container: ast.AST) -> tuple[int, int]:
    """The range between the brackets, or where the items stand if there are none."""
    text, (start, end) = module.text, (module.start(container), module.end(container))
    if isinstance(container, ast.Call):
        after = module.end(container.func)
        return after + blanked(text[after:end]).index("(") + 1, end - 1
    if isinstance(container, ast.FunctionDef | ast.ClassDef):
        stop = getattr(container, "returns", None) or container.body[0]
        header = blanked(text[start : module.span(stop)[0]])
        closing = header.rindex("->") if stop is not container.body[0] else header.rindex(":")
        return start + header.index("(") + 1, start + header.rindex(")", 0, closing)
    if isinstance(container, ast.Lambda):
        header = blanked(text[start : module.start(container.body)])
        return start + len("lambda"), start + header.rindex(":")
    if isinstance(container, ast.Import | ast.ImportFrom):
        if text[end - 1] == ")":
            return text.index("(", start) + 1, end - 1
        return module.start(container.names[0]), end
    if isinstance(container, ast.Tuple) and container.elts:
        lead = text[start : module.start(container.elts[0])].count("(")
        gap = blanked(text[module.end(container.elts[0]) : end]).partition(",")[0]
        if lead <= gap.count(")"):
            return start, end
    return start + 1, end - 1


def _items(
    module: Module, container: ast.AST, removed: set[ast.AST], opening: int, closing: int
) -> list[_Item]:
    """Only those that an edit can concern: the removed, their neighbours and the last."""
    members, items = _members(container), []
    last_index = len(members) - 1
    going = (index for index, nodes in enumerate(members) if not removed.isdisjoint(nodes))
    concerned = {last_index, *(index + step for index in going for step in (-1, 0, 1))}
    for index in sorted(concerned.intersection(range(len(members)))):
        nodes = members[index]
        first, last = module.start(nodes[0]), module.end(nodes[-1])
        previous = module.end(members[index - 1][-1]) if index else opening
        following = module.start(members[index + 1][0]) if index < last_index else closing
        lead = blanked(module.text[previous:first]).replace("\\", " ")
        lead = lead.rpartition(",")[2]  # Also past a bare `*` or `/` among parameters.
        tail, comma, _ = blanked(module.text[last:following]).replace("\\", " ").partition(",")
        comma_at = last + len(tail) if comma else None
        items.append(_Item(nodes, first - len(lead.lstrip()), last + len(tail.rstrip()), comma_at))
    return items


def _edit_list(
    module: Module, container: ast.AST, removed: set[ast.AST], added: list[str]
) -> Iterator[Edit]:
    opening, closing = _inside(module, container)
    items = _items(module, container, removed, opening, closing)
    kept = [item for item in items if removed.isdisjoint(item.nodes)]
    bracketed = module.text[closing : closing + 1] in (")", "]", "}")
    if not kept:
        if added and items and module.starts_line(items[0].start):
            lines = indented_as(items[0].start) + ",\n".join(added)
            yield Edit(items[0].start, items[-1].end, lines)
        else:
            space = " " if added and isinstance(container, ast.Lambda) else ""
            yield Edit(opening, closing, space + ", ".join(added))
        return

    def own_lines(item: _Item) -> bool:
        after = item.end if item.comma is None else item.comma + 1
        return bracketed and module.starts_line(item.start) and module.ends_line(after)

    last = kept[-1]
    tail = [item for item in items if item.start > last.start]
    tail_by_lines = all(map(own_lines, tail))
    for index, item in enumerate(items):
        if item in kept or (item in tail and not tail_by_lines):
            continue
        if own_lines(item):
            yield Edit(module.line_start(item.start), module.next_line(item.comma or item.end), "")
        else:
            yield Edit(item.start, items[index + 1].start, "")
    if not tail_by_lines:
        yield Edit(last.end, tail[-1].end, "")
    is_single = isinstance(container, ast.Tuple) and len({*container.elts} - removed) == 1
    if is_single and not added and not tail_by_lines:
        yield Edit(last.end, last.end, "" if tail[-1].comma else ",")
    if not added:
        return
    if not (bracketed and module.starts_line(last.start)):
        yield Edit(last.end, last.end, "".join(f", {text}" for text in added))
    elif tail_by_lines and last.comma is not None and module.ends_line(last.comma + 1):
        at = module.line_end(last.comma)
        yield Edit(at, at, indented_as(last.start) + "".join(f"\n{text}," for text in added))
    else:
        yield Edit(last.end, last.end, indented_as(last.start) + "".join(f",\n{t}" for t in added))
