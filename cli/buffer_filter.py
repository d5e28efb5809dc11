"""`migrate -`: filters an editor's buffer. Whatever goes wrong, the buffer comes back."""

from pathlib import Path
from typing import Any

from .errors import FAILED, WORK_LEFT
from .files.projects import Project, find_projects
from .line_diff import relocated
from .outcome import MANUAL, Outcome
from .planning import ProjectPlan, failed
from .reports.text import finding_line, print_problems
from .terminal import printable, say, shown_path

UNNAMED = "stdin.py"


def examine_buffer(buffer: bytes, name: Path | None, flags: dict[str, Any]) -> Outcome:
    """Without a name there is no telling which project it belongs to, so it stands alone."""
    if name:
        [project] = find_projects([name])
    else:
        project = Project(Path.cwd(), [Path.cwd() / UNNAMED], context=False)
    try:
        plan = ProjectPlan(project, flags, buffer)
        texts = plan.render(plan.groups)
        outcome = plan.outcome({**texts, **plan.own_rules(texts)})
    except Exception as error:
        return failed(project, error)
    own = {plan.files.path(key) for key in plan.files.named}
    outcome.changes.sort(key=lambda change: change.path not in own)
    outcome.needs = [change.path for change in outcome.changes if change.path not in own]
    return outcome


def filtered(buffer: bytes, outcome: Outcome, quiet: bool) -> tuple[bytes, int]:
    """The new buffer and the exit status. What there is to say goes to standard error."""
    outcome.written = not (outcome.problems or outcome.needs)
    findings = outcome.findings
    if outcome.written:
        findings = relocated(findings, outcome.changes)
    for finding in findings:
        if finding.kind == MANUAL or outcome.written and not quiet:
            say(finding_line(finding), err=True)
    print_problems(outcome)
    if outcome.problems:
        return buffer, FAILED
    if outcome.needs:
        others = printable(", ".join(map(shown_path, outcome.needs)))
        say(
            f"The buffer is unchanged, because the change also needs {others}. "
            "Save it and run `rllib-migrate migrate --with-related` on the file.",
            err=True,
        )
        return buffer, WORK_LEFT
    return outcome.changes[0].after if outcome.changes else buffer, outcome.status
