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
        "def show(found):\n    return found.best_logdir\n",
        "def show(found):\n    return found.get_best_logdir('score')\n",
        "def show(found):\n    return found.trials[0].logdir\n",
        "def show(found):\n    return found.best_trial.checkpoint.value\n",
        "def show(found):\n    return open(found.get_best_checkpoint())\n",
        "def show(found):\n    return found.get_trial_checkpoints_paths('a')\n",
        "def show(found: tune.ExperimentAnalysis | Other):\n    return found.best_logdir\n",
        "def keep(own, found):\n    own.best_logdir = found.best_logdir\n",
        "import pickle\nprint(pickle.loads(b'').best_logdir)\n",
        "print(tune.run(print).best_config['saver'].best_logdir)\n",
        "def show(given):\n    return (given or tune.run(print)).best_logdir\n",
        "class Own:\n    best_logdir = 1\nfor a in Own(), tune.run(print):\n    a.best_logdir\n",
    ],
)
def test_members_of_an_owner_that_may_not_be_tunes_are_reported(text):
    text = f"from ray import tune\ntune\n{text}"
    done = migrate(text)
    assert done.codes("manual") == ["RM135"]
    assert ast.dump(ast.parse(done.text)) == ast.dump(ast.parse(text))


@pytest.mark.parametrize(
    "text",
    [
        "def show(found: tune.ExperimentAnalysis):\n    return found.OLD\n",
        "def show(found: tune.ExperimentAnalysis | None):\n    return found.OLD\n",
        "def show(found):\n    return found.OLD\nshow(tune.run(print))\n",
        "found = None\nif tune:\n    found = tune.ExperimentAnalysis('a')\nfound.OLD\n",
        "for found in [tune.run(f) for f in (min, max)]:\n    found.OLD\n",
        "every = []\nevery.append(tune.run(print))\nevery[0].OLD\n",
        "tune.Tuner(print).fit()._experiment_analysis.OLD\n",
        "class Own:\n    def go(self):\n        self.best_logdir = tune.run(print).OLD\n",
    ],
)
@pytest.mark.parametrize(
    ("old", "new"), [("best_logdir", "best_trial.path"), ("trials[0].logdir", "trials[0].path")]
)
def test_evidence_of_tune(text, old, new):
    text = f"from ray import tune\n{text}"
    assert migrate(text.replace("OLD", old)).text == text.replace("OLD", new)


@pytest.mark.parametrize(
    ("body", "is_tunes"),
    [
        ("print(trial.logdir)", True),
        ("for trial in trials:\n            print(trial.logdir)", True),
        ("self.show(trial)\n    def show(self, trial):\n        print(trial.logdir)", True),
        ("for trial in other.jobs():\n            print(trial.logdir)", False),
        ("trial = other.Job()\n        print(trial.logdir)", False),
        ("self.show(other.Job())\n    def show(self, trial):\n        print(trial.logdir)", False),
        ("pass\n    def show(self, trial):\n        print(trial.logdir)", False),
    ],
)
def test_only_the_trial_that_tune_gives_a_callback_is_rewritten(body, is_tunes):
    done = migrate(
        "import other\nfrom ray import tune\nclass Watch(tune.Callback):\n"
        f"    def on_trial_start(self, iteration, trials, trial, **info):\n        {body}\n"
    )
    assert ("print(trial.local_path)" in done.text) == is_tunes
    assert done.codes("manual") == ([] if is_tunes else ["RM135"])
