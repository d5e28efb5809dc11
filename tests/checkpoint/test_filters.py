"""An old filter saw flat observations. Each new kind of filter gives the same numbers."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, Tuple, flatten
from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.models.preprocessors import get_preprocessor
from ray.rllib.utils.filter import get_filter
from rllib_migrate.runtime.checkpoint.filters import carry_filters
from rllib_migrate.runtime.checkpoint.reader import read_checkpoint
from rllib_migrate.runtime.checkpoint.report import Report
from support.blocks import load_blocks

NEAR, FAR = Box(0, 1, (2,)), Box(50, 90, (3,))


def carry(space, block, name, folder):
    space.seed(0)
    flatten = get_preprocessor(space)(space)
    old = get_filter("MeanStdFilter", flatten.shape)
    for _ in range(20):
        old(flatten.transform(space.sample()))
    worker = pickle.dumps({"state": {"p": {}}, "filters": {"p": old}})
    (folder / "checkpoint-1").write_bytes(pickle.dumps({"worker": worker}))

    new = getattr(load_blocks(block), name)(update_stats=False)
    new.input_observation_space = space
    runner = SimpleNamespace(_env_to_module=SimpleNamespace(connectors=[new]), config=None)
    report = Report()
    carry_filters(
        {"default_policy": read_checkpoint(folder).policies["p"].filter()}, runner, report
    )
    return lambda obs: old(flatten.transform(obs), update=False), new, report


@pytest.mark.parametrize(
    "space, block, name",
    [
        (Box(0, 9, (2, 3)), "flat_filter", "FlatFilter"),
        (Dict({"far": FAR, "near": NEAR}), "flat_filter", "FlatFilter"),
        (Tuple([NEAR, Discrete(3), FAR]), "flat_filter", "FlatFilter"),
    ],
)
def test_same_normalised_observations(space, block, name, tmp_path):
    old, new, report = carry(space, block, name, tmp_path)
    assert report.problems == []
    observation = space.sample()
    episode = SingleAgentEpisode(observations=[observation])
    new(rl_module=None, batch={}, episodes=[episode])
    found = flatten(new.observation_space, episode.get_observations(-1))
    np.testing.assert_allclose(found, np.ravel(old(observation)), atol=1e-5)
