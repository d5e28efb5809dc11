"""The text of one file, with its lines and layout."""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from .caching import cached_property

LINE_END = re.compile(r"\r\n|\r|\n")
_INDENT = re.compile(r"\f*([ \t]*)")
_FIRST_BLOCK = re.compile(r"(?:^|[\r\n])(?:def|class|if|for|with) [^\r\n]*:[\r\n]+([ \t]+)[^\s#]")


class Source:
    """Offsets count characters of `text`, which keeps its own line ends."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text

    @cached_property
    def line_starts(self) -> list[int]:
        # Bytes break only at `\r` and `\n`. The space stands for a last line, which may be empty.
        lines = (self.text + " ").encode("ascii", "replace").splitlines(keepends=True)
        return [0, *accumulate(map(len, lines[:-1]))]

    @cached_property
    def mentions_us(self) -> bool:
        """Whether it can hold a TODO, a gap or a silencing comment."""
        return "rllib-migrate" in self.text

    @cached_property
    def newline(self) -> str:
        match = LINE_END.search(self.text)
        return match.group() if match else "\n"

    @cached_property
    def indent_unit(self) -> str:
        match = _FIRST_BLOCK.search(self.text)
        if match:
            return match.group(1)
        return "\t" if "\n\t" in self.text and "\n " not in self.text else "    "

    def home(self, offset: int) -> "Place":
        """Where a person finds this offset. It differs for a text that stands in for a file."""
        return Place(self, offset)

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, both from 1."""
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def line_start(self, offset: int) -> int:
        return self.line_starts[bisect_right(self.line_starts, offset) - 1]

    def line_end(self, offset: int) -> int:
        """Where the line's text stops, before its line end."""
        match = LINE_END.search(self.text, offset)
        return match.start() if match else len(self.text)

    def next_line(self, offset: int) -> int:
        match = LINE_END.search(self.text, offset)
        return match.end() if match else len(self.text)

    def indent_at(self, offset: int) -> str:
        match = _INDENT.match(self.text, self.line_start(offset))
        return match.group(1) if match else ""

    def starts_line(self, offset: int) -> bool:
        return not self.text[self.line_start(offset) : offset].strip()

    def ends_line(self, offset: int) -> bool:
        """Whether at most a comment follows."""
        return self.text[offset : self.line_end(offset)].lstrip()[:1] in ("", "#")


class Place(NamedTuple):
    """A position in any file, for findings that have no syntax node."""

    source: Source
    offset: int
