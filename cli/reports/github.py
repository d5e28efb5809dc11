"""Workflow commands, which GitHub Actions shows as annotations."""

from ..outcome import AUTOMATIC, MANUAL, NOTE, Finding, Outcome, Problem
from ..terminal import printable, relative_path
from .text import cell_prefix

_LEVELS = {MANUAL: "error", AUTOMATIC: "warning", NOTE: "notice"}
_IN_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_PROPERTY = {**_IN_MESSAGE, ":": "%3A", ",": "%2C"}


def _escaped(text: str, table: dict[str, str]) -> str:
    return printable(text.translate(str.maketrans(table)))


def _annotation(level: str, title: str, item: Finding | Problem) -> str:
    line, column = (1, 1) if item.cell else (item.line, item.column)
    file = _escaped(relative_path(item.path), _IN_PROPERTY)
    message = _escaped(cell_prefix(item) + item.message, _IN_MESSAGE)
    return f"::{level} title={title},file={file},line={line},col={column}::{message}\n"


def render(outcome: Outcome) -> str:
    lines = [_annotation("error", "rllib-migrate", problem) for problem in outcome.problems]
    for finding in outcome.findings:
        lines.append(_annotation(_LEVELS[finding.kind], f"rllib-migrate ({finding.code})", finding))
    return "".join(lines)
