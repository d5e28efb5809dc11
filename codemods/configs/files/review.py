"""Looks over all rules' findings for what only data files need."""

import ast
from collections.abc import Hashable, Iterator
from dataclasses import replace

from ...engine.decide import surely_staying
from ...engine.edits import Addition, Change, Removal, add_item
from ...engine.findings import Finding, Kind, Stage, automatic, changes_of, manual, place_of
from ...engine.units import Units
from ...index.project import Project
from ...index.syntax import module_of, statement_of
from ..editor import editor
from ..model_uses import model_uses
from ..registry import registrations
from ..rewrites import movable_runs
from ..runs import Run, runs
from .known import data_files
from .literals import Unwritable
from .separate import families, in_data
from .shadow import Shadow
from .translation import translation

OBJECTS, UNWRITABLE, SHARED = "RM380", "RM381", "RM382"
NO_LOADER = (
    "This setting now needs a Python object, and no code was found that loads the "
    "file (`rllib train` is gone). Load it in a script, as in "
    "`tune.run_experiments(yaml.safe_load(file))`, and run again."
)


def review(project: Project, stage: Stage, findings: list[Finding], units: Units) -> list[Finding]:
    known = data_files(project)
    if not known.shadows:
        return findings
    failed: set[Finding] = set()
    added = list(_shared_code(project, stage, findings, units, failed))
    if stage is Stage.TWO:
        _tie_to_untraced(project, units)
    own: dict[Shadow, list[Finding]] = {}
    staying = surely_staying(project, findings, units) if stage is Stage.TWO else set()
    for finding in findings:
        if (shadow := known.shadows.get(finding.path)) and finding not in failed:
            # A change that is not made need not be tried, unless the file may lack a loader for it.
            waits = finding.kind is Kind.AUTOMATIC and not finding.pins and shadow in known.loaders
            if not (waits and units.find(finding) in staying):
                own.setdefault(shadow, []).append(finding)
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
            failed.update(some, _unregistering(project, shadow, findings))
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


def _unregistering(project: Project, shadow: Shadow, findings: list[Finding]) -> Iterator[Finding]:
    """A later run needs the registration to tell which class the file means."""
    uses = (use for use in model_uses(project) if place_of(use.where).source is shadow.document)
    classes = {cls for use in uses for cls in use.classes}
    calls = {one.call for one in registrations(project) if classes & {*one.classes.own}}
    for finding in findings:
        if finding.where in calls and any(isinstance(c, Removal) for c in changes_of([finding])):
            yield finding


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
        # In stage one each rule stands alone, so one that fails must not take the renames along.
        code = finding.code if stage is Stage.ONE else None
        groups.setdefault((units.find(finding), finding.pins, code), []).append(finding)
    sites = data_files(project).loaders.get(shadow, [])
    if stage is Stage.ONE and _is_plain_data(project, shadow, findings):
        return
    for group in groups.values():
        first = group[0]
        try:
            objects = translation(project, shadow, changes_of(group)).objects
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
        return not translation(project, shadow, changes_of(findings)).objects
    except Unwritable:
        return False


def _tie_to_untraced(project: Project, units: Units) -> None:
    """A file whose loader is unknown may be the very config that cannot be traced."""
    loaders, everything = data_files(project).loaders, runs(project)
    untraced = [run.anchor for run in everything if run.settings.opaque and not in_data(run.where)]
    for run in everything:
        if in_data(run.where) and module_of(run.where) not in loaders:
            units.join([run.anchor, *untraced])


def _shared_code(
    project: Project, stage: Stage, findings: list[Finding], units: Units, failed: set[Finding]
) -> Iterator[Finding]:
    """Text that serves several experiments can be rewritten in only one way."""
    movable = set(movable_runs(project))
    clashes = set(map(_statement, editor(project).clashes))
    for family in (family for family in families(project) if len(family) > 1):
        sharers, writes = _sharers(family)
        by_anchor = {run.anchor: run for run in family}
        own = [f for f in findings if f.kind is Kind.AUTOMATIC and by_anchor.keys() & {*f.unit}]
        asked: dict[ast.AST, list[Finding]] = {}
        for finding in own:
            if isinstance(finding.where, ast.AST) and _statement(finding.where) in sharers:
                asked.setdefault(_statement(finding.where), []).append(finding)
        for statement, some in asked.items():
            anchors = [run.anchor for run in sharers[statement]]
            units.join(anchors if stage is Stage.TWO else ())
            versions = _versions([run for run in sharers[statement] if run in movable], some)
            # A read of a key that one experiment lacks can be respelled all the same.
            versions -= set() if statement in writes else {frozenset()}
            if len(versions) > 1 or statement in clashes:
                if stage is Stage.ONE:  # Nothing holds a unit back in this stage.
                    codes = {finding.code for finding in some}
                    failed.update(finding for finding in own if finding.code in codes)
                message = (
                    "This serves several experiments, which need it changed in different ways. "
                    "Move the setting into each experiment and run again."
                )
                found = manual(some[0].where, message, anchors)
                found.code = SHARED
                yield found


def _versions(sharers: list[Run], findings: list[Finding]) -> set[frozenset[Change]]:
    """What each run asks for. One that merges in another's config also takes what that gains."""
    asked = {
        run: frozenset(changes_of(f for f in findings if run.anchor in f.unit and not f.pins))
        for run in sharers
    }
    gained = {
        change
        for run, changes in asked.items()
        for change in changes
        if isinstance(change, Addition) and change.container is run.where and in_data(run.where)
    }
    is_alike = len({tuple(run.algorithms) for run in sharers}) == 1
    return {changes | gained if is_alike else changes for changes in asked.values()}


def _statement(node: ast.AST) -> ast.AST:
    return statement_of(node) if hasattr(node, "lineno") else node


def _sharers(family: list[Run]) -> tuple[dict[ast.AST, list[Run]], set[ast.AST]]:
    """The statements and anchors that touch several of the configs, and those that set a key."""
    found: dict[ast.AST, dict[Run, None]] = {}
    writes: set[ast.AST] = set()
    for run in family:
        layers = (run.settings, run.model, run.evaluation, run.multiagent)
        written = [entry.holder for settings in layers for entry in settings.entries]
        written += (launch.env for launch in run.launches if launch.env)
        writes.update(map(statement_of, written))
        read = (read.node for settings in layers for read in settings.reads)
        for statement in map(statement_of, [*written, *read]):
            if not (isinstance(statement, ast.Expr) and in_data(statement)):
                found.setdefault(statement, {})[run] = None
    return {at: list(some) for at, some in found.items() if len(some) > 1}, writes
