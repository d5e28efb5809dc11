"""Matches paths against patterns in the syntax of `.gitignore`."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

Matcher = Callable[[str], bool | None]
"""Takes a relative path, with a final `/` for a folder. None if no pattern speaks of it."""

_PLAIN = re.compile(r"\[.*\]|([\w.-]+)")


def matcher(patterns: Iterable[str]) -> Matcher:
    """Most patterns are for files that a project lacks. Each waits for a path that may fit it."""
    clues = [(_clue(line), line) for line in patterns if line and not line.startswith("#")]

    def matches(path: str) -> bool | None:
        near = [pattern for clue, pattern in clues if clue in path]
        return _compiled(*near).check_file(path).include if near else None

    return matches


def _clue(pattern: str) -> str:
    """Text that every matching path holds."""
    return max(_PLAIN.findall(pattern), key=len, default="")


@cache
def _compiled(*patterns: str) -> Any:
    import pathspec

    def valid(pattern: str) -> bool:
        try:
            return bool(pathspec.GitIgnoreSpec.from_lines([pattern]))
        except (ValueError, re.error):
            return False  # git passes over a malformed line too.

    return pathspec.GitIgnoreSpec.from_lines(filter(valid, patterns))
