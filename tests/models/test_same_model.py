"""Old and generated classes on real Ray, with the same weights."""

import pytest
from support.migration import migrate
from support.old_models import FC, FIVE, RNN, custom
from support.stacks import assert_converts, assert_same_model, project

INIT = f"""
    def __init__(self, {FIVE}):
        TorchModelV2.__init__(self, {FIVE})
        nn.Module.__init__(self)
        self.body = nn.Linear(int(np.prod(obs_space.shape)), 5)
        self.pi = nn.Linear(5, num_outputs)
        self.vf = nn.Linear(5, 1)
"""
PASSES = """
    def forward(self, input_dict, state, seq_lens):
        self._h = torch.tanh(self.body(input_dict["obs_flat"].float()))
        return self.pi(self._h), state

    def value_function(self):
        return self.vf(self._h).squeeze(1)
"""
HEAD = "class Net(TorchModelV2, nn.Module):"
LAYERS = """
        self.body = nn.Linear(3, width)
        self.pi = nn.Linear(width, self.num_outputs)
        self.vf = nn.Linear(width, 1)
"""
MIXED = 'Dict({"a": Discrete(3), "b": Tuple([Box(0, 1, (2, 2)), MultiDiscrete([2, 3])])})'


def with_passes(forward, value):
    lines = ("\n".join(f"        {line}" for line in text.split("\n")) for text in (forward, value))
    forward, value = lines
    return f"""{HEAD}{INIT}
    def forward(self, input_dict, state, seq_lens):
{forward}

    def value_function(self):
{value}
"""


def with_constructor(signature, body):
    return f"""{HEAD}
    def __init__(self, {signature}):
        nn.Module.__init__(self)
{body}{LAYERS}{PASSES}"""


H = 'h = torch.tanh(self.body(input_dict["obs"]))'
STASHES = {
    "value": (f"{H}\nself.v = self.vf(h)[:, 0]\nreturn self.pi(h), state", "return self.v"),
    "features under a second name": (f"{H}\nself.h = h\nreturn self.pi(h), []", "return self.vf(self.h).view(-1)"),
    "features changed after the critic": (f"{H}\nself.v = self.vf(h)\nh = h * 2\nreturn self.pi(h), state", "return self.v.flatten()"),
    "features changed after the stash": (f"{H}\nself.h = h\nh = h + 1\nreturn self.pi(h), state", "return self.vf(self.h).squeeze(1)"),
    "input": ('self.x = input_dict["obs"]\nreturn self.pi(self.body(self.x)), state', "return self.vf(self.body(self.x * 2)).squeeze(1)"),
    "input dict": (f"self.d = input_dict\n{H}\nreturn self.pi(h), state", 'return self.vf(self.body(self.d["obs"])).squeeze(1)'),
    "two stashes": (f"{H}\nself.a, self.n = h, len(h)\nreturn self.pi(h), state", "return self.vf(self.a).reshape(self.n)"),
    "in branches": (f"{H}\nif len(h) > 1:\n    self.h = h\nelse:\n    self.h = h * 1\nreturn self.pi(h), state", "return self.vf(self.h).squeeze(1)"),
    "on a child": (f"{H}\nself.pi.last = h\nreturn self.pi(h), state", "return self.vf(self.pi.last).squeeze(1)"),
    "guarded": (f"{H}\nself.h = h\nreturn self.pi(h), state", 'if self.h is None:\n    raise ValueError("first")\nh = self.h * 2\nreturn self.vf(h).squeeze(1)'),
    "locals named as ours": (f"{H}\nbatch, kwargs = h.shape\nembeddings = self.e = h.view(batch, kwargs)\nreturn self.pi(embeddings), state", "batch = 3\nreturn self.vf(self.e)[:, 0] * batch"),
    "critic local named as ours": (f"{H}\nself.h = h\nreturn self.pi(h), state", "embeddings = self.h\nreturn self.vf(embeddings).squeeze(1)"),
    "written input": ('input_dict["obs"] = input_dict["obs"] * 3\n' + f"{H}\nself.h = h\nreturn self.pi(h), state", "return self.vf(self.h).squeeze(1)"),
    "training flag": (f'{H}\nself.h = h * (2 if input_dict["is_training"] else 1)\nreturn self.pi(self.h), state', "return self.vf(self.h).squeeze(1)"),
    "previous step": (f'{H}\nself.h = h + (input_dict["prev_actions"] + input_dict["prev_rewards"])[:, None]\nreturn self.pi(self.h), state', "return self.vf(self.h).squeeze(1)"),
}  # fmt: skip

