"""Applies edits to a text, and maps offsets between the old text and the new."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..index.lexical import multiline_strings
from ..index.source import LINE_END, Source
from .edits import PLACEHOLDER, Edit, code_between

_STEPS = re.compile(r"(?:    )*")


class Conflict(Exception):
    """Two edits claim the same text."""

    def __init__(self, offset: int) -> None:
        super().__init__("two rewrites overlap")
        self.offset = offset


class Piece(NamedTuple):
    start: int
    end: int
    text: str


class Spliced:
    """A new text, made of an old one and pieces that do not overlap."""

    def __init__(self, old: str, pieces: Iterable[Piece]) -> None:
        self.edited: list[tuple[int, int]] = []
        self.written: list[tuple[int, int]] = []
        parts, done, length = [], 0, 0
        for piece in sorted(pieces, key=lambda piece: (piece.start, piece.end)):
            length += piece.start - done
            self.edited.append((piece.start, piece.end))
            self.written.append((length, length + len(piece.text)))
            length += len(piece.text)
            parts += old[done : piece.start], piece.text
            done = piece.end
        self.text = "".join([*parts, old[done:]])

    def old_offset(self, offset: int) -> int:
        return _mapped(offset, self.written, self.edited)

    def new_offset(self, offset: int) -> int:
        return _mapped(offset, self.edited, self.written)


def _mapped(offset: int, here: list[tuple[int, int]], there: list[tuple[int, int]]) -> int:
    index = bisect_right(here, offset, key=lambda span: span[0]) - 1
    if index < 0:
        return offset
    return there[index][0] if offset < here[index][1] else there[index][1] + offset - here[index][1]


class Expansion:
    """Fills in the edits of one file. `spell` gives the text for the placeholder of a name."""

    def __init__(
        self, source: Source, edits: Iterable[Edit], spell: Callable[[str, str, int], str]
    ) -> None:
        self._source = source
        self._spell = spell
        wanted = [edit for edit in dict.fromkeys(edits) if edit.text or edit.start < edit.end]
        removals = [edit for edit in wanted if not edit.text]
        gone = {at for edit in removals for at in range(edit.start + 1, edit.end)}
        wanted = [
            self._clear_of_removed_lines(e, removals) if e.start in gone else e for e in wanted
        ]
        self._edits = sorted(wanted, key=_order)
        self._starts = [edit.start for edit in self._edits]
        self._active: list[Edit] = []
        self._top = self._outermost(self._edits)
        self._top_set = set(self._top)

    def _clear_of_removed_lines(self, edit: Edit, edits: list[Edit]) -> Edit:
        """Lines put beside a statement outlive its removal, but not that of its whole block."""
        source, anchor = self._source, PLACEHOLDER.match(edit.statements or "")
        if anchor is None or edit.statements is None:
            return edit
        at, depth = edit.start, len(source.indent_at(int(anchor[2])))
        while gone := next((e for e in edits if not e.text and e.start < at < e.end), None):
            first = gone.end - len(source.text[gone.start : gone.end].lstrip())
            if gone.start != source.line_start(gone.start) or len(source.indent_at(first)) < depth:
                return edit
            if gone.start == 0:
                return Edit(0, 0, edit.statements[anchor.end() + 1 :] + "\n")
            at = source.line_end(source.line_start(gone.start - 1))
        return edit if at == edit.start else Edit(at, at, edit.statements)

    def pieces(self) -> list[Piece]:
        return [Piece(edit.start, edit.end, self._expand(edit)) for edit in self._top]

    def _outermost(self, edits: Iterable[Edit]) -> list[Edit]:
        found: list[Edit] = []
        for edit in edits:
            last = found[-1] if found else None
            if last is None or edit.start >= last.end:
                found.append(edit)
            elif edit.end > last.end:
                if edit.text or last.text:
                    raise Conflict(edit.start)
                found[-1] = Edit(last.start, edit.end, "")
            elif (edit.start, edit.end) == (last.start, last.end) and last.text and edit.text:
                if not _wraps(last):
                    raise Conflict(edit.start)
            elif (edit.start, edit.end) == (last.start, last.end) and not edit.text:
                found[-1] = edit
        return found

    def _expand(self, edit: Edit) -> str:
        source, text = self._source, edit.text
        if "\0" not in text and "\n" not in text:
            return text
        self._active.append(edit)
        anchor = PLACEHOLDER.match(text)
        anchor_kind = anchor and anchor[1]
        if anchor and anchor_kind == "|":
            base, text = source.indent_at(int(anchor[2])), text[anchor.end() :]
        else:
            base = source.indent_at(edit.start)
        lines = []
        for number, line in enumerate([text] if edit.verbatim else text.split("\n")):
            indent = base
            if number:
                steps = _STEPS.match(line)
                depth = steps.end() if steps else 0
                indent += source.indent_unit * (depth // 4)
                # The last line is followed by what stood there, which needs its indentation.
                is_last = number == text.count("\n") and anchor_kind != "|"
                line = indent + line[depth:] if line or is_last else ""
            lines.append(PLACEHOLDER.sub(lambda m, indent=indent: self._fill(m, indent), line))
        self._active.pop()
        return source.newline.join(lines)

    def _fill(self, placeholder: re.Match[str], indent: str) -> str:
        kind, detail = placeholder.groups()
        if kind != "=":
            return self._spell(kind, detail, self._active[0].start)
        start, end = map(int, detail.split(":"))
        nested = [
            edit
            for edit in self._edits[
                bisect_left(self._starts, start) : bisect_right(self._starts, end)
            ]
            if edit.end <= end
            and edit not in self._active
            and (edit.text or (edit.start, edit.end) != (start, end))
            and not (edit.start == edit.end and edit in self._top_set)
        ]
        pieces = [
            Piece(e.start - start, e.end - start, self._expand(e)) for e in self._outermost(nested)
        ]
        text = Spliced(self._source.text[start:end], pieces).text
        return _reindented(text, self._source.indent_at(start), indent)


def _order(edit: Edit) -> tuple[int, bool, int, int]:
    """Insertions come before what starts there, and an edit that wraps before what it wraps.

    Lines put before a statement go before other insertions, and lines put after it go after them.
    """
    rank = int(not _wraps(edit))
    if edit.statements is not None:
        rank = 2 if edit.statements == edit.text else 0
    return edit.start, edit.start < edit.end, -edit.end, rank


def _wraps(edit: Edit) -> bool:
    return code_between(edit.start, edit.end) in edit.text


def _reindented(text: str, old: str, new: str) -> str:
    if old == new:
        return text
    strings = multiline_strings(text)
    pieces = [
        Piece(at, at + len(old), new)
        for at in (match.end() for match in LINE_END.finditer(text))
        if text.startswith(old, at)
        and text[at : at + 1] not in ("\r", "\n")
        and not any(start < at < end for start, end in strings)
    ]
    return Spliced(text, pieces).text
