"""Episodes that go on after all agents so far are done, against the old stack's sampler."""

import pytest
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from support.migration import migrate
from support.sampling import old_episode, steps_of
from support.stacks import loaded_config

HEAD = """\
import numpy as np
from gymnasium.spaces import Box, Discrete
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env import MultiAgentEnv, ParallelPettingZooEnv
from ray.tune import register_env

SEEN = Box(0.0, 99.0, (1,))
"""
CONFIG = """
config = PPOConfig().environment(ENV).training(model={"fcnet_hiddens": [4]}).multi_agent(
    policies={"a", "b", "c"}, policy_mapping_fn=lambda agent, *args, **kwargs: agent
)
"""
# Each runner is there from its first step to its last.
RELAY = """
class Relay(MultiAgentEnv):
    def __init__(self, config=None):
        self.observation_space, self.action_space = SEEN, Discrete(2)
        {listed}

    def look(self):
        there = [a for a, (first, last) in LEGS.items() if first <= self.t <= last]
        return {{a: np.full(1, self.t, "f") for a in there}}

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.look(), {{}}

    def step(self, actions):
        self.t += 1
        ends = [{{"__all__": False}}, {{"__all__": False}}]
        ends[{agents_end}].update({{a: self.t == LEGS[a][1] for a in self.look()}})
        ends[{all_end}]["__all__"] = self.t == 7
        return self.look(), {{a: float(self.t) for a in actions}}, *ends, {{}}

LEGS = {legs}
"""
HANDOVER = {"a": (0, 2), "b": (2, 3), "c": (3, 9)}
PAUSES = {"a": (0, 2), "b": (0, 2), "c": (5, 9)}
EMPTY_END = {"a": (0, 2), "b": (2, 4), "c": (4, 5)}
LAST_MOMENT = {"a": (0, 2), "b": (2, 6), "c": (6, 9)}


def relay(legs, agents_end=0, all_end=0, listed="self._agent_ids = set(LEGS)", extra=""):
    return migrate(HEAD + RELAY.format(**locals()) + CONFIG.replace("ENV", "Relay") + extra)


def assert_same_episode(done, folder):
    assert not done.manual
    with loaded_config(done.files, folder / "new") as config:
        runner = MultiAgentEnvRunner(config=config)
        episodes = runner.sample(num_episodes=2)
        found, length = [steps_of(episode) for episode in episodes], len(episodes[0])
        config.build_learner(spaces=runner.get_spaces()).update(episodes=episodes, timesteps={})
    expected = old_episode(done.before, folder)
    assert len(expected) == 3
    assert found == [expected] * 2
    return length


@pytest.mark.parametrize("legs", [HANDOVER, PAUSES, EMPTY_END, LAST_MOMENT])
@pytest.mark.parametrize("agents_end", [0, 1])
@pytest.mark.parametrize("all_end", [0, 1])
def test_agents_that_join_later_play_as_before(legs, agents_end, all_end, tmp_path):
    done = relay(legs, agents_end, all_end)
    assert assert_same_episode(done, tmp_path) == 7


def test_unlisted_agents_need_no_second_block(tmp_path):
    done = relay(PAUSES, listed="pass")
    assert "environment(any_agents(Relay)" in done.text
    assert_same_episode(done, tmp_path)


@pytest.mark.parametrize("legs", [HANDOVER, PAUSES])
@pytest.mark.parametrize("length", [1, 2, 3])
def test_no_step_is_lost_at_the_end_of_a_fragment(legs, length, tmp_path):
    done, found = relay(legs), {}
    with loaded_config(done.files, tmp_path / "new") as config:
        runner, pieces = MultiAgentEnvRunner(config=config), []
        while not any(piece.is_done for piece in pieces):
            pieces += runner.sample(num_timesteps=length)
    for piece in (piece for piece in pieces if piece.id_ == pieces[0].id_):
        for agent, (seen, rewards, ended) in steps_of(piece).items():
            before = found.get(agent, ([], []))
            found[agent] = ([*before[0], *seen], [*before[1], *rewards], ended)
    assert found == old_episode(done.before, tmp_path)


@pytest.mark.parametrize("listed", ["self._agent_ids = set(LEGS)", "pass"])
def test_a_note_names_the_first_ray_that_survives_a_cut_at_a_handover(listed):
    said = [r.message for r in relay(HANDOVER, listed=listed).reports if r.code == "RM166"]
    assert any("Ray 2.58" in message for message in said)


