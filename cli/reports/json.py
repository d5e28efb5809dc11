"""The report for programs. docs/reports.md has its shape."""

import json
from typing import Any

from ..line_diff import LineDiff, lines_of
from ..outcome import Change, Finding, Outcome, Problem, Revision
from ..terminal import relative_path
from .rules import rule_name

VERSION = 1


def _where(item: Finding | Problem) -> dict[str, Any]:
    location = {"row": item.line, "column": item.column}
    return {"filename": relative_path(item.path), "cell": item.cell, "location": location}


def _finding(finding: Finding) -> dict[str, Any]:
    head = {"code": finding.code, "name": rule_name(finding.code), "kind": finding.kind}
    return {**head, "message": finding.message, **_where(finding)}


def _edits(revision: Revision) -> list[dict[str, Any]]:
    new = lines_of(revision.new)
    return [
        {
            "cell": revision.cell,
            "location": {"row": i + 1, "column": 1},
            "end_location": {"row": end_i + 1, "column": 1},
            "content": "".join(new[j:end_j]),
        }
        for _, i, end_i, j, end_j in LineDiff(lines_of(revision.old), new).edits()
    ]


def _change(change: Change) -> dict[str, Any]:
    return {
        "filename": relative_path(change.path),
        "created": change.before is None,
        "edits": [edit for revision in change.revisions for edit in _edits(revision)],
    }


def render(outcome: Outcome) -> str:
    document = {
        "version": VERSION,
        "status": outcome.status,
        "written": outcome.written,
        "files_examined": outcome.files,
        "findings": list(map(_finding, outcome.findings)),
        "changes": list(map(_change, outcome.changes)),
        "errors": [{"message": problem.message, **_where(problem)} for problem in outcome.problems],
    }
    return json.dumps(document, indent=2) + "\n"
