"""What a file's text tells about its imports and definitions, for far less than a parse."""

import re
from collections.abc import Iterable, Iterator, KeysView

from . import lexical
from .caching import cached_property
from .layout import Layout

_AFTER_DOT = re.compile(r"\.[\s\\]*(\w+)")
_IMPORTED_AS = re.compile(r" +as +(\w+)")
_LAST_ON_LINE = re.compile(r"[ \t]*(?:[#\r\n]|\Z)")
_ASSIGNED = re.compile(r"\b(\w+) *= *(?:\w+\.)*\Z")
_LONG_LINE = 200
_VARIABLE = re.compile(r"\n(\w+) *=")
_DEFINITION = re.compile(r"\n(class|def) (\w+)(?: *(?:\(([\w.,\[\]\s]*)\))? *(:))?")

Import = tuple[str | None, str]
"""What follows `from`, if anything, and one imported name."""


class Outline:
    def __init__(self, path: str, text: str, layout: Layout) -> None:
        self._path, self._text, self._layout = path, text, layout

    @cached_property
    def _imports(self) -> dict[str, list[Import]]:
        """By their first word, which is empty for a relative import. Names are not yet split."""
        found: dict[str, list[Import]] = {}
        for source, names in lexical.imports(self._text):
            for name in [names] if source else lexical.imported_names(names):
                found.setdefault((source or name).partition(".")[0], []).append((source, name))
        return found

    def _taken_from(self, tops: Iterable[str]) -> Iterator[Import]:
        statements = (statement for top in tops for statement in self._imports[top])
        return ((s, name) for s, names in statements for name in lexical.imported_names(names))

    @cached_property
    def own_imports(self) -> set[Import]:
        """Those that may name one of the project's files."""
        roots = self._layout.roots
        return set(self._taken_from([top for top in self._imports if not top or top in roots]))

    def imports_of(self, word: str) -> list[Import]:
        """Those that bind this name, unless they give it another."""
        return self._imports_by_word.get(word, [])

    @cached_property
    def _imports_by_word(self) -> dict[str, list[Import]]:
        found: dict[str, list[Import]] = {}
        for one in self._taken_from(self._imports):
            found.setdefault(one[1].partition(".")[0], []).append(one)
        return found

    @property
    def tops(self) -> KeysView[str]:
        """The first word of each import."""
        return self._imports.keys()

    @cached_property
    def members(self) -> dict[str, set[str]]:
        """`{"b": {"c"}}` for `from a.b import c`, and `{"": {"c"}}` for `from . import c`."""
        found: dict[str, set[str]] = {}
        for source, name in self.own_imports:
            if source:
                found.setdefault(source.rpartition(".")[2], set()).add(name)
        return found

    @cached_property
    def wholes(self) -> set[str]:
        """The words that may name a module which the file holds whole."""
        return set(".".join([name for _, name in self.own_imports]).split("."))

    @cached_property
    def imported_paths(self) -> set[str]:
        """The project's files that it imports."""
        layout = self._layout
        return {path for one in self.own_imports for path in layout.imported_path(self._path, *one)}

    def other_names(self, word: str) -> Iterator[str]:
        """`b` of `word as b` and of `b = word`."""
        text, end = self._text, 0
        while (at := text.find(word, end)) >= 0:
            end = at + len(word)
            if after := _IMPORTED_AS.match(text, end):
                yield after[1]
            elif _LAST_ON_LINE.match(text, end):
                yield from _ASSIGNED.findall(text[max(0, at - _LONG_LINE) : at])

    @cached_property
    def assigned(self) -> set[str]:
        """Some of its top-level variables."""
        return set(_VARIABLE.findall("\n" + self._text))

    def reads(self, attribute: str) -> bool:
        """Whether the word follows a dot."""
        return attribute in self._attributes

    @cached_property
    def _attributes(self) -> set[str]:
        return set(_AFTER_DOT.findall(self._text))

    @cached_property
    def defined(self) -> dict[str, list[str] | None]:
        """Some of its top-level functions and classes, with a class's bases if they are plain."""
        found: dict[str, list[str] | None] = {}
        for kind, name, bases, is_whole in _DEFINITION.findall("\n" + self._text):
            is_plain = kind == "class" and is_whole and name not in found
            found[name] = re.findall(r"(?:^|,)\s*([\w.]+)", bases) if is_plain else None
        return found
