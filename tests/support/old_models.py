"""Writes small old-stack model classes from the parts in which they differ."""

import textwrap

FIVE = "obs_space, action_space, num_outputs, model_config, name"
HIDDEN = 'h = torch.tanh(self.body(input_dict["obs_flat"].float()))'
LOGITS = "return self.pi(h), state"
FC = "from ray.rllib.models.torch.fcnet import FullyConnectedNetwork as FC\n"
RNN = "from ray.rllib.models.torch.recurrent_net import RecurrentNetwork\n"
VIEW = "from ray.rllib.policy.view_requirement import ViewRequirement\n"
MASKED = 'Dict({"mask": Box(0.5, 1, (4,)), "x": Box(-1, 1, (3,))})'


def method(header, body):
    return f"\n    def {header}:\n{textwrap.indent(body, ' ' * 8)}\n" if body else ""


def model(
    forward=f"{HIDDEN}\nself.h = h\n{LOGITS}",
    value="return self.vf(self.h).squeeze(1)",
    *,
    init="",
    keywords="",
    name="Net",
    base="TorchModelV2",
    entry="forward(self, input_dict, state, seq_lens)",
):
    """A class with the layers `body`, `pi` and `vf`. More methods can be appended to it."""
    layers = (
        f"{base}.__init__(self, {FIVE})\nnn.Module.__init__(self)\n"
        "self.body = nn.Linear(int(np.prod(obs_space.shape)), 5)\n"
        f"self.pi = nn.Linear(5, num_outputs)\nself.vf = nn.Linear(5, 1)\n{init}"
    )
    return (
        f"class {name}({base}, nn.Module):"
        + method(f"__init__(self, {FIVE}{keywords})", layers)
        + method(entry, forward)
        + method("value_function(self)", value)
    )


def recurrent(name="Net", init="", state="return [torch.zeros(5)]"):
    return model(
        "self.h, s = self.gru(self.body(inputs), state[0][None])\nreturn self.pi(self.h), [s[0]]",
        "return self.vf(self.h).reshape(-1)",
        init=f"self.gru = nn.GRU(5, 5, batch_first=True)\n{init}",
        name=name,
        base="RecurrentNetwork",
        entry="forward_rnn(self, inputs, state, seq_lens)",
    ) + method("get_initial_state(self)", state)


def subclass(keywords="", passed="", body="self.k = 2", *, five=FIVE, name="Net", base="Base"):
    constructor = f"super().__init__({five}{passed})\n{body}"
    return f"class {name}({base}):" + method(f"__init__(self, {five}{keywords})", constructor)


def custom(entries):
    return f'"custom_model_config": {entries}'
