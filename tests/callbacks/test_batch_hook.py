"""An `on_learn_on_batch` that only takes statistics goes on being called."""

import pytest
from support.configs import migrate_script
from support.imported import imported

SCRIPT = """
    from ray.rllib.algorithms.callbacks import DefaultCallbacks

    class Watch(DefaultCallbacks):
        def on_learn_on_batch(self, *, policy, train_batch, result, **kwargs):
            obs = train_batch["obs"]
            result["rows"] = train_batch.count
            result["sizes"] = {"obs": obs.shape[1], "actions": policy.action_space.n}
            result["days"] = (train_batch["new_obs"][:, :3].argmax(1) - obs[:, :3].argmax(1)) % 3
            result["max_reward"] = train_batch["rewards"]

    Counter.length = 6
    config = {
        "env": Parts,
        "num_env_runners": 0,
        "callbacks": Watch,
        "model": {"fcnet_hiddens": [4]},
        "train_batch_size": 12,
        MORE
    }

    def watched():
        algo = ALGORITHM(config=config)
        result = algo.train()
        algo.stop()
        return result["info"]["learner"]["default_policy"]["custom_metrics"]
"""
REPLAY = '"num_steps_sampled_before_learning_starts": 0, "min_sample_timesteps_per_iteration": 40,'
REPLAY += '"min_time_s_per_iteration": 0, "batch_mode": "complete_episodes",'


def script(algorithm="PPO", more='"minibatch_size": 12, "num_epochs": 1,'):
    text = SCRIPT.replace("MORE", more).replace("ALGORITHM", algorithm)
    return f"\n    from ray.rllib.algorithms.{algorithm.lower()} import {algorithm}{text}"


def watched(text, folder, **options):
    moved = migrate_script(text, **options)
    assert not moved.manual
    with imported(moved.files, folder, "train") as train:
        return train.watched()


def test_ppo_reports_what_it_did_before(ray_cluster, tmp_path):
    # The new stack's batch has 14 rows, two of them padding: one minibatch on either stack.
    old = watched(script(), tmp_path / "old", keep_old_stack=True)
    whole = '"minibatch_size": None, "num_epochs": 1,'
    new = watched(script(more=whole), tmp_path / "new")
    assert old == {"rows": 12, "sizes": {"obs": 5, "actions": 2}, "days": 1, "max_reward": 2.5}
    assert new == old


@pytest.mark.parametrize("algorithm", ["DQN", "SAC"])
def test_replayed_batches_are_shown_too(algorithm, ray_cluster, tmp_path):
    new = watched(script(algorithm, REPLAY), tmp_path)
    assert (new["rows"], new["sizes"], new["days"]) == (12, {"obs": 5, "actions": 2}, 1)


@pytest.mark.parametrize(
    "change",
    [
        ('result["rows"] = train_batch.count', 'train_batch["rewards"] *= 2'),
        ('result["rows"] = train_batch.count', "obs[:, 0] = 0"),
        ('result["rows"] = train_batch.count', "obs *= 2"),
        ('result["rows"] = train_batch.count', "obs.cpu()"),
        ('result["rows"] = train_batch.count', "obs.fill(0)"),
        ('result["rows"] = train_batch.count', "np.clip(obs, 0, 1, out=obs)"),
        ('result["rows"] = train_batch.count', "copy.copy(train_batch)"),
        ('train_batch["rewards"]', 'train_batch["vf_preds"]'),
        ("policy.action_space.n", "policy.model.size"),
        ('"fcnet_hiddens": [4]', '"use_lstm": True'),
    ],
)
def test_a_hook_that_needs_more_is_reported(change):
    assert "RM511" in migrate_script(script().replace(*change)).codes("manual")
