"""`output` writes the same JSON batches as before."""

import json

import numpy as np
import pytest
from ray.rllib.algorithms.ppo import PPOTorchPolicy
from ray.rllib.evaluation import RolloutWorker
from ray.rllib.offline.json_reader import from_json_data
from support.configs import migrate_script, project
from support.migration import migrate

SCRIPT = """
    config = (
        PPOConfig()
        .environment({env})
        .env_runners(num_env_runners=0, rollout_fragment_length=5, explore=False)
        .training(gamma=0.9, lambda_=0.8, model={{"custom_model": Net}})
        .offline_data(output="logdir")
    )
    Counter.length = 7
"""
SEVERAL = """
    policies = {"a": PolicySpec(config={"gamma": 0.5}), "b": PolicySpec()}
    config.multi_agent(policies=policies, policy_mapping_fn=lambda agent, *args, **kwargs: agent)
"""
DRAWN = {"eps_id", "unroll_id", "infos", "action_logp", "action_prob"}


def recorded(folder):
    (path,) = folder.iterdir()
    lines = path.read_text().splitlines()
    return [from_json_data(json.loads(line), None) for line in lines]


@pytest.mark.parametrize("env", ["Counter", "Parts", "Pair"])
def test_the_recordings_agree(env, load, moved, tmp_path):
    script = SCRIPT.format(env=env) + SEVERAL * (env == "Pair")
    config = load(project(script)).api_stack(False, False)
    worker = RolloutWorker(
        env_creator=config.env,
        config=config,
        default_policy_class=PPOTorchPolicy,
        log_dir=str(tmp_path / "old"),
    )
    config = moved(script)
    runner = config.env_runner_cls(config=config, log_dir=str(tmp_path / "new"))
    for name, weights in worker.get_weights().items():
        (runner.module[name] if env == "Pair" else runner.module).set_state(weights)
    for _ in range(3):
        worker.sample(), runner.sample()
    for old, new in zip(recorded(tmp_path / "old"), recorded(tmp_path / "new"), strict=True):
        assert (old.count, old.policy_batches.keys()) == (new.count, new.policy_batches.keys())
        for name, rows in old.policy_batches.items():
            assert set(rows) - DRAWN == set(new[name]) - DRAWN
            for key in set(rows) - DRAWN:
                np.testing.assert_allclose(new[name][key], rows[key], atol=1e-5, err_msg=key)
            ends = [np.flatnonzero(np.diff(one["eps_id"])) for one in (rows, new[name])]
            np.testing.assert_array_equal(*ends)


def test_sampled_actions_keep_their_probabilities(moved, tmp_path):
    config = moved(SCRIPT.format(env="Counter")).env_runners(explore=True)
    config.env_runner_cls(config=config, log_dir=str(tmp_path / "new")).sample()
    rows = recorded(tmp_path / "new")[0]["default_policy"]
    odds = np.exp(rows["action_dist_inputs"])
    expected = odds[np.arange(5), rows["actions"]] / odds.sum(1)
    np.testing.assert_allclose(rows["action_prob"], expected, rtol=1e-5)


@pytest.mark.parametrize(
    "change",
    [
        ("PPOConfig", "APPOConfig"),
        ('"logdir"', '"dataset"'),
        ('"logdir"', "lambda context: None"),
        ('"custom_model": Net', '"use_lstm": True'),
        (".offline_data(", ".environment(clip_rewards=True).offline_data("),
        ('.offline_data(output="logdir")', '.evaluation(evaluation_config={"output": "here"})'),
    ],
)
def test_other_recordings_are_reported(change):
    moved = migrate_script(SCRIPT.format(env="Counter").replace(*change))
    assert moved.codes("manual") == ["RM352"]


def test_a_pinned_recording_is_valid(load):
    pinned = migrate_script(SCRIPT.format(env="Counter"), keep_old_stack=True)
    config = load(pinned.files)
    config.validate()
    assert config.output == "logdir" and not config.enable_rl_module_and_learner
    assert not migrate(pinned.files).manual
