"""Code that made a result fail to parse, lose a name, or tie unrelated runs together."""

from support.commands import MODEL, TRAIN
from support.migration import migrate


def test_a_default_config_that_is_one_of_several_values_of_a_name():
    done = migrate("""
        from ray.rllib.agents.ppo import DEFAULT_CONFIG, PPOTrainer

        def build(config=None):
            if not config:
                config = DEFAULT_CONFIG
            return PPOTrainer(config=config, env="CartPole-v1")

        build({"num_workers": 2})
    """)
    assert "        config = PPOConfig()" in done.text


def test_an_import_that_only_a_quoted_type_names_stays():
    done = migrate("""
        from ray.rllib.utils.nested_dict import NestedDict

        def size(tree: "NestedDict[int]"): ...
    """)
    assert "import NestedDict" in done.text
    assert done.codes("manual") == ["RM104"]


def test_a_helper_in_a_script_of_its_own_does_not_tie_the_runs_together():
    files = {
        "model.py": MODEL,
        "train.py": TRAIN,
        "other.py": 'from ray import tune\ntune.run("PG", config={"num_workers": 1})\n',
        "record.py": "from ray.rllib.models.preprocessors import get_preprocessor\n"
        "get_preprocessor(space)\n",
    }
    done = migrate(files)
    assert "TorchRLModule" in done.files["model.py"]
    assert done.files["record.py"] == files["record.py"]
    del files["other.py"]
    assert "from rl_blocks import get_preprocessor" in migrate(files).files["record.py"]


def test_a_checkpoint_that_a_block_restores_stays_a_checkpoint():
    done = migrate("""
        from ray import tune
        from ray.rllib.algorithms.ppo import PPO

        config = {"env": "CartPole-v1", "num_workers": 1}
        analysis = tune.run("PPO", config=config)
        PPO(config=config).restore(analysis.get_best_checkpoint(analysis.trials[0]))
    """)
    assert "analysis.trials[0]))" in done.text and "restore_algorithm" in done.text


def test_a_plain_config_that_is_pinned_gets_a_mapping_function_for_the_old_stack():
    done = migrate("""
        from ray.rllib.algorithms.ppo import PPOConfig
        from ray.rllib.execution.rollout_ops import synchronous_parallel_sample

        config = PPOConfig().multi_agent(policies={"a"}, policy_mapping_fn=lambda id, episode: "a")
        synchronous_parallel_sample(worker_set=config.build_algo().env_runner_group)
    """)
    assert "enable_rl_module_and_learner=False" in done.text
    assert "lambda id, episode, **kwargs" in done.text
