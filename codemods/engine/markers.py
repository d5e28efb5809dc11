"""Markers in the user's code: TODO comments, the gaps of `--partial`, and silencing comments."""

import ast
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator

from ..index import lexical
from ..index.files import PYTHON
from ..index.source import Place, Source
from ..index.syntax import block_of, parent, statement_of, text_of
from .edits import Edit, insert_before, quoted
from .rewrite import comment_line
from .splice import Piece

TODO = "TODO(rllib-migrate)"
_CONTINUED = "#     "
_COMMENT = re.compile(
    rf"(?<![^\r\n])[ \t]*# {re.escape(TODO)}: (RM\d+)[^\r\n]*(?:\r\n|\r|\n)"
    rf"(?:[ \t]*{_CONTINUED}\S[^\r\n]*(?:\r\n|\r|\n))*"
)
_COMMENT_MARKS = re.compile(r"(?<![^\r\n])[ \t]*#")
_SILENCER = re.compile(r"#\s*rllib-migrate:\s*ignore\[([^\]\r\n]*)\]")
_COMMENTABLE = (".py", ".ipynb", ".yaml", ".yml", ".txt", ".toml", ".cfg")


def _strings(source: Source) -> list[tuple[int, int]]:
    return lexical.multiline_strings(source.text) if source.path.endswith(PYTHON) else []


def existing_todos(source: Source) -> list[re.Match[str]]:
    """Group 1 of each match is the rule's code."""
    if TODO not in source.text:
        return []
    strings = _strings(source)
    found = _COMMENT.finditer(source.text)
    return [m for m in found if not any(start < m.start() < end for start, end in strings)]


def todo_pieces(
    source: Source, wanted: Iterable[tuple[int, str, str]], stale: Iterable[re.Match[str]]
) -> list[Piece]:
    """Takes out the `stale` comments and writes one for each (offset, code, message).

    Comments stay where they are, even if moved, while the file has as many findings of their text.
    """
    if not source.path.endswith(_COMMENTABLE):
        return []
    strings = _strings(source)
    lines = {
        (comment_line(source, at, strings), _plain(f"{TODO}: {rule} {message}"))
        for at, rule, message in wanted
    }
    present = [(match, _plain(_COMMENT_MARKS.sub(" ", match.group()))) for match in stale]
    needed, had = Counter(text for _, text in lines), Counter(text for _, text in present)
    pieces = [Piece(*match.span(), "") for match, text in present if needed[text] != had[text]]
    for at, text in sorted(line for line in lines if needed[line[1]] != had[line[1]]):
        at = next((piece.end for piece in pieces if piece.start <= at < piece.end), at)
        indent = source.indent_at(at)
        wrapped = textwrap.wrap(
            text,
            max(60, 100 - len(indent.expandtabs(4))),
            initial_indent="# ",
            subsequent_indent=_CONTINUED,
            break_long_words=False,
            break_on_hyphens=False,
        )
        pieces.append(Piece(at, at, "".join(indent + line + source.newline for line in wrapped)))
    return pieces


def _plain(text: str) -> str:
    """On one line, and in characters that any file's encoding has."""
    return " ".join(text.split()).encode("ascii", "backslashreplace").decode()


def _gap_statement(node: ast.AST) -> ast.stmt:
    """The statement before which a `raise` can stand: not an `elif`, nor one that shares a line."""
    statement = statement_of(node)
    while isinstance(outer := parent(statement), ast.If) and outer.orelse == [statement]:
        if not isinstance(statement, ast.If) or statement.col_offset != outer.col_offset:
            break
        statement = outer
    return statement


def gap_edit(node: ast.AST, rule: str, message: str) -> Edit:
    literal = quoted(f"{TODO}: {rule} {message}", statement_of(node))
    return insert_before(_gap_statement(node), f"raise NotImplementedError({literal})")


def gap_text(statement: ast.AST) -> str | None:
    """The code and message of a statement that `gap_edit` wrote."""
    match statement:
        case ast.Raise(exc=ast.Call(args=[message])) if (text_of(message) or "").startswith(TODO):
            return (text_of(message) or "")[len(TODO) + 2 :]
    return None


def gaps_before(node: ast.AST) -> Iterator[tuple[ast.stmt, str]]:
    """The gaps that stand directly before the node's statement."""
    statement = _gap_statement(node)
    siblings = block_of(statement)
    for sibling in reversed(siblings[: siblings.index(statement)]):
        text = gap_text(sibling)
        if text is None:
            return
        yield sibling, text


def is_silenced(place: Place, rule: str) -> bool:
    """By `# rllib-migrate: ignore[CODE]` on the finding's line, or alone on the line above."""
    source = place.source
    if not source.mentions_us:
        return False
    start = source.line_start(place.offset)
    lines = [source.text[start : source.line_end(start)]]
    while start:
        start = source.line_start(start - 1)
        line = source.text[start : source.line_end(start)]
        if not line.lstrip().startswith("#"):
            break
        lines.append(line)
    found = filter(None, map(_SILENCER.search, lines))
    return any(rule in re.split(r"[\s,]+", match[1]) for match in found)
