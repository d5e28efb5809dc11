"""Looks over all rules' findings for what only data files need."""

import ast
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from ...engine.edits import Change, add_item
from ...engine.findings import Finding, Kind, Stage, automatic, manual
from ...engine.units import Units
from ...index.project import Project
from ...index.syntax import module_of, statement_of
from ..editor import editor
from ..runs import Run, runs
from .known import data_files
from .literals import Unwritable
from .separate import families, in_data
from .shadow import Shadow
from .translation import translation

OBJECTS, UNWRITABLE, SHARED = "RM380", "RM381", "RM382"
NO_LOADER = (
    "This experiment needs Python objects on the new stack, and no code was found that loads the "
    "file (`rllib train` is gone). Load it in a script, as in "
    "`tune.run_experiments(yaml.safe_load(file))`, and run again."
)


def review(project: Project, stage: Stage, findings: list[Finding], units: Units) -> list[Finding]:
    known = data_files(project)
    if not known.shadows:
        return findings
    added = list(_shared_code(project, findings, units)) if stage is Stage.TWO else []
    _tie_to_untraced(project, units)
    own: dict[Shadow, list[Finding]] = {}
    for finding in findings:
        if shadow := known.shadows.get(finding.path):
            own.setdefault(shadow, []).append(finding)
    failed: set[Finding] = set()
    for shadow, some in own.items():
        mine = list(_written(project, stage, shadow, some, units, failed))
        added += mine
        blockers = [f for f in (*some, *mine) if f.kind is Kind.MANUAL]
        sites = known.loaders.get(shadow, [])
        for blocker in (f for f in blockers if f.gap is None or in_data(f.gap)):
            blocker.gap = sites[0].result if sites else None
            added += (replace(blocker, gap=site.result) for site in sites[1:])
        if project.options.partial and stage is Stage.TWO and blockers and not sites:
            added += _left_behind(shadow, [*some, *mine])
            added = [finding for finding in added if finding not in mine]
            failed.update(some)
    for finding in added:
        units.join((finding, *finding.unit))
    return [*(finding for finding in findings if finding not in failed), *added]


def _left_behind(shadow: Shadow, findings: list[Finding]) -> Iterator[Finding]:
    """No `raise` can go into data, so the file stays pinned, and holds nothing else back.

    RLlib itself fails on its `custom_model` if that class has moved.
    """
    for finding in findings:
        if finding.pins or finding.kind is Kind.MANUAL:
            yield replace(finding, unit=(shadow,), follows=())


def _changes(findings: Iterable[Finding]) -> list[Change]:
    lists = (f.changes() if callable(f.changes) else f.changes for f in findings)
    return [change for changes in lists for change in changes]


def _written(
    project: Project,
    stage: Stage,
    shadow: Shadow,
    findings: list[Finding],
    units: Units,
    failed: set[Finding],
) -> Iterator[Finding]:
    """Gives the loaders the objects that the file will ask for, or reports why it cannot change."""
    groups: dict[Hashable, list[Finding]] = {}
    for finding in (f for f in findings if f.kind is Kind.AUTOMATIC):
        groups.setdefault((units.find(finding), finding.pins), []).append(finding)
    sites = data_files(project).loaders.get(shadow, [])
    if stage is Stage.ONE and _is_plain_data(project, shadow, findings):
        return
    for group in groups.values():
        first = group[0]
        try:
            objects = translation(project, shadow, _changes(group)).objects
            message = NO_LOADER if objects and not sites else None
        except Unwritable as cause:
            objects = {}
            message = f"This cannot be rewritten in the file. {cause} Write the entry out in full."
        if message:
            failed.update(group)
            culprit = next((f for f in group if not _is_plain_data(project, shadow, [f])), first)
            found = manual(culprit.where, message, [first], on_old_stack=first.pins)
            found.code = UNWRITABLE
            yield found
        for site in sites if objects else ():
            changes = [add_item(site.result, f"{name}={text}") for name, text in objects.items()]
            message = "Gave the loaded experiment files the Python objects that they now name."
            found = automatic(site.call, message, changes, [first])
            found.code, found.pins, found.follows = OBJECTS, first.pins, first.follows
            yield found


def _is_plain_data(project: Project, shadow: Shadow, findings: list[Finding]) -> bool:
    try:
        return not translation(project, shadow, _changes(findings)).objects
    except Unwritable:
        return False


def _tie_to_untraced(project: Project, units: Units) -> None:
    """A file whose loader is unknown may be the very config that cannot be traced."""
    loaders, everything = data_files(project).loaders, runs(project)
    untraced = [run.anchor for run in everything if run.settings.opaque and not in_data(run.where)]
    for run in everything:
        if in_data(run.where) and module_of(run.where) not in loaders:
            units.join([run.anchor, *untraced])


def _shared_code(project: Project, findings: list[Finding], units: Units) -> Iterator[Finding]:
    """Text that serves several experiments can be rewritten in only one way."""
    runs(project)
    for family in families(project):
        sharers = _sharers(family)
        asked: dict[ast.AST, dict[Run, set[Change]]] = {}
        by_anchor = {run.anchor: run for run in family}
        for finding in findings:
            if finding.kind is Kind.AUTOMATIC and isinstance(finding.where, ast.AST):
                statement = _statement(finding.where)
                owners = [by_anchor[anchor] for anchor in finding.unit if anchor in by_anchor]
                if statement in sharers and owners:
                    units.join(run.anchor for run in sharers[statement])
                    for run in owners if not finding.pins else ():
                        wanted = asked.setdefault(statement, {}).setdefault(run, set())
                        wanted.update(_changes([finding]))
        clashes = set(map(_statement, editor(project).clashes))
        for statement, by_run in asked.items():
            versions = {frozenset(by_run.get(run, ())) for run in sharers[statement]}
            if len(versions) > 1 or statement in clashes:
                message = (
                    "This serves several experiments, which need it changed in different ways. "
                    "Move the setting into each experiment and run again."
                )
                found = manual(statement, message, [run.anchor for run in sharers[statement]])
                found.code = SHARED
                yield found


def _statement(node: ast.AST) -> ast.AST:
    return statement_of(node) if hasattr(node, "lineno") else node


def _sharers(family: list[Run]) -> dict[ast.AST, list[Run]]:
    """The statements, and anchored mappings, that touch more than one of the configs."""
    found: dict[ast.AST, dict[Run, None]] = {}
    for run in family:
        for settings in run.settings, run.model, run.evaluation, run.multiagent:
            nodes = [*(e.holder for e in settings.entries), *(r.node for r in settings.reads)]
            for statement in map(statement_of, nodes):
                if not (isinstance(statement, ast.Expr) and in_data(statement)):
                    found.setdefault(statement, {})[run] = None
    return {statement: list(some) for statement, some in found.items() if len(some) > 1}
