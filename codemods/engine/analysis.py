"""Runs both stages on a project, and works out each file's new text."""

import ast
import re
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ...templates import Templates
from ..index.files import PYTHON, Files, load
from ..index.parsed import compile_error
from ..index.project import Options, Project
from ..index.source import Place, Source
from .decide import Decision, decide
from .edits import Change
from .findings import Finding, Kind, Stage, all_rules, changes_of
from .markers import TODO, existing_todos, gap_edit, todo_pieces
from .problems import Problem, parse_problem
from .rewrite import Rewritten, rewrite
from .splice import Conflict, Spliced
from .units import Units
from .wrap import wrapped_lines

HELD, RELATED, STALE_TODO = "RM001", "RM002", "RM005"


class RewriteError(Exception):
    """A rewrite could not be rendered. Nothing may be written."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem


class Report(NamedTuple):
    """A finding, at its place in the file as it is now."""

    path: str
    line: int
    column: int
    code: str
    kind: Kind
    message: str


@dataclass
class Group:
    """Files that change together, or not at all."""

    paths: list[str]
    reports: list[Report] = field(default_factory=list)


class Final(NamedTuple):
    text: str
    blocks: dict[str, set[str]]
    """The building blocks that it imports, by the file that must hold them."""


class Analysis:
    """`Plan` describes the arguments."""

    def __init__(
        self, texts: Mapping[str, str], options: Options, targets: set[str], named: Collection[str]
    ) -> None:
        self.reports: list[Report] = []
        self.problems: list[Problem] = []
        self.groups: list[Group] = []
        self.has_gaps = False
        self.templates = Templates(options.templates)
        self._texts = texts
        self._options = options
        self._targets = targets
        self._originals: dict[str, Source] = {}
        self._first: dict[str, Rewritten] = {}
        self._together = Units()
        self._changing: set[str] = set()
        self._todos: dict[str, list[tuple[int, Finding]]] = {}
        """With offsets into the text after stage one."""
        self._second: dict[str, list[Finding]] = {}
        self._analyse(named)

    def _analyse(self, named: Collection[str]) -> None:
        files = Files(self._texts, self._options.skip_nothing)
        uses_ray = bool(files.holding("ray", "rllib", "custom_model"))
        checked = {*named, *files.holding("ray", "rllib", "custom_model")}
        files.modules(checked.intersection(files.python))
        reports: list[Report] = []
        if uses_ray or len(files.python) < len(files.paths):
            reports += self._stage_one(Project(files, self._options, self.templates))
            self._project = Project(files, self._options, self.templates)
            decision = decide(self._project, Stage.TWO)
            self.has_gaps = bool(decision.gaps)
            for path in files.unparsable.keys() & files.changed.keys():
                self._check_syntax(path, files.text(path))
            reports += self._stage_two(decision)
            reports += self._stale_todos(files)
        checked |= files.holding("gym") if files.holding("ray") else set()
        for path in sorted(files.unparsable.keys() & checked & self._targets):
            self.problems.append(parse_problem(path, self._texts[path], files.unparsable[path]))
        for path in sorted(files.refused.keys() & self._targets):
            self.problems.append(Problem(path, *files.refused[path]))
        self._group(reports)

    def _stage_one(self, project: Project) -> list[Report]:
        decision = decide(project, Stage.ONE)
        reports = [self._report(finding) for finding in decision.shown]
        for path, findings in self._applied(decision).items():
            self._first[path] = self._rewrite(project, path, changes_of(findings), tidy=False)
            self._originals[path] = project.files.source(path)
        for finding in decision.shown:
            if finding.kind is Kind.MANUAL:
                first, offset = self._first.get(finding.path), finding.place.offset
                self._add_todo(first.spliced.new_offset(offset) if first else offset, finding)
        for path, rewritten in self._first.items():
            spliced = rewritten.spliced
            project.files.replace(path, spliced.text, spliced.edited, spliced.written)
            if rewritten.imports_own:
                project.files.forget_importers()
        return reports

    def _stage_two(self, decision: Decision) -> list[Report]:
        self._second = self._applied(decision)
        gaps = set(decision.gaps)
        for finding in decision.shown:
            if (
                finding.kind is Kind.MANUAL
                and finding not in gaps
                and finding not in decision.marked
            ):
                if not isinstance(finding.where, ast.Raise):
                    self._add_todo(finding.place.offset, finding)
        reports = [self._report(finding) for finding in decision.shown]
        for held in decision.held:
            inside = [blocker for blocker in held.blockers if blocker.path in self._targets]
            first = self._report((inside or held.blockers)[0])
            waiting = [finding for finding in held.waiting if finding.path in self._targets]
            classes = [finding for finding in waiting if isinstance(finding.where, ast.ClassDef)]
            for finding in classes or ([] if inside else waiting[:1]):
                subject = (
                    f"`{finding.where.name}`" if isinstance(finding.where, ast.ClassDef) else "This"
                )
                message = (
                    f"{subject} stays on the old stack until its unit has no blocker. It has "
                    f"{len(held.blockers)}; the first is {first.code} at {first.path}:{first.line}."
                )
                kind = Kind.NOTE if inside else Kind.MANUAL
                reports.append(self._report(Finding(kind, finding.where, message, code=HELD)))
        return reports

    def _applied(self, decision: Decision) -> dict[str, list[Finding]]:
        by_path: dict[str, list[Finding]] = {}
        for finding in [*decision.shown, *decision.gaps]:
            if finding.kind is Kind.AUTOMATIC:
                path = finding.path
            elif finding.gap and finding in decision.gaps:
                path = Finding(finding.kind, finding.gap, "").path
            else:
                continue
            if finding not in by_path.setdefault(path, []):
                by_path[path].append(finding)
            self._changing.add(path)
            if not finding.pins:
                self._together.join((path, (id(decision), decision.units.find(finding))))
        return by_path

    def _add_todo(self, offset: int, finding: Finding) -> None:
        self._todos.setdefault(finding.path, []).append((offset, finding))

    def _stale_todos(self, files: Files) -> Iterator[Report]:
        others = (path for path in files.paths if path.endswith((".yaml", ".yml", ".txt", ".toml")))
        for path in sorted({*files.holding("migrate"), *others} & self._targets):
            if TODO not in files.text(path) or path in files.unparsable:
                continue
            source = files.source(path)
            standing = {finding.code for _, finding in self._todos.get(path, ())}
            for match in self._replaceable_todos(source):
                if match[1] not in standing:
                    self._changing.add(path)
                    where = Place(source, match.start(1))
                    message = "Removed a TODO comment that no longer holds."
                    yield self._report(Finding(Kind.AUTOMATIC, where, message, code=STALE_TODO))

    def _replaceable_todos(self, source: Source) -> list[re.Match[str]]:
        """A run cannot judge the comments of rules that it does not report."""
        wanted = {finding.code for _, finding in self._todos.get(source.path, ())}

        def judged(code: str) -> bool:
            rule = all_rules().get(code)
            if self._options.keep_old_stack and rule and rule.stage is Stage.TWO:
                return code in wanted
            return code.startswith(self._options.select or "")

        return [match for match in existing_todos(source) if judged(match[1])]

    def _report(self, finding: Finding) -> Report:
        source, offset = finding.place
        path = source.path
        if path in self._first:
            offset = self._first[path].spliced.old_offset(offset)
            source = self._originals[path]
        return Report(path, *source.position(offset), finding.code, finding.kind, finding.message)

    def _group(self, reports: list[Report]) -> None:
        members: dict[Hashable, list[str]] = {}
        for path in sorted({*self._changing, *self._todos}):
            members.setdefault(self._together.find(path), []).append(path)
        by_path: dict[str, list[Report]] = {}
        for report in sorted(set(reports)):
            by_path.setdefault(report.path, []).append(report)
        shown = set(self._targets)
        for paths in members.values():
            outside = [path for path in paths if path not in self._targets]
            if len(outside) == len(paths):
                continue
            if outside and not self._options.with_related:
                message = (
                    f"This file cannot move without {', '.join(outside)}. "
                    "Name those too, or pass --with-related."
                )
                for path in self._targets.intersection(paths):
                    found = by_path.get(path) or [Report(path, 1, 1, "", Kind.NOTE, "")]
                    related = Report(
                        path, found[0].line, found[0].column, RELATED, Kind.MANUAL, message
                    )
                    by_path[path] = [related, *(r for r in found if r.kind is Kind.MANUAL)]
                continue
            shown.update(paths)
            self.groups.append(Group(paths, [r for path in paths for r in by_path.get(path, ())]))
        self.reports = sorted(r for path in shown for r in by_path.get(path, ()))

    def final(self, path: str) -> Final:
        source = Source(path, self._project.files.text(path))
        steps = [self._first[path]] if path in self._first else []
        todos = [(offset, f.code, f.message) for offset, f in self._todos.get(path, ())]
        if findings := self._second.get(path):
            changes = changes_of(f for f in findings if f.kind is Kind.AUTOMATIC)
            gaps = [gap_edit(f.gap, f.code, f.message) for f in findings if f.gap]
            tidy = not all(finding.pins for finding in findings)
            steps.append(second := self._rewrite(self._project, path, [*gaps, *changes], tidy))
            source = Source(path, second.spliced.text)
            todos = [(second.spliced.new_offset(at), rule, text) for at, rule, text in todos]
        if steps and path.endswith(PYTHON):
            wrapped = Spliced(source.text, wrapped_lines(source, self._texts[path]))
            source = Source(path, wrapped.text)
            todos = [(wrapped.new_offset(at), rule, text) for at, rule, text in todos]
        text = Spliced(
            source.text, todo_pieces(source, todos, self._replaceable_todos(source))
        ).text
        # Compiling also finds a repeated keyword or a `return` outside a function.
        if path.endswith(PYTHON) and (error := compile_error(text)):
            self._check_syntax(path, text)
            if not compile_error(self._texts[path]):
                message = f"cannot rewrite: the result would not compile ({error})"
                raise RewriteError(Problem(path, 1, message))
        blocks: dict[str, set[str]] = {}
        for target, names in (item for step in steps for item in step.blocks.items()):
            blocks.setdefault(target, set()).update(names)
        return Final(text, blocks)

    def _rewrite(self, project: Project, path: str, changes: list[Change], tidy: bool) -> Rewritten:
        source = project.files.source(path)
        try:
            return rewrite(project, source, changes, tidy)
        except Conflict as conflict:
            line = source.position(conflict.offset)[0]
            raise RewriteError(Problem(path, line, f"cannot rewrite: {conflict}")) from None

    def _check_syntax(self, path: str, text: str) -> None:
        try:
            load(path, text)
        except (SyntaxError, ValueError) as error:
            message = f"cannot rewrite: the result would not parse ({error})"
            raise RewriteError(Problem(path, 1, message)) from None
