"""What `forward` leaves for the critic is untied only where that cannot change a result."""

import pytest
from support.migration import migrate
from support.old_models import HIDDEN, LOGITS, MASKED, RNN, model, recurrent
from support.stacks import assert_converts, project

RAW = 'h = self.body(input_dict["obs"])'
REMEMBERING = """
class Core(nn.Module):
    def forward(self, x=None):
        if x is not None:
            self.last = x
        return self.last
"""

TANGLED = {
    "critic rectifies in place": model(f"{RAW}\nself.v = self.vf(h)\n{LOGITS}", "return self.v[:, 0]", init="self.vf = nn.Sequential(nn.ReLU(True), nn.Linear(5, 1))"),
    "a view is changed later": model(f"{RAW}\nself.v = h.sum(1)\ng = h.view(-1, 5)\ng += 1\nreturn self.pi(g), state", "return self.v"),
    "input changed by a function": model(f'self.h = h = self.body(nn.functional.leaky_relu(input_dict["obs"], 0.5, inplace=True))\n{LOGITS}'),
    "input changed through a view": model(f'x = input_dict["obs"].contiguous().detach()\nx *= 2\nself.h = h = self.body(x)\n{LOGITS}'),
    "in a list": model(f"{HIDDEN}\nself.outs.clear()\nself.outs.append(h)\n{LOGITS}", "return self.vf(torch.cat(self.outs))[:, 0]", init="self.outs = []"),
    "inside a child": REMEMBERING + model(f"{HIDDEN}\nh = self.core(h)\n{LOGITS}", "return self.vf(self.core())[:, 0]", init="self.core = Core()"),
    "on the class": model(f"{HIDDEN}\nNet.last = h\n{LOGITS}", "return self.vf(Net.last)[:, 0]"),
    "in a global": "LAST = {}\n" + model(f"{HIDDEN}\nLAST[0] = h\n{LOGITS}", "return self.vf(LAST[0])[:, 0]"),
    "set in branches, read in a loop": model(f"{HIDDEN}\nif state:\n    self.h = -h\nelse:\n    self.h = h\n{LOGITS}", "x = self.h\nfor layer in self.tower:\n    x = layer(x)\nreturn x[:, 0]", init="self.tower = nn.ModuleList([nn.Tanh(), self.vf])"),
    "named like a keyword": model(f"{HIDDEN}\nself._in = h * 2\n{LOGITS}", "return self.vf(self._in)[:, 0]"),
    "rebound after an early return": model('self.x = input_dict["obs"]\nif not state:\n    return self.pi(self.body(self.x)), state\nself.x = self.x * 2\nreturn self.pi(self.body(self.x)), state', "return self.vf(self.body(self.x))[:, 0]"),
    "last output": model(f"{HIDDEN}\n{LOGITS}", "return self.last_output().sum(1)"),
    "last output, which the base overwrote": model(f"{HIDDEN}\nself._last_output = h\n{LOGITS}", "return self._last_output.sum(1)"),
}  # fmt: skip


@pytest.mark.parametrize("name", TANGLED)
def test_tangled_stash(name, tmp_path):
    assert_converts(project(TANGLED[name]), tmp_path)


@pytest.mark.parametrize(("space", "part"), [(MASKED, '["x"]'), ("Box(0, 1, (2, 2))", "")])
def test_part_changed_in_place_shows_in_the_flat_observations(space, part, tmp_path):
    forward = f'input_dict["obs"]{part}[:, 0] *= 2\n{HIDDEN}\nself.h = h\n{LOGITS}'
    assert_converts(project(model(forward), space), tmp_path)


def test_critic_with_its_own_tower_needs_no_forward_pass(tmp_path):
    forward = (
        'obs = input_dict["obs"].float()\n# The critic.\nv = self.tower(obs)  # linear\n'
        f"self._value = self.vf(v).squeeze(1)\nh = self.body(obs)\n{LOGITS}"
    )
    init = "self.tower = nn.Linear(3, 5)\nself._value = None"
    migration = assert_converts(project(model(forward, "return self._value", init=init)), tmp_path)
    assert migration.files["model.py"].endswith(
        "    def compute_values(self, batch, embeddings=None):\n"
        "        obs = batch[Columns.OBS].float()\n"
        "        # The critic.\n"
        "        v = self.tower(obs)  # linear\n"
        "        return self.vf(v).squeeze(1)\n"
    )


def test_comments_follow_what_they_describe():
    source = model(
        init="# Kept for the critic.\nself.h = None", keywords=",\n        k=2,  # gain\n"
    )
    text = migrate(project(source.replace("Linear(5, 1)", "Linear(5, k)"))).files["model.py"]
    assert 'k = self.model_config.get("k", 2)  # gain\n' in text
    assert "# Kept for the critic.\n        return self.pi(h), h\n" in text


@pytest.mark.parametrize("value", ["self.h[:, None]", "self.h[:, [0]]", "self.pi.value_function()"])
def test_values_of_unknown_shape_are_flattened(value):
    assert ".reshape(-1)" in migrate(project(model(value=f"return {value}"))).files["model.py"]


def test_a_recurrent_critic_reads_the_embeddings_under_their_own_name(tmp_path):
    source = recurrent().replace("self.h, s = ", "h, s = ").replace("self.vf(self.h)", "self.v")
    source = source.replace(
        "return self.pi(self.h)", "self.v = self.vf(h * 2)\n        return self.pi(h)"
    )
    text = assert_converts(project(RNN + source), tmp_path).files["model.py"]
    assert "self.vf(embeddings * 2)" in text and " = embeddings\n" not in text
