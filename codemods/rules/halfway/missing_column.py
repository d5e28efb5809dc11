import ast
from collections.abc import Iterator

from ...engine.edits import Change, add_item, code, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.scopes import binders_in, fresh_name, scope_of
from ...index.syntax import ancestors, argument, is_read, last_name, module_of, parent, returns
from .modules import (
    ACTOR_CRITICS,
    PHASES,
    algorithms_of,
    is_from_scratch,
)
from .outputs import (
    ACTIONS,
    INPUTS,
    LOGP,
    column,
    entry_points,
    is_taken_as_tensor,
    name_of,
    value_output,
)

_MEANT_AS_INPUTS = ("logits", "action_logits", "policy_logits", "action_dist_input")


@rule(
    "RM181",
    Stage.TWO,
    before='return {"logits": logits}',
    after="return {Columns.ACTION_DIST_INPUTS: logits}",
)
def missing_column(project: Project) -> Iterator[Finding]:
    """An RLModule's output lacks a column that RLlib needs.

    `ACTION_DIST_INPUTS` alone is enough. A module that samples `ACTIONS` itself must, for PPO, APPO
    and IMPALA, also give `ACTION_DIST_INPUTS` and `ACTION_LOGP`.
    """
    for cls, method in entry_points(project):
        if not is_from_scratch(project, cls) or is_taken_as_tensor(project, cls, method):
            continue
        algorithms = algorithms_of(project, cls)
        learns = bool(algorithms) and algorithms <= ACTOR_CRITICS and _has_critic(project, cls)
        served = [p for p in PHASES if not project.classes.method(cls, p)]
        phases = served if method.name == "_forward" else [method.name]
        values = filter(None, (statement.value for statement in returns(method)))
        for output in dict.fromkeys(o for value in values for o in project.flow.origins(value)):
            columns = _columns(project, output)
            if columns is None or method not in ancestors(output):
                continue
            needed = set[str]()
            if ACTIONS not in columns and (learns or phases != ["_forward_train"]):
                needed.add(INPUTS)
            if learns and "_forward_train" in phases:
                needed.add(INPUTS)
            if learns and "_forward_exploration" in phases and ACTIONS in columns:
                needed.update((INPUTS, LOGP))
            if missing := needed - columns.keys():
                assert isinstance(output, ast.Dict)
                yield _completed(project, method, output, columns, missing)


def _has_critic(project: Project, cls: ast.ClassDef) -> bool:
    """A scripted opponent has none, and is not trained."""
    kinds = project.classes.descendants(cls)
    names = ("compute_values", "_compute_values", "value_function")
    methods = (project.classes.method(kind, name) for kind in kinds for name in names)
    return any(methods) or any(value_output(project, kind) for kind in kinds)


def _columns(project: Project, output: ast.AST) -> dict[str, ast.expr] | None:
    """The values of a dict literal by column, unless it may have other keys too."""
    if not isinstance(output, ast.Dict) or not output.keys:
        return None
    for use in project.flow.uses(output):
        outer = parent(use)
        if is_read(use) and not isinstance(outer, ast.Return):
            return None
    names = [key and name_of(project, key) for key in output.keys]
    pairs = zip(names, output.values, strict=True)
    return {name: value for name, value in pairs if name} if all(names) else None


def _completed(
    project: Project,
    method: ast.FunctionDef,
    output: ast.Dict,
    columns: dict[str, ast.expr],
    missing: set[str],
) -> Finding:
    names = " and ".join(f"`{name.upper()}`" for name in sorted(missing))
    misnamed = next((name for name in _MEANT_AS_INPUTS if name in columns), None)
    logits = columns.get(INPUTS) or columns.get(misnamed or "")
    logits = logits or _sampled_from(project, columns.get(ACTIONS))
    actions, changes = columns.get(ACTIONS), list[Change]()
    if INPUTS in missing and logits and misnamed and len(list(project.strings(misnamed))) == 1:
        changes.append(replace(output.keys[output.values.index(logits)] or output, column(INPUTS)))
    elif INPUTS in missing and isinstance(logits, ast.Name):
        changes.append(add_item(output, f"{column(INPUTS)}: {code(logits)}"))
    extra = []
    if LOGP in missing and isinstance(logits, ast.Name) and actions:
        drawn = code(actions)
        if not isinstance(actions, ast.Name):  # A second draw would be another action.
            drawn = fresh_name("actions", set(module_of(output).names))
            extra.append(replace(actions, f"({drawn} := {code(actions)})"))
        distribution = f"{method.args.args[0].arg}.get_exploration_action_dist_cls()"
        logp = f"{distribution}.from_logits({code(logits)}).logp({drawn})"
        changes.append(add_item(output, f"{column(LOGP)}: {logp}"))
    if len(changes) == len(missing):
        message = f"Added {names} to the output of `{method.name}`."
        return automatic(output, message, [*changes, *extra])
    return manual(output, f"RLlib needs {names} in the output of `{method.name}`. Add that.")


def _sampled_from(project: Project, actions: ast.expr | None) -> ast.expr | None:
    """`x` of `Categorical(logits=x).sample()` or `cls.from_logits(x).sample()`."""
    match project.flow.origins(actions) if actions else []:
        case [ast.Call(func=ast.Attribute(attr="sample" | "rsample", value=distribution))]:
            match project.flow.origins(distribution):
                case [ast.Call(func=ast.Attribute(attr="from_logits")) as call]:
                    logits = argument(call, 0, "logits")
                case [ast.Call() as call] if (last_name(call) or "").endswith("Categorical"):
                    logits = argument(call, None, "logits")
                case _:
                    return None
            # The name must mean the same where the output is built.
            if isinstance(logits, ast.Name) and scope_of(logits) is scope_of(actions):
                return logits if len(binders_in(scope_of(logits), logits.id)) == 1 else None
    return None
