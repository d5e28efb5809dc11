"""What a run found and would change, as plain data for the reports and the writer."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .errors import DONE, FAILED, WORK_LEFT

AUTOMATIC, MANUAL, NOTE = "automatic", "manual", "note"


class Finding(NamedTuple):
    path: Path
    cell: int | None
    line: int
    column: int
    code: str
    kind: str
    message: str


class Problem(NamedTuple):
    """Why a file could not be read, parsed or changed."""

    path: Path
    message: str
    line: int = 1
    cell: int | None = None
    column: int = 1


class Revision(NamedTuple):
    """The old and new code of a file, or of one cell of a notebook."""

    cell: int | None
    old: str
    new: str


class Change(NamedTuple):
    project: Path
    path: Path
    before: bytes | None
    """None for a new file."""
    after: bytes
    revisions: list[Revision]


@dataclass
class Outcome:
    projects: list[Path] = field(default_factory=list)
    files: int = 0
    findings: list[Finding] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    aborted: bool = False
    """Some project has no plan, so nothing may be written."""
    written: bool = False
    declined: int = 0
    needs: list[Path] = field(default_factory=list)
    """The files that would have to change besides the filtered buffer."""

    def add(self, other: "Outcome") -> None:
        self.projects += other.projects
        self.files += other.files
        self.findings += other.findings
        self.problems += other.problems
        self.changes += other.changes
        self.aborted |= other.aborted
        self.declined += other.declined

    def of_kind(self, kind: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind == kind]

    @property
    def status(self) -> int:
        if self.problems:
            return FAILED
        pending = not self.written and (self.changes or self.of_kind(AUTOMATIC))
        return WORK_LEFT if pending or self.declined or self.of_kind(MANUAL) else DONE
