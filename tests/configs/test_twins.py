"""A torch model moves without the TensorFlow model that stands in for it."""

import pytest
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from support.configs import migrate_script
from support.migration import migrate

HEAD = """
    import os
    from ray.rllib.models.tf.tf_modelv2 import TFModelV2

    class Keras(TFModelV2):
        pass

    framework = os.environ["FRAMEWORK"]
"""
CONFIG = """
    config = PPOConfig().environment(Counter).framework(framework)
    config.training(model={"custom_model": %s})
"""
PICKS = {
    "one registration": (
        'ModelCatalog.register_custom_model("net", Net if framework == "torch" else Keras)',
        '"net"',
    ),
    "a registration in each branch": (
        'if framework == "torch":\n        ModelCatalog.register_custom_model("net", Net)\n'
        '    else:\n        ModelCatalog.register_custom_model("net", Keras)',
        '"net"',
    ),
    "two names": (
        'ModelCatalog.register_custom_model("a", Net)\n'
        '    ModelCatalog.register_custom_model("b", Keras)',
        '"b" if framework != "torch" else "a"',
    ),
    "classes": ("pass", 'Net if framework == "torch" else Keras'),
}


def script(pick):
    return f"{HEAD}    {pick[0]}{CONFIG % pick[1]}"


@pytest.mark.parametrize("form", PICKS)
def test_torch_runs_and_tensorflow_fails_loudly(form, load, monkeypatch):
    import ray.rllib

    moved = migrate_script(script(PICKS[form]))
    assert sorted(moved.codes("manual")) == ["RM201", "RM326"]
    monkeypatch.setenv("FRAMEWORK", "tf2")
    monkeypatch.setattr(ray.rllib, "_models_by_name", {}, raising=False)
    with pytest.raises((TypeError, ValueError), match="RLModule class|No model is registered"):
        SingleAgentEnvRunner(config=load(moved.files).framework("torch"))
    monkeypatch.setenv("FRAMEWORK", "torch")
    assert type(SingleAgentEnvRunner(config=load(moved.files)).module).__name__ == "Net"


def test_a_tensorflow_model_that_is_no_twin_holds_the_config():
    moved = migrate_script(script(("pass", 'Net if os.environ["SMALL"] else Keras')))
    assert "RM324" in moved.codes("manual") and "TorchModelV2" in moved.files["model.py"]


def test_a_pair_of_distributions_is_no_pair_of_models():
    done = migrate("""
        from ray.rllib.models import ModelCatalog
        from ray.rllib.models.tf.tf_action_dist import Categorical
        from ray.rllib.models.torch.torch_action_dist import TorchCategorical

        class Plain(Categorical): ...
        class TorchPlain(TorchCategorical): ...

        ModelCatalog.register_custom_action_dist("d", TorchPlain if use_torch else Plain)
    """)
    assert "RM326" not in done.codes("manual")
