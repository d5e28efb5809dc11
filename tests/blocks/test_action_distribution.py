import pickle

import numpy as np
import pytest
import torch
import tree
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from ray import cloudpickle
from ray.rllib.models import ModelCatalog
from ray.rllib.utils.spaces.simplex import Simplex
from support.blocks import load_blocks
from support.old_and_new import assert_same, seeded

blocks = load_blocks("action_distribution")

LEAVES = [
    Discrete(3),
    Box(-2, 2, (2,)),
    Box(0, 9, (3,), np.uint8),
    Box(-1, 2, (2,), np.int32),
    Box(-1, 2, (2, 3), np.int64),
    Box(1, 3, (), np.int64),
    MultiDiscrete([2, 5, 3, 2, 4, 2]),
    Simplex((3,)),
]
SPACES = [*LEAVES, Tuple(LEAVES), Dict([("z", Tuple(LEAVES[:2])), ("a", LEAVES[6])])]


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_distribution_equals_the_old_one(space):
    old_class, size = ModelCatalog.get_action_dist(space, None, framework="torch")
    new_class = pickle.loads(cloudpickle.dumps(blocks.action_distribution(space)))
    assert new_class.required_input_dim(space) == size
    logits, others = seeded(torch.randn, 2, 5, size)
    old, new = old_class(logits, None), new_class.from_logits(logits)
    actions = seeded(old.sample)
    assert_same(seeded(new.sample), actions)
    assert_same(new.to_deterministic().sample(), old.deterministic_sample())
    assert_same(new.logp(actions), old.logp(actions))
    assert_same(new.entropy(), old.entropy())
    assert_same(new.kl(new_class.from_logits(others)), old.kl(old_class(others, None)))


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_a_time_axis_of_one_step_is_kept(space):
    cls = blocks.action_distribution(space)
    logits = seeded(torch.randn, 5, cls.required_input_dim(space))
    flat, timed = cls.from_logits(logits), cls.from_logits(logits[:, None])
    actions = flat.sample()
    steps = tree.map_structure(lambda x: x[:, None], actions)
    torch.testing.assert_close(timed.logp(steps), flat.logp(actions)[:, None])
    greedy = timed.to_deterministic()
    assert greedy.logp(greedy.sample()).shape[:2] == (5, 1)


def test_a_scalar_box_gives_scalars():
    space = Box(-1, 1, ())
    old_class, size = ModelCatalog.get_action_dist(space, None, framework="torch")
    logits = seeded(torch.randn, 5, size)
    old, new = old_class(logits, None), blocks.action_distribution(space).from_logits(logits)
    actions = seeded(new.sample)
    assert_same(actions, seeded(old.sample))
    assert_same(new.logp(actions), old.sampled_action_logp())
    assert_same(new.to_deterministic().sample(), logits[:, 0])


@pytest.mark.parametrize("space", [MultiBinary(2), Box(0, 1, (2, 2)), MultiDiscrete([[2], [2]])])
def test_spaces_that_the_old_stack_refused(space):
    with pytest.raises(ValueError, match="no default distribution"):
        blocks.action_distribution(space)
