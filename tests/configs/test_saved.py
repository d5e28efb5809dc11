"""A config that is read back from the `params.pkl` of the project's own run."""

import pytest
from ray import cloudpickle
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from support.configs import as_object, migrate_script
from support.imported import imported

TRAIN = """
import os, pickle
ModelCatalog.register_custom_model("net", Net)
model = {"custom_model": "net", "custom_model_config": {"width": 7}}
config = {"env": Counter, "num_gpus": 1, "num_sgd_iter": 2, "model": model}
"""
REPLAY = """
def train():
    tune.run("PPO", config=config)

def restored(folder):
    with open(os.path.join(folder, "params.pkl"), "rb") as file:
        saved = pickle.load(file)
    saved["num_gpus"] = 0
    saved["model"]["custom_model"] = "net"
    return saved

def replay(folder):
    PPO(config=restored(folder))
"""
RESUME = """
def restored(folder):
    return pickle.load(open(f"{folder}/params.pkl", "rb"))

def train(folder):
    tune.run("PPO", config=restored(folder) if folder else config)
"""


@pytest.mark.parametrize(("script", "gpus"), [(REPLAY, 0), (RESUME, 1)])
def test_only_a_new_one_is_taken(script, gpus, tmp_path):
    done = migrate_script(TRAIN + script)
    assert not done.manual
    with imported(done.files, tmp_path / "project", "train") as train:
        (tmp_path / "params.pkl").write_bytes(cloudpickle.dumps(train.config))
        config = as_object(train.restored(tmp_path))
        assert (config.num_epochs, config.num_gpus_per_learner) == (2, gpus)
        assert SingleAgentEnvRunner(config=config).module.body.out_features == 7
        (tmp_path / "params.pkl").write_bytes(cloudpickle.dumps({"model": {"use_lstm": True}}))
        with pytest.raises(ValueError, match="old API stack"):
            train.restored(tmp_path)


@pytest.mark.parametrize(
    "script",
    [
        RESUME.replace("params.pkl", "mine.pkl"),
        REPLAY + 'tune.run("DQN", config={"env": Counter, "num_workers": 1})',
    ],
)
def test_reported_if_its_writer_is_unclear(script):
    assert "RM321" in migrate_script(TRAIN + script).codes("manual")


def test_a_script_that_only_restores_does_not_hold_the_training():
    done = migrate_script(TRAIN + REPLAY.replace('saved["model"]["custom_model"] = "net"', ""))
    assert done.codes("manual") == ["RM321"] and "RM200" in done.codes("automatic")
