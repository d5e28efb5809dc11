"""The engine's entry point: the texts of a project in, findings and new texts out."""

import gc
import sys
from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

from ..index.project import Options
from ..index.source import LINE_END, Source
from .analysis import Analysis, Final, Group, RewriteError
from .blocks import assemble
from .problems import Problem

_MOST_ROUNDS = 4
_RECURSION_LIMIT = 4_000
_MOST_BLOCKS = 1_400_000
"""Objects, about 140 MB of them, on top of which no further analysis starts."""


@contextmanager
def _working() -> Iterator[None]:
    """Syntax trees are large and live to the end, so collecting garbage only costs time."""
    collecting, limit = gc.isenabled(), sys.getrecursionlimit()
    gc.disable()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if collecting:
            gc.enable()


class Plan:
    """Raises `SelectionError`, `TemplateError` and `RewriteError`, as `render` may too.

    `texts` holds the whole project, as `Texts` describes. Only `targets` (by default all) are
    reported on and changed. Of the files that do not parse, those that mention Ray or gym, or
    are `named`, are among the `problems`: no other can matter.
    """

    def __init__(
        self,
        texts: Mapping[str, str],
        options: Options,
        targets: Collection[str] | None = None,
        named: Collection[str] = (),
    ) -> None:
        self._texts = texts
        self._options = options
        self._targets = set(texts if targets is None else targets)
        with _working():
            analysis = Analysis(texts, options, self._targets, named)
        self.reports, self.problems = analysis.reports, analysis.problems
        self.groups = analysis.groups
        self._templates, self._has_gaps = analysis.templates, analysis.has_gaps
        self._analysis: Analysis | None = analysis
        self._finals: dict[str, Final | Problem] = {}

    def render(self, groups: Iterable[Group] | None = None) -> dict[str, str]:
        """The new text of each file that these groups (by default all) change or create."""
        texts = self._render(groups)
        # Converting around a gap can bring out more; a second run must find nothing to change.
        for _ in range(_MOST_ROUNDS if texts and self._has_gaps else 0):
            self._make_room()
            targets = {*texts, *(self._targets if groups is None else ())}
            more = Plan(ChainMap(texts, self._texts), self._options, targets)._render(None)  # pyright: ignore[reportArgumentType]
            if not more:
                break
            texts.update(more)
        return {path: text for path, text in texts.items() if text != self._texts.get(path)}

    def _make_room(self) -> None:
        """Frees the syntax trees of this plan and of earlier rounds, if they have grown large."""
        if sys.getallocatedblocks() > _MOST_BLOCKS:
            self._finish(path for group in self.groups for path in group.paths)
            self._analysis = None
            gc.collect()

    def _finish(self, paths: Iterable[str]) -> None:
        """A file's fault counts only once its text is asked for."""
        with _working():
            for path in paths:
                if self._analysis and path not in self._finals:
                    try:
                        self._finals[path] = self._analysis.final(path)
                    except RewriteError as error:
                        self._finals[path] = error.problem

    def _render(self, groups: Iterable[Group] | None) -> dict[str, str]:
        paths = [p for group in (self.groups if groups is None else groups) for p in group.paths]
        self._finish(paths)
        texts: dict[str, str] = {}
        blocks: dict[str, tuple[Source, set[str]]] = {}
        for path in paths:
            if isinstance(final := self._finals[path], Problem):
                raise RewriteError(final)
            texts[path] = final.text
            for target, names in final.blocks.items():
                blocks.setdefault(target, (Source(path, final.text), set()))[1].update(names)
        for path, (user, names) in blocks.items():
            texts[path] = self._blocks_file(path, user, names, texts.get(path))
        return {path: text for path, text in texts.items() if text != self._texts.get(path)}

    def _blocks_file(self, path: str, user: Source, names: set[str], edited: str | None) -> str:
        """A new file takes the line ends of a file that imports it."""
        existing = self._texts.get(path) if edited is None else edited
        newline = (Source(path, existing) if existing else user).newline
        plain = existing and LINE_END.sub("\n", existing)
        try:
            text = assemble(names, self._templates, plain)
        except SyntaxError as error:
            raise RewriteError(
                Problem(path, error.lineno or 1, f"cannot parse: {error.msg}")
            ) from None
        return existing if existing and text == plain else text.replace("\n", newline)
