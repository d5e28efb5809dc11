"""A model that counts steps verifies as equal, although `HoldLastState` holds its last state."""

from support.migration import migrate
from support.verify import compare

COUNTING = """
import gymnasium as gym
import numpy as np
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.models.torch.recurrent_net import RecurrentNetwork

class Short(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 9, (1,)), gym.spaces.Discrete(2)

    def __init__(self, config):
        pass

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return np.float32([0]), {}

    def step(self, action):
        self.t += 1
        return np.float32([self.t]), 1.0, self.t == 7, False, {}

class Net(RecurrentNetwork, torch.nn.Module):
    def __init__(self, obs_space, action_space, num_outputs, model_config, name):
        torch.nn.Module.__init__(self)
        super().__init__(obs_space, action_space, num_outputs, model_config, name)
        self.head = torch.nn.Linear(1, 3)

    def get_initial_state(self):
        return [torch.zeros(1)]

    def forward_rnn(self, x, state, seq_lens):
        self.out = self.head(x + (state[0] + torch.arange(x.shape[1]))[..., None])
        return self.out[..., :2], [state[0] + x.shape[1]]

    def value_function(self):
        return self.out[..., 2].reshape(-1)

config = PPOConfig().environment(Short).training(model={"custom_model": Net, "max_seq_len": 7})
"""


def test_the_states_are_equal(tmp_path):
    moved = migrate(COUNTING)
    assert "HoldLastState" in moved.text
    before = migrate(COUNTING, keep_old_stack=True).write(tmp_path / "before")
    report = compare(before, moved.write(tmp_path / "after"), "config")
    assert report.status == 0 and "state" in [check.name for check in report.having("equal")]
