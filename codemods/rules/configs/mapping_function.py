import ast
from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.rewrites import blocker, movable_runs
from ...configs.runs import Run
from ...engine.edits import Change, Edit, add_item, code, rename, replace
from ...engine.findings import Finding, Stage, automatic, manual, pin, rule
from ...index.project import Project
from ...index.scopes import fresh_name
from ...index.syntax import (
    FUNCTIONS,
    Function,
    default_of,
    last_name,
    module_of,
    parent,
    positional_parameters,
    self_parameter,
)
from ..inference.snapshots import snapshots

_NEW_EPISODE = {"id_", "custom_data", "agent_ids", "env_t", "module_for", "agent_episodes"}


def _functions(run: Run) -> Iterator[Function]:
    def unwrapped(node: ast.AST) -> list[ast.AST] | None:
        is_wrapper = isinstance(node, ast.Call) and last_name(node) == "function"
        return list(getattr(node, "args", [])) if is_wrapper else None

    for settings in run.settings, run.multiagent, run.evaluation:
        for entry in settings.find("policy_mapping_fn"):
            origins = run.project.flow.origins(entry.value, unwrapped)
            yield from (origin for origin in origins if isinstance(origin, FUNCTIONS))


def _parameters(function: Function) -> list[ast.arg]:
    return positional_parameters(function)[bool(self_parameter(function)) :]


def _all_functions(project: Project) -> dict[Function, list[Run]]:
    found: dict[Function, list[Run]] = {}
    for run in movable_runs(project):
        for function in _functions(run):
            found.setdefault(function, []).append(run)
    for snapshot in snapshots(project):
        origins = project.flow.origins(snapshot.mapping) if snapshot.mapping else ()
        for function in (origin for origin in origins if isinstance(origin, FUNCTIONS)):
            found.setdefault(function, []).extend(snapshot.owners.runs)
    return found


@rule(
    "RM308",
    Stage.ONE,
    before='policy_mapping_fn=lambda agent_id: "main"',
    after='policy_mapping_fn=lambda agent_id, episode=None, **kwargs: "main"',
)
def mapping_signature(project: Project) -> Iterator[Finding]:
    """A policy mapping function accepts the episode, and any keyword.

    RLlib calls it with `(agent_id, episode)`, and in some places with `worker=` as well.
    """
    for function in _all_functions(project):
        arguments, parameters = function.args, _parameters(function)
        module, changes = module_of(function), list[Change]()
        taken = {getattr(n, "id", None) or getattr(n, "arg", "") for n in ast.walk(function)}
        if len(parameters) == 1 and not arguments.vararg:
            end = module.end(default_of(parameters[0]) or parameters[0])
            changes.append(Edit(end, end, f", {fresh_name('episode', taken)}=None"))
        takes_worker = any(p.arg == "worker" for p in (*parameters, *arguments.kwonlyargs))
        if parameters and not arguments.kwarg and not takes_worker and changes:
            changes.append(add_item(function, f"**{fresh_name('kwargs', taken)}"))
        if changes:
            message = "The mapping function now gets the episode too."
            yield automatic(function, message, changes)


@rule(
    "RM362",
    Stage.TWO,
    before="lambda agent_id, episode, worker, **kwargs: POLICIES[episode.episode_id % 2]",
    after="lambda agent_id, episode, worker=None, **kwargs: POLICIES[int(episode.id_, 16) % 2]",
)
def mapping_function(project: Project) -> Iterator[Finding]:
    """A policy mapping function gets no worker, and the episode's id is now a hex string.

    A required `worker` fails at the first episode, and `episode_id` no longer exists.
    """
    for function, runs in _all_functions(project).items():
        unit, parameters = [run.anchor for run in runs], _parameters(function)
        later = [*parameters[2:], *function.args.kwonlyargs]
        for parameter in later:
            if default_of(parameter) is None:
                text = code(parameter) + (" = None" if parameter.annotation else "=None")
                message = f"The mapping function is no longer given `{parameter.arg}`."
                yield automatic(parameter, message, [replace(parameter, text)], unit)
            if parameter.arg == "worker" and (reads := project.names.references(parameter)):
                yield manual(
                    reads[0], "The mapping function no longer gets a worker. Do without.", unit
                )
        old = any(map(is_old, runs))
        if old and len(parameters) == 2 and not (later or function.args.kwarg):
            changes = [add_item(function, "**kwargs")]
            for finding in automatic, pin:  # Both stacks need it.
                yield finding(
                    function, "The mapping function may be given keywords.", changes, unit
                )
        for use in (u for episode in parameters[1:2] for u in project.names.references(episode)):
            yield from _episode_use(runs[0], parent(use), unit)


def _episode_use(run: Run, node: ast.AST, unit: list) -> Iterator[Finding]:
    if not isinstance(node, ast.Attribute) or node.attr in _NEW_EPISODE:
        return
    if node.attr == "episode_id":
        changes = [replace(node, f"int({code(node.value)}.id_, 16)")]
        yield automatic(node, "`episode_id` is now the hex string `id_`.", changes, unit)
    elif node.attr == "user_data":
        yield automatic(
            node, "`user_data` is now `custom_data`.", [rename(node, "custom_data")], unit
        )
    elif is_old(run):
        message = f"Check that `{node.attr}` exists on `MultiAgentEpisode`, and use what does."
        yield blocker(run, node, message)
