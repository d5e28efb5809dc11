"""The project's files, parsed only when a question needs them."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from .importers import Importers
from .module import Module
from .reparse import Span, reparsed
from .source import Source
from .texts import PYTHON, Texts

MAX_CHARACTERS = 2_000_000

ParseError = SyntaxError | ValueError | RecursionError | MemoryError


class Files(Texts):
    def __init__(self, texts: Mapping[str, str], skip_nothing: bool = False) -> None:
        super().__init__(texts, skip_nothing)
        self.importers = Importers(self)
        self.unparsable: dict[str, ParseError] = {}
        self.refused: dict[str, tuple[int, str]] = {}
        """Data files that may matter and cannot be read: the line and the cause."""
        self._sources: dict[str, Source] = {}
        self._reparse: dict[str, Callable[[], Module]] = {}

    def replace(self, path: str, text: str, edited: list[Span], written: list[Span]) -> None:
        """Later questions see this text. The spans are the edits', in the old text and in this."""
        self.changed[path] = text
        self._outlines.pop(path, None)
        old = self._sources.pop(path, None)
        if isinstance(old, Module):
            self._reparse[path] = partial(reparsed, old, text, edited, written)
            # The word index only grows, as it only rules out.
            lines = {
                (text.rfind("\n", 0, start) + 1, text.find("\n", end)) for start, end in written
            }
            self._index(path, " ".join(text[a:b] if b >= 0 else text[a:] for a, b in lines))

    def forget_importers(self) -> None:
        """For after edits that import more of the project."""
        self.importers = Importers(self)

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

    def modules(self, paths: Iterable[str]) -> list[Module]:
        sources = (self.source(path) for path in sorted(paths))
        return [source for source in sources if isinstance(source, Module)]


def load(path: str, text: str) -> Source:
    if not path.endswith(PYTHON):
        return Source(path, text)
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"longer than the limit of {MAX_CHARACTERS:,} characters")
    return Module(path, text)
