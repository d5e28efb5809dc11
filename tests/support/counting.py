"""Environments whose episodes are known in advance."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from ray.rllib.env.multi_agent_env import MultiAgentEnv

LENGTH = 7
OBSERVATIONS = spaces.Box(-100.0, 100.0, (2,))


class Counter(gym.Env):
    observation_space = OBSERVATIONS
    action_space = spaces.Discrete(2)

    def __init__(self, config=None):
        self.round, self.level = 0, 1
        self.action_space = (config or {}).get("actions", self.action_space)
        self.observation_space = (config or {}).get("observations", self.observation_space)

    def observe(self):
        if self.observation_space is not OBSERVATIONS:
            return self.observation_space.sample()
        return np.array([self.t, self.round], np.float32)

    def reset(self, *, seed=None, options=None):
        self.t, self.round = 0, self.round + 1
        return self.observe(), {}

    def step(self, action):
        self.t += 1
        reward = float(self.level * self.round * self.t)
        return self.observe(), reward, self.t == LENGTH, False, {"speed": self.t / 2}


class Team(MultiAgentEnv):
    """`b` is done after two steps, `a` and `c` at the end."""

    def __init__(self, config=None):
        super().__init__()
        self.agents = self.possible_agents = ["a", "b", "c"]
        self.observation_spaces = dict.fromkeys(self.agents, OBSERVATIONS)
        self.action_spaces = dict.fromkeys(self.agents, spaces.Discrete(2))
        self.observation_space = spaces.Dict(self.observation_spaces)
        self.action_space = spaces.Dict(self.action_spaces)
        self.round = 0

    def observe(self, agents):
        return {agent: np.array([self.t, ord(agent) - 97], np.float32) for agent in agents}

    def reset(self, *, seed=None, options=None):
        self.t, self.round = 0, self.round + 1
        return self.observe(self.agents), {}

    def step(self, actions):
        self.t += 1
        agents = sorted(actions)
        rewards = {agent: float(self.round * (ord(agent) - 96)) for agent in agents}
        ended = {"__all__": self.t == LENGTH, **({"b": True} if self.t == 2 else {})}
        infos = {agent: {"score": self.t * 1.5 + ord(agent)} for agent in agents}
        return self.observe(agents), rewards, ended, {"__all__": False}, infos


def team_mapping(agent_id, *args, **kwargs):
    return "solo" if agent_id == "b" else "pair"


def on_old_stack(config):
    return config.api_stack(
        enable_rl_module_and_learner=False, enable_env_runner_and_connector_v2=False
    )
