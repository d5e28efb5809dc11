"""Findings and summaries as lines of text."""

import re
import shlex
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

from click import style

from ..outcome import AUTOMATIC, MANUAL, NOTE, Finding, Outcome, Problem
from ..terminal import complain, counted, printable, say, shown_path

_COLOURS = {AUTOMATIC: "green", MANUAL: "red", NOTE: "cyan"}
_MOST_FILES = 20


def place(item: Finding | Problem, spell: Callable[[Path], str] = shown_path) -> str:
    """A notebook's cell is spelled as ruff spells it."""
    cell = f":cell {item.cell}" if item.cell else ""
    return f"{printable(spell(item.path))}{cell}:{item.line}:{item.column}"


def cell_prefix(item: Finding | Problem) -> str:
    """For formats that know only the lines of files."""
    return f"Cell {item.cell}, line {item.line}: " if item.cell else ""


def split_code(message: str) -> list[tuple[str, bool]]:
    """The parts of a message, and whether each stands in backticks."""
    return [(part, index % 2 == 1) for index, part in enumerate(re.split("`([^`]+)`", message))]


def finding_line(finding: Finding, spell: Callable[[Path], str] = shown_path) -> str:
    return f"{place(finding, spell)}: {_said(finding.code, finding.kind, finding.message)}"


@lru_cache
def _said(code: str, kind: str, message: str) -> str:
    return f"{style(code, fg=_COLOURS[kind], bold=True)} {printable(message)} [{kind}]"


def print_problems(outcome: Outcome) -> None:
    for problem in outcome.problems:
        if not problem.path.is_dir():
            label = style("error:", fg="red", bold=True)
            say(f"{place(problem)}: {label} {printable(problem.message)}", err=True)
        elif outcome.projects == [problem.path]:
            complain(problem.message)
        else:
            complain(f"{shown_path(problem.path)}: {problem.message}")


def headline(outcome: Outcome) -> str:
    manual, notes = len(outcome.of_kind(MANUAL)), len(outcome.of_kind(NOTE))
    automatic = len(outcome.of_kind(AUTOMATIC))
    parts = [
        (
            automatic,
            f"{counted(automatic, 'automatic change')}{' made' if outcome.written else ''}",
        ),
        (manual, f"{counted(manual, 'finding')} for a person"),
        (outcome.declined, f"{counted(outcome.declined, 'unit')} declined"),
        (notes, counted(notes, "note")),
        (len(outcome.problems), counted(len(outcome.problems), "error")),
    ]
    found = ", ".join(text for number, text in parts if number) or "nothing to migrate"
    return f"{counted(outcome.files, 'file')} examined: {found}."


def print_findings(outcome: Outcome, quiet: bool) -> None:
    """What `check` prints. Standard output holds findings only."""
    if shown := [f for f in outcome.findings if not (quiet and f.kind == NOTE)]:
        spell = cache(shown_path)
        say("\n".join(finding_line(finding, spell) for finding in shown))
    print_problems(outcome)
    if not quiet and (outcome.files or not outcome.aborted):
        say(headline(outcome), err=True)
        if outcome.of_kind(AUTOMATIC):
            say("`rllib-migrate migrate` makes the automatic changes; --diff previews.", err=True)


def distinct_notes(outcome: Outcome) -> list[tuple[Finding, str]]:
    """The first note of each kind, and a remark if there are more. Names make no new kind."""
    kinds: dict[tuple[str, ...], list[Finding]] = {}
    for note in outcome.of_kind(NOTE):
        prose = "".join(text for text, is_code in split_code(note.message) if not is_code)
        kinds.setdefault((note.code, prose.partition(". ")[0]), []).append(note)
    return [(first, f" (and {len(rest)} more)" if rest else "") for first, *rest in kinds.values()]


def print_summary(outcome: Outcome, quiet: bool, *, err: bool) -> None:
    """What `migrate` ends with."""
    manual = list(map(finding_line, outcome.of_kind(MANUAL)))
    if quiet or outcome.aborted:
        blocks = [manual] if quiet else []
    else:
        notes = [finding_line(note) + more for note, more in distinct_notes(outcome)]
        verb = "Changed" if outcome.written else "Would change"
        blocks = [
            _titled(f"{verb} {counted(len(outcome.changes), 'file')}:", _changed_files(outcome)),
            _titled("Needs a person:", manual),
            _titled("Notes:", notes),
            [headline(outcome), *_next_steps(outcome)],
        ]
    if text := "\n\n".join("\n".join(block) for block in blocks if block):
        say(text, err=err)
    print_problems(outcome)
    if outcome.aborted and not quiet and len(outcome.projects) > 1:
        say("Nothing was changed.", err=True)


def _titled(title: str, lines: list[str]) -> list[str]:
    return [style(title, bold=True), *lines] if lines else []


def _changed_files(outcome: Outcome) -> list[str]:
    lines = [
        f"  {printable(shown_path(change.path))}{' (new)' if change.before is None else ''}"
        for change in outcome.changes[:_MOST_FILES]
    ]
    more = len(outcome.changes) - len(lines)
    return [*lines, f"  and {more} more"] if more else lines


def _next_steps(outcome: Outcome) -> list[str]:
    steps = []
    if manual := outcome.of_kind(MANUAL):
        steps.append((f"explain {manual[0].code}", "says more; fix these, then migrate again"))
    if outcome.changes and outcome.written:
        projects = sorted({change.project for change in outcome.changes})
        where = printable(shlex.quote(shown_path(projects[0]))) if len(projects) == 1 else ""
        steps.append(("verify -- python YOUR_SCRIPT.py", "compares the old and the new code"))
        steps.append((f"undo {where}".removesuffix(" .").strip(), "puts everything back"))
    lines = [f"  rllib-migrate {command}  # {purpose}" for command, purpose in steps]
    if outcome.changes and not outcome.written:
        lines.insert(0, "  Run the same command without --diff to write the changes.")
    return _titled("Next:", lines)
