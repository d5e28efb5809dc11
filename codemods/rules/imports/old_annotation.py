import ast
from collections.abc import Iterator

from ...engine.edits import ref, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.scopes import reads
from ...index.syntax import ancestors, enclosing
from ...models.class_edits import is_annotation
from .dependents import units_needing

_TODAYS_TYPES = {
    "EpisodeV2": "ray.rllib.utils.typing.EpisodeType",
    "RolloutWorker": "ray.rllib.env.env_runner.EnvRunner",
    "WorkerSet": "ray.rllib.env.env_runner_group.EnvRunnerGroup",
}
_CALLBACKS = ("ray.rllib.*DefaultCallbacks", "ray.rllib.*RLlibCallback")


@rule(
    "RM111",
    Stage.TWO,
    before="def choose(agent_id, episode: EpisodeV2, **kwargs): ...",
    after="def choose(agent_id, episode: EpisodeType, **kwargs): ...",
)
def old_annotation(project: Project) -> Iterator[Finding]:
    """An annotation names the type that the new stack passes.

    Then the import of the old stack can go.
    """
    hooks = set(project.subclasses_of(*_CALLBACKS))
    for old, new in _TODAYS_TYPES.items():
        for node in project.references(f"ray.rllib.*{old}"):
            if _can_retype(node, old) and hooks.isdisjoint(ancestors(node)):
                # One unit only: an annotation is no reason to tie units together.
                if unit := units_needing(project, node)[:1]:
                    message = f"`{old}` is now `{new.rpartition('.')[2]}`."
                    yield automatic(node, message, [replace(node, ref(new))], unit)


def _can_retype(node: ast.expr, old: str) -> bool:
    """Code that works with a worker may need the old class; the config rules port an episode's."""
    parameter = enclosing(node, ast.arg)
    return is_annotation(node) and (old == "EpisodeV2" or not (parameter and reads(parameter)))
