"""Before Ray 2.7, each `save` into one folder made a checkpoint of its own."""

import pytest
from support.blocks import load_blocks
from support.migration import migrate

RAY_ONE = 'from ray.rllib.agents.ppo import PPOTrainer\nalgo = PPOTrainer({"framework": "torch"})\n'
RAY_TWO = 'from ray.rllib.algorithms.ppo import PPO\nalgo = PPO({"framework": "torch"})\n'


@pytest.mark.parametrize(
    "start, pin, numbered",
    [
        (RAY_ONE, "ray", True),
        (RAY_TWO, "ray==2.6.3", True),
        (RAY_TWO, "ray==2.7.0", False),
        (RAY_TWO, "ray>=2.0", False),
    ],
)
def test_only_code_for_an_older_ray_gets_numbered_folders(start, pin, numbered):
    moved = migrate({"train.py": start + 'print(algo.save("out"))\n', "requirements.txt": pin})
    assert ('print(save_numbered(algo, "out"))' in moved.text) is numbered


def test_earlier_checkpoints_survive(ray_cluster, tmp_path, monkeypatch):
    from ray.rllib.algorithms.ppo import PPOConfig

    monkeypatch.chdir(tmp_path)
    config = PPOConfig().environment("CartPole-v1").env_runners(num_env_runners=0)
    algo = config.training(train_batch_size_per_learner=8, minibatch_size=8).build_algo()
    save = load_blocks("save_numbered").save_numbered
    paths = [save(algo, "out")]
    algo.train()
    paths.append(save(algo, "out"))
    assert paths == [str(tmp_path / "out" / f"checkpoint_00000{n}") for n in (0, 1)]
    algo.restore(paths[0])
    assert algo.iteration == 0
    algo.restore(paths[1])
    assert algo.iteration == 1
    assert save(algo).startswith(algo.logdir)
    algo.stop()


LOOP = "for i in range(9):\n    algo.train()\n    {}\n"


@pytest.mark.parametrize(
    "text",
    [
        "import gym\n" + RAY_TWO + LOOP.format('algo.save("out")'),
        RAY_TWO.replace('"torch"', '"torch", "soft_horizon": False') + 'algo.save("out")\n',
        RAY_TWO + LOOP.format('print("Saved to " + algo.save("out"))'),
    ],
)
def test_unpinned_code_that_shows_its_age_gets_numbered_folders(text):
    assert 'save_numbered(algo, "out")' in migrate(text).text


@pytest.mark.parametrize("folder, noted", [('"out"', True), ('f"out/{i}"', False)])
def test_a_loop_that_may_have_relied_on_them_is_told(folder, noted):
    start = RAY_TWO.replace('"torch"', '"torch", "num_workers": 1')
    moved = migrate(start + LOOP.format(f"algo.save({folder})"))
    assert "save_numbered" not in moved.text
    assert ("RM602" in moved.codes("note")) is noted
