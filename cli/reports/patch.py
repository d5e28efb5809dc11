"""Unified diffs: exact bytes for `git apply`, and coloured text for people."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from click import style

from ..line_diff import LineDiff, lines_of
from ..outcome import Change, Outcome, Revision
from ..terminal import printable, say, shown_path, write_bytes

_NEEDS_QUOTES = re.compile(rb'[\0-\x1f"\\\x7f]')
_COLOURS = {"-": "red", "+": "green", " ": None}


def hunks(
    old: Sequence[Any], new: Sequence[Any], context: int = 3
) -> Iterator[tuple[str, list[tuple[str, Any]]]]:
    """The ranges of each hunk, as in `-1,4 +1,5`, and its lines with their signs."""
    for group in LineDiff(old, new).get_grouped_opcodes(context):
        lines = []
        for tag, i, end_i, j, end_j in group:
            lines += [(" " if tag == "equal" else "-", line) for line in old[i:end_i]]
            lines += [] if tag == "equal" else [("+", line) for line in new[j:end_j]]
        first, last = group[0], group[-1]
        yield f"-{_range(first[1], last[2])} +{_range(first[3], last[4])}", lines


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def quoted_name(name: str) -> bytes:
    """As git writes a file's name in a patch."""
    raw = os.fsencode(name)
    if _NEEDS_QUOTES.search(raw):
        return b'"%s"' % _NEEDS_QUOTES.sub(lambda match: b"\\%03o" % match[0][0], raw)
    return raw


def _file_patch(change: Change, name: str) -> Iterator[bytes]:
    end = b"\t\n" if " " in name else b"\n"
    yield b"--- /dev/null\n" if change.before is None else b"--- " + quoted_name(f"a/{name}") + end
    yield b"+++ " + quoted_name(f"b/{name}") + end
    # git breaks lines at LF only.
    old, new = (io.BytesIO(data or b"").readlines() for data in (change.before, change.after))
    for ranges, lines in hunks(old, new):
        yield f"@@ {ranges} @@\n".encode()
        for sign, line in lines:
            ending = b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n"
            yield sign.encode() + line + ending


def readable_hunks(revision: Revision, context: int = 3) -> Iterator[str]:
    cell = f"cell {revision.cell} " if revision.cell else ""
    for ranges, lines in hunks(lines_of(revision.old), lines_of(revision.new), context):
        yield f"@@ {cell}{ranges} @@"
        yield from (sign + printable(line.rstrip("\r\n")) for sign, line in lines)


def _notebook_patch(change: Change, name: str) -> Iterator[bytes]:
    """The code is commentary, which git passes over; a delta then changes the JSON."""
    from .binary_patch import binary_patch

    lines = [line for revision in change.revisions for line in readable_hunks(revision)]
    yield "\n".join([f"=== {printable(name)}", *lines, ""]).encode()
    # Inside a repository, git takes the paths of its own kind of header from the top.
    base = change.path.parents[name.count("/")]
    top = next((folder for folder in (base, *base.parents) if (folder / ".git").exists()), base)
    path = change.path.relative_to(top).as_posix()
    names = quoted_name(f"a/{path}") + b" " + quoted_name(f"b/{path}")
    yield from binary_patch(names, change.before or b"", change.after)


def coloured_diff(change: Change, name: str) -> str:
    old = "/dev/null" if change.before is None else f"a/{name}"
    lines = [style(printable(line), bold=True) for line in (f"--- {old}", f"+++ b/{name}")]
    for line in (line for revision in change.revisions for line in readable_hunks(revision)):
        lines.append(line if line[0] == " " else style(line, fg=_COLOURS.get(line[0], "cyan")))
    return "\n".join(lines)


def _base(outcome: Outcome, named: Iterable[Path]) -> Path:
    """The folder in which the patch applies: the working folder, if the user thinks from there."""
    here = Path.cwd()
    if all(change.path.is_relative_to(here) for change in outcome.changes) and (
        not any(path.is_absolute() for path in named)
        or any(here.is_relative_to(project) for project in outcome.projects)
    ):
        return here
    return Path(os.path.commonpath(outcome.projects))


def print_patch(outcome: Outcome, named: Iterable[Path]) -> None:
    if not outcome.changes:
        return
    base = _base(outcome, named)
    for change in outcome.changes:
        name = change.path.relative_to(base).as_posix()
        if sys.stdout.isatty():
            say(coloured_diff(change, name))
        elif change.path.suffix.lower() == ".ipynb":
            write_bytes(b"".join(_notebook_patch(change, name)))
        else:
            write_bytes(b"".join(_file_patch(change, name)))
    if base != Path.cwd() and not sys.stdout.isatty():
        say(f"The diff's paths are relative to {printable(shown_path(base))}.", err=True)
