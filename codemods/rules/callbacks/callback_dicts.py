"""Ray 0.x's `callbacks={"on_episode_end": function}`."""

import ast
from collections.abc import Iterator

from ...configs.runs import runs
from ...engine.edits import Change, add_item, code, insert_before, ref, remove, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.scopes import binders_in, fresh_name, scope_of
from ...index.syntax import (
    dict_items,
    is_name,
    last_name,
    module_of,
    parent,
    positional_parameters,
    self_parameter,
    statement_of,
    text_of,
)
from ..results.values import setting_name, step_from

_EPISODE = {"episode": "episode", "env": "base_env", "policy": "policies"}
# For each key of the dict: the hook, and the parameter for each key of `info`.
_HOOKS = {
    **{f"on_episode_{name}": (f"on_episode_{name}", _EPISODE) for name in ("start", "step", "end")},
    "on_sample_end": ("on_sample_end", {"worker": "worker", "samples": "samples"}),
    "on_train_result": ("on_train_result", {"trainer": "algorithm", "result": "result"}),
    "on_postprocess_traj": (
        "on_postprocess_trajectory",
        {"episode": "episode", "agent_id": "agent_id", "post_batch": "postprocessed_batch"},
    ),
}


@rule(
    "RM502",
    Stage.ONE,
    before="""
    def report(info):
        print(info["episode"].length)

    config = {"callbacks": {"on_episode_end": report}}
    """,
    after="""
    def report(episode, **kwargs):
        print(episode.length)

    class Callbacks(DefaultCallbacks):
        on_episode_end = staticmethod(report)

    config = {"callbacks": Callbacks}
    """,
)
def callback_dict(project: Project) -> Iterator[Finding]:
    """A dict of callback functions becomes a class.

    RLlib rejects the dict. Each function gets keyword arguments in place of its `info`.
    """
    for node in _dicts(project):
        pairs = [(key, _unwrapped(value)) for key, value in dict_items(node) or ()]
        pairs = [(k, v) for k, v in pairs if getattr(v, "value", v) is not None]
        found = [list(_converted(project, str(key), value, node)) for key, value in pairs]
        if not all(found):
            yield manual(
                node,
                "RLlib no longer takes a dict of callbacks. Write a subclass of `DefaultCallbacks` "
                "whose hooks take keyword arguments in place of `info`.",
            )
            continue
        yield from (finding for some in found for finding in some)
        module = module_of(node)
        name = fresh_name("Callbacks", {*module.names, *module.declarations})
        name += str(node.lineno) if len(_dicts(project)) > 1 else ""
        base = ref("ray.rllib.algorithms.callbacks.DefaultCallbacks")
        lines = [f"    {_HOOKS[str(k)][0]} = staticmethod({code(value)})" for k, value in pairs]
        gap = "\n" * (1 + isinstance(parent(statement_of(node)), ast.Module))
        text = "\n".join([f"class {name}({base}):", *(lines or ["    pass"])]) + gap
        changes = [insert_before(statement_of(node), text), replace(node, name)]
        yield automatic(node, "Turned the dict of callbacks into a class.", changes, [node])


def _dicts(project: Project) -> list[ast.Dict]:
    if not project.files.holding(*_HOOKS):
        return []
    keys = (key for key in project.strings(*_HOOKS) if key in getattr(parent(key), "keys", ()))
    candidates = list(dict.fromkeys(map(parent, keys)))
    if not candidates:
        return []
    given = (value for run in runs(project) for value in run.setting("callbacks"))
    origins = {origin for value in given for origin in project.flow.origins(value)}
    unclear = any(not run.settings.complete for run in runs(project))
    return [
        node
        for node in candidates
        if node in origins or unclear and setting_name(node) == "callbacks"
    ]


def _unwrapped(value: ast.expr) -> ast.expr:
    """`f` of `tune.function(f)`."""
    wraps = isinstance(value, ast.Call) and last_name(value) == "function" and value.args
    return value.args[0] if wraps and isinstance(value, ast.Call) else value


def _converted(project: Project, key: str, value: ast.expr, unit: ast.AST) -> Iterator[Finding]:
    """Nothing if the function cannot be given keywords."""
    (function, *others), module = project.flow.origins(value), module_of(value)
    if key not in _HOOKS or others or not isinstance(function, ast.FunctionDef):
        return
    # A class body cannot see a function's variable that has the name of one of its own.
    shadowed = isinstance(value, ast.Name) and value.id in _HOOKS
    if shadowed and scope_of(value) is not module.tree and binders_in(scope_of(value), key):
        return
    parameters = positional_parameters(function)
    if len(parameters) != 1 or self_parameter(function) or project.flow.callers(function):
        return
    if not module.starts_line(module.start(statement_of(value))):
        return
    names: dict[str, None] = {}
    changes: list[Change] = [remove(parameters[0])]
    for use in project.names.references(parameters[0]):
        step = step_from(use)
        name = _HOOKS[key][1].get(text_of(step.key) or "") if step else None
        if not step or step.how not in ("index", "get") or not name:
            return
        statement = parent(step.node)
        target = getattr(statement, "target", None) or getattr(statement, "targets", [None])[0]
        same = is_name(target, name) and getattr(statement, "value", None) is step.node
        if binders_in(function, name) != ([target] if same else []):
            return
        names[name] = None
        changes.append(remove(statement) if same else replace(step.node, name))
    changes += (add_item(function, text) for text in (*names, "**kwargs"))
    yield automatic(function, "The callback takes keywords in place of `info`.", changes, [unit])
