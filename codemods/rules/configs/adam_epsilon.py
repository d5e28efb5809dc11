from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.rewrites import movable_runs, only, stated
from ...configs.runs import Run
from ...engine.edits import block
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ..callbacks.batch_hooks import calls_batch_hook
from ..results.owners import is_block

KEY, _LEARNER = "adam_epsilon", "AdamEpsilonLearner"


@rule(
    "RM354",
    Stage.TWO,
    before="DQNConfig().training(adam_epsilon=1.5e-4)",
    after="DQNConfig().training(adam_epsilon=1.5e-4, learner_class=AdamEpsilonLearner)",
)
def adam_epsilon(project: Project) -> Iterator[Finding]:
    """DQN's `adam_epsilon` gets a learner that reads it.

    The new stack accepts the key, and trains with Adam's default.
    """
    for run in filter(keeps_epsilon, movable_runs(project)):
        if not run.find("learner_class"):
            message = f"A learner now gives `{KEY}` to the optimiser."
            yield from stated(run, "learner_class", block(KEY, _LEARNER), message)


def keeps_epsilon(run: Run) -> bool:
    if run.algorithm != "DQN" or all(only(run.project, one, 1e-8) for one in run.setting(KEY)):
        return False
    if given := run.setting("learner_class"):
        return all(is_block(run.project, one, _LEARNER) for one in given)
    return is_old(run) and bool(run.settings.bases) and not calls_batch_hook(run)
