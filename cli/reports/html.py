"""One self-contained page: what needs a person, then the diffs side by side."""

import os
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from ..line_diff import LineDiff, lines_of
from ..outcome import AUTOMATIC, MANUAL, Change, Finding, Outcome, Problem, Revision
from ..terminal import counted, printable
from .rules import rule_summary
from .text import distinct_notes, split_code

_DEFINITION = re.compile(r"\s*((?:class|def) \w+)")


class Side(NamedTuple):
    number: int
    same_start: str
    changed: str
    same_end: str


class Hunk(NamedTuple):
    title: str
    rows: list[tuple[Side | None, Side | None]]


def _sides(old: tuple[int, str] | None, new: tuple[int, str] | None) -> Any:
    """Marks what differs in a pair of lines that are mostly the same."""
    if not (old and new):
        return tuple(line and Side(*line, "", "") for line in (old, new))
    start = len(os.path.commonprefix([old[1], new[1]]))
    end = len(os.path.commonprefix([old[1][start:][::-1], new[1][start:][::-1]]))
    if 2 * len(old[1][:start].lstrip() + old[1][len(old[1]) - end :]) < len(old[1].strip()):
        return Side(*old, "", ""), Side(*new, "", "")
    return tuple(
        Side(number, text[:start], text[start : len(text) - end], text[len(text) - end :])
        for number, text in (old, new)
    )


def _hunks(revision: Revision) -> Iterator[Hunk]:
    """Changed lines only, for the lines beside them may hold secrets; titles give the bearings."""
    old, new = lines_of(revision.old), lines_of(revision.new)
    definition, scanned = "", 0

    def numbered(lines: list[str], start: int, end: int) -> list[tuple[int, str]]:
        return [(at + 1, printable(lines[at].rstrip("\r\n"))) for at in range(start, end)]

    for _, i, end_i, j, end_j in LineDiff(old, new).edits():
        for line in new[scanned : j + (end_j > j)]:
            if found := _DEFINITION.match(line):
                definition = found[1]
            elif line[0].isalnum():
                definition = ""
        scanned = j
        title = ", ".join(
            filter(None, [f"cell {revision.cell}" if revision.cell else "", definition])
        )
        pairs = zip_longest(numbered(old, i, end_i), numbered(new, j, end_j))
        yield Hunk(title, [_sides(*pair) for pair in pairs])


def _file(change: Change, reasons: list[Finding]) -> dict[str, Any]:
    hunks = [hunk for revision in change.revisions for hunk in _hunks(revision)]
    return {
        "path": change.path,
        "created": change.before is None,
        "reasons": list(dict.fromkeys((finding.code, finding.message) for finding in reasons)),
        "hunks": hunks,
        "removed": sum(bool(old) for hunk in hunks for old, _ in hunk.rows),
        "added": sum(bool(new) for hunk in hunks for _, new in hunk.rows),
    }


def render(outcome: Outcome) -> str:
    # The page is passed on, so it names no folder above the project.
    base = Path(os.path.commonpath(outcome.projects))

    def name(path: Path) -> str:
        return printable(os.path.relpath(path, base).replace(os.sep, "/"))

    def place(item: Finding | Problem) -> str:
        return (
            name(item.path) + (f", cell {item.cell}, line " if item.cell else ":") + f"{item.line}"
        )

    by_rule: dict[str, list[Finding]] = {}
    for finding in outcome.of_kind(MANUAL):
        by_rule.setdefault(finding.code, []).append(finding)
    by_file: dict[Path, list[Finding]] = {}
    for finding in outcome.of_kind(AUTOMATIC):
        by_file.setdefault(finding.path, []).append(finding)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        name=name, place=place, summary=rule_summary, counted=counted, printable=printable
    )
    return environment.get_template("page.html.jinja").render(
        project=printable(base.name),
        outcome=outcome,
        manual_count=len(outcome.of_kind(MANUAL)),
        automatic_count=len(outcome.of_kind(AUTOMATIC)),
        manual=sorted(by_rule.items()),
        notes=distinct_notes(outcome),
        files=[_file(change, by_file.get(change.path, [])) for change in outcome.changes],
        split_code=split_code,
    )
