"""The example in fixtures/files is what the tool writes, and it trains."""

import runpy
from pathlib import Path

import pytest
import yaml
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.ppo import PPOConfig
from support.blocks import load_blocks
from support.migration import migrate, read_project
from support.stacks import loaded_config

EXAMPLE = Path(__file__).parents[2] / "fixtures/files"
FILE = "experiments/cartpole.yaml"


def test_the_example():
    migration = migrate(read_project(EXAMPLE / "before"))
    assert not migration.manual
    del migration.files["rl_blocks.py"]
    assert migration.files == read_project(EXAMPLE / "after")


def test_two_stages_give_what_one_run_gives():
    first = migrate(read_project(EXAMPLE / "before"), keep_old_stack=True)
    config = PPOConfig().update_from_dict(yaml.safe_load(first.files[FILE])["cartpole"]["config"])
    assert (config.enable_rl_module_and_learner, config.num_epochs) == (False, 2)
    twice, once = migrate(first.files).files, migrate(first.before).files
    assert yaml.safe_load(twice.pop(FILE)) == yaml.safe_load(once.pop(FILE))
    assert twice == once


def test_the_example_trains_and_stops(tmp_path, ray_cluster):
    before = read_project(EXAMPLE / "before")
    before[FILE] += f"  local_dir: {tmp_path / 'results'}\n  checkpoint_at_end: true\n"
    files = migrate(before).files
    # Tune's trial runs in another process, which cannot import from this folder.
    files["train.py"] += (
        "\nimport model, rl_blocks\nfrom ray import cloudpickle\n"
        "from ray.rllib.algorithms.ppo import PPOConfig\nconfig = PPOConfig()\n"
        "cloudpickle.register_pickle_by_value(model)\n"
        "cloudpickle.register_pickle_by_value(rl_blocks)\n"
    )
    with loaded_config(files, tmp_path):
        (trial,) = runpy.run_path(str(tmp_path / "train.py"))["main"](tmp_path / FILE)
        algorithm = Algorithm.from_checkpoint(trial.checkpoint.path)
    assert trial.last_result["num_env_steps_sampled_lifetime"] == 128
    assert (algorithm.config.num_epochs, algorithm.config.minibatch_size) == (2, 32)
    assert algorithm.get_module().pi.in_features == 16
    assert "PooledMeanStdFilter" in [type(c).__name__ for c in algorithm.env_runner._env_to_module]
    algorithm.stop()


def test_with_objects():
    with_objects = load_blocks("with_objects").with_objects
    text = "a: &a {x: 'python-object:one', y: 'python:3.11'}\nb: [*a]\n"
    (loaded,) = with_objects(yaml.safe_load_all(text), one=int)
    assert loaded["a"] == {"x": int, "y": "python:3.11"} and loaded["b"][0] is loaded["a"]
    assert with_objects(["python-object:one:c:/x"], one=str.upper) == ["C:/X"]
    with pytest.raises(KeyError, match="pass one="):
        with_objects(yaml.safe_load(text))
