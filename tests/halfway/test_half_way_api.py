import dataclasses
import inspect
import pydoc
import runpy

from support.migration import migrate


def run(text, tmp_path):
    done = migrate(text)
    assert not done.manual
    return done, runpy.run_path(str(done.write(tmp_path) / "train.py"))


def spaces():
    from gymnasium.spaces import Box, Discrete

    return {"observation_space": Box(-1, 1, (3,)), "action_space": Discrete(2)}


def test_a_module_of_ray_2_9_builds_and_runs(tmp_path):
    import torch

    done, scope = run(
        """
        from gymnasium.spaces import Box, Discrete
        from ray.rllib.core.models.base import STATE_OUT
        from ray.rllib.core.models.specs.specs_dict import SpecDict
        from ray.rllib.core.rl_module.marl_module import MultiAgentRLModuleSpec
        from ray.rllib.core.rl_module.rl_module import RLModuleConfig, SingleAgentRLModuleSpec
        from ray.rllib.core.rl_module.torch import TorchRLModule
        from ray.rllib.utils.nested_dict import NestedDict
        from torch import nn

        class Net(TorchRLModule):
            def __init__(self, config: RLModuleConfig):
                super().__init__(config)
                self.gain = config.model_config_dict["gain"]

            def setup(self):
                settings = self.config.model_config_dict
                self.hiddens = settings["fcnet_hiddens"]
                self.pi = nn.Linear(self.config.observation_space.shape[0], 2)

            def output_specs_train(self):
                return SpecDict({})

            def _forward_train(self, batch: NestedDict, **kwargs):
                return {"action_dist_inputs": self.gain * self.pi(batch["obs"]), STATE_OUT: {}}

        box, two = Box(-1, 1, (3,)), Discrete(2)
        spec = SingleAgentRLModuleSpec(Net, box, two, model_config_dict={"gain": 0})
        multi = MultiAgentRLModuleSpec(module_specs={"p": spec})
        direct = Net(RLModuleConfig(observation_space=box, model_config_dict={"gain": 2}))
        """,
        tmp_path,
    )
    module = scope["multi"].build()["p"]
    output = module.forward_train({"obs": torch.ones(1, 3)})
    assert (module.hiddens, scope["direct"].gain) == ([256, 256], 2)
    assert (output["action_dist_inputs"].tolist(), output["state_out"]) == ([[0, 0]], {})
    assert "config." not in done.text.replace("model_config.", "")


def test_a_catalog_keeps_its_heads_and_its_lstm(tmp_path):
    _, scope = run(
        """
        from ray.rllib.algorithms.ppo.ppo_catalog import PPOCatalog
        from ray.rllib.algorithms.ppo.torch.ppo_torch_rl_module import PPOTorchRLModule
        from ray.rllib.core.rl_module.rl_module import SingleAgentRLModuleSpec

        class Mine(PPOCatalog):
            @classmethod
            def get_tokenizer_config(cls, observation_space, model_config_dict, view_requirements):
                return super().get_tokenizer_config(
                    observation_space, model_config_dict, view_requirements
                )

        spec = SingleAgentRLModuleSpec(
            PPOTorchRLModule,
            catalog_class=Mine,
            model_config_dict={"use_lstm": True, "post_fcnet_hiddens": [7]},
        )
        """,
        tmp_path,
    )
    module = dataclasses.replace(scope["spec"], **spaces()).build()
    assert module.model_config["max_seq_len"] == 20
    assert module.is_stateful()
    assert module.pi.net.mlp[0].out_features == 7


def test_a_constructor_that_needs_the_config_first_is_reported():
    done = migrate(
        """
        from ray.rllib.core.rl_module.torch import TorchRLModule

        class Net(TorchRLModule):
            def __init__(self, config):
                config.observation_space = config.observation_space["observations"]
                super().__init__(config)
        """
    )
    assert done.codes("manual") == ["RM171"]


def test_look_alikes_stay():
    done = migrate(
        """
        import ray.rllib
        from ray.rllib.core.models.torch.base import TorchModel
        from torch import nn

        class Mine(nn.Module):
            def __init__(self, config):
                super().__init__(config)
                self.n = self.config.observation_space, dict(model_config_dict={})

            def get_output_specs(self): ...

            def value_function(self):
                return self.value

        class Encoder(TorchModel):
            def _forward(self, inputs):
                return self.config.observation_space * 2
        """
    )
    assert (done.files, done.reports) == (done.before, [])


def test_the_tables_agree_with_ray():
    from ray.rllib.core.models.catalog import Catalog
    from ray.rllib.core.rl_module import MultiRLModuleSpec, RLModuleSpec
    from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
    from ray.rllib.core.rl_module.multi_rl_module import MultiRLModule
    from ray.rllib.core.rl_module.torch import TorchRLModule
    from rllib_migrate.codemods.rules.halfway import (
        batch_vocabulary,
        catalogs,
        module_config,
        specs,
    )

    for cls, table in [
        (RLModuleSpec, specs.SPEC_KEYWORDS),
        (MultiRLModuleSpec, specs.MULTI_SPEC_KEYWORDS),
        (DefaultModelConfig, specs.CATALOG_KEYS),
    ]:
        assert set(table.values()) <= {field.name for field in dataclasses.fields(cls)}
    module = TorchRLModule(**spaces())
    assert all(hasattr(module, name) for name in module_config.FIELDS.values())
    multi = MultiRLModule(rl_module_specs={})
    assert all(hasattr(multi, name) for name in module_config.MULTI_FIELDS.values())
    for old, (owner, name) in batch_vocabulary.CONSTANTS.items():
        assert pydoc.locate(old) is None
        assert pydoc.locate(f"{owner}.{name}") == name.lower()
    for name, position in catalogs.TOOK_VIEWS.items():
        parameters = [
            p for p in inspect.signature(getattr(Catalog, name)).parameters if p != "self"
        ]
        assert parameters[position:] in ([], ["view_requirements"])
