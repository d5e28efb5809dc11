"""However a config is written, it comes out meaning the same."""

import pytest
from support.configs import migrate_script, project
from support.migration import migrate

FORMS = {
    "chain": """
        config = (
            PPOConfig()
            .environment(Counter)
            .rollouts(num_rollout_workers=3, recreate_failed_workers=False)  # three
            .resources(num_gpus=0.5)
            .training(sgd_minibatch_size=8, num_sgd_iter=2, train_batch_size=48, lambda_=0.9)
            .training(model={"custom_model": Net, "custom_model_config": {"width": 7}})
        )
    """,
    "backslashes": """
        config = PPOConfig() \\
            .resources(num_gpus=0.5) \\
            .training(sgd_minibatch_size=8, num_sgd_iter=2, train_batch_size=48, lambda_=0.9,
                      model=dict(custom_model=Net, custom_model_config=dict(width=7))) \\
            .rollouts(num_rollout_workers=3, recreate_failed_workers=False) \\
            .environment(env=Counter)
    """,
    "statements and functions": """
        def scale(settings, workers):
            settings.rollouts(num_rollout_workers=workers)
            settings.fault_tolerance(recreate_failed_workers=False)
            return settings.resources(num_gpus=0.5)

        ModelCatalog.register_custom_model("net", Net)
        config = scale(PPOConfig(), 3)
        config = config.environment(Counter)
        config.training(model={"custom_model": "net"}, num_sgd_iter=2, train_batch_size=48)
        config.training(model={"custom_model_config": {"width": 7}})
        config["lambda"] = 0.9
        config.sgd_minibatch_size = 8
    """,
    "merged dicts": """
        SCALE = dict(num_workers=3, num_gpus=0.5, recreate_failed_workers=False)
        model = {"custom_model": Net, "custom_model_config": {"width": 7}}
        config = {**SCALE, "env": "worlds.Counter", "model": model, "sample_async": False}
        config.update({"sgd_minibatch_size": 8}, num_sgd_iter=2)
        config |= {"train_batch_size": 48}
        config.setdefault("lambda", 0.9)

        def main():
            tune.run("PPO", config=config)
    """,
    "default dict": """
        from ray.rllib.agents.ppo import DEFAULT_CONFIG, PPOTrainer

        config = copy.deepcopy(DEFAULT_CONFIG)
        config["env"] = Counter
        config["num_workers"] = 3
        config["num_gpus"] = 0.5
        config["recreate_failed_workers"] = False
        config["sgd_minibatch_size"] = 8
        config["num_sgd_iter"] = config["num_workers"] - 1
        config["train_batch_size"] = 48
        config["lambda"] = 0.9
        config["model"]["custom_model"] = Net
        config["model"]["custom_model_config"] = {"width": 7}

        def main():
            PPOTrainer(config=config)
    """,
    "argparse": """
        import argparse

        parser = argparse.ArgumentParser()
        parser.add_argument("--model", default="net")
        parser.add_argument("--gpus", default=0.5)
        parser.add_argument("--framework", default="tf")
        args = parser.parse_args([])
        for name, cls in {"net": Net, "other": Other}.items():
            ModelCatalog.register_custom_model(name, cls)
        config = PPOConfig().environment(Counter).framework(args.framework)
        config.resources(num_gpus=args.gpus).rollouts(num_rollout_workers=3)
        config.fault_tolerance(recreate_failed_workers=False)
        config.training(sgd_minibatch_size=8, num_sgd_iter=2, train_batch_size=48, lambda_=0.9)
        config.training(model={"custom_model": args.model, "custom_model_config": {"width": 7}})
    """,
    "keywords": """
        def make(**training):
            config = PPOConfig().environment(Counter).training(lambda_=0.9, **training)
            return config.rollouts(num_rollout_workers=3).resources(num_gpus=0.5)

        model = {"custom_model": Net, "custom_model_config": {"width": 7}}
        config = make(sgd_minibatch_size=8, num_sgd_iter=2, train_batch_size=48, model=model)
        config.fault_tolerance(recreate_failed_workers=False)
    """,
    "class": """
        class Experiment:
            def __init__(self):
                self.config = PPOConfig().environment(Counter).training(lambda_=0.9).to_dict()
                self.config.update(num_workers=3, num_gpus=0.5, recreate_failed_workers=False)

            def shrink(self):
                self.config.update(sgd_minibatch_size=8, num_sgd_iter=2, train_batch_size=48)
                self.config["model"].update(custom_model=Net, custom_model_config={"width": 7})
                return self.config

        config = Experiment().shrink()
    """,
}
SHARED = {
    "num_env_runners": 3,
    "restart_failed_env_runners": False,
    "minibatch_size": 8,
    "num_epochs": 2,
    "total_train_batch_size": 48,
    "lambda_": 0.9,
}


@pytest.mark.parametrize("form", FORMS)
def test_moves(form, moved):
    config = moved(FORMS[form])
    assert {key: getattr(config, key) for key in SHARED} == SHARED
    assert (config.num_gpus_per_learner, config.framework_str) == (0.5, "torch")
    module = config.get_rl_module_spec(env=config.env()).build()
    assert (type(module).__name__, module.body.out_features) == ("Net", 7)


