"""A class that only hands its options to stock networks gets only their defaults."""

import re
from pathlib import Path

import pytest
from rllib_migrate import templates
from rllib_migrate.codemods.models.vocabulary import NETWORK_OPTIONS
from support.blocks import load_blocks
from support.old_models import FIVE
from support.stacks import assert_converts, project

WRAPPER = f"""
from ray.rllib.models.torch.fcnet import FullyConnectedNetwork

class Net(TorchModelV2, nn.Module):
    def __init__(self, {FIVE}):
        TorchModelV2.__init__(self, {FIVE})
        nn.Module.__init__(self)
        self.inner = FullyConnectedNetwork({FIVE})
        self.scale = SCALE

    def forward(self, input_dict, state, seq_lens):
        return self.inner(input_dict)[0] / self.scale, state

    def value_function(self):
        return self.inner.value_function()
"""


@pytest.mark.parametrize(
    ("scale", "is_short"),
    [
        ("model_config['fcnet_hiddens'][0]", True),
        ("model_config['dim']", False),
        ("self.inner.model_config['dim']", False),
        ("dict(model_config)['dim']", False),
    ],
)
def test_other_reads_get_all_defaults(scale, is_short, tmp_path):
    done = assert_converts(project(WRAPPER.replace("SCALE", scale)), tmp_path)
    assert ("MODEL_DEFAULTS" not in done.files["rl_blocks.py"]) is is_short


def test_the_short_defaults_hold_what_the_networks_read():
    blocks = load_blocks("model_defaults")
    assert set(blocks.NETWORK_DEFAULTS) == set(NETWORK_OPTIONS)
    for name in "fcnet", "visionnet", "complex_input_net", "subnetwork":
        text = (Path(templates.__file__).parent / "blocks" / f"{name}.py.jinja").read_text()
        assert set(re.findall(r'"(\w+)"', text)) & set(blocks.MODEL_DEFAULTS) <= set(
            NETWORK_OPTIONS
        )
