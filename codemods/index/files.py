"""The project's files, parsed only when a question needs them."""

import string
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from itertools import filterfalse, repeat

from .layout import Layout
from .module import Module
from .outline import Outline
from .reparse import Span, reparsed
from .source import Source

PYTHON = (".py", ".ipynb")
MAX_CHARACTERS = 2_000_000

_WORD = (string.ascii_letters + string.digits + "_").encode() + bytes(range(128, 256))
_WORDS_ONLY = bytes(byte if byte in _WORD else 32 for byte in range(256))

ParseError = SyntaxError | ValueError | RecursionError | MemoryError


class Files:
    """`texts` maps paths (relative to the root, with `/`) to text, and may load it lazily."""

    def __init__(self, texts: Mapping[str, str], skip_nothing: bool = False) -> None:
        self._texts = texts
        self.skips_nothing = skip_nothing
        self.paths = sorted(texts)
        self.python = [path for path in self.paths if path.endswith(PYTHON)]
        self.changed: dict[str, str] = {}
        self.unparsable: dict[str, ParseError] = {}
        self.refused: dict[str, tuple[int, str]] = {}
        """Data files that may matter and cannot be read: the line and the cause."""
        self._sources: dict[str, Source] = {}
        self._reparse: dict[str, Callable[[], Module]] = {}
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

    def replace(self, path: str, text: str, edited: list[Span], written: list[Span]) -> None:
        """Later questions see this text. The spans are the edits', in the old text and in this."""
        self.changed[path] = text
        self._outlines.pop(path, None)
        old = self._sources.pop(path, None)
        if isinstance(old, Module):
            self._reparse[path] = partial(reparsed, old, text, edited, written)
            # The word index only grows, as it only rules out.
            new = Source(path, text)
            lines = {(new.line_start(start), new.line_end(end)) for start, end in written}
            self._index(path, " ".join(text[start:end] for start, end in lines))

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

    def source(self, path: str) -> Source:
        """A `Module` if the file is Python and parses."""
        if path not in self._sources:
            try:
                again = self._reparse.pop(path, None)
                self._sources[path] = again() if again else load(path, self.text(path))
            except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                self.unparsable[path] = error.with_traceback(None)
                self._sources[path] = Source(path, self.text(path))
        return self._sources[path]

    def holding(self, *words: str) -> set[str]:
        """Paths of the Python files with one of these whole words, also in comments and strings."""
        found: set[str] = set()
        for word in words:
            found.update(self._holders.get(word.encode(errors="replace"), ()))
        return found

    def candidates(self, *words: str) -> set[str]:
        """Like `holding`, for use as a filter that must not change any result."""
        return set(self.python) if self.skips_nothing else self.holding(*words)

    def modules(self, paths: Iterable[str]) -> list[Module]:
        sources = (self.source(path) for path in sorted(paths))
        return [source for source in sources if isinstance(source, Module)]


def load(path: str, text: str) -> Source:
    if not path.endswith(PYTHON):
        return Source(path, text)
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"longer than the limit of {MAX_CHARACTERS:,} characters")
    return Module(path, text)