@pytest.mark.parametrize("form", [form for form in FORMS if form != "argparse"])
def test_stage_one_keeps_the_old_stack(form, moved):
    config = moved(FORMS[form], keep_old_stack=True)
    assert {key: getattr(config, key) for key in SHARED} == SHARED
    assert (config.num_gpus, config.model["custom_model_config"]) == (0.5, {"width": 7})


@pytest.mark.parametrize("form", FORMS)
def test_two_steps_give_a_finished_project(form, load):
    second = migrate(migrate_script(FORMS[form], keep_old_stack=True).files)
    assert not second.manual
    config = load(second.files)
    assert config.enable_rl_module_and_learner and config.num_gpus_per_learner == 0.5


def test_the_simple_case_comes_out_plain():
    text = migrate_script(FORMS["chain"]).text
    assert "rl_module_spec=RLModuleSpec(module_class=Net)," in text
    assert 'model_config={"width": 7},' in text
    assert "# three" in text and "rl_blocks" not in text


def test_a_search_still_varies_the_model(load):
    from ray.tune.search.variant_generator import generate_variants

    result = migrate_script("""
        space = {
            "env": Counter,
            "num_sgd_iter": tune.grid_search([1]),
            "model": {
                "custom_model": tune.grid_search([Net, Other]),
                "custom_model_config": {"width": tune.grid_search([3, 5])},
            },
        }
        config = PPOConfig().callbacks(lambda: space)

        def main():
            tune.Tuner(PPO, param_space=space)
    """)
    base = load(result.files)
    built = set()
    for _, variant in generate_variants(base.callbacks_class()):
        config = base.copy().update_from_dict(variant)
        module = config.get_rl_module_spec(env=config.env()).build()
        built.add((type(module).__name__, module.body.out_features, config.num_epochs))
    assert built == {(name, width, 1) for name in ("Net", "Other") for width in (3, 5)}


def test_keys_follow_into_evaluation_mutations_and_reads():
    text = migrate_script("""
        from ray.tune.schedulers import PopulationBasedTraining

        def name(trial):
            return str(trial.config["num_sgd_iter"])

        config = {"num_sgd_iter": 1, "evaluation_config": {"num_envs_per_worker": 1}}
        search = PopulationBasedTraining(hyperparam_mutations={"num_sgd_iter": [1, 2]})
        done = tune.run(PPO, config=config, scheduler=search, trial_name_creator=name)
        print(done.best_config["num_sgd_iter"])
    """).text
    assert text.count('"num_epochs"') == 4
    assert "num_envs_per_env_runner" in text


@pytest.mark.parametrize("flag", [False, True])
def test_half_way_switch_keeps_its_stack(flag, load):
    script = f"config = PPOConfig().experimental(_enable_new_api_stack={flag})\n"
    config = load(migrate_script(script, keep_old_stack=True).files)
    assert config.enable_rl_module_and_learner is config.enable_env_runner_and_connector_v2 is flag


def test_the_pin_comes_before_settings_that_merge_into_old_defaults(moved):
    script = """
        config = (
            SACConfig()
            .exploration(exploration_config={"random_timesteps": 5})
            .training(replay_buffer_config={"capacity": 9})
        )
    """
    config = moved(script, keep_old_stack=True)
    assert config.exploration_config == {"type": "StochasticSampling", "random_timesteps": 5}
    assert config.replay_buffer_config == {
        "type": "MultiAgentPrioritizedReplayBuffer",
        "capacity": 9,
    }


def test_a_config_that_is_saved_as_json_still_can_be(moved):
    config = moved("""
        import json

        ModelCatalog.register_custom_model("net", Net)
        config = {"env": "CartPole-v1", "model": {"custom_model": "net"}}
        assert json.loads(json.dumps(config))["env"] == "CartPole-v1"
    """)
    assert config.rl_module_spec.module_class.__name__ == "Net"


def test_a_name_from_the_command_line_keeps_registrations_that_are_imported_late():
    files = project("""
        import importlib, sys

        ModelCatalog.register_custom_model("net", Net)
        importlib.import_module(sys.argv[1])
        PPO(config={"model": {"custom_model": sys.argv[2]}})
    """)
    files["plugin.py"] = """
        from model import Other
        from ray.rllib.models import ModelCatalog

        ModelCatalog.register_custom_model("other", Other)
    """
    assert 'register_model("other", Other)' in migrate(files).files["plugin.py"]


def test_a_config_that_only_another_program_launches(moved):
    config = moved('config = {"env": Counter, "framework": "torch", "num_sgd_iter": 2}\n')
    assert config.num_epochs == 2


def test_a_dict_that_is_merged_into_a_builder_holds_its_own_spec(moved):
    config = moved("""
        def with_model(base):
            return {**base, "model": {**base["model"], "custom_model": Net}}

        config = with_model({"env": Counter, "model": {"max_seq_len": 3}})

        def main():
            PPOConfig().update_from_dict(config).build()
    """)
    assert type(config.get_rl_module_spec(env=config.env()).build()).__name__ == "Net"


def test_launch_arguments_that_a_function_returns():
    migration = migrate(
        """
        from ray import tune

        def arguments():
            return {"run_or_experiment": "PPO", "config": {"env": "CartPole-v1", "num_sgd_iter": 2}}

        tune.run(**arguments())
        """
    )
    assert '"num_epochs": 2' in migration.text
