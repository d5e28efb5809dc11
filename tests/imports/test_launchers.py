import inspect
import os

import pytest
from support.migration import migrate

HEAD = "import os\nimport ray\nfrom ray import air, tune\nray, air, tune, os\n"


def launched(text):
    done = migrate(HEAD + text + "\n", select=("RM12",))
    return done.text.removeprefix(HEAD).rstrip("\n"), done.codes("manual")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('tune.run(f, local_dir="/r")', 'tune.run(f, storage_path="/r")'),
        ('tune.run(f, local_dir="r")', 'tune.run(f, storage_path=os.path.abspath("r"))'),
        ('tune.run(f, storage_path="r")', 'tune.run(f, storage_path=os.path.abspath("r"))'),
        ('tune.run(f, local_dir="r", storage_path=s)', "tune.run(f, storage_path=s)"),
        (
            'o = {"local_dir": "/r", "queue_trials": True}\ntune.run(f, **o)',
            'o = {"storage_path": "/r"}\ntune.run(f, **o)',
        ),
        (
            'tune.run_experiments({"a": {"checkpoint_freq": 2}})',
            'tune.run_experiments({"a": {"checkpoint_config": {"checkpoint_frequency": 2}}})',
        ),
        (
            'e = load()\ne[name]["local_dir"] = "/r"\ntune.run_experiments(e)',
            'e = load()\ne[name]["storage_path"] = "/r"\ntune.run_experiments(e)',
        ),
        ("ray.init(local_mode=a.debug, temp_dir=d)", "ray.init(_temp_dir=d)"),
        ("tune.run(f, upload_dir=None)", "tune.run(f)"),
        (
            "tune.Tuner(f, run_config=air.RunConfig(checkpoint_config=air.CheckpointConfig()))",
            "tune.Tuner(f, run_config=tune.RunConfig(checkpoint_config=tune.CheckpointConfig()))",
        ),
        ("tune.report(a=1, **b)", 'tune.report({"a": 1, **b})'),
        ("tune.report(**b)", "tune.report(b)"),
        ("g(tune.function(lambda a: a))", "g(lambda a: a)"),
        ('name = "Impala"\ntune.run(name)', 'name = "IMPALA"\ntune.run(name)'),
    ],
)
def test_launcher_is_rewritten(before, after):
    assert launched(before) == (after, [])


@pytest.mark.parametrize("given", [None, "~/r", "r/s", "/r"])
def test_any_local_dir_means_the_same_folder(given):
    text, _ = launched("tune.run(f, local_dir=args.folder)")
    tune = type("tune", (), {"run": lambda f, storage_path: storage_path})
    scope = {"tune": tune, "f": 0, "os": os, "args": type("args", (), {"folder": given})}
    assert eval(text, scope) == (given and os.path.abspath(os.path.expanduser(given)))


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("tune.run(f, loggers=[Mine])", "RM122"),
        ('tune.Experiment("a", f, checkpoint_score_attr="min-loss")', "RM123"),
        ('n = "Impala"\nassert n == other\ntune.run(n)', "RM127"),
        ("ray.rllib.algorithms.ppo.PPO(config={}, logger_creator=make)", "RM129"),
    ],
)
def test_launcher_is_reported(text, code):
    assert launched(text)[1] == [code]


@pytest.mark.parametrize(
    "text",
    [
        "snapshot_download(local_dir='r')\nmine.init(local_mode=True)\nx = 'Impala'",
        "ray.init(local_mode=False)\ntune.report({'a': 1})\ntune.run(f, checkpoint_freq=2)",
        "tune.run(f, storage_path='s3://bucket')\nMine(logger_creator=make)",
        "o = {'local_dir': '/r'}\nprint(o['local_dir'])",
        "from ray.train.torch import TorchTrainer\n"
        "tune.Tuner(TorchTrainer(f, run_config=air.RunConfig()))",
    ],
)
def test_look_alikes_stay(text):
    assert launched(text) == (text, [])


def test_a_class_imported_by_name_moves_with_its_import():
    text = "from ray.train import RunConfig\nfrom ray.tune import Tuner\nTuner(f, x=RunConfig())\n"
    assert migrate(text).text == text.replace("ray.train", "ray.tune")


def test_option_tables_agree_with_ray():
    import ray
    from ray import tune
    from rllib_migrate.codemods.rules.imports import arguments as a
    from rllib_migrate.codemods.rules.imports import launcher_options as tables
    from rllib_migrate.codemods.rules.imports.algorithm_name import ALGORITHM_NAMES
    from rllib_migrate.codemods.rules.imports.experiment_checkpoints import CHECKPOINT_OPTIONS
    from rllib_migrate.codemods.rules.imports.tunes_own_class import TUNES_OWN

    launchers = {
        a.INIT: ray.init,
        a.RUN: tune.run,
        a.RUN_EXPERIMENTS: tune.run_experiments,
        a.EXPERIMENT: tune.Experiment,
        a.SYNC_CONFIG: tune.SyncConfig,
    }

    def takes(launcher, name):
        function = launchers[launcher]
        hidden = launcher == a.INIT and f'"{name}",' in inspect.getsource(function)
        return name in inspect.signature(function).parameters or hidden

    for table in tables.RENAMED, tables.DROPPED, tables.GONE:
        for launcher, names in table.items():
            # These two are still in the signature, only to raise an error.
            assert {n for n in names if takes(launcher, n)} <= {"local_mode", "upload_dir"}
    assert all(takes(a.INIT, new) for new in tables.RENAMED[a.INIT].values())
    options = inspect.signature(tune.CheckpointConfig).parameters
    for old, new in CHECKPOINT_OPTIONS.items():
        assert new in options
        assert not takes(a.EXPERIMENT, old)
    assert "isinstance(checkpoint_config, dict)" in inspect.getsource(tune.Experiment.__init__)
    assert all(hasattr(tune, name) for name in TUNES_OWN)
    from ray.rllib.algorithms.registry import ALGORITHMS

    assert all(old not in ALGORITHMS and new in ALGORITHMS for old, new in ALGORITHM_NAMES.items())


def test_tune_accepts_a_rewritten_experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, _ = launched(
        "class Job(tune.Trainable): ...\n"
        "made = tune.Experiment('a', Job, local_dir='out', checkpoint_freq=3, "
        "keep_checkpoints_num=2)"
    )
    exec(HEAD + text, scope := {"__name__": "__main__"})
    made = scope["made"]
    assert made.storage.storage_fs_path == str(tmp_path / "out")
    assert (made.checkpoint_config.checkpoint_frequency, made.checkpoint_config.num_to_keep) == (
        3,
        2,
    )
