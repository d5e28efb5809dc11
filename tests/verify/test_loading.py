"""The forms of `--config`, and the ways in which a script starts training."""

import pytest
from rllib_migrate.runtime.loading import ConfigError, import_source, load_config
from support.verify import inside

IMPORTS = "import ray\nfrom ray import tune\nfrom ray.rllib.algorithms import dqn\n"


@pytest.fixture
def load(tmp_path):
    def run(text, spec="script.py:config", algorithm=None):
        file = tmp_path / spec.partition(":")[0]
        file.write_text(IMPORTS + text if file.suffix == ".py" else text)
        with inside(tmp_path):
            return load_config(f"{tmp_path}/{spec}", algorithm)

    return run


@pytest.mark.parametrize(
    "script",
    [
        "config = dqn.DQNConfig().training(gamma=0.5)",
        "config = lambda: dqn.DQNConfig().training(gamma=0.5)",
        "config = {'gamma': 0.5}\nif __name__ == '__main__': tune.run('DQN', config=config)",
        "ray.init()\ndqn.DQN(config={'gamma': 0.5}).train()",
        "dqn.DQNConfig().training(gamma=0.5).build_algo()",
        "tune.run('DQN', config={'gamma': tune.grid_search([0.5, 0.9])})",
        "config = dqn.DQNConfig().training(gamma=tune.grid_search([0.5, 0.9]))",
        "tune.Tuner(dqn.DQN, param_space={'gamma': tune.choice([0.5])}).fit()",
        "tune.run_experiments({'a': {'run': 'DQN', 'config': {'gamma': 0.5}}})",
        "def f(c, g): dqn.DQN(config={'gamma': c['x'] * g})\n"
        "tune.run(tune.with_parameters(f, g=0.25), config={'x': tune.grid_search([2])})",
        "def config():\n try: tune.run('DQN', config={'gamma': 0.5})\n except Exception: pass",
        "import argparse\nargparse.ArgumentParser().parse_args()\n"
        "config = dqn.DQNConfig().training(gamma=0.5)",
    ],
)
def test_python_forms(load, script):
    config = load(script)
    assert (type(config).__name__, config.gamma) == ("DQNConfig", 0.5)


@pytest.mark.parametrize(
    ("text", "spec", "algorithm"),
    [
        ("env: Pong\ngamma: 0.5", "a.yaml", "dqn"),
        ("\ufeffrun: DQN\r\nenv: Pong\r\nconfig: {gamma: 0.5}", "a.yml", None),
        ("one: {run: DQN, env: Pong, config: {gamma: 0.5}}", "a.yaml", None),
        ("one: {run: PPO}\ntwo: {run: DQN, config: {env: Pong, gamma: 0.5}}", "a.yaml:two", None),
    ],
)
def test_yaml_forms(load, text, spec, algorithm):
    config = load(text, spec, algorithm)
    assert (type(config).__name__, config.gamma, config.env) == ("DQNConfig", 0.5, "Pong")


@pytest.mark.parametrize(
    ("text", "spec", "message"),
    [
        ("other = 1", "script.py:config", "defines no `config`"),
        ("config = 1", "script.py:config", "not int"),
        ("config = {}", "script.py:config", "--algorithm"),
        ("run: A3C", "a.yaml", "no algorithm 'A3C'"),
        ("a: {run: PPO}\nb: {run: PPO}", "a.yaml", "several experiments"),
        ("key: 'secret", "a.yaml", r"a.yaml:1 is not plain YAML$"),
    ],
)
def test_unusable_config(load, text, spec, message):
    with pytest.raises(ConfigError, match=message):
        load(text, spec)


def test_a_file_in_a_package_without_init_finds_its_blocks(tmp_path):
    folder = tmp_path / "study" / "Nets"
    folder.mkdir(parents=True)
    (folder / "Nets.py").touch()
    (folder / "rl_blocks.py").write_text("SIZE = 3")
    (folder / "vision.py").write_text("from Nets.rl_blocks import SIZE")
    with inside(tmp_path):
        assert import_source(str(folder / "vision.py"))[0].SIZE == 3
