"""Migrates a few lines that stand below an old config and its algorithm."""

import textwrap

from support.migration import migrate

MARK = "# Below: the code under test.\n"
HEADER = f"""\
import os
import pandas as pd
import torch
from ray import tune
from ray.rllib.algorithms.ppo import PPO, PPOConfig
from ray.rllib.policy.policy import Policy

config = PPOConfig().environment("CartPole-v1").training(model={{"fcnet_hiddens": [8]}})
algo = config.build_algo()
{MARK}"""
PINNED = "enable_rl_module_and_learner=False"


def run(source, **options):
    """The migration, and what has become of the lines."""
    moved = migrate(HEADER + textwrap.dedent(source).strip() + "\n", **options)
    return moved, moved.text.partition(MARK)[2].strip()


def stays(source):
    moved, text = run(source)
    return text == source and not moved.manual
