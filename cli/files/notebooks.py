"""A notebook as one Python text, whose edits go back into the JSON and change nothing else."""

import json
import re
from bisect import bisect_right
from dataclasses import dataclass
from typing import Any

from ..errors import Failure
from ..line_diff import lines_of
from . import json_spans
from .documents import Document, Section, Unreadable
from .magics import Magics

_MARK = "# _notebook_cell_"
_MARKS = re.compile(rf"^[ \t]*{_MARK}(\d+)_\r?\n", re.MULTILINE)
_CELL_MAGIC = re.compile(r"\s*%%(\w+)[^\n]*\n?")
_RUN_AS_PYTHON = {"time", "timeit", "capture", "prun", "debug"}
_OLD_STACK = re.compile(r"ray\.rllib\.(agents|evaluation|policy\.policy)|ModelV2|custom_model")
_EDGES = re.compile(r"(?:[ \t]*\r?\n)*")
_LINE_LITERAL = re.compile(r"(?:\\[^n]|[^\\])*(?:\\n)?")


@dataclass
class _Cell:
    number: int
    """From 1, counting cells of every type, as ruff does."""
    source: str
    head: str
    """A cell magic's line, which must stay first."""
    code: str
    """The rest, with stand-ins for magics."""


def _split_blank(text: str) -> tuple[str, str, str]:
    lead = _EDGES.match(text)
    start = lead.end() if lead else 0
    end = max(start, len(text.rstrip()))
    return text[:start], text[start:end], text[end:]


class Notebook(Document):
    def __init__(self, name: str, data: bytes) -> None:
        super().__init__(name, data)
        self._json = self.text
        self._magics = Magics()
        self._cells: list[_Cell] = []
        for number, source in _code_cells(self._json):
            magic = _CELL_MAGIC.match(source)
            if not magic or magic[1] in _RUN_AS_PYTHON:
                head = magic[0] if magic else ""
                self._cells.append(
                    _Cell(number, source, head, self._magics.hide(source[len(head) :]))
                )
            elif _OLD_STACK.search(source):
                message = f"cannot examine old-stack code under %%{magic[1]}; move it to a .py file"
                self.skipped.append((number, message))
        newline = "\r\n" if any("\r\n" in cell.code for cell in self._cells) else "\n"
        # The blank lines keep the marks from counting as comments on the code beside them.
        parts = [f"{_MARK}{c.number}_{newline * 2}{c.code}{newline * 2}" for c in self._cells]
        self.text = "".join(parts)
        self._first_lines = [1]
        for part in parts:
            self._first_lines.append(self._first_lines[-1] + len(lines_of(part)))

    def locate(self, line: int) -> tuple[int | None, int]:
        if not self._cells:
            return None, 1
        index = min(bisect_right(self._first_lines, line), len(self._cells)) - 1
        cell = self._cells[index]
        within = line - self._first_lines[index] - 1 + cell.head.count("\n")
        return cell.number, max(1, min(within, len(lines_of(cell.source))))

    def sections(self, text: str) -> list[Section]:
        before, *rest = _MARKS.split(text)
        if rest[::2] != [str(cell.number) for cell in self._cells]:
            raise Failure("an edit would reach from one cell into the next; merge those cells")
        codes = rest[1::2]
        if before.strip():
            codes[0] = before + _split_blank(codes[0])[1]
        return list(map(self._section, self._cells, codes))

    def _section(self, cell: _Cell, edited: str) -> Section:
        lead, old, tail = _split_blank(cell.code)
        new = _split_blank(edited)[1]
        if new == old:
            return Section(cell.number, cell.source)
        # IPython refuses a cell magic without a body.
        new = self._magics.restore(old, new) or ("pass" if cell.head else "")
        return Section(cell.number, cell.head + lead + new + tail if new else "")

    def encode(self, text: str) -> bytes:
        raw, pieces, done = self._json, [], 0
        spans = list(json_spans.items(raw, json_spans.member(raw, 0, "cells")[0]))
        for cell, section in zip(self._cells, self.sections(text), strict=True):
            if section.text != cell.source:
                start, end = json_spans.member(raw, spans[cell.number - 1][0], "source")
                pieces += raw[done:start], _spelled(section.text, raw[start:end], raw.isascii())
                done = end
        return self._bytes("".join(pieces) + raw[done:])


def _code_cells(text: str) -> list[tuple[int, str]]:
    if not text.strip():
        return []  # What "new file" in an editor leaves.
    try:
        content: Any = json.loads(text)
        if content.get("nbformat", 4) < 4:
            raise Unreadable("cannot read: notebook format 3; save it with a current Jupyter")
        language = content.get("metadata", {}).get("kernelspec", {}).get("language") or "python"
        return [
            (number, "".join(cell["source"]))
            for number, cell in enumerate(content["cells"], 1)
            if cell["cell_type"] == "code" and "python" in language.lower()
        ]
    except json.JSONDecodeError as error:
        raise Unreadable(f"cannot read: not valid JSON: {error.msg}", error.lineno) from None
    except (KeyError, TypeError, AttributeError, RecursionError, ValueError):
        raise Unreadable("cannot read: JSON, but not a notebook") from None


def _spelled(source: str, old: str, only_ascii: bool) -> str:
    """The JSON for a cell's source in the layout of the old; lines that stay keep their escapes."""
    spans = [(0, len(old))] if old[0] == '"' else list(json_spans.items(old, 0))
    literals = (line for a, b in spans for line in _LINE_LITERAL.findall(old, a + 1, b - 1))
    known = {json.loads(f'"{literal}"'): literal for literal in literals}
    lines = [
        known.get(line) or json.dumps(line, ensure_ascii=only_ascii)[1:-1]
        for line in lines_of(source)
    ]
    if old[0] == '"':
        return f'"{"".join(lines)}"'
    if not lines:
        return "[]"
    opening, closing = (old[: spans[0][0]], old[spans[-1][1] :]) if spans else "[]"
    between = old[spans[0][1] : spans[1][0]] if len(spans) > 1 else f",{opening[1:]}"
    return opening + between.join(f'"{line}"' for line in lines) + closing
