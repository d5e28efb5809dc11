from collections.abc import Iterator

from ...configs.rewrites import lost_on_both_stacks, movable_runs
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project


@rule(
    "RM313",
    Stage.TWO,
    before='config["horizon"] = steps',
    after='config["env_config"]["max_steps"] = steps',
)
def horizon_left(project: Project) -> Iterator[Finding]:
    """A `horizon` that cannot be tied to its environment has no effect.

    Neither stack of today's Ray reads the key.
    """
    for run in movable_runs(project):
        for entry in (entry for settings in run.layers for entry in settings.find("horizon")):
            message = "`horizon` has no effect. End the episode in the environment, or a wrapper."
            yield lost_on_both_stacks(run, entry.name, message)
