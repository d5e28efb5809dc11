"""One project's files, as the mapping of texts that the engine takes."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..errors import cause_of
from ..outcome import Problem
from ..settings import Settings
from .documents import Document, Unreadable, open_document
from .patterns import matcher
from .projects import Project
from .walk import PYTHON, Listing, as_folder, ignored_around, is_supported, walk

MAX_BYTES = {".py": 20_000_000, ".ipynb": 100_000_000}
MAX_DATA_BYTES = 2_000_000
"""A larger YAML or JSON file is a data set, not a config."""


class Workspace(Mapping[str, str]):
    """Keys are relative to the project's root. A file is read when its text is first wanted."""

    def __init__(self, project: Project, settings: Settings, buffer: bytes | None = None) -> None:
        """`buffer` stands in for the one file that is named."""
        self.project = project
        self.problems: dict[str, Problem] = {}
        self.skipped: list[Problem] = []
        self.targets: set[str] = set()
        self.named: set[str] = set()
        self.off_limits: dict[str, str] = {}
        """Files that may be read but not changed, with the reason."""
        self._prefix = as_folder(project.root)
        self._buffer = buffer
        self._documents: dict[str, Document | None] = {}
        self._texts: dict[str, str] = {}
        self._keys: set[str] = set()
        self._paths: dict[str, str] = {}
        self._made_paths: dict[str, Path] = {}
        self._links: set[str] = set()
        self._find_files()
        if settings.exclude:
            self._exclude(settings)

    def path(self, key: str) -> Path:
        if key not in self._made_paths:  # Findings share it, which also keeps their pickle small.
            self._made_paths[key] = Path(self._paths.get(key) or self._prefix + key)
        return self._made_paths[key]

    def _key(self, path: str) -> str:
        """The rules know suffixes in lower case only, but Windows users also save `EXP.YAML`."""
        stem, suffix = os.path.splitext(path)
        plain = stem + suffix.lower()
        twin = plain != path and os.path.exists(plain) and not os.path.samefile(plain, path)
        key = (path if twin else plain)[len(self._prefix) :]
        self._paths[key] = path
        return key

    def _take(self, listing: Listing) -> set[str]:
        for path, error in listing.unreadable.items():
            if any(Path(path).is_relative_to(named) for named in self.project.paths):
                self._complain(self._key(path), f"cannot read: {cause_of(error)}")
        self._links.update(map(self._key, listing.links))
        return set(map(self._key, listing.files))

    def _find_files(self) -> None:
        project = self.project
        self._keys = self._take(project.listing) if project.context else set()
        for folder in ignored_around(project.paths, project.folder):
            self._keys |= self._take(walk(folder, True))  # Untracked neighbours may use them.
        for path in project.paths:
            key = self._key(path.as_posix())
            if path == project.folder:
                self.targets |= self._keys
            elif path.is_dir():
                self.targets |= self._take(walk(path, True))
            elif not is_supported(path.as_posix()):
                self._complain(key, "cannot read: not Python, a notebook, a config or requirements")
            elif self._buffer is None and not path.is_file():
                self._complain(key, "cannot read: not a regular file")
            else:
                self.named.add(key)
                self._links.update([key] if os.path.islink(path) else ())
        self.targets |= self.named
        self._keys |= self.targets
        for key in sorted(self._links):
            self._follow_link(key)

    def _follow_link(self, key: str) -> None:
        """A file is examined once, under its real name if the project has it."""
        real = Path(os.path.realpath(self.path(key)))
        inside = real.is_relative_to(self.project.folder)
        if inside and (own := self._key(real.as_posix())) in self._keys:
            for keys in self._keys, self.targets, self.named:
                if key in keys:
                    keys.remove(key)
                    keys.add(own)
        elif not inside and key not in self.named:
            self.off_limits[key] = "it links to a file outside the project; name it to change it"

    def _exclude(self, settings: Settings) -> None:
        """An excluded file is still context, or its unit could be left half-converted."""
        matches = matcher(settings.exclude)
        skip = len(self._key(self.project.folder.as_posix() + "/"))
        for key in self._keys if settings.force_exclude else self._keys - self.named:
            if matches(key[skip:]):
                self.off_limits[key] = "it is excluded"
                self.targets.discard(key)
                self.named.discard(key)

    def _complain(self, key: str, message: str, line: int = 1) -> None:
        self.problems[key] = Problem(self.path(key), message, line)

    def document(self, key: str) -> Document | None:
        if key not in self._documents:
            self._documents[key] = self._load(key) if key in self._keys else None
        return self._documents[key]

    def _load(self, key: str) -> Document | None:
        data = b""
        try:
            data = self._read(key)
            document = open_document(key, data)
            for cell, message in document.skipped if key in self.targets else ():
                self.skipped.append(Problem(self.path(key), message, cell=cell))
            return document
        except (OSError, Unreadable) as error:
            if key in (self.targets if key.endswith(PYTHON) else self.named):
                if isinstance(error, Unreadable):
                    self._complain(key, str(error), error.line)
                else:
                    self._complain(key, f"cannot read: {cause_of(error)}")
        if key.endswith(PYTHON):
            # Its words still show which models it may use; the NUL keeps it from parsing.
            self._texts[key] = "\0" + data.replace(b"\0", b"").decode("ascii", "replace")
        return None

    def _read(self, key: str) -> bytes:
        if self._buffer is not None and key in self.named:
            return self._buffer
        limit = MAX_BYTES.get(os.path.splitext(key)[1], MAX_DATA_BYTES)
        with open(self._paths[key], "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise Unreadable(f"cannot read: larger than the limit of {limit:,} bytes")
            return file.read()

    def __getitem__(self, key: str) -> str:
        if key not in self._keys:
            raise KeyError(key)
        document = self.document(key)
        return document.text if document else self._texts.get(key, "")

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._keys))

    def __len__(self) -> int:
        return len(self._keys)
