"""Reads such as `result[name]`, where `name` is one of several strings."""

import ast
from collections.abc import Iterator

from ...engine.edits import block, code, rename, replace
from ...engine.findings import Finding, Stage, automatic, manual
from ...index.project import Project
from ...index.syntax import is_read
from .chains import Chain, key_uses, literals_of, spelled_keys
from .owners import Owners, is_block, owners_of
from .paths import ANY, Gone, Moved, Path, Read
from .targets import shown, target_of
from .values import own_keys, step_with, values


def rewrite_variable_key(chain: Chain, stage: Stage, container: str) -> Iterator[Finding]:
    """The strings become paths with slashes, which the `read_result` block follows.

    `container` is the new text of what the last key is looked up in.
    """
    last = chain.steps[-1]
    index = chain.keys.index(ANY)
    above = chain.paths[0][: len(chain.paths[0]) - len(chain.keys) + index]
    step = chain.steps[index]
    found = list(_renamed_literals(chain.project, step.key, above, stage, chain.owners))
    if not found:
        return
    reads = step is last and not chain.writes and last.how in ("index", "get")
    if not reads or len(chain.paths) > 1:
        yield _by_hand(step.key, stage, chain.owners)
        return
    yield from found
    default = f", {code(last.default)}" if last.default else ", None" * (last.how == "get")
    text = f"{block('read_result', 'read_result')}({container}, {code(last.key)}{default})"
    message = "The keys that this reads are now paths with slashes."
    yield _tied(automatic(last.node, message, [replace(last.node, text)]), stage, chain.owners)


def rewrite_converted_reads(project: Project, stage: Stage) -> Iterator[Finding]:
    """Strings that reach a `read_result` call which an earlier stage or run wrote."""
    calls = (
        call
        for module in project.mentioning("read_result")
        for call in module.nodes(ast.Call)
        if len(call.args) > 1 and is_block(project, call.func, "read_result")
    )
    for call in calls if spelled_keys(project) else ():
        for value in values(project).nested(call.args[0])[:1]:
            owners = owners_of(project, call, [value.algorithm or value.origin])
            yield from _renamed_literals(project, call.args[1], value.path, stage, owners)


def _renamed_literals(
    project: Project, key: ast.expr, above: Path, stage: Stage, owners: Owners
) -> Iterator[Finding]:
    held = target_of(above, stage, owners)
    for literal in literals_of(project, key) if isinstance(held, Moved) else ():
        old = tuple(str(literal.value).split("/"))
        path, depth = (*above, *old), len(getattr(held, "path", ()))
        target = target_of(path, stage, owners)
        if path[0] in own_keys(project) or isinstance(target, Moved) and target.path[depth:] == old:
            continue
        if isinstance(target, Gone):
            message = f"The new stack does not report {shown(path)}. {target.advice}"
            yield owners.manual(literal, message)
        elif target.read not in (Read.PLAIN, Read.INTEGER) or _reads_other_dicts(project, literal):
            yield _by_hand(literal, stage, owners)
        else:
            changes = [rename(literal, "/".join(target.path[depth:]))]
            message = f"{shown(path)} is now {shown(target.path)}."
            yield _tied(automatic(literal, message, changes), stage, owners)


def _reads_other_dicts(project: Project, literal: ast.Constant) -> bool:
    steps = filter(None, map(step_with, key_uses(project).get(literal, ())))
    found = values(project)
    return any(
        is_read(step.node)
        and not (found.nested(step.container) or found.is_flat(step.container))
        and literal not in getattr(project.flow.origins(step.container)[0], "keys", ())
        for step in steps
    )


def _by_hand(node: ast.AST, stage: Stage, owners: Owners) -> Finding:
    message = (
        "A result key that has moved reaches this code through a variable with other uses. "
        "Read the new path by hand."
    )
    return manual(node, message) if stage is Stage.ONE else owners.manual(node, message)


def _tied(finding: Finding, stage: Stage, owners: Owners) -> Finding:
    if stage is Stage.ONE:
        return finding
    return owners.automatic(finding.where, finding.message, finding.changes)
