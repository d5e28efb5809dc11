import ast
from collections.abc import Iterator

from ...engine.edits import (
    Change,
    code,
    quoted,
    replace,
)
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import (
    module_of,
    returns,
)
from .methods import UNIT, insert_element
from .names import fresh_names
from .old_api import (
    is_passed_on,
    old_classes,
    own_method,
    speaks_by_agent,
)
from .reach import reach


@rule(
    "RM142",
    Stage.ONE,
    before="def step(self, action):\n    return obs, reward, done, info",
    after="def step(self, action):\n    return obs, reward, done, False, info",
)
def step_method(project: Project) -> Iterator[Finding]:
    """An environment's `step` returns five values.

    `done` becomes `terminated`, and `truncated` is false. That keeps the value targets as they
    were: RLlib never bootstrapped past a `done`.
    """
    for cls in reach(project).classes:
        method = own_method(cls, "step")
        if method is None or cls not in old_classes(project):
            continue
        never = "False"
        if speaks_by_agent(project, cls):
            never = f"{{{quoted('__all__', method)}: False}}"
        changes = [
            change
            for statement in returns(method)
            for change in _five_values(project, statement, never)
        ]
        if changes:
            changes += _annotation(method, "bool" if never == "False" else "dict")
            yield automatic(method, "`step` also returns `truncated`.", changes, UNIT)


def _five_values(project: Project, statement: ast.Return, never: str) -> list[Change]:
    value = statement.value
    if value is None or isinstance(value, ast.Constant):
        return []
    if isinstance(value, ast.Call) and is_passed_on(project, value):
        return []
    elements = value.elts if isinstance(value, ast.Tuple | ast.List) else []
    if len(elements) in (4, 5) and not any(isinstance(node, ast.Starred) for node in elements):
        if len(elements) == 5:
            return []
        changes: list[Change] = [insert_element(elements[2], elements[3], never)]
        if project.flow.constant(elements[3]) in (None, [], ""):
            changes.append(replace(elements[3], "{}"))
        return changes
    obs, reward, done, info = fresh_names(statement, "obs", "reward", "done", "info")
    lines = (
        f"{obs}, {reward}, {done}, {info} = {code(value)}",
        f"return {obs}, {reward}, {done}, {never}, {info}",
    )
    module = module_of(statement)
    between = "\n" if module.starts_line(module.start(statement)) else "; "
    return [replace(statement, between.join(lines))]


def _annotation(method: ast.FunctionDef, kind: str) -> list[Change]:
    match method.returns:
        case ast.Subscript(slice=ast.Tuple(elts=[_, _, done, info])):
            return [insert_element(done, info, kind)]
    return []
