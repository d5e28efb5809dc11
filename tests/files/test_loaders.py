"""Which files are taken for experiments, and what happens to the code that loads them."""

import json

import pytest
import yaml
from support.commands import MODEL
from support.migration import migrate

HEAD = """\
import argparse, glob, json, os, sys, yaml
from pathlib import Path
from ray import tune
from ray.rllib.algorithms.ppo import PPO, PPOConfig
"""
REGISTERS = """\
from ray.rllib.models import ModelCatalog
from model import Balancer
ModelCatalog.register_custom_model("net", Balancer)
"""
CONFIG = "env: CartPole-v1\nnum_workers: 1\nnum_sgd_iter: 2\n"
MOVED = "env: CartPole-v1\nnum_env_runners: 1\nnum_epochs: 2\n"
WITH_MODEL = CONFIG + "model:\n  custom_model: net\n"
ANY_FILE = "PPO(config=yaml.safe_load(open(sys.argv[1])))\n"
EXPERIMENTS = "tune.run_experiments(yaml.safe_load(open(sys.argv[1])))\n"


def nested(text, *keys):
    for key in reversed(keys):
        text = f"{key}:\n" + "".join(f"  {line}\n" for line in text.splitlines())
    return text


def experiment(run="PPO", config=CONFIG, rest=""):
    return f"run: {run}\n{rest}" + nested(config, "config")


def run(code, files, **options):
    has_model = any("custom_model" in text for text in files.values())
    model = {"model.py": MODEL} if has_model else {}
    return migrate({"train.py": HEAD + REGISTERS * has_model + code, **model, **files}, **options)


@pytest.mark.parametrize(
    "code",
    [
        "with open('conf/a.yaml') as f:\n    PPO(config=yaml.load(f, Loader=yaml.FullLoader))",
        "PPO(config=yaml.safe_load((Path(__file__).parent / 'conf' / 'a.yaml').read_text()))",
        "PPO(config=yaml.safe_load(open(os.path.join('conf', f'{sys.argv[1]}.yaml'))))",
        "PPO(config=yaml.safe_load(open('/home/me/project/conf/a.yaml')))",
        "for p in glob.glob('conf/*.yaml'):\n    tune.run('PPO', config=yaml.safe_load(open(p)))",
        "from ruamel.yaml import YAML\nPPO(config=YAML(typ='safe').load(open('conf/a.yaml')))",
        "PPOConfig().update_from_dict(yaml.safe_load(open('conf/a.yaml'))).build()",
        "PPO(config={**yaml.safe_load(open('conf/a.yaml')), 'seed': 1})",
        "def load(p):\n    with open(p) as f:\n"
        "        return json.load(f) if p.endswith('json') else yaml.safe_load(f)\n"
        "PPO(config=load(sys.argv[1]))",
        "args = argparse.ArgumentParser().parse_args()\n"
        "args.config = yaml.safe_load(open(args.config))\nPPO(config=args.config)",
        ANY_FILE,
    ],
)
def test_ways_to_load(code):
    migration = run(code, {"conf/a.yaml": CONFIG})
    assert (migration.files["conf/a.yaml"], migration.manual) == (MOVED, [])


@pytest.mark.parametrize(
    "code",
    [
        "tune.run_experiments(loaded)",
        "for spec in loaded.values():\n"
        "    tune.run(spec['run'], config=spec['config'], stop=spec['stop'])",
        "for name, spec in loaded.items():\n    tune.run(spec.pop('run'), name=name, **spec)",
        "spec = list(loaded.values())[0]\nspec.update({'name': 'a'})\n"
        "tune.run(spec['run'], config=spec['config'], stop=spec['stop'])",
        "",
    ],
)
def test_ways_to_launch_an_experiment(code):
    text = nested(experiment(rest="stop: {timesteps_total: 9}\n"), "one")
    migration = run("loaded = yaml.safe_load(open(sys.argv[1]))\n" + code, {"a.yaml": text})
    wanted = experiment(config=MOVED, rest="stop: {num_env_steps_sampled_lifetime: 9}\n")
    assert (migration.files["a.yaml"], migration.manual) == (nested(wanted, "one"), [])


