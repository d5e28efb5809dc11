from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from .chains import chains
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
