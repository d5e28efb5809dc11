"""`compute_single_action`'s block runs the modules that configs are given."""

import numpy as np
import pytest
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from support.blocks import load_blocks


@pytest.mark.parametrize("explore", [True, False])
@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1"])
def test_sac(env, explore, moved):
    config = moved(f"config = SACConfig().environment('{env}').rollouts(num_rollout_workers=0)\n")
    module = SingleAgentEnvRunner(config=config).module
    obs = np.zeros(module.observation_space.shape, np.float32)
    act = load_blocks("run_module").run_module_once
    action, state, _ = act(module, obs, None, None, None, explore, 0)
    assert module.action_space.contains(action) and not state


def test_modules_without_a_network():
    from gymnasium.spaces import Discrete

    blocks = load_blocks("run_module", "scripted", "random_module")

    class Echo(blocks.Script):
        def compute_actions(self, obs_batch, state_batches, **kwargs):
            return obs_batch.argmax(1), [], {}

    for cls, wanted in (blocks.scripted_module(Echo), {2}), (blocks.RandomModule, {0, 1, 2}):
        module = cls(observation_space=Discrete(3), action_space=Discrete(3))
        module.action_space.seed(0)
        played = (blocks.run_module_once(module, 2, None, None, None, True, 0) for _ in range(30))
        assert {int(action) for action, *_ in played} == wanted
