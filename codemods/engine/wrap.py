"""Breaks the lines that a rewrite has made too long."""

from collections.abc import Iterator

from ..index import lexical
from ..index.source import LINE_END, Source
from .splice import Piece

WIDTH = 100
_OPENING, _CLOSING = "([{", ")]}"


def wrapped_lines(source: Source, original: str) -> Iterator[Piece]:
    """A file whose own lines are longer than `WIDTH` keeps to its own limit."""
    width = max(WIDTH, *map(len, LINE_END.split(original)))
    lines = zip(source.line_starts, LINE_END.split(source.text), strict=True)
    long = [(start, line) for start, line in lines if len(line) > width]
    strings = lexical.multiline_strings(source.text) if long else []
    for start, line in long:
        end = start + len(line)
        if not any(first < end and start < last for first, last in strings):
            code, indent = line.strip(), source.indent_at(start)
            if (
                code.startswith("from ")
                and "(" not in code
                and "#" not in code
                and code[-1] != "\\"
            ):
                code = code.replace(" import ", " import (", 1) + ")"
            parts = _broken(code, indent, source.indent_unit, width)
            if len(parts) > 1:
                yield Piece(start, end, source.newline.join(parts))


def _broken(code: str, indent: str, unit: str, width: int) -> list[str]:
    """Opens the longest pair of brackets, and if need be gives each item in it a line."""
    masked = lexical.masked(code)
    if len(indent + code) <= width or "#" in masked:
        return [indent + code]
    pairs, commas, opened = [], [], []
    for index, character in enumerate(masked):
        if character in _OPENING:
            opened.append(index)
        elif character in _CLOSING and opened:
            first = opened.pop()
            pairs += [] if opened else [(first, index)]
        elif character == "," and len(opened) == 1:
            commas.append(index)
    first, last = max(pairs, key=lambda pair: pair[1] - pair[0], default=(0, 0))
    if last - first < 20:
        return [indent + code]
    inner, body = indent + unit, code[first + 1 : last].strip()
    cuts = [first, *(comma for comma in commas if first < comma < last), last]
    items = [code[a + 1 : b].strip() for a, b in zip(cuts, cuts[1:], strict=False)]
    words = masked[first:last].split()
    if len(inner + body) <= width or len(items) == 1 or {"for", "lambda"}.intersection(words):
        middle = _broken(body, inner, unit, width)
    else:
        middle = [
            line for item in items if item for line in _broken(f"{item},", inner, unit, width)
        ]
    return [indent + code[: first + 1], *middle, indent + code[last:]]
