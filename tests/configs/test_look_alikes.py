"""Code that only looks like an old config comes out byte for byte the same."""

import textwrap

import pytest
from support.migration import migrate

HEAD = "from ray import tune\nfrom ray.rllib.algorithms.ppo import PPO, PPOConfig\n"
SAME = {
    "data loader": """
        from torch.utils.data import DataLoader
        settings = {"num_workers": 4, "train_batch_size": 8, "model": {"name": "resnet"}}
        DataLoader([], num_workers=settings["num_workers"])
        PPOConfig().env_runners(num_env_runners=settings["num_workers"])
    """,
    "another trainable": """
        def objective(config):
            return {"score": config["num_workers"] * config["horizon"]}
        tune.run(objective, config={"num_workers": 2, "horizon": 3, "model": {"depth": 2}})
    """,
    "env_config": """
        PPO(config={"env": "Maze-v0", "env_config": {"horizon": 9, "num_workers": 2, "model": 1}})
    """,
    "stable baselines": """
        from stable_baselines3 import DQN
        DQN("MlpPolicy", "CartPole-v1", buffer_size=100, learning_starts=5).learn(10)
    """,
    "a builder of the project": """
        class Recipe:
            def training(self, **options):
                return self
            def build(self):
                return self
        Recipe().training(num_sgd_iter=3, model={"custom_model": "mine"}).build()
    """,
    "one helper for both": """
        def show(values):
            print(values)
        config = {"env": "CartPole-v1"}
        show(config), show({"num_workers": 2, "sgd_minibatch_size": 1})
        PPO(config=config)
    """,
    "another library's trainer": """
        def describe(trainer):
            return trainer.config["num_workers"], trainer.config.num_sgd_iter
        PPO(config={"env": "CartPole-v1"})
    """,
    "no sign of either stack": """
        from ray.rllib.algorithms.dqn import DQNConfig
        DQNConfig().environment("Maze-v0").training(train_batch_size=8, lr=0.1).build_algo()
    """,
    "new stack": """
        from ray.rllib.core.rl_module import RLModuleSpec
        from ray.rllib.policy.policy import PolicySpec
        config = (
            PPOConfig()
            .api_stack(enable_rl_module_and_learner=True, enable_env_runner_and_connector_v2=True)
            .training(train_batch_size=8, grad_clip_by="value", **load())
            .learners(num_gpus_per_learner=1, learner_connector=make)
            .rl_module(rl_module_spec=RLModuleSpec(), model_config={"use_lstm": True})
            .multi_agent(policies={"a": PolicySpec()}, policy_mapping_fn=lambda a, episode: "a")
        )
    """,
}


@pytest.mark.parametrize("name", SAME)
def test_unchanged(name):
    result = migrate(HEAD + textwrap.dedent(SAME[name]))
    assert result.files == result.before
    assert not result.reports
