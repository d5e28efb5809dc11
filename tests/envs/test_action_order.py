"""The order in which `step` gets its actions, against the old stack's sampler."""

import pytest
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.ppo.ppo_torch_policy import PPOTorchPolicy
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.evaluation.rollout_worker import RolloutWorker
from support.migration import migrate
from support.stacks import loaded_config

RACE = """
import numpy as np
from gymnasium.spaces import Box, Discrete
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env import MultiAgentEnv

class Track(MultiAgentEnv):
    def __init__(self, config=None):
        super().__init__()
        self._agent_ids = set(range(6))
        self.observation_space, self.action_space = Box(0.0, 9.0, (1,)), Discrete(2)
        self.seen = []

    def look(self):
        return {{(5 * n + self.t) % 6: np.zeros(1, "f") for n in range(6)}}

    def step(self, actions):
        self.t += 1
        self.seen.append({read})
        ends = {{"__all__": self.t == 3}}, {{"__all__": False}}
        return self.look(), dict.fromkeys(range(6), 1.0), ends[0], ends[1], {{}}

class Race(Track):
    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.look(), {{}}

config = PPOConfig().environment(Race).training(model={{"fcnet_hiddens": [4]}}).multi_agent(
    policies={policies}, policy_mapping_fn=lambda agent, *args, **kwargs: {mapping}
)
"""


def race(read, policies="{'all'}", mapping="'all'"):
    return migrate(RACE.format(read=read, policies=policies, mapping=mapping))


@pytest.mark.parametrize(
    "policies", [(), ("{str(n) for n in range(6)}", "str(agent)")], ids=["shared", "own"]
)
def test_step_gets_the_old_order(policies, tmp_path):
    done = race("list(actions)", *policies)
    assert not done.manual
    with loaded_config(done.before, tmp_path / "old") as config:
        config.api_stack(
            enable_rl_module_and_learner=False, enable_env_runner_and_connector_v2=False
        )
        config.env_runners(rollout_fragment_length=1, batch_mode="complete_episodes").training(
            minibatch_size=1
        )
        create = Algorithm._get_env_id_and_creator(config.env, config)[1]
        worker = RolloutWorker(
            env_creator=create, config=config, default_policy_class=PPOTorchPolicy
        )
        worker.sample()
    with loaded_config(done.files, tmp_path / "new") as config:
        runner = MultiAgentEnvRunner(config=config)
        runner.sample(num_episodes=1)
    old = worker.env.seen[:3]
    assert old[0] == [0, 5, 4, 3, 2, 1]
    assert runner.env.envs[0].unwrapped.seen[-3:] == old


@pytest.mark.parametrize(
    ("read", "decorated"),
    [
        ("np.array([*actions.values()])", True),
        ("self.game.play(actions)", True),
        ("sorted(actions, key=actions.get)", True),
        ("sorted(actions, reverse=True)", False),
        ("[actions[n] for n in range(6) if n in actions]", False),
        ("(len(actions), actions.get(0))", False),
    ],
)
def test_only_code_that_may_go_through_the_dict_changes(read, decorated):
    assert race(read).text.count("@actions_in_order\nclass ") == 2 * decorated
