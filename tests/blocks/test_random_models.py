"""A random old model is either converted exactly or reported. RANDOM_MODELS=1000 tries more."""

import os

import pytest
from support.migration import migrate
from support.random_models import random_project
from support.stacks import assert_same_model

SEEDS = range(int(os.environ.get("RANDOM_MODELS", "40")))


@pytest.mark.parametrize("seed", SEEDS)
def test_no_model_differs_in_silence(seed, tmp_path):
    migration = migrate(random_project(seed), action_columns="all" if seed % 3 == 0 else "inputs")
    if migration.manual:
        assert "TorchRLModule" not in migration.files["model.py"]
    else:
        assert_same_model(migration.before, migration.files, tmp_path)


def test_most_models_are_converted():
    reported = [seed for seed in SEEDS[:20] if migrate(random_project(seed)).manual]
    assert len(reported) <= 2
