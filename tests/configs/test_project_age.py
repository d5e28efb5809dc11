"""A config without an old spelling is as old as its project."""

import pytest
from support.migration import migrate

BARE = "from ray.rllib.algorithms.dqn import DQNConfig\n"
BARE += 'config = DQNConfig().environment("CartPole-v1")\n'
PPO = "from ray.rllib.algorithms.ppo import PPOConfig\nPPOConfig()"
OLD = {"other.py": f"{PPO}.rollouts(num_rollout_workers=1)\n"}
PIN = {"requirements.txt": "ray[rllib]==2.9.0\n"}
PLAY = "from train import config\ndef show():\n    return config.build().train()"


@pytest.mark.parametrize("others", [OLD, PIN, {"play.py": f"{PLAY}['episode_reward_mean']\n"}])
def test_a_bare_config_in_an_old_project_keeps_its_defaults(others, load):
    old = load({"train.py": BARE}, "DQN")
    config = load(migrate({"train.py": BARE, **others}).files, "DQN")
    assert config.epsilon == [[0, 1.0], [10000, 0.02]] != old.epsilon
    assert config.model_config["head_fcnet_hiddens"] == old.hiddens


@pytest.mark.parametrize(
    "others",
    [
        {},
        {"requirements.txt": "ray[rllib]==2.40.0\n"},
        {"play.py": f"{PLAY}['env_runners']\n"},
        {**OLD, **PIN, "new.py": f"{PPO}.rl_module(model_config={{}})\n"},
        {**OLD, "recent.py": f"{PPO}.build_algo()\n"},
        {"pinned.py": f"{PPO}.api_stack(enable_rl_module_and_learner=False)\n"},
    ],
)
def test_it_stays_where_the_project_may_be_recent(others):
    assert migrate({"train.py": BARE, **others}).text == BARE
