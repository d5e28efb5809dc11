from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from .flat import rewrite_name
from .names import flat_names


@rule(
    "RM402",
    Stage.ONE,
    before='tune.run("PPO", stop={"episode_reward_mean": 150})',
    after='tune.run("PPO", stop={"env_runners/episode_return_mean": 150})',
)
def moved_episode_metric(project: Project) -> Iterator[Finding]:
    """Tune's criteria, metrics and log columns name episode statistics under `env_runners/`.

    A stop criterion with the old name only warns, and never triggers.
    """
    for name in flat_names(project):
        yield from rewrite_name(name, Stage.ONE)
