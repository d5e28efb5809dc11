"""The project's files as text, and what that tells without a parse."""

import re
import string
from collections import defaultdict, deque
from collections.abc import Mapping
from itertools import filterfalse, repeat

from .caching import cached_property
from .layout import Layout
from .outline import Outline

PYTHON = (".py", ".ipynb")

_WORD = (string.ascii_letters + string.digits + "_").encode() + bytes(range(128, 256))
_WORDS_ONLY = bytes(byte if byte in _WORD else 32 for byte in range(256))


class Texts:
    """`texts` maps paths (relative to the root, with `/`) to text, and may load it lazily."""

    def __init__(self, texts: Mapping[str, str], skip_nothing: bool = False) -> None:
        self._texts = texts
        self.skips_nothing = skip_nothing
        self.paths = sorted(texts)
        self.python = [path for path in self.paths if path.endswith(PYTHON)]
        self.changed: dict[str, str] = {}
        self._outlines: dict[str, Outline] = {}
        self._holders: dict[bytes, list[str]] = defaultdict(list)
        for path in self.python:
            self._index(path, texts[path])

    def _index(self, path: str, text: str) -> None:
        tokens = set(text.encode(errors="replace").translate(_WORDS_ONLY).split())
        words = filterfalse(bytes.isdigit, tokens)
        # Appends the path to each word's list, without a loop in Python.
        deque(map(list.append, map(self._holders.__getitem__, words), repeat(path)), maxlen=0)

    def text(self, path: str) -> str:
        return self.changed[path] if path in self.changed else self._texts[path]

    def original(self, path: str) -> str:
        """The text before stage one."""
        return self._texts[path]

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.python)

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            self._outlines[path] = Outline(path, self.text(path), self.layout)
        return self._outlines[path]

    def importing(self, *packages: str) -> list[str]:
        """The paths of the Python files that import one of these libraries."""
        paths = self.holding(*packages)
        return [path for path in paths if not self.outline(path).tops.isdisjoint(packages)]

    def holding(self, *words: str) -> set[str]:
        """Paths of the Python files with one of these whole words, also in comments and strings."""
        found: set[str] = set()
        for word in words:
            found.update(self._holders.get(word.encode(errors="replace"), ()))
        return found

    def candidates(self, *words: str, spelled: str = "") -> set[str]:
        """Like `holding`, for use as a filter that must not change any result.

        `spelled` is a regular expression that the text must match too.
        """
        if self.skips_nothing:
            return set(self.python)
        paths = self.holding(*words)
        return {p for p in paths if re.search(spelled, self.text(p))} if spelled else paths
