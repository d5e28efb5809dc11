import sys

import pytest
import torch
import tree
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete, Tuple
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import DEFAULT_MODULE_ID, Columns
from ray.rllib.models import MODEL_DEFAULTS, ModelCatalog
from ray.rllib.models.torch import torch_action_dist
from ray.rllib.utils.spaces.simplex import Simplex
from rllib_migrate.codemods.models.distributions import REPLACEMENTS, chosen_distribution
from support.blocks import load_blocks
from support.migration import index, migrate
from support.old_and_new import assert_same, assert_same_weights, observations, old_space, seeded
from support.rollouts import learn_once, rebuilt, runner_and_learner, scripted, train_batches

BLOCKS = dict(REPLACEMENTS.values())
blocks = load_blocks("custom_distribution", "default_module", "lstm", *BLOCKS)
VECTOR = Box(-1, 1, (2,))
INTEGERS = Box(0, 2, (2, 1), int)


@pytest.mark.parametrize(
    ("name", "space", "options"),
    [
        ("TorchBeta", VECTOR, {"low": -2.0}),
        ("TorchCategorical", Discrete(3), {"temperature": 0.3}),
        ("TorchDeterministic", VECTOR, {}),
        ("TorchDiagGaussian", VECTOR, {}),
        ("TorchDiagGaussian", Box(0, 1, ()), {"action_space": Box(0, 1, ())}),
        ("TorchDirichlet", Simplex((3,)), {}),
        ("TorchMultiCategorical", MultiDiscrete([2, 3]), {"input_lens": [2, 3]}),
        ("TorchMultiCategorical", INTEGERS, {"input_lens": [3, 3], "action_space": INTEGERS}),
        ("TorchSquashedGaussian", VECTOR, {"high": 0.5}),
    ],
)
def test_bases_equal_the_old_ones(name, space, options):
    def results(cls):
        size = int(cls.required_model_output_shape(space, {}))
        one, other = (cls(x.clone(), None, **options) for x in 4 * torch.randn(2, 5, size))
        found = [one.sample(), one.sampled_action_logp(), one.deterministic_sample(), one.inputs]
        if name == "TorchSquashedGaussian":
            found += one.sample_logp()
        elif name != "TorchDeterministic":
            found += [one.entropy(), one.kl(other), one.multi_entropy(), one.multi_kl(other)]
        return found

    new = getattr(blocks, REPLACEMENTS[f"{torch_action_dist.__name__}.{name}"][1])
    assert_same(seeded(results, new), seeded(results, getattr(torch_action_dist, name)))


CHAIN = """
    import torch
    from ray.rllib.models import ModelCatalog
    from ray.rllib.models.torch import torch_action_dist as dists
    from ray.rllib.models.torch.torch_action_dist import TorchCategorical as Choice
    from ray.rllib.models.torch.torch_modelv2 import TorchModelV2
    from ray.rllib.utils.annotations import override


    class Chain(dists.TorchDistributionWrapper):
        def __init__(self, inputs, model: TorchModelV2):
            dists.TorchDistributionWrapper.__init__(self, inputs, model)
            self.first = Choice(inputs[:, :2])

        def second(self, first):
            return Choice(self.inputs[:, 2:] + self.model.link(first.long()))

        @override(dists.TorchDistributionWrapper)
        def sample(self):
            first = self.first.sample()
            self.pair = first, self.second(first).sample()
            return self.pair

        def deterministic_sample(self):
            first = self.first.deterministic_sample()
            self.pair = first, self.second(first).deterministic_sample()
            return self.pair

        def sampled_action_logp(self):
            return self.logp(torch.stack(self.pair, dim=1))

        def logp(self, actions):
            return self.first.logp(actions[:, 0]) + self.second(actions[:, 0]).logp(actions[:, 1])

        def entropy(self):
            return self.first.entropy()

        def kl(self, other):
            return self.first.kl(other.first)

        @staticmethod
        def required_model_output_shape(action_space, model_config):
            return 2 + model_config["custom_model_config"]["choices"]


    ModelCatalog.register_custom_action_dist("chain", Chain)
"""


class Linked(blocks.DefaultModule):
    def setup(self):
        super().setup()
        self.link = torch.nn.Embedding(2, 3)


@pytest.mark.parametrize("wrap", [lambda cls: cls, blocks.with_lstm], ids=["plain", "lstm"])
def test_a_converted_autoregressive_distribution_equals_the_old_one_and_learns(wrap, monkeypatch):
    migration, old, new = migrate(CHAIN), {}, {}
    assert not migration.manual
    assert "ray.rllib.models" not in migration.text
    monkeypatch.setitem(sys.modules, "rl_blocks", blocks)
    exec(migration.text, new)
    exec(migration.before["train.py"], old)
    config = scripted(PPOConfig(), VECTOR, Tuple([Discrete(2), Discrete(3)]))
    options = {"choices": 3, "fcnet_hiddens": [4], "lstm_cell_size": 4, "max_seq_len": 3}
    cls = blocks.with_distribution(wrap(Linked), new["Chain"])
    runner, learner = runner_and_learner(config, cls, **options)
    batch = train_batches(learner, runner.sample(num_timesteps=9))[DEFAULT_MODULE_ID]
    module, real = rebuilt(runner.module), batch[Columns.LOSS_MASK]
    logits, actions = batch[Columns.ACTION_DIST_INPUTS], batch[Columns.ACTIONS]

    def rows(values):
        return tree.map_structure(lambda x: x[real], values)

    expected = old["Chain"](rows(logits), module)
    actual = module.get_train_action_dist_cls().from_logits(logits)
    logp = expected.logp(torch.stack(rows(actions), dim=1))
    torch.testing.assert_close(rows(actual.logp(actions)), logp)
    torch.testing.assert_close(rows(batch[Columns.ACTION_LOGP]), logp)
    torch.testing.assert_close(rows(actual.entropy()), expected.entropy())
    assert_same(rows(actual.to_deterministic().sample()), expected.deterministic_sample())
    assert "link.weight" in learn_once(runner, learner)


