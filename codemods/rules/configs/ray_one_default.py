import ast
import math
from collections.abc import Iterator

from ...configs.age import is_for_ray_one
from ...configs.editor import editor
from ...configs.rewrites import movable_runs, stated
from ...configs.runs import Run
from ...engine.edits import quoted, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project


@rule(
    "RM311",
    Stage.ONE,
    before='DQNTrainer(config={"env": "CartPole-v1"})',
    after='DQN(config={"env": "CartPole-v1", "rollout_fragment_length": 4})',
)
def ray_one_default(project: Project) -> Iterator[Finding]:
    """Defaults that changed after Ray 1.x are written out.

    DQN sampled four steps for each update, SAC's sub-models kept ReLU when given other sizes,
    and PPO adjusted a fragment length that did not fit its batch.
    """
    for run in movable_runs(project):
        steps = run.constant("n_step", 1)
        if run.algorithm == "DQN" and is_for_ray_one(run) and isinstance(steps, int) and steps < 4:
            message = "Stated DQN's old fragment length."
            yield from stated(run, "rollout_fragment_length", "4", message)
        if run.algorithm == "PPO" and _overshoots(run):
            for entry in run.find("rollout_fragment_length"):
                changes = [replace(entry.value, quoted("auto", entry.value))]
                message = "Ray rejects a fragment length that does not fit the batch size."
                yield automatic(entry.name, message, changes, [run.anchor])
        for entry in run.settings.entries:
            value = entry.value
            if entry.key in ("Q_model", "policy_model") and isinstance(value, ast.Dict):
                if all(getattr(key, "value", None) != "fcnet_activation" for key in value.keys):
                    changes = editor(project).put(value, "fcnet_activation", quoted("relu", value))
                    yield automatic(value, "Stated SAC's old activation.", changes, [run.anchor])


def _overshoots(run: Run) -> bool:
    """Whether whole rounds of sampling miss the batch size by more than Ray allows."""
    defaults = {"num_env_runners": 2, "num_envs_per_env_runner": 1, "train_batch_size": 4000}
    values = [run.written(k, v) for k, v in {**defaults, "rollout_fragment_length": "auto"}.items()]
    if not all(isinstance(value, int) for value in values) or run.on_new_stack:
        return False
    runners, envs, batch, fragment = values
    steps = max(runners, 1) * envs * fragment
    return steps > 0 and math.ceil(batch / steps) * steps - batch > 0.1 * batch
