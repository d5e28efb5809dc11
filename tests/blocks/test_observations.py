import copy
import pickle
from collections import OrderedDict

import numpy as np
import pytest
import torch
import tree
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple
from ray import cloudpickle
from ray.rllib.models import MODEL_DEFAULTS, modelv2, preprocessors
from ray.rllib.policy.rnn_sequencing import add_time_dimension
from ray.rllib.utils.spaces.repeated import Repeated
from support.blocks import load_blocks
from support.old_and_new import assert_same, observations, old_space

blocks = load_blocks("get_preprocessor", "model_defaults", "restore", "time_axis")

LEAVES = [
    Box(-1, 1, (3,)),
    Box(-1, 1, (3,), np.float64),
    Box(-1, 1, ()),
    Box(0, 9, (2, 3), np.int64),
    Box(0, 255, (4, 4, 3), np.uint8),
    Box(0, 255, (128,), np.uint8),
    Box(-1, 1, (128,)),
    Discrete(1),
    Discrete(128),
    Discrete(4, start=-2),
    MultiDiscrete([3]),
    MultiDiscrete([1, 1]),
    MultiDiscrete([2, 3], start=[1, -1]),
    MultiDiscrete([[2, 3], [4, 2]]),
    MultiBinary(3),
    MultiBinary(128),
]
SPACES = [
    *LEAVES,
    Tuple(LEAVES),
    Dict({"b": Tuple([Dict({"x": LEAVES[2]}), LEAVES[9]]), "a": LEAVES[3]}),
    Dict({"halves": Tuple([Box(0, 1, (64,)), Box(0, 1, (64,))])}),
]


class Inputs(modelv2.ModelV2):
    def forward(self, input_dict, state, seq_lens):
        return input_dict, []


def old_inputs(space, obs, **model_config):
    return Inputs(space, None, None, model_config, "", "torch")({"obs": obs})[0]


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_the_module_sees_what_the_old_model_saw(space):
    flat, raw = observations(space)
    expected = old_inputs(old_space(space), flat)
    preprocessor = pickle.loads(cloudpickle.dumps(copy.deepcopy(blocks.Preprocessor(space))))
    assert_same(preprocessor.inputs(raw), expected)
    assert_same(preprocessor(raw), expected["obs"])
    assert_same(preprocessor.flat(raw), expected["obs_flat"])
    assert_same(blocks.model_inputs({"obs": flat}, preprocessor.space), expected)

    def with_time(struct):
        return tree.map_structure(lambda x: x.unflatten(0, (2, 3)), struct)

    assert_same(preprocessor.inputs(with_time(raw)), with_time(expected))


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_get_preprocessor(space):
    old, new = (source.get_preprocessor(space)(space) for source in (preprocessors, blocks))
    assert (new.size, new.shape) == (old.size, old.shape)
    assert new.observation_space == old.observation_space
    originals = [getattr(p.observation_space, "original_space", None) for p in (old, new)]
    assert originals[0] is originals[1]
    sample = space.sample()
    np.testing.assert_array_equal(new.transform(sample), old.transform(sample), strict=True)


@pytest.mark.parametrize("space", [Repeated(Discrete(2), 3), Text(4), Box(0, 1, (210, 160, 3))])
def test_what_cannot_be_reproduced_is_refused(space):
    with pytest.raises(ValueError, match="fixed shape|Atari"):
        blocks.Preprocessor(Dict({"part": space}))


def test_unsorted_keys_keep_their_order_and_warn():
    space = Dict(OrderedDict(b=Box(0, 9, (1,)), a=Box(0, 9, (1,))))
    with pytest.warns(UserWarning, match="not sorted"):
        preprocessor = blocks.Preprocessor(space)
    assert preprocessor.flat({"a": torch.ones(1, 1), "b": torch.zeros(1, 1)}).tolist() == [[0, 1]]


def test_zero_padding_outside_a_discrete_range_is_harmless():
    assert not blocks.Preprocessor(Discrete(3, start=1))(torch.zeros(2, dtype=torch.long)).any()


def test_inputs_without_preprocessing_stay_as_they_are():
    space, obs = Box(0, 1, (2, 2)), torch.rand(3, 2, 2)
    expected = old_inputs(space, obs, _disable_preprocessor_api=True)
    assert_same(blocks.model_inputs({"obs": obs}, space, preprocessed=False), expected)


def test_restore_takes_arrays_and_checks_their_width():
    space = Tuple([Discrete(2), Box(0, 1, (2, 2))])
    flat = observations(space)[0].numpy()
    expected = modelv2.restore_original_dimensions(flat, space, "numpy")
    assert_same(blocks.restore_original_dimensions(flat, space, "numpy"), expected)
    with pytest.raises(ValueError, match="Expected flat"):
        blocks.restore_original_dimensions(flat[:, 1:], space)


@pytest.mark.parametrize("time_major", [False, True])
def test_time_axis(time_major):
    rows, lengths = torch.rand(6, 2, 2), torch.tensor([3, 1])
    options = {"framework": "torch", "time_major": time_major}
    expected = add_time_dimension(rows, seq_lens=lengths, **options)
    assert_same(blocks.add_time_dimension(rows, seq_lens=lengths, **options), expected)
    assert_same(blocks.add_time_dimension(rows, max_seq_len=3, **options), expected)


def test_model_defaults():
    assert blocks.MODEL_DEFAULTS == MODEL_DEFAULTS