SUPER = f"        super().__init__({FIVE})\n"
CONSTRUCTORS = {
    "named": (f"{FIVE}, width=4, *, depth", SUPER + "        width += depth", custom('{"depth": 2}')),
    "kwargs": (f"{FIVE}, **kw", SUPER + '        width = kw.get("width", 2)', custom('{"width": 6}')),
    "kwargs read whole": (f"{FIVE}, a=1, **kw", SUPER + "        width = a + sum(kw.values())", '"fcnet_hiddens": [3], ' + custom('{"a": 2, "b": 3}')),
    "star args": ("*args, width=3, **kw", "        TorchModelV2.__init__(self, *args, **kw)", custom('{"width": 7}')),
    "one option refused drops all": (f"{FIVE}, width=3", SUPER, custom('{"width": 7, "typo": 1}')),
    "options that the base refuses": (f"{FIVE}, width=3, **kw", f"        super().__init__({FIVE}, **kw)", custom('{"width": 7, "x": 1}')),
    "old default beats the fallback": ("o, a, n, cfg, name", '        super().__init__(o, a, n, cfg, name)\n        width = cfg.get("fcnet_hiddens", [2])[0]', ""),
    "colliding key": (f"{FIVE}, max_seq_len=1", SUPER + '        width = max_seq_len + model_config["max_seq_len"]', custom('{"max_seq_len": 2}')),
    "config changed in place": (FIVE, SUPER + '        model_config["fcnet_hiddens"].append(1)\n        width = len(self.model_config["fcnet_hiddens"])', '"fcnet_hiddens": [2]'),
    "option changed in place": (f"{FIVE}, sizes=None", SUPER + "        sizes.append(1)\n        width = len(sizes)", custom('{"sizes": [2]}')),
    "default made by a call": (f"{FIVE}, width=int('6')", SUPER, ""),
    "reserved names": (FIVE, SUPER + '        self.config = self.catalog = {"w": 3}\n        self.observation_space = 2\n        width = self.config["w"] + self.observation_space', ""),
    "layer with a reserved name": (FIVE, SUPER + "        self.catalog = nn.Embedding(2, 3)\n        width = self.catalog.embedding_dim", ""),
    "old attributes": (FIVE, SUPER + "        width = self.obs_space.shape[0] + len(self.name) + self.is_time_major()", ""),
}  # fmt: skip

