"""Runs a project's `train.py` on the old stack or the new one, without starting Ray."""

import contextlib
import importlib
import sys
import textwrap

import numpy as np
import torch
from ray.rllib.algorithms.ppo.ppo_torch_policy import PPOTorchPolicy
from ray.rllib.core import DEFAULT_MODULE_ID, Columns
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from ray.rllib.evaluation.rollout_worker import RolloutWorker
from ray.rllib.policy.rnn_sequencing import pad_batch_to_sequences_of_same_size
from ray.rllib.utils.metrics.metrics_logger import MetricsLogger

from support.migration import migrate

STEPS = 7

PRELUDE = """
import numpy as np
import torch
from ray.rllib.models.torch.torch_modelv2 import TorchModelV2
from torch import nn
"""

TRAIN = """
import copy

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple
from model import Net
from ray.rllib.algorithms.ppo import PPOConfig


class Env(gym.Env):
    observation_space = {observations}
    action_space = {actions}

    def __init__(self, config=None):
        self.t = 0

    def observe(self):
        space = copy.deepcopy(self.observation_space)
        space.seed(self.t)
        return space.sample()

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.observe(), {{}}

    def step(self, action):
        self.t += 1
        return self.observe(), self.t / 4, self.t == {steps}, False, {{}}


config = PPOConfig().environment(Env){extra}.training(model={{"custom_model": Net, {options}}})
"""


def project(model, observations="Box(-1, 1, (3,))", actions="Discrete(4)", options="", extra=""):
    """A project around the source of a class `Net`."""
    train = TRAIN.format(
        observations=observations, actions=actions, options=options, extra=extra, steps=STEPS
    )
    return {"model.py": PRELUDE + textwrap.dedent(model), "train.py": train}


@contextlib.contextmanager
def loaded_config(files, folder):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        config = importlib.import_module("train").config
        yield config.env_runners(num_env_runners=0, batch_mode="complete_episodes")
    finally:
        sys.path.remove(str(folder))
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__") or "").startswith(str(folder)):
                del sys.modules[name]


def _gradients(network, logits, values):
    network.zero_grad()
    (logits.clamp(-9, 9).sin().sum() + values.sin().sum()).backward()
    parameters = network.named_parameters()
    return {f"gradient of {name}": p.grad.clone() for name, p in parameters if p.grad is not None}


def run_old(files, folder):
    """The weights, and what the model computes over one greedy episode."""
    with loaded_config(files, folder) as config:
        config.api_stack(
            enable_rl_module_and_learner=False, enable_env_runner_and_connector_v2=False
        )
        config.env_runners(explore=False, rollout_fragment_length=STEPS)
        config.training(train_batch_size=8 * STEPS, minibatch_size=STEPS).validate()
        torch.manual_seed(0)
        worker = RolloutWorker(
            env_creator=config.env, config=config, default_policy_class=PPOTorchPolicy
        )
        policy = worker.get_policy()
        model = policy.model
        with torch.no_grad():  # Fresh heads are near zero and would hide differences.
            for weight in model.parameters():
                weight.add_(0.1 * torch.randn_like(weight))
        batch = worker.sample().as_multi_agent().policy_batches[DEFAULT_MODULE_ID]
        found = {"logits": batch["action_dist_inputs"].copy(), "values": batch["vf_preds"].copy()}
        real = slice(None)
        if policy.is_recurrent():
            pad_batch_to_sequences_of_same_size(
                batch, config.model["max_seq_len"], view_requirements=policy.view_requirements
            )
            length = len(batch["obs"]) // len(batch["seq_lens"])
            real = (np.arange(length) < batch["seq_lens"][:, None]).ravel()
        model.eval()
        inputs = policy._lazy_tensor_dict(batch)
        logits, _ = model(inputs)
        values = model.value_function()
        found["extra loss"] = model.custom_loss([torch.zeros(())], inputs)[0].detach()
        found.update(_gradients(model, logits[real], values[real]))
        return model.state_dict(), found


def run_new(files, folder, weights):
    with loaded_config(files, folder) as config:
        runner = SingleAgentEnvRunner(config=config)
        learner = config.build_learner(spaces=runner.get_spaces())
        module = learner.module[DEFAULT_MODULE_ID].unwrapped()
        for own in module, runner.module:
            own.load_state_dict(weights)
        module.eval()
        batch = learner._learner_connector(
            rl_module=learner.module,
            batch={},
            episodes=runner.sample(num_episodes=1, explore=False),
            shared_data={},
            metrics=MetricsLogger(),
        )[DEFAULT_MODULE_ID]
        real = batch[Columns.LOSS_MASK].bool()
        alone = module.compute_values(batch)
        assert alone.shape == real.shape, "the values have the wrong shape"
        found = {"logits": batch[Columns.ACTION_DIST_INPUTS][real], "values": alone[real].detach()}
        outputs = module._forward_train(batch)
        values = module.compute_values(batch, embeddings=outputs.get(Columns.EMBEDDINGS))
        found.update(_gradients(module, outputs[Columns.ACTION_DIST_INPUTS][real], values[real]))
        found["extra loss"] = 0.0
        if hasattr(module, "compute_self_supervised_loss"):
            learner.compute_loss_for_module = lambda **_: torch.zeros(())
            found["extra loss"] = module.compute_self_supervised_loss(
                learner=learner, module_id="m", config=config, batch=batch, fwd_out=outputs
            ).detach()
            del learner.compute_loss_for_module
        episodes = runner.sample(num_episodes=2, explore=True)
        learner.update(episodes=episodes, timesteps={}, minibatch_size=STEPS + 1, num_epochs=1)
        return found


def assert_same_model(before, after, folder):
    weights, old = run_old(before, folder / "old")
    new = run_new(after, folder / "new", weights)
    assert new.keys() == old.keys(), "other weights get gradients"
    for name, value in old.items():
        np.testing.assert_allclose(new[name], value, rtol=1e-4, atol=1e-5, err_msg=name)


def assert_converts(files, folder, **options):
    migration = migrate(files, **options)
    assert not migration.manual
    assert "TorchModelV2" not in migration.files["model.py"]
    assert_same_model(migration.before, migration.files, folder)
    return migration
