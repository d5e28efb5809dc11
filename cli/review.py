"""`migrate -i`: asks about one unit at a time. Nothing is written until the last answer."""

import sys
from typing import Any

import click

from .errors import Failure
from .files.projects import Project
from .outcome import MANUAL, Change, Finding, Outcome
from .planning import ProjectPlan
from .reports.patch import coloured_diff
from .reports.text import finding_line
from .terminal import say, shown_path

_HELP = """\
y  make this change
n  leave this unit as it is
a  make this change and all that follow
q  stop asking; write only what you have accepted
?  show this help
Ctrl-C writes nothing."""


class _Reviewer:
    def __init__(self) -> None:
        self._standing: bool | None = None
        self.declined = 0

    def accepts(self, title: str, findings: list[Finding], changes: list[Change]) -> bool:
        accepted = self._standing
        if accepted is None:
            say(click.style(title, bold=True, reverse=True))
            for finding in findings:
                say(finding_line(finding))
            for change in changes:
                say(coloured_diff(change, shown_path(change.path).lstrip("/")))
            accepted = self._ask()
        self.declined += not accepted
        return accepted

    def _ask(self) -> bool:
        while True:
            say(click.style("Apply this unit [y,n,a,q,?]? ", fg="blue", bold=True), end="")
            line = sys.stdin.readline()
            if not line:
                raise click.Abort
            answer = line.strip().lower()
            if answer in ("y", "yes", "n", "no", "a", "all", "q", "quit"):
                self._standing = {"a": True, "q": False}.get(answer[0])
                say()
                return answer[0] in "ya"
            say(_HELP)


def review(projects: list[Project], flags: dict[str, Any]) -> Outcome:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Failure("-i needs a terminal; use --diff to preview, or leave -i out to write")
    plans = [ProjectPlan(project, flags) for project in projects]
    # All is rendered before the first question, so that no answer is given in vain.
    units = [[(g, plan.changes(plan.render([g]))) for g in plan.groups] for plan in plans]
    count = sum(bool(changes) for own in units for _, changes in own)
    reviewer, total, number = _Reviewer(), Outcome(), 0
    for plan, own in zip(plans, units, strict=True):
        chosen, refused = [], set()
        for group, changes in own:
            findings = list(map(plan.finding, group.reports))
            number += bool(changes)
            if not changes or reviewer.accepts(f" Unit {number} of {count} ", findings, changes):
                chosen.append(group)
            else:
                refused.update(finding for finding in findings if finding.kind != MANUAL)
        texts = plan.render(chosen)
        for key, text in plan.own_rules(texts).items():
            changes = plan.changes({key: text}, since=texts)
            if reviewer.accepts(" Your Bowler queries ", [], changes):
                texts[key] = text
        outcome = plan.outcome(texts)
        outcome.findings = [finding for finding in outcome.findings if finding not in refused]
        total.add(outcome)
    total.declined = reviewer.declined
    return total