def test_every_document_of_a_file():
    code = "for spec in yaml.safe_load_all(open('a.yaml')):\n    PPO(config=spec)"
    result = run(code, {"a.yaml": f"{CONFIG}---\n{CONFIG}"}).files["a.yaml"]
    assert result == f"{MOVED}---\n{MOVED}"


LOOK_ALIKES = {
    "settings.yaml": "num_workers: 4\nbatch_size: 32\nlr: 0.1\nmodel:\n  name: resnet\n",
    "small.yaml": "num_workers: 4\nlr: 0.1\n",
    "hyper.yaml": nested("num_sgd_iter: 2\nsgd_minibatch_size: 4\n", "algo_args"),
    "ci.yml": "test:\n  run: pg\n  env: {num_workers: 2}\n  config: {framework: pytest}\n",
    "chart.yaml": "replicas: {{ .Values.count }}\n{{- end }}\n",
    "logs/trial/params.json": json.dumps(yaml.safe_load(WITH_MODEL)),
    "logs/PPO_2021-01-01_10-00-00/config.yaml": WITH_MODEL,
    "saved.json": json.dumps({**yaml.safe_load(WITH_MODEL), "callbacks": "<class 'Mine'>"}),
}


def test_look_alikes_stay_as_they_are():
    migration = run(ANY_FILE, {"conf/a.yaml": WITH_MODEL, **LOOK_ALIKES})
    assert "rl_module_spec" in migration.files["conf/a.yaml"] and not migration.manual
    assert {path: migration.files[path] for path in LOOK_ALIKES} == LOOK_ALIKES


def test_one_helper_loads_a_config_and_own_settings():
    code = """
def load(path):
    return yaml.safe_load(open(path))
own = load("own.yaml")
PPO(config=load("a.yaml"))
print(own["num_workers"], load("a.yaml")["num_workers"])
"""
    migration = run(code, {"a.yaml": CONFIG, "own.yaml": CONFIG})
    assert (migration.files["a.yaml"], migration.files["own.yaml"]) == (MOVED, CONFIG)
    assert 'own["num_workers"], load("a.yaml")["num_env_runners"]' in migration.text


def test_values_that_code_picks_out_are_not_the_tools_to_rename_or_assume():
    code = """
own = yaml.safe_load(open("a.yaml"))
PPO(config={**own["rllib"], "num_gpus": own["num_gpus"],
            "sgd_minibatch_size": own["sgd_minibatch_size"]})
"""
    own = "num_gpus: 0\nsgd_minibatch_size: 4\n"
    migration = run(code, {"a.yaml": own + nested(CONFIG, "rllib")})
    assert migration.files["a.yaml"] == own + nested(MOVED, "rllib")
    assert 'own["num_gpus"]' in migration.text
    assert '"minibatch_size": own["sgd_minibatch_size"]' in migration.text


def test_each_script_takes_the_files_of_its_algorithm():
    dqn = "from ray.rllib.algorithms.dqn import DQN\n" + ANY_FILE.replace("PPO", "DQN")
    files = {
        "dqn.py": HEAD + dqn,
        "ppo/a.yaml": CONFIG,
        "dqn/a.yaml": "env: CartPole-v1\nframework: torch\nbuffer_size: 9\n",
    }
    migration = run(ANY_FILE, files)
    assert (migration.files["ppo/a.yaml"], migration.manual) == (MOVED, [])
    assert yaml.safe_load(migration.files["dqn/a.yaml"])["replay_buffer_config"]["capacity"] == 9


BLOCKED = CONFIG + "exploration_config: {type: Curiosity}\n"


def test_a_blocked_file_is_pinned_while_its_neighbour_moves():
    files = {
        "a.yaml": nested(experiment(config=WITH_MODEL), "one"),
        "b.yaml": nested(experiment(config=BLOCKED), "one"),
    }
    migration = run(EXPERIMENTS, files)
    assert {report.path for report in migration.manual} == {"b.yaml"}
    assert "python-object:Balancer" in migration.files["a.yaml"]
    assert "# TODO(rllib-migrate)" in migration.files["b.yaml"]
    pinned = yaml.safe_load(migration.files["b.yaml"])["one"]["config"]
    assert pinned["enable_rl_module_and_learner"] is False and pinned["num_epochs"] == 2

    cleared = migration.files["b.yaml"].replace("    exploration_config: {type: Curiosity}\n", "")
    finished = migrate({**migration.files, "b.yaml": cleared})
    assert finished.files["b.yaml"] == nested(experiment(config=MOVED), "one")


