"""Turns the rules' changes to a shadow into edits of the file, and of the code that loads it."""

import ast
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from ...engine.edits import Addition, Change, Edit, Removal, block, code, replace
from ...engine.lists import list_edits
from ...engine.splice import Conflict, Expansion, Piece, Spliced
from ...index.parsed import Parsed
from ...index.project import Project, fact
from ...index.source import Source
from ..editor import bracketed
from .document import Node, Pair, Refused
from .known import data_files, document_of
from .literals import NAME, Objects, Reader, Unwritable
from .shadow import Shadow
from .sites import WRAPPER
from .splicing import Splicer, meaning
from .untouched import Untouched

_TANGLED = (
    "Other entries would change with it, through an anchor, or its layout is one that cannot be "
    "edited safely."
)


class Translation(NamedTuple):
    edits: list[Edit]
    objects: dict[str, str]


@fact
def _objects(project: Project) -> Objects:
    found = Objects()
    for shadow, sites in data_files(project).loaders.items():
        found.taken.update(name for name, _ in shadow.objects())
        found.taken.update(k.arg or "" for s in sites if s.wrapper for k in s.wrapper.keywords)
    return found


@fact
def _done(project: Project) -> dict[tuple[Shadow, frozenset[Change]], Translation]:
    return {}


def translation(project: Project, shadow: Shadow, changes: list[Change]) -> Translation:
    """Raises `Unwritable`."""
    done, key = _done(project), (shadow, frozenset(changes))
    if key not in done:
        done[key] = _translated(project, shadow, changes)
    return done[key]


def _translated(project: Project, shadow: Shadow, changes: list[Change]) -> Translation:
    edits = [change for change in changes if isinstance(change, Edit)]
    lists = list_edits(shadow, (c for c in changes if isinstance(c, Removal | Addition)))
    try:
        reader = _read(project, shadow, [*edits, *lists])
    except (Conflict, SyntaxError):
        raise Unwritable("Experiments that share it need different changes.") from None
    document = shadow.document
    splicer = Splicer(document, dict(_renamed(shadow, edits)))
    roots = zip(document.roots, reader.roots, strict=True)
    pieces = [piece for old, new in roots for piece in splicer.pieces(old, new)]
    if splicer.uncovers_merged_entry():
        raise Unwritable("An entry would no longer override the one that a merge key brings in.")
    pieces.sort(key=lambda piece: (piece.start, piece.end))
    if any(one.end > following.start for one, following in pairwise(pieces)):
        raise Unwritable(_TANGLED)
    _check(project, shadow.path, Spliced(document.text, pieces).text, reader.roots)
    return Translation([Edit(*piece, verbatim=True) for piece in pieces], reader.needed)


def _read(project: Project, shadow: Shadow, edits: list[Edit]) -> Reader:
    placeholders: list[str] = []

    def spell(kind: str, detail: str, offset: int) -> str:
        placeholders.append(f"\0{kind}{detail}\0")
        return f"{NAME}{len(placeholders) - 1}"

    def read(pieces: list[Piece], kept: dict[str, Sequence[Pair]]) -> Reader:
        edited = Parsed(shadow.path, Spliced(shadow.text, pieces).text)
        return Reader(shadow, edited, placeholders, _objects(project), kept)

    pieces = Expansion(shadow, edits, spell).pieces()
    if not project.options.skip_nothing:
        untouched = Untouched(shadow, pieces)
        with suppress(Unwritable, SyntaxError):  # Only the whole text can tell that for sure.
            return read([*pieces, *untouched.stand_ins], untouched.runs)
    return read(pieces, {})


def _renamed(shadow: Shadow, edits: list[Edit]) -> Iterable[tuple[Node, str]]:
    """The new text of each string that an edit changes, to tell a renamed key from a new one."""
    for edit in edits:
        start = max(shadow.text.rfind('"', 0, edit.start + 1), 0)
        if (string := shadow.string_at(start)) and (node := shadow.node_of.get(string)):
            end = shadow.end(string)
            text = shadow.text[start : edit.start] + edit.text + shadow.text[edit.end : end]
            yield from [(node, text[1:-1])] if edit.end <= end else ()


def _check(project: Project, path: str, text: str, wanted: list[Node]) -> None:
    """Nothing is written unless it loads as what the rules asked for."""
    try:
        roots = document_of(project, path, text).roots
    except Refused:
        raise Unwritable(_TANGLED) from None
    if list(map(meaning, roots)) != list(map(meaning, wanted)):
        raise Unwritable(_TANGLED)


def translate(project: Project, source: Source, changes: list[Change]) -> list[Change]:
    known = data_files(project)
    if shadow := known.shadows.get(source.path):
        try:
            return list(translation(project, shadow, changes).edits)
        except Unwritable:
            raise Conflict(0) from None
    # An addition to a bare load stands for an argument of the wrapper that it has yet to get.
    bare = {site.call for sites in known.loaders.values() for site in sites if not site.wrapper}
    arguments: dict[ast.AST, dict[str, None]] = {}
    others: list[Change] = []
    for change in changes:
        if isinstance(change, Addition) and change.container in bare:
            arguments.setdefault(change.container, {})[change.text] = None
        else:
            others.append(change)
    opening = block(WRAPPER, WRAPPER) + "("
    wraps = (replace(c, bracketed(opening, [code(c), *a], ")")) for c, a in arguments.items())
    return [*others, *wraps]
