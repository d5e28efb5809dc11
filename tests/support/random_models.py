"""Old-stack projects, put together at random from the ways in which people write models."""

import random
import textwrap

from support.stacks import project

FIVE = "obs_space, action_space, num_outputs, model_config, name"
OBSERVATION_LEAVES = [
    "Box(-1, 1, (3,))",
    "Box(-1, 1, (2, 2))",
    "Box(-1, 1, (2,), np.float64)",
    "Box(0, 3, (2,), np.int64)",
    "Box(0, 3, (2, 2, 3), np.uint8)",
    "Box(0, 255, (128,), np.uint8)",
    "Discrete(4)",
    "Discrete(3, start=1)",
    "MultiDiscrete([2, 3])",
    "gym.spaces.MultiBinary(3)",
]
ACTIONS = [
    "Discrete(3)",
    "Box(-2, 2, (2,))",
    "MultiDiscrete([2, 3])",
    "Box(0, 2, (2,), np.int64)",
    "Tuple([Discrete(2), Box(-1, 1, (1,))])",
    'Dict({"b": Discrete(2), "a": MultiDiscrete([2, 2])})',
]
IMPORTS = """
from ray.rllib.models.modelv2 import restore_original_dimensions
from ray.rllib.models.preprocessors import get_preprocessor
from ray.rllib.models.torch.fcnet import FullyConnectedNetwork
from ray.rllib.models.torch.misc import SlimFC
from ray.rllib.models.torch.recurrent_net import RecurrentNetwork
from ray.rllib.policy.rnn_sequencing import add_time_dimension
"""

# Signature, call of the old base, and where the option `width` comes from.
CONSTRUCTORS = [
    (FIVE, f"BASE.__init__(self, {FIVE})", 'model_config["custom_model_config"].get("width", 4)'),
    (f"{FIVE}, width=4", f"super().__init__({FIVE})", "width"),
    (f"{FIVE}, **kwargs", f"super(CLASS, self).__init__({FIVE})", 'kwargs.get("width", 4)'),
    (f"{FIVE}, *, width=4, **_", f"BASE.__init__(self, {FIVE})", "width"),
    (f"{FIVE}, **kwargs", f"super().__init__({FIVE})", "4 + len(kwargs)"),
    (f"{FIVE}, **kwargs", f"super().__init__({FIVE})", 'model_config["fcnet_hiddens"][0] // 64'),
    ("*args, width=4", "super().__init__(*args)", "width"),
    ("*args, **kwargs", "BASE.__init__(self, *args)", 'kwargs.pop("width", 4)'),
    ("o, a, n, c, label, width=4", "super().__init__(o, a, n, c, label)", "width"),
    ("obs_space, *args, width=4", "super().__init__(obs_space, *args)", "width"),
]
# What follows `h = ...` in the forward pass, which must set `out`; and the critic.
PI = "\nout = self.pi(h)"
VF = "return self.vf(self.STASH).view(-1)"
STASHES = [
    ("self.STASH = h" + PI, "return self.vf(self.STASH).reshape(-1)"),
    ("self.STASH = self.vf(h)" + PI, "return self.STASH.flatten()"),
    ("out, self.STASH = self.pi(h), self.vf(h)[..., 0]", "return self.STASH.reshape(-1)"),
    ("self.STASH = h\nh = h * 2" + PI, VF),
    ("self.STASH = h\nself.STASH = self.STASH + 1\nout = self.pi(self.STASH)", VF),
    ("self.STASH = h.detach()" + PI, VF),
    ("self.STASH = h" + PI + "\nself.top = out.max(-1)[0]", VF + " + self.top.view(-1)"),
    ("self.STASH = [h, h * h]" + PI, "return self.vf(sum(self.STASH)).view(-1)"),
    ('self.kept["h"] = h' + PI, 'return self.vf(self.kept["h"]).view(-1)'),
    ("self.keep(h)" + PI, VF),
    ("self.STASH = h" + PI, 'assert self.STASH is not None, "too soon"\nreturn self.critic()'),
    ("if self.wide:\n    self.STASH = h\nelse:\n    self.STASH = -h" + PI, VF),
    ("for _ in range(2):\n    h = h.sin()\n    self.STASH = h" + PI, VF),
    (
        "self.STASH = h" + PI,
        f"with torch.no_grad():\n    x = self.STASH.sum(-1)\n{VF} * x.view(-1)",
    ),
    ("self.STASH = h + 0\nself.STASH += 1" + PI, VF),
    ("h = h + 0\nself.STASH = h\nh += 1" + PI, VF),
    ("self.STASH = h" + PI, "self.STASH = self.STASH * 1\n" + VF),
    ("self.STASH = lambda: self.vf(h)" + PI, "return self.STASH().view(-1)"),
    ('setattr(self, "STASH", h)' + PI, VF),
    ("self.STASH = h" + PI, 'return self.vf(getattr(self, "STASH")).view(-1)'),
    ("self.STASH = x = h.exp()\nx = x + 1\nout = self.pi(x)", VF),
    ("try:\n    self.STASH = h\nfinally:\n    out = self.pi(h)", VF),
    ("self.STASH = self.vf(h) if self.wide else h.sum(-1)" + PI, "return self.STASH.view(-1)"),
    ("v = self.vf(h)\nout = self.pi(h) + v\nself.STASH = v", "return self.STASH.reshape([-1])"),
    ("self.STASH = h" + PI + "\nout[..., 0] += 1", "v = self.vf(self.STASH)\nreturn v.view(-1)"),
]
FEED_FORWARD = ["plain", "plain", "inner", "own inner", "built-in base"]
KINDS = [*FEED_FORWARD, "forward_rnn", "own time axis", "use_lstm"]
INNER = f"""

class Inner(TorchModelV2, nn.Module):
    def __init__(self, {FIVE}):
        TorchModelV2.__init__(self, {FIVE})
        nn.Module.__init__(self)
        self.layer = nn.Linear(int(np.prod(obs_space.shape)), num_outputs)

    def forward(self, input_dict, state, seq_lens):
        self.STASH = self.layer(input_dict["obs_flat"].float() / 9)
        return self.STASH.sin(), state

    def value_function(self):
        return self.STASH.mean(1)
"""
HELPERS = {
    "self.keep(": "def keep(self, features):\n    self.STASH = features.cos()",
    "self.critic(": "def critic(self):\n    return self.vf(self.STASH).view(-1)",
}
EXTRA_LOSSES = [
    "return [loss + self.vf.weight.square().sum() for loss in policy_loss]",
    "return [policy_loss[0] + self.value_function().square().mean()]",
]