def test_a_space_that_only_a_custom_distribution_supports():
    class Switches(blocks.CustomActions):
        def __init__(self, inputs, model):
            super().__init__(inputs, model)
            bits = torch.distributions.Bernoulli(logits=inputs)
            self.dist = torch.distributions.Independent(bits, 1)

        def logp(self, actions):
            return super().logp(actions.float())

        @staticmethod
        def required_model_output_shape(action_space, model_config):
            return action_space.n

    config = scripted(PPOConfig(), VECTOR, MultiBinary(3))
    cls = blocks.with_distribution(blocks.DefaultModule, Switches)
    assert learn_once(*runner_and_learner(config, cls, fcnet_hiddens=[4]))


def test_a_recurrent_module_learns_with_a_beta_of_one_action():
    config = scripted(PPOConfig(), VECTOR, Box(0, 1, (1,)))
    cls = blocks.with_distribution(blocks.with_lstm(blocks.DefaultModule), blocks.BetaActions)
    options = {"fcnet_hiddens": [4], "lstm_cell_size": 2, "max_seq_len": 5}
    assert learn_once(*runner_and_learner(config, cls, **options))


def test_the_default_module_is_the_old_default_model():
    space, options = Tuple([Discrete(3), VECTOR]), {"fcnet_hiddens": [4], "vf_share_layers": False}
    arguments = old_space(space), VECTOR, 4, MODEL_DEFAULTS | options, "torch"
    old = seeded(ModelCatalog.get_model_v2, *arguments)
    new = seeded(
        blocks.DefaultModule, observation_space=space, action_space=VECTOR, model_config=options
    )
    assert_same_weights(new.network, old)
    flat, raw = observations(space)
    output = new.forward_train({Columns.OBS: raw})
    assert_same(output[Columns.ACTION_DIST_INPUTS], old({"obs": flat})[0])
    for embeddings in (None, output[Columns.EMBEDDINGS]):
        assert_same(new.compute_values({Columns.OBS: raw}, embeddings), old.value_function())


STASHING_MODEL = """
    class Net(TorchModelV2):
        def forward(self, input_dict, state, seq_lens):
            self.link = input_dict["obs"]
"""


@pytest.mark.parametrize(
    ("source", "code"),
    [
        (CHAIN.replace("TorchDistributionWrapper", "TorchMultiActionDistribution"), "RM290"),
        (CHAIN.replace("torch import torch_action_dist", "tf import tf_action_dist"), "RM290"),
        (CHAIN.replace("Choice(inputs[:, :2])", "ModelCatalog.get_action_dist(model)"), "RM290"),
        (CHAIN.replace('"chain"', "input()"), "RM291"),
        (CHAIN.replace("self.model.link(", "self.model("), "RM292"),
        (CHAIN.replace("inputs[:, :2]", "inputs / model.model_config['heat']"), "RM292"),
        (CHAIN + STASHING_MODEL, "RM292"),
        (CHAIN + '    launch({"custom_action_dist": "chain"})', "RM293"),
        (CHAIN + '    options["custom_action_dist"] = input()', "RM293"),
    ],
    ids=range(9),
)
def test_what_cannot_be_converted_stays_and_is_reported(source, code):
    migration = migrate(source)
    assert migration.codes("manual").count(code) == 1
    assert "rl_blocks.py" not in migration.files
    assert "register_custom_action_dist" in migration.text


def test_the_new_stacks_classes_of_the_same_names_are_left_alone():
    migration = migrate("""
        from ray.rllib.core.distribution.torch.torch_distribution import TorchCategorical

        class Mine(TorchCategorical):
            def entropy(self):
                return self.model.name
    """)
    assert (migration.files, migration.reports) == (migration.before, [])


def test_names_lead_to_classes():
    project = index(
        CHAIN
        + """
    from ray.tune.registry import RLLIB_ACTION_DIST, _global_registry
    _global_registry.register(RLLIB_ACTION_DIST, "beta", dists.TorchBeta)
    """
    )
    assert "Chain" in chosen_distribution(project, "chain").text
    assert "BetaActions" in chosen_distribution(project, "beta").text
    assert chosen_distribution(project, "other").text is None
    unknown = chosen_distribution(project, object())
    assert (unknown.text, len(unknown.anchors)) == (None, 3)
