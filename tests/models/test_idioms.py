"""Ways in which people use the old model API, on real Ray."""

import pytest
from support.migration import migrate
from support.old_models import FC, FIVE, HIDDEN, LOGITS, MASKED, RNN, VIEW, method, model, recurrent
from support.stacks import assert_converts, project

DOUBLING = """
def doubled(inner):
    def outer(self, input_dict, state, seq_lens):
        logits, state = inner(self, input_dict, state, seq_lens)
        return logits * input_dict["obs"]["mask"], state
    return outer
"""
SPLITTING = """
def split(inputs):
    inputs["obs_flat"] = inputs["obs_flat"] * 2
    return inputs, inputs["obs"]["mask"]
"""
CURIOSITY = method(
    "custom_loss(self, policy_loss, loss_inputs)",
    'self.error = (self.h.reshape(-1, 5) - self.body(loss_inputs["new_obs"])).pow(2).mean()\n'
    "return [policy_loss[0] + self.error]",
) + method(
    "metrics(self)",
    'return {"curiosity": {"error": self.error}, "unset": None, "each": np.ones(3)}',
)


def reading(expression, before="", **parts):
    return model(f"{before}\nself.h = h = self.body({expression})\n{LOGITS}", **parts)


IDIOMS = {
    "decorated forward": DOUBLING + model().replace("    def forward", "    @doubled\n    def forward"),
    "inputs through a tuple": SPLITTING + model(f"input_dict, m = split(input_dict)\n{HIDDEN}\nself.h = h\nreturn self.pi(h) + m, state"),
    "shallow copy": "from ray.rllib.policy.sample_batch import SampleBatch\n" + reading('mine["obs_flat"]', "assert isinstance(input_dict, (SampleBatch, dict))\nmine = input_dict.copy(shallow=True) if not state else None"),
    "space swapped to keep observations flat": "from gymnasium import spaces\n" + reading('input_dict["obs"]', init="self.obs_space = spaces.Box(-1, 1, obs_space.shape)"),
    "old helpers": "from ray.rllib.models import ModelCatalog\nfrom ray.rllib.models.modelv2 import flatten\n"
    + reading('flatten(input_dict["obs_flat"][:, None], "torch")', init="assert ModelCatalog.get_preprocessor_for_space(obs_space.original_space).size == 7"),
    "view in a variable": VIEW + reading('input_dict["past"]', init='view = ViewRequirement("obs", shift=-1, space=obs_space)\nself.view_requirements["past"] = view'),
    "view of the state": RNN + VIEW + "from gymnasium import spaces\n"
    + recurrent(init='self.view_requirements["state_in_0"] = ViewRequirement("state_out_0", shift=-1, space=spaces.Box(-1, 1, (5,)), batch_repeat_value=3)'),
    "star arguments": FC + model("return self.fc.forward(*args)", "return self.fc.value_function()", init=f"self.fc = FC({FIVE})", entry="forward(self, *args)"),
    "mask around the catalog's LSTM": "from ray.rllib.models import ModelCatalog\n" + model(
        'logits, state = self.core({"obs": input_dict["obs"]["x"]}, state, seq_lens)\nreturn logits + input_dict["obs"]["mask"], state',
        "return self.core.value_function()",
        init='options = dict(model_config, custom_model=None, use_lstm=True, lstm_cell_size=3)\n'
        'self.core = ModelCatalog.get_model_v2(obs_space.original_space["x"], action_space, num_outputs, options, "torch")',
    ) + method("get_initial_state(self)", "return self.core.get_initial_state()"),
    "lazy layers": model(init="self.body, self.vf = nn.LazyLinear(5), nn.LazyLinear(1)"),
    "arguments stored before the base is called": model().replace("        TorchModelV2.__init__", '        self.obs_space = obs_space\n        self.model_config = model_config\n        assert self.obs_space.shape[0] > self.model_config["max_seq_len"]\n        TorchModelV2.__init__'),
    "state built in steps": RNN + recurrent(state="state = [torch.ones(5)]\nreturn state"),
    "loss on the next observations": model(init="self.error = 0") + CURIOSITY,
    "recurrent loss on the next observations": RNN + recurrent(init="self.error = 0") + CURIOSITY,
}  # fmt: skip


@pytest.mark.parametrize("name", IDIOMS)
def test_idiom(name, tmp_path):
    assert_converts(
        project(IDIOMS[name], MASKED, options='"max_seq_len": 3, "fcnet_hiddens": [4]'), tmp_path
    )


def test_recurrent_loss_sees_zeros_in_padded_one_hots(tmp_path):
    source = IDIOMS["recurrent loss on the next observations"]
    assert_converts(project(source, "Discrete(3)", options='"max_seq_len": 3'), tmp_path)


def test_arguments_stored_again_leave_no_trace(tmp_path):
    init = (
        "self.obs_space = obs_space\nself.action_space: object = action_space\n"
        "self.observation_space = obs_space\n"
        'self.model_config = model_config\nassert self.model_config["max_seq_len"] == 20'
    )
    text = assert_converts(project(model(init=init)), tmp_path).files["model.py"]
    assert "_space =" not in text
    assert "MODEL_DEFAULTS" not in text


def test_listed_state_becomes_a_dict_in_place():
    text = migrate(project(RNN + recurrent())).files["model.py"]
    assert 'def get_initial_state(self):\n        return {"0": torch.zeros(5)}\n' in text


@pytest.mark.parametrize(
    ("init", "is_noted"),
    [
        ("self.layers = [nn.Linear(5, 5)]", True),
        ("self.layers = []\nself.layers.append(nn.Linear(5, 5))", True),
        ("self.layers = [nn.Linear(5, 5)]\nself.net = nn.Sequential(*self.layers)", False),
        ("self.layers = [nn.ReLU()]", False),
    ],
)
def test_layers_that_torch_does_not_see_are_noted(init, is_noted):
    assert ("RM224" in migrate(project(model(init=init))).codes("note")) == is_noted


def test_observations_that_were_never_unpacked_are_reported():
    source = reading('input_dict["obs"]').replace(
        "TorchModelV2, nn.Module", "nn.Module, TorchModelV2"
    )
    assert migrate(project(source, MASKED)).codes("manual") == ["RM206"]
