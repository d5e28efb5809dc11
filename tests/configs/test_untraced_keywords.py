"""Settings that are merged into a config, where only the running code tells the keys."""

import json

import pytest
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from rllib_migrate.codemods.configs.keys import RENAMED, UNCHANGED
from rllib_migrate.codemods.configs.overlays import TRANSLATED
from support.blocks import load_blocks
from support.configs import migrate_script
from support.migration import migrate
from support.stacks import loaded_config

SCRIPT = """\
import json, os
from ray.rllib.algorithms.ppo import PPOConfig

settings = json.loads(os.environ["SETTINGS"])
config = PPOConfig().environment("CartPole-v1").training(model={"fcnet_hiddens": [4]}, **settings)
"""
SCHEDULE = [[0, 0.01], [1000, 0.002]]


def test_the_learner_follows_the_old_keys(tmp_path, monkeypatch):
    given = {"num_sgd_iter": 2, "sgd_minibatch_size": 16, "kl_coeff": 1, "optimizer": {"a": 1}}
    given |= {"lr_schedule": SCHEDULE, "lr": 0.5, "entropy_coeff_schedule": None, "use_gae": True}
    monkeypatch.setenv("SETTINGS", json.dumps(given))
    done = migrate(SCRIPT)
    assert not done.manual
    with loaded_config(done.files, tmp_path) as config:
        config.validate()
        runner = SingleAgentEnvRunner(config=config)
        learner = config.build_learner(spaces=runner.get_spaces())
        episodes = runner.sample(num_episodes=2)
        learner.update(episodes=episodes, timesteps={"num_env_steps_sampled_lifetime": 500})
    rate = learner.get_optimizer(DEFAULT_MODULE_ID).param_groups[0]["lr"]
    assert (config.num_epochs, config.minibatch_size, rate) == (2, 16, pytest.approx(0.006))


@pytest.mark.parametrize(
    "given",
    [
        {"model": {}},
        {"use_gae": False},
        {"vf_share_layers": True},
        {"lr_schedule": [[5, 0.1], [9, 0.0]]},
        {"num_sgd_iter": 1, "num_epochs": 2},
    ],
)
def test_other_keys_raise(given):
    with pytest.raises(ValueError, match=list(given)[-1]):
        load_blocks("new_settings").new_settings(given)


def test_the_block_agrees_with_the_tables():
    blocks = load_blocks("new_settings")
    given = dict.fromkeys(TRANSLATED, 1) | {"framework": "torch", "evaluation_config": {}}
    given |= {"lr_schedule": None, "entropy_coeff_schedule": None}
    assert blocks.new_settings(given).keys() >= UNCHANGED
    assert set(blocks._SAME_SETTINGS) - TRANSLATED == {"lambda_", "num_gpus_per_learner"}
    assert blocks._RENAMED_SETTINGS.items() - RENAMED.items() == {
        ("num_gpus", "num_gpus_per_learner")
    }


HEAD = 'import json, os\ngiven = json.loads(os.environ["SETTINGS"])\n'
BASE = '{"env": Counter, "model": {"custom_model": Net}, "num_sgd_iter": 9, "num_gpus": 0}'
OBJECT = 'config = %sConfig().environment(Counter).training(model={"custom_model": Net})\n'
LAUNCH = '\nstart = lambda: tune.run("PPO", config=config)'


@pytest.mark.parametrize(
    "merge",
    [
        f"config = {BASE}\nconfig.update(given)",
        f"config = {BASE}\nconfig.update(**given)",
        f"config = {BASE}\nconfig |= given",
        f"base = {BASE}\nconfig = {{**base, **given}}",
        f"config = dict({BASE}, **given)",
        f"from ray.tune.utils import merge_dicts\nconfig = merge_dicts({BASE}, given)",
        f"config = {BASE}\nfor key, value in given.items():\n    config[key] = value",
        f"config = {BASE}\nconfig.update({{k: v for k, v in given.items() if v is not None}})",
        OBJECT % "PPO" + "config.update_from_dict(given)",
    ],
)
def test_each_way_to_merge(merge, moved, monkeypatch):
    given = {"num_sgd_iter": 2, "num_workers": 0, "num_gpus": 0.5, "lambda": 0.7, "kl_coeff": 1}
    given["evaluation_config"] = {"num_envs_per_worker": 3}
    monkeypatch.setenv("SETTINGS", json.dumps(given))
    config = moved(HEAD + merge + LAUNCH)
    assert (config.num_epochs, config.num_env_runners, config.lambda_) == (2, 0, 0.7)
    assert (config.num_gpus_per_learner, repr(config.kl_coeff)) == (0.5, "1.0")
    assert config.get_evaluation_config_object().num_envs_per_env_runner == 3
    assert config.rl_module_spec.module_class.__name__ == "Net"


