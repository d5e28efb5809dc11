"""What a file's text tells about its imports and definitions, for far less than a parse."""

import re
from functools import cached_property

from . import lexical
from .layout import Layout

_AFTER_DOT = re.compile(r"\.[\s\\]*(\w+)")
_IMPORTED_AS = re.compile(r"\b(\w+) +as +(\w+)")
_ASSIGNED = re.compile(r"\s*(\w+) *= *(?:\w+\.)*(\w+)\s*(?:#|$)")
_DEFINITION = re.compile(r"\n(?:class|def) (\w+)")


class Outline:
    def __init__(self, path: str, text: str, layout: Layout) -> None:
        self._path, self._text, self._layout = path, text, layout

    @cached_property
    def _imports(self) -> list[tuple[str | None, str]]:
        return lexical.imports(self._text)

    @cached_property
    def tops(self) -> set[str]:
        """The first word of each absolute import."""
        return {(source or name).partition(".")[0] for source, name in self._imports}

    @cached_property
    def members(self) -> dict[str, set[str]]:
        """`{"b": {"c"}}` for `from a.b import c`, and `{"": {"c"}}` for `from . import c`."""
        found: dict[str, set[str]] = {}
        for source, name in self._imports:
            if source:
                found.setdefault(source.rpartition(".")[2], set()).add(name)
        return found

    @cached_property
    def wholes(self) -> set[str]:
        """The words that may name a module which the file holds whole."""
        return set(".".join(name for _, name in self._imports).split("."))

    @cached_property
    def imported_paths(self) -> set[str]:
        """The project's files that it imports."""
        layout, found = self._layout, set[str]()
        for source, name in self._imports:
            if (top := (source or name).partition(".")[0]) in layout.roots or not top:
                found.update(layout.imported_path(self._path, source, name))
        return found

    def other_names(self, word: str) -> list[str]:
        """`b` of `word as b` and of `b = word`."""
        return self._renamings.get(word, [])

    @cached_property
    def _renamings(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for line in self._text.splitlines():
            if " as " in line:
                for old, new in _IMPORTED_AS.findall(line):
                    found.setdefault(old, []).append(new)
            elif "=" in line and (match := _ASSIGNED.match(line)):
                found.setdefault(match[2], []).append(match[1])
        return found

    @cached_property
    def attributes(self) -> set[str]:
        """The words that follow a dot."""
        return set(_AFTER_DOT.findall(self._text))

    @cached_property
    def defined(self) -> set[str]:
        """Some of its top-level classes and functions."""
        return set(_DEFINITION.findall("\n" + self._text))
