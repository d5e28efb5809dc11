"""Reads such as `result[name]`, where `name` is one of several strings.

The strings may also serve as labels, so they stay. The `read_result` block is told their paths.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...engine.edits import block, code, quoted, replace
from ...engine.findings import Finding, Stage, automatic, manual
from ...index.project import Project
from ...index.syntax import argument, dict_items, text_of
from .chains import Chain, literals_of, spelled_keys
from .names import flat_names
from .owners import Owners, is_block, owners_of
from .paths import ANY, Gone, Moved, Path, Read
from .targets import shown, target_of
from .values import own_keys, values

_BY_HAND = "A result key that has moved reaches this code through a variable. Read it by hand."


@dataclass
class _Keys:
    """What becomes of the strings that a key can be."""

    moved: dict[str, str] = field(default_factory=dict)
    change: bool = False
    problems: list[str] = field(default_factory=list)


def rewrite_variable_key(chain: Chain, stage: Stage, container: str) -> Iterator[Finding]:
    """`container` is the new text of what the last key is looked up in."""
    last = chain.steps[-1]
    index = max(index for index, key in enumerate(chain.keys) if key == ANY)
    above = chain.paths[0][: len(chain.paths[0]) - len(chain.keys) + index]
    step = chain.steps[index]
    keys = _keys(chain.project, step.key, above, stage, chain.owners, {})
    reads = step is last and not chain.writes and last.how in ("index", "get")
    if keys.change and (not reads or len(chain.paths) > 1):
        keys.problems.append(_BY_HAND)
    default = code(last.default) if last.default else "None" * (last.how == "get")
    yield from _findings(last.node, [container, code(last.key), default], keys, stage, chain.owners)


def rewrite_converted_reads(project: Project, stage: Stage) -> Iterator[Finding]:
    """The `read_result` calls that an earlier stage or run wrote."""
    calls = (
        call
        for module in project.mentioning("read_result")
        for call in module.nodes(ast.Call)
        if len(call.args) > 1 and is_block(project, call.func, "read_result")
    )
    for call in calls if spelled_keys(project) else ():
        given = argument(call, None, "moved")
        pairs = (dict_items(given) if given else None) or []
        known = {str(name): text_of(path) or "" for name, path in pairs}
        for value in values(project).nested(call.args[0])[:1]:
            owners = owners_of(project, call, [value.algorithm or value.origin])
            keys = _keys(project, call.args[1], value.path, stage, owners, known)
            keys.change = keys.moved != known
            yield from _findings(call, list(map(code, call.args)), keys, stage, owners)


def _keys(
    project: Project,
    key: ast.expr,
    above: Path,
    stage: Stage,
    owners: Owners,
    known: dict[str, str],
) -> _Keys:
    found, held = _Keys(dict(known)), target_of(above, stage, owners)
    renamed = {name.node for name in flat_names(project)}  # Tune gets these too.
    for literal, name in literals_of(project, key).items() if isinstance(held, Moved) else ():
        old = tuple(known.get(name, name).split("/"))
        path, depth = (*above, *old), len(getattr(held, "path", ()))
        target = target_of(path, stage, owners)
        if path[0] in own_keys(project):
            continue
        if isinstance(target, Gone):
            found.problems.append(f"The new stack does not report {shown(path)}. {target.advice}")
        elif target.read not in (Read.PLAIN, Read.INTEGER):
            found.problems.append(_BY_HAND)
        elif target.path[depth:] != old:
            found.change = True
            if literal not in renamed:
                found.moved[name] = "/".join(target.path[depth:])
    return found


def _findings(
    read: ast.expr, arguments: list[str], keys: _Keys, stage: Stage, owners: Owners
) -> Iterator[Finding]:
    for problem in keys.problems[:1]:
        yield manual(read, problem) if stage is Stage.ONE else owners.manual(read, problem)
    if keys.change and not keys.problems:
        pairs = (f"{quoted(name, read)}: {quoted(path, read)}" for name, path in keys.moved.items())
        given = filter(None, [*arguments, f"moved={{{', '.join(pairs)}}}" * bool(keys.moved)])
        changes = [replace(read, f"{block('read_result', 'read_result')}({', '.join(given)})")]
        make = automatic if stage is Stage.ONE else owners.automatic
        yield make(read, "Keys that this reads have moved.", changes)
