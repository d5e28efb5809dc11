from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from .logged_results import readers, with_callback
from .targets import needs_returns_logged


@rule(
    "RM420",
    Stage.TWO,
    before='config = PPOConfig()\nresult["env_runners"]["policy_reward_mean"]["main"]',
    after="config = PPOConfig().callbacks(on_episode_end=log_returns)",
)
def returns_by_policy(project: Project) -> Iterator[Finding]:
    """`policy_reward_mean` and `hist_stats` are logged by a callback, where the project reads them.

    RLlib's `module_episode_returns_mean` is no substitute: it adds up the agents that share a
    module, where the old stack averaged them.
    """
    wanted = [
        (node, owners) for node, owners, path in readers(project) if needs_returns_logged(path)
    ]
    yield from with_callback(wanted, "on_episode_end", "log_returns")
