"""Classes that inherit from each other, on real Ray."""

import pytest
from support.migration import migrate
from support.old_models import (
    FC,
    FIVE,
    HIDDEN,
    LOGITS,
    MASKED,
    RNN,
    custom,
    method,
    model,
    recurrent,
    subclass,
)
from support.stacks import assert_converts, project


def base(keywords=", w=3", init="self.w = w"):
    forward = f"{HIDDEN} * self.w * self.k\nself.h = h\n{LOGITS}"
    return model(forward, name="Base", keywords=keywords, init=init)


CHAINS = {
    "an option of the subclass": (base("", "self.w = 2") + subclass(", k=1", body="self.k = k * obs_space.shape[0]"), custom('{"k": 2}')),
    "keywords passed on": (base(", w=3, **kw", 'self.w = w + kw.get("z", 0)') + subclass(", k=1, **kw", ", **kw", "self.k = k"), custom('{"k": 2, "w": 5, "z": 1}')),
    "star arguments": (base() + subclass(", **kw", ", **kw", "self.k = self.num_outputs", five="*args"), custom('{"w": 5}')),
    "the same option in both": (base() + subclass(", **kw", ", **kw", name="Middle") + subclass(", w=3", ", w=w", base="Middle"), custom('{"w": 5}')),
    "one dict of settings": (base("", 'self.w = 1\nmodel_config["fcnet_hiddens"].append(2)') + subclass(body='self.k = len(model_config["fcnet_hiddens"])'), '"fcnet_hiddens": [2]'),
}  # fmt: skip
NO_CHAINS = {
    "keywords swallowed": (base() + subclass(", **kw"), custom('{"w": 5}')),
    "another default": (base() + subclass(", w=4", ", w=w"), ""),
    "an option refused": (base() + subclass(", k=1", body="self.k = k"), custom('{"k": 2, "w": 5}')),
}  # fmt: skip


@pytest.mark.parametrize("name", [*CHAINS, *NO_CHAINS])
def test_constructors_become_setup_where_that_is_exact(name, tmp_path):
    source, options = {**CHAINS, **NO_CHAINS}[name]
    text = assert_converts(project(source, MASKED, options=options), tmp_path).files["model.py"]
    assert ("super().setup()" in text, "_build" in text) == (name in CHAINS, name in NO_CHAINS)


MEMORY = (
    method("get_initial_state(self)", "return [torch.zeros(5)]")
    + method(
        "forward_rnn(self, inputs, state, seq_lens)",
        "h = self.body(inputs).cumsum(1) + state[0][:, None]\nself.h = h.flatten(0, 1)\n"
        "return self.pi(h), [h[:, -1]]",
    )
)  # fmt: skip
FACTORY = """
def scaled(base):
    class Scaled(base):
        def forward(self, input_dict, state, seq_lens):
            return super().forward(input_dict, state, seq_lens)[0] * 3, state

        def value_function(self):
            return base.value_function(self) + 1

    return Scaled
"""
KINDS = {
    "only the subclass is recurrent": RNN + model(name="Base") + "class Net(RecurrentNetwork, Base):" + method("__init__(self, *args)", "Base.__init__(self, *args)") + MEMORY,
    "only a sibling is recurrent": RNN + model() + "class Other(RecurrentNetwork, Net):" + MEMORY,
    "only the subclass has a critic": model(value="", name="Base") + "class Net(Base):" + method("value_function(self)", "return self.vf(self.h).view(-1)"),
    "the subclass extends the state": RNN + recurrent("Base") + "class Net(Base):"
    + method("get_initial_state(self)", "return super().get_initial_state() + [torch.zeros(1)]")
    + method("forward_rnn(self, inputs, state, seq_lens)", "out, new = super().forward_rnn(inputs, state[:1], seq_lens)\nreturn out, new + [state[1] + 1]"),
    "a recurrent model inside": RNN + recurrent("Core")
    + model("return self.core({'obs': input_dict['obs']['x']}, state, seq_lens)", "return self.core.value_function()", init=f"self.core = Core({FIVE.replace('obs_space', 'obs_space.original_space[KEY]')})".replace("KEY", "'x'"))
    + method("get_initial_state(self)", "return self.core.get_initial_state()"),
    "built through partial": "from functools import partial\n" + model(name="Inner") + model("return self.part({'obs': input_dict['obs_flat']})", "return self.part.value_function()", init="self.part = partial(Inner, obs_space)(action_space, num_outputs, model_config, name)"),
    "from a factory": model(name="Base") + FACTORY + "Net = scaled(Base)",
    "layers that torch's constructor discards": FC + model(base="FC"),
    "a method named like the network's": FC + subclass(body="self._build_layers()", base="FC") + method("_build_layers(self)", "self.extra = nn.Linear(2, 2)"),
}  # fmt: skip


@pytest.mark.parametrize("name", KINDS)
def test_members_that_differ(name, tmp_path):
    options = '"max_seq_len": 3, "fcnet_hiddens": [3]'
    assert_converts(project(KINDS[name], MASKED, options=options), tmp_path)


@pytest.mark.parametrize(
    "source",
    [
        model(name="A") + model(name="B") + FACTORY + "Net, Other = scaled(A), scaled(B)",
        model(name="A") + 'Net = type("Net", (A,), {})',
        RNN + "Either = RecurrentNetwork if np.pi else TorchModelV2\n" + model(base="Either"),
    ],
)
def test_bases_chosen_at_run_time_are_reported(source):
    migration = migrate(project(source))
    assert "RM214" in migration.codes("manual")
    assert "RLModuleSpec(" not in migration.text


def test_inner_model_without_a_preprocessor(tmp_path):
    inner = model(
        f'self.h = h = self.body(input_dict["obs_flat"].mT.flatten(1))\n{LOGITS}', name="Inner"
    )
    outer = model(
        "return self.part(input_dict)",
        "return self.part.value_function()",
        init=f"self.part = Inner({FIVE})",
    )
    extra = ".experimental(_disable_preprocessor_api=True)"
    assert_converts(project(inner + outer, "Box(0, 1, (2, 2))", extra=extra), tmp_path)


def test_partial_stops_only_the_class_with_the_blocker():
    source = model() + subclass(name="Central", base="Net")
    source += method("mixing_value(self)", "return 0")
    text = migrate(project(source), partial=True).files["model.py"]
    assert text.index("raise NotImplementedError") > text.index("class Central")
