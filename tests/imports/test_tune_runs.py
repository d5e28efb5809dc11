"""Code around a Tune run that Ray 1.x accepted, run on today's Tune."""

import ast
from pathlib import Path

import pytest
from support.imported import imported
from support.migration import migrate

SEARCH = """
import os, tempfile
from ray import tune

def search(folder):
    def train(config, reporter):
        reporter(score=1)
        reporter(**{"score": 2})
        with tempfile.TemporaryDirectory() as saved:
            tune.report({"score": 3}, checkpoint=tune.Checkpoint(saved))

    class Watch(tune.Callback):
        def on_trial_result(self, iteration, trials, trial, result, **info):
            assert os.path.isdir(trial.logdir)

    analysis = tune.run(
        train, local_dir=folder, metric="score", mode="max", callbacks=[Watch()],
        sync_config=tune.SyncConfig(syncer=None),
    )
    best = analysis.get_best_trial()
    return {
        "folders": {analysis.best_logdir, analysis.get_best_logdir("score"), best.logdir},
        "checkpoints": {best.checkpoint.value, analysis.trials[0].checkpoint.dir_or_data},
        "above": os.path.dirname(analysis.get_last_checkpoint()),
        "of result": tune.ResultGrid(analysis).get_best_result().log_dir,
        "by trial": analysis.get_trial_checkpoints_paths(trial=best, metric="score"),
        "by folder": analysis.get_trial_checkpoints_paths(best.logdir),
        "scores": list(analysis.trial_dataframes[best.logdir]["score"]),
    }
"""
RLLIB = "from ray.rllib.algorithms.ppo import PPO\nfrom ray import tune\n"


def test_reports_and_paths(ray_cluster, tmp_path):
    done = migrate(SEARCH)
    assert not done.manual
    with imported(done.files, tmp_path / "code", "train") as train:
        found = train.search(str(tmp_path / "results"))
    (folder,), (checkpoint,) = found["folders"], found["checkpoints"]
    assert Path(checkpoint).parent == Path(folder) and Path(checkpoint).is_dir()
    assert found["by trial"] == found["by folder"] == [(checkpoint, 3)]
    assert found["above"] == found["of result"] == folder
    assert found["scores"] == [1, 2, 3]


def test_the_metric_moves_also_in_two_steps():
    text = f"""{RLLIB}found = tune.run(PPO, config={{"env": "CartPole-v1", "num_workers": 0}})
found.get_trial_checkpoints_paths(found.trials[0], "episode_reward_mean")
"""
    for start in text, migrate(text, keep_old_stack=True).files:
        assert '[0], "env_runners/episode_return_mean")' in migrate(start).text


def test_a_reporter_that_is_passed_on_is_reported():
    text = f"{RLLIB}def train(config, reporter):\n    loop(PPO, reporter)\ntune.run(train)\n"
    assert migrate(text).codes("manual") == ["RM134"]


@pytest.mark.parametrize(
    "text",
    [
        "def show(config, reporter):\n    reporter(score=1)\n",
        "def show(algo, args):\n    return algo.logdir, args.checkpoint.value\n",
        "class Search:\n    best_logdir = None\nprint(Search().best_logdir)\n",
    ],
)
def test_look_alikes_stay(text):
    text = f"from ray import tune\ntune\n{text}"
    assert migrate(text).text == text


@pytest.mark.parametrize(
    "text",
    [
        "import keeper\nsaver = keeper.Saver()\nopen(saver.get_best_checkpoint())\n",
        "from finder import search\nprint(search().best_logdir)\n",
        "import finder\nstudy = finder.study()\nfor one in study.trials:\n    print(one.logdir)\n",
    ],
)
def test_members_of_another_library_are_reported(text):
    text = f"from ray import tune\ntune\n{text}"
    done = migrate(text)
    assert done.codes("manual") == ["RM135"]
    assert ast.dump(ast.parse(done.text)) == ast.dump(ast.parse(text))


def test_a_stored_analysis_is_still_converted():
    text = "import pickle\nfrom ray import tune\ntune\nprint(pickle.loads(b'').best_logdir)\n"
    assert "pickle.loads(b'').best_trial.path" in migrate(text).text