def test_a_horizon_in_the_step_of_a_handover_keeps_the_last_reward(tmp_path):
    done = relay(HANDOVER, extra="config.rollouts(horizon=2)")
    with loaded_config(done.files, tmp_path) as config:
        (episode,) = MultiAgentEnvRunner(config=config).sample(num_episodes=1)
    assert steps_of(episode) == {"a": ([0, 1], [1, 2], True)}


def test_a_run_that_cannot_get_the_block_is_held():
    done = relay(HANDOVER, extra="print(config.env(None))")
    assert done.codes("manual") == ["RM166"]
    assert "enable_rl_module_and_learner=False" in done.text


TEAM = """
class Team(MultiAgentEnv):
    def __init__(self, config=None):
        self.observation_space, self.action_space = SEEN, Discrete(2)
        self.agents = ["a", "b"]

    def reset(self, *, seed=None, options=None):
        return {a: SEEN.sample() for a in self.agents}, {}

    def step(self, actions):
        over = self.is_over()
        FLAGS
        return self.look(), self.rewards(), ends, {"__all__": False}, {}
"""
EACH = "ends = {a: self.is_out(a) for a in self.agents}"
ALL = "ends['__all__'] = all(ends.values())"


def team(lines, extra=""):
    source = TEAM.replace("FLAGS", lines.replace("\n", "\n        "))
    return migrate(HEAD + source + CONFIG.replace("ENV", "Team") + extra)


@pytest.mark.parametrize(
    "lines",
    [
        "ends = {'__all__': self.is_over()}",
        "ends = {'a': over, 'b': over, '__all__': over}",
        "ends = dict.fromkeys(self.agents, over)\nends['__all__'] = over",
        "ends = {'__all__': False}\nif over:\n    ends['a'] = ends['__all__'] = True",
        f"{EACH}\nends['__all__'] = np.any(list(ends.values()))",
        f"{EACH}\n{ALL}",
        f"{EACH}\n{ALL}\nself.agents = [a for a in self.agents if not ends[a]]",
        f"ends = {{}}\nfor a, move in actions.items():\n    ends[a] = move == 1\n{ALL}",
    ],
)
def test_an_env_that_ends_with_its_agents_is_neither_wrapped_nor_held(lines):
    assert "observed_steps" not in team(lines).text
    assert not team(lines, "print(config.env(None))").manual


@pytest.mark.parametrize(
    "lines",
    [
        f"{EACH}\nends['__all__'] = over",
        f"self.agents.append('c')\n{EACH}\n{ALL}",
        f"ends = {{a: self.is_out(a) for a in self.everyone}}\n{ALL}",
        "ends = {'a': over}\nover = self.t > 9\nends['__all__'] = over",
        "ends = {}\nfor a, out in self.outs():\n    ends[a] = out\nends['__all__'] = out",
        "ends = {'a': True, '__all__': False}\nif over:\n    ends['__all__'] = True",
        "ends = {'__all__': over}\nends.update(self.game.ends)",
        "ends = self.game.ends()",
    ],
)
def test_an_env_that_may_go_on_is_wrapped(lines):
    assert "environment(observed_steps(Team))" in team(lines).text


def test_an_env_for_the_new_stack_stays():
    source = relay(HANDOVER, listed="self.agents = self.possible_agents = list(LEGS)").before
    done = migrate(source["train.py"].replace('model={"fcnet_hiddens": [4]}', "lr=0.1"))
    assert "observed_steps" not in done.text


GAME = """
from pettingzoo import ParallelEnv

class Game(ParallelEnv):
    def reset(self, seed=None, options=None):
        self.agents = []
        self.agents.append("a")
        return self.look(), {}

    def step(self, actions):
        self.agents.CHANGE("b")
        return self.look(), self.rewards, self.ends, self.cuts, {}

register_env("game", lambda config: ParallelPettingZooEnv(Game()))
"""


@pytest.mark.parametrize(("change", "codes"), [("append", ["RM166"]), ("remove", [])])
def test_a_petting_zoo_game_that_adds_agents_is_reported(change, codes):
    done = migrate(HEAD + GAME.replace("CHANGE", change) + CONFIG.replace("ENV", "'game'"))
    assert done.codes("manual") == codes
