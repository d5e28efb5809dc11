"""Renders the changes to one file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..index import lexical
from ..index.module import Module
from ..index.project import Project
from ..index.source import Source
from .edits import Addition, Change, Edit, ImportMove, Removal
from .extensions import EXTENSIONS
from .import_edits import ImportEditor
from .lists import list_edits
from .splice import Expansion, Piece, Spliced


@dataclass
class Rewritten:
    spliced: Spliced
    blocks: dict[str, set[str]]
    """The building blocks that the new text imports, by the file that must hold them."""
    imports_own: bool = False
    """Whether the new text may import more of the project than the old."""


def rewrite(project: Project, source: Source, changes: Iterable[Change], tidy: bool) -> Rewritten:
    """Raises `Conflict` if two changes overlap."""
    changes = list(changes)
    for extension in EXTENSIONS:
        changes = extension.translate(project, source, changes)
    edits = [change for change in changes if isinstance(change, Edit)]
    if not isinstance(source, Module):
        pieces = Expansion(source, edits, lambda kind, detail, offset: detail).pieces()
        return Rewritten(Spliced(source.text, pieces), {})
    imports = ImportEditor(
        project, source, [c for c in changes if isinstance(c, ImportMove)], edits
    )

    def expand(changes: list[Change]) -> list[Piece]:
        edits = [change for change in changes if isinstance(change, Edit)]
        edits += list_edits(source, (c for c in changes if isinstance(c, Removal | Addition)))
        return Expansion(source, edits, imports.spell).pieces()

    pieces = expand(changes)
    if more := list(imports.changes(pieces, tidy)):
        pieces = expand([*more, *changes])
    pieces = [*_rescued_comments(source, pieces), *pieces]
    return Rewritten(Spliced(source.text, pieces), imports.blocks, imports.adds_own)


def _rescued_comments(module: Module, pieces: list[Piece]) -> Iterator[Piece]:
    """A comment in text that was replaced goes on a line of its own, above its old place."""
    touched = [piece for piece in pieces if "#" in module.text[piece.start : piece.end]]
    if not touched:
        return
    written = Counter(m.group() for piece in pieces for m in lexical.comments(piece.text))
    strings = lexical.multiline_strings(module.text)
    for comment in lexical.comments(module.text):
        at, text = comment.start(), comment.group()
        piece = next((piece for piece in touched if piece.start <= at < piece.end), None)
        if piece is None or text.startswith(("# noqa", "# type:", "# pylint:")):
            continue
        if written[text]:
            written[text] -= 1
            continue
        at = comment_line(module, piece.start, [*strings, *((p.start, p.end) for p in pieces)])
        yield Piece(at, at, module.indent_at(at) + text + module.newline)


def comment_line(source: Source, offset: int, spans: list[tuple[int, int]]) -> int:
    """The nearest line start, at or above the offset, before which a comment line can stand."""
    while True:
        offset = source.line_start(offset)
        inside = [start for start, end in spans if start < offset < end]
        if inside:
            offset = min(inside)
        elif source.text[max(0, offset - 3) : offset].rstrip("\r\n").endswith("\\"):
            offset -= 1
        else:
            return offset