def test_a_later_file_adds_to_the_loaders_objects():
    first = run(ANY_FILE, {"a.yaml": WITH_MODEL})
    second = migrate({**first.files, "b.yaml": CONFIG + "observation_filter: MeanStdFilter\n"})
    assert second.text.count("with_objects(") == 1
    assert "Balancer=" in second.text and "env_to_module_connector=" in second.text
    assert second.files["a.yaml"] == first.files["a.yaml"]


def test_files_stay_together_if_their_loader_must_change():
    code = "config = yaml.safe_load(open(sys.argv[1]))\nconfig['num_gpus'] = 1\nPPO(config=config)"
    migration = run(code, {"a.yaml": CONFIG, "b.yaml": BLOCKED})
    assert yaml.safe_load(migration.files["a.yaml"])["enable_rl_module_and_learner"] is False
    assert "config['num_gpus'] = 1" in migration.text


@pytest.mark.parametrize(
    ("line", "only_in_one"),
    [
        ("config['lr'] = 0.1", "lr_schedule: [[0, 0.1], [9, 0.0]]\n"),
        ("config['env'] = 'Acrobot-v1'", "horizon: 5\n"),
    ],
)
def test_code_that_suits_only_one_file_is_reported(line, only_in_one):
    code = f"config = yaml.safe_load(open(sys.argv[1]))\n{line}\nPPO(config=config)"
    migration = run(code, {"a.yaml": CONFIG + only_in_one, "b.yaml": CONFIG})
    assert "RM382" in migration.codes("manual")
    assert line in migration.text and only_in_one in migration.files["a.yaml"]


def test_partial_puts_the_gap_where_the_file_is_loaded():
    text = WITH_MODEL + "exploration_config: {type: Curiosity}\n"
    migration = run(ANY_FILE, {"a.yaml": text}, partial=True)
    assert "TorchRLModule" in migration.files["model.py"]
    assert migration.text.index("raise NotImplementedError") < migration.text.index("safe_load")


@pytest.mark.parametrize("partial", [False, True])
def test_an_experiment_that_needs_objects_and_has_no_loader(partial):
    migration = run("", {"a.yaml": experiment(config=WITH_MODEL)}, partial=partial)
    config = yaml.safe_load(migration.files["a.yaml"])["config"]
    assert migration.codes("manual") == ["RM381"]
    assert config["model"] == {"custom_model": "net"}
    assert config["enable_rl_module_and_learner"] is False
    assert ("TorchRLModule" in migration.files["model.py"]) == partial


def test_an_experiment_without_a_loader_waits_for_a_config_that_cannot_be_traced():
    code = "import elsewhere\nPPO(config=elsewhere.read(sys.argv[1]))"
    migration = run(code, {"a.yaml": experiment()})
    assert "enable_rl_module_and_learner: false" in migration.files["a.yaml"]


@pytest.mark.parametrize("partial", [False, True])
def test_a_model_named_only_by_an_untraced_file(partial):
    text = nested("custom_model: net\n", "agents", "network")
    migration = run("", {"a.yaml": text}, partial=partial)
    assert migration.files["a.yaml"] == text and migration.codes("manual") == ["RM383"]
    assert ("TorchRLModule" in migration.files["model.py"]) == partial
    assert ("raise NotImplementedError" in migration.files["model.py"]) == partial


def test_a_name_that_code_takes_from_its_own_settings():
    code = """
own = yaml.safe_load(open("a.yaml"))
PPO(config={"env": "CartPole-v1", "model": {"custom_model": own["custom_model"]}})
"""
    migration = run(code, {"a.yaml": "custom_model: net\n"})
    assert migration.files["a.yaml"] == "custom_model: net\n" and not migration.manual
    assert "register_model(" in migration.text


def test_a_loader_that_the_model_imports_does_not_import_the_model():
    files = {
        "model.py": "import settings\n" + MODEL,
        "settings.py": "import yaml\nCONFIG = yaml.safe_load(open('a.yaml'))\n",
        "a.yaml": WITH_MODEL,
    }
    migration = run("from settings import CONFIG\nPPO(config=CONFIG)", files)
    assert not migration.manual and "rl_module_spec" in migration.files["a.yaml"]
    assert "from model" not in migration.files["settings.py"]


