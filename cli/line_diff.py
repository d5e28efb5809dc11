"""Which lines differ between two texts."""

import difflib
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

from .outcome import Change, Finding

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_MOST_PAIRS = 4_000_000

Opcode = tuple[str, int, int, int, int]


def lines_of(text: str) -> list[str]:
    """As Python counts them: `str.splitlines` also breaks at form feeds and U+2028."""
    return _LINE.findall(text)


def _anchors(old: Sequence[Any], new: Sequence[Any]) -> list[tuple[int, int]]:
    """The longest run, in order, of lines that each side has exactly once."""
    once_old, once_new = Counter(old), Counter(new)
    places = dict(zip(new, range(len(new)), strict=True))
    pairs = [(i, places[x]) for i, x in enumerate(old) if once_old[x] == 1 == once_new.get(x)]
    if sorted(pairs, key=itemgetter(1)) == pairs:  # No line has moved, which is the usual case.
        return pairs
    ends: list[int] = []
    chains: list[Any] = [None]
    for i, j in pairs:
        length = bisect_left(ends, j)
        ends[length : length + 1] = [j]
        chains[length + 1 : length + 2] = [(i, j, chains[length])]
    pairs, chain = [], chains[-1]
    while chain:
        pairs.append(chain[:2])
        chain = chain[2]
    return pairs[::-1]


def _common_runs(old: Sequence[Any], new: Sequence[Any]) -> Iterator[tuple[int, int, int]]:
    """difflib alone is quadratic in a large file with many edits; anchors cut the file up."""
    i = j = size = 0  # The run of equal lines that ends here has this size.
    for next_i, next_j in [*_anchors(old, new), (len(old), len(new))]:
        if (i < next_i or j < next_j) and old[i:next_i] != new[j:next_j]:
            yield i - size, j - size, size
            for at_i, at_j, length in _runs_between(old[i:next_i], new[j:next_j]):
                yield i + at_i, j + at_j, length
            size, i = 0, next_i
        size += next_i + 1 - i
        i, j = next_i + 1, next_j + 1
    yield i - size, j - size, size - 1


def _runs_between(old: Sequence[Any], new: Sequence[Any]) -> list[tuple[int, int, int]]:
    if old == new or not (old and new):
        return [(0, 0, min(len(old), len(new)))]
    if len(old) * len(new) <= _MOST_PAIRS:
        return list(difflib.SequenceMatcher(None, old, new).get_matching_blocks()[:-1])
    i, j = len(old) // 2, len(new) // 2  # Less tight than it could be, but right, and linear.
    later = [(i + a, j + b, size) for a, b, size in _runs_between(old[i:], new[j:])]
    return _runs_between(old[:i], new[:j]) + later


class LineDiff(difflib.SequenceMatcher):
    def __init__(self, old: Sequence[Any], new: Sequence[Any]) -> None:
        super().__init__()
        self.a, self.b = self.old, self.new = old, new

    def get_matching_blocks(self) -> list[difflib.Match]:
        runs: list[list[int]] = []
        for i, j, size in _common_runs(self.old, self.new):
            if runs and (runs[-1][0] + runs[-1][2], runs[-1][1] + runs[-1][2]) == (i, j):
                runs[-1][2] += size
            elif size:
                runs.append([i, j, size])
        return [difflib.Match(*run) for run in (*runs, [len(self.old), len(self.new), 0])]

    def edits(self) -> list[Opcode]:
        return [opcode for opcode in self.get_opcodes() if opcode[0] != "equal"]


def relocated(findings: list[Finding], changes: list[Change]) -> list[Finding]:
    """The findings at their lines in the new text, which is what the user will open."""
    revisions = {(c.path, r.cell): r for c in changes for r in c.revisions}
    opcodes: dict[Any, list[Opcode]] = {}
    moved = []
    for finding in findings:
        key = finding.path, finding.cell
        if revision := revisions.get(key):
            if key not in opcodes:
                diff = LineDiff(lines_of(revision.old), lines_of(revision.new))
                opcodes[key] = [op for op in diff.get_opcodes() if op[0] != "insert"]
            finding = _moved(finding, opcodes[key]) if opcodes[key] else finding
        moved.append(finding)
    return moved


def _moved(finding: Finding, opcodes: list[Opcode]) -> Finding:
    at = bisect_right(opcodes, finding.line - 1, key=lambda opcode: opcode[1]) - 1
    tag, old_start, _, new_start, new_end = opcodes[at]
    line = max(1, min(new_start + finding.line - old_start, new_end))
    return finding._replace(line=line, column=finding.column if tag == "equal" else 1)
