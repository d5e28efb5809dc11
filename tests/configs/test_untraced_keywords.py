"""`training(**settings)`, where only the running code tells the keys."""

import json

import pytest
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from rllib_migrate.codemods.configs.keys import spelled
from rllib_migrate.codemods.configs.unpacked import TRANSLATED
from support.blocks import load_blocks
from support.migration import migrate
from support.stacks import loaded_config

SCRIPT = """\
import json, os
from ray.rllib.algorithms.ppo import PPOConfig

settings = json.loads(os.environ["SETTINGS"])
config = PPOConfig().environment("CartPole-v1").training(model={"fcnet_hiddens": [4]}, **settings)
"""
SCHEDULE = [[0, 0.01], [1000, 0.002]]


def test_the_learner_follows_the_old_keys(tmp_path, monkeypatch):
    given = {"num_sgd_iter": 2, "sgd_minibatch_size": 16, "kl_coeff": 1, "optimizer": {"a": 1}}
    given |= {"lr_schedule": SCHEDULE, "lr": 0.5, "entropy_coeff_schedule": None, "use_gae": True}
    monkeypatch.setenv("SETTINGS", json.dumps(given))
    done = migrate(SCRIPT)
    assert not done.manual
    with loaded_config(done.files, tmp_path) as config:
        config.validate()
        runner = SingleAgentEnvRunner(config=config)
        learner = config.build_learner(spaces=runner.get_spaces())
        episodes = runner.sample(num_episodes=2)
        learner.update(episodes=episodes, timesteps={"num_env_steps_sampled_lifetime": 500})
    rate = learner.get_optimizer(DEFAULT_MODULE_ID).param_groups[0]["lr"]
    assert (config.num_epochs, config.minibatch_size, rate) == (2, 16, pytest.approx(0.006))


@pytest.mark.parametrize(
    "given",
    [
        {"model": {}},
        {"use_gae": False},
        {"vf_share_layers": True},
        {"lr_schedule": [[5, 0.1], [9, 0.0]]},
        {"num_sgd_iter": 1, "num_epochs": 2},
    ],
)
def test_other_keys_raise(given):
    with pytest.raises(ValueError, match=list(given)[-1]):
        load_blocks("training_settings").training_settings(given)


def test_the_block_takes_all_that_the_rule_lets_through():
    given = {spelled(key, builder=True): True for key in TRANSLATED}
    passed = load_blocks("training_settings").training_settings(given)
    assert given.keys() - passed.keys() == {"optimizer", "grad_clip_by", "use_gae"}


@pytest.mark.parametrize(
    "script",
    [
        SCRIPT + "config.training(lr=0.1)",
        SCRIPT + "print(config.lr)",
        SCRIPT + "print(settings.get('num_sgd_iter', 3))",
        SCRIPT + "config.update_from_dict(settings)",
        SCRIPT + "config.env_runners(**settings)",
        SCRIPT + "config.resources(num_gpus=2)",
        SCRIPT.replace('model={"fcnet_hiddens": [4]}, ', ""),
        SCRIPT.replace("ppo import PPOConfig", "dqn import DQNConfig as PPOConfig"),
    ],
)
def test_reported_where_translation_is_not_enough(script):
    done = migrate(script)
    assert "RM321" in done.codes("manual") and "training_settings" not in done.text
