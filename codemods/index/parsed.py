"""Python text with its syntax tree, and the way from a node to its text."""

import ast
import contextlib
import symtable
import sys
import warnings
from typing import Any

from .source import Source


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Odd escapes in the user's strings are not our business.
        if sys.version_info < (3, 11) and len(text) > 20_000:
            # There, `ast.parse` crashes the process on a very long chain; this raises an error.
            with contextlib.suppress(SyntaxError):
                symtable.symtable(text, "", "exec")
        return ast.parse(text)


def compile_error(text: str) -> str | None:
    """Nothing is run. A notebook may `await` at its top level."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(text, "the result", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return str(error) or "nested too deeply"
    return None


class Parsed(Source):
    """Raises what `ast.parse` raises."""

    def __init__(self, path: str, text: str, tree: ast.Module | None = None) -> None:
        super().__init__(path, text)
        self.tree = tree or parse(text)
        self._ascii = text.isascii()

    def _characters(self, line: int, column: int) -> int:
        """ast counts columns in UTF-8 bytes."""
        start = self.line_starts[line - 1]
        return len(self.text[start : start + column].encode()[:column].decode(errors="ignore"))

    def start(self, node: Any) -> int:
        """A decorated definition starts at its `def` or `class`."""
        line, column = node.lineno, node.col_offset
        return self.line_starts[line - 1] + (
            column if self._ascii else self._characters(line, column)
        )

    def end(self, node: Any) -> int:
        line, column = node.end_lineno, node.end_col_offset
        return self.line_starts[line - 1] + (
            column if self._ascii else self._characters(line, column)
        )

    def span(self, node: ast.AST) -> tuple[int, int]:
        """A decorated definition starts at its first `@`."""
        start, end = self.start(node), self.end(node)
        if decorators := getattr(node, "decorator_list", None):
            start = self.text.rindex("@", 0, self.start(decorators[0]))
        return start, end

    def source(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.text[start:end]
