"""A whole Algorithm opens the converted checkpoint, samples with it and trains on."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest
import ray
import torch
from ray import cloudpickle
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from support.checkpoints import (
    FIXTURES,
    expected,
    learner_state,
    old_checkpoint,
    open_module,
    ported,
    run_command,
)


@pytest.fixture
def convert(tmp_path, hand_ports, monkeypatch, ray_cluster):
    import envs

    cloudpickle.register_pickle_by_value(envs)  # Remote workers cannot import the fixtures.
    monkeypatch.setenv("HOME", str(tmp_path))  # For ~/ray_results.

    def convert(case, version, config):
        monkeypatch.setattr(hand_ports, "config", config, raising=False)
        result = run_command(old_checkpoint(case, version), tmp_path / "new", ported("config"))
        assert result.exit_code == 0, result.output
        del sys.modules["ported"]  # As in the later process that opens the checkpoint.
        return tmp_path / "new"

    yield convert
    cloudpickle.unregister_pickle_by_value(envs)


def updates(state):
    return {
        float(weight["step"])
        for optimizer in state["optimizer"].values()
        for weight in optimizer["state"]["state"].values()
    }


def open_checkpoint(config, new):
    return Algorithm.from_checkpoint(str(new))


def build_and_restore(config, new):
    """The recipe in docs/checkpoint.md."""
    algo = config.build_algo()
    algo.env_runner_group.foreach_env_runner(lambda runner: None)
    algo.restore(str(new))
    return algo


@pytest.mark.parametrize(
    "resume, local_runner",
    [(open_checkpoint, True), (open_checkpoint, False), (build_and_restore, True)],
)
def test_a_remote_runner_samples_with_the_old_policy(resume, local_runner, convert, hand_ports):
    class SlowToUpdate(hand_ports.Scaled):
        """Like a large model, it is still taking its first weights when the next are sent."""

        def set_state(self, state):
            if ray.get_runtime_context().worker.mode == ray.WORKER_MODE:
                time.sleep(0.3)
            super().set_state(state)

    config = hand_ports.custom().rl_module(rl_module_spec=RLModuleSpec(module_class=SlowToUpdate))
    config.env_runners(num_env_runners=1, create_local_env_runner=local_runner)
    new = convert("custom", "1.13", config)
    algo = resume(config, new)
    try:
        ((statistics, episodes),) = algo.env_runner_group.foreach_env_runner(
            lambda runner: (runner._env_to_module.get_state(), runner.sample(num_timesteps=8)),
            local_env_runner=False,
        )
        assert statistics["MeanStdFilter"][None]["running_stats"][0]["num_pushes"] == 73
        seen = torch.as_tensor(episodes[0].get_observations()[:-1])
        np.testing.assert_allclose(
            episodes[0].get_extra_model_outputs("action_dist_inputs"),
            open_module(new).forward_inference({"obs": seen})["action_dist_inputs"],
            atol=1e-5,
        )
        assert algo.train()["training_iteration"] == 3
    finally:
        algo.stop()


@pytest.mark.parametrize(
    "case, version",
    [("mlp", "2.2"), ("agents", "2.9"), ("lstm", "2.61"), ("dqn", "1.13"), ("sac", "2.9")],
)
def test_training_resumes(case, version, convert, hand_ports):
    new = convert(case, version, getattr(hand_ports, case)())
    algo = Algorithm.from_checkpoint(str(new))
    try:
        result = algo.train()
        assert result["training_iteration"] == 3
        sampled = result["env_runners"]["num_env_steps_sampled"]
        total = expected(case, version)["env_steps"] + sampled
        assert result["num_env_steps_sampled_lifetime"] == total
        now = updates(algo.learner_group.get_state()["learner"])
        assert max(now) > max(updates(learner_state(new))) > 1
        assert algo.save_to_path(new.with_name("next"))
    finally:
        algo.stop()


def test_evaluation_uses_the_old_filter(convert, hand_ports):
    config = hand_ports.custom().evaluation(evaluation_interval=1, evaluation_duration=1)
    algo = Algorithm.from_checkpoint(str(convert("custom", "2.2", config)))
    try:
        algo.evaluate()
        statistics = algo.eval_env_runner._env_to_module.get_state()["MeanStdFilter"][None]
        assert statistics["running_stats"][0]["num_pushes"] >= 73
    finally:
        algo.stop()


@pytest.mark.parametrize("source", [["--config", "train.py"], ["--", "python", "train.py"]])
def test_opening_needs_neither_this_tool_nor_the_script(source, tmp_path):
    script = tmp_path / "train.py"
    script.write_text(
        (FIXTURES / "by_hand" / "ported.py").read_text() + "\ncustom().build_algo()\n"
    )
    environment = {**os.environ}
    environment["PYTHONPATH"] = os.pathsep.join([str(FIXTURES / "project"), *sys.path])
    command = ["checkpoint", old_checkpoint("custom"), "-o", "new", *source]
    done = subprocess.run(
        [sys.executable, "-m", "rllib_migrate.cli", *command],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")

    script.unlink()
    code = (
        "import pathlib, pickle, sys; sys.modules['rllib_migrate'] = None;"
        "[pickle.loads(file.read_bytes()) for file in pathlib.Path('new').rglob('*.pkl')]"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
