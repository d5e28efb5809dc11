"""SARIF 2.1.0, for code scanning."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...codemods.engine.findings import all_rules
from .. import VERSION
from ..outcome import AUTOMATIC, MANUAL, NOTE, Finding, Outcome, Problem
from ..terminal import relative_path
from .text import cell_prefix

_LEVELS = {MANUAL: "error", AUTOMATIC: "warning", NOTE: "note"}
_AS_TEXT = str.maketrans({"[": "\\[", "]": "\\]", "\\": "\\\\", "{": "{{", "}": "}}"})


def _located(item: Finding | Problem) -> dict[str, Any]:
    """A notebook's lines are not the file's, so its cell and line go into the message."""
    path = relative_path(item.path)
    uri = item.path.as_uri() if Path(path).is_absolute() else quote(os.fsencode(path))
    line, column = (1, 1) if item.cell else (item.line, item.column)
    region = {"startLine": line, "startColumn": column}
    return {
        # Brackets would make links, and braces placeholders.
        "message": {"text": (cell_prefix(item) + item.message).translate(_AS_TEXT)},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
    }


def _rule(code: str) -> dict[str, Any]:
    rule = all_rules()[code]
    return {
        "id": code,
        "name": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": " ".join(rule.reason.split()) or rule.summary},
        "help": {"text": f"Run `rllib-migrate explain {code}` for an example."},
    }


def render(outcome: Outcome) -> str:
    codes = sorted({finding.code for finding in outcome.findings})
    driver = {"name": "rllib-migrate", "version": VERSION}
    errors = [{"level": "error", **_located(problem)} for problem in outcome.problems]
    run = {
        "tool": {"driver": {**driver, "rules": list(map(_rule, codes))}},
        "columnKind": "unicodeCodePoints",
        "invocations": [{"executionSuccessful": not errors, "toolExecutionNotifications": errors}],
        "results": [
            {
                "ruleId": finding.code,
                "ruleIndex": codes.index(finding.code),
                "level": _LEVELS[finding.kind],
                **_located(finding),
            }
            for finding in outcome.findings
        ],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"
