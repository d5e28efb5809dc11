import re
from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.environments import registered_creators
from ...configs.registry import classes_at_path
from ...configs.rewrites import blocker, movable_runs
from ...engine.edits import ref, ref_to, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import text_of
from ..imports.successors import is_rays, successor

_CLASS_PATH = re.compile(r"(?:[A-Za-z_]\w*\.)+[A-Z]\w*", re.ASCII)


@rule(
    "RM348",
    Stage.TWO,
    before='config.environment("worlds.maze.Maze")',
    after="config.environment(Maze)",
)
def environment_setting(project: Project) -> Iterator[Finding]:
    """An environment's dotted path becomes its class, and Atari games are reported.

    The new stack resolves no paths. Nor does it wrap Atari games by itself.
    """
    for run in movable_runs(project):
        for value in run.setting("env"):
            path = text_of(value) or ""
            if _CLASS_PATH.fullmatch(path) and not registered_creators(project, path):
                own = classes_at_path(project, path, value)
                changes = [replace(value, ref_to(own[0]) if own else ref(_today(path)))]
                yield automatic(
                    value, "An environment is now given as a class.", changes, [run.anchor]
                )
        if run.environment.atari and is_old(run):
            message = (
                "Atari games are no longer wrapped. Register one that is wrapped with "
                "`wrap_atari_for_new_api_stack(env, dim=84, framestack=4)`, set "
                "`clip_rewards=True` as the old default was, and run again."
            )
            yield blocker(run, run.setting("env")[0], message)


def _today(path: str) -> str:
    """Stage one moves imports, and this one is not there yet."""
    return (is_rays(path) and successor(path)) or path
