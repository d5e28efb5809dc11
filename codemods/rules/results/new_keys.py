"""The new stack reports most values under other paths."""

from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from .chains import chains
from .flat import rewrite_name
from .names import flat_names
from .reads import rewrite_read
from .variable_keys import rewrite_converted_reads


@rule(
    "RM410",
    Stage.TWO,
    before='lr = result["info"]["learner"]["default_policy"]["learner_stats"]["cur_lr"]',
    after='lr = result["learners"]["default_policy"]["default_optimizer_learning_rate"]',
)
def new_result_key(project: Project) -> Iterator[Finding]:
    """Results are read from where the new stack reports them.

    Step counts are floats now, and episode keys are missing until an episode has ended; the
    new reads give the old types and NaN. A value that has no successor is reported.
    """
    for chain in chains(project):
        yield from rewrite_read(chain, Stage.TWO)
    yield from rewrite_converted_reads(project, Stage.TWO)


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
