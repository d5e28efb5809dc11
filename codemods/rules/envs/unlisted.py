"""Moves a run whose environment does not show its agents, or their spaces."""

import ast
from collections.abc import Iterator

from ...configs.rewrites import moved, only, stated
from ...configs.runs import Run
from ...engine.edits import block
from ...engine.findings import Finding, manual
from ...index.syntax import all_nodes, last_name
from .creators import adapt, can_wrap, creators_of
from .kinds import trace

_CONNECTOR, _UNCHECKED = "module_to_env_connector", "disable_env_checking"
_SCALER = "ModuleActionSpaces"


def unlisted_agents(run: Run, cls: ast.ClassDef, missing: str) -> Iterator[Finding]:
    project, message = run.project, f"`{cls.name}` now runs without a list of agents and spaces."

    def builds_it(creator: ast.expr) -> bool:
        return cls in trace(project, creator, creator=True).classes

    creators = creators_of(project, run) if can_wrap(project, run) else None
    is_built = any(map(builds_it, creators or ()))
    if run.is_obsolete or (creators and not is_built and not run.multi_agent):
        return
    if not is_built or _needs_the_list(run):
        message = f"The new stack needs {missing} from `{cls.name}`. Set that in `__init__`."
        yield manual(cls, message, [run.anchor])
        return
    yield from adapt(project, run, "any_agents", message, builds_it)
    factory = f"lambda env, spaces=None: {block('any_agents', _SCALER)}()"
    yield from stated(run, _CONNECTOR, factory, message)
    yield from stated(run, _UNCHECKED, "True", message)
    for entry in run.find(_UNCHECKED):
        if not only(project, entry.value, True):
            yield moved(run, entry, _UNCHECKED, message, "True")


def _needs_the_list(run: Run) -> bool:
    """Whether something goes by each agent's space, or the config has no place for the settings."""
    filters = run.setting("observation_filter")
    return (
        not run.multi_agent
        or not run.settings.bases
        or not all(only(run.project, value, "NoFilter", None) for value in filters)
        or bool(run.find("observation_space", "action_space"))
        or not all(_calls(value, "AddHistory") for value in run.setting("env_to_module_connector"))
        or not all(_calls(value, _SCALER) for value in run.setting(_CONNECTOR))
    )


def _calls(factory: ast.expr, name: str) -> bool:
    """Whether it makes only this block, as an earlier run wrote it."""
    return {last_name(node) for node in all_nodes(factory) if isinstance(node, ast.Call)} == {name}
