from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from .logged_results import with_callback
from .names import Use, flat_names
from .paths import EPISODES, LATE, NAN, Moved
from .targets import target_of


@rule(
    "RM421",
    Stage.TWO,
    before='tune.run("PPO", config=PPOConfig(), metric="env_runners/episode_return_mean")',
    after="config = PPOConfig().callbacks(on_train_result=fill_episode_results)",
)
def metric_before_first_episode(project: Project) -> Iterator[Finding]:
    """A callback reports NaN for Tune's metric or a log's column until the first episode has ended.

    The old stack did so itself. The new one leaves the key out, and Tune then fails the run;
    `progress.csv`, whose columns the first iteration fixes, would lack it for good.
    """
    wanted = []
    for name in flat_names(project):
        target = target_of(name.path, Stage.TWO, owners := name.owners)
        if (
            name.use in (Use.REQUIRED, Use.COLUMN)
            and isinstance(target, Moved)
            and owners.leave_old_stack
        ):
            if target.path[0] == EPISODES and LATE.get(target.path[-1]) == NAN:
                wanted.append((name.node, owners))
    yield from with_callback(wanted, "on_train_result", "fill_episode_results", optional=True)
