"""Rewrites one flat result name."""

import ast
from collections.abc import Iterator

from ...engine.edits import Change, Edit, block, code, replace
from ...engine.findings import Finding, Stage, automatic
from ...index.syntax import enclosing, last_name, parent
from .names import FlatName, Use
from .owners import Owners, is_block
from .paths import Gone, Moved, Path, Read, suits_both_stacks
from .targets import shown, target_of

_UNITS = {
    Read.SUM: "It is now a dict by agent, {}: add its values up in `on_train_result`.",
    Read.MILLISECONDS: "It is now {}, in seconds.",
}


def flat_target(path: Path, stage: Stage, owners: Owners) -> Moved | Gone:
    """A flat name cannot convert its value."""
    target = target_of(path, stage, owners)
    if isinstance(target, Moved) and target.read in _UNITS:
        return Gone(_UNITS[target.read].format(shown(target.path)))
    return target


def rewrite_name(name: FlatName, stage: Stage) -> Iterator[Finding]:
    owners, path = name.owners, name.path
    target = flat_target(path, stage, owners)
    if isinstance(target, Gone):
        message = f"The new stack does not report {shown(path)}. {target.advice}"
        yield owners.manual(name.node, message, blocks=name.use >= Use.ANALYSIS)
        return
    if target.path == path or not target.path:
        return
    message = f"{shown(path)} is now {shown(target.path)}."
    if name.use is Use.COLUMN:
        message += " Logs that older versions wrote keep the old column."
    found: list[tuple[ast.AST, list[Change]]] = [(name.node, name.respell(target.path))]
    if len(target.path) > 1:
        found.extend((call, [_flattening(call)]) for call in _plain_stoppers(name))
    for where, changes in found:
        if stage is Stage.ONE:
            yield automatic(where, message, changes, [name.node])
        else:
            portable = suits_both_stacks(target.path)
            yield owners.automatic(where, message, changes, suits_both=portable)


def _plain_stoppers(name: FlatName) -> Iterator[ast.Call]:
    """Tune's own stoppers look their metric up in the nested result."""
    for call in filter(None, (enclosing(place, ast.Call) for place in name.places)):
        wrapped = is_block(name.project, getattr(parent(call), "func", call), "FlatStopper")
        if (last_name(call) or "").endswith("PlateauStopper") and not wrapped:
            yield call


def _flattening(call: ast.Call) -> Edit:
    return replace(call, f"{block('flat_stopper', 'FlatStopper')}({code(call)})")
