"""Decides which findings of a stage take effect: a unit moves whole, or stays whole."""

import ast
from collections.abc import Hashable
from dataclasses import dataclass, field

from ..index.project import Options, Project
from ..index.source import Place
from .extensions import EXTENSIONS
from .findings import Finding, Kind, Link, Stage, all_rules, manual, place_of
from .markers import gaps_before, is_silenced
from .units import Units

UNPARSED_NEIGHBOUR = "RM004"
OPEN_GAP = "RM003"


class SelectionError(Exception):
    """`--select` or `--ignore` would leave a unit half-converted."""


@dataclass
class Held:
    """A unit that stays on the old stack."""

    blockers: list[Finding] = field(default_factory=list)
    waiting: list[Finding] = field(default_factory=list)


@dataclass
class Decision:
    units: Units = field(default_factory=Units)
    shown: list[Finding] = field(default_factory=list)
    """What is reported. The automatic findings among these are applied."""
    gaps: list[Finding] = field(default_factory=list)
    """Blockers that get a `raise`."""
    marked: set[Finding] = field(default_factory=set)
    """Blockers that have one already."""
    held: list[Held] = field(default_factory=list)
    staying: set[Hashable] = field(default_factory=set)
    """The roots of all units that stay on the old stack."""


def decide(project: Project, stage: Stage) -> Decision:
    decision, options = Decision(), project.options
    findings: list[Finding] = []
    rules = [rule for rule in all_rules().values() if rule.stage is stage]
    for extension in EXTENSIONS:
        extension.before_rules(project)
    for rule in rules:
        for found in rule.check(project):
            if isinstance(found, Link):
                decision.units.join(found.unit)
            else:
                found.code = rule.code
                decision.units.join((found, *found.unit))
                findings.append(found)
    for extension in EXTENSIONS:
        findings = extension.after_rules(project, stage, findings, decision.units)
    if stage is Stage.TWO:
        findings += _unparsed_neighbours(project, decision.units)
    by_unit: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        by_unit.setdefault(decision.units.find(finding), []).append(finding)
    for members in sorted(by_unit.values(), key=lambda members: bool(members[0].follows)):
        if members[0].follows and not (options.keep_old_stack or _follow(decision, members[0])):
            continue
        wanted = [
            f for f in members if options.enables(f.code) and not is_silenced(f.place, f.code)
        ]
        if stage is Stage.ONE:
            _check_whole(project, members, wanted)
            whole = all(f in wanted for f in members if f.kind is Kind.AUTOMATIC)
            decision.shown += (f for f in wanted if whole or f.kind is not Kind.AUTOMATIC)
        else:
            _decide_unit(project, decision, members, wanted)
    covered = {gap for f in decision.marked if f.gap for gap, _ in gaps_before(f.gap)}
    decision.shown = [f for f in decision.shown if f.code != OPEN_GAP or f.where not in covered]
    return decision


def _follow(decision: Decision, finding: Finding) -> bool:
    """Whether a finding that follows several units applies. It cannot serve both stacks."""
    stays = {decision.units.find(anchor) in decision.staying for anchor in finding.follows}
    if finding.pins:
        finding.pins = False
        return stays == {True}
    if len(stays) == 2 and finding.if_mixed is not None:
        finding.changes = finding.if_mixed
        return bool(finding.changes)
    if len(stays) == 2 and finding.kind is Kind.AUTOMATIC:
        finding.kind = Kind.MANUAL
        finding.message = (
            "This code may serve runs that move and runs that stay on the old stack, and cannot "
            "suit both. Clear the blockers of those that stay and run again, or port it by hand."
        )
    return stays != {True}


def _check_whole(project: Project, members: list[Finding], wanted: list[Finding]) -> None:
    moves = [f for f in members if f.kind is Kind.AUTOMATIC and not f.pins]
    left_out = [f for f in moves if not project.options.enables(f.code)]
    chosen = [f for f in wanted if f.kind is Kind.AUTOMATIC and not f.pins]
    if left_out and chosen:
        raise SelectionError(
            f"the selection has {chosen[0].code} ({chosen[0].path}) but not {left_out[0].code} "
            f"({left_out[0].path}); they belong to one unit, which would be left half-converted"
        )


def _blocks(options: Options, finding: Finding) -> bool:
    """Only a silencing comment or `--ignore` clears a blocker: `--select` merely hides it."""
    return (
        finding.kind is Kind.MANUAL
        and not finding.pins
        and not finding.code.startswith(options.ignore)
        and not is_silenced(finding.place, finding.code)
    )


def surely_staying(project: Project, findings: list[Finding], units: Units) -> set[Hashable]:
    """Roots of units that stay on the old stack, whatever else is found."""
    if project.options.partial or any(finding.code == OPEN_GAP for finding in findings):
        return set()
    return {units.find(finding) for finding in findings if _blocks(project.options, finding)}


def _decide_unit(
    project: Project, decision: Decision, members: list[Finding], wanted: list[Finding]
) -> None:
    options, chosen = project.options, set(wanted)
    pins = [f for f in wanted if f.pins]
    if options.keep_old_stack:
        decision.shown += (f for f in wanted if f.pins or f.on_old_stack)
        return
    blockers = [f for f in members if _blocks(options, f)]
    reported = [f for f in blockers if f in chosen]
    marked = {
        f
        for f in blockers
        if f.gap and any(text.startswith(f.code) for _, text in gaps_before(f.gap))
    }
    decision.marked |= marked
    moves = [f for f in members if f.kind is Kind.AUTOMATIC and not f.pins]
    if not blockers or options.partial:
        _check_whole(project, members, wanted)
    allowed = all(f in chosen for f in moves)
    forced = (options.partial or marked) and all(f.gap for f in blockers)
    if allowed and (not blockers or forced):
        decision.shown += (f for f in wanted if not f.pins)
        if moves:
            decision.gaps += (f for f in blockers if f not in marked)
        return
    decision.staying.add(decision.units.find(members[0]))
    decision.shown += reported + pins
    if moves and blockers:
        decision.held.append(Held(blockers, moves))


def _unparsed_neighbours(project: Project, units: Units) -> list[Finding]:
    """A file that does not parse may hold a config or a subclass of a model."""
    files, found = project.files, []
    for cls in units.anchors() if files.unparsable else ():
        if isinstance(cls, ast.ClassDef):
            for path in sorted(files.holding(cls.name, "custom_model") & files.unparsable.keys()):
                message = (
                    f"`{cls.name}` may be used in {path}, which does not parse. Fix that file."
                )
                finding = manual(Place(*place_of(cls)), message, [cls])
                finding.code = UNPARSED_NEIGHBOUR
                units.join((cls, finding))
                found.append(finding)
    return found
