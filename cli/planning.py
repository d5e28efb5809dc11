"""Runs the engine on one project, and turns its answer into findings and new bytes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..codemods.engine import problems
from ..codemods.engine.analysis import Group, Report, RewriteError
from ..codemods.engine.decide import SelectionError
from ..codemods.engine.plan import Plan
from ..codemods.index.project import Options
from ..templates import TemplateError
from .errors import Failure, describe
from .files.documents import Unreadable
from .files.projects import Project
from .files.walk import PYTHON
from .files.workspace import Workspace
from .outcome import Change, Finding, Outcome, Problem, Revision
from .settings import settings_for
from .terminal import shown_path
from .undo_record import refuse_if_interrupted


class ProjectPlan:
    """Raises `Failure`."""

    def __init__(
        self, project: Project, flags: dict[str, Any], buffer: bytes | None = None
    ) -> None:
        refuse_if_interrupted(project.folder)
        self.settings = settings = settings_for(project.folder, flags)
        self.files = files = Workspace(project, settings, buffer)
        options = Options(
            keep_old_stack=settings.keep_old_stack,
            partial=settings.partial,
            action_columns=settings.action_columns,
            templates=settings.templates,
            select=settings.select,
            ignore=settings.ignore,
            with_related=settings.with_related,
        )
        for key in files.named:
            files.document(key)
        with self._engine():
            self._plan = Plan(files, options, files.targets, files.named)
        self._problems = {found.path: self._problem(found) for found in self._plan.problems}
        self.groups = [group for group in self._plan.groups if self._may_change(group)]

    @contextmanager
    def _engine(self) -> Iterator[None]:
        try:
            yield
        except RewriteError as error:
            raise FileFailure(self._problem(error.problem)) from error
        except (SelectionError, TemplateError) as error:
            raise Failure(str(error)) from error

    def _may_change(self, group: Group) -> bool:
        barred = [key for key in group.paths if key in self.files.off_limits]
        for key in barred:
            others = [shown_path(self.files.path(other)) for other in group.paths if other != key]
            message = f"cannot change: {self.files.off_limits[key]}"
            message += f" ({', '.join(others)} cannot move without it)" if others else ""
            self._problems[key] = Problem(self.files.path(key), message)
        return not barred

    def _locate(self, key: str, line: int) -> tuple[int | None, int]:
        document = self.files.document(key)
        return document.locate(line) if document else (None, line)

    def _problem(self, problem: problems.Problem) -> Problem:
        cell, line = self._locate(problem.path, problem.line)
        return Problem(self.files.path(problem.path), problem.message, line, cell)

    def finding(self, report: Report) -> Finding:
        path, (cell, line) = self.files.path(report.path), self._locate(report.path, report.line)
        kind = report.kind.value
        return Finding(path, cell, line, report.column, report.code, kind, report.message)

    def render(self, groups: list[Group]) -> dict[str, str]:
        with self._engine():
            return self._plan.render(groups)

    def own_rules(self, texts: dict[str, str]) -> dict[str, str]:
        """What the user's Bowler queries change, once these texts are in place."""
        if not self.settings.bowler:
            return {}
        from .bowler_rules import BowlerRules

        rules, files, changed = BowlerRules(self.settings.bowler), self.files, {}
        for key in sorted(files.targets - files.off_limits.keys()):
            path = files.path(key)
            if key.endswith(PYTHON) and files.document(key) and path != self.settings.bowler:
                old = texts.get(key, files[key])
                try:
                    if (new := rules.apply(path, old)) != old:
                        changed[key] = new
                except Unreadable as error:
                    problem = self._problem(problems.Problem(key, error.line, str(error)))
                    self._problems.setdefault(key, problem)
        return changed

    def changes(self, texts: dict[str, str], since: dict[str, str] | None = None) -> list[Change]:
        """The revisions start from the files, or from the texts in `since`."""
        return [self._change(key, texts[key], (since or {}).get(key)) for key in sorted(texts)]

    def _change(self, key: str, text: str, since: str | None) -> Change:
        folder, path = self.files.project.folder, self.files.path(key)
        document = self.files.document(key)
        try:
            if key in self.files.off_limits:
                raise Failure(self.files.off_limits[key])
            if not path.is_relative_to(folder):
                raise Failure("it is outside the project")
            if document is None:
                if os.path.lexists(path):
                    raise Failure("it exists, but is ignored or could not be read")
                return Change(folder, path, None, text.encode(), [Revision(None, "", text)])
            start = document.text if since is None else since
            pairs = zip(document.sections(start), document.sections(text), strict=True)
            revisions = [Revision(old.cell, old.text, new.text) for old, new in pairs if old != new]
            return Change(folder, path, document.data, document.encode(text), revisions)
        except Failure as failure:
            raise FileFailure(Problem(path, f"cannot change: {failure}")) from failure

    def outcome(self, texts: dict[str, str]) -> Outcome:
        """Texts come from `render`."""
        changes = [change for change in self.changes(texts) if change.after != change.before]
        found = {**self._problems, **self.files.problems}
        dropped = {key for group in self._plan.groups for key in group.paths}
        dropped -= {key for group in self.groups for key in group.paths}
        return Outcome(
            projects=[self.files.project.folder],
            files=len(self.files.targets),
            findings=[self.finding(r) for r in self._plan.reports if r.path not in dropped],
            problems=[*(found[key] for key in sorted(found)), *self.files.skipped],
            changes=changes,
        )


class FileFailure(Failure):
    def __init__(self, problem: Problem) -> None:
        super().__init__(f"{shown_path(problem.path)}:{problem.line}: {problem.message}")
        self.problem = problem


def failed(project: Project, error: Exception) -> Outcome:
    message = describe(error)
    problem = error.problem if isinstance(error, FileFailure) else Problem(project.folder, message)
    return Outcome(projects=[project.folder], problems=[problem], aborted=True)


def examine(project: Project, flags: dict[str, Any], render: bool) -> Outcome:
    """Never raises: one project's failure must not hide what the others hold."""
    try:
        plan = ProjectPlan(project, flags)
        texts = plan.render(plan.groups) if render else {}
        return plan.outcome({**texts, **plan.own_rules(texts)})
    except Exception as error:
        return failed(project, error)
