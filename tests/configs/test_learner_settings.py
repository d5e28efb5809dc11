"""Keys that the new learners ignore, against what the old policies made of them."""

import pytest
import torch
from ray.rllib.algorithms.impala.impala_torch_policy import ImpalaTorchPolicy
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from support.configs import migrate_script, project

SCRIPT = """
class Short(Counter):
    def step(self, action):
        obs, reward, _, _, info = super().step(action)
        return obs, reward, self.t == 7 and not %(cut)s, self.t == 7 and %(cut)s, info

config = %(name)sConfig().environment(Short).env_runners(batch_mode="complete_episodes")
config.training(model={"custom_model": Net}, gamma=0.9, %(keys)s)
"""


def learner_of(config):
    runner = SingleAgentEnvRunner(config=config)
    return runner, config.build_learner(spaces=runner.get_spaces())


def standardised(values):
    values = torch.as_tensor(values)
    return pytest.approx(((values - values.mean()) / values.std()).tolist(), abs=1e-4)


@pytest.mark.parametrize("cut", [False, True])
@pytest.mark.parametrize("critic", [False, True])
def test_returns_without_gae(cut, critic, moved, old_worker):
    keys = f"use_gae=False, lambda_=0.5, use_critic={critic}"
    script = SCRIPT % {"cut": cut, "name": "PPO", "keys": keys}
    worker = old_worker(script)
    old = worker.sample().as_multi_agent()[DEFAULT_MODULE_ID]
    runner, learner = learner_of(moved(script))
    learner.module.set_state(worker.get_weights())
    episodes = runner.sample(num_episodes=2)
    new = learner._learner_connector(rl_module=learner.module, batch={}, episodes=episodes)
    new = {key: new[DEFAULT_MODULE_ID][key][:7] for key in ("advantages", "value_targets")}
    advantages = (new["advantages"] - new["advantages"].mean()) / new["advantages"].std()
    assert advantages.tolist() == standardised(old["advantages"])
    if critic:
        assert new["value_targets"].tolist() == pytest.approx(old["value_targets"], abs=1e-4)
    assert (
        "policy_loss" in learner.update(episodes=runner.sample(num_episodes=2))[DEFAULT_MODULE_ID]
    )


@pytest.mark.parametrize("name", ["IMPALA", "APPO"])
def test_rmsprop(name, load, moved, monkeypatch):
    monkeypatch.setattr("threading.Thread.start", lambda self: None)  # It would never end.
    script = SCRIPT % {"cut": False, "name": name, "keys": "opt_type='rmsprop', momentum=0.3"}
    script = "from ray.rllib.algorithms.impala import IMPALAConfig\n" + script
    old = load(project(script), name).api_stack(False, False).resources(num_gpus=0)
    spaces = old.env.observation_space, old.env.action_space
    wanted = ImpalaTorchPolicy(*spaces, old)._optimizers[0]
    optimizer = learner_of(moved(script, name).learners(num_learners=0))[1].get_optimizer()
    assert type(optimizer) is type(wanted) is torch.optim.RMSprop
    for key in "lr", "alpha", "eps", "weight_decay", "momentum":
        assert optimizer.param_groups[0][key] == pytest.approx(wanted.param_groups[0][key])


def test_adam_epsilon(moved):
    config = moved(SCRIPT % {"cut": False, "name": "DQN", "keys": "adam_epsilon=1e-3"}, "DQN")
    assert learner_of(config)[1].get_optimizer().param_groups[0]["eps"] == 1e-3


def test_tensorflows_rmsprop_is_reported():
    script = 'config = APPOConfig().framework("tf2").training(opt_type="rmsprop", num_sgd_iter=1)'
    assert migrate_script(script).codes("manual") == ["RM347"]


@pytest.mark.parametrize(
    "line",
    [
        "config.training(vtrace=False)",
        "def score(algo, workers): return {'n': 1}\n"
        "config.evaluation(custom_evaluation_function=score)",
    ],
)
def test_what_fails_on_both_stacks_stays_reported_and_holds_nothing(line):
    done = migrate_script(SCRIPT % {"cut": False, "name": "APPO", "keys": ""} + line)
    assert done.codes("manual") == ["RM347"] and "RM200" in done.codes("automatic")
