import copy
import itertools
import pickle

import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from ray import cloudpickle
from ray.rllib.models import MODEL_DEFAULTS, ModelCatalog
from support.blocks import load_blocks
from support.old_and_new import (
    assert_same,
    assert_same_weights,
    gradients,
    observations,
    old_space,
    seeded,
)

blocks = load_blocks("default_network")
ACTIONS = Discrete(4)
IMAGE = Box(0, 1, (10, 10, 2))
MIXED = Dict(
    {
        "image": IMAGE,
        "rest": Tuple([Discrete(3), MultiDiscrete([2, 3]), Box(0, 1, (2, 2)), MultiBinary(2)]),
    }
)


def combinations(**choices):
    return [dict(zip(choices, row, strict=True)) for row in itertools.product(*choices.values())]


def compare(space, num_outputs, config, obs):
    """Asserts that the block does whatever the old network could; returns how far that got."""
    old, new = (
        seeded(build, space, ACTIONS, num_outputs, dict(config), framework="torch")
        for build in (ModelCatalog.get_model_v2, blocks.default_network)
    )
    assert type(new).__name__ == type(old).__name__
    assert (new.num_outputs, new.obs_space) == (old.num_outputs, old.obs_space)
    assert_same_weights(new, old)
    expected = []
    try:
        expected.append(old({"obs": obs})[0])
        if (values := old.value_function()) is not None:
            expected.append(values)
    except (RuntimeError, IndexError, AttributeError):  # Some options never worked together.
        if not expected:
            return 0
    actual = [new({"obs": obs})[0]] + ([new.value_function()] if len(expected) > 1 else [])
    assert_same(actual, expected)
    assert_same(gradients(new, *actual), gradients(old, *expected))
    return len(expected)


@pytest.mark.parametrize(
    "space", [Box(0, 1, (3,)), Dict({"a": Discrete(2), "b": Box(0, 1, ())}), IMAGE, MIXED], ids=repr
)
@pytest.mark.parametrize("num_outputs", [None, 4])
def test_networks_equal_the_old_ones(space, num_outputs):
    configs = combinations(
        fcnet_hiddens=[[], [5, 6]],
        post_fcnet_hiddens=[[], [7], [3, 7]],
        no_final_linear=[False, True],
        vf_share_layers=[False, True],
        free_log_std=[False, True] if num_outputs else [False],
    )
    obs = observations(space)[0]
    reached = [compare(old_space(space), num_outputs, MODEL_DEFAULTS | c, obs) for c in configs]
    assert sum(map(bool, reached)) > len(configs) / 2
    assert 2 in reached or (space is MIXED and not num_outputs)


@pytest.mark.parametrize("space", [Box(0, 1, (3,)), IMAGE, Box(0, 1, (2, 2))], ids=repr)
def test_missing_options_are_not_the_defaults(space):
    assert compare(space, 4, {"fcnet_hiddens": [3]}, observations(space)[0]) == 2


def test_observations_without_preprocessing():
    config = MODEL_DEFAULTS | {"fcnet_hiddens": [3], "_disable_preprocessor_api": True}
    assert compare(MIXED, 4, config, observations(MIXED)[1]) == 2


def test_a_used_network_can_be_copied():
    network = blocks.default_network(old_space(MIXED), ACTIONS, 4, dict(MODEL_DEFAULTS))
    inputs = {"obs": observations(MIXED)[0]}
    expected = network(inputs)
    assert_same(copy.deepcopy(network)(inputs), expected)
    assert_same(pickle.loads(cloudpickle.dumps(network))(inputs), expected)


@pytest.mark.parametrize("option", ["use_lstm", "use_attention", "custom_model"])
def test_options_that_need_another_network_are_refused(option):
    with pytest.raises(ValueError, match=option):
        blocks.default_network(IMAGE, ACTIONS, 4, {option: True})
