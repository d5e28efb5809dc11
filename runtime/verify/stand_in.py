"""An environment made from spaces alone, for when the real one cannot be built."""

import copy
from collections import OrderedDict
from typing import Any

import gymnasium as gym
import numpy as np
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from ray.rllib.utils.spaces.repeated import Repeated

from .recording import SOLE_AGENT, Spaces

EPISODE_LENGTH = 23
# Bounds beyond this mean "no bound", and drawing from all of the range would overflow.
_WIDEST = 1e4


def draw(space: Any) -> Any:
    """A value from NumPy's global generator, which the tape seeds."""
    if isinstance(space, gym.spaces.Dict):
        # Ordered: the old preprocessor mixes up a plain dict's keys if the space is unsorted.
        return OrderedDict((key, draw(child)) for key, child in space.spaces.items())
    if isinstance(space, gym.spaces.Tuple):
        return tuple(draw(child) for child in space.spaces)
    if isinstance(space, Repeated):
        return [draw(space.child_space) for _ in range(np.random.randint(1, space.max_len + 1))]
    if isinstance(space, gym.spaces.Box):
        return _draw_box(space)
    space = copy.deepcopy(space)
    space.seed(int(np.random.randint(2**31 - 1)))
    return (
        _with_a_one(space.sample()) if isinstance(space, gym.spaces.MultiBinary) else space.sample()
    )


def _draw_box(space: gym.spaces.Box) -> np.ndarray:
    low, high = space.low.astype(float), space.high.astype(float)
    low = np.where(low < -_WIDEST, np.minimum(high, 3) - 6, low)
    high = np.where(high > _WIDEST, np.maximum(low, -3) + 6, high)
    share = np.random.random(space.shape)
    if space.dtype is not None and space.dtype.kind != "f":
        value = np.floor(low + share * (high - low + 1))
    else:
        value = low + share * (high - low)
    if (low == 0).all() and (high == 1).all():  # Often a mask: give it real zeros and ones.
        value = _with_a_one(np.where(np.random.random(space.shape) < 0.6, value.round(), value))
    return np.asarray(value, dtype=space.dtype)


def _with_a_one(mask: np.ndarray) -> np.ndarray:
    """A mask must leave some action."""
    if mask.size > 1 and mask.max() < 1:
        mask.flat[np.random.randint(mask.size)] = 1
    return mask


class _Agents(MultiAgentEnv):
    def __init__(self, spaces: Spaces, acting: list[str]) -> None:
        super().__init__()
        self.possible_agents, self.agents = list(spaces), list(acting)
        self.acting = acting
        self.observation_spaces = {agent: pair[0] for agent, pair in spaces.items()}
        self.action_spaces = {agent: pair[1] for agent, pair in spaces.items()}
        self.t = 0

    def _observe(self) -> dict:
        return {agent: draw(self.get_observation_space(agent)) for agent in self.acting}

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        self.t = 0
        return self._observe(), {}

    def step(self, action_dict: dict) -> tuple:
        self.t += 1
        observations = self._observe()
        # Large enough for reward clipping to show.
        rewards = {agent: float(np.random.normal(0, 3)) for agent in self.acting}
        agents = (*self.acting, "__all__")
        over = dict.fromkeys(agents, self.t == EPISODE_LENGTH)
        return observations, rewards, over, dict.fromkeys(agents, False), {}


class _OneAgent(gym.Env):
    def __init__(self, pair: tuple[Any, Any]) -> None:
        self.observation_space, self.action_space = pair
        self.inner = _Agents({SOLE_AGENT: pair}, [SOLE_AGENT])

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        return self.inner.reset()[0][SOLE_AGENT], {}

    def step(self, action: Any) -> tuple:
        *parts, infos = self.inner.step({SOLE_AGENT: action})
        return *(part[SOLE_AGENT] for part in parts), infos


def use_stand_in(config: AlgorithmConfig, spaces: Spaces, acting: list[str]) -> None:
    """Gives each policy one agent of its own."""
    only = next(iter(config.policies)) if len(spaces) == 1 else None
    if only is not None:
        spaces, acting = {SOLE_AGENT: next(iter(spaces.values()))}, [SOLE_AGENT]

    class Agents(_Agents):
        def __init__(self, _: Any = None) -> None:
            super().__init__(spaces, acting)

    class OneAgent(_OneAgent):
        def __init__(self, _: Any = None) -> None:
            super().__init__(spaces[SOLE_AGENT])

    config.env = Agents if config.is_multi_agent else OneAgent
    config.disable_env_checking = True
    if config.is_multi_agent:
        config.policy_mapping_fn = lambda agent, *_, **__: only or agent
