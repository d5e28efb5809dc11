"""Feeds the same data to old-stack and new-stack code, and compares the results exactly."""

import numpy as np
import torch
import tree
from ray.rllib.models.preprocessors import get_preprocessor
from ray.rllib.utils.spaces.space_utils import batch
from ray.rllib.utils.torch_utils import convert_to_torch_tensor


def observations(space, count=6):
    """The same observations as the old sampler and the new one hand them to a model."""
    space.seed(0)
    samples = [space.sample() for _ in range(count)]
    old = np.stack([get_preprocessor(space)(space).transform(sample) for sample in samples])
    return convert_to_torch_tensor(old), convert_to_torch_tensor(batch(samples))


def old_space(space):
    return get_preprocessor(space)(space).observation_space


def seeded(build, *args, **kwargs):
    torch.manual_seed(0)
    return build(*args, **kwargs)


def assert_same(new, old):
    tree.assert_same_structure(new, old)
    torch.testing.assert_close(tree.flatten(new), tree.flatten(old), rtol=0, atol=0)


def assert_same_weights(new, old):
    assert list(new.state_dict()) == list(old.state_dict())
    assert_same(dict(new.state_dict()), dict(old.state_dict()))


def gradients(network, *outputs):
    network.zero_grad()
    sum(output.sin().sum() for output in outputs).backward()
    return {name: p.grad for name, p in network.named_parameters() if p.grad is not None}
