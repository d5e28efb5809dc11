"""The record of what each run replaced, in `.rllib-migrate/`. docs/commands.md has the format."""

import base64
import json
import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from .errors import Failure
from .terminal import shown_path

FOLDER = ".rllib-migrate"
VERSION = 1
FINISHED, UNFINISHED = ".json", ".unfinished"


class Entry(NamedTuple):
    path: str
    """Relative to the project's folder, with `/`."""
    before: bytes | None
    after_sha256: str


def digest(data: bytes) -> str:
    import hashlib

    return hashlib.sha256(data).hexdigest()


@dataclass
class Record:
    run: str
    """The same in every project that one command changed."""
    started_in: str
    """The working folder, relative to the project's."""
    entries: list[Entry]

    def encode(self) -> bytes:
        files = [
            {
                "path": entry.path,
                "before": None if entry.before is None else base64.b64encode(entry.before).decode(),
                "after_sha256": entry.after_sha256,
            }
            for entry in self.entries
        ]
        head = {"version": VERSION, "run": self.run, "started_in": self.started_in}
        return json.dumps({**head, "files": files}, indent=1).encode()


def read_record(file: Path) -> Record:
    try:
        content = json.loads(file.read_bytes())
        if content["version"] != VERSION:
            raise Failure(
                f"{shown_path(file)} has format {content['version']}, and this rllib-migrate reads "
                f"format {VERSION}; use the version that wrote it"
            )
        return Record(content["run"], content["started_in"], list(map(_entry, content["files"])))
    except (ValueError, KeyError, TypeError) as error:
        raise Failure(f"{shown_path(file)} is damaged ({error})") from error


def _entry(item: dict[str, str]) -> Entry:
    path, before = item["path"], item["before"]
    if Path(path).anchor or ".." in Path(path).parts or ".git" in PurePosixPath(path).parts:
        raise ValueError("a path leaves the project")
    data = None if before is None else base64.b64decode(before, validate=True)
    return Entry(path, data, item["after_sha256"])


def record_files(project: Path) -> list[Path]:
    """Oldest first."""
    folder = project / FOLDER
    names = os.listdir(folder) if os.path.isdir(folder) else []
    records = (name for name in names if name.endswith((FINISHED, UNFINISHED)))
    return [folder / name for name in sorted(records) if name.partition(".")[0].isdecimal()]


def next_record_file(project: Path) -> Path:
    last = max((int(file.stem) for file in record_files(project)), default=0)
    return project / FOLDER / f"{last + 1:06}{UNFINISHED}"


def refuse_if_interrupted(project: Path) -> None:
    if any(file.suffix == UNFINISHED for file in record_files(project)):
        raise Failure(
            "another run is writing to this project, or was killed while it did; "
            f"if none is running, run `rllib-migrate undo {shown_path(project)}`"
        )


def original_files(root: Path) -> dict[str, bytes | None]:
    """Each changed file below `root`, as it was before the first recorded run; None if created."""
    root = Path(os.path.realpath(root))
    originals: dict[str, bytes | None] = {}
    for project in reversed([root, *root.parents]):
        for file in record_files(project):
            for entry in read_record(file).entries:
                if (path := project / entry.path).is_relative_to(root):
                    originals.setdefault(path.relative_to(root).as_posix(), entry.before)
    return originals
