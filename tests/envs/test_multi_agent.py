import pytest
from support.imported import imported
from support.migration import migrate
from support.stacks import loaded_config

ARENA = """
import gym
import numpy as np
from ray.rllib import MultiAgentEnv
from ray.rllib.algorithms.ppo import PPOConfig

class Player:
    pass

class Arena({bases}):
    def __init__(self, config=None):
        self.num_agents = 2
        self.observation_space = gym.spaces.Box(0.0, 9.0, (1,))
        self.action_space = gym.spaces.Discrete(2)
        {declaration}

    def look(self):
        obs = {{}}
        for i in range(2):
            obs[f"agent_{{i}}"] = np.ones(1, "f")
        return {observations}

    def reset(self):
        self.t = 0
        return self.look()

    def step(self, actions):
        self.t += 1
        return self.look(), {{a: 1.0 for a in actions}}, {{"__all__": self.t == 3}}, {{}}

config = (
    PPOConfig()
    .environment(Arena)
    .multi_agent(policies={{"p"}}, policy_mapping_fn=lambda agent_id, *args, **kwargs: "p")
)
"""
HIDDEN = "dict.fromkeys('ab', np.ones(1, 'f'))"


def arena(declaration="pass", observations=HIDDEN, bases="MultiAgentEnv"):
    return migrate(ARENA.format(**locals()))


@pytest.mark.parametrize(
    "case",
    [
        {"declaration": "self._agent_ids = {'a', 'b'}", "bases": "gym.Env, MultiAgentEnv"},
        {"declaration": "self.agents = ['a', 'b']"},
        {"declaration": "self.t = 0; self.agents = ['a', 'b']"},
        {"declaration": "self.agents = {'a': Player(), 'b': Player()}", "bases": "object"},
        {"declaration": "self.observation_spaces = dict.fromkeys('ab', self.observation_space)"},
        {"observations": "obs"},
        {},
        {"observations": "{'a': np.ones(1, 'f'), 'b': np.ones(1, 'f')}"},
        {
            "declaration": "self.agents = [Player(), Player()]",
            "observations": "{f'a{i}': np.ones(1, 'f') for i in range(self.num_agents)}",
        },
    ],
)
def test_the_new_stack_samples_an_old_multi_agent_env(case, tmp_path):
    from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner

    done = arena(**case)
    assert not done.manual
    with loaded_config(done.files, tmp_path) as config:
        (episode,) = MultiAgentEnvRunner(config=config).sample(num_episodes=1)
    assert (episode.get_return(), episode.is_terminated) == (6, True)


def test_rllibs_own_vector_env_is_reported():
    done = migrate(
        """
        from ray.rllib.algorithms.ppo import PPOConfig
        from ray.rllib.env import VectorEnv

        class Batched(VectorEnv): ...

        config = PPOConfig().environment(Batched)
        """
    )
    assert done.codes("manual") == ["RM162"]


def test_spaces_in_plain_dicts_are_looked_up_by_agent(tmp_path):
    source = ARENA.format(
        declaration="self.agents = ['a', 'b']", observations=HIDDEN, bases="MultiAgentEnv"
    ).replace("gym.spaces.Discrete(2)", "{a: gym.spaces.Discrete(2) for a in 'ab'}")
    with imported(migrate(source).files, tmp_path, "train") as train:
        env = train.Arena()
    assert [space.n for space in env.action_spaces.values()] == [2, 2]


def test_a_result_with_a_star_is_not_taken_for_the_old_four():
    source = """
        from ray.rllib.env import MultiAgentEnv

        class Arena(MultiAgentEnv):
            def reset(self, *, seed=None, options=None):
                return {}, {}

            def step(self, actions):
                return {}, {}, *self.ends(), {}
    """
    done = migrate(source)
    assert done.text == done.before["train.py"]
