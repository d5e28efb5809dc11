"""A report to paste into a pull request."""

import re
from collections import Counter
from collections.abc import Iterator

from ..outcome import AUTOMATIC, MANUAL, Change, Finding, Outcome, Problem
from ..terminal import counted, printable, relative_path
from .patch import readable_hunks
from .rules import rule_summary
from .text import distinct_notes, headline, place, split_code

_MOST_CHARACTERS = 60_000
"""GitHub refuses a comment of more than 65,536."""
_MARKUP = re.compile(r"[\\`*_\[\]<>&~|$]")
# GitHub makes links and mentions even of escaped text, but not of code.
_LINKED = re.compile(r"(\S*(?:://|www\.|@\w|#\d)\S*)")


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    fence, pad = _fence(text, 1), " " if "`" in text else ""
    return f"{fence}{pad}{printable(text)}{pad}{fence}"


def _prose(message: str) -> str:
    pieces = []
    for text, is_code in split_code(printable(message)):
        for index, part in enumerate(["", text] if is_code else _LINKED.split(text)):
            pieces.append(_code(part) if index % 2 else _MARKUP.sub(r"\\\g<0>", part))
    return "".join(pieces)


def _line(item: Finding | Problem) -> str:
    code = f"**{item.code}** " if isinstance(item, Finding) else ""
    return f"{_code(place(item, relative_path))} {code}{_prose(item.message)}"


def _diff(change: Change) -> str:
    """Without context: the lines beside a change may hold secrets."""
    lines = "\n".join(line for revision in change.revisions for line in readable_hunks(revision, 0))
    fence, new = _fence(lines, 3), " (new)" if change.before is None else ""
    return f"{_code(relative_path(change.path))}{new}\n\n{fence}diff\n{lines}\n{fence}\n"


def _lists(outcome: Outcome) -> Iterator[tuple[str, list[str]]]:
    yield "Needs a person", [f"- [ ] {_line(finding)}" for finding in outcome.of_kind(MANUAL)]
    yield "Errors", [f"- {_line(problem)}" for problem in outcome.problems]
    notes = [f"- {_line(note)}{more}" for note, more in distinct_notes(outcome)]
    yield "Notes", notes
    counts = sorted(Counter(finding.code for finding in outcome.of_kind(AUTOMATIC)).items())
    rules = [f"- **{code}** ({count}) {_prose(rule_summary(code))}" for code, count in counts]
    yield "Automatic changes", rules


def render(outcome: Outcome) -> str:
    parts = [f"## Migration to RLlib's new API stack\n\n{headline(outcome)}"]
    room = _MOST_CHARACTERS

    def add_what_fits(items: list[str], noun: str) -> None:
        nonlocal room
        kept = []
        for item in items:
            if len(item) < room:
                kept.append(item)
                room -= len(item) + 1
        if left := len(items) - len(kept):
            kept.append(f"\n{counted(left, noun)} left out for length; the HTML report has all.")
        parts.append("\n".join(kept))

    for title, items in _lists(outcome):
        if items:
            parts.append(f"### {title}")
            add_what_fits(items, "line")
    if outcome.changes:
        parts.append(f"<details>\n<summary>{counted(len(outcome.changes), 'file')}</summary>")
        add_what_fits(list(map(_diff, outcome.changes)), "diff")
        parts.append("</details>")
    return "\n\n".join(parts) + "\n"
