"""Blocks around an environment's creator, against the old stack's sampler."""

import sys
import types

import numpy as np
import pytest
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from support.migration import Migration, migrate
from support.sampling import old_episode, old_worker, steps_of
from support.stacks import loaded_config
from support.verify import compare

HEAD = """\
import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env import MultiAgentEnv, PettingZooEnv
from ray.tune import register_env

SEEN = Box(0.0, 99.0, (1,))
"""
# Players take turns, and a guest comes and goes. Everyone gets a reward in every step.
TURNS = """
MOVES = Box(10.0, 20.0, (1,))

class Table(MultiAgentEnv):
    def __init__(self, config=None):
        self.moves = []
        {spaces}

    def look(self):
        names = ["p%d" % (self.t % 2)] + ["guest"] * (self.t in (2, 3))
        return dict.fromkeys(names, np.full(1, self.t, "f"))

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.look(), {{}}

    def step(self, actions):
        self.t += 1
        self.moves += actions.values()
        rewards = {{name: self.t + i / 4 for i, name in enumerate(["p0", "p1", "guest"])}}
        ends = [{{"guest": self.t >= 3, "__all__": False}}, {{"__all__": False}}]
        ends[{truncates}]["__all__"] = self.t == 6
        return self.look(), rewards, *ends, {{}}

register_env("table", lambda config: Table(config))
config = PPOConfig().environment({env}).training(model={{"fcnet_hiddens": [4]}}).multi_agent(
    policies={{name: {spec} for name in ("p0", "p1", "guest")}},
    policy_mapping_fn=lambda agent, *args, **kwargs: agent,
){extra}
"""
IN_ENV = {
    "spaces": "self.observation_space, self.action_space = SEEN, MOVES",
    "spec": "(None, None, None, {})",
}
IN_CONFIG = {"spaces": "pass", "spec": "(None, SEEN, MOVES, {})"}


def table(shape, env="Table", truncates=0, extra=""):
    return migrate(HEAD + TURNS.format(**shape, env=env, truncates=truncates, extra=extra))


@pytest.mark.parametrize(
    ("shape", "env", "truncates"),
    [
        (IN_ENV, "Table", 0),
        (IN_ENV, "'table'", 1),
        (IN_CONFIG, "Table", 1),
        (IN_CONFIG, "'table'", 0),
    ],
)
def test_unlisted_agents_give_the_old_steps(shape, env, truncates, tmp_path):
    done = table(shape, env, truncates)
    assert not done.manual
    with loaded_config(done.files, tmp_path / "new") as config:
        runner = MultiAgentEnvRunner(config=config)
        (episode,) = runner.sample(num_episodes=1)
        moves = np.ravel(runner.env.envs[0].unwrapped.moves)
        learner = config.build_learner(spaces=runner.get_spaces())
        learner.update(episodes=runner.sample(num_episodes=2), timesteps={})
    assert steps_of(episode) == old_episode(done.before, tmp_path)
    drawn = np.concatenate([np.ravel(e.get_actions()) for e in episode.agent_episodes.values()])
    np.testing.assert_allclose(sorted(moves), sorted(15 + 5 * drawn.clip(-1, 1)), rtol=1e-5)


def test_verify_follows_an_env_behind_the_blocks(tmp_path):
    done = table(IN_CONFIG, "'table'", truncates=1)
    before = Migration(done.before, done.before, []).write(tmp_path / "old")
    report = compare(before, done.write(tmp_path / "new"), "config")
    assert report.status == 0 and "environment" in [one.name for one in report.having("equal")]


@pytest.mark.parametrize(
    "extra",
    [
        ".env_runners(observation_filter='MeanStdFilter')",
        ".env_runners(module_to_env_connector=lambda env, spaces: [])",
        ".environment(observation_space=SEEN)",
        "\nprint(config.env(None).moves)",
        "\nalgorithm = config.build_algo()\nprint(algorithm.env_creator({}).moves)",
    ],
)
def test_what_goes_by_an_agents_space_holds_the_run_back(extra):
    done = table(IN_ENV, extra=extra)
    assert set(done.codes("manual")) - {"RM166"} == {"RM160"}
    assert "any_agents" not in done.text


def test_a_registration_stays_bare_while_one_of_its_runs_stays():
    other = "\nPPOConfig().environment('table').env_runners(observation_fn=print)"
    done = table(IN_ENV, "'table'", extra=other)
    assert "any_agents" not in done.text


