"""Migrates a script around a config, and runs the result on real Ray."""

import importlib
import textwrap

from .migration import migrate

HEAD = """\
import copy

import gymnasium as gym
from model import Net, Other
from ray import tune
from ray.rllib.algorithms.appo import APPOConfig
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.ppo import PPO, PPOConfig
from ray.rllib.algorithms.sac import SACConfig
from ray.rllib.models import ModelCatalog
from ray.rllib.policy.policy import PolicySpec
from worlds import Counter, Pair, Parts

"""
MODEL = """\
import torch
from ray.rllib.models.torch.torch_modelv2 import TorchModelV2
from torch import nn


class Net(TorchModelV2, nn.Module):
    def __init__(self, obs_space, action_space, num_outputs, model_config, name, width=4):
        TorchModelV2.__init__(self, obs_space, action_space, num_outputs, model_config, name)
        nn.Module.__init__(self)
        self.body = nn.Linear(obs_space.shape[0], width)
        self.pi = nn.Linear(width, num_outputs)
        self.vf = nn.Linear(width, 1)

    def forward(self, input_dict, state, seq_lens):
        self.hidden = torch.tanh(self.body(input_dict["obs_flat"]))
        return self.pi(self.hidden), state

    def value_function(self):
        return self.vf(self.hidden)[:, 0]


class Other(Net):
    pass
"""
WORLDS = """\
import gymnasium as gym
import numpy as np
from gymnasium import spaces
from ray.rllib.env.multi_agent_env import MultiAgentEnv


class Counter(gym.Env):
    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Discrete(2)
    length = 150

    def __init__(self, config=None):
        self.t = 0

    def observe(self):
        return np.array([self.t % 3, 1e4 if self.t == 140 else 0], np.float32)

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.observe(), {}

    def step(self, action):
        self.t += 1
        return self.observe(), self.t - 3.5, self.t == self.length, False, {}


class Parts(Counter):
    observation_space = spaces.Dict(
        {"day": spaces.Discrete(3), "level": spaces.Box(-np.inf, np.inf, (2,))}
    )

    def observe(self):
        return {"day": self.t % 3, "level": super().observe()}


class Pair(MultiAgentEnv):
    def __init__(self, config=None):
        super().__init__()
        self.agents = self.possible_agents = ["a", "b"]
        self.observation_spaces = dict.fromkeys(self.agents, Counter.observation_space)
        self.action_spaces = dict.fromkeys(self.agents, Counter.action_space)
        self.t = 0

    def observe(self):
        return {agent: np.array([self.t, 1], np.float32) for agent in self.agents}

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.observe(), {}

    def step(self, actions):
        self.t += 1
        over = {"__all__": self.t == 8}
        return self.observe(), dict.fromkeys(actions, 1.0), over, {"__all__": False}, {}
"""


def project(script):
    return {"train.py": HEAD + textwrap.dedent(script), "model.py": MODEL, "worlds.py": WORLDS}


def migrate_script(script, **options):
    return migrate(project(script), **options)


def as_object(config, algorithm="PPO"):
    if not isinstance(config, dict):
        return config
    package = importlib.import_module(f"ray.rllib.algorithms.{algorithm.lower()}")
    return getattr(package, f"{algorithm}Config")().update_from_dict(config)
