import ast
from collections.abc import Iterator

from ...engine.edits import Change, Edit, code, insert_after, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import (
    enclosing,
    is_name,
    last_name,
    module_of,
    parent,
    source_of,
)
from .kinds import Traced
from .methods import UNIT, insert_element
from .names import discard, fresh_names
from .old_api import can_truncate, changed_calls, is_passed_on, unpacked_into


@rule(
    "RM143",
    Stage.ONE,
    before="obs = env.reset()\nobs, reward, done, info = env.step(action)",
    after="obs, _ = env.reset()\nobs, reward, done, _, info = env.step(action)",
)
def environment_call(project: Project) -> Iterator[Finding]:
    """Code that calls a converted environment takes the new results.

    Where a time limit may stand between them, `done` is also true for a truncated episode.
    """
    for call, traced in changed_calls(project).items():
        if isinstance(parent(call), ast.Expr) or is_passed_on(project, call):
            continue
        name = last_name(call)
        changes = _reset(call) if name == "reset" else _step(project, call, traced)
        if changes:
            count = "an info dict too" if name == "reset" else "five values"
            yield automatic(call, f"`{name}` now returns {count}.", changes, UNIT)


def _reset(call: ast.Call) -> list[Change]:
    match parent(call):
        case ast.Assign(targets=[ast.Name() | ast.Attribute() | ast.Subscript() as target]):
            end = module_of(call).end(target)
            return [Edit(end, end, f", {discard(call, 'info')}")]
    return [replace(call, f"{code(call)}[0]")]


def _is_discarded(statement: ast.AST) -> bool:
    targets = getattr(statement, "targets", [None])
    return all(is_name(target, "_") for target in targets) and discard(statement, "") == "_"


def _step(project: Project, call: ast.Call, traced: Traced) -> list[Change]:
    truncates, outer = can_truncate(project, traced), parent(call)
    targets = unpacked_into(call) or []
    stars = [index for index, target in enumerate(targets) if isinstance(target, ast.Starred)]
    if (len(targets) == 5 and not stars) or _is_discarded(outer):
        return []
    if len(targets) == 4 and not stars:
        done = targets[2]
        if not truncates or (is_name(done, "_") and discard(call, "") == "_"):
            return [insert_element(done, targets[3], discard(call, "truncated"))]
        (truncated,) = fresh_names(call, "truncated")
        merged = f"{source_of(done)} = {source_of(done)} or {truncated}"
        return [insert_element(done, targets[3], truncated), insert_after(outer, merged)]
    if stars == [len(targets) - 1] and stars[0] < 3 and discard(call, "") == "_":
        if is_name(getattr(targets[-1], "value", None), "_"):
            return []
    if isinstance(outer, ast.Subscript) and outer.value is call:
        index = project.flow.constant(outer.slice)
        if index in (0, 1, -1) or (index == 2 and not truncates):
            return []
        if index == 3:
            return [replace(outer.slice, "4")]
    names = fresh_names(call, "obs", "reward", "terminated", "truncated", "info")
    done = f"{names[2]} or {names[3]}" if truncates else names[2]
    new, old = ", ".join(names), f"{names[0]}, {names[1]}, {done}, {names[4]}"
    module = module_of(call)
    if isinstance(outer, ast.Assign | ast.Return) and module.starts_line(module.start(outer)):
        lead = [f"{code(target)} = " for target in getattr(outer, "targets", ())] or ["return "]
        if getattr(enclosing(call, ast.FunctionDef), "name", "") != "step" or lead != ["return "]:
            return [replace(outer, f"{new} = {code(call)}\n{''.join(lead)}{old}")]
    return [replace(call, f"(lambda {new}: ({old}))(*{code(call)})")]
