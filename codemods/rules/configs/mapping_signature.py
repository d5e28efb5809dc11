import ast
from collections.abc import Iterator

from ...engine.edits import Change, Edit, add_item
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.scopes import fresh_name
from ...index.syntax import default_of, module_of
from .mapping_functions import mapping_functions, own_parameters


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
    for function in mapping_functions(project):
        arguments, parameters = function.args, own_parameters(function)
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
