"""Parses an edited file again, but takes over the statements that no edit touched.

Each run of such statements is hidden behind an empty tuple of the same extent. So the parser skips
it, and still gives all other nodes their true positions.
"""

import ast
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from .module import Module
from .parsed import parse
from .source import LINE_END
from .syntax import first_line

Span = tuple[int, int]


def reparsed(old: Module, text: str, edited: Sequence[Span], written: Sequence[Span]) -> Module:
    """`old` is of no use afterwards. The spans are the edits', in its text and in the new one."""
    touched = [(old.position(start)[0], old.position(end)[0]) for start, end in edited]
    # What the first n edits add, in characters and in lines.
    growths = [(0, 0)]
    for (first, last), (_, old_end), (start, end) in zip(touched, edited, written, strict=True):
        added = len(LINE_END.findall(text, start, end)) - (last - first)
        growths.append((end - old_end, growths[-1][1] + added))
    lines, parts, done = list(range(len(old.line_starts) + 1)), [], 0
    waiting: dict[int, list[ast.stmt]] = {}
    for count, run in _runs(old.tree.body, touched):
        (growth, shift), first, last = growths[count], first_line(run[0]), run[-1].end_lineno
        start, end = old.span(run[0])[0] + growth, old.end(run[-1]) + growth
        if end - start > 1:
            lines[first : last + 1] = range(first + shift, last + shift + 1)
            waiting[first + shift] = run
            width = run[-1].end_col_offset - (run[0].col_offset + 1 if first == last else 0)
            parts += text[done:start], "(", "\n" * (last - first), " " * (width - 1), ")"
            done = end
    try:
        tree = parse("".join([*parts, text[done:]]))
        _graft(tree, waiting)
    except SyntaxError:
        tree = None
    if waiting or tree is None:  # An edit changed what a run means, as a decorator above it does.
        return Module(old.path, text)
    for node in old.positioned() if any(shift for _, shift in growths) else ():
        node.lineno = lines[node.lineno]
        node.end_lineno = lines[node.end_lineno]
    return Module(old.path, text, tree)


def _runs(block: list[ast.stmt], touched: list[Span]) -> Iterator[tuple[int, list[Any]]]:
    """Each with the number of edits before it."""
    ends = [last for _, last in touched]

    def edits_before(statement: Any) -> int | None:
        count = bisect_left(ends, first_line(statement))
        return count if count == len(ends) or touched[count][0] > statement.end_lineno else None

    def within(block: list[ast.stmt]) -> Iterator[tuple[int, list[Any]]]:
        for count, group in groupby(block, edits_before):
            if count is not None:
                yield count, list(group)
            for statement in group if count is None else ():
                yield from within(getattr(statement, "body", []))

    return within(block)


def _graft(owner: Any, waiting: dict[int, list[ast.stmt]]) -> None:
    body: list[ast.stmt] = []
    for statement in owner.body:
        is_stand_in = type(statement) is ast.Expr and getattr(statement.value, "elts", None) == []
        if is_stand_in and statement.lineno in waiting:
            body += waiting.pop(statement.lineno)
        else:
            body.append(statement)
            if hasattr(statement, "body"):
                _graft(statement, waiting)
    owner.body = body
