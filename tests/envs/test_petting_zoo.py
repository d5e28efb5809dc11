"""Games behind RLlib's PettingZoo wrappers, and environments that wrap a game themselves."""

import gymnasium
import pytest
from support.migration import migrate

GAME = """\
from gymnasium.spaces import Discrete
from ray.rllib.env import PettingZooEnv
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.rllib.policy.policy import PolicySpec

class Game:
    agents = ["a", "b"]
    reset = lambda self: None
    observation_space = lambda self, agent: Discrete(3)
    action_space = lambda self, agent: Discrete(2)

"""


@pytest.mark.parametrize("wrapper", ["PettingZooEnv", "ParallelPettingZooEnv"])
@pytest.mark.parametrize(
    "use",
    [
        "seen, done = env.observation_space, env.action_space\n"
        "spec = (None, seen, done, {})\nsizes = spec[1].n, spec[2].n",
        "spec = PolicySpec(None, env.observation_space, action_space=env.action_space)\n"
        "sizes = spec.observation_space.n, spec.action_space.n",
        "sizes = env.observation_space.n, env.action_space.n",
    ],
)
def test_one_agents_space_is_picked(wrapper, use):
    moved, names = migrate(f"{GAME}env = {wrapper}(Game())\n{use}\n"), {}
    exec(moved.text, names)
    assert names["sizes"] == (3, 2)


@pytest.mark.parametrize(
    "use",
    [
        'spec = (None, env.observation_space["a"], env.action_space["a"], {})',
        "print(env.observation_space, env.action_space.sample())",
        "spec = (None, Game().observation_space, Game().action_space, {})",
    ],
)
def test_other_reads_of_the_spaces_stay(use):
    moved = migrate(f"{GAME}env = PettingZooEnv(Game())\n{use}\n")
    assert moved.files == moved.before and not moved.manual


def test_a_wrapper_that_would_be_built_twice_is_reported():
    moved = migrate(GAME + "size = PettingZooEnv(Game()).action_space.n\n")
    assert moved.codes("manual") == ["RM152"]


OWN_GAME = """\
from pettingzoo import {base}
from ray.rllib.env import PettingZooEnv
from ray.tune import register_env

class Game({base}):
    {method}

register_env("game", lambda config: PettingZooEnv(Game()))
"""


@pytest.mark.parametrize(
    "base, method, advice",
    [
        ("AECEnv", "def reset(self): pass", "take `seed=None, options=None`."),
        ("AECEnv", "def reset(self): return {'a': 0}", "return nothing"),
        ("AECEnv", "def last(self): return 0, 0, False, {}", "terminated, truncated"),
        ("ParallelEnv", "def reset(self, **kw): return {'a': 0}", "`observations, infos`"),
        ("AECEnv", "def reset(self, seed=None, options=None): pass", None),
        ("ParallelEnv", "def reset(self, seed=None, options=None): return {'a': 0}, {}", None),
    ],
)
def test_a_game_with_the_old_api_is_reported(base, method, advice):
    moved = migrate(OWN_GAME.format(base=base, method=method))
    assert moved.codes("manual") == (["RM153"] if advice else [])
    assert all(advice in report.message for report in moved.manual)


RUN = """
from ray.rllib.algorithms.ppo import PPOConfig
config = PPOConfig().environment("game").training(model={"fcnet_hiddens": [8]})
"""


@pytest.mark.parametrize(
    "base, method, reported",
    [
        ("AECEnv", "def step(self, a): self.agents = []", True),
        ("AECEnv", "def step(self, a): self.end()\n    def end(self): self.agents = []", True),
        ("AECEnv", "def __init__(self): self.agents = []", False),
        ("ParallelEnv", "def step(self, a): self.agents = []", False),
    ],
)
def test_agents_that_leave_at_once_are_seen(base, method, reported):
    source = OWN_GAME.format(base=base, method=method) + RUN
    assert ("observed_steps" in migrate(source).text) is reported
    moved = migrate(source.replace('environment("game")', "environment(pick())"))
    assert moved.codes("manual") == ["RM164"] * reported
    assert ("enable_rl_module_and_learner=False" in moved.text) is reported


HOLDER = """\
import gymnasium as gym
from ray.rllib.algorithms.ppo import PPOConfig

class Holder(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self, config=None):
        self.game = gym.Env()

    @property
    def unwrapped(self):
        return {}

config = PPOConfig().environment(Holder)
"""


def make(text):
    names = {}
    exec(text, names)
    spec = gymnasium.envs.registration.EnvSpec("Holder-v0", names["Holder"])
    gymnasium.make(spec, disable_env_checker=True)
    return names


def test_an_own_unwrapped_is_renamed_with_its_readers():
    moved = migrate(HOLDER.format("self.game.unwrapped") + "env = Holder()\ngame = env.unwrapped\n")
    with pytest.raises(AssertionError):
        make(moved.before["train.py"])
    names = make(moved.text)
    assert names["game"] is names["env"].game and not moved.manual


def test_an_unwrapped_that_gives_the_env_itself_stays():
    moved = migrate(HOLDER.format("self"))
    assert "def unwrapped" in moved.text and make(moved.text) and not moved.manual


@pytest.mark.parametrize(
    "reader",
    [
        "def look(env):\n    return env.unwrapped",
        "game = getattr(Holder(), 'unwrapped')",
        "game = gym.wrappers.TimeLimit(Holder(), 5).unwrapped",
    ],
)
def test_an_own_unwrapped_with_unseen_readers_is_reported(reader):
    moved = migrate(HOLDER.format("self.game") + reader)
    assert moved.codes("manual") == ["RM163"] and "inner_env" not in moved.text
