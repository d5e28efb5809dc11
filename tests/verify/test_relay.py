"""Agents that take over from one another, each with a discount of its own, verify as equal."""

from support.migration import migrate
from support.verify import compare

RELAY = """
import numpy as np
from gymnasium.spaces import Box, Discrete
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env import MultiAgentEnv

SEEN = np.zeros(1, np.float32)

class Relay(MultiAgentEnv):
    def __init__(self, config):
        super().__init__()

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return {0: SEEN, 9: SEEN}, {}

    def step(self, actions):
        runner = min(actions)  # Agent 9 stays throughout.
        self.t += 1
        obs = dict.fromkeys([runner, min(self.t // 3, 2), 9], SEEN)
        done = {runner: self.t % 3 == 0}
        return obs, {runner: 1.0}, {**done, "__all__": self.t == 9}, {"__all__": False}, {}

config = PPOConfig().environment(Relay, disable_env_checking=True)
config.training(model={"fcnet_hiddens": [4]}).multi_agent(
    policies={
        "a": (None, Box(0, 1, (1,)), Discrete(2), {"gamma": 0.5}),
        "b": (None, Box(0, 1, (1,)), Discrete(2), {"gamma": 0.7}),
    },
    policy_mapping_fn=lambda agent, *args, **kwargs: "ab"[agent % 2],
)
"""


def test_a_relay_is_equal(tmp_path):
    before = migrate(RELAY, keep_old_stack=True).write(tmp_path / "before")
    report = compare(before, migrate(RELAY).write(tmp_path / "after"), "config")
    assert report.status == 0 and not report.having("differs")
