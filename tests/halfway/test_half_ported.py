import runpy

import pytest
from support.migration import migrate

PROJECT = """
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import nn

class Net(TorchRLModule{api}):
    def setup(self):
        self.body = nn.Linear(4, self.model_config["width"])
        self.pi = nn.Linear(self.model_config["width"], 2)
        self.vf = nn.Linear(self.model_config["width"], 1)

    def _forward(self, batch{kwargs}):
        hidden = self.body(batch["obs"])
        logits = self.pi(hidden)
        {forward}

    {values}

config = PPOConfig().environment("CartPole-v1").training(minibatch_size=16, num_epochs=1)
config.rl_module(rl_module_spec=RLModuleSpec(Net{spec}), model_config={{{settings}}})
"""
OUTPUT = "return {Columns.ACTION_DIST_INPUTS: logits}"
STASH = f"self.hidden = hidden\n        {OUTPUT}"
VALUES = "def compute_values(self, batch, embeddings=None):\n        "
RIGHT = {
    "api": ", ValueFunctionAPI",
    "kwargs": ", **kwargs",
    "forward": OUTPUT,
    "values": f'{VALUES}return self.vf(self.body(batch["obs"]))[:, 0]',
    "spec": "",
    "settings": '"width": 5',
}
SAMPLE = "actions = torch.distributions.Categorical(logits=logits).sample()\n        "


def ported(**faults):
    return migrate(PROJECT.format(**{**RIGHT, **faults}), select=("RM17", "RM18"))


@pytest.mark.parametrize(
    "faults",
    [
        {"forward": "return logits"},
        {"forward": "return logits, []"},
        {"forward": 'return {"logits": logits}'},
        {"forward": SAMPLE + "return {Columns.ACTIONS: actions}"},
        {"forward": SAMPLE + 'return {"actions": actions, "action_dist_inputs": logits}'},
        {"forward": "return {'actions': torch.distributions.Categorical(logits=logits).sample()}"},
        {"kwargs": "", "api": ""},
        {
            "forward": "for f in nn.ModuleList([self.pi]):\n            x = f(hidden)\n"
            "        return x"
        },
        {
            "api": "",
            "forward": OUTPUT.replace(
                "logits}", "logits, Columns.VF_PREDS: self.vf(hidden)[:, 0]}"
            ),
            "values": "",
        },
        {"forward": STASH, "values": f"{VALUES}return self.vf(self.hidden)"},
        {
            "api": "",
            "forward": STASH,
            "values": "def value_function(self):\n        return self.vf(self.hidden)[:, 0]",
        },
        {
            "api": "",
            "forward": STASH.replace("logits}", "logits, 'vf_preds': self.value_function()}"),
            "values": "def value_function(self):\n        return self.vf(self.hidden)[:, 0]",
        },
        {
            "api": "",
            "values": RIGHT["values"].replace("def ", "def _").replace(", embeddings=None", ""),
        },
        {"spec": ', model_config={"width": 5}', "settings": '"width": 9, "gain": 1'},
    ],
)
def test_a_repaired_module_gives_the_right_outputs_and_trains(faults, tmp_path):
    import torch
    from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

    done = ported(**faults)
    assert done.text != done.before["train.py"]
    assert not done.manual
    config = runpy.run_path(str(done.write(tmp_path) / "train.py"))["config"]
    assert not config.rl_module_spec.model_config
    runner = SingleAgentEnvRunner(config=config)
    learner = config.build_learner(spaces=runner.get_spaces())
    module, obs = learner.module["default_policy"], torch.rand(3, 4)
    assert module.body.out_features == 5
    assert torch.equal(module.compute_values({"obs": obs}), module.vf(module.body(obs))[:, 0])
    output = module.forward_train({"obs": obs})
    assert torch.equal(output["action_dist_inputs"], module.pi(module.body(obs)))
    before = [parameter.clone() for parameter in module.parameters()]
    learner.update(episodes=runner.sample(num_timesteps=20), timesteps={})
    assert not any(map(torch.equal, before, module.parameters()))


@pytest.mark.parametrize(
    ("faults", "code"),
    [
        ({"forward": "return logits, [hidden]"}, "RM180"),
        ({"forward": "return torch.argmax(logits, -1)"}, "RM180"),
        ({"forward": "return {Columns.ACTIONS: logits.argmax(-1)}"}, "RM181"),
        ({"values": "def value_function(self, obs): ...", "api": ""}, "RM183"),
        ({"values": "", "api": ""}, "RM184"),
        ({"spec": ", model_config=DefaultModelConfig()"}, "RM186"),
    ],
)
def test_what_cannot_be_repaired_is_reported(faults, code):
    assert ported(**faults).codes("manual") == [code]


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {
            "forward": "out = {}\n        out[Columns.ACTION_DIST_INPUTS] = logits\n"
            "        return out"
        },
        {"forward": "return self.outputs(logits)"},
        {
            "forward": STASH,
            "values": f"{VALUES}if embeddings is None:\n            self._forward(batch)\n"
            "        return self.vf(self.hidden)[:, 0]",
        },
        {
            "forward": f"self.run(batch)\n        {OUTPUT}",
            "values": f"{VALUES}self.run(batch)\n        return self.value\n\n"
            "    def run(self, batch):\n        self.value = batch['obs'].sum(-1)",
        },
        {
            "forward": f"self.calls = self.calls + 1\n        {OUTPUT}",
            "values": f"{VALUES}return batch['obs'].sum(-1) * self.calls",
        },
        {"spec": ', model_config={"width": 5}', "settings": ""},
    ],
)
def test_a_correct_module_stays(variant):
    done = ported(**variant)
    assert (done.files, done.reports) == (done.before, [])
