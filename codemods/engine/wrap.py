"""Breaks the lines that a rewrite has made too long."""

import itertools
import re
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
    depth = counted = 0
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
            above, counted = lexical.masked(lexical.blanked(source.text[counted:start])), start
            depth += sum(map(above.count, _OPENING)) - sum(map(above.count, _CLOSING))
            parts = _broken(code, indent, source.indent_unit, width, depth > 0)
            if len(parts) > 1:
                yield Piece(start, end, source.newline.join(parts))


def _outline(masked: str) -> tuple[list[tuple[int, int]], list[int]]:
    """The outermost pairs of brackets, and the commas outside them."""
    pairs, commas, opened = [], [], []
    for index, character in enumerate(masked):
        if character in _OPENING:
            opened.append(index)
        elif character in _CLOSING and opened:
            first = opened.pop()
            pairs += [] if opened else [(first, index)]
        elif character == "," and not opened:
            commas.append(index)
    return pairs, commas


def _broken(code: str, indent: str, unit: str, width: int, in_brackets: bool) -> list[str]:
    """Gives each item in brackets a line, or else opens the longest pair of brackets."""
    masked = lexical.masked(code)
    if len(indent + code) <= width or "#" in masked:
        return [indent + code]
    pairs, commas = _outline(masked)
    cuts = [0, *(comma + 1 for comma in commas if comma + 1 < len(code)), len(code)]
    if in_brackets and len(cuts) > 2 and {"for", "lambda"}.isdisjoint(re.split(r"\W+", masked)):
        items = (code[first:last].strip() for first, last in itertools.pairwise(cuts))
        return [line for item in items for line in _broken(item, indent, unit, width, False)]
    first, last = max(pairs, key=lambda pair: pair[1] - pair[0], default=(0, 0))
    if last - first < 20:
        return [indent + code]
    middle = _broken(code[first + 1 : last].strip(), indent + unit, unit, width, True)
    if len(middle) > 1 and middle[0].endswith(",") and not middle[-1].endswith(","):
        middle[-1] += ","
    return [indent + code[: first + 1], *middle, indent + code[last:]]
