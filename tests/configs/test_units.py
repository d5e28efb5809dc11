"""Which models move together."""

from support.configs import MODEL, WORLDS
from support.imported import imported
from support.migration import migrate
from support.snippets import PINNED

REGISTRY = """
import first, second
from ray.rllib.models import ModelCatalog

for name, cls in {"first": first.Net, "second": second.Net}.items():
    ModelCatalog.register_custom_model(name, cls)
"""
TRAIN = """
import registry
from ray import tune
from ray.rllib.algorithms.ppo import PPOConfig
from worlds import Counter

config = PPOConfig().environment(Counter).resources({more})
config.training(model={{"custom_model": {name}}})
"""
LONE = MODEL.partition("\n\nclass Other")[0]


def project(more):
    return {
        **{"first.py": LONE, "second.py": LONE, "worlds.py": WORLDS, "registry.py": REGISTRY},
        "train.py": TRAIN.format(name='tune.grid_search(["first"])', more=""),
        "held.py": TRAIN.format(name='"second"', more=more),
    }


def test_a_registration_loop_serves_both_stacks_until_all_have_moved(tmp_path):
    from ray.rllib.algorithms.ppo.ppo_torch_policy import PPOTorchPolicy
    from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
    from ray.rllib.evaluation.rollout_worker import RolloutWorker

    half = migrate(project("_fake_gpus=True"))
    assert half.codes("manual") == ["RM347"]
    assert PINNED in half.files["held.py"] and PINNED not in half.text
    with imported(half.files, tmp_path, "train") as train:
        train.config.rl_module(model_config={"custom_model": "first"})
        module = SingleAgentEnvRunner(config=train.config).module
        assert type(module).__module__ == "first"
    with imported(half.files, tmp_path, "held") as held:
        config = held.config.env_runners(num_env_runners=0, batch_mode="complete_episodes")
        worker = RolloutWorker(
            env_creator=held.Counter, default_policy_class=PPOTorchPolicy, config=config
        )
        assert type(worker.get_policy().model).__module__ == "second"
    rest = {path: text.replace("_fake_gpus=True", "") for path, text in half.files.items()}
    registry = migrate(rest).files["registry.py"]
    assert registry.count("register_model(name, cls)") == 1 and "ModelCatalog" not in registry


def test_a_model_that_only_an_untraced_dict_names_stays():
    sweep = 'from first import Net\nSWEEP = [{"custom_model": Net}]\n'
    moved = migrate({"first.py": LONE, "sweep.py": sweep})
    assert moved.codes("manual") == ["RM333"] and moved.files["first.py"] == LONE


def test_a_launcher_that_may_read_the_model_of_a_moved_config_is_reported():
    settings = """
    from first import Net
    SETTINGS = {"env": "CartPole-v1", "num_workers": 1, "model": {"custom_model": Net}}
    """
    launcher = """
    from ray import tune
    from plugins import load

    def name_of(trial):
        return str(trial.config["model"])

    tune.run("PPO", config=load(), trial_name_creator=name_of)
    """
    moved = migrate({"first.py": LONE, "settings.py": settings, "train.py": launcher})
    assert "rl_module_spec" in moved.files["settings.py"]
    assert any("`_model_config` in place of `model`" in one.message for one in moved.manual)


def test_a_removed_algorithm_does_not_hold_the_one_that_shares_its_config():
    script = """
    import sys
    from first import Net
    from ray import tune

    config = {"env": "CartPole-v1", "num_workers": 1, "model": {"custom_model": Net}}
    tune.run("A3C" if sys.argv[1:] else %s, config=config)
    """
    shared = migrate({"first.py": LONE, "train.py": script % '"PPO"'})
    assert shared.codes("manual") == ["RM322"] and "rl_module_spec" in shared.text
    alone = migrate({"first.py": LONE, "train.py": script % '"A2C"'})
    assert alone.files["first.py"] == LONE
