import contextlib
import itertools

import pytest
from support.configs import as_object, migrate_script, project
from support.imported import imported


@pytest.fixture
def load(tmp_path):
    """Runs a script's files and gives its `config`. Only the last one stays importable."""
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:

        def run(files, algorithm="PPO"):
            stack.close()
            script = stack.enter_context(imported(files, tmp_path / str(next(numbers)), "train"))
            return as_object(script.config, algorithm)

        yield run


@pytest.fixture
def moved(load):
    """The validated config of a migrated script, which must leave no work."""

    def run(script, algorithm="PPO", **options):
        result = migrate_script(script, **options)
        assert not result.manual
        config = load(result.files, algorithm)
        assert config.enable_rl_module_and_learner is not options.get("keep_old_stack", False)
        config.validate()
        return config

    return run


@pytest.fixture
def old_worker(load):
    """An old-stack worker for a script as it stands."""

    def run(script):
        from ray.rllib.algorithms.ppo import PPOTorchPolicy
        from ray.rllib.evaluation import RolloutWorker

        config = load(project(script)).api_stack(False, False).env_runners(num_env_runners=0)
        config.env_runners(batch_mode="complete_episodes", rollout_fragment_length=1)
        return RolloutWorker(
            env_creator=config.env, config=config, default_policy_class=PPOTorchPolicy
        )

    return run