CHASE = """
from pettingzoo import AECEnv

class Chase(AECEnv):
    possible_agents = ["cat", "mouse"]
    observation_space = lambda self, agent: SEEN
    action_space = lambda self, agent: Discrete(2)

    def observe(self, agent):
        return np.full(1, self.t, "f")

    def reset(self, seed=None, options=None):
        self.agents, self.t = list(self.possible_agents), -1
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations, self.infos = dict(self.terminations), {a: {} for a in self.agents}
        self.step(0)

    def step(self, action):
        if action is None:
            self.agents = []
            return
        self.t += 1
        self.agent_selection = self.agents[self.t % 2]
        self._cumulative_rewards = dict.fromkeys(self.agents, float(self.t))
        self.ENDS = dict.fromkeys(self.agents, self.t == 5)

register_env("chase", lambda config: PettingZooEnv(Chase()))
config = PPOConfig().environment("chase").training(model={"fcnet_hiddens": [4]}).multi_agent(
    policies={"cat", "mouse"}, policy_mapping_fn=lambda agent, *args, **kwargs: agent
)
"""


@pytest.mark.parametrize("ends", ["terminations", "truncations"])
def test_agents_that_leave_at_once_end_as_before(ends, tmp_path, monkeypatch):
    class AECEnv:
        def last(self):
            tables = self._cumulative_rewards, self.terminations, self.truncations, self.infos
            return self.observe(None), *(table[self.agent_selection] for table in tables)

    monkeypatch.setitem(sys.modules, "pettingzoo", types.SimpleNamespace(AECEnv=AECEnv))
    done = migrate(HEAD + CHASE.replace("ENDS", ends))
    assert not done.manual
    with loaded_config(done.files, tmp_path / "new") as config:
        (episode,) = MultiAgentEnvRunner(config=config).sample(num_episodes=1)
    assert steps_of(episode) == old_episode(done.before, tmp_path)


COPIES = """
class Port({base}):
    observation_space, action_space = {spaces}
    agents = possible_agents = ["a"]

    def __init__(self, config):
        self.context = config

    def port(self):
        return self.context["first"] + self.context.vector_index

    def reset(self, *, seed=None, options=None):
        return {observation}, {{}}

register_env("port", Port)
config = PPOConfig().environment({env}, env_config={{"first": 70}}, disable_env_checking=True)
config.training(model={{"fcnet_hiddens": [4]}}).env_runners(num_envs_per_env_runner=3)
"""
SINGLE = {"base": "gym.Env", "spaces": "SEEN, Discrete(2)", "observation": "SEEN.sample()"}
SEVERAL = {**SINGLE, "base": "MultiAgentEnv", "observation": "{'a': SEEN.sample()}"}


@pytest.mark.parametrize("env", ["Port", "'port'"])
@pytest.mark.parametrize(
    ("shape", "runner"), [(SINGLE, SingleAgentEnvRunner), (SEVERAL, MultiAgentEnvRunner)]
)
def test_copies_keep_their_numbers(shape, runner, env, tmp_path):
    done = migrate(HEAD + COPIES.format(**shape, env=env))
    assert not done.manual
    with loaded_config(done.before, tmp_path / "old") as config:
        assert old_worker(config).foreach_env(lambda env: env.port()) == [70, 71, 72]
    with loaded_config(done.files, tmp_path / "new") as config:
        built = runner(config=config)
        built.make_env()  # As after a failure.
        assert [env.unwrapped.port() for env in built.env.unwrapped.envs] == [70, 71, 72]


@pytest.mark.parametrize(
    ("change", "codes"),
    [
        (("runner=3", "runner=1"), []),
        (("runner=3", "runner=3, gym_env_vectorize_mode='async'"), ["RM161"]),
        (("environment(Port", "environment(pick()"), ["RM161"]),
    ],
)
def test_copies_that_need_no_numbers_or_cannot_get_them(change, codes):
    done = migrate(HEAD + COPIES.format(**SINGLE, env="Port").replace(*change))
    assert done.codes("manual") == codes
    assert "numbered_copies" not in done.text


@pytest.mark.parametrize(
    "change",
    [
        ("self.context.vector_index", 'getattr(self.context, "vector_index", 0)'),
        (
            "env_runners(num_envs_per_env_runner=3)",
            'evaluation(evaluation_config={"num_envs_per_worker": 3})',
        ),
    ],
)
def test_other_ways_to_need_numbers(change, tmp_path):
    done = migrate(HEAD + COPIES.format(**SINGLE, env="Port").replace(*change))
    with loaded_config(done.files, tmp_path) as config:
        built = SingleAgentEnvRunner(config=config.get_evaluation_config_object())
        assert [env.unwrapped.port() for env in built.env.unwrapped.envs] == [70, 71, 72]


def test_a_single_agent_run_beside_the_registration_is_not_held():
    source = HEAD + TURNS.format(**IN_ENV, env="'table'", truncates=0, extra="")
    source = source[: source.index("config = ")] + (
        "register_env('other', lambda config: unknown.make())\n"
        "config = PPOConfig().environment('other').training(model={'fcnet_hiddens': [4]})"
    )
    done = migrate(source)
    assert not done.manual and "any_agents" not in done.text
