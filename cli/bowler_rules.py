"""Runs a user's Bowler queries on texts, so that our preview, writes and undo apply to them."""

import contextlib
import os
import runpy
import sys
from pathlib import Path
from typing import Any

from ..codemods.index.parsed import parse
from ..codemods.index.source import LINE_END, Source
from .errors import Failure
from .files.documents import Unreadable
from .line_diff import LineDiff, lines_of
from .terminal import shown_path


def _load_queries(file: Path) -> list[Any]:
    """A script's own `write()`, `diff()` or `execute()` only marks the query."""
    try:
        from bowler import Query
    except ImportError:
        raise Failure("--bowler needs Bowler: install rllib-migrate[bowler]") from None
    queries: list[Any] = []

    def collect(query: Any, **options: Any) -> Any:
        query.filename_matcher = options.get("filename_matcher", query.filename_matcher)
        queries.append(query)
        return query

    execute, arguments = Query.execute, sys.argv
    Query.execute, sys.argv = collect, [str(file)]  # pyright: ignore[reportAttributeAccessIssue]
    try:
        with contextlib.redirect_stdout(sys.stderr):
            names = runpy.run_path(str(file))
            queries += [value for value in names.values() if isinstance(value, Query)]
            if not queries and callable(names.get("main")):
                names["main"]()
    except (Exception, SystemExit) as error:
        if not (isinstance(error, SystemExit) and queries):
            raise Failure(f"{shown_path(file)}: {type(error).__name__}: {error}") from error
    finally:
        Query.execute, sys.argv = execute, arguments
    if not queries:
        raise Failure(f"{shown_path(file)} has no Query at its top level or in `main()`")
    if any(query.processors for query in queries):
        raise Failure(f"{shown_path(file)}: `.process()` works on hunks; use `.filter()` instead")
    return list(dict.fromkeys(queries))


class BowlerRules:
    """Raises `Failure`."""

    def __init__(self, file: Path) -> None:
        self._file = file
        queries = _load_queries(file)
        from bowler import BowlerTool

        self._tools = [
            (q, BowlerTool(q.compile(), options={"print_function": True})) for q in queries
        ]

    def apply(self, path: Path, text: str) -> str:
        """Raises `Unreadable` for a file that Bowler cannot parse."""
        old = new = LINE_END.sub("\n", text).removesuffix("\n") + "\n"
        for query, tool in self._tools:
            if _covers(query, path):
                new = self._refactored(tool, path, new)
        if new == old:
            return text
        try:
            parse(new)
        except SyntaxError as error:
            where = f"{shown_path(self._file)} leaves {shown_path(path)} unparsable"
            raise Failure(f"{where}: {error.msg}") from error
        return _with_line_ends(text, old, new)

    def _refactored(self, tool: Any, path: Path, text: str) -> str:
        try:
            tree = tool.driver.parse_string(text)
        except Exception as error:  # Its tokenizer and its parser share no kind of error.
            line = getattr(error, "context", ("", (1, 0)))[1][0]
            raise Unreadable(
                "Bowler cannot parse this, so your queries skip the file", line
            ) from error
        tree.future_features = frozenset()
        try:
            with contextlib.redirect_stdout(sys.stderr):
                tool.refactor_tree(tree, str(path))
        except Exception as error:
            where = f"{shown_path(self._file)} failed on {shown_path(path)}"
            raise Failure(f"{where}: {type(error).__name__}: {error}") from error
        return str(tree)


def _covers(query: Any, path: Path) -> bool:
    """A query that names no paths of its own applies to whatever is being migrated."""
    named = query.paths == ["."] or any(
        path.is_relative_to(os.path.realpath(own)) for own in query.paths
    )
    return named and (query.filename_matcher is None or query.filename_matcher(str(path)))


def _with_line_ends(original: str, old: str, new: str) -> str:
    """Lines that stay keep their own ends; the others get the file's."""
    kept, newline, edited = lines_of(original), Source("", original).newline, lines_of(new)
    is_open = not original.endswith(("\n", "\r"))
    if is_open:
        kept = lines_of(original + newline)
    lines: list[str] = []
    for tag, i, end_i, j, end_j in LineDiff(lines_of(old), edited).get_opcodes():
        own = (line.replace("\n", newline) for line in edited[j:end_j])
        lines += kept[i:end_i] if tag == "equal" else own
    return "".join(lines).removesuffix(newline if is_open and original else "")