KINDS = {
    "inner network": project(
        FC + f"""{HEAD}
    def __init__(self, {FIVE}):
        TorchModelV2.__init__(self, {FIVE})
        nn.Module.__init__(self)
        self.inner = FC({FIVE} + "_inner")

    def forward(self, input_dict, state, seq_lens):
        return self.inner.forward(input_dict, state, seq_lens)

    def value_function(self):
        return self.inner.value_function()
""",
        observations=MIXED,
        options='"fcnet_hiddens": [4]',
    ),
    "network as a base": project(
        FC + f"""class Net(FC):
    def __init__(self, {FIVE}, gain=1):
        super().__init__({FIVE})
        self.gain = gain

    def forward(self, input_dict, state, seq_lens):
        logits, state = super().forward(input_dict, state, seq_lens)
        return logits * self.gain, state

    def value_function(self):
        return FC.value_function(self) + 1
""",
        options='"fcnet_hiddens": [4], ' + custom('{"gain": 3}'),
    ),
    "network with nothing added": project(FC + "class Net(FC):\n    pass\n", options='"fcnet_hiddens": [4]'),
    "model inside a model": project(
        HEAD.replace("Net", "Inner") + INIT + PASSES + f"""
{HEAD}
    def __init__(self, {FIVE}):
        TorchModelV2.__init__(self, {FIVE})
        nn.Module.__init__(self)
        self.part = Inner(obs_space.original_space["b"][0], action_space, num_outputs, model_config, name="part")

    def forward(self, input_dict, state, seq_lens):
        return self.part({{"obs": input_dict["obs"]["b"][0]}})[0] + input_dict["obs"]["a"][:, :1], state

    def value_function(self):
        return self.part.value_function()
""",
        observations=MIXED,
    ),
    "mixin and chained constructors": project(
        "class Passes:" + PASSES + f"""
class Base(Passes, TorchModelV2, nn.Module):
    def __init__(self, *args, width=2, **kwargs):
        super().__init__(*args, **kwargs)
        nn.Module.__init__(self){LAYERS}
class Net(Base):
    def __init__(self, {FIVE}, half):
        Base.__init__(self, obs_space, action_space, num_outputs * 2, model_config, name=name, width=2 * half)

    def forward(self, input_dict, state, seq_lens):
        logits, state = Base.forward(self, input_dict, state, seq_lens)
        return logits[:, ::2], state
""",
        options=custom('{"half": 3}'),
    ),
    "recurrent": project(
        RNN + f"""class Net(RecurrentNetwork, nn.Module):
    def __init__(self, {FIVE}):
        nn.Module.__init__(self)
        super().__init__({FIVE})
        self.gru = nn.GRU(obs_space.shape[0], 4, batch_first=True)
        self.pi, self.vf = nn.Linear(4, num_outputs), nn.Linear(4, 1)

    def get_initial_state(self):
        return [torch.ones(4)]

    def forward_rnn(self, inputs, state, seq_lens) -> tuple:
        out, h = self.gru(inputs, state[0][None])
        self.v = self.vf(out)
        return self.pi(out), [h[0]]

    def value_function(self):
        return self.v.view(-1)
""",
        observations=MIXED,
        options='"max_seq_len": 3',
    ),
    "recurrent with its own forward and eleven states": project(
        RNN + "class Net(RecurrentNetwork, nn.Module):" + INIT.replace("TorchModelV2", "RecurrentNetwork") + """
    def get_initial_state(self):
        return [torch.full((5,), i / 10) for i in range(11)]

    def forward(self, input_dict, state, seq_lens):
        logits, state = super().forward(input_dict, state, seq_lens)
        return logits * 2, state

    def forward_rnn(self, inputs, state, seq_lens):
        assert inputs.shape[1] >= seq_lens.max()
        self.h = self.body(inputs).cumsum(1) + state[2][:, None] + state[10][:, None]
        return self.pi(self.h), [*state[:2], self.h[:, -1] - state[10], *state[3:]]

    def value_function(self):
        return self.vf(self.h).view(-1)
""",
        options='"max_seq_len": 4',
    ),
    "past observations": project(
        "from ray.rllib.policy.view_requirement import ViewRequirement\n" + HEAD + INIT
        + '        self.view_requirements["frames"] = ViewRequirement("obs", obs_space, "-2:0")\n'
        + PASSES.replace('input_dict["obs_flat"].float()', 'input_dict["frames"].cumsum(1).mean(1)'),
        observations="Discrete(5)",
    ),
    "extra loss": project(
        HEAD + INIT + PASSES + """
    def custom_loss(self, policy_loss, loss_inputs):
        error = (self._h[:, :3] - loss_inputs["obs"]).pow(2).mean() + loss_inputs["rewards"].mean()
        return [loss + error for loss in policy_loss]
""",
        observations="Discrete(3)",
    ),
    "extra loss with a pass of its own": project(
        HEAD + INIT + PASSES + """
    def custom_loss(self, policy_loss, loss_inputs):
        logits, _ = self({"obs": loss_inputs["obs"] * 2})
        return [policy_loss[0] + logits.mean()]
""",
    ),
    "under RLlib's LSTM": project(
        HEAD + INIT.replace("5, num_outputs", "5, 6") + "        self.num_outputs = 6\n" + PASSES.replace("self._h).squeeze(1)", "self._h)"),
        options='"use_lstm": True, "lstm_cell_size": 3, "max_seq_len": 4',
    ),
    "no preprocessor": project(
        HEAD + INIT.replace("int(np.prod(obs_space.shape))", "1") + PASSES.replace('["obs_flat"]', '["obs"]["a"][:, None]'),
        observations=MIXED,
        extra=".experimental(_disable_preprocessor_api=True)",
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", STASHES)
def test_stash_styles(name, tmp_path):
    assert_converts(project(with_passes(*STASHES[name])), tmp_path)


@pytest.mark.parametrize("name", CONSTRUCTORS)
def test_constructor_styles(name, tmp_path):
    signature, body, options = CONSTRUCTORS[name]
    assert_converts(project(with_constructor(signature, body), options=options), tmp_path)


@pytest.mark.parametrize("name", KINDS)
def test_kinds_of_model(name, tmp_path):
    assert_converts(KINDS[name], tmp_path)


@pytest.mark.parametrize("columns", ["inputs", "all"])
@pytest.mark.parametrize(
    ("observations", "actions"),
    [
        ("Box(-1, 1, (3,))", "Discrete(4)"),
        ("Box(0, 255, (128,))", "Box(-2, 3, (2,))"),
        ("Box(0, 9, (2, 2), np.uint8)", "MultiDiscrete([2, 3])"),
        ("Discrete(4, start=1)", "Box(0, 2, (2,), np.int32)"),
        (MIXED, 'Dict({"x": Discrete(2), "y": Box(0, 1, (1,))})'),
    ],
)
def test_spaces(observations, actions, columns, tmp_path):
    files = project(HEAD + INIT + PASSES, observations, actions)
    model = assert_converts(files, tmp_path, action_columns=columns).files["model.py"]
    assert ("Columns.ACTION_LOGP" in model) == (columns == "all")


def test_recurrent_model_can_sample_for_itself(tmp_path):
    assert_converts(KINDS["recurrent"], tmp_path, action_columns="all")


@pytest.mark.parametrize(
    ("path", "right", "wrong", "complaint"),
    [
        ("train.py", '"gain": 3', '"other": 3', "logits"),
        ("model.py", ".squeeze(1)", "", "wrong shape|size|dimension"),
        ("model.py", "self.vf(h)", "self.vf(h.detach())", "gradient of body"),
    ],
)
def test_seeded_mistakes_are_caught(path, right, wrong, complaint, tmp_path):
    model = (HEAD + INIT + PASSES).replace("name):", "name, gain=1):", 1)
    model = model.replace("self.pi(self._h)", "self.pi(self._h) * self.gain")
    model = model.replace("        self.body =", "        self.gain = gain\n        self.body =")
    migration = migrate(project(model, options=custom('{"gain": 3}')))
    assert right in migration.files[path]
    broken = {**migration.files, path: migration.files[path].replace(right, wrong)}
    with pytest.raises((AssertionError, ValueError), match=complaint):
        assert_same_model(migration.before, broken, tmp_path)
