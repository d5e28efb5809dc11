"""An algorithm that only an option's default names."""

import pytest
from support.migration import migrate

SCRIPT = """
import argparse
from ray import tune

parser = argparse.ArgumentParser()
parser.add_argument("--run", default="PPO")
args = parser.parse_args()
config = {"env": "CartPole-v1", "num_workers": 0, "model": {"fcnet_hiddens": [4]}}
if TEST:
    config["gamma"] = 0.9
tune.run(args.run, config=config)
"""


@pytest.mark.parametrize("test", ['args.run == "DQN"', 'args.run.lower() in ("ppo", "sac")'])
def test_a_branch_for_another_algorithm_is_reported(test):
    moved = migrate(SCRIPT.replace("TEST", test))
    assert moved.codes("manual") == ["RM325"] and "enable_rl_module" not in moved.text
    assert migrate(moved.files).codes("manual") == ["RM325"]


@pytest.mark.parametrize("test", ['args.run != "PPO"', 'args.run == "IMPALA"', 'name == "DQN"'])
def test_other_branches_are_not(test):
    assert not migrate(SCRIPT.replace("TEST", test)).manual
