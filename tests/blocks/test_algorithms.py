"""Each algorithm's learner updates a generated module."""

import numpy as np
import pytest
import torch
from ray.rllib.algorithms.dqn.dqn_torch_policy import compute_q_values
from ray.rllib.algorithms.impala.impala_learner import IMPALALearner
from ray.rllib.core import DEFAULT_MODULE_ID, Columns
from ray.rllib.core.learner.learner import Learner
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from support.migration import migrate
from support.old_and_new import assert_same, gradients, observations
from support.rollouts import learn_once, old_worker
from support.stacks import STEPS, loaded_config, project

FIVE = "obs_space, action_space, num_outputs, model_config, name"
MODEL = f"""
class Net(TorchModelV2, nn.Module):
    def __init__(self, {FIVE}):
        TorchModelV2.__init__(self, {FIVE})
        nn.Module.__init__(self)
        self.body = nn.Linear(obs_space.shape[0], 5)
        self.pi = nn.Linear(5, num_outputs)
        self.vf = nn.Linear(5, 1)

    def forward(self, input_dict, state, seq_lens):
        self.hidden = torch.tanh(self.body(input_dict["obs"]))
        return self.pi(self.hidden), state

    def value_function(self):
        return self.vf(self.hidden).squeeze(1)
"""
EXTRA_LOSS = """
    def custom_loss(self, policy_loss, loss_inputs):
        return [loss + self.hidden.square().mean() + self.pi.bias.sum() for loss in policy_loss]
"""
BOX = "Box(-2, 2, (2,))"


def migrated(algorithm, model=MODEL, **arguments):
    files = project(model, **arguments)
    train = files["train.py"].replace("PPOConfig", f"{algorithm}Config")
    train = train.replace("algorithms.ppo", f"algorithms.{algorithm.lower()}")
    if algorithm == "SAC":
        roles = 'policy_model_config={"custom_model": Net}, q_model_config={"custom_model": Net}'
        train = train.replace('model={"custom_model": Net, }', roles)
    migration = migrate(files | {"train.py": train})
    assert not migration.manual
    return migration


def parts(config):
    runner = SingleAgentEnvRunner(config=config.env_runners(batch_mode="truncate_episodes"))
    return runner, config.build_learner(spaces=runner.get_spaces())


@pytest.mark.parametrize(
    ("algorithm", "actions", "layers"),
    [
        ("PPO", BOX, "body pi vf"),
        ("IMPALA", "Discrete(3)", "body pi vf"),
        ("APPO", "MultiDiscrete([2, 3])", "body pi vf"),
        ("DQN", "Discrete(3)", "body pi advantage_module value_module"),
        ("SAC", BOX, "action_model q_net twin_q_net"),
        ("SAC", "Discrete(3)", "action_model q_net twin_q_net"),
        ("BC", "Discrete(3)", "body pi"),
        ("MARWIL", BOX, "body pi vf"),
    ],
)
@pytest.mark.parametrize("model", [MODEL, MODEL + EXTRA_LOSS], ids=["plain", "extra loss"])
def test_learner_update(algorithm, actions, layers, model, tmp_path):
    with loaded_config(migrated(algorithm, model, actions=actions).files, tmp_path) as config:
        trained = learn_once(*parts(config))
    assert {name.split(".")[0] for name in trained} == set(layers.split())
