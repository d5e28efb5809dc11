import ast
from collections.abc import Iterator

from ...configs.runs import runs
from ...engine.edits import Change, add_item, code, operand, remove, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.scopes import scope_of
from ...index.syntax import argument, dict_items, last_name, module_of, statement_of
from .modules import SPEC


@rule(
    "RM186",
    Stage.TWO,
    before=(
        'spec = RLModuleSpec(Net, model_config={"width": 12})\n'
        'config.rl_module(rl_module_spec=spec, model_config={"gain": 2})'
    ),
    after=(
        "spec = RLModuleSpec(Net)\n"
        'config.rl_module(rl_module_spec=spec, model_config={"gain": 2, "width": 12})'
    ),
)
def split_settings(project: Project) -> Iterator[Finding]:
    """A module's settings stand in one place, not half in the spec and half in the config.

    Before Ray 2.53 the env runner saw only the spec's half, and built another network than the
    learner. The spec's value wins, as it does on the learner.
    """
    pairs: dict[ast.expr, list[ast.expr]] = {}
    for run in runs(project):
        shared = [value for value in run.setting("model_config") if not _is_empty(project, value)]
        for given in run.setting("rl_module_spec") if shared and not run.multi_agent else ():
            for spec in project.flow.origins(given):
                if isinstance(spec, ast.Call) and project.names.matches(spec.func, *SPEC):
                    own = argument(spec, None, "model_config")
                    if own and not _is_empty(project, own):
                        pairs.setdefault(own, []).extend(shared)
                        if len(project.flow.origins(given)) > 1:
                            pairs[own].append(given)  # Several specs cannot share one dict.
    for own, shared in pairs.items():
        alone = len(shared) == 1 and sum(shared[0] in other for other in pairs.values()) == 1
        if alone and _can_move(project, own, shared[0]):
            changes = [remove(own), *_merged(own, shared[0])]
            yield automatic(own, "Moved the spec's `model_config` into the config's.", changes)
        else:
            yield manual(
                own,
                "`model_config` is split between this spec and the config, which builds two "
                "different networks before Ray 2.53. Keep all of it in `rl_module(model_config=)`.",
            )


def _is_empty(project: Project, value: ast.expr) -> bool:
    return project.flow.constant(value) in ({}, None)


def _can_move(project: Project, own: ast.expr, shared: ast.expr) -> bool:
    origins = [*project.flow.origins(own), *project.flow.origins(shared)]
    if module_of(own) is not module_of(shared) or "DefaultModelConfig" in map(last_name, origins):
        return False
    if statement_of(own) is statement_of(shared):
        return True
    names = [node for node in ast.walk(own) if isinstance(node, ast.Name)]
    in_reach = scope_of(own) is scope_of(shared) and own.lineno < shared.lineno
    module = module_of(own)
    rebound = (
        other
        for name in names
        for other in module.names[name.id]
        if isinstance(other.ctx, ast.Store) and own.lineno < other.lineno < shared.lineno
    )
    return not names or (in_reach and not any(rebound))


def _merged(own: ast.expr, shared: ast.expr) -> list[Change]:
    if isinstance(own, ast.Dict):
        items = [
            f"{code(key)}: {code(value)}" if key else f"**{code(value)}"
            for key, value in zip(own.keys, own.values, strict=True)
        ]
    else:
        items = [f"**{operand(own)}"]
    if not isinstance(shared, ast.Dict):
        return [replace(shared, f"{{{', '.join([f'**{operand(shared)}', *items])}}}")]
    keys = {key for key, _ in dict_items(own) or () if isinstance(key, str)}
    overridden = [value for key, value in dict_items(shared) or () if key in keys]
    return [*map(remove, overridden), *(add_item(shared, item) for item in items)]