def observation_space(rng, depth=0):
    kind = rng.choice(["leaf", "leaf", "Dict", "Tuple"] if depth < 2 else ["leaf"])
    if kind == "leaf":
        return rng.choice(OBSERVATION_LEAVES)
    first, second = observation_space(rng, depth + 1), observation_space(rng, depth + 1)
    return (
        f'Dict({{"z": {first}, "a": {second}}})'
        if kind == "Dict"
        else f"Tuple([{first}, {second}])"
    )


def reading(rng, observations):
    """An expression for the number of inputs, and one for the inputs as float rows."""
    size = rng.choice(
        [
            "int(np.prod(self.obs_space.shape))",
            "get_preprocessor(original)(original).size",
        ]
    )
    ways = [(size, 'input_dict["obs_flat"].float()')]
    if not observations.startswith(("Dict", "Tuple")):
        ways.append((size, 'input_dict["obs"].float().flatten(1)'))
    else:
        key = '"z"' if observations.startswith("Dict") else "0"
        if not observations.partition("(")[2].lstrip('[{"z: ').startswith(("Dict", "Tuple")):
            size = f"get_preprocessor(original[{key}])(original[{key}]).size"
            restored = (
                'restore_original_dimensions(input_dict["obs_flat"], self.obs_space, "torch")'
            )
            ways += [(size, f"{obs}[{key}].flatten(1)") for obs in ('input_dict["obs"]', restored)]
    return rng.choice(ways)


def method(signature, *lines):
    return f"def {signature}:\n" + textwrap.indent("\n".join(filter(None, lines)), "    ")


