from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.rewrites import movable_runs, stated
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project

_MASKS = ("action_mask", "avail_actions", "TerminateIllegalWrapper")


@rule(
    "RM353",
    Stage.TWO,
    before='config.environment("chess").multi_agent(policies={"white", "black"})',
    after='config.environment("chess", disable_env_checking=True)',
)
def masked_actions(project: Project) -> Iterator[Finding]:
    """A game with illegal moves is spared the new stack's check of multi-agent environments.

    The check plays a random move, whatever the mask says. A game may raise, and after it
    PettingZoo's `TerminateIllegalWrapper` can go on with the wrong player.
    """
    for run in movable_runs(project):
        if run.multi_agent and is_old(run) and not run.find("disable_env_checking"):
            if project.files.holding(*_MASKS):
                message = "RLlib's check of the environment would play an illegal move."
                yield from stated(run, "disable_env_checking", "True", message)
