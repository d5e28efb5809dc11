"""A model is registered in one package and chosen in another. Each has its own `rl_blocks.py`."""

import pytest
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from support.configs import MODEL
from support.migration import migrate

PROJECT = {
    "nets/model.py": MODEL,
    "nets/__init__.py": """
        from nets.model import Net, Other
        from ray.rllib.models import ModelCatalog

        ModelCatalog.register_custom_model("first", Net)
        ModelCatalog.register_custom_model("second", Other)
    """,
    "trials/__init__.py": "",
    "trials/ppo.py": """
        import os

        import nets
        from ray.rllib.algorithms.ppo import PPOConfig

        model = {"custom_model": os.environ["NET"]}
        config = PPOConfig().environment("CartPole-v1").training(model=model)
    """,
    "train.py": "from trials.ppo import config",
}


def test_the_name_is_found(load, monkeypatch):
    monkeypatch.setenv("NET", "second")
    config = load(migrate(PROJECT).files).env_runners(num_env_runners=0)
    assert type(SingleAgentEnvRunner(config=config).module).__name__ == "Other"


@pytest.mark.parametrize(
    "method",
    [
        "@staticmethod\n    def register():\n        Zoo.register_custom_model('Own', Own)",
        "@classmethod\n    def register(c):\n        Zoo.register_custom_model(c.__name__, c)",
    ],
)
def test_a_model_that_registers_itself(method, load):
    source = f"""
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.models import ModelCatalog as Zoo
from ray.rllib.models.torch.fcnet import FullyConnectedNetwork

class Own(FullyConnectedNetwork):
    {method}

Own.register()
config = PPOConfig().environment("CartPole-v1").training(model={{"custom_model": "Own"}})
"""
    moved = migrate(source)
    assert not moved.manual and "register_custom_model" not in moved.text
    assert type(SingleAgentEnvRunner(config=load(moved.files)).module).__name__ == "Own"