def random_project(seed):
    rng = random.Random(seed)
    observations, actions = observation_space(rng), rng.choice(ACTIONS)
    signature, base_call, width = rng.choice(CONSTRUCTORS)
    kind = rng.choice(KINDS)
    size, inputs = reading(rng, observations)
    stash, critic = rng.choice(STASHES)
    options = [rng.choice(['"custom_model_config": {"width": 5}', '"fcnet_activation": "relu"'])]
    base, outputs, state = "TorchModelV2", "self.num_outputs", rng.choice(["state", "[]"])
    layers = [rng.choice(["self.body = nn.Linear(size, width)", "self.body = SlimFC(size, width)"])]
    forward, methods = "forward(self, input_dict, state, seq_lens)", []

    if kind == "forward_rnn":
        size, inputs = "int(np.prod(self.obs_space.shape))", "inputs"
    elif kind != "inner" and rng.random() < 0.3:
        column = rng.choice(
            ["prev_rewards", "prev_actions"] if "[" not in actions else ["prev_rewards"]
        )
        earlier = f'input_dict["{column}"].float().reshape(len(input_dict["obs_flat"]), -1)'
        inputs = f"({inputs} + {earlier}.sum(1, True))"
    trunk = f"h = torch.tanh(self.body({inputs}) / 4)"
    if kind == "built-in base":
        base = "FullyConnectedNetwork"
        layers = ["self.body = nn.Linear(self.num_outputs, width)"]
        trunk = "h = self.body(super().forward(input_dict, state, seq_lens)[0])"
        critic = rng.choice([critic, "return 2 * super().value_function()"])
    elif "inner" in kind:
        inner = "Inner" if kind == "own inner" else "FullyConnectedNetwork"
        arguments = 'self.obs_space, self.action_space, width, self.model_config, "body"'
        layers = [f"self.body = {inner}({arguments})"]
        trunk = 'h, _ = self.body({"obs": input_dict["obs_flat"]})'
        if "fcnet_hiddens" not in width:
            options.append('"fcnet_hiddens": [3]')
        critic = rng.choice([critic, "return self.body.value_function()"])
    elif kind == "use_lstm":
        layers.append("self.num_outputs = 3")
        options.append('"use_lstm": True, "lstm_cell_size": 4')
    elif kind != "plain":
        layers.append("self.gru = nn.GRU(width, width, batch_first=True)")
        methods.append(
            method("get_initial_state(self)", "return [torch.ones(self.gru.hidden_size)]")
        )
        state = "[last[0]]"
        if kind == "forward_rnn":
            base, forward = "RecurrentNetwork", "forward_rnn(self, inputs, state, seq_lens)"
            trunk += "\nh, last = self.gru(h, state[0][None])"
        else:
            trunk += '\nh = add_time_dimension(h, seq_lens=seq_lens, framework="torch")'
            trunk += (
                "\nh, last = self.gru(h, state[0].unsqueeze(0))\nh = h.reshape(-1, h.shape[-1])"
            )
    if kind in FEED_FORWARD:
        if rng.random() < 0.25:
            methods.append(
                method("custom_loss(self, policy_loss, loss_inputs)", rng.choice(EXTRA_LOSSES))
            )
    else:
        options.append(f'"max_seq_len": {rng.choice([3, 20])}')

    constructor = method(
        f"__init__(self, {signature})",
        base_call,
        "nn.Module.__init__(self)" * (kind != "built-in base"),
        f"width = {width}" * (width != "width"),
        'original = getattr(self.obs_space, "original_space", self.obs_space)'
        * ("original" in size),
        f"size = {size}",
        *layers,
        f"self.pi = nn.Linear(width, {outputs})",
        "self.vf = nn.Linear(width, 1)",
        "self.wide = width > 4",
        "self.kept = {}" if "kept" in stash else rng.choice(["self.STASH = None", ""]),
    )
    methods += [
        method(forward, trunk, stash, f"return out, {state}"),
        method("value_function(self)", critic),
    ]
    methods += (text for call, text in HELPERS.items() if call in stash + critic)
    methods.insert(0, constructor)
    # Some projects spread the methods over a base class and a subclass.
    cut = rng.choice([len(methods), len(methods), rng.randrange(1, len(methods))])
    first = "Net" if cut == len(methods) else "Common"
    source = IMPORTS + INNER * (kind == "own inner")
    for head, own in (f"{first}({base}, nn.Module)", methods[:cut]), ("Net(Common)", methods[cut:]):
        if own:
            source += f"\n\nclass {head}:\n" + textwrap.indent("\n\n".join(own), "    ") + "\n"
    names = ["_features", "_value", "value_out", "config", "embeddings", "batch", "_hidden"]
    source = (
        source.replace("STASH", rng.choice(names)).replace("BASE", base).replace("CLASS", first)
    )
    if rng.random() < 0.5:  # As when the env comes from another package.
        observations, actions = (f"copy.copy({space})" for space in (observations, actions))
    return project(source, observations, actions, ", ".join(options))
