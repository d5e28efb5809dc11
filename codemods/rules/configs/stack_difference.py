from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.model_plan import Mode, model_plans
from ...configs.replay import replays
from ...configs.rewrites import movable_runs
from ...engine.findings import Finding, Stage, note, rule
from ...index.project import Project

_BY_ALGORITHM = {
    "PPO": (
        "PPO now keeps a last, partial minibatch, and adapts its KL coefficient to the last "
        "minibatch alone."
    ),
    "IMPALA": (
        "IMPALA now trains in a learner process, on the CPU unless a GPU is asked for, and its "
        "`learner_queue_size` has a shorter default."
    ),
    "APPO": "APPO now replays each batch from a circular buffer, and trains in a learner process.",
}


@rule("RM349", Stage.TWO, before="PPOConfig()", after="PPOConfig()")
def stack_difference(project: Project) -> Iterator[Finding]:
    """Some of an algorithm's mechanics differ on the new stack.

    Learning curves can differ for these reasons even where models and settings are the same.
    """
    modes = {plan.run: plan.mode for plan in model_plans(project)}
    for run in filter(is_old, movable_runs(project)):
        if message := _BY_ALGORITHM.get(run.algorithm or ""):
            yield note(run.where, message, [run.anchor])
        if run.algorithm == "PPO":
            message = (
                "Use Ray 2.56.1 or later for the old value targets. Earlier releases do not "
                "bootstrap where an episode is cut or truncated."
            )
            yield note(run.where, message, [run.anchor])
        if replays(run) and not run.environment.flat:
            message = "Ray 2.49 fails to replay Dict or Tuple observations; 2.61 does not."
            yield note(run.where, message, [run.anchor])
        if not run.find("restart_failed_env_runners"):
            yield note(run.where, "Env runners that fail are now restarted.", [run.anchor])
        if modes.get(run) is Mode.RAYS:
            message = (
                "RLlib's new default network has the same layers, but starts from other weights "
                "and clamps a Gaussian's log-std to 20."
            )
            yield note(run.where, message, [run.anchor])
