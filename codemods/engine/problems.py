"""Why a file could not be examined or rewritten."""

import sys
from dataclasses import dataclass

from ..index.files import ParseError

# libcst can crash the process on input that is nested or chained deeply enough.
_SAFE_LINE_LENGTH = 2_000
_SAFE_LINES = 5_000


@dataclass(frozen=True, order=True)
class Problem:
    path: str
    line: int
    message: str


def parse_problem(path: str, text: str, error: ParseError) -> Problem:
    if not isinstance(error, SyntaxError):
        deep = isinstance(error, RecursionError | MemoryError)
        return Problem(path, 1, f"cannot parse: {'nested too deeply' if deep else error}")
    if "too many" not in error.msg and _is_newer_syntax(text):
        version = ".".join(map(str, sys.version_info[:2]))
        cause = f"syntax newer than Python {version}; run rllib-migrate with a newer Python"
    else:
        cause = error.msg
    return Problem(path, error.lineno or 1, f"cannot parse: {cause}")


def _is_newer_syntax(text: str) -> bool:
    """libcst knows the newest grammar, whichever Python runs it."""
    lines = text.splitlines()
    brackets = sum(text.count(a) - text.count(b) for a, b in ("()", "[]", "{}"))
    if len(lines) > _SAFE_LINES or max(map(len, lines)) > _SAFE_LINE_LENGTH or brackets > 50:
        return False
    import libcst

    try:
        libcst.parse_module(text)
    except Exception:  # It has several kinds of error for text that it rejects.
        return False
    return True
