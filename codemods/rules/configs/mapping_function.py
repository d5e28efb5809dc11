import ast
from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.rewrites import blocker
from ...configs.runs import Run
from ...engine.edits import add_item, code, rename, replace
from ...engine.findings import Finding, Stage, automatic, manual, pin, rule
from ...index.project import Project
from ...index.syntax import default_of, parent
from .mapping_functions import mapping_functions, own_parameters
from .stack_switch import is_pinned_if_held

_NEW_EPISODE = {"id_", "custom_data", "agent_ids", "env_t", "module_for", "agent_episodes"}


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
    for function, runs in mapping_functions(project).items():
        unit, parameters = [run.anchor for run in runs], own_parameters(function)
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
        if len(parameters) == 2 and not (later or function.args.kwarg):
            changes = [add_item(function, "**kwargs")]
            message = "The mapping function may be given keywords."  # By either stack.
            if any(map(is_old, runs)):
                yield automatic(function, message, changes, unit)
            if any(map(is_pinned_if_held, runs)):
                yield pin(function, message, changes, unit)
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
