from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from .flat import rewrite_name
from .names import flat_names


@rule(
    "RM411",
    Stage.TWO,
    before='tune.run("PPO", stop={"timesteps_total": 100_000})',
    after='tune.run("PPO", stop={"num_env_steps_sampled_lifetime": 100_000})',
)
def new_metric_name(project: Project) -> Iterator[Finding]:
    """Tune's criteria, metrics and log columns get the new stack's names.

    A stop criterion with an old name only warns, and never triggers.
    """
    for name in flat_names(project):
        yield from rewrite_name(name, Stage.TWO)
