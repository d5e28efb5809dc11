"""Tasks for VS Code, with problem matchers. They join those that the project already has."""

import json
import re
import textwrap
from pathlib import Path
from typing import Any

from ...codemods.index.source import Source
from ..errors import Failure
from ..files import json_spans

FILE = ".vscode/tasks.json"
USAGE = "In VS Code, use Terminal > Run Task. Findings appear under Problems."

_TASKS = {
    "rllib-migrate: check project": ["check", "${workspaceFolder}"],
    "rllib-migrate: preview this file": ["migrate", "--diff", "--with-related", "${file}"],
    "rllib-migrate: migrate this file": ["migrate", "--with-related", "${file}"],
    "rllib-migrate: undo": ["undo", "${workspaceFolder}"],
}
_PLACE = r"^(.+?)(?::cell \d+)?:(\d+):(\d+): "
_SEVERITIES = {
    "error": r"(RM\d+(?=.* \[manual\]$)|error(?=:)):? (.*?)(?: \[manual\])?$",
    "warning": r"(RM\d+) (.*) \[automatic\]$",
    "info": r"(RM\d+) (.*) \[note\].*$",
}
_STRING = r'"(?:\\.|[^"\\])*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")


def folders() -> list[Path]:
    return [Path()]


def _task(label: str, program: str) -> dict[str, Any]:
    groups = {"file": 1, "line": 2, "column": 3, "code": 4, "message": 5}
    matchers = [
        {
            "owner": f"rllib-migrate-{severity}",
            "source": "rllib-migrate",
            "severity": severity,
            "fileLocation": "absolute",
            "pattern": {"regexp": _PLACE + rest, **groups},
        }
        for severity, rest in _SEVERITIES.items()
    ]
    task = {"label": label, "type": "process", "command": program, "args": _TASKS[label]}
    return {**task, "problemMatcher": matchers if _TASKS[label][0] != "undo" else []}


def settings(program: str) -> str:
    tasks = [_task(label, program) for label in _TASKS]
    return json.dumps({"version": "2.0.0", "tasks": tasks}, indent=4) + "\n"


def merged(text: str, program: str) -> str:
    """Adds the tasks that are missing. The file may have comments and trailing commas."""
    plain = text
    for pattern in _COMMENT, _LAST_COMMA:
        plain = pattern.sub(lambda match: match[1] or " " * len(match[0]), plain)
    try:
        tasks = json.loads(plain).get("tasks")
        labels = [task.get("label") for task in tasks or ()]
    except (ValueError, AttributeError, TypeError) as error:
        raise Failure(f"it is not a valid tasks file ({error})") from error
    missing = [
        json.dumps(_task(label, program), indent=4) for label in _TASKS if label not in labels
    ]
    if not missing:
        return text
    added = "\n" + textwrap.indent(",\n".join(missing), " " * 8)
    if tasks is None:
        at = plain.index("{") + 1
        added = f'\n    "tasks": [{added}\n    ]' + ("," if json.loads(plain) else "")
    else:
        at = json_spans.member(plain, 0, "tasks")[0] + 1
        added += "," if tasks else ""
    return text[:at] + added.replace("\n", Source("", text).newline) + text[at:]
