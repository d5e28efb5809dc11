"""Episode statistics left the top level of the result, on the old stack too."""

from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from .chains import chains
from .flat import rewrite_name
from .names import flat_names
from .reads import rewrite_read
from .variable_keys import rewrite_converted_reads


@rule(
    "RM401",
    Stage.ONE,
    before='print(algo.train()["episode_reward_mean"])',
    after='print(algo.train()["env_runners"].get("episode_return_mean", float("nan")))',
)
def moved_episode_key(project: Project) -> Iterator[Finding]:
    """Episode statistics are read from `env_runners`.

    They used to stand at the top level and under `sampler_results`. `evaluate()` no longer wraps
    its result in `evaluation`.
    """
    for chain in chains(project):
        yield from rewrite_read(chain, Stage.ONE)
    yield from rewrite_converted_reads(project, Stage.ONE)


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