@pytest.mark.parametrize("algorithm", ["PPO", "APPO", "DQN"])
def test_builders_take_their_share(algorithm, moved, monkeypatch):
    given = {"a": {"train_batch_size": 400}, "b": {"num_rollout_workers": 1}}
    given["c"] = {"num_gpus": 0.5, "num_cpus_per_worker": 2}
    monkeypatch.setenv("SETTINGS", json.dumps(given))
    calls = 'config.training(**given["a"]).rollouts(**given["b"]).resources(**given["c"])'
    config = moved(HEAD + OBJECT % algorithm + calls, algorithm)
    assert (config.train_batch_size_per_learner, config.num_env_runners) == (400, 1)
    assert (config.num_gpus_per_learner, config.num_cpus_per_env_runner) == (0.5, 2)


def test_a_later_zero_still_takes_the_gpu_away(moved, monkeypatch):
    monkeypatch.setenv("SETTINGS", '{"num_gpus": 1}')
    assert moved(f"{HEAD}config = {{**given, **{BASE}}}{LAUNCH}").num_gpus_per_learner == 0


def test_agents_still_share_a_policy(moved, monkeypatch):
    monkeypatch.setenv("SETTINGS", '{"lr": 0.1}')
    config = moved(f"{HEAD}config = {{**{BASE}, **given}}{LAUNCH}".replace("Counter", "Pair"))
    assert (set(config.policies), config.lr) == ({"shared_policy"}, 0.1)


def test_options_of_the_scripts_own_pass(moved):
    config = moved(f"""
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--num-sgd-iter", default=3)
        parser.add_argument("--stop-iters", default=5)
        config = {{**{BASE}, **vars(parser.parse_args([]))}}
        start = lambda: PPO(config=config)
    """)
    assert (config.num_epochs, config.stop_iters) == (3, 5)


@pytest.mark.parametrize(
    ("script", "given"),
    [
        (OBJECT % "PPO" + "config.training(**given).training(lr=0.1)", {"lr_schedule": SCHEDULE}),
        (OBJECT % "PPO" + "config.training(**given)\nconfig.lr", {"lr_schedule": SCHEDULE}),
        (OBJECT % "PPO" + f"config.training(lr_schedule={SCHEDULE}, **given)", {"lr": 0.1}),
        (
            f"late = {{'lr': 0.1}}\nconfig = {{**{BASE}, **given, **late}}{LAUNCH}",
            {"lr_schedule": SCHEDULE},
        ),
        (
            'config = SACConfig().training(model={"fcnet_hiddens": [4]}, **given)',
            {"train_batch_size": 8},
        ),
        (OBJECT % "PPO" + "config.update_from_dict(given)", {"env": "CartPole-v1"}),
    ],
)
def test_keys_that_the_rewrite_relies_on_raise(script, given, moved, monkeypatch):
    monkeypatch.setenv("SETTINGS", json.dumps(given))
    with pytest.raises(ValueError, match=next(iter(given))):
        moved(HEAD + script)


@pytest.mark.parametrize(
    "script",
    [
        SCRIPT + "print(settings.get('num_sgd_iter', 3))",
        SCRIPT + "settings['num_sgd_iter'] = 3",
        SCRIPT + "print(settings['horizon'])",
        SCRIPT + "config.multi_agent(**settings)",
        SCRIPT + "config.resources(num_gpus=2)",
        SCRIPT + "for key in settings:\n    setattr(config, key, settings[key])",
        SCRIPT + "import pickle\nconfig.update_from_dict(pickle.load(open('last.pkl', 'rb')))",
        SCRIPT.replace('model={"fcnet_hiddens": [4]}, ', ""),
    ],
)
def test_reported_where_translation_is_not_enough(script):
    done = migrate(script)
    assert "RM321" in done.codes("manual") and "new_settings" not in done.text


@pytest.mark.parametrize(
    "merge",
    [
        "for key in given:\n    if key in config:\n        config[key] = given[key]",
        "config.update({key: given[key] for key in config if key in given})",
        "config.update(given, policies={'a': PolicySpec(config=given)})",
        "for key in 'lr', 'horizon':\n    config[key] = given[key]",
        "import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument('--horizon')\n"
        "config.update(vars(parser.parse_args()))",
    ],
)
def test_reported_where_a_key_would_be_lost(merge):
    assert "RM321" in migrate_script(f"{HEAD}config = {BASE}\n{merge}{LAUNCH}").codes("manual")


def test_attributes_that_a_loop_sets(moved):
    loop = 'for key, value in {"num_sgd_iter": 2, "lambda_": 0.5}.items():\n'
    loop += "    setattr(config, key, value)"
    config = moved(OBJECT % "PPO" + loop)
    assert (config.num_epochs, config.lambda_) == (2, 0.5)