def test_tunes_options_in_a_file_without_a_loader():
    text = experiment(rest="checkpoint_freq: 5\nlocal_dir: /results\n")
    loaded = yaml.safe_load(migrate({"a.yaml": text}).files["a.yaml"])
    assert loaded.keys() == {"run", "config", "checkpoint_config", "storage_path"}
    assert loaded["checkpoint_config"] == {"checkpoint_frequency": 5}


def test_a_relative_path_stays_in_the_file():
    files = {
        f"{name}.yaml": nested(experiment(rest=f"local_dir: {name}\n"), "one") for name in "ab"
    }
    migration = run(EXPERIMENTS, files)
    assert "storage_path: python-object:absolute:b\n" in migration.files["b.yaml"]
    assert migration.text.count("lambda path: os.path.abspath(path)") == 1


def test_a_setting_with_a_tag_of_the_users_does_not_hold_back_the_renames():
    text = CONFIG.replace("num_sgd_iter: 2", "prioritized_replay: !choice [true, false]")
    code = "from ray.rllib.algorithms.dqn import DQN\nDQN(config=yaml.load(open('a.yaml'), Mine))"
    migration = run(code, {"a.yaml": text})
    assert migration.manual and "num_env_runners: 1" in migration.files["a.yaml"]
    assert "prioritized_replay: !choice [true, false]" in migration.files["a.yaml"]


def test_arguments_that_reach_tune_through_functions_and_unpacking():
    script = """
        import sys, yaml
        from ray import tune

        def load(path):
            return yaml.safe_load(open(path))

        def arguments(path):
            loaded = load(path)
            return {"run_or_experiment": loaded["algorithm"], **loaded["tune"]}

        def settings(path):
            return {**load(path)["rl"]}

        tune.run(**arguments(sys.argv[1]), config=settings(sys.argv[1]))
    """
    file = "algorithm: PPO\n" + nested(CONFIG, "rl") + "tune:\n  local_dir: /data\n"
    moved = yaml.safe_load(migrate({"train.py": script, "a.yaml": file}).files["a.yaml"])
    assert (moved["rl"], moved["tune"]) == (yaml.safe_load(MOVED), {"storage_path": "/data"})


def test_a_registered_env_tells_that_tune_runs_rllib():
    script = """
        import pickle, sys
        from ray import tune

        tune.register_env("maze", print)
        tune.run(sys.argv[1], config=pickle.load(sys.stdin.buffer))
    """
    assert "RM321" in migrate(script).codes("manual")


LOAD = "yaml.safe_load(open('a.yaml'))"


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        (["x", "y"], f"for key, part in {LOAD}['x'].items():\n    PPO(config=dict(**part))"),
        (["x"], f"_, part = {LOAD}.popitem()\nPPO(config=part.copy())"),
        (["x"], f"PPO(config=next(iter({LOAD}.values())))"),
        (["x"], f"base = {{'lr': 1}}\nbase.update({LOAD}.get('x'))\nPPO(config=base)"),
        ([], f"args = parse()\nargs.settings = {LOAD}\nPPO(config=args.settings)"),
        ([], f"class S:\n    def __init__(self):\n        self.c = {LOAD}\nPPO(config=S().c)"),
        ([], f"def read():\n    return {LOAD}\nget = read\nPPO(config=get())"),
        (["config"], f"tune.run('PPO', **{LOAD})"),
    ],
)  # fmt: skip
def test_looking_back_from_the_config_misses_no_way_from_the_file(keys, code):
    files = {"a.yaml": nested(CONFIG, *keys)}
    quick = run(code, files)
    assert "num_env_runners: 1" in quick.files["a.yaml"]
    assert quick == run(code, files, skip_nothing=True)


def test_a_load_that_only_gives_a_value_connects_nothing():
    code = f"PPO(config={{'num_sgd_iter': 2, 'env_config': {LOAD}}}, **{LOAD}['more'])"
    files = {"a.yaml": CONFIG}
    quick = run(code, files)
    assert quick.files["a.yaml"] == CONFIG and "num_epochs" in quick.files["train.py"]
    assert quick == run(code, files, skip_nothing=True)
